//! A release gate's answer, as Markdown.

use conclave_core::report::Report;

use super::inert::code;
use super::sheet::{Need, Sheet};
use crate::render::digest;
use crate::render::layout::{self, release};

pub(super) fn write(sheet: &mut Sheet, report: &Report) {
    sheet.add(Need::Verdict, format!("## Verdict: {}", release::headline(report).1));
    let refusals = release::refusals(report).into_iter();
    let refusals: Vec<_> = refusals.map(|text| format!("- {}", sheet.line(text))).collect();
    sheet.list(Need::Gap, "It will not ship:", refusals);
    if let Some(advice) = release::way_back(report) {
        sheet.add(Need::Verdict, format!("**{advice}**"));
    }
    if let Some(totals) = digest::totals(report) {
        sheet.add(Need::Verdict, format!("**Issues:** {}", sheet.line(&totals)));
    } else {
        // It keeps the list above apart from the one below.
        sheet.add(Need::Verdict, "**The review**");
    }
    sheet.facts(report);
    sheet.cautions(report);
    sheet.unreviewed(report);

    for issues in release::issues(report).chunk_by(|one, next| one.label == next.label) {
        sheet.add(Need::Name, format!("### {} ({})", sheet.line(&issues[0].label), issues.len()));
        for issue in issues {
            sheet.add(Need::Name, format!("#### {} {}", code(&issue.id), sheet.line(&issue.title)));
            sheet.add(Need::Detail, super::particulars(issue));
        }
    }
    for (heading, issues) in release::history(report) {
        let items = issues.iter().map(|(issue, fate)| {
            let (id, place) = (code(&issue.id), code(&layout::place(issue)));
            format!("- {id} {} · {place} · {}", sheet.line(&issue.title), sheet.line(fate))
        });
        let items: Vec<_> = items.collect();
        sheet.list(Need::Name, &format!("### {heading} ({})", issues.len()), items);
    }
    if !report.change.files.is_empty() {
        sheet.add(Need::Verdict, format!("### {}", release::size(report)));
    }
    let files = report.change.files.iter();
    let files = files.map(|file| format!("- {} {}", code(&file.path), release::file_size(file)));
    sheet.list(Need::Extra, "", files);
    sheet.passes(report);
}

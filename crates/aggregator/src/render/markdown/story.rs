//! A story, as Markdown.

use conclave_core::finding::Finding;
use conclave_core::report::Report;

use super::inert::{code, fenced, inline};
use super::sheet::{Need, Sheet};
use crate::render::digest;
use crate::render::layout;
use crate::render::layout::story::{Story, asides};
use crate::render::visible::printable;

pub(super) fn write(sheet: &mut Sheet, report: &Report) {
    let story = Story::of(report);
    sheet.add(Need::Verdict, format!("## {}", sheet.line(&story.title())));
    if let Some(counts) = story.counts() {
        sheet.add(Need::Verdict, sheet.line(&counts));
    }
    if let Some(worst) = story.worst() {
        sheet.add(Need::Verdict, format!("**Worst:** {}", name(sheet, worst)));
    }
    if let Some(shortfall) = digest::shortfall(report) {
        sheet.add(Need::Verdict, format!("> **{}**", sheet.line(&shortfall)));
    }
    let index: Vec<_> = story.index().iter().map(|it| format!("- {}", name(sheet, *it))).collect();
    sheet.list(Need::Name, "", index);

    sheet.add(Need::Extra, fenced(&story.diagram(), "text"));

    for &(number, finding) in &story.findings {
        let heading = format!("### {}", name(sheet, (number, finding)));
        if story.index().is_empty() {
            sheet.add(Need::Name, heading);
            sheet.add(Need::Detail, particulars(finding));
        } else {
            sheet.add(Need::Detail, format!("{heading}\n\n{}", particulars(finding)));
        }
    }

    sheet.add(Need::Verdict, "### Coverage");
    let facts = story.coverage().into_iter();
    let facts = facts.map(|(name, text)| format!("{name}: {}", printable(&text)));
    let lines: Vec<_> = facts.chain(story.slices()).collect();
    if !lines.is_empty() {
        sheet.add(Need::Warning, fenced(&lines.join("\n"), "text"));
    }
    sheet.facts(report);
    sheet.cautions(report);
    sheet.unreviewed(report);
    sheet.passes(report);
}

fn name(sheet: &Sheet, (number, finding): (usize, &Finding)) -> String {
    // A forge would take `#1` for its first issue.
    let gap = if sheet.is_posted { "&#8203;" } else { "" };
    format!("#{gap}{number} {} {}", sheet.line(&finding.label), sheet.line(&finding.title))
}

fn particulars(finding: &Finding) -> String {
    let (short, long) = asides(finding);
    let mut beside = vec![code(&layout::place(finding))];
    beside.extend(short.iter().map(|text| inline(text)));
    beside.push(code(&finding.id));
    let mut parts = vec![fenced(&finding.body, "text"), beside.join(" · ")];
    parts.extend(super::captioned(&long));
    parts.extend(super::suggestion(finding));
    parts.join("\n\n")
}

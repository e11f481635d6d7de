//! A release gate's answer, for a terminal.

use conclave_core::report::Report;

use super::page::{BOLD, CYAN, DIM, PLAIN, Page, pad, paint};
use super::{finding, tint};
use crate::render::layout::{self, release};
use crate::render::visible::printable;

const MOST_FILES: usize = 50;

pub(super) fn write(page: &mut Page, report: &Report) {
    let (tone, headline) = release::headline(report);
    page.wrap(&paint(BOLD, "Verdict: "), &headline, tint(tone).bold());
    for refusal in release::refusals(report) {
        page.wrap("  - ", refusal, PLAIN);
    }
    if let Some(advice) = release::way_back(report) {
        page.wrap("", advice, BOLD);
    }
    page.gap();
    super::warnings(page, report);
    let issues = release::issues(report);
    for issue in &issues {
        finding::write(page, issue);
    }
    for (heading, issues) in release::history(report).iter().filter(|(_, it)| !it.is_empty()) {
        page.line(&paint(BOLD, heading));
        for (issue, fate) in issues {
            page.wrap(&format!("  {}  ", printable(&issue.id)), &issue.title, PLAIN);
            page.wrap("    ", &printable(&format!("{} · {fate}", layout::place(issue))), DIM);
        }
        page.gap();
    }
    files(page, report);
    super::summary(page, report);
    if !issues.is_empty() {
        page.line(&format!("{}: to mark an issue, run", paint(CYAN.bold(), "help")));
        // Never wrapped, so that it can be copied.
        let id = printable(&report.id.0);
        page.line(&format!("  conclave mark {id} FINDING --addressed | --deferred TICKET"));
        page.gap();
    }
}

fn files(page: &mut Page, report: &Report) {
    let files = &report.change.files;
    let shown = files.iter().take(MOST_FILES).map(|file| (release::file_size(file), &file.path));
    let Some(widest) = shown.clone().map(|(size, _)| size.len()).max() else { return };
    page.line(&paint(BOLD, release::size(report)));
    for (size, path) in shown {
        page.line(&format!("  {}  {}", paint(DIM, pad(&size, widest)), printable(path)));
    }
    if files.len() > MOST_FILES {
        page.line(&format!("  … and {} more", files.len() - MOST_FILES));
    }
    page.gap();
}

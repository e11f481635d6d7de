//! What a person sees at the gate, before deciding what is posted.

use conclave_core::finding::{Finding, Side};
use conclave_core::report::Report;

use super::finding::colour;
use super::page::{BOLD, DIM, PLAIN, Page, paint};
use crate::render::digest;
use crate::render::visible::printable;

const MOST_SHOWN: usize = 10;
const BODY_LINES: usize = 2;

/// The summary, the first comments, and the action with its reason and the totals.
pub fn preview(report: &Report, width: usize) -> String {
    let mut page = Page::new(width);
    if let Some(pull) = &report.pull_request {
        let title = format!("{}#{} {}", pull.repository, pull.number, report.change.title);
        page.wrap("Review of ", &title, BOLD);
    }
    super::warnings(&mut page, report);
    super::summary(&mut page, report);
    let (inline, rest) = digest::placed(report.open_findings(), &[]);
    for (heading, findings) in [("In the summary", rest), ("Inline comments", inline)] {
        if findings.is_empty() {
            continue;
        }
        page.line(&paint(BOLD, format!("{heading} ({})", findings.len())));
        for finding in findings.iter().take(MOST_SHOWN) {
            entry(&mut page, "  ", finding);
            page.excerpt("    ", &finding.body, BODY_LINES);
        }
        if findings.len() > MOST_SHOWN {
            page.line(&format!("  … and {} more", findings.len() - MOST_SHOWN));
        }
        page.gap();
    }
    super::verdict(&mut page, report);
    if let Some(why) = report.pull_request.as_ref().and_then(|pull| pull.held.as_ref()) {
        page.wrap(&super::label("Held"), why, PLAIN);
    }
    page.finish()
}

/// A list to choose from.
pub fn numbered<'a>(findings: impl Iterator<Item = (usize, &'a Finding)>, width: usize) -> String {
    let mut page = Page::new(width);
    for (number, finding) in findings {
        entry(&mut page, &format!("{number:>3}. "), finding);
    }
    page.finish()
}

fn entry(page: &mut Page, lead: &str, finding: &Finding) {
    let place = digest::place(finding).unwrap_or_else(|| "the whole change".into());
    let side = if finding.side == Side::Old { " (deleted)" } else { "" };
    let label = paint(colour(finding.severity).bold(), printable(&finding.label));
    let pass = paint(DIM, printable(&finding.pass));
    page.line(&format!("{lead}{}{side}  {label}  {pass}", printable(&place)));
    page.wrap(&" ".repeat(lead.len().max(4)), &finding.title, BOLD);
}

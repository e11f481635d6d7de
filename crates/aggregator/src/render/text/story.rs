//! A story, for a terminal.

use conclave_core::finding::Finding;
use conclave_core::report::Report;

use super::finding::{self, colour};
use super::page::{BOLD, DIM, PLAIN, Page, YELLOW, paint};
use crate::render::digest;
use crate::render::layout;
use crate::render::layout::story::{Story, asides};
use crate::render::visible::printable;

pub(super) fn write(page: &mut Page, report: &Report) {
    let story = Story::of(report);
    page.wrap("", &printable(&story.title()), BOLD);
    if let Some(counts) = story.counts() {
        page.wrap("", &printable(&counts), PLAIN);
    }
    if let Some((number, worst)) = story.worst() {
        page.wrap(&format!("Worst: {}", lead(number, worst)), &worst.title, PLAIN);
    }
    if let Some(shortfall) = digest::shortfall(report) {
        page.wrap("", &shortfall, YELLOW);
    }
    page.gap();
    for (number, finding) in story.index() {
        page.wrap(&format!("  {}", lead(*number, finding)), &finding.title, PLAIN);
    }
    page.gap();

    story.diagram().lines().for_each(|row| page.line(row));
    page.gap();

    for (number, finding) in &story.findings {
        // Never wrapped, so that a search for the title finds it.
        page.line(&(lead(*number, finding) + &paint(BOLD, printable(&finding.title))));
        page.wrap("    ", &finding.body, PLAIN);
        let (short, long) = asides(finding);
        let beside = [vec![layout::place(finding)], short, vec![finding.id.clone()]].concat();
        page.wrap("    ", &printable(&beside.join(" · ")), DIM);
        finding::captioned(page, "    ", &long);
        finding::suggestion(page, finding);
        page.gap();
    }

    page.line(&paint(BOLD, "Coverage"));
    for (name, text) in story.coverage() {
        page.wrap(&format!("  {name}: "), &text, PLAIN);
    }
    story.slices().for_each(|slice| page.wrap("  ", &slice, PLAIN));
    page.gap();
    super::warnings(page, report);
    super::summary(page, report);
}

fn lead(number: usize, finding: &Finding) -> String {
    paint(colour(finding.severity).bold(), format!("#{number} {}", printable(&finding.label))) + " "
}

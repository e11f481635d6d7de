//! The report for a terminal. The verdict comes at the end, where the eye lands.

mod finding;
mod page;

use conclave_core::report::{Action, PassStatus, Report};
use unicode_width::UnicodeWidthStr;

use super::digest::{self, Group};
use super::visible::printable;
use page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW, pad, paint};

pub(super) fn render(report: &Report, width: usize) -> String {
    let mut page = Page::new(width);
    for warning in &report.warnings {
        page.wrap(&format!("{}: ", paint(YELLOW.bold(), "warning")), warning, PLAIN);
    }
    page.gap();
    for finding in report.open_findings() {
        finding::write(&mut page, finding);
    }
    passes(&mut page, report);
    groups(&mut page, &paint(BOLD, "Excluded"), &digest::excluded(report));
    groups(&mut page, &paint(YELLOW.bold(), "Not reviewed"), &digest::unreviewed(report));
    verdict(&mut page, report);
    page.finish()
}

fn passes(page: &mut Page, report: &Report) {
    let widths = report.passes.iter().map(|pass| printable(&pass.name).width());
    let Some(widest) = widths.max() else { return };
    page.line(&paint(BOLD, "Passes"));
    for pass in &report.passes {
        let style = match pass.status {
            PassStatus::Completed => GREEN,
            PassStatus::Skipped => DIM,
            PassStatus::Error => RED.bold(),
        };
        let name = pad(&printable(&pass.name), widest);
        let lead = format!("  {name}  {}", paint(style, digest::status(pass)));
        let gap = " ".repeat("completed  ".len() - digest::status(pass).len());
        match digest::remarks(report, pass) {
            remarks if remarks.is_empty() => page.line(&lead),
            remarks if page.room(widest + 15) >= 40 => page.wrap(&(lead + &gap), &remarks, PLAIN),
            remarks => {
                page.line(&lead);
                page.wrap("    ", &remarks, PLAIN);
            }
        }
    }
    page.gap();
}

fn groups(page: &mut Page, heading: &str, groups: &[Group]) {
    if groups.is_empty() {
        return;
    }
    page.line(heading);
    for group in groups {
        let (reason, paths) =
            (printable(&group.heading), group.list(|path| printable(path).into()));
        if reason.width() < 30 {
            page.wrap(&format!("  {reason}: "), &paths, PLAIN);
        } else {
            page.wrap("  ", &group.heading, PLAIN);
            page.wrap("    ", &paths, PLAIN);
        }
    }
    page.gap();
}

fn verdict(page: &mut Page, report: &Report) {
    let label = |name: &str| paint(BOLD, format!("{name:>8}")) + "  ";
    let alert = if digest::is_incomplete(report) { YELLOW } else { PLAIN };
    if let Some(notice) = digest::state_notice(report) {
        page.wrap(&label("State"), notice, alert);
    }
    if let Some(totals) = digest::totals(report) {
        page.wrap(&label("Findings"), &totals, PLAIN);
    }
    if digest::is_concluded(report) {
        let style = match report.action {
            Action::Approve => GREEN,
            Action::RequestChanges => RED,
            Action::CommentOnly => YELLOW,
        };
        page.wrap(&label("Action"), report.action.as_str(), style.bold());
        if !report.reason.is_empty() {
            page.wrap(&label("Reason"), &report.reason, PLAIN);
        }
        page.wrap(&label("Coverage"), &digest::coverage(report), alert);
    }
    if let Some(cost) = digest::cost(report) {
        page.wrap(&label("Cost"), &cost, DIM);
    }
    if digest::lacks_a_model(report) {
        page.gap();
        page.line(&format!("{}: {}", paint(CYAN.bold(), "help"), digest::ADD_A_MODEL));
    }
}

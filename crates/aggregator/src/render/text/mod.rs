//! The report for a terminal. The verdict comes at the end, where the eye lands.

mod finding;
pub(super) mod gate;
mod page;
mod release;
mod story;
mod table;

use anstyle::Style;
use conclave_core::profile::Layout;
use conclave_core::report::{Action, PassStatus, Report};
use unicode_width::UnicodeWidthStr;

use super::digest::{self, Group};
use super::layout::{self, Tone};
use super::visible::printable;
use super::{fate, standing};
use page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW, pad, paint};

pub(super) fn render(report: &Report, width: usize) -> String {
    let mut page = Page::new(width);
    match report.layout {
        Layout::Findings => findings(&mut page, report),
        Layout::Table => table::write(&mut page, report),
        Layout::Story => story::write(&mut page, report),
        Layout::Release => release::write(&mut page, report),
    }
    standings(&mut page, report);
    decisions(&mut page, report);
    if let Some(notice) = digest::state_notice(report) {
        page.wrap(&label("State"), notice, alert(report));
    }
    verdict(&mut page, report);
    if let Some((name, text)) = fate::posting(report) {
        // Never wrapped, so that the command or the address can be copied.
        page.line(&(label(name) + &printable(&text)));
    }
    if digest::lacks_a_model(report) {
        page.gap();
        page.line(&format!("{}: {}", paint(CYAN.bold(), "help"), digest::ADD_A_MODEL));
    }
    page.finish()
}

fn findings(page: &mut Page, report: &Report) {
    warnings(page, report);
    for finding in report.open_findings() {
        finding::write(page, finding);
    }
    summary(page, report);
}

fn tint(tone: Tone) -> Style {
    match tone {
        Tone::Good => GREEN,
        Tone::Unsure => YELLOW,
        Tone::Bad => RED,
    }
}

fn warnings(page: &mut Page, report: &Report) {
    for warning in &layout::cautions(report) {
        page.wrap(&format!("{}: ", paint(YELLOW.bold(), "warning")), warning, PLAIN);
    }
    page.gap();
}

fn summary(page: &mut Page, report: &Report) {
    passes(page, report);
    groups(page, &paint(BOLD, "Excluded"), &digest::excluded(report));
    groups(page, &paint(YELLOW.bold(), "Not reviewed"), &digest::unreviewed(report));
}

fn standings(page: &mut Page, report: &Report) {
    for (heading, findings) in standing::lists(report) {
        page.line(&paint(BOLD, heading));
        for finding in findings {
            let lead = standing::id(finding).map(|id| format!("{}  ", printable(id)));
            let place = digest::place(finding).map(|place| format!(" ({place})"));
            let line = format!("{}{}", finding.title, place.unwrap_or_default());
            page.wrap(&format!("  {}", lead.unwrap_or_default()), &printable(&line), PLAIN);
            if let Some(dismissal) = standing::dismissal(finding) {
                page.wrap("    ", &printable(&dismissal), DIM);
            }
        }
        page.gap();
    }
}

fn decisions(page: &mut Page, report: &Report) {
    if report.decisions.is_empty() {
        return;
    }
    page.line(&paint(BOLD, "Decisions"));
    for decided in &report.decisions {
        page.wrap("  ", &fate::decision(decided), PLAIN);
    }
    page.gap();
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

fn label(name: &str) -> String {
    paint(BOLD, format!("{name:>8}")) + "  "
}

fn alert(report: &Report) -> Style {
    if digest::is_incomplete(report) { YELLOW } else { PLAIN }
}

fn verdict(page: &mut Page, report: &Report) {
    if let Some(totals) = digest::totals(report) {
        page.wrap(&label("Findings"), &totals, PLAIN);
    }
    if digest::is_concluded(report) {
        if report.release.is_some() {
            let (tone, headline) = layout::release::headline(report);
            page.wrap(&label("Verdict"), &headline, tint(tone).bold());
        }
        let style = match report.action {
            Action::Approve => GREEN,
            Action::RequestChanges => RED,
            Action::CommentOnly => YELLOW,
        };
        let action = report.action.as_str();
        let action = match report.pull_request.as_ref().map(|pull| pull.posts_as) {
            Some(weaker) if weaker != report.action => {
                format!("{action} ({} on the pull request)", weaker.as_str())
            }
            _ => action.into(),
        };
        page.wrap(&label("Action"), &action, style.bold());
        if !report.reason.is_empty() {
            page.wrap(&label("Reason"), &report.reason, PLAIN);
        }
        page.wrap(&label("Coverage"), &digest::coverage(report), alert(report));
    }
    if let Some(cost) = digest::cost(report) {
        page.wrap(&label("Cost"), &cost, DIM);
    }
}

//! A table of defects, for a terminal.

use conclave_core::report::Report;
use unicode_width::UnicodeWidthStr;

use super::finding::{self, colour};
use super::page::{BOLD, DIM, PLAIN, Page, pad, paint};
use super::tint;
use crate::render::layout::table;
use crate::render::visible::printable;

/// With less room than this, each issue goes under the rest of its row.
const NARROWEST_ISSUE: usize = 28;

pub(super) fn write(page: &mut Page, report: &Report) {
    if let Some((tone, deadline)) = table::deadline(report) {
        page.wrap("", &printable(&deadline), tint(tone));
    }
    page.wrap("", &printable(&table::heading(report)), BOLD);
    page.gap();
    rows(page, report);
    let (tone, standing) = table::standing(report);
    page.wrap("", &standing, tint(tone).bold());
    page.gap();
    super::warnings(page, report);
    for finding in report.open_findings() {
        finding::write(page, finding);
    }
    super::summary(page, report);
}

fn rows(page: &mut Page, report: &Report) {
    let mut rows = vec![(table::COLUMNS.map(str::to_owned), DIM, DIM)];
    rows.extend(report.open_findings().map(|finding| {
        let cells = table::row(finding).map(|cell| printable(&cell).into_owned());
        (cells, PLAIN, colour(finding.severity).bold())
    }));
    if rows.len() == 1 {
        return;
    }
    let widest = |column: usize| rows.iter().map(|(cells, ..)| cells[column].width()).max();
    let widths = [0, 1, 2, 3].map(|column| widest(column).unwrap_or(0) + 2);
    let is_narrow = page.prose_room(widths.iter().sum()) < NARROWEST_ISSUE;
    for (index, ([id, label, category, place, issue], style, severity)) in rows.iter().enumerate() {
        let lead = paint(*style, pad(id, widths[0]))
            + &paint(*severity, pad(label, widths[1]))
            + &paint(*style, pad(category, widths[2]));
        if !is_narrow {
            page.wrap(&(lead + &paint(*style, pad(place, widths[3]))), issue, *style);
            continue;
        }
        page.line(&(lead + &paint(*style, place)));
        if index > 0 {
            page.wrap(&" ".repeat(widths[0]), issue, *style);
        }
    }
    page.gap();
}

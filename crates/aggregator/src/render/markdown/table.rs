//! A table of defects, as Markdown.

use conclave_core::report::Report;

use super::inert::{cell, code, code_cell};
use super::sheet::{Need, Sheet};
use crate::render::layout::table;

pub(super) fn write(sheet: &mut Sheet, report: &Report) {
    if let Some((_, deadline)) = table::deadline(report) {
        sheet.add(Need::Verdict, format!("⏳ {}", sheet.line(&deadline)));
    }
    sheet.add(Need::Verdict, format!("## {}", sheet.line(&table::heading(report))));
    if report.open_findings().next().is_some() {
        let rule = " --- |".repeat(table::COLUMNS.len());
        sheet.add(Need::Verdict, format!("| {} |\n|{rule}", table::COLUMNS.join(" | ")));
    }
    for finding in report.open_findings() {
        let [id, label, category, place, issue] = table::row(finding).map(|it| sheet.clipped(&it));
        let place = if finding.file.is_some() { code_cell(&place) } else { place };
        let cells = [cell(&id), cell(&label), cell(&category), place, cell(&issue)];
        sheet.row(Need::Name, format!("| {} |", cells.join(" | ")));
    }
    sheet.add(Need::Verdict, format!("**{}**", sheet.line(&table::standing(report).1)));
    sheet.facts(report);
    sheet.cautions(report);
    sheet.unreviewed(report);
    for finding in report.open_findings() {
        let (label, title) = (sheet.line(&finding.label), sheet.line(&finding.title));
        let heading = format!("### {} {label}: {title}", code(&finding.id));
        sheet.add(Need::Detail, format!("{heading}\n\n{}", super::particulars(finding)));
    }
    sheet.passes(report);
}

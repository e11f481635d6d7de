//! One finding, laid out like a compiler's diagnostic.

use std::ops::Range;

use anstyle::Style;
use conclave_core::finding::{Finding, Severity, Side};
use unicode_width::UnicodeWidthChar;

use super::page::{BOLD, CYAN, DIM, GREEN, GUTTER, PLAIN, Page, RED, YELLOW, expand_tabs, paint};
use crate::render::body::{Block, blocks};
use crate::render::visible::{printable, printable_lines};
use crate::render::{digest, layout};

const MOST_QUOTED: usize = 10;
const MOST_SUGGESTED: usize = 30;
/// How many rows one line of code may take.
const MOST_ROWS: usize = 3;

pub(super) fn write(page: &mut Page, finding: &Finding) {
    let code = Code::of(finding);
    let margin = " ".repeat(code.digits);
    let name = printable(&format!("{}[{}]", finding.label, finding.id)).into_owned();
    let lead = format!("{}{} ", paint(colour(finding.severity).bold(), name), paint(BOLD, ":"));
    // Never wrapped, so that a search for the title finds it.
    page.line(&(lead + &paint(BOLD, printable(&finding.title))));

    // Editors and terminals open `file:line`, but not a range.
    let place = match (&finding.file, digest::lines(finding)) {
        (Some(file), Some((line, _))) => format!("{}:{line}", printable(file)),
        (Some(file), None) => printable(file).into_owned(),
        (None, _) => "the whole change".into(),
    };
    let side = if finding.side == Side::Old { " (old side, deleted)" } else { "" };
    page.line(&format!("{margin}{} {place}{}", paint(GUTTER, "-->"), paint(DIM, side)));

    if !code.quote.is_empty() {
        let (mark, style) = if finding.side == Side::Old { ('-', RED) } else { ('|', PLAIN) };
        code.bar(page);
        code.rows(page, &code.quote, 0..code.quote.len(), mark, style);
        code.bar(page);
    }
    body(page, &finding.body, &margin);
    let lead = format!("{margin} {} ", paint(GUTTER, "="));
    captioned(page, &lead, &layout::extras(finding));
    code.help(page, finding.side);
    page.wrap(&lead, &printable(&digest::provenance(finding)), DIM);
    page.gap();
}

/// Each text after its name.
pub(super) fn captioned(page: &mut Page, lead: &str, texts: &[(String, &str)]) {
    for (name, text) in texts {
        page.wrap(&format!("{lead}{} ", paint(BOLD, format!("{}:", printable(name)))), text, PLAIN);
    }
}

pub(super) fn suggestion(page: &mut Page, finding: &Finding) {
    Code::of(finding).help(page, finding.side);
}

pub(super) fn colour(severity: Severity) -> Style {
    match severity {
        Severity::REMARK => GREEN,
        Severity::NITPICK | Severity::MINOR => CYAN,
        Severity::MAJOR => YELLOW,
        _ => RED,
    }
}

fn body(page: &mut Page, body: &str, margin: &str) {
    let indent = format!("{margin}   ");
    for (index, block) in blocks(&printable_lines(body)).iter().enumerate() {
        if index > 0 {
            page.gap();
        }
        match block {
            Block::Prose(text) if index == 0 => {
                page.wrap(&format!("{margin} {} ", paint(GUTTER, "=")), text, PLAIN);
            }
            Block::Prose(text) => page.wrap(&indent, text, PLAIN),
            Block::Code { text, .. } => {
                for line in expand_tabs(text).lines() {
                    page.line(&format!("{indent}    {line}"));
                }
            }
        }
    }
}

/// A finding's quote and suggestion, safe to print and under one gutter.
struct Code {
    quote: Vec<String>,
    suggestion: Option<Vec<String>>,
    first_line: Option<usize>,
    digits: usize,
    /// The indentation that all lines share beyond the first level, which is left out.
    surplus: usize,
}

impl Code {
    fn of(finding: &Finding) -> Self {
        let lines = |text: &str| -> Vec<String> {
            expand_tabs(&printable_lines(text)).lines().map(str::to_owned).collect()
        };
        let quote = finding.quote.as_deref().map(lines).unwrap_or_default();
        let suggestion = finding.suggestion.as_deref().map(lines);
        let first_line = digest::lines(finding).map(|(start, _)| start as usize);
        let longest = quote.len().max(suggestion.as_ref().map_or(0, Vec::len));
        let last = first_line.map_or(0, |first| first + longest.saturating_sub(1));
        let all = quote.iter().chain(suggestion.iter().flatten());
        let indent = all.filter_map(|line| line.find(|next| next != ' ')).min().unwrap_or(0);
        let digits = last.to_string().len().max(2);
        Self { quote, suggestion, first_line, digits, surplus: indent.saturating_sub(4) }
    }

    /// The suggestion, without the lines at either end that it leaves as they are.
    fn help(&self, page: &mut Page, side: Side) {
        let Some(new) = &self.suggestion else { return };
        let old = if side == Side::New { &self.quote[..] } else { &[] };
        let (head, tail) = digest::unchanged_ends(old, new);
        let advice = if new.is_empty() { "remove this" } else { "suggested change" };
        page.line(&format!("{}: {advice}", paint(CYAN.bold(), "help")));
        self.bar(page);
        self.rows(page, old, head..old.len() - tail, '-', RED);
        self.rows(page, new, head..new.len() - tail, '+', GREEN);
        self.bar(page);
    }

    fn bar(&self, page: &mut Page) {
        page.line(&format!("{} {}", " ".repeat(self.digits), paint(GUTTER, '|')));
    }

    fn rows(
        &self,
        page: &mut Page,
        lines: &[String],
        range: Range<usize>,
        mark: char,
        style: Style,
    ) {
        let most = if mark == '+' { MOST_SUGGESTED } else { MOST_QUOTED };
        let cut = if range.len() > most { range.start + most - 4..range.end - 2 } else { 0..0 };
        let mark = paint(if style == PLAIN { GUTTER } else { style }, mark);
        for index in range {
            if cut.contains(&index) {
                if index == cut.start {
                    let count = paint(DIM, format!("{} more lines", cut.len()));
                    let gap = " ".repeat(self.digits);
                    page.line(&format!("{}{gap}{count}", paint(GUTTER, "...")));
                }
                continue;
            }
            let mut number =
                self.first_line.map_or(String::new(), |first| (first + index).to_string());
            let line = lines[index].get(self.surplus..).unwrap_or("");
            for row in fold(line, page.room(self.digits + 3)) {
                let gutter = paint(GUTTER, format!("{number:>0$}", self.digits));
                page.line(&format!("{gutter} {mark} {}", paint(style, row)));
                number.clear();
            }
        }
    }
}

/// Breaks a line of code into a few rows of at most `room` columns.
fn fold(line: &str, room: usize) -> Vec<String> {
    let (mut rows, mut row, mut used) = (Vec::new(), String::new(), 0);
    for next in line.trim_end().chars() {
        let width = next.width().unwrap_or(0);
        if used + width >= room {
            if rows.len() + 1 == MOST_ROWS {
                row.push('…');
                break;
            }
            rows.push(std::mem::take(&mut row));
            used = 0;
        }
        row.push(next);
        used += width;
    }
    rows.push(row);
    rows
}

//! The change, with each finding under its last line. However large the change, the page is bounded.

use std::collections::HashMap;

use axum::http::StatusCode;
use conclave_core::diff::{FileDiff, FileStatus, LineKind, NumberedLine};
use conclave_core::finding::{Finding, Side};
use maud::{Markup, html};

use super::{View, findings};
use crate::fields::href;
use crate::problem::Problem;
use crate::text::text;
use crate::widgets::{Tone, badge, counted};

/// The lines that are shown with no finding near them: in a page, in a file, and in a file that is shown alone.
const PAGE_LINES: usize = 3_000;
const FILE_LINES: usize = 600;
const LONE_FILE_LINES: usize = 20_000;
/// Beyond those that have findings.
const PAGE_FILES: usize = 300;
/// The lines that are always shown before a finding, and after it.
const BEFORE: usize = 8;
const AFTER: usize = 3;
const LINE_CHARS: usize = 600;

/// `only` is the path of the one file to show.
pub(super) fn change(
    view: &View,
    files: Option<&[FileDiff]>,
    only: Option<&str>,
) -> Result<Markup, Problem> {
    let (is_kept, files) = (files.is_some(), files.unwrap_or_default());
    let mut by_path: HashMap<&str, Vec<&Finding>> =
        files.iter().map(|file| (file.path.as_str(), Vec::new())).collect();
    let mut elsewhere = Vec::new();
    for finding in view.report.iter().flat_map(findings::shown) {
        let on_file = finding.file.as_deref().and_then(|path| by_path.get_mut(path));
        on_file.unwrap_or(&mut elsewhere).push(finding);
    }
    let mut files: Vec<_> = (files.iter())
        .map(|file| (file, by_path.remove(file.path.as_str()).unwrap_or_default()))
        .collect();
    if let Some(path) = only {
        let missing = || Problem::new(StatusCode::NOT_FOUND, "the change has no such file");
        let (file, found) =
            files.iter().find(|(file, _)| file.path.trim() == path).ok_or_else(missing)?;
        return Ok(html! {
            div.section-head { h2 { "One file" } a href=(view.url()) { "Show the whole change" } }
            (card(view, file, found, LONE_FILE_LINES, false))
        });
    }
    // The gravest first.
    files.sort_by_key(|(_, found)| {
        std::cmp::Reverse(found.iter().map(|it| (!it.suppressed, it.severity)).max())
    });
    let total = files.len();
    files.truncate(files.iter().filter(|(_, found)| !found.is_empty()).count() + PAGE_FILES);
    let mut left = PAGE_LINES;
    let cards = files.iter().map(|(file, found)| {
        let lines = file.hunks.iter().map(|hunk| hunk.lines.len()).sum::<usize>();
        let room = if lines <= left.min(FILE_LINES) { lines } else { 0 };
        left -= room;
        card(view, file, found, room, true)
    });
    let cards: Vec<_> = cards.collect();
    Ok(html! {
        @if total > 0 {
            div.section-head { h2 { "The change" } span.muted { (counted(total, "file")) } }
        }
        @for card in &cards { (card) }
        @if total > cards.len() {
            p.hint { "Not shown: " (counted(total - cards.len(), "more file")) "." }
        }
        @if !elsewhere.is_empty() {
            div.section-head { h2 { @if total > 0 { "Other findings" } @else { "What was found" } } }
            @for finding in elsewhere { (findings::card(view, finding, false)) }
        }
        @if !is_kept && view.report.as_ref().is_some_and(|it| !it.change.files.is_empty()) {
            p.hint { "The diff of this review was not kept." }
        }
    })
}

/// The first `room` lines are shown, and those around each finding.
fn card(view: &View, file: &FileDiff, found: &[&Finding], room: usize, links: bool) -> Markup {
    let lines: Vec<_> = (file.hunks.iter())
        .flat_map(|hunk| hunk.numbered().enumerate().map(move |(at, line)| (hunk, at == 0, line)))
        .collect();
    let mut is_shown: Vec<_> = (0..lines.len()).map(|at| at < room).collect();
    let (mut under, mut unplaced) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for &finding in found {
        let last = finding.line_end.or(finding.line_start);
        match lines.iter().position(|(.., line)| last.is_some() && number(line, finding) == last) {
            Some(at) => {
                is_shown[at.saturating_sub(BEFORE)..lines.len().min(at + 1 + AFTER)].fill(true);
                under.entry(at).or_default().push(finding);
            }
            None => unplaced.push(finding),
        }
    }
    let hidden = is_shown.iter().filter(|is_shown| !**is_shown).count();
    html! {
        details.card.fold.file open {
            summary.card-head { (name(file)) }
            @for finding in unplaced { (findings::card(view, finding, false)) }
            @for (at, (hunk, starts_hunk, line)) in lines.iter().enumerate().filter(|(at, _)| is_shown[*at]) {
                @if (*starts_hunk && (at > 0 || hunk.new_start > 1)) || (at > 0 && !is_shown[at - 1]) {
                    div.gap { "⋯ " @if *starts_hunk { (code(&hunk.heading)) } }
                }
                (row(line, found))
                @for finding in under.get(&at).into_iter().flatten() { (findings::card(view, finding, true)) }
            }
            @if hidden > 0 {
                p.card-body.hint {
                    "Not shown: " (counted(hidden, "line")) ". "
                    @if links { a href=(href(&view.url(), &[("file", &file.path)])) { "Show this file alone" } }
                }
            } @else if lines.is_empty() {
                p.card-body.hint {
                    @if file.binary { "A binary file." } @else { "No lines changed, or too many to keep." }
                }
            }
        }
    }
}

fn name(file: &FileDiff) -> Markup {
    html! {
        span.path.mono {
            @if let Some(old) = &file.old_path { span.muted { (text(old)) " → " } }
            (text(&file.path))
        }
        @if file.status != FileStatus::Modified { (badge(Tone::Plain, &file.status.as_str().replace('_', " "))) }
        @if !file.hunks.is_empty() {
            span.counts.mono {
                span.good { "+" (file.count(LineKind::Added)) } " " span.bad { "−" (file.count(LineKind::Deleted)) }
            }
        }
    }
}

/// The numbers are drawn by the stylesheet, so that copied code comes without them.
fn row(line: &NumberedLine, found: &[&Finding]) -> Markup {
    let is_cited = found.iter().filter(|it| !it.suppressed).any(|it| {
        let (number, last) = (number(line, it), it.line_end.or(it.line_start));
        number.is_some() && (it.line_start..=last).contains(&number)
    });
    html! {
        div.line.cited[is_cited].added[line.kind == LineKind::Added].deleted[line.kind == LineKind::Deleted] {
            i data-n=[line.old] {} i data-n=[line.new] {}
            @match line.kind {
                LineKind::Added => ins { (code(line.text)) },
                LineKind::Deleted => del { (code(line.text)) },
                LineKind::Context => span { (code(line.text)) },
            }
        }
    }
}

fn code(line: &str) -> Markup {
    let end = line.char_indices().nth(LINE_CHARS).map_or(line.len(), |(at, _)| at);
    html! {
        (text(&line[..end]))
        @if end < line.len() { " " (badge(Tone::Plain, &counted(line.len() - end, "more byte"))) }
    }
}

/// On the finding's side.
fn number(line: &NumberedLine, finding: &Finding) -> Option<u32> {
    if finding.side == Side::Old { line.old } else { line.new }
}

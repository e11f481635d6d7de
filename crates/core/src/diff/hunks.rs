//! Reads the hunks of one file, holding each to the counts in its `@@` line.

use super::error::{DiffError, Fault};
use super::lines::Lines;
use super::{Hunk, Line, LineKind};

/// No real file is longer, and sums of such numbers cannot overflow.
const MAX_LINE: u32 = 1_000_000_000;

/// Until a series is composed, a line keeps its carriage returns, and ends in this if its file has
/// no final newline. Otherwise a change of line ending alone would cancel out.
const UNENDED: char = '\n';

pub(super) fn without_ending(text: &str) -> &str {
    text.trim_end_matches(['\r', UNENDED])
}

pub(super) fn read(lines: &mut Lines<'_>) -> Result<Vec<Hunk>, DiffError> {
    let mut hunks = Vec::new();
    let (mut old_end, mut new_end) = (0, 0);
    loop {
        let ahead = lines.skip_while(str::is_empty);
        if !ahead.starts_with("@@") {
            return Ok(hunks);
        }
        *lines = ahead;
        let at = lines.number;
        let header = lines.next().and_then(Header::read).ok_or(Fault::Numbers.at(at))?;
        let (old, new) = (header.parents[0], header.new);
        if old.start < old_end || new.start < new_end {
            return Err(Fault::Overlap.at(at));
        }
        (old_end, new_end) = (old.start + old.count, new.start + new.count);
        let (is_combined, heading) = (header.parents.len() > 1, header.heading.to_owned());
        let body = read_body(lines, header)?;
        if body.iter().any(|line| line.0 != LineKind::Context) {
            hunks.push(Hunk { old_start: old.start, new_start: new.start, heading, lines: body });
        } else if !is_combined {
            return Err(Fault::Unchanged.at(at));
        }
        if let Some(line) = surplus_line(*lines) {
            return Err(Fault::LongHunk.at(line));
        }
    }
}

struct Header<'a> {
    /// Never empty. A combined diff has several.
    parents: Vec<Span>,
    new: Span,
    heading: &'a str,
}

#[derive(Clone, Copy)]
struct Span {
    start: u32,
    count: u32,
}

impl<'a> Header<'a> {
    fn read(line: &'a str) -> Option<Self> {
        let (fence, rest) = line.split_once(' ')?;
        let (spans, heading) = rest.split_once(fence)?;
        let (parents, new) = spans.trim_end().rsplit_once(" +")?;
        let is_combined = fence.len() > 2;
        let parents =
            parents.split(' ').map(|span| Span::read(span.strip_prefix('-')?, is_combined));
        let parents = parents.collect::<Option<Vec<_>>>()?;
        // The bound on parents keeps the work for each line constant.
        (parents.len() + 1 == fence.len() && parents.len() <= 128).then_some(Self {
            parents,
            new: Span::read(new, is_combined)?,
            heading: heading.strip_prefix(' ').unwrap_or(heading),
        })
    }
}

impl Span {
    fn read(text: &str, is_combined: bool) -> Option<Self> {
        let number = |digits: &str| digits.parse().ok().filter(|number| *number <= MAX_LINE);
        let (start, count) = text.split_once(',').unwrap_or((text, "1"));
        match (number(start)?, number(count)?) {
            // An empty span names the line before it, except in a combined diff.
            (start, 0) if start == 0 || !is_combined => Some(Self { start: start + 1, count: 0 }),
            (0, _) => None,
            (start, count) => Some(Self { start, count }),
        }
    }
}

/// Counts the header's spans down to nothing. The lines are those against the first parent.
fn read_body(lines: &mut Lines<'_>, mut left: Header<'_>) -> Result<Vec<Line>, DiffError> {
    let mut body = Vec::new();
    while left.new.count > 0 || left.parents.iter().any(|span| span.count > 0) {
        let at = lines.number;
        let line = lines.next_raw().ok_or(Fault::ShortHunk.at(at - 1))?;
        let (marks, text) = split_marks(line, left.parents.len()).ok_or_else(|| {
            let begins_another = line.starts_with("@@") || line.starts_with("diff ");
            if begins_another { Fault::ShortHunk } else { Fault::Unmarked }.at(at)
        })?;
        let is_gone = marks.contains(&b'-');
        let mark = |parent: usize| marks.get(parent).copied().unwrap_or(b' ');
        let had_line = |parent: usize| mark(parent) == if is_gone { b'-' } else { b' ' };
        let parents = left.parents.iter_mut().enumerate().filter(|(parent, _)| had_line(*parent));
        for span in parents.map(|(_, span)| span).chain((!is_gone).then_some(&mut left.new)) {
            span.count = span.count.checked_sub(1).ok_or(Fault::LongHunk.at(at))?;
        }
        let mut text = text.to_owned();
        if lines.take("\\").is_some() {
            text.push(UNENDED);
        }
        match (had_line(0), is_gone) {
            (true, true) => body.push(Line(LineKind::Deleted, text)),
            (true, false) => body.push(Line(LineKind::Context, text)),
            (false, false) => body.push(Line(LineKind::Added, text)),
            (false, true) => {}
        }
    }
    Ok(body)
}

fn split_marks(line: &str, columns: usize) -> Option<(&[u8], &str)> {
    match line.split_at_checked(columns) {
        Some((marks, text)) if marks.bytes().all(|mark| b" +-".contains(&mark)) => {
            Some((marks.as_bytes(), text))
        }
        // Editors and mailers strip the space from an empty line of context.
        _ => line.trim_end_matches('\r').is_empty().then_some((&[], line)),
    }
}

/// The number of a line that belongs to the hunk just read, though its counts leave it out.
fn surplus_line(lines: Lines<'_>) -> Option<usize> {
    if lines.peek().is_some_and(|line| line.starts_with(' ') && !line.trim().is_empty()) {
        return Some(lines.number);
    }
    let mut ahead = lines.skip_while(|line| line.is_empty() || line.starts_with(' '));
    if ahead.at_file_names() {
        return None;
    }
    let at = ahead.number;
    let line = ahead.next()?;
    let goes_on = ["+", "-", " ", "@@", "\\", "diff "].iter().any(|mark| ahead.starts_with(mark));
    let is_signature = matches!(line, "-- " | "--" | "---") && !goes_on;
    // `git format-patch --attach` ends each patch with a MIME boundary.
    let is_boundary =
        line.starts_with("------------") && line.ends_with("--") && line.contains('.');
    (line.starts_with(['+', '-']) && !is_signature && !is_boundary).then_some(at)
}

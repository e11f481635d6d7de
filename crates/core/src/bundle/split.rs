//! Splits a file that is larger than a bundle: by hunks, then by lines, and last within a line.

use super::layout::{gap_before, number, row_bytes, shortened};
use super::{BundleFile, after};
use crate::diff::{Hunk, Line, LineKind, NumberedLine};

/// With less room than this, a part could hardly show a line number.
const LEAST_ROOM: usize = 48;

/// Parts of at most `budget` bytes each. What they cannot show is told to `report`.
pub(super) fn split(
    mut file: BundleFile,
    budget: usize,
    mut report: impl FnMut(String),
) -> Vec<BundleFile> {
    let hunks = std::mem::take(&mut file.diff.hunks);
    let was_partial = std::mem::replace(&mut file.partial, true);
    let room = budget.saturating_sub(file.frame_bytes());
    if room < LEAST_ROOM || hunks.is_empty() {
        report(format!(
            "the model's context leaves {budget} bytes for code, too few for this file; \
             use a model with a larger context"
        ));
        return Vec::new();
    }

    let mut long_lines = Vec::new();
    let mut parts: Vec<BundleFile> = Vec::new();
    let mut left = 0;
    for hunk in hunks.into_iter().flat_map(|hunk| pieces(hunk, room, &mut long_lines)) {
        let bytes = hunk_bytes(&hunk);
        if bytes > left {
            parts.push(file.clone());
            left = room;
        }
        left = left.saturating_sub(bytes);
        if let Some(part) = parts.last_mut() {
            part.diff.hunks.push(hunk);
        }
    }
    if let [only] = &mut parts[..] {
        only.partial = was_partial;
    }
    let cure = "too long for the model's context, so only the start was read";
    match long_lines[..] {
        [] => {}
        [line] => report(format!("line {line} is {cure}")),
        [line, ref more @ ..] => report(format!("line {line} and {} more are {cure}", more.len())),
    }
    parts
}

pub(super) fn hunk_bytes(hunk: &Hunk) -> usize {
    gap_before(hunk).len() + hunk.numbered().map(row_bytes).sum::<usize>()
}

/// Hunks of at most `room` bytes that hold all the changed lines of `hunk`.
fn pieces(mut hunk: Hunk, room: usize, long_lines: &mut Vec<u32>) -> Vec<Hunk> {
    if hunk_bytes(&hunk) <= room {
        return vec![hunk];
    }
    if gap_before(&hunk).len() > room / 4 {
        hunk.heading.clear();
    }
    let room = room - gap_before(&hunk).len();
    let mut pieces: Vec<Hunk> = Vec::new();
    let mut position = (hunk.old_start, hunk.new_start);
    let mut left = 0;
    for line in hunk.numbered() {
        let text = if row_bytes(line) <= room {
            line.text.to_owned()
        } else {
            long_lines.push(number(line));
            // Half a bundle, so that the lines around it can stay beside it.
            shortened(line, room / 2)
        };
        let bytes = row_bytes(NumberedLine { text: &text, ..line });
        if bytes > left {
            let ((old_start, new_start), heading) = (position, hunk.heading.clone());
            pieces.push(Hunk { old_start, new_start, heading, lines: Vec::new() });
            left = room;
        }
        left = left.saturating_sub(bytes);
        if let Some(piece) = pieces.last_mut() {
            piece.lines.push(Line(line.kind, text));
        }
        position = after(position, line);
    }
    pieces.retain(|piece| piece.lines.iter().any(|line| line.0 != LineKind::Context));
    pieces
}

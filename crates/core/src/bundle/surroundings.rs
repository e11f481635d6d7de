//! Chooses the unchanged lines to show with a file's hunks: all of them, or the nearest.
//! The definition around a hunk counts as near.

use std::ops::RangeInclusive;

use super::layout::{row_bytes, unchanged};
use super::{BundleFile, Excerpt, ends};
use crate::change::MASK;
use crate::diff::{FileDiff, FileStatus, LineKind};

/// How far from a hunk lines are shown, in a file that is too large to show whole.
const REACH: usize = 30;
/// How many times nearer a line counts within an enclosing definition.
const PULL: usize = 10;
/// The start of a definition is shown however far its hunk is.
const HEADING_LINES: u32 = 8;

/// The lines of a file that its hunks leave out.
#[derive(Default)]
pub(super) struct Surroundings<'a> {
    /// Those within reach of a hunk, or all where the file may be shown whole.
    lines: Vec<Neighbour<'a>>,
}

struct Neighbour<'a> {
    number: u32,
    text: &'a str,
    /// To the nearest hunk, from 1.
    distance: usize,
    bytes: usize,
}

impl<'a> Surroundings<'a> {
    /// Also gives the length of the file after the change, where it is known.
    pub(super) fn from_content(
        diff: &FileDiff,
        content: Option<&'a str>,
        enclosing: &[RangeInclusive<u32>],
    ) -> (Self, Option<u32>) {
        if diff.status == FileStatus::Added {
            return (Self::default(), u32::try_from(diff.count(LineKind::Added)).ok());
        }
        let lines = content.map(|content| content.lines().collect::<Vec<_>>());
        match lines.filter(|lines| diff.status != FileStatus::Deleted && agrees(diff, lines)) {
            Some(lines) => {
                let count = u32::try_from(lines.len()).ok();
                (Self::new(diff, (1..=u32::MAX).zip(lines), enclosing), count)
            }
            None => (Self::default(), None),
        }
    }

    pub(super) fn from_excerpts(file: &'a BundleFile) -> Self {
        Self::new(&file.diff, file.excerpts.iter().flat_map(Excerpt::numbered), &[])
    }

    fn new(
        diff: &FileDiff,
        known: impl Iterator<Item = (u32, &'a str)>,
        enclosing: &[RangeInclusive<u32>],
    ) -> Self {
        let mut enclosing: Vec<_> = enclosing.iter().collect();
        enclosing.sort_by_key(|lines| lines.start());
        let (mut enclosing, mut enclosed_to, mut heading_to) =
            (enclosing.into_iter().peekable(), 0, 0);
        let mut spans = diff.hunks.iter().map(|hunk| (hunk.new_start, ends(hunk).1)).peekable();
        let mut last_end = None;
        let mut lines = Vec::new();
        let mut total = 0;
        for (number, text) in known {
            while let Some((_, end)) = spans.next_if(|(_, end)| *end <= number) {
                last_end = Some(end);
            }
            let ahead = spans.peek().map(|(start, _)| start.saturating_sub(number));
            let behind = last_end.map(|end| number.saturating_sub(end).saturating_add(1));
            while let Some(lines) = enclosing.next_if(|lines| *lines.start() <= number) {
                enclosed_to = enclosed_to.max(*lines.end());
                heading_to = lines.start().saturating_add(HEADING_LINES - 1).min(*lines.end());
            }
            let distance = match ahead.into_iter().chain(behind).min().unwrap_or(0) as usize {
                distance if number <= heading_to => distance.min(1),
                distance if number <= enclosed_to => distance.div_ceil(PULL),
                distance => distance,
            };
            // Once the file is known to be too large, far lines only cost memory.
            if distance > 0 && (distance <= REACH || total <= super::pack::CONTENT_BYTES) {
                let bytes = row_bytes(unchanged(number, text));
                total += bytes;
                lines.push(Neighbour { number, text, distance, bytes });
            }
        }
        Self { lines }
    }

    /// What `excerpts` would take.
    pub(super) fn bytes(&self, allowance: usize) -> usize {
        self.chosen(allowance).map(|line| line.bytes).sum()
    }

    pub(super) fn excerpts(&self, allowance: usize) -> Vec<Excerpt> {
        super::related::excerpts(
            self.chosen(allowance).map(|line| (line.number, line.text)).collect(),
        )
    }

    fn chosen(&self, allowance: usize) -> impl Iterator<Item = &Neighbour<'a>> {
        let mut by_distance = [0; REACH + 1];
        for line in &self.lines {
            by_distance[(line.distance - 1).min(REACH)] += line.bytes;
        }
        let totals = by_distance.iter().scan(0, |total, bytes| {
            *total += bytes;
            Some(*total)
        });
        let reach = totals.take_while(|total| *total <= allowance).count();
        self.lines.iter().filter(move |line| reach > REACH || line.distance <= reach)
    }
}

/// A patch may have been made from another version of the file than the one at hand.
fn agrees(diff: &FileDiff, content: &[&str]) -> bool {
    let bare = |c: char| c.is_whitespace() || c == '\u{feff}';
    let same = |a: &str, b: &str| {
        a.trim_matches(bare) == b.trim_matches(bare) || a.contains(MASK) || b.contains(MASK)
    };
    diff.lines().all(|line| {
        line.new.is_none_or(|new| {
            content.get((new as usize).wrapping_sub(1)).is_some_and(|text| same(text, line.text))
        })
    })
}

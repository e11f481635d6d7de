//! Bundles: sets of files that go through the same passes and fit the model.

mod budget;
mod kin;
mod layout;
mod pack;
mod related;
mod split;
mod surroundings;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use self::budget::{
    WORKER_TEXT_BYTES, bundle_budget, notes_budget, prompt_budget, tools_budget,
};
pub use self::layout::{LINE_BREAK, SHORTENED};
pub use self::pack::{Candidate, Packed, pack};
use crate::background::Related;
use crate::diff::{FileDiff, Hunk, LineKind, NumberedLine};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bundle {
    pub files: Vec<BundleFile>,
    /// Shown to judge the files by. The most telling first.
    pub related: Vec<Related>,
}

/// A changed file, or a part of one, as a pass sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct BundleFile {
    /// With only this part's hunks.
    pub diff: FileDiff,
    /// What the hunks leave out of the file after the change: all of it, or the nearest stretches.
    pub excerpts: Vec<Excerpt>,
    /// The length of the file after the change, where it is known.
    pub line_count: Option<u32>,
    /// Whether other hunks of this file are in other bundles.
    pub partial: bool,
    /// From the path rules that match the file.
    pub instructions: Vec<String>,
}

/// Consecutive lines of a file, each ending in a newline.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    pub first_line: u32,
    pub text: String,
}

impl BundleFile {
    /// Every line that a pass is shown, from the hunks and the excerpts, in the file's order.
    pub fn lines(&self) -> Vec<NumberedLine<'_>> {
        let mut lines = Vec::new();
        // How far the old numbering is ahead of the new, after the last hunk.
        let mut shift = 0;
        for stretch in self.stretches() {
            match stretch {
                Stretch::Changed(hunk) => {
                    lines.extend(hunk.numbered());
                    let (old, new) = ends(hunk);
                    shift = i64::from(old) - i64::from(new);
                }
                Stretch::Unchanged(excerpt) => {
                    lines.extend(excerpt.numbered().map(|(new, text)| NumberedLine {
                        kind: LineKind::Context,
                        old: u32::try_from(i64::from(new) + shift).ok(),
                        new: Some(new),
                        text,
                    }));
                }
            }
        }
        lines
    }

    fn stretches(&self) -> impl Iterator<Item = Stretch<'_>> {
        let mut hunks = self.diff.hunks.iter().peekable();
        let mut excerpts = self.excerpts.iter().peekable();
        std::iter::from_fn(move || {
            let next_hunk = hunks.peek().map(|hunk| hunk.new_start);
            excerpts
                .next_if(|excerpt| next_hunk.is_none_or(|start| excerpt.first_line < start))
                .map(Stretch::Unchanged)
                .or_else(|| hunks.next().map(Stretch::Changed))
        })
    }
}

impl Excerpt {
    fn numbered(&self) -> impl Iterator<Item = (u32, &str)> {
        numbered(self.first_line, &self.text)
    }
}

fn numbered(first_line: u32, text: &str) -> impl Iterator<Item = (u32, &str)> {
    (first_line..=u32::MAX).zip(text.split_terminator('\n'))
}

enum Stretch<'a> {
    Changed(&'a Hunk),
    Unchanged(&'a Excerpt),
}

/// The old and the new number of the line after a hunk.
fn ends(hunk: &Hunk) -> (u32, u32) {
    hunk.numbered().fold((hunk.old_start, hunk.new_start), after)
}

/// Moves an old and a new line number past `line`.
fn after((old, new): (u32, u32), line: NumberedLine<'_>) -> (u32, u32) {
    let next = |number: u32| number.saturating_add(1);
    (line.old.map_or(old, next), line.new.map_or(new, next))
}

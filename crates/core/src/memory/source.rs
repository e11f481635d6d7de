//! One changed file, as far as its code is known.

use std::collections::HashSet;

use super::text;
use crate::diff::{FileDiff, FileStatus, LineKind};
use crate::finding::Side;

/// Gives the definitions in a text, an outer one before those inside it.
pub type Outliner<'a> = &'a dyn Fn(&str, &str) -> Vec<Definition>;

#[derive(Clone, Debug, Default)]
pub struct Definition {
    pub name: String,
    /// The name of what it is declared in or for.
    pub owner: Option<String>,
    pub is_constructor: bool,
    pub first_line: u32,
    pub last_line: u32,
}

/// Lines with their numbers, in order.
pub(super) type Lines<'a> = Vec<(u32, &'a str)>;

pub struct Source<'a> {
    /// The passes that it goes through.
    pub passes: Vec<String>,
    /// A hash of all but code that a pass's work on it rests on.
    pub terms: String,
    pub(super) diff: &'a FileDiff,
    pub(super) digest: String,
    /// After the change: all of them if it `is_whole`, else those of its hunks.
    pub(super) lines: Lines<'a>,
    pub(super) is_whole: bool,
    pub(super) definitions: Vec<Definition>,
    /// The names of the definitions that its hunks reach into, before the change or after it.
    pub(super) touched: HashSet<String>,
}

impl<'a> Source<'a> {
    /// `content` is the file after the change. It is ignored if it disagrees with the hunks.
    pub fn new(diff: &'a FileDiff, content: Option<&'a str>, outline: Option<Outliner>) -> Self {
        let shown = side(diff, Side::New);
        let whole = content.map(|text| (1..).zip(text.lines()).collect::<Lines>());
        let whole = whole.filter(|all| {
            let at = |number: u32| all.get((number as usize).wrapping_sub(1));
            shown
                .iter()
                .all(|(number, text)| at(*number).is_some_and(|it| it.1.trim() == text.trim()))
        });
        let is_whole = whole.is_some() || diff.status == FileStatus::Added;
        let mut source = Self {
            passes: Vec::new(),
            terms: String::new(),
            diff,
            digest: text::digest(diff),
            lines: whole.unwrap_or(shown),
            is_whole,
            definitions: Vec::new(),
            touched: HashSet::new(),
        };
        let Some(outline) = outline else { return source };
        if is_whole {
            source.definitions = outlined(&diff.path, &source.lines, outline);
        } else {
            source.definitions = outlined(&diff.path, &headed(diff, Side::New), outline);
            let before = outlined(&diff.path, &headed(diff, Side::Old), outline);
            source.touched.extend(before.into_iter().map(|definition| definition.name));
        }
        let reached: Vec<String> = source.reached().map(|it| it.name.clone()).collect();
        source.touched.extend(reached);
        source
    }

    pub(super) fn reached(&self) -> impl Iterator<Item = &Definition> {
        let shown: Vec<u32> = self.diff.lines().filter_map(|line| line.new).collect();
        self.definitions.iter().filter(move |it| {
            let next = shown.get(shown.partition_point(|number| *number < it.first_line));
            next.is_some_and(|number| *number <= it.last_line)
        })
    }

    /// The places in `lines` of a definition's.
    pub(super) fn span(&self, definition: &Definition) -> std::ops::Range<usize> {
        let start = self.lines.partition_point(|(number, _)| *number < definition.first_line);
        start..self.lines.partition_point(|(number, _)| *number <= definition.last_line).max(start)
    }

    pub(super) fn gist(&self) -> u64 {
        text::gist(&self.diff.path, self.lines.iter().map(|(_, line)| *line))
    }

    pub(super) fn changed_names(&self) -> HashSet<&'a str> {
        let changed = self.diff.lines().filter(|line| line.kind != LineKind::Context);
        changed.flat_map(|line| text::names(line.text)).collect()
    }
}

impl Definition {
    pub(super) fn full_name(&self) -> String {
        match &self.owner {
            Some(owner) => format!("{owner}.{}", self.name),
            None => self.name.clone(),
        }
    }
}

pub(super) fn side(diff: &FileDiff, side: Side) -> Lines<'_> {
    let lines = diff.lines();
    lines
        .filter_map(|it| Some((if side == Side::Old { it.old } else { it.new }?, it.text)))
        .collect()
}

/// A hunk's heading often names the definition that it starts in.
fn headed(diff: &FileDiff, side: Side) -> Lines<'_> {
    let mut lines = Lines::new();
    for hunk in &diff.hunks {
        let start = if side == Side::Old { hunk.old_start } else { hunk.new_start };
        lines.push((start.saturating_sub(1), &hunk.heading));
        let absent = if side == Side::Old { LineKind::Added } else { LineKind::Deleted };
        let present = hunk.lines.iter().filter(|line| line.0 != absent);
        lines.extend((start..=u32::MAX).zip(present.map(|line| line.1.as_str())));
    }
    lines
}

fn outlined(path: &str, lines: &Lines, outline: Outliner) -> Vec<Definition> {
    let text: String = lines.iter().flat_map(|(_, line)| [*line, "\n"]).collect();
    let number =
        |row: u32| lines.get((row as usize).wrapping_sub(1)).or(lines.last()).map(|it| it.0);
    let placed = |it: Definition| {
        Some(Definition {
            first_line: number(it.first_line)?,
            last_line: number(it.last_line)?,
            ..it
        })
    };
    outline(path, &text).into_iter().filter_map(placed).collect()
}

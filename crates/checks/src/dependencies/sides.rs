//! A file before and after the change: whole where the source has it, or else hunk by hunk.

use conclave_core::change::Change;
use conclave_core::diff::{FileDiff, FileStatus};

/// Lines that follow one another, with their numbers.
pub(super) type Passage<'a> = [(u32, &'a str)];

pub(super) struct Sides<'a> {
    old: Vec<Vec<(u32, &'a str)>>,
    new: Vec<Vec<(u32, &'a str)>>,
}

impl<'a> Sides<'a> {
    pub(super) fn of(change: &'a Change, file: &'a FileDiff) -> Self {
        let whole = |text: &'a str| {
            (1..).zip(text.trim_start_matches('\u{feff}').lines()).collect::<Vec<_>>()
        };
        let Some(new) = change.head.get(&file.path).map(|text| whole(text)) else {
            let hunks = || file.hunks.iter().map(|hunk| hunk.numbered());
            return Self {
                old: hunks()
                    .map(|lines| lines.filter_map(|line| Some((line.old?, line.text))).collect())
                    .collect(),
                new: hunks()
                    .map(|lines| lines.filter_map(|line| Some((line.new?, line.text))).collect())
                    .collect(),
            };
        };
        let base = change.base.get(file.base_path()).filter(|_| file.status != FileStatus::Added);
        let old = base.map_or_else(|| undo(file, &new), |text| whole(text));
        Self { old: vec![old], new: vec![new] }
    }

    pub(super) fn read_old<T>(&self, read: impl Fn(&Passage<'a>) -> Vec<T>) -> Vec<T> {
        self.old.iter().flat_map(|passage| read(passage)).collect()
    }

    pub(super) fn read_new<T>(&self, read: impl Fn(&Passage<'a>) -> Vec<T>) -> Vec<T> {
        self.new.iter().flat_map(|passage| read(passage)).collect()
    }
}

fn undo<'a>(file: &'a FileDiff, new: &Passage<'a>) -> Vec<(u32, &'a str)> {
    let mut rest = new.iter().peekable();
    let mut old = Vec::new();
    for hunk in &file.hunks {
        old.extend(
            std::iter::from_fn(|| rest.next_if(|(number, _)| *number < hunk.new_start))
                .map(|line| line.1),
        );
        for line in hunk.numbered() {
            old.extend(line.old.map(|_| line.text));
            rest.next_if(|_| line.new.is_some());
        }
    }
    (1..).zip(old.into_iter().chain(rest.map(|line| line.1))).collect()
}

pub(super) fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The line without its comment. The marker counts only outside quotes, at the start of a word.
pub(super) fn uncommented<'a>(line: &'a str, marker: &str) -> &'a str {
    let (mut quote, mut spaced) = (None, true);
    for (at, c) in line.char_indices() {
        match quote {
            None if spaced && line[at..].starts_with(marker) => return line[..at].trim_end(),
            None if c == '"' || c == '\'' => quote = Some(c),
            Some(open) if open == c => quote = None,
            _ => {}
        }
        spaced = c.is_whitespace();
    }
    line.trim_end()
}

/// Each string literal of a line, with the text between it and the one before.
pub(super) fn literals(mut line: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        let open = line.find(['"', '\''])?;
        let (literal, rest) = line[open + 1..].split_once(&line[open..=open])?;
        Some((&std::mem::replace(&mut line, rest)[..open], literal))
    })
}

pub(super) fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

//! A change as files, hunks and lines.

mod apply;
mod compose;
mod error;
mod hunks;
mod lines;
mod names;
mod parse;
mod section;
mod series;

use serde::{Deserialize, Serialize};

pub use self::error::{DiffError, Fault};
pub use self::parse::parse;
pub use self::section::EMPTY_BLOBS;

const SUBMODULE_MODE: u32 = 0o160_000;
const SYMLINK_MODE: u32 = 0o120_000;

/// What happened to one file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDiff {
    /// The path after the change, or the last path of a deleted file.
    pub path: String,
    /// Where a renamed or copied file came from.
    pub old_path: Option<String>,
    pub status: FileStatus,
    pub binary: bool,
    /// Git's mode, such as `0o100644`, where the diff shows it.
    pub old_mode: Option<u32>,
    pub new_mode: Option<u32>,
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    Added,
    #[default]
    Modified,
    Deleted,
    Renamed,
    Copied,
    TypeChanged,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hunk {
    /// The number that the hunk's first old line has, or would have if there were one.
    pub old_start: u32,
    /// The number that the hunk's first new line has, or would have if there were one.
    pub new_start: u32,
    /// The text after the second `@@`, usually the enclosing function.
    pub heading: String,
    pub lines: Vec<Line>,
}

/// One line of a hunk, without its marker and its line ending.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line(pub LineKind, pub String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LineKind {
    #[serde(rename = " ")]
    Context,
    #[serde(rename = "+")]
    Added,
    #[serde(rename = "-")]
    Deleted,
}

/// A line of a hunk with its number on each side where it exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NumberedLine<'a> {
    pub kind: LineKind,
    pub old: Option<u32>,
    pub new: Option<u32>,
    pub text: &'a str,
}

impl Hunk {
    pub fn numbered(&self) -> impl Iterator<Item = NumberedLine<'_>> {
        let (mut old, mut new) = (self.old_start, self.new_start);
        let take = |next: &mut u32| std::mem::replace(next, next.saturating_add(1));
        self.lines.iter().map(move |Line(kind, text)| NumberedLine {
            kind: *kind,
            old: (*kind != LineKind::Added).then(|| take(&mut old)),
            new: (*kind != LineKind::Deleted).then(|| take(&mut new)),
            text,
        })
    }
}

impl FileDiff {
    pub fn lines(&self) -> impl Iterator<Item = NumberedLine<'_>> {
        self.hunks.iter().flat_map(Hunk::numbered)
    }

    /// Each added line with its number in the new file.
    pub fn added_lines(&self) -> impl Iterator<Item = (u32, &str)> {
        self.lines()
            .filter(|line| line.kind == LineKind::Added)
            .filter_map(|line| Some((line.new?, line.text)))
    }

    pub fn count(&self, kind: LineKind) -> usize {
        self.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.0 == kind).count()
    }

    /// The path before the change.
    pub fn base_path(&self) -> &str {
        self.old_path.as_deref().unwrap_or(&self.path)
    }

    pub fn is_submodule(&self) -> bool {
        self.new_mode.or(self.old_mode) == Some(SUBMODULE_MODE)
    }

    pub fn is_symlink(&self) -> bool {
        self.new_mode.or(self.old_mode) == Some(SYMLINK_MODE)
    }
}

impl FileStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
            Self::Renamed => "renamed",
            Self::Copied => "copied",
            Self::TypeChanged => "type_changed",
        }
    }
}

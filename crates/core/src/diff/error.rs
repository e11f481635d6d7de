//! Why a diff was refused.

/// Each message names the cause and the cure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DiffError {
    #[error("the diff is larger than the limit of {}; review the change in parts, or raise CONCLAVE_MAX_DIFF_SIZE", size(*.limit))]
    TooManyBytes { limit: usize },
    #[error("the change has more files than the limit of {}; review it in parts, or raise CONCLAVE_MAX_FILES", thousands(*.limit))]
    TooManyFiles { limit: usize },
    #[error(
        "the input holds no diff; give the output of `git diff`, `git format-patch` or `diff -u`"
    )]
    NoDiff,
    #[error("line {line} of the diff: {fault}")]
    Malformed { line: usize, fault: Fault },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error(
        "the hunk is cut off before the end that its `@@` line announces; save the whole diff again"
    )]
    ShortHunk,
    #[error(
        "the hunk has more lines than its `@@` line announces; make the diff again and do not edit it"
    )]
    LongHunk,
    #[error(
        "a line of a hunk must begin with a space, `+` or `-`; make the diff again, without --word-diff or line wrapping"
    )]
    Unmarked,
    #[error(
        "the hunk adds and deletes nothing; make the diff again, without --word-diff or --color-words"
    )]
    Unchanged,
    #[error("the `@@` line does not hold line numbers that a file can have; make the diff again")]
    Numbers,
    #[error("the hunk overlaps the one before it, or is out of order; make the diff again")]
    Overlap,
    #[error("the hunk has no `---` and `+++` lines to name its file; save the whole diff again")]
    Nameless,
    #[error("the file's header cannot be read; make the diff again")]
    Header,
    #[error("the file's header is cut off from its changes; save the whole diff again")]
    Bodiless,
    #[error("this is a context diff; make a unified one with `diff -u`")]
    ContextFormat,
    #[error("this diff is in diff's oldest format; make a unified one with `diff -u`")]
    NormalFormat,
    #[error("a file is named but its changes are left out; make the diff with `diff -ruN`")]
    LeftOut,
    #[error("a file has a merge conflict; resolve it and `git add` the file")]
    Unmerged,
    #[error(
        "this patch does not follow from the earlier one to the same file; give the series whole and in order, or one diff of it"
    )]
    OutOfSeries,
    #[error(
        "its lines end in a carriage return alone; make the diff again, or convert it with `tr '\\r' '\\n'`"
    )]
    CarriageReturns,
}

impl DiffError {
    /// Whether a limit was passed, as opposed to the input being wrong.
    pub fn is_too_large(&self) -> bool {
        matches!(self, Self::TooManyBytes { .. } | Self::TooManyFiles { .. })
    }

    /// Whether the diff was taken in the middle of a conflict.
    pub fn is_unmerged(&self) -> bool {
        matches!(self, Self::Malformed { fault: Fault::Unmerged, .. })
    }
}

impl Fault {
    pub(super) fn at(self, line: usize) -> DiffError {
        DiffError::Malformed { line, fault: self }
    }
}

fn size(bytes: usize) -> String {
    if bytes > 0 && bytes.is_multiple_of(1 << 20) {
        format!("{} MiB", bytes >> 20)
    } else {
        format!("{} bytes", thousands(bytes))
    }
}

fn thousands(number: usize) -> String {
    match number / 1000 {
        0 => number.to_string(),
        high => format!("{},{:03}", thousands(high), number % 1000),
    }
}

//! Finds the diffs in whatever a user hands over: git's output, mails, logs or GNU diff's.
//!
//! The `diffy` crate reads a clean patch, but not combined diffs, colours or UTF-16, and it does not
//! compose a series. Most of this reader is those things and the refusal of damaged input.

use std::collections::{HashMap, HashSet};

use super::error::{DiffError, Fault};
use super::lines::{Lines, without_colour};
use super::names::Names;
use super::section::Section;
use super::{FileDiff, hunks, series};
use crate::change::Limits;
use crate::encoding::decode;

/// Reads a diff, or a series of them, into one entry for each path.
///
/// Blank input is an empty change. Damaged input is an error, never a smaller change.
/// A path is as the diff gives it, and may point outside the repository.
pub fn parse(bytes: &[u8], limits: &Limits) -> Result<Vec<FileDiff>, DiffError> {
    if bytes.len() > limits.diff_bytes {
        return Err(DiffError::TooManyBytes { limit: limits.diff_bytes });
    }
    let text = decode(bytes);
    let text = without_colour(&text);
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    if !text.trim().contains('\n') && text.trim().contains('\r') {
        return Err(Fault::CarriageReturns.at(1));
    }
    let input = Input::read(&text, limits)?;
    let (is_log, newest_first) = (input.is_log, input.looks_newest_first());
    let mut files = match input.compose(newest_first, limits) {
        Err(error) if is_log && !error.is_too_large() => {
            Input::read(&text, limits)?.compose(!newest_first, limits).or(Err(error))
        }
        outcome => outcome,
    }?;
    for line in files.iter_mut().flat_map(|file| &mut file.hunks).flat_map(|hunk| &mut hunk.lines) {
        line.1.truncate(hunks::without_ending(&line.1).len());
    }
    Ok(files)
}

#[derive(Default)]
struct Input<'a> {
    /// The sections of each commit or mail, in the order given.
    patches: Vec<Vec<Section<'a>>>,
    is_log: bool,
}

impl<'a> Input<'a> {
    fn read(text: &'a str, limits: &Limits) -> Result<Self, DiffError> {
        let mut input = Self::default();
        let (mut lines, mut names) = (Lines::new(text), Names::default());
        let (mut patch, mut paths) = (Vec::new(), HashSet::new());
        loop {
            let at = lines.number;
            if let Some(section) = Section::read(&mut lines, &mut names)? {
                paths.insert(section.file.path.clone());
                if paths.len() > limits.files {
                    return Err(DiffError::TooManyFiles { limit: limits.files });
                }
                patch.push(section);
                continue;
            }
            let Some(line) = lines.next() else { break };
            let is_mail = begins_mail(line);
            let is_commit = line.strip_prefix("commit ").is_some_and(begins_with_id);
            if is_mail {
                lines = after_message(lines);
            } else if let Some(fault) = lost_change(line, lines) {
                return Err(fault.at(at));
            }
            // A bare id begins a commit in `git log --oneline`.
            if is_mail || is_commit || begins_with_id(line) {
                input.is_log |= !is_mail;
                input.patches.extend((!patch.is_empty()).then(|| std::mem::take(&mut patch)));
            }
        }
        input.patches.push(patch);
        if paths.is_empty() { Err(DiffError::NoDiff) } else { Ok(input) }
    }

    /// `git log` runs backwards unless told otherwise. The ids of each file's contents tell which.
    fn looks_newest_first(&self) -> bool {
        if self.patches.len() < 2 {
            return false;
        }
        let mut previous = HashMap::new();
        let (mut forwards, mut backwards) = (0, 0);
        for section in self.patches.iter().flatten() {
            let Some((old, new)) = section.blobs else { continue };
            if let Some((earlier_old, earlier_new)) =
                previous.insert(&section.file.path, (old, new))
            {
                forwards += usize::from(earlier_new == old);
                backwards += usize::from(earlier_old == new);
            }
        }
        backwards > forwards || (backwards == forwards && self.is_log)
    }

    fn compose(mut self, newest_first: bool, limits: &Limits) -> Result<Vec<FileDiff>, DiffError> {
        if newest_first {
            self.patches.reverse();
        }
        series::compose(self.patches, limits)
    }
}

fn begins_mail(line: &str) -> bool {
    line.strip_prefix("From ").is_some_and(begins_with_id)
}

fn begins_with_id(text: &str) -> bool {
    let word = text.split(' ').next().unwrap_or(text);
    word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A mail's message may quote a diff. Its own diff is the one after `---` and the diffstat.
fn after_message(start: Lines<'_>) -> Lines<'_> {
    let is_cover_subject = |line: &str| {
        let tag = line.strip_prefix("Subject: [").and_then(|rest| rest.split_once('/'));
        tag.is_some_and(|(tag, _)| tag.ends_with('0') && tag.trim_end_matches('0').ends_with(' '))
    };
    let subject = start.skip_while(|line| {
        !line.is_empty() && !line.starts_with("Subject: ") && !begins_mail(line)
    });
    // A cover letter may show how the series differs from its last version.
    if subject.peek().is_some_and(is_cover_subject) {
        return start.skip_while(|line| !begins_mail(line));
    }
    let mut lines = start;
    let (mut saw_rule, mut saw_diffstat, mut previous) = (false, false, "");
    while let Some(line) = lines.peek().filter(|line| !begins_mail(line)) {
        if line.starts_with("diff --git ") {
            if saw_diffstat && previous.is_empty() {
                return lines;
            }
            (saw_rule, saw_diffstat) = (false, false);
        }
        saw_rule |= line == "---";
        saw_diffstat |=
            saw_rule && (line.contains(" file changed") || line.contains(" files changed"));
        previous = line;
        lines.next();
    }
    start
}

/// Whether a line outside any section stands for a change that cannot be read.
fn lost_change(line: &str, after: Lines<'_>) -> Option<Fault> {
    let is = |start, middle| line.starts_with(start) && line.contains(middle);
    if is("@@ -", " +") || is("@@@ -", " +") {
        Some(Fault::Nameless)
    } else if line.starts_with("***************") && after.starts_with("*** ") {
        Some(Fault::ContextFormat)
    } else if is_normal_command(line) && (after.starts_with("< ") || after.starts_with("> ")) {
        Some(Fault::NormalFormat)
    } else if is("Only in ", ": ") || is("File ", " while file ") || is("Files ", " differ") {
        Some(Fault::LeftOut)
    } else if line.starts_with("* Unmerged path ") {
        Some(Fault::Unmerged)
    } else if after.peek().is_none() && (line.starts_with("diff -") || is("--- ", "/")) {
        Some(Fault::Bodiless)
    } else {
        None
    }
}

/// Such as `3,4c3`.
fn is_normal_command(line: &str) -> bool {
    let is_span = |text: &str| text.split(',').all(|number| number.parse::<u32>().is_ok());
    line.split_once(['a', 'c', 'd']).is_some_and(|(old, new)| is_span(old) && is_span(new))
}

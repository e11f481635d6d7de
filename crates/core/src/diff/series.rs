//! Follows each file through a series of patches, to give one entry for each path.

use std::collections::{HashMap, HashSet};

use super::compose::compose_hunks;
use super::error::{DiffError, Fault};
use super::section::Section;
use super::{FileDiff, FileStatus, Hunk, Line, LineKind};
use crate::change::Limits;

/// The bits of a mode that tell a file from a link or a submodule.
const TYPE_BITS: u32 = 0o170_000;

pub(super) fn compose(
    patches: Vec<Vec<Section<'_>>>,
    limits: &Limits,
) -> Result<Vec<FileDiff>, DiffError> {
    let mut series = Series::default();
    for step in patches.into_iter().flat_map(split_into_steps) {
        series.apply(step, limits)?;
    }
    series.finish()
}

/// The sections of one diff all start from the same tree. Diffs pasted together have nothing between
/// them, so a section that builds on an earlier one begins a new step.
fn split_into_steps(patch: Vec<Section<'_>>) -> Vec<Vec<Section<'_>>> {
    let (mut steps, mut step) = (Vec::new(), Vec::new());
    let (mut written, mut moved) = (HashSet::new(), HashSet::new());
    for section in patch {
        let file = &section.file;
        let is_rename = file.status == FileStatus::Renamed;
        let is_swap = moved.contains(&file.path);
        if written.contains(&file.path)
            || (is_rename && !is_swap && written.contains(file.base_path()))
        {
            steps.push(std::mem::take(&mut step));
            (written, moved) = (HashSet::new(), HashSet::new());
        }
        written.insert(file.path.clone());
        moved.extend(file.old_path.clone().filter(|_| is_rename));
        step.push(section);
    }
    steps.push(step);
    steps
}

#[derive(Default)]
struct Series {
    /// By the path that each file has now.
    live: HashMap<String, History>,
    /// By the path that each file had before the series.
    deleted: HashMap<String, History>,
    /// Paths that the series has deleted or renamed away.
    vacated: HashSet<String>,
    sections: usize,
    copied_bytes: usize,
}

/// One file from before the series until now.
#[derive(Clone, Default)]
struct History {
    /// Its path before the series. `None` if the series made it.
    origin: Option<String>,
    is_copy: bool,
    binary: bool,
    old_mode: Option<u32>,
    new_mode: Option<u32>,
    edits: Vec<Vec<Hunk>>,
    /// Its place in the result.
    rank: usize,
    /// Where its last section begins.
    line: usize,
}

impl Series {
    fn apply(&mut self, step: Vec<Section<'_>>, limits: &Limits) -> Result<(), DiffError> {
        // Copies come first, since they start from the source as it was before this step.
        let mut histories = Vec::with_capacity(step.len());
        for Section { file, .. } in &step {
            let source =
                self.live.get(file.base_path()).filter(|_| file.status == FileStatus::Copied);
            self.copied_bytes += source.map_or(0, History::bytes);
            if self.copied_bytes > limits.diff_bytes {
                return Err(DiffError::TooManyBytes { limit: limits.diff_bytes });
            }
            histories.push(source.cloned());
        }
        for (Section { file, line, .. }, history) in step.iter().zip(&mut histories) {
            if !matches!(file.status, FileStatus::Added | FileStatus::Copied) {
                *history = self.live.remove(file.base_path());
                if history.is_none() && self.vacated.contains(file.base_path()) {
                    return Err(Fault::OutOfSeries.at(*line));
                }
            }
        }
        for (section, history) in step.into_iter().zip(histories) {
            self.record(section, history)?;
        }
        Ok(())
    }

    fn record(&mut self, section: Section<'_>, earlier: Option<History>) -> Result<(), DiffError> {
        let Section { file, line, .. } = section;
        self.sections += 1;
        let mut history = earlier.unwrap_or_else(|| History {
            origin: (file.status != FileStatus::Added).then(|| file.base_path().to_owned()),
            rank: self.sections,
            ..History::default()
        });
        if file.status == FileStatus::Copied {
            (history.is_copy, history.rank) = (true, self.sections);
        }
        if matches!(file.status, FileStatus::Deleted | FileStatus::Renamed) {
            self.vacated.insert(file.base_path().to_owned());
        }
        history.binary |= file.binary;
        history.old_mode = history.old_mode.or(file.old_mode);
        history.new_mode = file.new_mode.or(history.new_mode);
        history.edits.extend((!file.hunks.is_empty()).then_some(file.hunks));
        history.line = line;
        let displaced = match (file.status, history.origin.clone()) {
            (FileStatus::Deleted, Some(origin)) if !history.is_copy => {
                self.deleted.insert(origin, history)
            }
            (FileStatus::Deleted, _) => None,
            _ => self.live.insert(file.path, history),
        };
        displaced.map_or(Ok(()), |_| Err(Fault::OutOfSeries.at(line)))
    }

    fn finish(mut self) -> Result<Vec<FileDiff>, DiffError> {
        let mut files = Vec::new();
        for (path, history) in self.live {
            // A file renamed or copied over a deleted one takes its entry, as in `git diff -B`.
            let history = match self.deleted.remove(&path) {
                Some(deleted) if history.origin.is_none() => history.replacing(deleted),
                _ => history,
            };
            files.push((history.rank, history.into_file(path, false)));
        }
        for (path, history) in self.deleted {
            files.push((history.rank, history.into_file(path, true)));
        }
        files.sort_by_key(|(rank, _)| *rank);
        files.into_iter().filter_map(|(_, file)| file.transpose()).collect()
    }
}

impl History {
    fn bytes(&self) -> usize {
        let lines = self.edits.iter().flatten().flat_map(|hunk| &hunk.lines);
        lines.map(|line| size_of::<Line>() + line.1.len()).sum()
    }

    fn replacing(mut self, mut deleted: Self) -> Self {
        if deleted.binary {
            deleted.edits.clear();
        }
        deleted.edits.append(&mut self.edits);
        Self { binary: self.binary, new_mode: self.new_mode, line: self.line, ..deleted }
    }

    /// `None` when the series undid its own work.
    fn into_file(self, path: String, is_deleted: bool) -> Result<Option<FileDiff>, DiffError> {
        let modes = self.old_mode.zip(self.new_mode);
        let status = match &self.origin {
            None => FileStatus::Added,
            Some(_) if is_deleted => FileStatus::Deleted,
            Some(origin) if *origin != path && self.is_copy => FileStatus::Copied,
            Some(origin) if *origin != path => FileStatus::Renamed,
            Some(_) if modes.is_some_and(|(old, new)| (old ^ new) & TYPE_BITS != 0) => {
                FileStatus::TypeChanged
            }
            Some(_) => FileStatus::Modified,
        };
        let is_composed = self.edits.len() > 1;
        let was_moved_back = self.edits.is_empty() && self.old_mode.is_none();
        let hunks = if self.binary { Some(Vec::new()) } else { compose_hunks(self.edits) };
        let file = FileDiff {
            old_path: self.origin.filter(|origin| *origin != path),
            path,
            status,
            binary: self.binary,
            old_mode: self.old_mode.filter(|_| status != FileStatus::Added),
            new_mode: self.new_mode.filter(|_| !is_deleted),
            hunks: hunks.ok_or(Fault::OutOfSeries.at(self.line))?,
        };
        if status == FileStatus::Added && file.lines().any(|line| line.kind != LineKind::Added) {
            return Err(Fault::OutOfSeries.at(self.line));
        }
        let is_undone = status == FileStatus::Modified
            && file.hunks.is_empty()
            && !file.binary
            && file.old_mode == file.new_mode
            && (is_composed || was_moved_back || (modes.is_some() && !file.is_submodule()));
        Ok((!is_undone).then_some(file))
    }
}

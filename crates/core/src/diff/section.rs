//! Reads what a diff says of one file: its header, then its hunks.

use super::error::{DiffError, Fault};
use super::lines::Lines;
use super::names::{Label, Names, common_path, lone_path};
use super::{FileDiff, FileStatus, LineKind, SUBMODULE_MODE, hunks};

/// The ids of an empty file under SHA-1 and SHA-256.
pub const EMPTY_BLOBS: [&str; 2] = [
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
];

#[derive(Default)]
pub(super) struct Section<'a> {
    pub(super) file: FileDiff,
    pub(super) line: usize,
    /// The ids of the old and the new content, perhaps abbreviated.
    pub(super) blobs: Option<(&'a str, &'a str)>,
}

impl<'a> Section<'a> {
    /// Reads a section if one begins at the cursor.
    pub(super) fn read(
        lines: &mut Lines<'a>,
        names: &mut Names,
    ) -> Result<Option<Self>, DiffError> {
        let mut section = Self { line: lines.number, ..Self::default() };
        if let Some(pair) = lines.take("diff --git ") {
            let pair = names.pair(without_padding(pair), " ");
            section.file.path =
                pair.map(|(old, new)| common_path(&old, &new).into()).unwrap_or_default();
            section.read_git(lines, names)?;
        } else if let Some(name) =
            lines.take("diff --cc ").or_else(|| lines.take("diff --combined "))
        {
            section.file.path = names.whole(name);
            section.read_combined(lines, names)?;
        } else if lines.at_file_names() {
            section.read_unified(lines, names)?;
        } else if let Some(file) = lines.peek().and_then(|line| notice(line, names)) {
            section.file = file;
            lines.next();
        } else {
            return Ok(None);
        }
        let file = &section.file;
        let only = |kind| file.lines().all(|line| line.kind == kind);
        let is_sound = match file.status {
            FileStatus::Added => only(LineKind::Added),
            FileStatus::Deleted => only(LineKind::Deleted),
            FileStatus::Renamed | FileStatus::Copied => file.old_path.is_some(),
            FileStatus::Modified | FileStatus::TypeChanged => true,
        };
        if !is_sound || file.path.is_empty() || file.base_path().is_empty() {
            return Err(Fault::Header.at(section.line));
        }
        Ok(Some(section))
    }

    fn read_git(&mut self, lines: &mut Lines<'a>, names: &mut Names) -> Result<(), DiffError> {
        let promises_edits = self.read_extended_header(lines, names)?;
        let mut ahead = *lines;
        let labels = read_labels(&mut ahead, |text| names.label(text));
        // Names that follow a pure rename or change of mode begin a plain diff of another file.
        let is_ours = |(old, new): &(Label, Label)| {
            let name = new.name.as_ref().or(old.name.as_ref());
            promises_edits
                || name.is_some_and(|name| name.ends_with(&self.file.path))
                || (self.file.old_path.is_none() && self.file.new_mode.is_none())
        };
        if let Some((old, new)) = labels.filter(is_ours) {
            *lines = ahead;
            match (old.name, new.name) {
                (None, _) => self.file.status = FileStatus::Added,
                (_, None) => self.file.status = FileStatus::Deleted,
                (Some(old), Some(new)) if self.file.old_path.is_none() => {
                    self.file.path = common_path(&old, &new).to_owned();
                }
                _ => {}
            }
            self.file.hunks = hunks::read(lines)?;
            if self.file.hunks.is_empty() && !self.is_of_empty_file() {
                return Err(Fault::Bodiless.at(self.line));
            }
            return Ok(());
        }
        // The data of a binary patch holds no spaces, so it is passed over like any prose.
        self.file.binary =
            lines.take("Binary files ").or_else(|| lines.take("GIT binary patch")).is_some();
        let file = &self.file;
        let is_whole = match file.status {
            _ if file.binary || self.is_of_empty_file() => true,
            // `git diff --irreversible-delete` leaves the lines out.
            FileStatus::Deleted => lines.starts_with("diff --git "),
            FileStatus::Added => self.blobs.is_none() && lines.peek().is_some(),
            FileStatus::Renamed | FileStatus::Copied => !promises_edits,
            _ => !promises_edits && file.old_mode.is_some() && file.new_mode.is_some(),
        };
        if is_whole { Ok(()) } else { Err(Fault::Bodiless.at(self.line)) }
    }

    /// Tells whether the header says that the content changed.
    fn read_extended_header(
        &mut self,
        lines: &mut Lines<'a>,
        names: &mut Names,
    ) -> Result<bool, DiffError> {
        let file = &mut self.file;
        let mut promises_edits = false;
        loop {
            let bad_header = Fault::Header.at(lines.number);
            // A combined diff lists a mode for each parent.
            let mode = |text: &str| {
                let first = text.split(',').next().unwrap_or(text).trim_end();
                u32::from_str_radix(first, 8).map(Some).map_err(|_| bad_header.clone())
            };
            if let Some(text) = lines.take("old mode ") {
                file.old_mode = mode(text)?;
            } else if let Some(text) = lines.take("new mode ") {
                file.new_mode = mode(text)?;
            } else if let Some((old, new)) = lines.take("mode ").and_then(|it| it.split_once(".."))
            {
                (file.old_mode, file.new_mode) = (mode(old)?, mode(new)?);
            } else if let Some(text) = lines.take("new file mode ") {
                (file.status, file.new_mode) = (FileStatus::Added, mode(text)?);
            } else if let Some(text) = lines.take("deleted file mode ") {
                (file.status, file.old_mode) = (FileStatus::Deleted, mode(text)?);
            } else if let Some(name) =
                lines.take("rename from ").or_else(|| lines.take("copy from "))
            {
                file.old_path = Some(names.whole(name));
            } else if let Some(name) = lines.take("rename to ") {
                (file.status, file.path) = (FileStatus::Renamed, names.whole(name));
            } else if let Some(name) = lines.take("copy to ") {
                (file.status, file.path) = (FileStatus::Copied, names.whole(name));
            } else if let Some(share) = lines.take("similarity index ") {
                promises_edits |= share != "100%";
            } else if lines.take("dissimilarity index ").is_some() {
                promises_edits = true;
            } else if let Some(text) = lines.take("index ") {
                let (blobs, both_modes) = text.split_once(' ').unwrap_or((text, ""));
                self.blobs = blobs.split_once("..");
                promises_edits |= self.blobs.is_none_or(|(old, new)| old != new);
                if !both_modes.is_empty() {
                    file.old_mode = file.old_mode.or(mode(both_modes)?);
                    file.new_mode = file.new_mode.or(mode(both_modes)?);
                }
            } else {
                return Ok(promises_edits);
            }
        }
    }

    fn is_of_empty_file(&self) -> bool {
        let is_empty = |id: &str| id.len() >= 4 && EMPTY_BLOBS.iter().any(|it| it.starts_with(id));
        self.blobs.is_some_and(|(old, new)| match self.file.status {
            FileStatus::Added => is_empty(new),
            FileStatus::Deleted => is_empty(old),
            _ => false,
        })
    }

    fn read_combined(&mut self, lines: &mut Lines<'a>, names: &mut Names) -> Result<(), DiffError> {
        self.read_extended_header(lines, names)?;
        self.file.binary = lines.take("Binary files ").is_some();
        *lines = lines.skip_while(|line| line.starts_with("--- ") || line.starts_with("+++ "));
        let file = &self.file;
        let needs_hunks =
            !file.binary && file.status != FileStatus::Deleted && file.old_mode.is_none();
        if needs_hunks && lines.peek().is_none() {
            return Err(Fault::Bodiless.at(self.line));
        }
        self.file.hunks = hunks::read(lines)?;
        Ok(())
    }

    fn read_unified(&mut self, lines: &mut Lines<'a>, names: &mut Names) -> Result<(), DiffError> {
        let labels = read_labels(lines, |text| names.dated_label(text));
        let (old, new) = labels.ok_or(Fault::Header.at(self.line))?;
        let file = &mut self.file;
        file.hunks = hunks::read(lines)?;
        let first = file.hunks.first().ok_or(Fault::Bodiless.at(self.line))?;
        // Some builds date every file 1970, so the hunk must agree.
        let is_whole_file = |kind| {
            (first.old_start, first.new_start) == (1, 1)
                && file.lines().all(|line| line.kind == kind)
        };
        if old.name.is_none() || (old.dated_absent && is_whole_file(LineKind::Added)) {
            file.status = FileStatus::Added;
        } else if new.name.is_none() || (new.dated_absent && is_whole_file(LineKind::Deleted)) {
            file.status = FileStatus::Deleted;
        }
        file.path = match (old.name, new.name) {
            (Some(old), Some(new)) => common_path(&old, &new).to_owned(),
            (old, new) => lone_path(&old.or(new).unwrap_or_default()).to_owned(),
        };
        Ok(())
    }
}

/// Pasting may leave spaces after two names. Those that belong to the name end its first mention too.
fn without_padding(pair: &str) -> &str {
    let trimmed = pair.trim_end_matches(' ');
    if trimmed.contains("  ") { pair } else { trimmed }
}

fn read_labels(
    lines: &mut Lines<'_>,
    mut label: impl FnMut(&str) -> Label,
) -> Option<(Label, Label)> {
    if !lines.at_file_names() {
        return None;
    }
    Some((label(lines.take("--- ")?), label(lines.take("+++ ")?)))
}

/// A change told in one line: GNU diff's binary file, or a submodule under `--submodule=log`.
fn notice(line: &str, names: &mut Names) -> Option<FileDiff> {
    if let Some(pair) = line.strip_prefix("Binary files ") {
        let (old, new) = names.pair(pair.strip_suffix(" differ")?, " and ")?;
        return Some(FileDiff {
            path: common_path(&old, &new).into(),
            binary: true,
            ..FileDiff::default()
        });
    }
    let text = line.strip_prefix("Submodule ")?.trim_end_matches(':');
    let (text, remark) =
        text.rsplit_once(" (").filter(|_| text.ends_with(')')).unwrap_or((text, ""));
    let (path, range) = text.rsplit_once(' ')?;
    let is_range = range.contains("..") && range.chars().all(|c| c == '.' || c.is_ascii_hexdigit());
    let status = match remark {
        "new submodule)" => FileStatus::Added,
        "submodule deleted)" => FileStatus::Deleted,
        _ => FileStatus::Modified,
    };
    is_range.then(|| FileDiff {
        path: path.to_owned(),
        status,
        old_mode: (status != FileStatus::Added).then_some(SUBMODULE_MODE),
        new_mode: (status != FileStatus::Deleted).then_some(SUBMODULE_MODE),
        ..FileDiff::default()
    })
}

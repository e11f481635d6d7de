//! The copy of a change that is kept for people to read findings on.

use conclave_core::diff::{FileDiff, Hunk, Line};
use conclave_core::sealed::Sealed;

use super::Survey;

const MAX_BYTES: usize = 2 << 20;
const MAX_FILE_BYTES: usize = 512 << 10;
const MAX_LINE_BYTES: usize = 1_000;
/// About what a line costs beside its text.
const LINE_BYTES: usize = 10;

impl Survey {
    /// Every file but the private ones. One that does not fit has no hunks, and so is never shown in part.
    pub(crate) fn diff(&self) -> Sealed<Vec<FileDiff>> {
        let is_public =
            |file: &&FileDiff| !self.is_private(&file.path) && !self.is_private(file.base_path());
        let mut files: Vec<_> = self.change.files.iter().filter(is_public).enumerate().collect();
        // A lockfile must not take the room of the code that findings are on.
        files.sort_by_cached_key(|(_, file)| self.exclusions.reason(file).is_some());
        let mut room = MAX_BYTES;
        let mut kept: Vec<_> =
            files.into_iter().map(|(place, file)| (place, within(file, &mut room))).collect();
        kept.sort_by_key(|(place, _)| *place);
        Sealed::new(&kept.into_iter().map(|(_, file)| file).collect())
    }
}

fn within(file: &FileDiff, room: &mut usize) -> FileDiff {
    let texts = file.hunks.iter().flat_map(|hunk| {
        std::iter::once(&hunk.heading).chain(hunk.lines.iter().map(|Line(_, text)| text))
    });
    let bytes: usize = texts.map(|text| text.len().min(MAX_LINE_BYTES) + LINE_BYTES).sum();
    let mut hunks = Vec::new();
    if bytes <= MAX_FILE_BYTES.min(*room) {
        *room -= bytes;
        hunks.extend(file.hunks.iter().map(|hunk| Hunk {
            heading: cut(&hunk.heading),
            lines: hunk.lines.iter().map(|Line(kind, text)| Line(*kind, cut(text))).collect(),
            ..*hunk
        }));
    }
    FileDiff { path: file.path.clone(), old_path: file.old_path.clone(), hunks, ..*file }
}

fn cut(text: &str) -> String {
    match text.len() > MAX_LINE_BYTES {
        true => format!("{}…", &text[..text.floor_char_boundary(MAX_LINE_BYTES)]),
        false => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use conclave_core::change::Change;
    use conclave_core::submission::Choices;

    use super::super::tests::change;
    use super::*;

    fn kept(change: Change) -> Vec<FileDiff> {
        let masked = crate::admit(change, &Choices::default()).unwrap();
        Survey::new(masked, &Choices::default()).unwrap().diff().open().unwrap()
    }

    #[test]
    fn neither_a_private_file_nor_a_secret_is_kept() {
        let token = ["ghp", "_", "u8Jq2LmX0vTz4RbN7cYw1KdE5hGs9PaF3oVi"].concat();
        let code = format!("let token = \"{token}\";");
        let files = [("private/plan.txt", "takeover"), ("moved.txt", "merger"), ("a.rs", &code)];
        let mut private = change("ignore: [private/**]", &files);
        private.files[1].old_path = Some("private/old.txt".into());
        let [file] = kept(private).try_into().unwrap();
        let line = &file.hunks[0].lines[0].1;
        assert!(line.starts_with("let token") && !line.contains(&token), "{line}");
        // Broken settings leave it unknown which files are private.
        assert_eq!(kept(change("ignore: [private/**", &files)), []);
    }

    #[test]
    fn reviewed_code_has_the_room_first_and_a_file_is_kept_whole_or_not_at_all() {
        let large = "\n".repeat(MAX_FILE_BYTES / LINE_BYTES - 1_000);
        let (huge, long) = (large.repeat(2), "é".repeat(MAX_LINE_BYTES));
        let mut files = vec![("yarn.lock", &*large), ("huge.txt", &huge), ("long.txt", &long)];
        files.extend(["a.txt", "b.txt", "c.txt", "d.txt"].map(|path| (path, &*large)));
        let kept = kept(change("", &files));
        assert!(kept.iter().map(|file| &file.path).eq(files.iter().map(|(path, _)| path)));
        let lines: Vec<_> = kept.iter().map(|file| file.lines().count()).collect();
        assert_eq!(lines, [0, 0, 1, large.len(), large.len(), large.len(), large.len()]);
        assert_eq!(kept[2].hunks[0].lines[0].1, "é".repeat(MAX_LINE_BYTES / 2) + "…");
    }
}

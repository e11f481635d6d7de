//! Gets one side of a file from the other side and the hunks.

use super::{FileDiff, LineKind};

impl FileDiff {
    /// The new text, if `old` has every old line of the hunks at its number.
    /// Lines from the hunks end in `\n`.
    pub fn apply(&self, old: &str) -> Option<String> {
        self.rewrite(old, LineKind::Added)
    }

    /// The old text, if `new` has every new line of the hunks at its number.
    pub fn revert(&self, new: &str) -> Option<String> {
        self.rewrite(new, LineKind::Deleted)
    }

    fn rewrite(&self, text: &str, inserted: LineKind) -> Option<String> {
        fn bare(line: &str) -> &str {
            line.trim_end_matches(['\r', '\n']).trim_start_matches('\u{feff}')
        }
        let mut source = text.split_inclusive('\n');
        let mut result = String::with_capacity(text.len());
        let mut next = 1;
        for hunk in &self.hunks {
            let start = if inserted == LineKind::Added { hunk.old_start } else { hunk.new_start };
            for _ in next..start {
                result.push_str(source.next()?);
            }
            next = start;
            for line in &hunk.lines {
                if line.0 == inserted {
                    result.extend([&line.1, "\n"]);
                    continue;
                }
                let found = source.next().filter(|found| bare(found) == bare(&line.1))?;
                next = next.saturating_add(1);
                if line.0 == LineKind::Context {
                    result.push_str(found);
                }
            }
        }
        result.extend(source);
        Some(result)
    }
}

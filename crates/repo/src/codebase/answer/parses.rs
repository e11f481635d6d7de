//! Tells whether a file would still parse with some of its lines replaced.

use conclave_core::change::MASK;
use conclave_core::codebase::Found;

use super::{Stop, refuse};
use crate::codebase::{Codebase, compute};

/// Unlike the mask, it parses both inside quotes and outside them.
const STAND_IN: &str = "masked_secret";

impl Codebase {
    pub(super) async fn parses(
        &self,
        path: &str,
        first_line: u32,
        last_line: u32,
        replacement: String,
    ) -> Result<Found, Stop> {
        if replacement.len() > self.file_bytes {
            return refuse("The replacement is too large; replace fewer lines.");
        }
        let Some(entry) = self.admit(path).ok().and_then(|path| self.tree.get(path)) else {
            return Ok(Found::Parses(None));
        };
        let text = match self.text(entry).await {
            Err(Stop::Refused(_)) => return Ok(Found::Parses(None)),
            text => text?,
        };
        let path = entry.path.clone();
        compute(move || {
            let [before, replacement] = [text, replacement].map(|it| it.replace(MASK, STAND_IN));
            let Some(after) = splice(&before, first_line, last_line, &replacement) else {
                return refuse(format!(
                    "Lines {first_line} to {last_line} are no range of the file, which ends at line {}.",
                    before.lines().count()
                ));
            };
            Ok(Found::Parses(conclave_syntax::still_parses(&path, &before, &after)))
        })
        .await?
    }
}

/// The new lines end as the file's do. An empty replacement deletes the lines.
fn splice(text: &str, first_line: u32, last_line: u32, replacement: &str) -> Option<String> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let (start, end) = ((first_line as usize).checked_sub(1)?, last_line as usize);
    let replaced = lines.get(start..end)?.last()?;
    let ending = if lines[0].ends_with("\r\n") { "\r\n" } else { "\n" };
    let mut new: String = replacement.lines().flat_map(|line| [line, ending]).collect();
    if !replaced.ends_with('\n') {
        new.truncate(new.len().saturating_sub(ending.len()));
    }
    Some([lines[..start].concat(), new, lines[end..].concat()].concat())
}

#[cfg(test)]
mod tests {
    use super::splice;

    #[test]
    fn the_new_lines_end_as_the_old_ones_did() {
        let cases = [
            ("a\nb\nc\n", 2, 2, "x", Some("a\nx\nc\n")),
            ("a\nb\nc\n", 1, 2, "", Some("c\n")),
            ("a\r\nb\r\nc\r\n", 2, 2, "x\ny\n", Some("a\r\nx\r\ny\r\nc\r\n")),
            ("a\r\nb", 2, 2, "x\r\ny\r\n", Some("a\r\nx\r\ny")),
            ("a\n", 0, 1, "x", None),
            ("a\n", 1, 2, "x", None),
            ("a\nb\n", 2, 1, "x", None),
            ("", 1, 1, "x", None),
        ];
        for (text, first, last, new, expected) in cases {
            assert_eq!(splice(text, first, last, new).as_deref(), expected, "{text:?}");
        }
    }
}

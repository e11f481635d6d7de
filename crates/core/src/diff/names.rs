//! File names in headers: quotes, timestamps and prefixes.

use std::collections::HashMap;

const NO_FILE: &str = "/dev/null";

/// Reads names, keeping apart those that differ only in bytes that are not UTF-8.
#[derive(Default)]
pub(super) struct Names {
    lossy: HashMap<String, Vec<u8>>,
}

/// What a `---` or `+++` line says.
pub(super) struct Label {
    /// With its prefix. `None` for `/dev/null`.
    pub(super) name: Option<String>,
    /// Dated as `diff -N` and Subversion date a file that does not exist.
    pub(super) dated_absent: bool,
}

impl Names {
    /// A name that fills the whole of `text`.
    pub(super) fn whole(&mut self, text: &str) -> String {
        match unquote(text) {
            Some((bytes, "")) => self.spell(bytes),
            _ => text.to_owned(),
        }
    }

    pub(super) fn label(&mut self, text: &str) -> Label {
        let (name, date) = match unquote(text) {
            Some((bytes, date)) => (self.spell(bytes), date),
            None => {
                // A tab follows a name that really has spaces, so these were added in pasting.
                let (name, date) =
                    text.split_once('\t').unwrap_or((text.trim_end_matches(' '), ""));
                (name.to_owned(), date)
            }
        };
        let absent = ["1970", "1969", "(nonexistent)", "(revision 0)"];
        Label {
            name: (name != NO_FILE).then_some(name),
            dated_absent: absent.iter().any(|mark| date.contains(mark)),
        }
    }

    /// The same, for tools that put a date after the name, where pasting turns the tab into spaces.
    pub(super) fn dated_label(&mut self, text: &str) -> Label {
        let is_date = |at: &usize| {
            let shape = b" 0000-00-00 00:00:00";
            let fits =
                |(byte, want): (&u8, &u8)| byte == want || (*want == b'0' && byte.is_ascii_digit());
            text.as_bytes()
                .get(*at..at + shape.len())
                .is_some_and(|it| it.iter().zip(shape).all(fits))
        };
        match text.match_indices(' ').map(|(at, _)| at).find(is_date) {
            Some(at) if !text.contains('\t') => {
                self.label(&format!("{}\t{}", text[..at].trim_end(), &text[at..]))
            }
            _ => self.label(text),
        }
    }

    /// Two names for one file. Both hold the separator equally often, so the middle one parts them.
    pub(super) fn pair(&mut self, text: &str, separator: &str) -> Option<(String, String)> {
        let (old, new) = match unquote(text) {
            Some((_, rest)) => (&text[..text.len() - rest.len()], rest.strip_prefix(separator)?),
            None => {
                let middle = text.matches(separator).count() / 2;
                let (at, _) = text.match_indices(separator).nth(middle)?;
                (&text[..at], &text[at + separator.len()..])
            }
        };
        Some((self.whole(old), self.whole(new)))
    }

    fn spell(&mut self, bytes: Vec<u8>) -> String {
        String::from_utf8(bytes).unwrap_or_else(|error| {
            let bytes = error.into_bytes();
            let lossy = String::from_utf8_lossy(&bytes).into_owned();
            let first = self.lossy.entry(lossy.clone()).or_insert_with(|| bytes.clone());
            if *first == bytes { lossy } else { bytes.escape_ascii().to_string() }
        })
    }
}

/// The path that two prefixed names stand for.
pub(super) fn common_path<'a>(old: &'a str, new: &'a str) -> &'a str {
    if old == NO_FILE || new == NO_FILE {
        return lone_path(if new == NO_FILE { old } else { new });
    }
    let path = match (old.split_once('/'), new.split_once('/')) {
        _ if old == new => new,
        // `a/` and `b/`, or git's mnemonic letters.
        (Some((a, _)), Some((b, path))) if a != b && a.len() == 1 && b.len() == 1 => path,
        _ => match (old.split_once(':'), new.split_once(':')) {
            (Some((_, a)), Some((_, b))) if a == b && !b.contains('\\') => {
                b.trim_start_matches('/')
            }
            _ => common_tail(old, new).unwrap_or(new),
        },
    };
    path.trim_start_matches("./")
}

/// The path of a name with nothing to compare it to.
pub(super) fn lone_path(name: &str) -> &str {
    ["a/", "b/", "./"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name)
}

fn common_tail<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    let shared = old.rsplit('/').zip(new.rsplit('/')).take_while(|(a, b)| a == b);
    let length = shared.map(|(_, part)| part.len() + 1).sum::<usize>().checked_sub(1)?;
    // A copy kept elsewhere, such as `/tmp/a.c` for `src/a.c`, says nothing of prefixes.
    let is_copy = length == old.len() || (old.starts_with('/') && !new.starts_with('/'));
    new.get(new.len() - length..).filter(|_| !is_copy)
}

/// Reads a C string at the start of `text`, and gives what follows it.
fn unquote(text: &str) -> Option<(Vec<u8>, &str)> {
    let mut rest = text.strip_prefix('"')?.bytes();
    let mut name = Vec::new();
    loop {
        name.push(match rest.next()? {
            b'"' => return Some((name, &text[text.len() - rest.len()..])),
            b'\\' => match rest.next()? {
                b'a' => 7,
                b'b' => 8,
                b't' => b'\t',
                b'n' => b'\n',
                b'v' => 11,
                b'f' => 12,
                b'r' => b'\r',
                high @ b'0'..=b'3' => {
                    let digits = [high, rest.next()?, rest.next()?];
                    u8::from_str_radix(str::from_utf8(&digits).ok()?, 8).ok()?
                }
                other => other,
            },
            byte => byte,
        });
    }
}

//! Path patterns with gitignore's rules, and `{a,b}` for alternatives.

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// An ordered list of patterns, in which a later `!pattern` takes paths back out.
#[derive(Clone, Debug)]
pub struct Globs(Gitignore);

impl Globs {
    /// The error says what is wrong with the first bad pattern.
    pub fn new<S: AsRef<str>>(patterns: &[S]) -> Result<Self, String> {
        let mut builder = builder();
        for pattern in patterns {
            add(&mut builder, pattern.as_ref())?;
        }
        builder.build().map(Self).map_err(cause)
    }

    /// For patterns that were checked when the settings were read. A bad list matches nothing.
    pub fn checked<S: AsRef<str>>(patterns: &[S]) -> Self {
        Self::new(patterns).unwrap_or_else(|_| Self(Gitignore::empty()))
    }

    /// Whether the file, or a folder above it, matches.
    pub fn matches(&self, path: &str) -> bool {
        let path = path.trim_start_matches('/');
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.any(|folder| self.0.matched(folder, true).is_ignore())
            || self.0.matched(path, false).is_ignore()
    }
}

/// Checks a pattern's syntax without the cost of compiling it.
pub(crate) fn check(pattern: &str) -> Result<(), String> {
    add(&mut builder(), pattern)
}

pub(crate) fn builder() -> GitignoreBuilder {
    let mut builder = GitignoreBuilder::new(".");
    builder.allow_unclosed_class(false);
    builder
}

fn add(builder: &mut GitignoreBuilder, pattern: &str) -> Result<(), String> {
    // Braces with no comma offer no choice, so they are part of a name: `{{template}}/`.
    let line = translate(pattern, pattern.contains(','));
    builder.add_line(None, &line).map(drop).map_err(cause)
}

fn cause(error: ignore::Error) -> String {
    match error {
        ignore::Error::Glob { err, .. } => err,
        other => other.to_string(),
    }
}

const NAMED_CLASSES: [(&str, &str); 8] = [
    ("[:alnum:]", "a-zA-Z0-9"),
    ("[:alpha:]", "a-zA-Z"),
    ("[:blank:]", " \t"),
    ("[:digit:]", "0-9"),
    ("[:lower:]", "a-z"),
    ("[:space:]", " \t-\r"),
    ("[:upper:]", "A-Z"),
    ("[:xdigit:]", "0-9a-fA-F"),
];

/// Rewrites what the matcher would read differently from git: named classes, `***` and braces.
pub(crate) fn translate(pattern: &str, alternatives: bool) -> String {
    let mut line = String::with_capacity(pattern.len());
    let (mut rest, mut in_class, mut escaped) = (pattern, false, false);
    while let Some(next) = rest.chars().next() {
        let named = NAMED_CLASSES.iter().find(|(name, _)| in_class && rest.starts_with(name));
        if let Some((name, members)) = named {
            line.push_str(members);
            rest = &rest[name.len()..];
            continue;
        }
        if !escaped && !in_class && rest.starts_with("***") {
            rest = &rest[1..];
            continue;
        }
        match next {
            _ if escaped => {}
            '[' | ']' => in_class = next == '[',
            '{' | '}' if !alternatives && !in_class => line.push('\\'),
            _ => {}
        }
        escaped = next == '\\' && !escaped;
        line.push(next);
        rest = &rest[next.len_utf8()..];
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Patterns, the paths that they match, and the paths that they do not.
    const RULES: &[(&[&str], &[&str], &[&str])] = &[
        (&["*.ts"], &["a.ts", "x/y/a.ts", ".ts", "a.ts/b.rs"], &["a.tsx", "a.TS"]),
        (&["private"], &["private", "private/a", "x/private/y/a"], &["private2", "xprivate"]),
        (&["private/"], &["private/a", "x/private/a"], &["private", "x/private"]),
        (&["/private"], &["private", "private/a"], &["x/private"]),
        (&["doc/api"], &["doc/api", "doc/api/a"], &["x/doc/api"]),
        (&["doc/*.md"], &["doc/a.md"], &["doc/x/a.md"]),
        (&["doc/*"], &["doc/a", "doc/x/a"], &["doc"]),
        (&["a/**"], &["a/b", "a/b/c", "a/.hidden", "a/line\nbreak"], &["a", "x/a/b"]),
        (&["**/a/b"], &["a/b", "x/y/a/b"], &["a/x/b"]),
        (&["a/**/b"], &["a/b", "a/x/y/b"], &["ab", "x/a/b"]),
        (&["a**b"], &["ab", "axb"], &["a/b"]),
        (&["a/***/b"], &["a/b", "a/x/y/b"], &["ab"]),
        (&["**"], &["a", "a/b"], &[]),
        (&["a?c"], &["abc"], &["a/c", "ac"]),
        (&["*.[ch]", "[!x]y"], &["a.c", "a.h", "ay"], &["a.o", "xy"]),
        (&["v[[:digit:]]"], &["v1"], &["vd", "vd]"]),
        (&["*.log", "!keep.log"], &["a.log"], &["keep.log", "x/keep.log"]),
        (&["!keep.log", "*.log"], &["keep.log"], &[]),
        (&["a/**", "!a/keep"], &["a/b"], &["a/keep"]),
        (&["a/", "!a/keep"], &["a/keep"], &[]),
        (&["/*", "!/src"], &["docs/a", "b"], &["src/a"]),
        (&["# a", "", r"\#b", r"\!c"], &["#b", "!c"], &["# a"]),
        (&["a  ", r"b\ "], &["a", "b "], &["b"]),
        (&[r"app/\[id\]/**"], &["app/[id]/a"], &["app/i/a"]),
        (&["año/**", "日本*"], &["año/a", "x/日本語"], &["ano/a"]),
        (&[".env", "draft."], &[".env", "x/.env", "x/draft."], &["xenv"]),
        (&["*.{ts,js}"], &["a.ts", "a.js"], &["a.rs"]),
        (&["{{name}}/**"], &["{{name}}/a"], &["name/a"]),
    ];

    #[test]
    fn patterns_follow_gitignore() {
        for (patterns, hits, misses) in RULES {
            let globs = Globs::new(patterns).unwrap();
            for path in *hits {
                assert!(globs.matches(path), "{patterns:?} misses {path:?}");
            }
            for path in *misses {
                assert!(!globs.matches(path), "{patterns:?} matches {path:?}");
            }
        }
    }

    #[test]
    fn a_malformed_pattern_is_refused() {
        for pattern in ["a[", "[z-a]", "{a,b", "a\\"] {
            assert!(Globs::new(&[pattern]).is_err(), "{pattern}");
        }
    }
}

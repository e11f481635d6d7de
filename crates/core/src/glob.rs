//! Path patterns with gitignore's rules.

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// An ordered list of patterns, in which a later `!pattern` takes paths back out.
#[derive(Clone, Debug)]
pub struct Globs(Gitignore);

impl Globs {
    /// The error says what is wrong with the first bad pattern.
    pub fn new<S: AsRef<str>>(patterns: &[S]) -> Result<Self, String> {
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for pattern in patterns {
            builder.add_line(None, pattern.as_ref()).map_err(|error| error.to_string())?;
        }
        builder.build().map(Self).map_err(|error| error.to_string())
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

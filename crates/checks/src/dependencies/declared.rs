//! One line of a manifest, and when its requirement floats.

#[derive(Clone, Debug, Default)]
pub(super) struct Declared {
    pub name: String,
    /// The version range or the source, without spaces.
    pub requirement: String,
    pub exact: Option<String>,
    pub line: u32,
    pub floats: bool,
    /// It comes from the repository itself.
    pub local: bool,
    /// A lockfile need not record it.
    pub unlocked: bool,
    /// It only offers a version to a workspace's members.
    pub shared: bool,
}

impl Declared {
    /// `pin` is what stands before an exact version, such as `==`.
    pub(super) fn ranged(name: &str, range: &str, pin: &str, line: u32) -> Self {
        let requirement: String = range.split_whitespace().collect();
        let exact = requirement.strip_prefix(pin).map(|version| version.trim_start_matches('='));
        let exact =
            exact.filter(|version| is_version(version) && !range.contains(" - ")).map(String::from);
        let floats = requirement.split("||").any(is_unbounded);
        Self { name: name.into(), requirement, exact, line, floats, ..Self::default() }
    }

    pub(super) fn git(name: &str, url: &str, revision: Option<&str>, line: u32) -> Self {
        let requirement = format!("{url}#{}", revision.unwrap_or_default());
        Self {
            name: name.into(),
            requirement,
            line,
            floats: revision.is_none_or(is_branch),
            ..Self::default()
        }
    }

    pub(super) fn local(name: &str, line: u32) -> Self {
        Self { name: name.into(), line, local: true, ..Self::default() }
    }

    /// The part of a caret requirement that compatible releases share: `1` of 1.2, `0.3` of 0.3.1.
    pub(super) fn series(&self) -> String {
        let version = self.requirement.trim_start_matches(['^', '~', '>', '=']);
        if self.requirement.contains('#') {
            return self.requirement.clone();
        }
        let kept = if version.starts_with("0.") { 2 } else { 1 };
        version.split(['.', ',', '<']).take(kept).collect::<Vec<_>>().join(".")
    }
}

fn is_version(text: &str) -> bool {
    text.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
        && text.contains('.')
        && text.len() < 100
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-+_".contains(&byte))
        && !text.ends_with(['+', 'x', 'X'])
}

fn is_unbounded(range: &str) -> bool {
    const OPEN: [&str; 14] = [
        "",
        "*",
        "*.*",
        "*.*.*",
        "x",
        "x.x",
        "x.x.x",
        "+",
        "any",
        "latest",
        "release",
        "next",
        "latest.release",
        "latest.integration",
    ];
    let from_below = range.starts_with('>') || range.starts_with("!=");
    let capped = range.contains(['<', '~', '^']) || range.contains(",=");
    OPEN.iter().any(|open| open.eq_ignore_ascii_case(range))
        || (from_below && !capped)
        || range.ends_with(",)")
        || range.ends_with(",]")
}

/// Commits are hexadecimal and tags hold a version. Anything else is taken for a branch.
fn is_branch(revision: &str) -> bool {
    let commit = revision.len() >= 7 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
    let numbered =
        revision.as_bytes().windows(2).any(|pair| matches!(pair, [b'v' | b'.', b'0'..=b'9']));
    !commit && !numbered && !revision.starts_with("semver:") && !revision.starts_with('$')
}

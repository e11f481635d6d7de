//! What a caller asks of a remote repository, and what that means to git.

use crate::RepoError;
use crate::sandbox::Hash;

const NAME_BYTES: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wanted {
    Range {
        /// `None` is the default branch.
        base: Option<String>,
        head: String,
    },
    PullRequest {
        number: u64,
        /// A branch or a commit id. `None` is the default branch.
        base: Option<String>,
        /// A commit id. `None` is wherever `refs/pull/N/head` stands.
        head: Option<String>,
    },
}

/// Accepts a branch, a tag, a full ref or a full commit id, and nothing that means more to git.
pub fn check_revision(name: &str) -> Result<(), String> {
    if name.len() > NAME_BYTES {
        return Err(format!("a revision is longer than {NAME_BYTES} bytes; give its commit id"));
    }
    let is_bad_part =
        |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
    let is_bad = name == "@"
        || name.starts_with(['-', '+'])
        || name.ends_with('.')
        || name.contains("..")
        || name.contains("@{")
        || name.contains(|it: char| it.is_control() || " ~^:?*[\\".contains(it))
        || name.split('/').any(is_bad_part);
    if is_bad {
        return Err(format!(
            "{name:?} is not a branch, a tag or a full commit id; name one of those"
        ));
    }
    Ok(())
}

/// One end of a range.
#[derive(Clone)]
pub(super) enum End {
    Id(String),
    Name(String),
}

impl Wanted {
    /// The base and the head.
    pub(super) fn ends(&self) -> Result<[End; 2], RepoError> {
        let (Self::Range { base, .. } | Self::PullRequest { base, .. }) = self;
        let base = match (base.as_deref().map(End::parse).transpose()?, self) {
            (None, _) => End::Name("HEAD".to_owned()),
            // Git would prefer a tag of the same name, and with it that tag's settings.
            (Some(End::Name(name)), Self::PullRequest { .. })
                if !name.starts_with("refs/heads/") =>
            {
                End::Name(format!("refs/heads/{name}"))
            }
            (Some(end), _) => end,
        };
        let head = match self {
            Self::Range { head, .. } => End::parse(head)?,
            Self::PullRequest { number, head: None, .. } => End::pull_request(*number),
            Self::PullRequest { head: Some(id), .. } => End::id(id).ok_or_else(|| {
                RepoError::BadRevision(format!(
                    "a pull request's head is a full commit id, not {id:?}"
                ))
            })?,
        };
        Ok([base, head])
    }

    pub(super) fn what(&self) -> String {
        match self {
            Self::Range { base, head } => format!("{}..{head}", base.as_deref().unwrap_or("HEAD")),
            Self::PullRequest { number, .. } => format!("pull request #{number}"),
        }
    }
}

impl End {
    pub(super) fn pull_request(number: u64) -> Self {
        Self::Name(format!("refs/pull/{number}/head"))
    }

    fn parse(name: &str) -> Result<Self, RepoError> {
        check_revision(name).map_err(RepoError::BadRevision)?;
        Ok(Self::id(name).unwrap_or_else(|| Self::Name(name.to_owned())))
    }

    fn id(text: &str) -> Option<Self> {
        Hash::of(text).map(|_| Self::Id(text.to_ascii_lowercase()))
    }

    pub(super) fn as_str(&self) -> &str {
        let (Self::Id(text) | Self::Name(text)) = self;
        text
    }

    pub(super) fn hash(&self) -> Option<Hash> {
        let Self::Id(id) = self else { return None };
        Hash::of(id)
    }
}

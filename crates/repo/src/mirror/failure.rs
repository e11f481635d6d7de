//! Tells from git's words whether the request, the network or the mirror is at fault.

use std::io::ErrorKind;

use crate::RepoError;

/// Why a fetch failed. Each message names the cause and the cure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FetchFailure {
    #[error("the server is out of reach or in trouble; try again later")]
    Unavailable,
    #[error("the server refused access; give a token that may read the repository")]
    Refused,
    #[error("there is no such repository; check the URL, and that the token may read it")]
    NoRepository,
    #[error("there is no such branch, tag, commit or pull request; push it, and give ids in full")]
    NoRevision,
    #[error("the server redirects, which is never followed; give the repository's present URL")]
    Redirected,
    #[error("the server's certificate is not trusted; name its authority in SSL_CERT_FILE")]
    Untrusted,
    #[error("the repository's commit ids have another length; check the ids")]
    OtherHash,
    #[error("the server holds only a shallow clone; run `git fetch --unshallow` there")]
    Shallow,
    #[error("git could not store what it fetched; check the disk that holds the mirrors")]
    Local,
}

/// The first that matches decides. Those that quote a name come first, as a name may hold any word.
const SIGNS: [(&str, FetchFailure); 22] = [
    ("couldn't find remote ref", FetchFailure::NoRevision),
    ("not our ref", FetchFailure::NoRevision),
    ("unadvertised object", FetchFailure::NoRevision),
    ("want not valid", FetchFailure::NoRevision),
    ("could not read Username", FetchFailure::Refused),
    ("Authentication failed", FetchFailure::Refused),
    ("' not found", FetchFailure::NoRepository),
    ("is this a git repository", FetchFailure::NoRepository),
    ("mismatched algorithms", FetchFailure::OtherHash),
    ("support this repository's hash algorithm", FetchFailure::OtherHash),
    (" certificate ", FetchFailure::Untrusted),
    ("unable to access 'http", FetchFailure::Unavailable),
    ("RPC failed", FetchFailure::Unavailable),
    ("remote error", FetchFailure::Unavailable),
    ("on the remote side", FetchFailure::Unavailable),
    ("corrupt", FetchFailure::Local),
    ("bad object", FetchFailure::Local),
    ("early EOF", FetchFailure::Unavailable),
    ("unexpected disconnect", FetchFailure::Unavailable),
    ("hung up", FetchFailure::Unavailable),
    ("expected ", FetchFailure::Unavailable),
    ("protocol error", FetchFailure::Unavailable),
];

impl FetchFailure {
    pub(super) fn of(message: &str) -> Self {
        let status = message.split_once("returned error: ").and_then(|(_, rest)| rest.get(..3));
        match status.and_then(|digits| digits.parse::<u16>().ok()) {
            Some(300..400) => Self::Redirected,
            Some(404 | 410) => Self::NoRepository,
            Some(408 | 429 | 500..) => Self::Unavailable,
            Some(_) => Self::Refused,
            None => (SIGNS.iter().find(|(sign, _)| message.contains(sign)))
                .map_or(Self::Local, |(_, failure)| *failure),
        }
    }
}

/// Whether a new mirror might do better.
pub(super) fn is_damage(error: &RepoError) -> bool {
    match error {
        RepoError::Git { .. } | RepoError::MissingObject(_) => true,
        RepoError::Fetch { failure, .. } => *failure == FetchFailure::Local,
        RepoError::Io { cause, .. } => matches!(
            cause.kind(),
            ErrorKind::UnexpectedEof
                | ErrorKind::BrokenPipe
                | ErrorKind::NotFound
                | ErrorKind::NotADirectory
                | ErrorKind::IsADirectory
        ),
        _ => false,
    }
}

//! Makes threads of Gitea's comments, which have a place and no parent.
//!
//! A reply from a web page joins the review that it answers, and any other comes in a review of its own.

use conclave_core::finding::Side;
use conclave_core::pull_request::CommentId;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::comments::{Reader, Written};
use crate::payloads::Review;
use crate::{Place, Thread};

const REPLY_MARKER: &str = "\n\n<!-- conclave:reply ";

#[derive(Deserialize)]
pub(super) struct Inline {
    #[serde(flatten)]
    written: Written,
    path: String,
    /// The line on the new side, or 0.
    position: u32,
    /// The line on the old side, or 0.
    original_position: u32,
    resolver: Option<IgnoredAny>,
}

/// Two findings may share a line, so the reviewer's own reply names the comment that opened its thread.
pub(super) fn as_reply(body: &str, opener: u64) -> String {
    format!("{body}{REPLY_MARKER}{opener} -->")
}

pub(super) fn grouped(mut all: Vec<(&Review, Inline)>, reader: &Reader) -> Vec<Thread> {
    all.sort_by_key(|(_, inline)| inline.written.id);
    all.dedup_by_key(|(_, inline)| inline.written.id);
    // Each with the review that opened it.
    let mut threads: Vec<(u64, Thread)> = Vec::new();
    for (review, inline) in all {
        let (side, line) = match inline.original_position {
            0 => (Side::New, inline.position),
            line => (Side::Old, line),
        };
        let commit = review.commit_id.clone().unwrap_or_default();
        let place = Place { commit, path: inline.path, side, line };
        let mut comment = reader.comment(inline.written, CommentId::InThread);
        let opener = comment.is_own.then(|| take_opener(&mut comment.body)).flatten();
        let is_here = |it: &Place| (&it.path, it.side, it.line) == (&place.path, side, line);
        let here = || threads.iter().enumerate().filter(|(_, (_, it))| is_here(&it.place));
        let joined = match opener {
            None if comment.is_own => None,
            Some(opener) => here().find(|(_, (_, it))| it.opener() == Ok(opener)),
            // Of equals this takes the last, which the page shows just above the reply.
            None => here().max_by_key(|(_, (opened_in, it))| {
                (*opened_in == review.id, it.place.commit == place.commit)
            }),
        };
        if let Some((at, _)) = joined {
            threads[at].1.comments.push(comment);
            continue;
        }
        // The page resolves a review's comments on one line together, and marks only the first.
        let shares_mark =
            here().any(|(_, (opened_in, it))| *opened_in == review.id && it.resolved == Some(true));
        let resolved = Some(inline.resolver.is_some() || shares_mark);
        threads.push((review.id, Thread { place, comments: vec![comment], resolved }));
    }
    threads.into_iter().map(|(_, thread)| thread).collect()
}

/// Takes off what `as_reply` added.
fn take_opener(body: &mut String) -> Option<u64> {
    let (text, rest) = body.rsplit_once(REPLY_MARKER)?;
    let opener = rest.trim_end().strip_suffix(" -->")?.parse().ok()?;
    body.truncate(text.len());
    Some(opener)
}

//! Tells the comments that may be meant for the reviewer from the many that are not.

use conclave_core::pull_request::{CommentId, ForgeKind, Hint, PullRequestId};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Rejected, Repository, parse, repo, required};
use crate::payloads::Id;

const COMMAND: &str = "/conclave";
const MARKER: &str = "<!-- conclave:";

#[derive(Deserialize)]
struct Payload {
    action: Option<String>,
    repository: Option<Repository>,
    installation: Option<Id>,
    issue: Option<Subject>,
    pull_request: Option<Subject>,
    comment: Option<Comment>,
    review: Option<Review>,
}

#[derive(Deserialize)]
struct Subject {
    number: u32,
    /// An issue that is a pull request has it.
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: Option<String>,
    in_reply_to_id: Option<u64>,
}

#[derive(Deserialize)]
struct Review {
    content: Option<String>,
}

pub(super) fn hint(kind: ForgeKind, event: &str, json: &[u8]) -> Result<Option<Hint>, Rejected> {
    let wanted = match (kind, event) {
        (_, "issue_comment") | (ForgeKind::Github, "pull_request_review_comment") => "created",
        (
            ForgeKind::Gitea,
            "pull_request_comment" | "pull_request_approved" | "pull_request_rejected",
        ) => "reviewed",
        _ => return Ok(None),
    };
    let payload: Payload = parse(json)?;
    let is_on_issue = payload.issue.as_ref().is_some_and(|issue| issue.pull_request.is_none());
    if required(payload.action.as_deref(), "action")? != wanted || is_on_issue {
        return Ok(None);
    }
    let subject = payload.issue.or(payload.pull_request).filter(|subject| subject.number > 0);
    let id = PullRequestId {
        number: required(subject, "pull request")?.number.into(),
        repo: repo(kind, payload.repository.as_ref(), payload.installation.as_ref())?,
    };
    if wanted == "reviewed" {
        // The reviewer's own summary. In a person's quotation of it, the line starts with `>`.
        let summary = payload.review.and_then(|review| review.content).unwrap_or_default();
        let is_own = summary.lines().any(|line| line.starts_with(MARKER));
        return Ok((!is_own).then_some(Hint::Replies { id }));
    }
    let Comment { id: number, body, in_reply_to_id } = required(payload.comment, "comment")?;
    let may_command = body.unwrap_or_default().split_whitespace().any(|word| {
        word.get(..COMMAND.len()).is_some_and(|start| start.eq_ignore_ascii_case(COMMAND))
    });
    let comment = match kind {
        // It tells of a reply in a thread just as of a comment beside the diff.
        ForgeKind::Gitea => Some(CommentId::InThread(number)),
        ForgeKind::Github if event == "issue_comment" => {
            may_command.then_some(CommentId::BesideDiff(number))
        }
        ForgeKind::Github => {
            (may_command || in_reply_to_id.is_some()).then_some(CommentId::InThread(number))
        }
    };
    Ok(comment.map(|comment| Hint::Comment { id, comment }))
}

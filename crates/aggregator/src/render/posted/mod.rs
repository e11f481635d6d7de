//! What a forge is sent: a review's summary and comments, and the text of its check.

mod comment;
mod fitted;
mod guard;
mod reply;
mod standing;
mod summary;

use conclave_core::finding::Finding;
use conclave_core::posting::{Comment, Draft, History, finding_marker};
use conclave_core::pull_request::ForgeKind;
use conclave_core::report::Report;
use conclave_core::text::first_chars;

pub(crate) use self::reply::reply;
use self::standing::Standing;
pub(crate) use self::standing::{Sequel, fixed_reply, replaced};
use super::digest;
use super::markdown::{inert, laid_out};

/// In bytes, which no way of counting characters exceeds. GitHub refuses 65,536 characters.
const LONGEST_BODY: usize = 59_000;
/// In characters, for a title, a path or a reason.
const LONGEST_LINE: usize = 500;

/// It does not begin with the command, so it is none.
const HELP: &str = "<sub>To dismiss a finding or to ask for another review, see what a comment of `/conclave help` offers.</sub>";

pub struct DraftOptions<'a> {
    pub forge: ForgeKind,
    /// A whole HTML comment that begins `<!-- conclave:`. It ends the summary.
    pub marker: &'a str,
    /// The ids of the findings whose comments the forge would not take.
    pub demoted: &'a [String],
    /// Conclave's own sentences for the summary.
    pub notes: &'a [String],
}

/// Every open finding is either a comment or a part of the summary.
pub fn draft(report: &Report, options: &DraftOptions) -> Draft {
    let history = &History::default();
    draft_after(report, options, Sequel { history, after: &history.ledger, takes_commands: false })
}

/// The same, but what has been said before gets no comment.
pub(crate) fn draft_after(report: &Report, options: &DraftOptions, sequel: Sequel) -> Draft {
    let (inline, rest) = digest::placed(sequel.history.unsaid(report), options.demoted);
    let standing = Standing::of(report, &inline, sequel);
    let comments: Vec<_> =
        inline.into_iter().filter_map(|finding| anchored(finding, options.forge)).collect();
    let foot = match sequel.takes_commands {
        true => format!("{HELP}\n\n{}", options.marker),
        false => options.marker.into(),
    };
    let options = &DraftOptions { marker: &foot, ..*options };
    let body = match laid_out(report, true) {
        Some(sheet) => fitted::review(sheet, report, standing, options),
        None => summary::review(report, comments.len(), &rest, standing, options),
    };
    Draft { body, comments }
}

/// Markdown for the page of a check, in any state of the review.
pub fn check_summary(report: &Report) -> String {
    laid_out(report, true).map_or_else(|| summary::check(report), |it| fitted::check(it, report))
}

fn anchored(finding: &Finding, forge: ForgeKind) -> Option<Comment> {
    let (start, end) = digest::lines(finding)?;
    let mut body = comment::on_the_diff(finding, forge);
    if !finding.fingerprint.is_empty() {
        body += &format!("\n\n{}", finding_marker(&finding.fingerprint));
    }
    Some(Comment {
        finding: finding.id.clone(),
        path: finding.file.clone()?,
        side: finding.side,
        // Gitea takes one line, and shows the few that lead up to it.
        line_start: if forge == ForgeKind::Gitea { end } else { start },
        line_end: end,
        body,
    })
}

fn line(text: &str) -> String {
    inert::inline(&first_chars(text, LONGEST_LINE))
}

fn code(text: &str) -> String {
    inert::code(&first_chars(text, LONGEST_LINE))
}

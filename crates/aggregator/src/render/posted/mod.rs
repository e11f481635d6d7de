//! What a forge is sent: a review's summary and comments, and the text of its check.

mod comment;
mod fitted;
mod guard;
mod summary;

use conclave_core::finding::Finding;
use conclave_core::posting::{Comment, Draft};
use conclave_core::pull_request::ForgeKind;
use conclave_core::report::Report;

use super::digest;
use super::markdown::{clip, inert, laid_out};

/// In bytes, which no way of counting characters exceeds. GitHub refuses 65,536 characters.
const LONGEST_BODY: usize = 59_000;
/// In characters, for a title, a path or a reason.
const LONGEST_LINE: usize = 500;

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
    let (inline, rest) = digest::placed(report, options.demoted);
    let comments: Vec<_> =
        inline.into_iter().filter_map(|finding| anchored(finding, options.forge)).collect();
    let body = match laid_out(report, true) {
        Some(sheet) => fitted::review(sheet, report, options),
        None => summary::review(report, comments.len(), &rest, options),
    };
    Draft { body, comments }
}

/// Markdown for the page of a check, in any state of the review.
pub fn check_summary(report: &Report) -> String {
    laid_out(report, true).map_or_else(|| summary::check(report), |it| fitted::check(it, report))
}

fn anchored(finding: &Finding, forge: ForgeKind) -> Option<Comment> {
    let (start, end) = digest::lines(finding)?;
    Some(Comment {
        finding: finding.id.clone(),
        path: finding.file.clone()?,
        side: finding.side,
        // Gitea takes one line, and shows the few that lead up to it.
        line_start: if forge == ForgeKind::Gitea { end } else { start },
        line_end: end,
        body: comment::on_the_diff(finding, forge),
    })
}

fn line(text: &str) -> String {
    inert::inline(&clip(text, LONGEST_LINE))
}

fn code(text: &str) -> String {
    inert::code(&clip(text, LONGEST_LINE))
}

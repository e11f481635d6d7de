//! The body of a review, and of its check. Where room is short, the verdict is served first.

use conclave_core::finding::Finding;
use conclave_core::report::{Action, Coverage, Report};
use conclave_core::state::State;
use conclave_core::text::first_chars;

use super::guard::defused;
use super::standing::Standing;
use super::{DraftOptions, LONGEST_BODY, code, comment, line};
use crate::render::digest::{self, Group};
use crate::render::layout;
use crate::render::markdown::{inert, pass_item};

const MOST_WARNINGS: usize = 10;
/// In bytes, kept for naming the findings whose text does not fit.
const FOR_TITLES: usize = 10_000;

/// `rest` are the findings that have not been said before, and get no comment.
pub(super) fn review(
    report: &Report,
    comments: usize,
    rest: &[&Finding],
    standing: Standing,
    options: &DraftOptions,
) -> String {
    let mut room = Room::new(LONGEST_BODY.saturating_sub(options.marker.len()));
    let mut parts = opening(report, comments, options.notes, &mut room);
    let details = details(report, &mut room);
    let [new, open, fixed, dismissed] =
        [standing.new, standing.open, standing.fixed, standing.dismissed]
            .map(|items| room.all(items.into_iter(), "\n"));
    let first = match (&standing.counts, comments) {
        (Some(_), _) => "New",
        (None, 0) => "Findings",
        (None, _) => "More findings",
    };
    parts.extend(standing.counts);
    for (heading, list, whole) in [
        (first, new, rest),
        ("Still open", open, &standing.threadless[..]),
        ("Fixed", fixed, &[][..]),
        ("Dismissed", dismissed, &[][..]),
    ] {
        if !list.is_empty() || !whole.is_empty() {
            parts.extend([format!("#### {heading}"), list]);
            parts.extend(in_full(whole, &mut room));
        }
    }
    parts.extend(details);
    parts.extend(room.apology(report));
    parts.push(options.marker.into());
    joined(parts)
}

/// The text of as many findings as fit, and the titles of the others.
fn in_full(findings: &[&Finding], room: &mut Room) -> Vec<String> {
    let mut parts = Vec::new();
    let mut rest = findings.iter().copied().peekable();
    while let Some(text) = rest.peek().map(|finding| comment::in_the_summary(finding))
        && text.len() + FOR_TITLES <= room.bytes
    {
        parts.extend(room.take(text));
        rest.next();
    }
    if rest.peek().is_some() {
        parts.push("There is no room for the text of these:".into());
        parts.push(titles(rest, room));
    }
    parts
}

pub(super) fn check(report: &Report) -> String {
    let mut room = Room::new(LONGEST_BODY);
    let mut parts = opening(report, 0, &[], &mut room);
    parts.push(titles(report.open_findings(), &mut room));
    parts.extend(room.apology(report));
    joined(parts)
}

fn joined(mut parts: Vec<String>) -> String {
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

/// The warnings, the verdict and what was not reviewed.
fn opening(report: &Report, comments: usize, notes: &[String], room: &mut Room) -> Vec<String> {
    let verdict = room.take(defused(&verdict(report, comments)));
    let notes = room.all(notes.iter().map(|note| format!("> **Note:** {}", line(note))), "\n\n");
    let gaps = room.all(digest::unreviewed(report).iter().map(group), "\n");
    let gaps = if gaps.is_empty() { gaps } else { format!("#### Not reviewed\n\n{gaps}") };
    let cautions = layout::cautions(report);
    let shown = cautions.iter().take(MOST_WARNINGS);
    let warnings = room.all(shown.map(|text| format!("> **Warning:** {}", line(text))), "\n\n");
    room.is_short |= cautions.len() > MOST_WARNINGS;
    vec![warnings, verdict.unwrap_or_default(), notes, gaps]
}

fn verdict(report: &Report, comments: usize) -> String {
    let posts_as = report.pull_request.as_ref().map_or(report.action, |pull| pull.posts_as);
    let mut sentences = Vec::new();
    // Whoever reads a review that is being posted sees it posted.
    let notice = digest::state_notice(report).filter(|_| report.state != State::Posting);
    sentences.extend(notice.map(str::to_owned));
    let mut facts = Vec::new();
    if let Some(totals) = digest::totals(report) {
        let on_the_diff = match comments {
            0 => String::new(),
            1 => " · 1 comment on the diff".into(),
            _ => format!(" · {comments} comments on the diff"),
        };
        facts.push(format!("- **Findings:** {}{on_the_diff}", line(&totals)));
    }
    if digest::is_concluded(report) {
        sentences.extend(sentence(&report.reason));
        sentences.extend(caveat(report).map(str::to_owned));
        facts.push(format!("- **Coverage:** {}", digest::coverage(report)));
    }
    if let Some(head) = &report.change.head {
        facts.push(format!("- **Commit:** {}", code(head.get(..12).unwrap_or(head))));
    }
    let title = format!("### Conclave: {}", headline(report, posts_as));
    joined(vec![title, sentences.join(" "), facts.join("\n")])
}

/// Says so, where the forge gets less than the action.
pub(super) fn caveat(report: &Report) -> Option<&'static str> {
    match (report.action, report.pull_request.as_ref()?.posts_as) {
        (Action::RequestChanges, Action::CommentOnly) => {
            Some("This review is a comment, not a formal request for changes.")
        }
        (Action::Approve, Action::CommentOnly) => {
            Some("This review is a comment, and does not count as an approval.")
        }
        _ => None,
    }
}

pub(super) fn apology(report: &Report) -> String {
    let command = code(&format!("conclave show {}", report.id.0));
    format!("Not everything fits here. {command} prints it all.")
}

fn headline(report: &Report, posts_as: Action) -> &'static str {
    match (report.action, digest::is_incomplete(report)) {
        _ if !digest::is_concluded(report) => "review under way",
        (Action::RequestChanges, true) => "changes needed, and the review is incomplete",
        (_, true) => "the review is incomplete",
        (Action::RequestChanges, false) => "changes needed",
        _ if report.coverage == Coverage::Skipped => "review skipped",
        (Action::Approve, false) if posts_as == Action::Approve => "approved",
        _ if !report.blocking.is_empty() => "blocking findings",
        _ => "nothing blocking",
    }
}

/// A reason, with a capital and a full stop.
fn sentence(reason: &str) -> Option<String> {
    let mut letters = reason.trim().trim_end_matches('.').chars();
    let first = letters.next()?.to_ascii_uppercase();
    Some(line(&format!("{first}{}.", letters.as_str())))
}

/// What each pass said and which files none was given, folded away.
fn details(report: &Report, room: &mut Room) -> Option<String> {
    let passes = room.all(report.passes.iter().map(|pass| pass_item(report, pass)), "\n");
    let excluded = room.all(digest::excluded(report).iter().map(group), "\n");
    let excluded = if excluded.is_empty() { excluded } else { format!("Excluded:\n\n{excluded}") };
    let text = Some(joined(vec![passes, excluded])).filter(|text| !text.is_empty())?;
    Some(format!("<details><summary>What each pass said</summary>\n\n{text}\n\n</details>"))
}

fn group(group: &Group) -> String {
    format!(
        "- {} ({})",
        group.list(|path| inert::code(&first_chars(path, 200))),
        line(&group.heading)
    )
}

/// As many findings as fit, one line each, and a count of the rest.
fn titles<'a>(findings: impl Iterator<Item = &'a Finding>, room: &mut Room) -> String {
    let findings: Vec<_> = findings.collect();
    let mut items: Vec<_> =
        findings.iter().map_while(|finding| room.take(comment::brief(finding))).collect();
    if items.len() < findings.len() {
        items.push(format!("- … and {} more", findings.len() - items.len()));
    }
    items.join("\n")
}

/// What is left of a body's size. It is spent on whole blocks, so none is ever cut open.
struct Room {
    bytes: usize,
    /// Something was left out.
    is_short: bool,
}

impl Room {
    fn new(bytes: usize) -> Self {
        Self { bytes, is_short: false }
    }

    fn take(&mut self, block: String) -> Option<String> {
        let left = self.bytes.checked_sub(block.len() + "\n\n".len());
        self.is_short |= left.is_none();
        self.bytes = left?;
        Some(block)
    }

    /// The blocks that fit into a third of the room, so that no one list crowds out the findings.
    fn all(&mut self, blocks: impl Iterator<Item = String>, joint: &str) -> String {
        let mut share = Self::new(self.bytes / 3);
        let kept: Vec<_> = blocks.filter_map(|block| share.take(defused(&block))).collect();
        self.is_short |= share.is_short;
        self.take(kept.join(joint)).unwrap_or_default()
    }

    fn apology(&self, report: &Report) -> Option<String> {
        self.is_short.then(|| apology(report))
    }
}

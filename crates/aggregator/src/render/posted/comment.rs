//! One finding, as a comment on the diff or as a part of the summary.

use conclave_core::change::MASK;
use conclave_core::finding::{Finding, Severity, Side};
use conclave_core::pull_request::ForgeKind;
use conclave_core::text::first_chars;

use super::guard::{defused, is_harmless};
use super::{LONGEST_BODY, code, line};
use crate::render::markdown::inert;
use crate::render::{digest, layout};

/// In bytes. The rest of a body is kept for the finding's words.
const LONGEST_FIX: usize = 30_000;
/// In bytes, for a finding's fields and notes together.
const LONGEST_EXTRAS: usize = 10_000;

pub(super) fn on_the_diff(finding: &Finding, forge: ForgeKind) -> String {
    let mut head = heading(finding);
    let fix = match (forge, digest::lines(finding)) {
        (ForgeKind::Github, _) => suggestion(finding).or_else(|| diff(finding)),
        (ForgeKind::Gitea, lines) => {
            if let Some((start, end)) = lines.filter(|(start, end)| end > start) {
                let side = if finding.side == Side::Old { "deleted lines" } else { "lines" };
                head += &format!(" · *{side} {start} to {end}*");
            }
            diff(finding)
        }
    };
    whole(finding, head, fix)
}

pub(super) fn in_the_summary(finding: &Finding) -> String {
    whole(finding, heading_and_place(finding), diff(finding))
}

/// A list item.
pub(super) fn brief(finding: &Finding) -> String {
    defused(&format!("- {}", heading_and_place(finding)))
}

fn heading(finding: &Finding) -> String {
    let mark = match finding.severity {
        Severity::REMARK => "💬",
        Severity::NITPICK | Severity::MINOR => "🔵",
        Severity::MAJOR => "🟡",
        _ => "🔴",
    };
    format!("{mark} **{}**: {}", line(&finding.label), line(&finding.title))
}

fn heading_and_place(finding: &Finding) -> String {
    let place = match (digest::place(finding), finding.side) {
        (None, _) => "*the whole change*".into(),
        (Some(place), Side::New) => code(&place),
        (Some(place), Side::Old) => format!("*deleted code* at {}", code(&place)),
    };
    format!("{} · {place}", heading(finding))
}

fn whole(finding: &Finding, head: String, fix: Option<String>) -> String {
    let fix = fix.map(|fix| match fix.len() {
        ..=LONGEST_FIX => fix,
        _ => "*The suggested change is too long to show.*".into(),
    });
    let head = defused(&head);
    let origin = format!("{} · {}", finding.id, digest::provenance(finding));
    let foot = defused(&format!("<sub>{}</sub>", line(&origin)));
    let extras = extras(finding);
    let used = head.len() + extras.len() + fix.as_ref().map_or(0, String::len) + foot.len();
    let words = words(&finding.body, LONGEST_BODY.saturating_sub(used));
    let parts = [head, words, extras, fix.unwrap_or_default(), foot];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn extras(finding: &Finding) -> String {
    let mut room = LONGEST_EXTRAS;
    let paragraphs = layout::extras(finding).into_iter().map_while(|(name, text)| {
        let paragraph =
            defused(&format!("**{}:** {}", line(&name), inert::inline(&first_chars(text, 1_000))));
        room = room.checked_sub(paragraph.len() + "\n\n".len())?;
        Some(paragraph)
    });
    paragraphs.collect::<Vec<_>>().join("\n\n")
}

/// The text is cut before it is escaped, so that a cut cannot leave a code block open.
fn words(text: &str, room: usize) -> String {
    let mut most = room;
    loop {
        let kept = first_chars(text, most);
        let markdown = defused(&inert::body(&kept));
        match (markdown.len() <= room || most == 0, kept == text) {
            (true, true) => return markdown,
            (true, false) => return markdown + "\n\n*The rest of this text is too long to show.*",
            (false, _) => most = most * 3 / 4,
        }
    }
}

/// A block that GitHub applies with one click, if it would write exactly the suggested code.
fn suggestion(finding: &Finding) -> Option<String> {
    let (start, end, text) = digest::fix(finding)?;
    let quote = finding.quote.as_deref().filter(|quote| !quote.contains(MASK))?;
    let is_whole = quote.split('\n').count() == (end - start) as usize + 1;
    // An empty block deletes the lines, which a suggestion of blank lines does not mean.
    let is_blank = text.is_empty() && finding.suggestion.as_deref() != Some("");
    inert::suggestion(text).filter(|_| is_whole && !is_blank && is_harmless(text))
}

/// The suggestion, only to be read, without the lines at either end that it leaves alone.
fn diff(finding: &Finding) -> Option<String> {
    let new: Vec<_> = finding.suggestion.as_deref()?.lines().collect();
    let quote = finding.quote.as_deref().filter(|_| finding.side == Side::New);
    let old: Vec<_> = quote.unwrap_or("").lines().collect();
    let (head, tail) = digest::unchanged_ends(&old, &new);
    let removed = old[head..old.len() - tail].iter().map(|line| format!("-{line}\n"));
    let added = new[head..new.len() - tail].iter().map(|line| format!("+{line}\n"));
    Some(match removed.chain(added).collect::<String>() {
        rows if rows.is_empty() => "Suggested change: remove these lines.".into(),
        rows => defused(&format!("Suggested change:\n\n{}", inert::fenced(&rows, "diff"))),
    })
}

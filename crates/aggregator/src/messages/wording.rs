//! The plain text of each Slack message.

use conclave_core::finding::Finding;
use conclave_core::report::Coverage;
use conclave_core::text::one_line;
use conclave_store::MessageKind;

use super::news::News;
use crate::render::printable;

/// Slack splits a message of over 4,000 characters.
const MOST_CHARS: usize = 3000;
const TITLE_CHARS: usize = 150;

/// For a log or a warning.
pub(super) fn name(kind: MessageKind) -> &'static str {
    match kind {
        MessageKind::HandOff => "the hand-off to the fix loop",
        MessageKind::Reply => "the Slack reply",
        MessageKind::Alert => "the Slack alert",
        MessageKind::Capped => "the Slack message about the fix loop",
    }
}

pub(super) fn text(kind: MessageKind, news: &News, id: &str) -> String {
    let subject = subject(news);
    let mut lines = match kind {
        MessageKind::Reply => vec![format!("Review of {subject}"), standing(news)],
        MessageKind::Alert => vec![format!("{} {subject}", blockers(news, " in"))],
        MessageKind::HandOff | MessageKind::Capped => vec![
            format!("The fix loop has had all its rounds on {subject}"),
            "Findings are still open, and were not handed off. A person must take them over."
                .into(),
        ],
    };
    let link = news.destination.as_ref().map(|to| plain(&to.url, 300));
    let ending: Vec<_> = link.into_iter().chain([format!("Message {id}")]).collect();
    if kind == MessageKind::Reply {
        let chars = |line: &String| line.chars().count() + 1;
        let more = |count| format!("… and {count} more.");
        let used: usize = lines.iter().chain(&ending).map(chars).sum();
        let mut room = MOST_CHARS.saturating_sub(used + chars(&more(usize::MAX)));
        let mut left = news.report.open_findings().count();
        for line in news.report.open_findings().map(finding) {
            let Some(rest) = room.checked_sub(chars(&line)) else { break };
            (room, left) = (rest, left - 1);
            lines.push(line);
        }
        lines.extend((left > 0).then(|| more(left)));
    }
    [lines, ending].concat().join("\n")
}

fn subject(news: &News) -> String {
    let number = news.destination.as_ref().map(|to| format!("#{}", to.id.number));
    let parts = [
        plain(&news.repository, 100) + &number.unwrap_or_default(),
        news.contract().map(|id| format!("({})", plain(id, 60))).unwrap_or_default(),
        format!("“{}”", plain(&news.report.change.title, TITLE_CHARS)),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

fn standing(news: &News) -> String {
    let report = &news.report;
    let counts = report.totals.iter().filter(|(_, count)| **count != 0);
    let counts: Vec<_> = counts.map(|(label, count)| format!("{label}: {count}")).collect();
    let verdict = match (report.blocking.is_empty(), report.coverage) {
        (true, Coverage::Complete) if counts.is_empty() => "Nothing was found.".into(),
        (true, Coverage::Complete) => "No blocker stands.".into(),
        (false, Coverage::Complete) => blockers(news, "."),
        (true, Coverage::Skipped) => "The change was not reviewed.".into(),
        (true, _) => "The review is incomplete, so there may be blockers that it missed.".into(),
        (false, _) => blockers(news, ". The review is incomplete, so there may be more."),
    };
    match counts.is_empty() {
        true => verdict,
        false => format!("{verdict} ({})", plain(&counts.join(", "), 200)),
    }
}

fn blockers(news: &News, then: &str) -> String {
    match news.report.blocking.len() {
        1 => format!("1 blocker stands{then}"),
        count => format!("{count} blockers stand{then}"),
    }
}

fn finding(finding: &Finding) -> String {
    let line = finding.line_start.map(|line| format!(":{line}")).unwrap_or_default();
    let place = finding.file.as_ref().map(|file| format!(" ({}{line})", plain(file, 120)));
    let name = plain(&format!("{} {}", finding.id, finding.label), 60);
    format!("• {name}: {}{}", plain(&finding.title, TITLE_CHARS), place.unwrap_or_default())
}

/// One line in which Slack sees no mention or link, of about `most` characters as it is sent.
fn plain(text: &str, most: usize) -> String {
    let (mut safe, mut chars) = (String::new(), 0);
    for next in printable(&one_line(text)).chars() {
        if chars >= most {
            return safe + "…";
        }
        let start = safe.len();
        match next {
            '&' => safe.push_str("&amp;"),
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '@' => safe.push_str("@\u{2060}"),
            next => safe.push(next),
        }
        chars += safe[start..].chars().count();
    }
    safe
}

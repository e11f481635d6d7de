//! The part of a summary that looks back: what is new, still open, fixed and dismissed.

use conclave_core::finding::Finding;
use conclave_core::posting::{FIXED_MARKER, Fixed, History, Ledger, OwnThread, REPLACED_MARKER};
use conclave_core::report::Report;

use super::guard::defused;
use super::{code, comment, line};

/// In bytes. A longer first line of a comment is not the heading that it was posted with.
const LONGEST_HEADING: usize = 5_000;

/// What a review is posted after.
#[derive(Clone, Copy)]
pub(crate) struct Sequel<'a> {
    pub history: &'a History,
    /// The history's ledger, once this review is on the forge.
    pub after: &'a Ledger,
    /// Someone listens for commands in comments.
    pub takes_commands: bool,
}

/// Each list has one item a finding. All are empty in a pull request's first review.
#[derive(Default)]
pub(super) struct Standing<'a> {
    pub counts: Option<String>,
    /// Those that get a comment now.
    pub new: Vec<String>,
    pub open: Vec<String>,
    /// Still open, with no thread that has their text.
    pub threadless: Vec<&'a Finding>,
    pub fixed: Vec<String>,
    pub dismissed: Vec<String>,
}

impl<'a> Standing<'a> {
    pub(super) fn of(report: &'a Report, commented: &[&Finding], sequel: Sequel) -> Self {
        let history = sequel.history;
        let dismissed = report.findings.iter().filter_map(|it| dismissed_item(it, history));
        let mut standing = Self { dismissed: dismissed.collect(), ..Self::default() };
        if history.ledger.0.is_empty() {
            return standing;
        }
        standing.new = commented.iter().map(|finding| comment::brief(finding)).collect();
        for finding in report.open_findings().filter(|it| history.ledger.has_said(it)) {
            match history.thread_of(finding) {
                Some(thread) => standing.open.push(comment::brief(finding) + &link(Some(thread))),
                None => standing.threadless.push(finding),
            }
        }
        let fixed = history.fixed(report, sequel.after);
        standing.fixed = fixed.iter().filter_map(fixed_item).collect();
        if let forgotten @ 1.. = fixed.len() - standing.fixed.len() {
            standing.fixed.push(format!("- {forgotten} from an earlier summary"));
        }
        let counts = [
            (history.unsaid(report).count(), "new"),
            (standing.open.len() + standing.threadless.len(), "still open"),
            (fixed.len(), "fixed"),
            (standing.dismissed.len(), "dismissed"),
        ];
        let counts = counts.iter().filter(|(count, what)| *count > 0 || *what == "new");
        let counts: Vec<_> = counts.map(|(count, what)| format!("{count} {what}")).collect();
        standing.counts = Some(format!("**So far:** {}", counts.join(", ")));
        standing
    }
}

/// The answer in a thread that cannot be resolved. Gitea shows it apart from the comment at `url`.
pub(crate) fn fixed_reply(head: &str, url: &str) -> String {
    let which = linked("this finding", url).map(|link| format!(": {link}")).unwrap_or_default();
    format!("Fixed as of {}{which}.\n\n{FIXED_MARKER}", code(head.get(..12).unwrap_or(head)))
}

/// A summary that is on the forge, folded away under a pointer to the one at `url`.
pub(crate) fn replaced(body: &str, url: &str) -> String {
    let later = linked("a later review", url).unwrap_or_else(|| "a later review".into());
    format!(
        "*Outdated: see {later}.*\n\n<details><summary>What this review said</summary>\n\n{body}\n\n</details>\n\n{REPLACED_MARKER}"
    )
}

fn fixed_item(fixed: &Fixed) -> Option<String> {
    let heading = fixed.thread.map(OwnThread::heading).filter(|it| it.len() <= LONGEST_HEADING);
    let name = match fixed.finding {
        Some(finding) => comment::brief(finding),
        None => defused(&format!("- {}", heading?)),
    };
    Some(name + &link(fixed.thread))
}

fn dismissed_item(finding: &Finding, history: &History) -> Option<String> {
    let dismissal = finding.dismissal.as_ref()?;
    let colon = if dismissal.reason.is_empty() { "" } else { ": " };
    let why = defused(&format!("by {}{colon}{}", line(&dismissal.who), line(&dismissal.reason)));
    Some(format!("{}{} · {why}", comment::brief(finding), link(history.thread_of(finding))))
}

fn link(thread: Option<&OwnThread>) -> String {
    let link = thread.and_then(|thread| linked("thread", &thread.url));
    link.map(|link| format!(" · {link}")).unwrap_or_default()
}

/// `None` unless `url` is a web address and no more.
fn linked(words: &str, url: &str) -> Option<String> {
    let is_plain = url.chars().all(|next| next.is_ascii_graphic() && !"<>()\\`".contains(next));
    (is_plain && url.starts_with("http")).then(|| format!("[{words}]({url})"))
}

//! The threads that the reviewer has opened, and which finding each is of.

use super::ledger::is_fingerprint;
use super::marked_finding;
use crate::finding::{Finding, Side};
use crate::report::Report;

/// Ends the reply that says that a thread's finding is fixed.
pub const FIXED_MARKER: &str = "<!-- conclave:fixed -->";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OwnThread {
    /// The fingerprint, which [`OwnThread::identify`] sets.
    pub finding: Option<String>,
    /// Of its first comment, as is `url`.
    pub body: String,
    pub url: String,
    /// Where it was opened.
    pub commit: String,
    pub path: String,
    pub side: Side,
    pub line: u32,
    /// The reviewer has replied that it is fixed.
    pub is_answered: bool,
}

/// The small print under a comment: `ID · PASS (KIND), confidence …`.
struct Foot {
    id: String,
    pass: String,
    kind: Option<String>,
}

impl OwnThread {
    /// It is a finding's comment from before they had markers.
    pub fn is_unmarked(&self) -> bool {
        marked_finding(&self.body).is_none() && self.foot().is_some()
    }

    /// Goes by the markers. Of the threads without one, a finding takes the newest that is about the same.
    pub fn identify(threads: &mut [Self], report: &Report, earlier: &[Report]) {
        for thread in threads.iter_mut() {
            let marked = marked_finding(&thread.body).filter(|it| is_fingerprint(it));
            thread.finding = marked.map(Into::into);
        }
        if !threads.iter().any(Self::is_unmarked) {
            return;
        }
        let dropped = report.dropped.iter().map(|dropped| &dropped.finding);
        for finding in report.findings.iter().chain(dropped) {
            let fingerprint = Some(&finding.fingerprint);
            let has_one = threads.iter().any(|thread| thread.finding.as_ref() == fingerprint);
            if has_one || !is_fingerprint(&finding.fingerprint) {
                continue;
            }
            let mut free = threads.iter_mut().rev().filter(|thread| thread.finding.is_none());
            if let Some(thread) = free.find(|thread| thread.is_about(finding, earlier)) {
                thread.finding = fingerprint.cloned();
            }
        }
    }

    /// Its first line, which is Markdown and names the finding.
    pub fn heading(&self) -> &str {
        self.body.lines().next().unwrap_or_default()
    }

    pub(super) fn pass(&self) -> Option<String> {
        self.foot().map(|foot| foot.pass)
    }

    /// The same kind of concern about the same code, or on the same line where its code is no longer known.
    fn is_about(&self, finding: &Finding, earlier: &[Report]) -> bool {
        let is_there = finding.file.as_ref() == Some(&self.path) && finding.side == self.side;
        let Some(foot) = self.foot().filter(|_| is_there) else { return false };
        let kind = finding.rule.as_ref().or(finding.category.as_ref());
        let is_akin = foot.pass == finding.pass && foot.kind.as_ref() == kind;
        let of_its_commit =
            earlier.iter().filter(|report| report.change.head.as_ref() == Some(&self.commit));
        let posted = of_its_commit.flat_map(|report| &report.findings).find(|it| {
            it.id == foot.id && it.file == finding.file && it.line_end == Some(self.line)
        });
        let has_its_title =
            self.heading().replace('\\', "").ends_with(&format!(": {}", finding.title));
        match posted {
            Some(posted) => (is_akin || has_its_title) && posted.quote == finding.quote,
            None => has_its_title || (is_akin && finding.line_end == Some(self.line)),
        }
    }

    fn foot(&self) -> Option<Foot> {
        let foot = self.body.rsplit_once("<sub>")?.1.replace('\\', "");
        let (id, origin) = foot.split_once(", confidence ")?.0.split_once(" · ")?;
        let (pass, kind) = match origin.split_once(" (") {
            Some((pass, kind)) => (pass, kind.strip_suffix(')')),
            None => (origin, None),
        };
        Some(Foot { id: id.into(), pass: pass.into(), kind: kind.map(Into::into) })
    }
}

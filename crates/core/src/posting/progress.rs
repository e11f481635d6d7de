//! What a review adds to all that has been said on its pull request.

use super::ledger::is_fingerprint;
use super::{Ledger, OwnThread, Said};
use crate::finding::{Finding, Status};
use crate::report::{Coverage, PassStatus, Report};

/// What a pull request has been told so far.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    pub ledger: Ledger,
    /// Oldest first.
    pub threads: Vec<OwnThread>,
    /// The reports of its earlier reviews, posted or not, newest first.
    pub earlier: Vec<Report>,
}

/// How far a review's word goes on what is fixed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Voice {
    Official,
    /// Its passes or settings were chosen, and no other review speaks for the pull request.
    Alone,
    /// The same, beside one that does.
    Aside,
}

/// A finding that is fixed, by whatever is still known of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fixed<'a> {
    pub finding: Option<&'a Finding>,
    pub thread: Option<&'a OwnThread>,
}

/// A thread to resolve.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Closing {
    /// Its place among the history's threads.
    pub thread: usize,
    pub fingerprint: String,
    pub turn: u32,
    /// It gets an answer if it cannot be resolved. A dismissed one gets none.
    pub is_fixed: bool,
}

impl History {
    /// The open findings that the pull request has not been told of.
    pub fn unsaid<'a>(&self, report: &'a Report) -> impl Iterator<Item = &'a Finding> {
        report.open_findings().filter(|finding| !self.ledger.has_said(finding))
    }

    /// Whether anything has been said that `report` does not mention, which earlier reports may explain.
    pub fn goes_beyond(&self, report: &Report) -> bool {
        self.ledger.0.keys().any(|fingerprint| mention(report, fingerprint).is_none())
    }

    /// The ledger once the summary of `report` is on the forge. Only a review that is posted `says` what is new.
    pub fn after(&self, report: &Report, voice: Voice, says: bool) -> Ledger {
        let unsaid = self.unsaid(report).filter(|_| says).map(|finding| &finding.fingerprint);
        let standing = self.ledger.0.iter().filter(|(_, said)| said.stands()).map(|(it, _)| it);
        let fixed = standing.filter(|fingerprint| self.is_fixed(fingerprint, report, voice));
        let mut after = self.ledger.clone();
        for fingerprint in unsaid.filter(|it| is_fingerprint(it)).chain(fixed) {
            after
                .raise(fingerprint, Said { turn: self.ledger.of(fingerprint).turn + 1, closed: 0 });
        }
        after
    }

    /// The threads of what is fixed or dismissed, that have yet to be closed.
    pub fn closings(&self, report: &Report, after: &Ledger) -> Vec<Closing> {
        let closing = |(fingerprint, said): (&String, &Said)| {
            let status = mention(report, fingerprint).map(|finding| finding.status);
            let is_over = !said.stands() || status == Some(Status::Dismissed);
            let thread = self.place_of(fingerprint).filter(|_| is_over && !said.is_closed())?;
            let (fingerprint, is_fixed) = (fingerprint.clone(), !said.stands());
            Some(Closing { thread, fingerprint, turn: said.turn, is_fixed })
        };
        after.0.iter().filter_map(closing).collect()
    }

    /// All that has been called fixed on the pull request, and has not come back.
    pub fn fixed<'a>(&'a self, report: &'a Report, after: &Ledger) -> Vec<Fixed<'a>> {
        let is_back = |it: &str| report.findings.iter().any(|finding| finding.fingerprint == it);
        let fixed = after.0.iter().filter(|(it, said)| !said.stands() && !is_back(it));
        let described = fixed.map(|(fingerprint, _)| Fixed {
            finding: self.last_mention(report, fingerprint),
            thread: self.place_of(fingerprint).map(|place| &self.threads[place]),
        });
        described.collect()
    }

    /// The thread in which a finding stands. `None` if it was deleted, or the finding never had one.
    pub fn thread_of(&self, finding: &Finding) -> Option<&OwnThread> {
        let thread = &self.threads[self.place_of(&finding.fingerprint)?];
        (self.ledger.has_said(finding) && !thread.is_answered).then_some(thread)
    }

    fn place_of(&self, fingerprint: &str) -> Option<usize> {
        self.threads.iter().rposition(|thread| thread.finding.as_deref() == Some(fingerprint))
    }

    fn last_mention<'a>(&'a self, report: &'a Report, fingerprint: &str) -> Option<&'a Finding> {
        std::iter::once(report).chain(&self.earlier).find_map(|it| mention(it, fingerprint))
    }

    /// The last review that mentions a finding decides, posted or not. So what was only suppressed is never fixed.
    fn is_fixed(&self, fingerprint: &str, report: &Report, voice: Voice) -> bool {
        match self.last_mention(report, fingerprint) {
            _ if voice == Voice::Aside => false,
            Some(finding) => finding.status == Status::Fixed,
            // The store has lost it, so nothing could check it again. A whole review that does not find it must do.
            None => {
                let thread = self.place_of(fingerprint).map(|place| &self.threads[place]);
                voice == Voice::Official && thread.is_some_and(|it| has_looked_again(report, it))
            }
        }
    }
}

fn mention<'a>(report: &'a Report, fingerprint: &str) -> Option<&'a Finding> {
    let dropped = report.dropped.iter().map(|dropped| &dropped.finding);
    report.findings.iter().chain(dropped).find(|finding| finding.fingerprint == fingerprint)
}

/// Whether the thread's pass has read its file, or what became of it, in another commit.
fn has_looked_again(report: &Report, thread: &OwnThread) -> bool {
    let pass = thread.pass();
    let has_run = report
        .passes
        .iter()
        .any(|it| Some(&it.name) == pass.as_ref() && it.status == PassStatus::Completed);
    let renamed = report.change.files.iter().find(|it| it.old_path.as_ref() == Some(&thread.path));
    let path = renamed.map_or(&thread.path, |file| &file.path);
    has_run
        && report.coverage == Coverage::Complete
        && report.change.head.as_ref() != Some(&thread.commit)
        && !report.excluded.iter().any(|excluded| excluded.path == *path)
}

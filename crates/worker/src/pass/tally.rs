//! Gathers what came of a job's parts into one outcome that a queue can carry.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use conclave_core::finding::Severity;
use conclave_core::job::{Dossier, Failure, Outcome, Retry, Usage};
use serde::Serialize;

use crate::reply::Reading;
use crate::reply::parts::{MAX_SLICES, add_slices, joined};
use crate::text::prose;

/// With the paths and the prose, an encoded outcome stays under 700 KiB.
const FINDINGS_BYTES: usize = 600 << 10;
const PATHS_BYTES: usize = 64 << 10;
const REASON_BYTES: usize = 1_000;
const MAX_REASONS: usize = 3;
const MAX_UNDONE: usize = 20;

#[derive(Default)]
pub(super) struct Tally {
    outcome: Outcome,
    /// Of the part whose summary is kept.
    worst: Option<Severity>,
    reasons: Vec<String>,
    unreviewed: BTreeSet<String>,
    retry: Option<Retry>,
    /// Some part was answered, at least for some of its files.
    answered: bool,
}

impl Tally {
    pub(super) fn spend(&mut self, usage: Usage) {
        self.outcome.usage += usage;
    }

    pub(super) fn add(&mut self, reading: Reading) {
        let worst = reading.findings.iter().map(|finding| finding.severity).max();
        if reading.summary.is_some() && (self.outcome.summary.is_none() || worst > self.worst) {
            self.worst = worst;
            self.outcome.summary = reading.summary;
            self.outcome.key_concern = reading.key_concern;
        } else if self.outcome.key_concern.is_none() {
            self.outcome.key_concern = reading.key_concern;
        }
        self.answered |= reading.flaw.is_none();
        self.outcome.findings.extend(reading.findings);
        self.outcome.dropped.extend(reading.dropped);
        add_slices(&mut self.outcome.slices, reading.slices.into_iter().flatten());
        if let Some(more) = reading.diagram.filter(|diagram| !diagram.boxes.is_empty()) {
            self.outcome.diagram =
                Some(joined(self.outcome.diagram.take().unwrap_or_default(), more));
        }
    }

    pub(super) fn leave_undone(&mut self, faults: Vec<String>) {
        self.outcome.undone.extend(faults.iter().map(|fault| prose(fault, REASON_BYTES)));
    }

    pub(super) fn warn(&mut self, warning: String) {
        if !self.outcome.warnings.contains(&warning) {
            self.outcome.warnings.push(warning);
        }
    }

    pub(super) fn fail(
        &mut self,
        reason: &str,
        retry: Retry,
        paths: impl IntoIterator<Item = String>,
    ) {
        let reason = prose(reason, REASON_BYTES);
        if self.reasons.len() < MAX_REASONS && !self.reasons.contains(&reason) {
            self.reasons.push(reason);
        }
        // If another attempt can mend any part, it is worth making.
        if retry != Retry::Never {
            self.retry = Some(retry);
        }
        self.unreviewed.extend(paths);
    }

    pub(super) fn fail_all(&mut self, reason: &str, retry: Retry, part: &Dossier) {
        self.fail(reason, retry, part.bundle.files.iter().map(|file| file.diff.path.clone()));
    }

    pub(super) fn finish(mut self, dossier: &Dossier) -> Outcome {
        if self.outcome.slices.len() > MAX_SLICES {
            self.outcome.slices.truncate(MAX_SLICES);
            self.warn(format!("only the first {MAX_SLICES} slices that the model listed are kept"));
        }
        if let more @ 1.. = self.outcome.undone.len().saturating_sub(MAX_UNDONE) {
            self.outcome.undone.truncate(MAX_UNDONE);
            self.outcome.undone.push(format!("and {more} more"));
        }
        self.shed();
        if !self.reasons.is_empty() {
            let everything = !self.answered && self.unreviewed.len() >= dossier.bundle.files.len();
            let listed = !everything
                && !self.unreviewed.is_empty()
                && encoded(&self.unreviewed) <= PATHS_BYTES;
            self.outcome.failure = Some(Failure {
                reason: self.reasons.join("; "),
                paths: listed.then(|| self.unreviewed.into_iter().collect()),
                retry: self.retry.unwrap_or(Retry::Never),
            });
        }
        self.outcome
    }

    /// Lets go of the records of dropped findings first, then of the least severe findings.
    fn shed(&mut self) {
        let Outcome { slices, diagram, undone, .. } = &self.outcome;
        let bytes = FINDINGS_BYTES.saturating_sub(encoded(&(slices, diagram, undone)));
        let mut room = bytes;
        let mut fits = |bytes: usize| room.checked_sub(bytes + 1).map(|left| room = left).is_some();
        let mut findings = std::mem::take(&mut self.outcome.findings);
        if encoded(&findings) >= bytes {
            findings.sort_by_key(|finding| Reverse(finding.severity));
        }
        let (kept, lost): (Vec<_>, Vec<_>) = findings.into_iter().partition(|f| fits(encoded(f)));
        self.outcome.findings = kept;
        let recorded = self.outcome.dropped.len();
        self.outcome.dropped.retain(|dropped| fits(encoded(dropped)));

        if let unrecorded @ 1.. = recorded - self.outcome.dropped.len() {
            self.warn(format!(
                "{unrecorded} dropped findings are not listed, since the result was too large"
            ));
        }
        if !lost.is_empty() {
            let reason =
                format!("{} findings were left out, since the result was too large", lost.len());
            self.fail(&reason, Retry::Never, lost.into_iter().filter_map(|finding| finding.file));
            self.warn(reason);
        }
    }
}

fn encoded(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |bytes| bytes.len())
}

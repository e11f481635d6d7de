//! What a review has to tell, and the ids that it is told under.

use conclave_core::finding::{Finding, Severity};
use conclave_core::gate::Decision;
use conclave_core::posting::{Destination, Mode};
use conclave_core::report::{Coverage, Report};
use conclave_core::state::State;
use conclave_store::MessageKind;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub(super) struct News {
    pub report: Report,
    /// Empty where nothing says.
    pub repository: String,
    pub destination: Option<Destination>,
}

impl News {
    /// `None` for a review that nobody is to hear of. `filed_under` is the repository that its caller named.
    pub(super) fn of(
        state: State,
        filed_under: String,
        report: Report,
        destination: Option<Destination>,
    ) -> Option<Self> {
        let has_ended = matches!(state, State::Done | State::Failed | State::Skipped);
        let is_shadow = destination.as_ref().is_some_and(|it| it.terms.mode == Mode::Shadow);
        let is_kept = report.decisions.last().is_some_and(|it| it.decision == Decision::LocalOnly);
        let repository = match &destination {
            Some(destination) => destination.id.repo.name.clone(),
            None if filed_under.is_empty() => report.papers.repository.clone(),
            None => filed_under,
        };
        (has_ended && !is_shadow && !is_kept).then_some(Self { report, repository, destination })
    }

    pub(super) fn is_complete(&self) -> bool {
        self.report.coverage == Coverage::Complete
    }

    pub(super) fn contract(&self) -> Option<&str> {
        self.report.papers.contract.as_ref().map(|contract| contract.id.as_str())
    }

    /// The open blockers, and the warnings too if asked.
    pub(super) fn serious(&self, warnings: bool) -> impl Iterator<Item = &Finding> {
        self.report.open_findings().filter(move |finding| {
            self.report.blocking.contains(&finding.id)
                || (warnings && finding.severity >= Severity::MAJOR)
        })
    }

    /// The same for as long as the message says the same. `None` if it has nothing to say.
    pub(super) fn id(&self, kind: MessageKind, warnings: bool) -> Option<String> {
        let (findings, coverage): (Vec<_>, _) = match kind {
            MessageKind::Reply => {
                (self.report.open_findings().collect(), Some(self.report.coverage))
            }
            MessageKind::Alert => (self.serious(false).collect(), None),
            MessageKind::HandOff | MessageKind::Capped => (self.serious(warnings).collect(), None),
        };
        if findings.is_empty() && kind != MessageKind::Reply {
            return None;
        }
        let mut told: Vec<_> = findings.iter().map(|it| (&it.fingerprint, it.severity)).collect();
        told.sort();
        let digest = hex::encode(&digest(&json!([told, coverage]))[..4]);
        Some(format!("{}-{}-{digest}", self.report.id, kind.as_str()))
    }

    /// What the fix loop's rounds are counted for. It is part of the stored format.
    pub(super) fn work(&self) -> String {
        let repository = self.repository.to_lowercase();
        hex::encode(digest(&match (&self.destination, self.contract()) {
            (Some(to), _) => json!([to.id.repo.forge.as_str(), repository, to.id.number]),
            (None, Some(contract)) => json!(["contract", repository, contract]),
            (None, None) => match &self.report.papers.branch {
                Some(branch) => json!(["branch", repository, branch]),
                None => json!(["title", repository, self.report.change.title]),
            },
        }))
    }
}

fn digest(value: &Value) -> [u8; 32] {
    Sha256::digest(value.to_string()).into()
}

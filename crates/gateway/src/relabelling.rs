//! Tells whether a pull request's labels have changed in a way that chooses another profile.
//!
//! A generation remembers its labels as hashes. Only the base commit's settings know which of them matter.

use std::collections::BTreeSet;

use conclave_core::pull_request::PullRequest;
use conclave_core::submission::{Choices, Source};
use tokio::task::spawn_blocking;

use crate::planning::rules;
use crate::{GatewayConfig, PlanError};

/// No branch's name has a colon.
const LABEL: &str = " label:";

/// The end of a generation's name. Empty where there are no labels.
pub(crate) fn suffix(labels: &[String]) -> String {
    let hashes: BTreeSet<String> = labels.iter().map(|label| hash(label)).collect();
    hashes.iter().flat_map(|hash| [LABEL, hash]).collect()
}

fn hash(label: &str) -> String {
    blake3::hash(label.to_lowercase().as_bytes()).to_hex()[..12].to_owned()
}

impl GatewayConfig {
    /// Whether the review of the generation `before` still stands for the pull request.
    pub(crate) async fn is_current(
        &self,
        before: &str,
        pull_request: &PullRequest,
    ) -> Result<bool, PlanError> {
        let now = self.generation(pull_request);
        if now == before || now.split(LABEL).next() != before.split(LABEL).next() {
            return Ok(now == before);
        }
        if self.filters.reason_to_skip(pull_request).is_some() {
            return Ok(true);
        }
        let source =
            Source::PullRequest { pull_request: pull_request.clone().into(), settings: None };
        let mut change = match self.fetch(source, &Choices::default()).await {
            Ok(masked) => masked.change,
            // Another review would fail in the same way.
            Err(PlanError::Final(_)) => return Ok(true),
            Err(error) => return Err(error),
        };
        let had: Vec<String> = before.split(LABEL).skip(1).map(Into::into).collect();
        let is_same = spawn_blocking(move || {
            let now = rules::resolve(&change, &Choices::default())?;
            let choosing = now.settings.label_profiles.into_iter().map(|(label, _)| label);
            change.about.labels = choosing.filter(|label| had.contains(&hash(label))).collect();
            let then = rules::resolve(&change, &Choices::default());
            Ok(then.is_ok_and(|then| then.profile == now.profile && then.privacy == now.privacy))
        });
        is_same.await?
    }
}

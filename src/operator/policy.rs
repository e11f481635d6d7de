//! The `[[policy]]` blocks of `conclave.toml`.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, anyhow};
use conclave_core::policy::{Charter, Policy};

use super::{Operator, SettingsText};

#[derive(Default)]
pub(super) struct Loaded {
    pub file: Option<PathBuf>,
    policy: OnceLock<Policy>,
}

impl Operator {
    /// Every call gives the same one, so that all of a process's roles see it reloaded.
    pub(crate) fn policy(&self) -> anyhow::Result<Policy> {
        if let Some(policy) = self.loaded.policy.get() {
            return Ok(policy.clone());
        }
        let blocks = match self.sources.text("policy").zip(self.sources.origin("policy")) {
            Some((text, origin)) => {
                let written = serde_json::from_str(&text).with_context(|| {
                    format!(
                        "{origin} is not JSON: in conclave.toml, write each block under [[policy]]"
                    )
                })?;
                let place = self.loaded.file.as_ref().filter(|_| origin != "CONCLAVE_POLICY");
                let place = place.map_or(origin.into(), |path| path.display().to_string());
                Charter::read(&written).map_err(|mistakes| anyhow!("{place}: {mistakes}"))?
            }
            None => Charter::default(),
        };
        Ok(self.loaded.policy.get_or_init(|| Policy::new(blocks)).clone())
    }

    /// A warning for each block whose repositories no model that is set may read.
    pub(crate) fn barring_blocks(&self) -> Vec<String> {
        let models: Vec<String> =
            self.models().into_iter().flatten().map(|it| it.info.name).collect();
        let blocks = self.policy().unwrap_or_default().blocks();
        let warning = |block| {
            let models = models.join(", ");
            format!(
                "{block} allows none of the models that are set ({models}): add one to its `models`"
            )
        };
        blocks.barring(&models).into_iter().filter(|_| !models.is_empty()).map(warning).collect()
    }

    /// The `conclave.toml` that was read, if any was.
    pub(crate) fn file(&self) -> Option<&Path> {
        self.loaded.file.as_deref()
    }

    /// The policy as it would be after a restart, with the same checks.
    pub(crate) fn reread_policy(file: Option<SettingsText>) -> anyhow::Result<Charter> {
        let mut operator = Self::of_environment(&mut drop)?;
        file.map(|file| operator.add_file(file)).transpose()?;
        operator.budgets()?;
        Ok(operator.policy()?.blocks())
    }
}

//! The settings of the model that judges an evaluation.

use anyhow::anyhow;
use conclave_model::{Model, ModelSettings};

use super::Operator;

impl Operator {
    /// With no `base_url`, a judge of the reviewer's provider is at the reviewer's endpoint.
    pub(crate) fn judge(&self, name: &str, base_url: Option<&str>) -> anyhow::Result<Model> {
        let reviewer = self.model_settings()?.unwrap_or_else(|| ModelSettings::new(""));
        let provider = |name: &str| name.trim().split('/').next().map(str::to_owned);
        let is_beside = match base_url {
            Some(url) => reviewer.base_url.as_deref() == Some(url),
            None => provider(name) == provider(&reviewer.model),
        };
        let is_same = is_beside && name.trim() == reviewer.model;
        // The reviewer's credentials go to no other endpoint.
        let beside = match is_beside {
            true => self.settings_to_call(&reviewer.model)?,
            false => {
                ModelSettings { base_url: base_url.map(Into::into), key_header: None, ..reviewer }
            }
        };
        let api_key = self.sources.secret("judge_api_key")?;
        let settings = ModelSettings {
            model: name.into(),
            credential_command: beside.credential_command.filter(|_| api_key.is_none()),
            api_key: api_key.or(beside.api_key),
            anthropic_api_key: self.sources.secret("anthropic_api_key")?,
            openai_api_key: self.sources.secret("openai_api_key")?,
            context_tokens: beside.context_tokens.filter(|_| is_same),
            price: beside.price.filter(|_| is_same),
            is_in_table: false,
            ..beside
        };
        Model::new(settings).map_err(|error| anyhow!(Self::for_judge(&error.to_string())))
    }

    /// A model's message names the reviewer's settings.
    pub(crate) fn for_judge(message: &str) -> String {
        message
            .replace("CONCLAVE_MODEL (--model)", "--judge")
            .replace("CONCLAVE_BASE_URL", "--judge-base-url")
            .replace("CONCLAVE_API_KEY", "CONCLAVE_JUDGE_API_KEY")
    }
}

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
        // The reviewer's key goes to no other endpoint.
        let api_key = self.0.secret("judge_api_key")?;
        let settings = ModelSettings {
            model: name.into(),
            base_url: base_url.map(Into::into).or(reviewer.base_url.filter(|_| is_beside)),
            api_key: api_key.or(self.0.secret("api_key")?.filter(|_| is_beside)),
            anthropic_api_key: self.0.secret("anthropic_api_key")?,
            openai_api_key: self.0.secret("openai_api_key")?,
            context_tokens: reviewer.context_tokens.filter(|_| is_same),
            price: reviewer.price.filter(|_| is_same),
            ..reviewer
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

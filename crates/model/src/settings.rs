//! What the operator says about the model, and what follows from it without a key or a network.

use std::time::Duration;

use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::catalog;
use crate::credential::CredentialCommand;
use crate::price::{Price, Tokens};

#[derive(Clone)]
pub struct ModelSettings {
    /// `anthropic/NAME`, `openai/NAME`, `azure/NAME` or `ollama/NAME`. `NAME` may hold slashes.
    pub model: String,
    /// By default the provider's own. Azure has none.
    pub base_url: Option<String>,
    /// Goes to whichever endpoint is named, and beats the providers' keys.
    pub api_key: Option<SecretString>,
    /// Goes only to Anthropic's own host.
    pub anthropic_api_key: Option<SecretString>,
    /// Goes only to OpenAI's own host.
    pub openai_api_key: Option<SecretString>,
    /// By default from the built-in table, else a guess for the provider.
    pub context_tokens: Option<usize>,
    /// How long the model may stay silent before a try fails. Three minutes by default.
    pub timeout: Duration,
    /// By default the current one, or the one before for a server that refuses it.
    pub anthropic_version: Option<String>,
    /// Overrides the built-in table.
    pub price: Option<Price>,
    /// The first wait between tries, which then doubles. Half a second by default.
    pub first_backoff: Duration,
    /// Whether tools may be offered to the model. True by default.
    pub tools: bool,
    /// Gives a token in place of any key.
    pub credential_command: Option<CredentialCommand>,
    /// The one header that carries the key or the token. By default the provider's usual ones.
    pub key_header: Option<String>,
    /// Sent with every request.
    pub headers: Vec<(String, SecretString)>,
    /// Messages name the keys of the model's own table, not the main model's variables.
    pub is_in_table: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    /// As the operator named it, with the provider.
    pub name: String,
    pub context_tokens: usize,
    pub price: Option<Price>,
}

/// A setting that cannot work. It holds no credential.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{setting} {problem}")]
pub struct SetupError {
    pub setting: &'static str,
    /// The cause and the cure, worded to follow the setting's name.
    pub problem: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Provider {
    Anthropic,
    OpenAi,
    Azure,
    Ollama,
}

impl ModelSettings {
    pub fn new(model: impl Into<String>) -> Self {
        Self {
            model: model.into(),
            base_url: None,
            api_key: None,
            anthropic_api_key: None,
            openai_api_key: None,
            context_tokens: None,
            timeout: Duration::from_secs(180),
            anthropic_version: None,
            price: None,
            first_backoff: Duration::from_millis(500),
            tools: true,
            credential_command: None,
            key_header: None,
            headers: Vec::new(),
            is_in_table: false,
        }
    }

    /// Needs no key and no network, so a review can be planned without either.
    pub fn info(&self) -> Result<ModelInfo, SetupError> {
        let (provider, name) = self.provider_and_name()?;
        let (listed, usual_context) = match provider {
            Provider::Anthropic => (catalog::find(name), 200_000),
            Provider::OpenAi | Provider::Azure => (catalog::find(name), 128_000),
            Provider::Ollama => {
                (catalog::Entry { context: None, price: Some(Price::FREE) }, 32_768)
            }
        };
        if self.context_tokens == Some(0) {
            let problem = "is 0: give the model's context size in tokens, such as 32768";
            return Err(SetupError::new("CONCLAVE_CONTEXT_TOKENS", problem));
        }
        Ok(ModelInfo {
            name: self.model.trim().to_owned(),
            context_tokens: self.context_tokens.or(listed.context).unwrap_or(usual_context),
            price: self.price.or(listed.price),
        })
    }

    pub(crate) fn provider_and_name(&self) -> Result<(Provider, &str), SetupError> {
        let (provider, name) = self.model.trim().split_once('/').unwrap_or_default();
        let provider = match provider {
            "anthropic" => Some(Provider::Anthropic),
            "openai" => Some(Provider::OpenAi),
            "azure" => Some(Provider::Azure),
            "ollama" => Some(Provider::Ollama),
            _ => None,
        };
        let provider = provider.filter(|_| !name.is_empty() && !name.contains(char::is_control));
        provider.map(|provider| (provider, name)).ok_or_else(|| {
            // A URL put here by mistake may hold a password.
            let given = if self.model.contains("://") {
                "a URL".into()
            } else {
                format!("{:?}", self.model)
            };
            let problem = format!(
                "(--model) is {given}: write anthropic/NAME, openai/NAME, azure/NAME or \
                 ollama/NAME. For any other server, use openai/NAME with CONCLAVE_BASE_URL"
            );
            SetupError::new("CONCLAVE_MODEL", problem)
        })
    }
}

/// Leaves out the keys, and the base URL, which may hold a password.
impl std::fmt::Debug for ModelSettings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ModelSettings").field("model", &self.model).finish_non_exhaustive()
    }
}

impl ModelInfo {
    /// The cost with nothing cached. `None` where the price is unknown.
    pub fn estimate_usd(&self, input_tokens: usize, output_tokens: usize) -> Option<f64> {
        let tokens = Tokens {
            input: input_tokens as u64,
            output: output_tokens as u64,
            ..Tokens::default()
        };
        self.price.map(|price| price.usd(tokens))
    }
}

/// `message`, for a model whose settings are in its own table.
pub(crate) fn for_table(message: &str) -> String {
    let keys = ["API_KEY", "BASE_URL", "CONTEXT_TOKENS", "HEADERS", "KEY_HEADER", "MODEL_TIMEOUT"];
    let rename = |text: String, key: &&str| {
        text.replace(&format!("CONCLAVE_{key}"), &format!("its {}", key.to_ascii_lowercase()))
    };
    let message = keys.iter().fold(message.replace(" (--base-url)", ""), rename);
    message.replace("CONCLAVE_MODEL", "its name")
}

impl SetupError {
    /// In the words of a model's own table.
    pub fn for_table(&self) -> String {
        for_table(&self.to_string())
    }

    pub(crate) fn new(setting: &'static str, problem: impl Into<String>) -> Self {
        Self { setting, problem: problem.into() }
    }
}

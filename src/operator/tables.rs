//! The `[models."provider/name"]` tables, from the file or from `CONCLAVE_MODELS`.

use anyhow::{Context, anyhow, bail};
use conclave_core::finding::{DISPUTE_PASS, VERIFY_PASS};
use conclave_core::profile::Library;
use conclave_model::ModelSettings;

use super::Operator;
use super::sources::{Rank, Sources, closest, flatten};

/// Each means for one model what it means at the top of the file.
const MODEL_KEYS: &[&str] = &[
    "anthropic_version",
    "api_key",
    "api_key_file",
    "base_url",
    "context_tokens",
    "credential_command",
    "fallback_models",
    "headers",
    "headers_file",
    "key_header",
    "model_timeout",
    "price",
    "rpm",
    "tools",
    "tpm",
];

impl Sources {
    /// JSON, or TOML's inline table. No error quotes it, since it may hold keys.
    pub(super) fn add_models_variable(&mut self) -> anyhow::Result<()> {
        let Some(text) = self.text("models") else { return Ok(()) };
        let value = serde_json::from_str(&text).ok().or_else(|| text.parse::<toml::Value>().ok());
        let value = value
            .context(r#"CONCLAVE_MODELS is not JSON such as {"openai/NAME": {"rpm": 500}}"#)?;
        self.add_models(&value, "CONCLAVE_MODELS", Rank::Environment)
    }

    pub(super) fn add_models(
        &mut self,
        models: &toml::Value,
        place: &str,
        rank: Rank,
    ) -> anyhow::Result<()> {
        let cure = r#"write a table for each model, as in [models."openai/NAME"], with the quotes"#;
        for (name, entry) in models.as_table().with_context(|| format!("{place}: {cure}"))? {
            let name = model_name(name).map_err(|why| anyhow!("{place}: {why}; {cure}"))?;
            let table = format!("{place}: [models.{name:?}]");
            let entry = entry.as_table().with_context(|| format!("{table}: {cure}"))?;
            let mut sources = Self::default();
            for (written, value) in entry {
                let origin = format!("{table} {written}");
                let key = written.to_ascii_lowercase().replace('-', "_");
                if !MODEL_KEYS.contains(&key.as_str()) {
                    let known = MODEL_KEYS.iter().map(|key| (*key).to_owned());
                    let hint = match closest(&key, known) {
                        Some(key) => format!("did you mean {key}?"),
                        None => format!(
                            "a model has {}. Any other setting goes above the first table",
                            MODEL_KEYS.join(", ")
                        ),
                    };
                    bail!("{origin} is not a setting of a model; {hint}");
                }
                let text = flatten(&key, value)
                    .with_context(|| format!("{origin} takes a string or a number"))?;
                sources.add(&key, &text, origin, rank);
            }
            self.merge_model(name, sources);
        }
        Ok(())
    }
}

impl Operator {
    /// It is no error, since a repository's own profile may have a pass of any name.
    pub(super) fn warn_of_misspelt_passes(&self, warn: &mut dyn FnMut(String)) {
        let Ok(Some(models)) = self.sources.pass_models() else { return };
        let library = Library::new(&[], &[]);
        let profiles = library.names().into_iter().filter_map(|name| library.load(name)?.ok());
        let passes = profiles.flat_map(|profile| profile.passes).map(|pass| pass.name);
        let known: Vec<String> =
            passes.chain([VERIFY_PASS, DISPUTE_PASS, "question"].map(Into::into)).collect();
        for pass in models.keys().filter(|pass| !known.contains(pass)) {
            if let Some(near) = closest(pass, known.iter().cloned()) {
                warn(format!("pass_models names {pass:?}; did you mean {near}?"));
            }
        }
    }
}

pub(super) fn model_name(text: &str) -> Result<String, String> {
    let info = ModelSettings::new(text).info().map_err(|_| {
        // A URL put here by mistake may hold a password.
        let given =
            if text.contains("://") { "a URL".into() } else { format!("{:?}", text.trim()) };
        format!("{given} is not anthropic/NAME, openai/NAME, azure/NAME or ollama/NAME")
    });
    Ok(info?.name)
}

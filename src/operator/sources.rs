//! Where an operator's setting comes from: a flag, the environment or `conclave.toml`, in that order.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use conclave_core::encoding;
use secrecy::SecretString;

use super::{KEYS, SECRETS};

const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Sources {
    /// By key.
    given: BTreeMap<String, Given>,
    models: Models,
}

#[derive(Default)]
struct Models {
    /// By the model's name.
    tables: BTreeMap<String, Sources>,
    /// The main model that `--model` took the place of.
    before_flag: Option<String>,
}

struct Given {
    text: String,
    /// How the operator wrote it, for messages.
    origin: String,
    rank: Rank,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    File,
    Environment,
    Flag,
}

/// `conclave.toml`, as it was at one moment.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct SettingsText {
    pub(super) path: PathBuf,
    text: String,
}

impl SettingsText {
    pub(crate) fn read(path: PathBuf) -> anyhow::Result<Self> {
        Ok(Self { text: read(&path)?, path })
    }
}

impl Sources {
    pub(super) fn add_flag(&mut self, key: &str, text: &str) {
        if key == "model" {
            self.models.before_flag = self.text(key);
        }
        self.add(key, text, format!("--{}", key.replace('_', "-")), Rank::Flag);
    }

    /// Returns a warning for each variable that looks like a setting and is none.
    pub(super) fn add_environment(
        &mut self,
        variables: impl Iterator<Item = (String, String)>,
    ) -> Vec<String> {
        let mut warnings = Vec::new();
        for (name, text) in variables {
            let key = name.strip_prefix("CONCLAVE_").unwrap_or(&name).to_ascii_lowercase();
            if known().any(|known| known == key && variable(&known) == name) {
                self.add(&key, &text, name, Rank::Environment);
            } else if name.starts_with("CONCLAVE_") && key != "settings" {
                let hint = nearest(&key).map(|key| format!("; did you mean {}?", variable(&key)));
                warnings.push(format!(
                    "{name} is not a setting of this version{}",
                    hint.unwrap_or_default()
                ));
            }
        }
        warnings
    }

    pub(super) fn add_file(
        &mut self,
        SettingsText { path, text }: &SettingsText,
    ) -> anyhow::Result<()> {
        let at = |offset: usize| {
            format!(
                "{}:{}",
                path.display(),
                text.bytes().take(offset).filter(|b| *b == b'\n').count() + 1
            )
        };
        // The parser's own rendering would quote the line, which may hold a key.
        let table: BTreeMap<toml::Spanned<String>, toml::Value> =
            toml::from_str(text).map_err(|error| {
                let hint = match text.contains(['\u{a0}', '“', '”', '‘', '’'])
                    || text.contains("```")
                {
                    true => "; retype any curly quote or no-break space, and remove any ``` line",
                    false => "",
                };
                anyhow!(
                    "{}: not valid TOML: {}{hint}",
                    at(error.span().map_or(0, |span| span.start)),
                    error.message()
                )
            })?;
        for (name, mut value) in table {
            let origin = format!("{}: {}", at(name.span().start), name.get_ref());
            let key = name.get_ref().to_ascii_lowercase().replace('-', "_");
            if (key == "budgets" && value.is_table()) || (key == "policy" && !value.is_str()) {
                value = serde_json::to_string(&value)?.into();
            }
            if !known().any(|known| known == key) {
                let hint = nearest(key.trim_start_matches("conclave_"))
                    .map(|key| format!("; did you mean {key}?"));
                bail!("{origin} is not a setting{}", hint.unwrap_or_default());
            }
            if key == "models" {
                self.add_models(&value, &path.display().to_string(), Rank::File)?;
                continue;
            }
            let text = flatten(&key, &value);
            self.add(
                &key,
                &text.with_context(|| format!("{origin} takes a string or a number"))?,
                origin,
                Rank::File,
            );
        }
        Ok(())
    }

    /// An empty value counts as none, since that is how CI systems pass a variable that is not set.
    pub(super) fn add(&mut self, key: &str, text: &str, origin: String, rank: Rank) {
        if !text.trim().is_empty() && self.given.get(key).is_none_or(|given| given.rank < rank) {
            self.given.insert(key.into(), Given { text: text.trim().into(), origin, rank });
        }
    }

    /// Key by key, so that the environment can add a secret to the file's table.
    pub(super) fn merge_model(&mut self, name: String, table: Self) {
        let known = self.models.tables.entry(name).or_default();
        for (key, Given { text, origin, rank }) in table.given {
            known.add(&key, &text, origin, rank);
        }
    }

    pub(super) fn model(&self, name: &str) -> Option<&Self> {
        self.models.tables.get(name)
    }

    pub(super) fn model_names(&self) -> impl Iterator<Item = &String> {
        self.models.tables.keys()
    }

    pub(super) fn model_before_flag(&self) -> Option<&str> {
        self.models.before_flag.as_deref()
    }

    pub(super) fn is_flag(&self, key: &str) -> bool {
        self.given.get(key).is_some_and(|given| given.rank == Rank::Flag)
    }

    /// How the operator wrote the setting, if it is set.
    pub(super) fn origin(&self, key: &str) -> Option<&str> {
        self.given.get(key).map(|given| given.origin.as_str())
    }

    pub(super) fn text(&self, key: &str) -> Option<String> {
        debug_assert!(KEYS.contains(&key), "{key} is not listed");
        self.given.get(key).map(|given| given.text.clone())
    }

    /// `parse` says what it expected.
    pub(super) fn parsed<T, E: Display>(
        &self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> anyhow::Result<Option<T>> {
        debug_assert!(KEYS.contains(&key), "{key} is not listed");
        let parse = |given: &Given| {
            parse(&given.text).map_err(|why| match given.text.contains('@') {
                // It may be a URL with a password.
                true => anyhow!("{} cannot be used: {why}", given.origin),
                false => anyhow!("{} is {:?}: {why}", given.origin, given.text),
            })
        };
        self.given.get(key).map(parse).transpose()
    }

    /// From the setting itself, or from the file that its `_FILE` form names.
    pub(super) fn secret(&self, key: &str) -> anyhow::Result<Option<SecretString>> {
        debug_assert!(SECRETS.contains(&key), "{key} is not listed");
        match (self.given.get(key), self.given.get(&format!("{key}_file"))) {
            (Some(value), Some(file)) if value.rank == file.rank => {
                bail!("both {} and {} are set: keep one", value.origin, file.origin)
            }
            (value, Some(file)) if value.is_none_or(|value| value.rank < file.rank) => {
                Ok(Some(read(Path::new(&file.text)).context(file.origin.clone())?.trim().into()))
            }
            (value, _) => Ok(value.map(|value| value.text.as_str().into())),
        }
    }
}

fn known() -> impl Iterator<Item = String> {
    let files = SECRETS.iter().map(|key| format!("{key}_file"));
    KEYS.iter().chain(SECRETS).map(|key| (*key).to_owned()).chain(files)
}

/// The providers' own keys keep the names that every tool knows them by.
pub(super) fn variable(key: &str) -> String {
    let own = key.starts_with("anthropic_api_key") || key.starts_with("openai_api_key");
    format!("{}{}", if own { "" } else { "CONCLAVE_" }, key.to_ascii_uppercase())
}

fn nearest(key: &str) -> Option<String> {
    closest(key, known())
}

pub(super) fn closest(key: &str, known: impl Iterator<Item = String>) -> Option<String> {
    let distances = known.map(|known| (strsim::damerau_levenshtein(key, &known), known));
    distances.min().filter(|(distance, _)| *distance <= key.len() / 3).map(|(_, known)| known)
}

/// The value as it would stand in the environment.
pub(super) fn flatten(key: &str, value: &toml::Value) -> Option<String> {
    match (key, value) {
        ("credential_command", toml::Value::Array(_))
        | ("headers" | "pass_models", toml::Value::Table(_)) => serde_json::to_string(value).ok(),
        ("fallback_models", toml::Value::Array(items)) if items.is_empty() => Some("none".into()),
        (_, toml::Value::Array(items)) => {
            let between = if key == "headers" { "\n" } else { "," };
            items.iter().map(plain).collect::<Option<Vec<_>>>().map(|all| all.join(between))
        }
        _ => plain(value),
    }
}

fn plain(value: &toml::Value) -> Option<String> {
    match value {
        toml::Value::String(text) => Some(text.clone()),
        toml::Value::Array(_) | toml::Value::Table(_) => None,
        other => Some(other.to_string()),
    }
}

fn read(path: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("{} cannot be read", path.display()))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        bail!("{} is over the limit of 1 MiB for a settings file", path.display());
    }
    Ok(encoding::decode(&bytes).into_owned())
}

//! The operator's settings. A command reads only those that it needs, so it never opens a secret that is not its own.

mod budgets;
mod catalog;
mod console;
mod forges;
mod judge;
mod lists;
mod messages;
mod models;
mod policy;
mod rates;
mod seats;
mod service;
mod sources;
mod tables;
pub(crate) mod units;
mod vetting;

use std::path::{Path, PathBuf};

use anyhow::Context;
use conclave_core::change::Limits;

use self::policy::Loaded;
pub(crate) use self::sources::SettingsText;
use self::sources::Sources;
use crate::terminal;

/// As in `conclave.toml`. In the environment each is in capitals, after `CONCLAVE_`.
const KEYS: &[&str] = &[
    "allow_approvals",
    "anthropic_version",
    "base_url",
    "branches",
    "breaker_failures",
    "breaker_pause",
    "budget_organisation_day",
    "budget_organisation_month",
    "budget_repository_day",
    "budget_repository_month",
    "budget_review",
    "budgets",
    "bug_patterns",
    "cache",
    "cache_wait",
    "catch_up",
    "command_bots",
    "concurrency",
    "console_session",
    "console_url",
    "context_tokens",
    "credential_command",
    "credential_timeout",
    "database_connections",
    "drain_timeout",
    "fallback_models",
    "fix_loop_dispatch",
    "fix_loop_repository",
    "fix_loop_rounds",
    "fix_loop_warnings",
    "git_hosts",
    "gitea_url",
    "github_app_id",
    "github_url",
    "github_web_url",
    "github_write_gap",
    "grpc",
    "home",
    "http",
    "job_lease",
    "key_header",
    "labels",
    "log_format",
    "max_attempts",
    "max_backlog",
    "max_content_size",
    "max_diff_size",
    "max_files",
    "max_settings_size",
    "max_webhook_size",
    "message_deadline",
    "mirror_budget",
    "mode",
    "model",
    "model_timeout",
    "models",
    "nats_ca",
    "nats_cert",
    "nats_key",
    "nats_replicas",
    "on_incomplete",
    "osv_url",
    "pass_models",
    "policy",
    "price",
    "push_settle",
    "queue_window",
    "repositories",
    "retention",
    "retry_backoff",
    "review_deadline",
    "rpm",
    "server",
    "server_ca",
    "skip_bots",
    "skip_drafts",
    "skip_labels",
    "skip_repositories",
    "slack_channel",
    "slack_channels",
    "slack_url",
    "sso_addresses",
    "sso_groups",
    "sso_groups_header",
    "sso_repositories",
    "sso_scope",
    "sso_secret_header",
    "sso_user_header",
    "tls_cert",
    "tls_key",
    "tools",
    "tpm",
    "trivial_model",
];
/// Each also has a `_file` form.
const SECRETS: &[&str] = &[
    "anthropic_api_key",
    "api_key",
    "database_url",
    "fix_loop_secret",
    "fix_loop_url",
    "gitea_token",
    "github_app_key",
    "github_token",
    "headers",
    "judge_api_key",
    "nats_credentials",
    "nats_url",
    "openai_api_key",
    "slack_token",
    "sso_secret",
    "token",
    "webhook_secret",
    "webhook_secret_previous",
];

/// Below this, the instructions leave no room for code.
const MIN_CONTEXT_TOKENS: usize = 3_000;

pub(crate) struct Operator {
    sources: Sources,
    loaded: Loaded,
}

impl Operator {
    pub(crate) fn load(file: Option<&Path>) -> anyhow::Result<Self> {
        let operator = Self::read(file, &mut |warning| terminal::warn(&warning))?;
        let json = operator.sources.log_format()?;
        conclave_telemetry::logs::use_json(json == Some(true));
        Ok(operator)
    }

    /// The working directory is never searched for the file: a change could then name its own endpoint.
    pub(crate) fn read(file: Option<&Path>, warn: &mut dyn FnMut(String)) -> anyhow::Result<Self> {
        let mut operator = Self::of_environment(warn)?;
        let named = std::env::var_os("CONCLAVE_SETTINGS")
            .filter(|path| !path.is_empty())
            .map(PathBuf::from);
        let usual = || operator.usual_file().filter(|path| path.is_file());
        if let Some(path) = file.map(Path::to_owned).or(named).or_else(usual) {
            operator.add_file(SettingsText::read(path)?)?;
        }
        operator.warn_of_misspelt_passes(warn);
        Ok(operator)
    }

    fn of_environment(warn: &mut dyn FnMut(String)) -> anyhow::Result<Self> {
        let mut operator = Self { sources: Sources::default(), loaded: Loaded::default() };
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let environment = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
        operator.sources.add_environment(environment).into_iter().for_each(warn);
        operator.sources.add_models_variable()?;
        Ok(operator)
    }

    fn add_file(&mut self, file: SettingsText) -> anyhow::Result<()> {
        self.sources.add_file(&file)?;
        self.loaded.file = Some(file.path);
        Ok(())
    }

    /// Where `conclave.toml` is looked for if none is named.
    pub(crate) fn usual_file(&self) -> Option<PathBuf> {
        self.home().ok().map(|home| home.join("conclave.toml"))
    }

    pub(crate) fn set_flag(&mut self, key: &str, value: Option<&str>) {
        if let Some(value) = value {
            self.sources.add_flag(key, value);
        }
    }

    pub(crate) fn home(&self) -> anyhow::Result<PathBuf> {
        let usual = || dirs::data_local_dir().map(|folder| folder.join("conclave"));
        self.sources
            .text("home")
            .map(PathBuf::from)
            .or_else(usual)
            .context("there is no data folder: set CONCLAVE_HOME")
    }

    pub(crate) fn context_tokens(&self) -> anyhow::Result<Option<usize>> {
        self.sources.parsed("context_tokens", context_size)
    }

    pub(crate) fn concurrency(&self) -> anyhow::Result<usize> {
        Ok(self.sources.parsed("concurrency", units::count::<u16>)?.map_or(8, usize::from))
    }

    pub(crate) fn limits(&self) -> anyhow::Result<Limits> {
        let usual = Limits::default();
        Ok(Limits {
            diff_bytes: self
                .sources
                .parsed("max_diff_size", units::bytes)?
                .unwrap_or(usual.diff_bytes),
            files: self.sources.parsed("max_files", units::count)?.unwrap_or(usual.files),
            settings_bytes: self
                .sources
                .parsed("max_settings_size", units::bytes)?
                .unwrap_or(usual.settings_bytes),
            content_bytes: self
                .sources
                .parsed("max_content_size", units::bytes)?
                .unwrap_or(usual.content_bytes),
        })
    }
}

fn context_size(text: &str) -> Result<usize, String> {
    match units::count(text)? {
        tokens @ MIN_CONTEXT_TOKENS.. => Ok(tokens),
        _ => Err(format!("a review needs a context of at least {MIN_CONTEXT_TOKENS} tokens")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_setting_is_in_the_manual() {
        let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
        let manual: String =
            pages.filter_map(|page| std::fs::read_to_string(page.unwrap().path()).ok()).collect();
        for variable in KEYS.iter().chain(SECRETS).map(|key| sources::variable(key)) {
            assert!(manual.contains(&format!("`{variable}`")), "{variable} is on no page");
        }
    }
}

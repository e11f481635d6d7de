//! Finds wrong settings before they are needed. A fleet's roles often share one file, and a mistake in it
//! should show at once, not on the day that a model or a proxy is added.

use anyhow::Context;
use conclave_console::{Networks, PublicUrl};
use conclave_core::access::{Repositories, Scope};
use conclave_core::budget::{Kind, read_limit};
use tonic::transport::{Server, ServerTlsConfig};

use super::console::header_name;
use super::rates::cache_wait;
use super::seats::price;
use super::tables::model_name;
use super::{Operator, lists, units};
use crate::terminal;

impl Operator {
    /// Stops a role at the first wrong one.
    pub(crate) fn vetted(self) -> anyhow::Result<Self> {
        self.readings().into_iter().collect::<anyhow::Result<()>>()?;
        self.idle_tables().for_each(|warning| terminal::warn(&warning));
        Ok(self)
    }

    /// Of the models, their limits, the budgets and the console, whoever uses them. It opens no secret.
    pub(crate) fn readings(&self) -> Vec<anyhow::Result<()>> {
        let mut all = vec![
            self.reading("log_format", crate::telemetry::is_json),
            self.reading("breaker_failures", units::count::<u32>),
            self.reading("rpm", units::count::<u32>),
            self.reading("tpm", units::count::<u32>),
            self.reading("breaker_pause", units::span),
            self.reading("credential_timeout", units::span),
            self.reading("cache_wait", cache_wait),
            self.reading("pass_models", lists::pass_models),
            self.reading("trivial_model", model_name),
            self.reading("fallback_models", lists::models),
            self.reading("price", price),
            self.reading("command_bots", logins),
            self.reading("console_session", units::span),
            self.reading("console_url", str::parse::<PublicUrl>),
            self.reading("sso_addresses", str::parse::<Networks>),
            self.reading("sso_groups", str::parse::<conclave_console::Groups>),
            self.reading("sso_groups_header", header_name),
            self.reading("sso_repositories", str::parse::<Repositories>),
            self.reading("sso_scope", str::parse::<Scope>),
            self.reading("sso_secret_header", header_name),
            self.reading("sso_user_header", header_name),
        ];
        all.extend(
            Kind::ALL.map(|it| self.reading(&format!("budget_{}", it.as_str()), read_limit)),
        );
        all.extend([self.models().map(drop), self.budgets().map(drop)]);
        all
    }

    /// A misspelt name would leave the model that was meant without its limits.
    pub(crate) fn idle_tables(&self) -> impl Iterator<Item = String> {
        let used = self.model_names().unwrap_or_default();
        let is_idle = move |name: &&String| !used.is_empty() && !used.contains(name);
        self.0.model_names().filter(is_idle).map(|name| {
            format!("[models.{name:?}] has no effect, since no setting names that model: check its spelling")
        })
    }

    pub(crate) fn check_tls(&self) -> anyhow::Result<()> {
        let Some(identity) = self.tls_identity()? else { return Ok(()) };
        let server = Server::builder().tls_config(ServerTlsConfig::new().identity(identity));
        server
            .map(drop)
            .context("CONCLAVE_TLS_CERT and CONCLAVE_TLS_KEY must be a PEM certificate and its key")
    }

    fn reading<T, E: std::fmt::Display>(
        &self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> anyhow::Result<()> {
        self.0.parsed(key, parse).map(drop)
    }
}

fn logins(text: &str) -> Result<(), &'static str> {
    match text.split(',').any(|login| login.trim().contains(char::is_whitespace)) {
        true => Err("expected logins with commas between"),
        false => Ok(()),
    }
}

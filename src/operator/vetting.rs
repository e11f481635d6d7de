//! Finds wrong settings before they are needed. A fleet's roles often share one file, and a mistake in it
//! should show at once, not on the day that a model or a proxy is added.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Context;
use axum::http::HeaderName;
use conclave_console::{Groups, Networks, PublicUrl};
use conclave_core::access::{Repositories, Scope};
use conclave_core::budget::{Kind, read_limit};
use conclave_model::Price;
use tonic::transport::{Server, ServerTlsConfig};

use super::console::header_name;
use super::rates::cache_wait;
use super::seats::price;
use super::sources::Sources;
use super::tables::model_name;
use super::{Operator, lists, units};
use crate::terminal;

/// Gives each setting a method of its name that reads it, so that what is vetted is what is used.
macro_rules! vetted {
    ($($key:ident: $value:ty = $parse:expr,)+) => {
        impl Sources {
            $(pub(super) fn $key(&self) -> anyhow::Result<Option<$value>> {
                self.parsed(stringify!($key), $parse)
            })+

            fn read_each(&self) -> Vec<anyhow::Result<()>> {
                vec![$(self.$key().map(drop)),+]
            }
        }
    };
}

vetted! {
    log_format: bool = crate::telemetry::is_json,
    breaker_failures: u32 = units::count,
    rpm: u32 = units::count,
    tpm: u32 = units::count,
    breaker_pause: Duration = units::span,
    credential_timeout: Duration = units::span,
    cache_wait: Option<Duration> = cache_wait,
    pass_models: BTreeMap<String, String> = lists::pass_models,
    trivial_model: String = model_name,
    fallback_models: Vec<String> = lists::models,
    price: Price = price,
    console_session: Duration = units::span,
    console_url: PublicUrl = str::parse,
    sso_addresses: Networks = str::parse,
    sso_groups: Groups = str::parse,
    sso_groups_header: HeaderName = header_name,
    sso_repositories: Repositories = str::parse,
    sso_scope: Scope = str::parse,
    sso_secret_header: HeaderName = header_name,
    sso_user_header: HeaderName = header_name,
}

impl Operator {
    /// Stops a role at the first wrong one.
    pub(crate) fn vetted(self) -> anyhow::Result<Self> {
        self.readings().into_iter().collect::<anyhow::Result<()>>()?;
        self.idle_tables().for_each(|warning| terminal::warn(&warning));
        Ok(self)
    }

    /// Of the models, their limits, the budgets and the console, whoever uses them. It opens no secret.
    pub(crate) fn readings(&self) -> Vec<anyhow::Result<()>> {
        let mut all = self.sources.read_each();
        all.push(self.reading("command_bots", logins));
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
        self.sources.model_names().filter(is_idle).map(|name| {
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
        self.sources.parsed(key, parse).map(drop)
    }
}

fn logins(text: &str) -> Result<(), &'static str> {
    match text.split(',').any(|login| login.trim().contains(char::is_whitespace)) {
        true => Err("expected logins with commas between"),
        false => Ok(()),
    }
}

//! The console's settings.

use std::time::Duration;

use anyhow::bail;
use axum::http::HeaderName;
use conclave_console::{ConsoleConfig, Proxy};
use conclave_core::access::{Repositories, Scope};
use secrecy::ExposeSecret;

use super::Operator;

/// Anyone who can reach the console can try one secret after another.
const MIN_SECRET_BYTES: usize = 16;

impl Operator {
    pub(crate) fn console(&self) -> anyhow::Result<ConsoleConfig> {
        Ok(ConsoleConfig {
            url: self.0.parsed("console_url", str::parse)?,
            session: self.span("console_session", Duration::from_hours(12))?,
            proxy: self.proxy()?,
        })
    }

    fn proxy(&self) -> anyhow::Result<Option<Proxy>> {
        let header = |key| self.0.parsed(key, header_name);
        let addresses = self.0.parsed("sso_addresses", str::parse)?;
        let secret = self.0.secret("sso_secret")?;
        if secret.as_ref().is_some_and(|secret| secret.expose_secret().len() < MIN_SECRET_BYTES) {
            bail!("CONCLAVE_SSO_SECRET must be at least {MIN_SECRET_BYTES} characters long");
        }
        let user_header = match (
            header("sso_user_header")?,
            addresses.is_some() || secret.is_some(),
        ) {
            (Some(header), true) => header,
            (None, false) => {
                let needy = ["sso_scope", "sso_repositories", "sso_secret_header"];
                if let Some(origin) = needy.iter().find_map(|key| self.0.origin(key)) {
                    bail!("{origin} has no effect without a proxy: set CONCLAVE_SSO_USER_HEADER");
                }
                return Ok(None);
            }
            (None, true) => {
                bail!(
                    "set CONCLAVE_SSO_USER_HEADER to the header in which the proxy names the user"
                )
            }
            (Some(_), false) => bail!(
                "anyone could send CONCLAVE_SSO_USER_HEADER: \
                 set CONCLAVE_SSO_ADDRESSES or CONCLAVE_SSO_SECRET, so that the proxy is known"
            ),
        };
        let secret_header = header("sso_secret_header")?
            .unwrap_or(HeaderName::from_static("x-conclave-sso-secret"));
        if secret_header == user_header {
            bail!("CONCLAVE_SSO_SECRET_HEADER and CONCLAVE_SSO_USER_HEADER must be two headers");
        }
        Ok(Some(Proxy {
            user_header,
            addresses,
            secret,
            secret_header,
            scope: self.0.parsed("sso_scope", str::parse)?.unwrap_or(Scope::Read),
            repositories: self
                .0
                .parsed("sso_repositories", str::parse)?
                .unwrap_or_else(Repositories::all),
        }))
    }
}

pub(super) fn header_name(text: &str) -> Result<HeaderName, &'static str> {
    text.parse().or(Err("expected a header's name, such as X-Forwarded-User"))
}

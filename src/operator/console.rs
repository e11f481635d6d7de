//! The console's settings.

use std::time::Duration;

use anyhow::bail;
use axum::http::HeaderName;
use conclave_console::{ConsoleConfig, Grant, Proxy};
use conclave_core::access::{Repositories, Scope};
use secrecy::ExposeSecret;

use super::Operator;

/// Anyone who can reach the console can try one secret after another.
const MIN_SECRET_BYTES: usize = 16;

impl Operator {
    pub(crate) fn console(&self) -> anyhow::Result<ConsoleConfig> {
        Ok(ConsoleConfig {
            url: self.sources.console_url()?,
            session: self.sources.console_session()?.unwrap_or(Duration::from_hours(12)),
            proxy: self.proxy()?,
        })
    }

    fn proxy(&self) -> anyhow::Result<Option<Proxy>> {
        let addresses = self.sources.sso_addresses()?;
        let secret = self.sources.secret("sso_secret")?;
        if secret.as_ref().is_some_and(|secret| secret.expose_secret().len() < MIN_SECRET_BYTES) {
            bail!("CONCLAVE_SSO_SECRET must be at least {MIN_SECRET_BYTES} characters long");
        }
        let user_header = match (
            self.sources.sso_user_header()?,
            addresses.is_some() || secret.is_some(),
        ) {
            (Some(header), true) => header,
            (None, false) => {
                let needy = [
                    "sso_scope",
                    "sso_repositories",
                    "sso_secret_header",
                    "sso_groups",
                    "sso_groups_header",
                ];
                if let Some(origin) = needy.iter().find_map(|key| self.sources.origin(key)) {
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
        let secret_header = self
            .sources
            .sso_secret_header()?
            .unwrap_or(HeaderName::from_static("x-conclave-sso-secret"));
        if secret_header == user_header {
            bail!("CONCLAVE_SSO_SECRET_HEADER and CONCLAVE_SSO_USER_HEADER must be two headers");
        }
        let (groups_header, groups) =
            (self.sources.sso_groups_header()?, self.sources.sso_groups()?);
        if groups.is_some() && groups_header.is_none() {
            bail!(
                "set CONCLAVE_SSO_GROUPS_HEADER to the header in which the proxy lists the user's groups"
            );
        }
        if groups_header.as_ref().is_some_and(|it| [&user_header, &secret_header].contains(&it)) {
            bail!("CONCLAVE_SSO_GROUPS_HEADER must be a header of its own");
        }
        let scope = self.sources.sso_scope()?;
        let repositories = self.sources.sso_repositories()?;
        // Whoever maps groups to repositories does not mean everyone to see them all.
        let everyone =
            (groups.is_none() || scope.is_some() || repositories.is_some()).then(|| Grant {
                scope: scope.unwrap_or(Scope::Read),
                repositories: repositories.unwrap_or_else(Repositories::all),
            });
        Ok(Some(Proxy {
            user_header,
            addresses,
            secret,
            secret_header,
            groups_header,
            groups: groups.unwrap_or_default(),
            everyone,
        }))
    }
}

pub(super) fn header_name(text: &str) -> Result<HeaderName, &'static str> {
    text.parse().or(Err("expected a header's name, such as X-Forwarded-User"))
}

//! The settings of the forges, and of what is written to them.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{anyhow, bail};
use conclave_core::filters::Filters;
use conclave_core::posting::{Mode, Terms};
use conclave_forge::{Forges, Gitea, Github, GithubAuth, GithubSettings};
use conclave_store::Store;
use secrecy::SecretString;

use super::{Operator, units};
use crate::pacer::SharedPacer;

const GITHUB: &str = "https://github.com";

impl Operator {
    /// Those that the operator has set up.
    pub(crate) fn forges(&self, store: &Store) -> anyhow::Result<Forges> {
        let mut forges = Forges::default();
        let app_id = self.sources.parsed("github_app_id", units::count)?;
        let auth = match (
            app_id,
            self.sources.secret("github_app_key")?,
            self.sources.secret("github_token")?,
        ) {
            (Some(id), Some(key), _) => Some(GithubAuth::App { id, key }),
            (None, None, token) => token.map(GithubAuth::Token),
            _ => {
                bail!("a GitHub App needs both CONCLAVE_GITHUB_APP_ID and CONCLAVE_GITHUB_APP_KEY")
            }
        };
        if let Some(auth) = auth {
            forges.0.push(Arc::new(self.github(None, auth, store)?));
        }
        match (self.sources.text("gitea_url"), self.sources.secret("gitea_token")?) {
            (Some(url), token) => {
                let pacer = Arc::new(SharedPacer(store.clone()));
                forges
                    .0
                    .push(Arc::new(Gitea::new(&url, token, pacer).map_err(|why| anyhow!(why))?));
            }
            (None, Some(_)) => bail!("CONCLAVE_GITEA_TOKEN needs CONCLAVE_GITEA_URL"),
            (None, None) => {}
        }
        Ok(forges)
    }

    /// The one forge that a terminal uses for the repository `name`, and that repository's web address.
    ///
    /// `site` is where the user's words or the checkout's remote put it, such as `https://github.com`.
    pub(crate) fn forge_for(
        &self,
        site: Option<&str>,
        name: &str,
        store: &Store,
    ) -> anyhow::Result<(Forges, String)> {
        let mut known = self.forges(store)?.0;
        let has_github = known
            .iter()
            .any(|forge| forge.kind() == conclave_core::pull_request::ForgeKind::Github);
        if !has_github
            && (self.sources.text("github_url").is_some() || (known.is_empty() && site.is_none()))
        {
            let web_url =
                conclave_forge::Forge::web_url(&self.github(None, GithubAuth::Anonymous, store)?)
                    .to_owned();
            known.insert(0, Arc::new(self.github(None, personal_login(&web_url), store)?));
        }
        let forge = match (
            known
                .into_iter()
                .find(|forge| site.is_none_or(|site| is_same_host(forge.web_url(), site))),
            site,
        ) {
            (Some(forge), _) => forge,
            (None, site) => {
                let site = site.unwrap_or(GITHUB);
                let auth = personal_login(site);
                if matches!(auth, GithubAuth::Anonymous) && !is_same_host(site, GITHUB) {
                    bail!(
                        "nothing says what forge {site} is: set CONCLAVE_GITHUB_URL or CONCLAVE_GITEA_URL, and its token"
                    );
                }
                Arc::new(self.github(Some(site), auth, store)?)
            }
        };
        let url = format!("{}/{name}", forge.web_url());
        Ok((Forges(vec![forge]), url))
    }

    /// At `site`, or else where the settings say.
    fn github(
        &self,
        site: Option<&str>,
        auth: GithubAuth,
        store: &Store,
    ) -> anyhow::Result<Github> {
        let settings = GithubSettings {
            api_url: match (site, self.sources.text("github_url")) {
                (None, Some(url)) => url,
                (site, _) => Github::api_url_for(site.unwrap_or(GITHUB)),
            },
            web_url: site.map(Into::into).or_else(|| self.sources.text("github_web_url")),
            write_gap: self.span("github_write_gap", Duration::from_secs(1))?,
            auth,
        };
        Github::new(settings, Arc::new(SharedPacer(store.clone()))).map_err(|why| anyhow!(why))
    }

    pub(crate) fn terms(&self) -> anyhow::Result<Terms> {
        let modes =
            [("shadow", Mode::Shadow), ("advisory", Mode::Advisory), ("enforce", Mode::Enforce)];
        Ok(Terms {
            mode: self
                .sources
                .parsed("mode", |text| units::choice(text, &modes))?
                .unwrap_or_default(),
            allow_approvals: self
                .sources
                .parsed("allow_approvals", units::switch)?
                .unwrap_or(false),
            allow_incomplete: self
                .sources
                .parsed("on_incomplete", |text| {
                    units::choice(text, &[("block", false), ("allow", true)])
                })?
                .unwrap_or(false),
            terminal: None,
        })
    }

    /// Its items have commas between them.
    pub(super) fn list(&self, key: &'static str) -> Vec<String> {
        let text = self.sources.text(key).unwrap_or_default();
        text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()
    }

    pub(super) fn filters(&self) -> anyhow::Result<Filters> {
        Ok(Filters {
            repositories: self.sources.parsed("repositories", str::parse)?,
            skip_repositories: self.sources.parsed("skip_repositories", str::parse)?,
            branches: self.list("branches"),
            skip_drafts: self.sources.parsed("skip_drafts", units::switch)?.unwrap_or(false),
            skip_bots: self.sources.parsed("skip_bots", units::switch)?.unwrap_or(false),
            labels: self.list("labels"),
            skip_labels: self.list("skip_labels"),
        })
    }

    /// The secrets that a webhook may be signed with, and the limit of its size.
    pub(crate) fn webhooks(&self) -> anyhow::Result<(Vec<SecretString>, usize)> {
        let secrets = [
            self.sources.secret("webhook_secret")?,
            self.sources.secret("webhook_secret_previous")?,
        ];
        let is_set =
            |secret: &SecretString| !secrecy::ExposeSecret::expose_secret(secret).is_empty();
        let secrets = secrets.into_iter().flatten().filter(is_set).collect();
        Ok((secrets, self.sources.parsed("max_webhook_size", units::bytes)?.unwrap_or(25 << 20)))
    }
}

/// The token that a person or a CI job already has for `site`. None is ever sent to a host that is not its own.
fn personal_login(site: &str) -> GithubAuth {
    let variable =
        |name| std::env::var(name).ok().filter(|value: &String| !value.trim().is_empty());
    let own_site = variable("GITHUB_SERVER_URL")
        .or_else(|| variable("GH_HOST").map(|host| format!("https://{host}")));
    let is_own =
        own_site.as_deref().unwrap_or(GITHUB).trim_end_matches('/').eq_ignore_ascii_case(site);
    let from_gh = || {
        let mut gh = Command::new("gh");
        gh.args(["auth", "token", "--hostname", site.strip_prefix("https://")?])
            .stdin(Stdio::null());
        // gh would hand these out for any host.
        for name in ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"] {
            gh.env_remove(name);
        }
        String::from_utf8(gh.output().ok().filter(|output| output.status.success())?.stdout).ok()
    };
    let token = variable("GH_TOKEN")
        .or_else(|| variable("GITHUB_TOKEN"))
        .filter(|_| is_own)
        .or_else(from_gh);
    token.map_or(GithubAuth::Anonymous, |token| GithubAuth::Token(token.trim().into()))
}

/// A remote over SSH names a forge's host without its web port, so a port counts only where both have one.
fn is_same_host(one: &str, other: &str) -> bool {
    let host = |url: &str| {
        let authority = url
            .split_once("://")
            .map_or(url, |(_, rest)| rest)
            .split('/')
            .next()
            .unwrap_or_default();
        let (host, port) = authority
            .rsplit_once(':')
            .map_or((authority, None), |(host, port)| (host, Some(port.to_owned())));
        (host.to_ascii_lowercase(), port)
    };
    let (one, other) = (host(one), host(other));
    one.0 == other.0 && one.1.zip(other.1).is_none_or(|(one, other)| one == other)
}

//! The settings of Slack and of the fix loop.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use conclave_aggregator::messages::{Endpoint, FixLoop, Messenger, Receiver, Slack};
use conclave_core::access::repository_name;
use conclave_core::pull_request::ForgeKind;
use conclave_forge::{Forge, Forges};
use conclave_store::Store;
use secrecy::ExposeSecret;

use super::{Operator, units};

const SLACK: &str = "https://slack.com/api";
const EVENT_CHARS: usize = 100;

impl Operator {
    pub(crate) fn messenger(&self, store: &Store, forges: &Forges) -> anyhow::Result<Messenger> {
        Ok(Messenger {
            store: store.clone(),
            slack: self.slack()?,
            fix_loop: self.fix_loop(|| match forges.get(ForgeKind::Github) {
                Some(github) => Ok(Some(github.clone())),
                // A terminal's review of a local change has opened no forge.
                None => Ok(self.forges(store)?.get(ForgeKind::Github).cloned()),
            })?,
            patience: self.message_deadline()?,
            mode: self.terms()?.mode,
            policy: self.policy()?,
        })
    }

    /// Reads what [`Self::messenger`] does, with no store.
    pub(crate) fn check_messages(&self) -> anyhow::Result<()> {
        self.slack().and(self.fix_loop(|| Ok(None))).and(self.message_deadline()).map(drop)
    }

    pub(crate) fn dispatches(&self) -> bool {
        self.sources.origin("fix_loop_dispatch").is_some()
    }

    fn message_deadline(&self) -> anyhow::Result<Duration> {
        self.span("message_deadline", Duration::from_hours(24))
    }

    fn slack(&self) -> anyhow::Result<Option<Slack>> {
        let Some(token) = self.sources.secret("slack_token")? else { return Ok(None) };
        let url = self.sources.text("slack_url").unwrap_or_else(|| SLACK.into());
        let allowed = self.sources.text("slack_channels");
        let allowed = allowed.map(|list| list.split(',').map(|it| it.trim().into()).collect());
        let slack = Endpoint::new(&url, "CONCLAVE_SLACK_URL")
            .and_then(|api| Slack::new(api, token, self.sources.text("slack_channel"), allowed));
        slack.map(Some).map_err(|why| anyhow!(why))
    }

    fn fix_loop(
        &self,
        github: impl FnOnce() -> anyhow::Result<Option<Arc<dyn Forge>>>,
    ) -> anyhow::Result<Option<FixLoop>> {
        let event =
            self.sources.parsed("fix_loop_dispatch", |text| match text.chars().count() {
                ..=EVENT_CHARS => Ok(text.to_owned()),
                _ => Err(format!("expected an event type of at most {EVENT_CHARS} characters")),
            })?;
        let receiver = match (self.sources.secret("fix_loop_url")?, event) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => {
                bail!("both CONCLAVE_FIX_LOOP_URL and CONCLAVE_FIX_LOOP_DISPATCH are set: keep one")
            }
            (Some(url), None) => Receiver::Webhook {
                endpoint: Endpoint::new(url.expose_secret(), "CONCLAVE_FIX_LOOP_URL")
                    .map_err(|why| anyhow!(why))?,
                secret: (self.sources.secret("fix_loop_secret")?)
                    .filter(|secret| !secret.expose_secret().is_empty())
                    .context("CONCLAVE_FIX_LOOP_URL needs CONCLAVE_FIX_LOOP_SECRET to sign with")?,
            },
            (None, Some(event)) => Receiver::Dispatch {
                github: github()?,
                event,
                repository: self.sources.parsed("fix_loop_repository", repository_name)?,
            },
        };
        Ok(Some(FixLoop {
            receiver,
            rounds: self.sources.parsed("fix_loop_rounds", units::count)?.unwrap_or(3),
            warnings: self.sources.parsed("fix_loop_warnings", units::switch)?.unwrap_or(false),
        }))
    }
}

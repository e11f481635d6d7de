//! Tells Slack that a budget is nearly spent.

use conclave_core::time::Time;
use conclave_store::{Errand, Next, StoreError};
use serde_json::json;
use tokio::time::timeout;

use super::delivery::Undelivered;
use super::{Messenger, TERMINAL_PATIENCE};

impl Messenger {
    pub(super) async fn attempt_alert(&self, errand: Errand) -> Next {
        match self.alert(&errand.subject).await {
            Ok(()) => Next::Done,
            Err(Undelivered::Limited(until)) => {
                errand.wait_until(until.min(Time::now() + self.patience))
            }
            Err(Undelivered::Refused(why)) => {
                tracing::error!("a budget's alert is dropped: {why}");
                Next::Done
            }
            Err(failure) => Next::Failed(failure.to_string()),
        }
    }

    /// A terminal tries once, since it has shown the warning itself.
    pub(super) async fn flush_alerts(&self) -> Result<(), StoreError> {
        for subject in self.store.take_budget_alerts().await? {
            match timeout(TERMINAL_PATIENCE, self.alert(&subject)).await {
                Ok(Ok(())) => {}
                Ok(Err(why)) => tracing::warn!("a budget's alert was not sent: {why}"),
                Err(_) => tracing::warn!("a budget's alert was not sent: no answer came in time"),
            }
        }
        Ok(())
    }

    async fn alert(&self, subject: &str) -> Result<(), Undelivered> {
        let Some(slack) = &self.slack else { return Ok(()) };
        let Some(used) = self.store.budget_use(subject).await? else { return Ok(()) };
        let unnamed = |_| Undelivered::Refused("CONCLAVE_SLACK_CHANNEL is not set".into());
        let (channel, _) = slack.place(None).map_err(unnamed)?;
        let text = used.warning().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        slack.post((channel, None), text, json!({ "id": subject })).await
    }
}

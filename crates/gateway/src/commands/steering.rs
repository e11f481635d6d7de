//! `review`, `pause` and `resume`.

use conclave_core::command::Command;
use conclave_core::submission::Afresh;
use conclave_store::{Effect, Noted};

use super::{Step, Turn};
use crate::PlanError;

impl Turn<'_> {
    pub(super) async fn review(&self, afresh: &Afresh) -> Result<Step, PlanError> {
        let (store, id) = (&self.gateway.store, &self.noted.id);
        let pull_request = self.forge.pull_request(id).await?;
        if !pull_request.open {
            return Ok(Step::reply("This pull request is closed, so it is not reviewed."));
        }
        if let Some(reason) = self.gateway.config.filters.reason_to_refuse(&pull_request) {
            return Ok(Step::reply(format!("This pull request is not reviewed: {reason}.")));
        }
        // A first review does all the work anyway.
        if let Afresh::Passes(named) = afresh
            && let Some(review) = store.last_reviewed(id, true).await?
            && let Some(plan) = store.plan_of(&review).await?
        {
            let passes = plan.profile.passes.iter().map(|pass| pass.name.as_str());
            let passes: Vec<&str> = passes.filter(|pass| plan.is_on(pass)).collect();
            if !named.iter().all(|name| passes.contains(&name.as_str())) {
                let passes: String = passes.iter().map(|pass| format!(", `{pass}`")).collect();
                return Ok(Step::reply(format!(
                    "No such pass runs here. Write `/conclave review` alone, or with one of `full`{passes}."
                )));
            }
        }
        Ok(Step::Reply(String::new(), Effect::Review(afresh.clone())))
    }

    pub(super) fn switch(&self, effect: Effect) -> Step {
        // Webhooks can overtake each other.
        let overrules = |it: &&Noted| {
            [Command::Pause.name(), Command::Resume.name()].contains(&it.name.as_str())
                && it.order() > self.noted.order()
        };
        let reply = match effect {
            _ if self.past.iter().any(overrules) => {
                return Step::reply("Nothing was changed: a later `pause` or `resume` stands.");
            }
            Effect::Pause => {
                "Paused: new commits are not reviewed until `/conclave resume` or `/conclave review`."
            }
            _ => "Resumed: new commits are reviewed again.",
        };
        Step::Reply(reply.into(), effect)
    }
}

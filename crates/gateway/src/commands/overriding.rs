//! `override`, and who a comment's author is to the policy.

use conclave_checks::mask_text;
use conclave_core::command::{SURE_DIGITS, Sighting, own_words};
use conclave_core::dismissal::MAX_REASON_BYTES;
use conclave_core::policy::{Actor, Charter, Lift, Principal, Warrant};
use conclave_core::posting::Override;
use conclave_core::report::Action;
use conclave_core::time::Time;
use conclave_forge::{ForgeError, ReviewState};
use conclave_store::Effect;

use super::{Step, Turn};
use crate::PlanError;

impl Turn<'_> {
    pub(super) async fn override_check(
        &self,
        commit: Option<&str>,
        reason: &str,
    ) -> Result<Step, PlanError> {
        let (store, noted) = (&self.gateway.store, self.noted);
        let pull_request = self.forge.pull_request(&noted.id).await?;
        if !pull_request.open {
            return Ok(Step::reply(
                "This pull request is closed, so there is nothing to override.",
            ));
        }
        let mut reason = own_words(&mask_text(reason));
        reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
        let (warrant, doubt) = self.warrant(self.charter().overriders()).await?;
        if let Err(why) = warrant.check(Lift::Override, &pull_request.author, !reason.is_empty()) {
            return Ok(Step::Refuse(format!("Nothing was done: {why}.{doubt}")));
        }
        let (head, merge) = (&pull_request.head, pull_request.merge());
        let sighting = Sighting {
            head,
            noted_head: &store.noted_head(noted).await?,
            since: store.merging_since(&noted.id, &merge).await?.unwrap_or_else(Time::now),
            is_pushed_since: self.forge.has_moved_since(&noted.id, noted.comment).await?,
        };
        let short: String = head.chars().take(SURE_DIGITS).collect();
        if !sighting.was_seen(commit, noted.written) {
            return Ok(Step::Refuse(format!(
                "Nothing was done: the head is now `{short}`, which may not be the commit that you saw. \
                 If you mean that one, write `/conclave override {short} REASON`."
            )));
        }
        // It only adds a hint, so a failure here must not hold the override up.
        let reviews = self.forge.own_reviews(&noted.id).await.unwrap_or_default();
        let request = ReviewState::Submitted(Action::RequestChanges);
        let hint = match reviews.iter().any(|review| review.state == request) {
            true => {
                " If Conclave's request for changes stays, it may not dismiss it. Someone who may should."
            }
            false => "",
        };
        Ok(Step::Reply(
            format!(
                "Overridden: the check passes for `{short}` alone. The next push needs a review again.{hint}"
            ),
            Effect::Override(Override { who: noted.author.clone(), reason, merge }),
        ))
    }

    pub(super) fn charter(&self) -> Charter {
        self.gateway.config.policy.of(&self.noted.id.repo.name)
    }

    /// The forge is asked only about those who are `named`. The text says what it would not tell, if anything.
    pub(super) async fn warrant(
        &self,
        named: &[Principal],
    ) -> Result<(Warrant, String), PlanError> {
        let (repo, login) = (&self.noted.id.repo, &self.noted.author);
        let (mut principals, mut doubt) =
            (vec![Principal::Login(login.to_ascii_lowercase())], String::new());
        for principal in named.iter().filter(|_| !self.heard.author.is_bot) {
            let answer = match principal {
                Principal::Admin => self.forge.administers(repo, login).await,
                Principal::Team { organisation, name } => {
                    self.forge.is_in_team(repo, (organisation, name), login).await
                }
                _ => continue,
            };
            match answer {
                Err(ForgeError::Denied(why)) => {
                    doubt = format!(" Your access could not be checked: {why}")
                }
                answer => principals.extend(answer?.then(|| principal.clone())),
            }
        }
        let actor = Actor { name: login.clone(), principals };
        Ok((Warrant { actor, charter: self.charter() }, doubt))
    }
}

//! Carries out the commands in a pull request's comments, in the order they were written. The aggregator replies.

mod asking;
mod findings;
mod hearing;
mod overriding;
mod steering;

use std::collections::HashMap;
use std::time::Duration;

use conclave_checks::mask_text;
use conclave_core::audit::Kind;
use conclave_core::command::{Author, Command, HELP, Permit, Record, permit};
use conclave_core::job::ReviewId;
use conclave_core::policy::Lift;
use conclave_core::pull_request::CommentId;
use conclave_core::time::Time;
use conclave_forge::{Forge, ForgeError};
use conclave_queue::Notice;
use conclave_store::{Effect, Errand, ErrandKind, Next, Noted, Stage};

use self::hearing::Heard;
use crate::{Gateway, PlanError};

/// These two stand in place of a command's name.
const REFUSED: &str = "refused";
const FAILED: &str = "failed";
const TRIES_WHEN_REFUSED: u32 = 3;
/// About an hour, with the pauses between them. Later commands wait for as long.
const TRIES_WHEN_UNCLEAR: u32 = 20;
/// No review takes so long to end and be posted.
const LONGEST_WAIT: Duration = Duration::from_hours(48);

/// One command that is being carried out.
struct Turn<'a> {
    gateway: &'a Gateway,
    forge: &'a dyn Forge,
    /// As it is stored.
    noted: &'a Noted,
    heard: &'a Heard,
    /// The other commands on the pull request that have been acted on or refused.
    past: Vec<&'a Noted>,
}

/// What a command comes to.
enum Step {
    /// A review has to end first.
    Wait,
    Ignore,
    Refuse(String),
    /// An empty reply is a thumbs-up.
    Reply(String, Effect),
    /// The reply waits for a job, which the effect adds if it is not given.
    Await(Option<(ReviewId, u32)>, Effect),
}

impl Step {
    fn reply(text: impl Into<String>) -> Self {
        Self::Reply(text.into(), Effect::None)
    }
}

impl Gateway {
    pub(crate) async fn obey(&self, errand: Errand) -> Next {
        match self.obey_all(&errand).await {
            Ok(Some(at)) | Err(PlanError::Limited(at)) => errand.wait_until(at),
            Ok(None) => Next::Done,
            Err(error) => Next::Failed(error.to_string()),
        }
    }

    /// Returns when to look again, if a command has to wait.
    async fn obey_all(&self, errand: &Errand) -> Result<Option<Time>, PlanError> {
        let (mut heard, mut unread) = (HashMap::new(), Ok(()));
        for noted in self.store.commands(errand).await?.iter().filter(|it| it.stage == Stage::New) {
            match self.take_note(noted).await {
                Ok(command) => heard.extend(command.map(|command| (noted.hinted, command))),
                Err(error) => {
                    unread =
                        unread.and(self.give_up(errand, noted, noted.at(Stage::Done), error).await)
                }
            }
        }
        let (mut again, mut passed) = (None, Vec::<CommentId>::new());
        loop {
            let all = self.store.commands(errand).await?;
            let is_due = |it: &&Noted| {
                it.stage != Stage::New
                    && it.stage.errand() == Some(ErrandKind::Command)
                    && !passed.contains(&it.comment)
            };
            // An override waits for nothing, not even for a comment that cannot be read.
            let urgent = all.iter().filter(is_due).find(|it| it.name == Command::OVERRIDE);
            let next = || all.iter().find(is_due).filter(|_| unread.is_ok());
            let Some(noted) = urgent.or_else(next) else { return unread.map(|()| again) };
            match self.take_turn(noted, heard.remove(&noted.hinted), &all).await {
                Ok(None) => {}
                Ok(Some(waiting)) => {
                    again = again.or(Some(waiting.next_look(Time::now())));
                    // A question changes nothing, so nothing need wait behind it.
                    if waiting.name != Command::QUESTION {
                        return Ok(again);
                    }
                    passed.push(noted.comment);
                }
                Err(error) => {
                    let reason = mask_text(&error.to_string()).into_owned();
                    // Its author may be a stranger, who must not get a reply for each comment.
                    let is_told =
                        all.iter().any(|it| it.name == FAILED && it.author == noted.author);
                    let next = match is_told {
                        true => Noted { name: FAILED.into(), ..noted.at(Stage::Done) },
                        false => Noted {
                            name: FAILED.into(),
                            ..noted.owing(format!("This could not be carried out: {reason}"))
                        },
                    };
                    self.give_up(errand, noted, next, error).await?
                }
            }
        }
    }

    /// Returns the command if it has to wait.
    async fn take_turn(
        &self,
        noted: &Noted,
        heard: Option<Heard>,
        all: &[Noted],
    ) -> Result<Option<Noted>, PlanError> {
        if noted.stage == Stage::Blocked && self.store.is_in_flux(&noted.id).await? {
            return match noted.moved + LONGEST_WAIT < Time::now() {
                true => Err(PlanError::Final("the review that it waited for never ended".into())),
                false => Ok(Some(noted.clone())),
            };
        }
        // One that has waited is read again, since it may have been deleted.
        let heard = match heard {
            None => self.hear(noted).await?,
            heard => heard,
        };
        let (Some(heard), Some(forge)) = (heard, self.forge_to_obey(&noted.id)) else {
            let next = Noted { name: String::new(), ..noted.at(Stage::Done) };
            self.store.move_command(noted.stage, &next, Effect::None, Time::now()).await?;
            return Ok(None);
        };
        let past = all.iter().filter(|it| it.stage.errand() != Some(ErrandKind::Command)).collect();
        let turn = Turn { gateway: self, forge, noted, heard: &heard, past };
        let named = Noted { name: heard.command.name().into(), ..noted.clone() };
        let (next, effect) = match turn.take().await? {
            Step::Wait => (named.at(Stage::Blocked), Effect::None),
            Step::Ignore => (Noted { name: String::new(), ..noted.at(Stage::Done) }, Effect::None),
            Step::Refuse(reply) => {
                let entry = noted.entry(Kind::Refusal, Time::now());
                let entry = entry.with("command", &named.name).with("why", &reply);
                (Noted { name: REFUSED.into(), ..noted.owing(reply) }, Effect::Refuse(entry))
            }
            Step::Reply(reply, effect) => (named.owing(reply), effect),
            Step::Await(job, effect) => (Noted { job, ..named.at(Stage::Underway) }, effect),
        };
        let asked = if let Effect::Ask(review, _) = &effect { Some(review.clone()) } else { None };
        if self.store.move_command(noted.stage, &next, effect, Time::now()).await?
            && next.stage != Stage::Blocked
        {
            tracing::info!(pull_request = %noted.id, author = noted.author, command = next.name, "a comment has been acted on");
            self.hinted.notify_one();
        }
        if let Some(review) = asked {
            self.queue.notify(Notice::Planned(review)).await;
        }
        Ok((next.stage == Stage::Blocked).then_some(next))
    }

    /// Moves a command that keeps failing to `next`, so that it does not hold up the rest. Else returns the error.
    async fn give_up(
        &self,
        errand: &Errand,
        noted: &Noted,
        next: Noted,
        error: PlanError,
    ) -> Result<(), PlanError> {
        match &error {
            PlanError::Final(_) if errand.failures >= TRIES_WHEN_REFUSED => {}
            PlanError::Transient(_) | PlanError::Store(_)
                if errand.failures >= TRIES_WHEN_UNCLEAR => {}
            _ => return Err(error),
        }
        tracing::error!(pull_request = %noted.id, "a comment could not be acted on: {error}");
        self.store.move_command(noted.stage, &next, Effect::None, Time::now()).await?;
        Ok(())
    }
}

impl Turn<'_> {
    async fn take(&self) -> Result<Step, PlanError> {
        let command = &self.heard.command;
        let access = match self.heard.author.is_bot {
            true => Ok(false),
            false => self.forge.may_write(&self.noted.id.repo, &self.noted.author).await,
        };
        let (may_write, doubt) = match access {
            Err(ForgeError::Denied(why)) => {
                (false, format!(" Your access could not be checked: {why}"))
            }
            access => (access?, String::new()),
        };
        match permit(Author { may_write, ..self.heard.author }, command, self.record()) {
            Permit::Allow => {}
            Permit::Ignore => return Ok(Step::Ignore),
            Permit::Refuse(_) if command.name() == Command::OVERRIDE => {
                let who = self.charter().who_may(Lift::Override);
                return Ok(Step::Refuse(format!(
                    "Nothing was done: {who}, with write access.{doubt}"
                )));
            }
            Permit::Refuse(reply) => return Ok(Step::Refuse(reply + &doubt)),
        }
        match command {
            Command::Help => Ok(Step::reply(HELP)),
            Command::Unclear(reply) => Ok(Step::reply(reply)),
            Command::Review(afresh) => self.review(afresh).await,
            Command::Override { commit, reason } => {
                self.override_check(commit.as_deref(), reason).await
            }
            Command::Pause => Ok(self.switch(Effect::Pause)),
            Command::Resume => Ok(self.switch(Effect::Resume)),
            Command::Dismiss { finding, reason } => self.dismiss(finding.as_deref(), reason).await,
            Command::Dispute { finding, objection } => {
                self.dispute(finding.as_deref(), objection).await
            }
            Command::Question(text) => self.ask(text).await,
        }
    }

    fn record(&self) -> Record {
        let own =
            || self.past.iter().filter(|it| it.author.eq_ignore_ascii_case(&self.noted.author));
        Record {
            commands_of_author: own().count(),
            refusals_of_author: own().filter(|it| it.name == REFUSED).count(),
            refusals: self.past.iter().filter(|it| it.name == REFUSED).count(),
        }
    }
}

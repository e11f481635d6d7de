//! Replies to commands and questions, once each: a reply's marker names the comment that it answers.

use std::time::Duration;

use conclave_core::command::{Command, QUESTION_PASS, Question};
use conclave_core::finding::{DISPUTE_PASS, Verification};
use conclave_core::job::{Outcome, ReviewId};
use conclave_core::pull_request::{CommentId, PullRequestId};
use conclave_core::state::State;
use conclave_core::time::Time;
use conclave_forge::{Comment, ForgeError, ReviewState};
use conclave_store::{Effect, Errand, Next, Noted, Sought, Stage};

use crate::Aggregator;
use crate::posting::Trouble;
use crate::render::reply;

/// A question's review has ended, so no deadline of that bounds it.
const LONGEST_QUESTION: Duration = Duration::from_hours(2);
const LONGEST_OWED: Duration = Duration::from_hours(24);
const TRIES_WHEN_DENIED: u32 = 3;
/// A refusal can be a race with a poster, so it is not taken at its word at once.
const TRIES_WHEN_REFUSED: u32 = 8;

impl Aggregator {
    pub(crate) async fn send_replies(&self, errand: Errand) -> Next {
        match self.send_all(&errand).await {
            Ok(None) => Next::Done,
            Ok(Some(at)) | Err(Trouble::Forge(ForgeError::Limited { until: at })) => {
                errand.wait_until(at)
            }
            Err(trouble) => Next::Failed(trouble.to_string()),
        }
    }

    /// Returns when to look again, if something has to wait.
    async fn send_all(&self, errand: &Errand) -> Result<Option<Time>, Trouble> {
        let mut again = None;
        for mut noted in self.store.commands(errand).await? {
            if noted.stage == Stage::Underway {
                let Some(next) = self.outcome_of(&noted).await? else {
                    again = again.into_iter().chain([noted.next_look(Time::now())]).min();
                    continue;
                };
                if !self.store.move_command(noted.stage, &next, Effect::None, Time::now()).await? {
                    return Err(Trouble::Overtaken);
                }
                noted = Noted { moved: Time::now(), ..next };
            }
            if noted.stage == Stage::Owed {
                let send = self.send_reply(errand, &noted);
                // On Gitea, a reply in a thread would publish a review that is being posted.
                let sent = match noted.comment {
                    CommentId::BesideDiff(_) => Some(send.await),
                    CommentId::InThread(_) => {
                        self.store.between_posts(errand, self.errand_lease(), send).await?
                    }
                };
                let Some(sent) = sent else { return Ok(Some(noted.next_look(Time::now()))) };
                match sent {
                    Err(Trouble::Forge(error)) if gives_up(&error, errand, &noted) => {
                        tracing::error!(pull_request = %noted.id, "a reply could not be posted: {error}")
                    }
                    sent => sent?,
                }
                self.store
                    .move_command(noted.stage, &noted.at(Stage::Done), Effect::None, Time::now())
                    .await?;
            }
        }
        Ok(again)
    }

    /// What becomes of a dispute or a question. `None` while its job is open.
    async fn outcome_of(&self, noted: &Noted) -> Result<Option<Noted>, Trouble> {
        let (review, round) = noted.job.clone().unwrap_or_default();
        let is_dispute = noted.name == Command::DISPUTE;
        let pass = if is_dispute { DISPUTE_PASS } else { QUESTION_PASS };
        let outcome = match self.store.sought(&review, pass, round).await? {
            Sought::Ended(outcome) => outcome,
            Sought::Open if is_dispute || Time::now() < noted.moved + LONGEST_QUESTION => {
                return Ok(None);
            }
            Sought::Open => None,
        };
        let outcome = outcome.as_deref();
        if !is_dispute {
            self.store.drop_question(&review, round).await?;
            return Ok(Some(noted.owing(match outcome.and_then(Question::answer) {
                Some(answer) => format!("{}{answer}", self.caveat(&review).await?),
                None => format!(
                    "This question could not be answered: {}. Ask again to have another try.",
                    failure(outcome)
                ),
            })));
        }
        let verdict = outcome.and_then(|it| it.verdicts.first());
        let state = self.store.review(&review).await?.map(|it| it.state);
        Ok(Some(match verdict.map(|it| (it.verdict, &it.reason)) {
            Some((Verification::Refuted, why)) => noted.owing(format!("**Withdrawn.** {why}")),
            Some((Verification::Confirmed, why)) => {
                noted.owing(format!("**Upheld** by a fresh reviewer. {why}"))
            }
            Some((_, why)) => noted
                .owing(format!("**Upheld**, since a fresh reviewer could not refute it. {why}")),
            // A push cut it short, so it is made again on the next review.
            None if state == Some(State::Superseded) => {
                Noted { job: None, ..noted.at(Stage::Blocked) }
            }
            None => noted.owing(format!(
                "The dispute was not judged, so the finding stands: {}.",
                failure(outcome)
            )),
        }))
    }

    /// Says so if the pull request has moved on from the code that an answer was given from.
    async fn caveat(&self, review: &ReviewId) -> Result<String, Trouble> {
        let old =
            self.store.post(review).await?.filter(|it| !it.is_current && it.replaced_by.is_none());
        let head = old.map(|post| post.destination.head.chars().take(7).collect::<String>());
        Ok(head
            .map(|head| format!("As of `{head}`, which is not the newest commit:\n\n"))
            .unwrap_or_default())
    }

    /// It looks before it writes, so it can follow a crash or a lost answer. A deleted comment gets no reply.
    async fn send_reply(&self, errand: &Errand, noted: &Noted) -> Result<(), Trouble> {
        let (id, forge) = (&noted.id, self.forge(&noted.id.repo)?);
        if noted.reply.is_empty() {
            match forge.acknowledge(id, noted.comment).await {
                Err(ForgeError::Denied(_) | ForgeError::Refused(_) | ForgeError::NotFound(_)) => {}
                acknowledged => return Ok(acknowledged?),
            }
        }
        let has_it = |comments: &[Comment]| comments.iter().any(|it| it.id == noted.comment);
        let (thread, comments, answered) = match noted.comment {
            CommentId::BesideDiff(number) => {
                (None, forge.comments(id).await?, format!("comment/{number}"))
            }
            CommentId::InThread(number) => {
                let thread = forge.threads(id).await?.into_iter().find(|it| has_it(&it.comments));
                let comments = thread.as_ref().map(|it| it.comments.clone()).unwrap_or_default();
                (thread, comments, format!("thread/{number}"))
            }
        };
        let marker = format!("<!-- conclave:reply {answered} -->");
        if !has_it(&comments) || comments.iter().any(|it| it.is_own && it.body.contains(&marker)) {
            return Ok(());
        }
        if !self.store.holds_errand(errand).await? {
            return Err(Trouble::Overtaken);
        }
        let body = reply(
            if noted.reply.is_empty() { "A review has been started." } else { &noted.reply },
            &marker,
        );
        let Some(thread) = &thread else { return Ok(forge.say(id, &body).await?) };
        let replied = forge.reply(id, thread, &body).await;
        if matches!(replied, Err(ForgeError::Refused(_))) && self.clear_the_way(errand, id).await? {
            return Err(ForgeError::Unclear("a pending review was in the way".into()).into());
        }
        Ok(replied?)
    }

    /// No post is under way, so a pending review is one that a dead poster left. Returns whether there was one.
    async fn clear_the_way(&self, errand: &Errand, id: &PullRequestId) -> Result<bool, Trouble> {
        let forge = self.forge(&id.repo)?;
        let reviews = forge.own_reviews(id).await?;
        let Some(stray) = reviews.iter().find(|it| it.state == ReviewState::Pending) else {
            return Ok(false);
        };
        if !self.store.is_between_posts(errand).await? {
            return Err(Trouble::Overtaken);
        }
        forge.delete_pending(id, stray.id).await?;
        Ok(true)
    }
}

fn failure(outcome: Option<&Outcome>) -> &str {
    match outcome {
        None => "no worker finished it",
        Some(Outcome { no_model: true, .. }) => "the worker has no model",
        Some(Outcome { failure: Some(failure), .. }) => failure.reason.trim_end_matches('.'),
        Some(_) => "the model gave no answer",
    }
}

fn gives_up(error: &ForgeError, errand: &Errand, noted: &Noted) -> bool {
    match error {
        ForgeError::Limited { .. } | ForgeError::Unclear(_) => {
            noted.moved + LONGEST_OWED < Time::now()
        }
        ForgeError::Refused(_) => errand.failures >= TRIES_WHEN_REFUSED,
        ForgeError::Denied(_) | ForgeError::NotFound(_) => errand.failures >= TRIES_WHEN_DENIED,
    }
}

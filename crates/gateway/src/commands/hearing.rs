//! Reads a comment from the forge, and finds out whether it is meant for the reviewer.

use std::time::Duration;

use conclave_core::command::{Author, Command, FindingThread};
use conclave_core::posting::{Mode, marked_finding};
use conclave_core::pull_request::{CommentId, PullRequestId};
use conclave_core::time::Time;
use conclave_forge::{Comment, Forge, Thread};
use conclave_store::{Effect, Errand, Next, Noted, Stage};

use super::TRIES_WHEN_UNCLEAR;
use crate::{Gateway, PlanError};

/// The store remembers a comment for longer, so none that a search finds has been forgotten.
const OLDEST_REPLY: Duration = Duration::from_hours(3 * 24);

pub(super) struct Heard {
    pub command: Command,
    pub comment: Comment,
    /// Their access has not been asked for yet.
    pub author: Author,
    /// If it is in a finding's thread: the fingerprint, and the comments before it.
    pub thread: Option<(String, Thread)>,
}

impl Gateway {
    /// `None` where comments are left alone.
    pub(super) fn forge_to_obey(&self, id: &PullRequestId) -> Option<&dyn Forge> {
        let config = &self.config;
        let obeys = config.terms_for(&id.repo.name).mode != Mode::Shadow
            && config.filters.cover(&id.repo.name);
        config.forges.get(id.repo.forge).filter(|_| obeys).map(AsRef::as_ref)
    }

    /// Notes the replies on a pull request whose webhook named none of them.
    pub(crate) async fn find_replies(&self, errand: Errand) -> Next {
        let Ok(id) = serde_json::from_str::<PullRequestId>(&errand.subject) else {
            return Next::Done;
        };
        // In shadow mode too, so that what was written then is not obeyed afterwards.
        let forge = self.config.forges.get(id.repo.forge);
        let Some(forge) = forge.filter(|_| self.config.filters.cover(&id.repo.name)) else {
            return Next::Done;
        };
        let find = async {
            let (threads, now) = (forge.threads(&id).await?, Time::now());
            let comments = threads.iter().flat_map(|thread| &thread.comments);
            let recent = comments.filter(|it| !it.is_own && now < it.written + OLDEST_REPLY);
            let recent: Vec<CommentId> = recent.map(|it| it.id).collect();
            Ok(self.store.note_comments(&id, &recent, now).await?)
        };
        match find.await {
            Ok(()) => self.commented.notify_one(),
            Err(PlanError::Limited(until)) => return errand.wait_until(until),
            Err(error) if errand.failures < TRIES_WHEN_UNCLEAR => {
                return Next::Failed(error.to_string());
            }
            Err(error) => {
                tracing::error!(pull_request = %id, "its threads cannot be read: {error}")
            }
        }
        Next::Done
    }

    /// Reads a new comment, and gives its command a place in the order.
    pub(super) async fn take_note(&self, noted: &Noted) -> Result<Option<Heard>, PlanError> {
        let heard = self.hear(noted).await?;
        let next = match &heard {
            None => noted.at(Stage::Done),
            Some(Heard { comment, command, .. }) => Noted {
                // It goes before the others, so its name is needed early.
                name: Some(command.name())
                    .filter(|it| *it == Command::OVERRIDE)
                    .unwrap_or_default()
                    .into(),
                comment: comment.id,
                written: comment.written,
                author: comment.author.login.clone(),
                seen: self.store.last_reviewed(&noted.id, false).await?,
                ..noted.at(Stage::Heard)
            },
        };
        self.store.move_command(noted.stage, &next, Effect::None, Time::now()).await?;
        Ok(heard)
    }

    /// `None` if the comment is gone, or asks nothing of the reviewer.
    pub(super) async fn hear(&self, noted: &Noted) -> Result<Option<Heard>, PlanError> {
        let Some(forge) = self.forge_to_obey(&noted.id) else { return Ok(None) };
        let Some(comment) = forge.comment(&noted.id, noted.comment).await? else { return Ok(None) };
        let login = &comment.author.login;
        let author = Author {
            is_reviewer: comment.is_own,
            is_bot: comment.author.is_bot,
            is_listed: self.config.command_bots.iter().any(|bot| bot.eq_ignore_ascii_case(login)),
            may_write: false,
        };
        if !author.is_heard() {
            return Ok(None);
        }
        let thread = match comment.id {
            CommentId::BesideDiff(_) => None,
            CommentId::InThread(_) => forge
                .threads(&noted.id)
                .await?
                .into_iter()
                .find_map(|it| of_finding(it, comment.id)),
        };
        let setting = thread.as_ref().map(|(_, Thread { comments, .. })| FindingThread {
            reviewer: &comments[0].author.login,
            reviewer_spoke_last: comments
                .iter()
                .rfind(|it| it.author.login != *login)
                .is_some_and(|it| it.is_own),
        });
        let command = Command::parse(&comment.body, setting);
        Ok(command.map(|command| Heard { command, comment, author, thread }))
    }
}

/// On Gitea, all comments on one line are one thread. So it starts at the last finding before the comment.
fn of_finding(mut thread: Thread, comment: CommentId) -> Option<(String, Thread)> {
    thread.comments.truncate(thread.comments.iter().position(|it| it.id == comment)?);
    let marked = |it: &Comment| marked_finding(&it.body).filter(|_| it.is_own).map(str::to_owned);
    let (start, fingerprint) = thread
        .comments
        .iter()
        .enumerate()
        .rev()
        .find_map(|(index, it)| Some((index, marked(it)?)))?;
    thread.comments.drain(..start);
    Some((fingerprint, thread))
}

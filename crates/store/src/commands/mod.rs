//! Commands in comments. Each moves on by a compare-and-set on its stage, in the transaction that carries it out.

mod steering;

use conclave_core::audit::{Entry, Kind};
use conclave_core::job::{Brief, Dossier, ReviewId};
use conclave_core::posting::Override;
use conclave_core::pull_request::{CommentId, PullRequestId};
use conclave_core::submission::Afresh;
use conclave_core::time::Time;
use sqlx::Row;
use sqlx::any::AnyRow;

pub(crate) use self::steering::take_order;
use crate::errands::{Errand, ErrandKind, ask};
use crate::pull_requests::{key, to_json};
use crate::{Result, Store, Tx, audit, questions, small};

/// A comment that may hold a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Noted {
    pub id: PullRequestId,
    /// Gitea's webhook does not say which kind a comment is, so only `comment` is sure, once it has been read.
    pub hinted: CommentId,
    pub comment: CommentId,
    pub stage: Stage,
    /// When it reached its stage.
    pub moved: Time,
    pub written: Time,
    pub author: String,
    /// Of its command, once that has been acted on or refused.
    pub name: String,
    /// The review whose ids its author saw.
    pub seen: Option<ReviewId>,
    /// The review and the round of its dispute's or its question's job.
    pub job: Option<(ReviewId, u32)>,
    /// Markdown, not yet made inert. An empty one is a thumbs-up.
    pub reply: String,
}

/// The names are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// It has not been read.
    New,
    /// It holds a command, which waits for its turn.
    Heard,
    /// It waits for a review to end.
    Blocked,
    /// It waits for its job.
    Underway,
    /// Only its reply is left.
    Owed,
    Done,
}

/// What a command does to the store.
pub enum Effect {
    None,
    Review(Afresh),
    Pause,
    Resume,
    Override(Override),
    /// It was refused, which is only recorded.
    Refuse(Entry),
    /// Adds a question's job to a review.
    Ask(ReviewId, Box<(Dossier, Brief)>),
}

impl Stage {
    const ALL: [Self; 6] =
        [Self::New, Self::Heard, Self::Blocked, Self::Underway, Self::Owed, Self::Done];

    fn as_str(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Heard => "heard",
            Self::Blocked => "blocked",
            Self::Underway => "underway",
            Self::Owed => "owed",
            Self::Done => "done",
        }
    }

    /// The errand that takes a command on from here.
    pub fn errand(self) -> Option<ErrandKind> {
        match self {
            Self::New | Self::Heard | Self::Blocked => Some(ErrandKind::Command),
            Self::Underway | Self::Owed => Some(ErrandKind::Reply),
            Self::Done => None,
        }
    }
}

impl Noted {
    /// Sorts as the comments were written. A forge's times are whole seconds.
    pub fn order(&self) -> (Time, u64) {
        let (CommentId::BesideDiff(number) | CommentId::InThread(number)) = self.comment;
        (self.written, number)
    }

    /// When to look again at what it waits for. The pauses grow with the wait.
    pub fn next_look(&self, now: Time) -> Time {
        Time(now.0 + ((now.0 - self.moved.0) / 10).clamp(100, 3_000))
    }

    /// For the audit log.
    pub fn entry(&self, kind: Kind, now: Time) -> Entry {
        Entry::new(kind, &self.author, &self.id.to_string(), now).in_repository(&self.id.repo.name)
    }

    pub fn at(&self, stage: Stage) -> Self {
        Self { stage, ..self.clone() }
    }

    pub fn owing(&self, reply: impl Into<String>) -> Self {
        Self { reply: reply.into(), ..self.at(Stage::Owed) }
    }
}

impl Store {
    /// Has those of the comments read that are not known yet.
    pub async fn note_comments(
        &self,
        id: &PullRequestId,
        comments: &[CommentId],
        now: Time,
    ) -> Result<()> {
        let mut tx = self.begin().await?;
        note(&mut tx, &self.runner, id, comments, now).await?;
        Ok(tx.commit().await?)
    }

    /// The commands of the errand's pull request, and the comments not yet read, in the order they were written.
    pub async fn commands(&self, errand: &Errand) -> Result<Vec<Noted>> {
        let query = sqlx::query(
            "SELECT id, comment, stage, moved_at, written_at, author, name, seen_review, job_review, job_round, reply, hinted
             FROM commands WHERE runner = $1 AND pull_request = $2 AND (stage <> 'done' OR name <> '')",
        );
        let rows = query.bind(&self.runner).bind(&errand.subject).fetch_all(&self.pool).await?;
        let mut commands = rows.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        commands.sort_by_key(Noted::order);
        Ok(commands)
    }

    /// Stores `next` and has its effect. Returns `false`, and changes nothing, if the command has left the stage `from`.
    pub async fn move_command(
        &self,
        from: Stage,
        next: &Noted,
        effect: Effect,
        now: Time,
    ) -> Result<bool> {
        let (mut tx, id, mut job) = (self.begin().await?, &next.id, next.job.clone());
        match effect {
            Effect::None => {}
            Effect::Review(afresh) => self.order_review(&mut tx, id, afresh, now).await?,
            Effect::Pause | Effect::Resume => {
                let paused = matches!(effect, Effect::Pause);
                self.pause(&mut tx, id, paused, now).await?;
                let kind = if paused { Kind::Pause } else { Kind::Resume };
                audit::record(&mut tx, &next.entry(kind, now)).await?
            }
            Effect::Override(made) => self.put_override(&mut tx, id, &made, now).await?,
            Effect::Refuse(entry) => audit::record(&mut tx, &entry).await?,
            Effect::Ask(review, task) => {
                let round = questions::add(&mut tx, &review, &task.0, &task.1, now).await?;
                job = Some((review, round));
            }
        }
        let (job_review, job_round) = job.unwrap_or_default();
        let moved = sqlx::query(
            "UPDATE commands SET moved_at = CASE WHEN stage = $5 THEN moved_at ELSE $6 END, stage = $5, written_at = $7,
                 author = $8, name = $9, seen_review = $10, job_review = $11, job_round = $12, reply = $13, comment = $14
             WHERE runner = $1 AND pull_request = $2 AND hinted = $3 AND stage = $4",
        )
        .bind(&self.runner)
        .bind(key(id))
        .bind(to_json(&next.hinted))
        .bind(from.as_str())
        .bind(next.stage.as_str())
        .bind(now.0)
        .bind(next.written.0)
        .bind(next.author.replace('\0', ""))
        .bind(&next.name)
        .bind(next.seen.clone().unwrap_or_default().0)
        .bind(job_review.0)
        .bind(i64::from(job_round))
        .bind(if next.stage == Stage::Done { String::new() } else { next.reply.replace('\0', "") })
.bind(to_json(&next.comment));
        if moved.execute(&mut *tx).await?.rows_affected() == 0 {
            return Ok(tx.rollback().await.map(|()| false)?);
        }
        if let Some(kind) = next.stage.errand().filter(|kind| Some(*kind) != from.errand()) {
            ask(&mut *tx, &self.runner, kind, &key(id), now).await?;
        }
        tx.commit().await?;
        Ok(true)
    }

    /// Whether the errand is still this process's.
    pub async fn holds_errand(&self, errand: &Errand) -> Result<bool> {
        self.holds(&self.pool, errand).await
    }
}

pub(crate) async fn note(
    tx: &mut Tx,
    runner: &str,
    id: &PullRequestId,
    comments: &[CommentId],
    now: Time,
) -> Result<()> {
    let mut added = 0;
    for comment in comments {
        let query = sqlx::query(
            "INSERT INTO commands (runner, pull_request, hinted, comment, id, moved_at, head) VALUES ($1, $2, $3, $3, $4, $5,
                 COALESCE((SELECT COALESCE(NULLIF(hinted_head, ''), head) FROM pull_requests WHERE runner = $1 AND key = $2), ''))
             ON CONFLICT DO NOTHING",
        );
        let query = query.bind(runner).bind(key(id)).bind(to_json(comment)).bind(to_json(id));
        added += query.bind(now.0).execute(&mut **tx).await?.rows_affected();
    }
    match added {
        0 => Ok(()),
        _ => ask(&mut **tx, runner, ErrandKind::Command, &key(id), now).await,
    }
}

fn read(row: AnyRow) -> Result<Noted> {
    let undecodable = |error: serde_json::Error| sqlx::Error::Decode(error.into());
    let review = |column: usize| {
        row.try_get::<String, _>(column).map(|id| (!id.is_empty()).then_some(ReviewId(id)))
    };
    let stage: &str = row.try_get(2)?;
    Ok(Noted {
        id: serde_json::from_str(row.try_get(0)?).map_err(undecodable)?,
        hinted: serde_json::from_str(row.try_get(11)?).map_err(undecodable)?,
        comment: serde_json::from_str(row.try_get(1)?).map_err(undecodable)?,
        // A stage of a later release is left to that.
        stage: Stage::ALL.into_iter().find(|it| it.as_str() == stage).unwrap_or(Stage::Done),
        moved: Time(row.try_get(3)?),
        written: Time(row.try_get(4)?),
        author: row.try_get(5)?,
        name: row.try_get(6)?,
        seen: review(7)?,
        job: review(8)?.zip(Some(small(row.try_get(9)?))),
        reply: row.try_get(10)?,
    })
}

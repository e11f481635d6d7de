//! The messages that a review owes to Slack and the fix loop, and the count of that loop's rounds.
//!
//! Whoever concludes a review may not know what the operator has set up, so it asks for an errand for
//! every message that the profile allows. The errand's handler decides whether there is anything to send.

use std::time::Duration;

use conclave_core::job::ReviewId;
use conclave_core::plan::Plan;
use conclave_core::profile::Channel;
use conclave_core::report::Report;
use conclave_core::sealed::Sealed;
use conclave_core::state::State;
use conclave_core::time::Time;

use crate::advance::{self, Locked};
use crate::{ErrandKind, Result, Store, Tx, documents, errands, small};

/// A loop that has had no round for this long starts again.
const LOOP_MEMORY: Duration = Duration::from_hours(90 * 24);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageKind {
    /// Findings for the fix loop.
    HandOff,
    /// In the contract's thread.
    Reply,
    /// That blockers stand.
    Alert,
    /// That the fix loop has had all its rounds.
    Capped,
}

/// A message that a review may owe.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owed {
    pub review: ReviewId,
    pub kind: MessageKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Sent,
    Dropped,
}

impl MessageKind {
    const ALL: [Self; 4] = [Self::HandOff, Self::Reply, Self::Alert, Self::Capped];

    /// The names are part of the stored format, and of the messages' ids.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::HandOff => "fix",
            Self::Reply => "reply",
            Self::Alert => "alert",
            Self::Capped => "capped",
        }
    }

    fn errand(self) -> ErrandKind {
        if self == Self::HandOff { ErrandKind::FixLoop } else { ErrandKind::Slack }
    }
}

impl Owed {
    /// From its errand's subject. `None` for a kind of a later release.
    pub fn named(subject: &str) -> Option<Self> {
        let (review, kind) = subject.rsplit_once('/')?;
        let kind = MessageKind::ALL.into_iter().find(|known| known.as_str() == kind)?;
        Some(Self { review: ReviewId(review.into()), kind })
    }

    fn subject(&self) -> String {
        format!("{}/{}", self.review, self.kind.as_str())
    }
}

/// Called whenever a review is concluded, or concluded afresh after a decision or a retry.
pub(crate) async fn concluded(
    tx: &mut Tx,
    review: &Locked,
    report: &Report,
    plan: &Plan,
    now: Time,
) -> Result<()> {
    let is_held = report.pull_request.as_ref().is_some_and(|it| it.held.is_some());
    if is_held || matches!(report.state, State::Cancelled | State::Superseded) {
        return Ok(());
    }
    let lists = |channel| plan.profile.messages.contains(&channel);
    for (kind, is_due) in [
        (MessageKind::HandOff, lists(Channel::FixLoop)),
        (MessageKind::Reply, lists(Channel::Slack)),
        (MessageKind::Alert, lists(Channel::Slack) && !report.blocking.is_empty()),
    ] {
        if is_due {
            owe(tx, review, kind, now).await?;
        }
    }
    Ok(())
}

async fn owe(tx: &mut Tx, review: &Locked, kind: MessageKind, now: Time) -> Result<()> {
    let subject = Owed { review: review.id.clone(), kind }.subject();
    errands::ask(&mut **tx, &review.runner, kind.errand(), &subject, now).await
}

impl Store {
    /// For a terminal, which sends its own review's messages and takes no lease on them.
    pub async fn owed(&self) -> Result<Vec<Owed>> {
        let query = sqlx::query_scalar(
            "SELECT subject FROM errands WHERE runner = $1 AND kind IN ('fix-loop', 'slack') ORDER BY 1",
        );
        let subjects: Vec<String> = query.bind(&self.runner).fetch_all(&self.pool).await?;
        Ok(subjects.iter().filter_map(|subject| Owed::named(subject)).collect())
    }

    /// Ends what [`Self::owed`] listed.
    pub async fn discharge(&self, owed: &Owed) -> Result<()> {
        let query =
            sqlx::query("DELETE FROM errands WHERE runner = $1 AND kind = $2 AND subject = $3");
        let query = query.bind(&self.runner).bind(owed.kind.errand().as_str()).bind(owed.subject());
        Ok(query.execute(&self.pool).await.map(drop)?)
    }

    pub async fn has_fate(&self, message: &str) -> Result<bool> {
        let query = sqlx::query("SELECT 1 FROM messages WHERE id = $1 AND fate <> ''");
        Ok(query.bind(message).fetch_optional(&self.pool).await?.is_some())
    }

    pub async fn record_fate(&self, review: &ReviewId, message: &str, fate: Fate) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO messages (id, review_id, fate) VALUES ($1, $2, $3)
             ON CONFLICT (id) DO UPDATE SET fate = excluded.fate",
        );
        let fate = if fate == Fate::Sent { "sent" } else { "dropped" };
        Ok(query.bind(message).bind(&review.0).bind(fate).execute(&self.pool).await.map(drop)?)
    }

    /// The next round of the loop on `work`, from 1, or the one that this message already has.
    pub async fn take_round(
        &self,
        review: &ReviewId,
        message: &str,
        work: &str,
        now: Time,
    ) -> Result<u32> {
        let forget = sqlx::query("DELETE FROM fix_loops WHERE used_at < $1");
        forget.bind((now - LOOP_MEMORY).0).execute(&self.pool).await?;
        let mut tx = self.begin().await?;
        advance::lock(&mut tx, review).await?;
        let taken = sqlx::query_scalar("SELECT round FROM messages WHERE id = $1");
        if let Some(round) = taken.bind(message).fetch_optional(&mut *tx).await? {
            return Ok(small(round));
        }
        let count = sqlx::query_scalar(
            "INSERT INTO fix_loops (work, rounds, newest, used_at) VALUES ($1, 1, $2, $3)
             ON CONFLICT (work) DO UPDATE SET rounds = fix_loops.rounds + 1, used_at = $3,
                 newest = CASE WHEN fix_loops.newest < excluded.newest THEN excluded.newest ELSE fix_loops.newest END
             RETURNING rounds",
        );
        let round: i64 = count.bind(work).bind(&review.0).bind(now.0).fetch_one(&mut *tx).await?;
        let query = sqlx::query("INSERT INTO messages (id, review_id, round) VALUES ($1, $2, $3)");
        query.bind(message).bind(&review.0).bind(round).execute(&mut *tx).await?;
        tx.commit().await?;
        Ok(small(round))
    }

    /// A clean review ends the loop, unless a newer one has carried it on.
    pub async fn end_fix_loop(&self, clean: &ReviewId, work: &str) -> Result<()> {
        let query = sqlx::query("DELETE FROM fix_loops WHERE work = $1 AND newest <= $2");
        Ok(query.bind(work).bind(&clean.0).execute(&self.pool).await.map(drop)?)
    }

    /// Withholds a hand-off for good, puts `warning` in the report, and owes Slack the news.
    pub async fn cap_fix_loop(
        &self,
        review: &ReviewId,
        message: &str,
        warning: &str,
        now: Time,
    ) -> Result<()> {
        let mut tx = self.begin().await?;
        let Some(locked) = advance::lock(&mut tx, review).await? else { return Ok(()) };
        let query = sqlx::query("UPDATE messages SET fate = 'capped' WHERE id = $1");
        query.bind(message).execute(&mut *tx).await?;
        if let Some(report) = documents::get::<Report>(&mut *tx, review, documents::REPORT).await? {
            let mut report = report.open()?;
            report.warnings.retain(|earlier| earlier != warning);
            report.warnings.push(warning.into());
            documents::put(&mut tx, review, documents::REPORT, Sealed::new(&report)).await?;
        }
        let plan = advance::plan(&mut tx, &locked).await?;
        if plan.is_some_and(|plan| plan.profile.messages.contains(&Channel::Slack)) {
            owe(&mut tx, &locked, MessageKind::Capped, now).await?;
        }
        Ok(tx.commit().await?)
    }
}

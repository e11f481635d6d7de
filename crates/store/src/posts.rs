//! What each review has written to its pull request, and the fence that lets it be posted once.

use conclave_core::job::ReviewId;
use conclave_core::posting::{Check, Destination};
use conclave_core::report::Report;
use conclave_core::sealed::Sealed;
use conclave_core::state::State;
use conclave_core::time::Time;
use conclave_core::trace::Trace;
use conclave_telemetry::metrics::pipeline;
use sqlx::any::AnyRow;
use sqlx::{Any, AssertSqlSafe, Executor, Row};

use crate::errands::{Errand, ErrandKind, ask, ask_about};
use crate::pull_requests::{key, to_json};
use crate::{Result, Store, Tx, advance, documents, small};

const SELECT: &str = "SELECT posts.review_id, destination, state, round, pending_id, demoted, check_run, check_shown,
                             pull_requests.review_id, pull_requests.head, reviews.trace
                      FROM posts JOIN reviews ON reviews.id = posts.review_id
                      LEFT JOIN pull_requests ON pull_requests.runner = reviews.runner AND key = pull_request";

/// In place of a check run's id, until its next write begins: a newer run may be hiding it.
const COVERED: i64 = -2;
/// A CI that keeps starting again, or that planning cannot read, must not bring reviews without end.
const MOST_REVIEWS_AWAITING_CI: i64 = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Post {
    pub review: ReviewId,
    pub destination: Destination,
    pub state: State,
    /// How often it has been posted. Only a retry posts a review again.
    pub round: u32,
    pub pending: Option<Pending>,
    /// `None` if no check was ever set, and `Some(None)` if the forge must be asked for its id.
    pub check_run: Option<Option<u64>>,
    /// `None` also while a write is in doubt.
    pub check_shown: Option<Check>,
    /// The pull request's current review, if it is another one, of this same commit.
    pub replaced_by: Option<ReviewId>,
    pub is_current: bool,
    /// Its review's.
    pub trace: Option<Trace>,
}

impl Post {
    /// A newer review speaks for the pull request, and this one must not overrule it.
    pub fn is_outdated(&self) -> bool {
        self.destination.is_official()
            && self.destination.terms.terminal.is_none()
            && !self.is_current
    }
}

/// The only pending review that may be submitted for a post.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pending {
    pub id: u64,
    /// The findings that the forge would not take as comments.
    pub demoted: Vec<String>,
}

/// How a post came out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Settled {
    /// At this address.
    Posted(String),
    NotPosted,
    /// For this reason.
    Failed(String),
}

impl Store {
    pub async fn post(&self, review: &ReviewId) -> Result<Option<Post>> {
        post(&self.pool, review).await
    }

    /// The current reviews of the open pull requests that have the same head as `of`.
    pub async fn posts_on_head(&self, of: &Destination) -> Result<Vec<Post>> {
        let sql = format!(
            "{SELECT} WHERE posts.review_id IN (SELECT review_id FROM pull_requests
                 WHERE repository = $1 AND head = $2 AND runner = $3 AND idle_since IS NULL) ORDER BY 1"
        );
        let query = sqlx::query(AssertSqlSafe(sql)).bind(&of.id.repo.name).bind(&of.head);
        let rows = query.bind(&self.runner).fetch_all(&self.pool).await?;
        let mut posts = rows.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        posts.retain(|post| post.destination.id.repo.forge == of.id.repo.forge);
        Ok(posts)
    }

    /// Has a review's check written again, over whatever the commit shows now.
    pub async fn restore_check(&self, review: &ReviewId, now: Time) -> Result<()> {
        let mut tx = self.begin().await?;
        restore_check(&mut tx, &self.runner, review, now).await?;
        Ok(tx.commit().await?)
    }

    /// The oldest review of the errand's pull request that has something to write or to withdraw.
    pub async fn unsettled_post(&self, errand: &Errand) -> Result<Option<Post>> {
        let sql = format!(
            "{SELECT} WHERE pull_request = $1 AND reviews.runner = $2 AND unsettled = 1 ORDER BY 1 LIMIT 1"
        );
        let query = sqlx::query(AssertSqlSafe(sql)).bind(&errand.subject).bind(&self.runner);
        query.fetch_optional(&self.pool).await?.map(read).transpose()
    }

    /// Whether the errand is still this process's, and the post still as it was read.
    pub async fn may_write(&self, errand: &Errand, seen: &Post) -> Result<bool> {
        Ok(self.post(&seen.review).await?.is_some_and(|post| is_as_seen(&post, seen))
            && self.holds(&self.pool, errand).await?)
    }

    /// Compare-and-set. Returns `false` if the lease is lost, or the post is no longer as it was read.
    pub async fn set_pending(
        &self,
        errand: &Errand,
        seen: &Post,
        pending: Option<&Pending>,
    ) -> Result<bool> {
        let Some((mut tx, _)) = self.lock_post(seen).await? else { return Ok(false) };
        if !self.holds(&mut *tx, errand).await? {
            return Ok(false);
        }
        let (id, demoted) = pending
            .map(|pending| (pending.id as i64, pending.demoted.join(" ")))
            .unwrap_or_default();
        let query =
            sqlx::query("UPDATE posts SET pending_id = $2, demoted = $3 WHERE review_id = $1");
        query.bind(&seen.review.0).bind(id).bind(demoted).execute(&mut *tx).await?;
        tx.commit().await?;
        Ok(true)
    }

    /// Records that the forge matches the store, and ends a review that was being posted.
    /// Returns `false`, and changes nothing, if the post is no longer as it was read.
    pub async fn settle(&self, seen: &Post, settled: Settled, now: Time) -> Result<bool> {
        let Some((mut tx, review)) = self.lock_post(seen).await? else { return Ok(false) };
        let posted = i64::from(matches!(settled, Settled::Posted(_)));
        let query = sqlx::query(
            "UPDATE posts SET unsettled = amended, amended = 0, pending_id = 0, demoted = '', round = round + $2 WHERE review_id = $1",
        );
        query.bind(&review.id.0).bind(posted).execute(&mut *tx).await?;
        if let Some(report) =
            documents::get::<Report>(&mut *tx, &review.id, documents::REPORT).await?
        {
            let mut report = report.open()?;
            match settled {
                Settled::Posted(url) => {
                    pipeline::post_ended(pipeline::Post::Posted);
                    report.pull_request.get_or_insert_default().posted = Some(url)
                }
                Settled::NotPosted => {}
                Settled::Failed(reason) => {
                    pipeline::post_ended(pipeline::Post::Refused);
                    report.warnings.insert(0, format!("The review could not be posted: {reason}"));
                    report.state =
                        if review.state == State::Posting { State::Failed } else { report.state };
                }
            }
            match review.state {
                State::Posting => {
                    advance::save(&mut tx, &review, &report, report.state, now).await?
                }
                _ => {
                    documents::put(&mut tx, &review.id, documents::REPORT, Sealed::new(&report))
                        .await?
                }
            }
        }
        tx.commit().await?;
        Ok(true)
    }

    /// Called before a check is written, so that a crash leaves it in doubt and not wrongly known.
    pub async fn doubt_check(&self, seen: &Post) -> Result<()> {
        let sql = match seen.check_run {
            Some(Some(_)) => "UPDATE posts SET check_shown = '' WHERE review_id = $1",
            _ => "UPDATE posts SET check_shown = '', check_run = -1 WHERE review_id = $1",
        };
        Ok(sqlx::query(sql).bind(&seen.review.0).execute(&self.pool).await.map(drop)?)
    }

    /// Called after a check was written. It stays in doubt if another write may have covered it meanwhile.
    pub async fn record_check(
        &self,
        errand: &Errand,
        review: &ReviewId,
        run: Option<u64>,
        check: &Check,
        now: Time,
    ) -> Result<()> {
        let mut tx = self.begin().await?;
        self.note_block(&mut tx, review, check, now).await?;
        let query = sqlx::query(
            "UPDATE posts SET check_run = $2, check_shown = $3 WHERE review_id = $1 AND check_run <> $4",
        );
        let query = query.bind(&review.0).bind(run.map_or(-1, |run| run as i64));
        query.bind(to_json(check)).bind(COVERED).execute(&mut *tx).await?;
        self.uncover_checks(tx, errand, review, now).await
    }

    /// Called after a check's write got no clear answer.
    pub async fn record_unclear_check(
        &self,
        errand: &Errand,
        review: &ReviewId,
        now: Time,
    ) -> Result<()> {
        self.uncover_checks(self.begin().await?, errand, review, now).await
    }

    /// A write that came late may have covered a newer one, of its own review or of the next. That is made again.
    async fn uncover_checks(
        &self,
        mut tx: Tx,
        errand: &Errand,
        review: &ReviewId,
        now: Time,
    ) -> Result<()> {
        let late = !self.holds(&mut *tx, errand).await?;
        let replaced_by = post(&mut *tx, review).await?.and_then(|post| post.replaced_by);
        for covered in late.then_some(review).into_iter().chain(&replaced_by) {
            let query = sqlx::query(
                "UPDATE posts SET check_run = $2, check_shown = '' WHERE review_id = $1",
            );
            query.bind(&covered.0).bind(COVERED).execute(&mut *tx).await?;
            ask(&mut *tx, &self.runner, ErrandKind::Check, &covered.0, now).await?;
        }
        Ok(tx.commit().await?)
    }

    async fn lock_post(&self, seen: &Post) -> Result<Option<(Tx, advance::Locked)>> {
        let mut tx = self.begin().await?;
        let review = advance::lock(&mut tx, &seen.review).await?;
        let unchanged =
            post(&mut *tx, &seen.review).await?.is_some_and(|post| is_as_seen(&post, seen));
        Ok(review.filter(|_| unchanged).map(|review| (tx, review)))
    }
}

pub(crate) async fn attach(
    tx: &mut Tx,
    runner: &str,
    review: &ReviewId,
    destination: &Destination,
    now: Time,
) -> Result<()> {
    let query = sqlx::query(
        "INSERT INTO posts (review_id, pull_request, revision, destination) VALUES ($1, $2, $3, $4)",
    );
    let query = query.bind(&review.0).bind(key(&destination.id)).bind(&destination.revision);
    query.bind(Sealed::new(destination).into_bytes()).execute(&mut **tx).await?;
    sqlx::query("UPDATE reviews SET posts = 1 WHERE id = $1")
        .bind(&review.0)
        .execute(&mut **tx)
        .await?;
    ask(&mut **tx, runner, ErrandKind::Check, &review.0, now).await
}

pub(crate) async fn restore_check(
    tx: &mut Tx,
    runner: &str,
    review: &ReviewId,
    now: Time,
) -> Result<()> {
    let sql =
        "UPDATE posts SET check_run = $2, check_shown = '' WHERE review_id = $1 AND check_run <> 0";
    sqlx::query(sql).bind(&review.0).bind(COVERED).execute(&mut **tx).await?;
    ask(&mut **tx, runner, ErrandKind::Check, &review.0, now).await
}

/// Gives the poster work: a review to post, or something to withdraw.
pub(crate) async fn unsettle(
    tx: &mut Tx,
    review: &advance::Locked,
    destination: &Destination,
    now: Time,
) -> Result<()> {
    sqlx::query("UPDATE posts SET unsettled = 1 WHERE review_id = $1")
        .bind(&review.id.0)
        .execute(&mut **tx)
        .await?;
    let subject = key(&destination.id);
    ask_about(&mut **tx, &review.runner, ErrandKind::Post, &subject, Some(&review.id.0), now).await
}

/// Has the pull request reviewed again once its CI has ended.
pub(crate) async fn await_ci(
    tx: &mut Tx,
    review: &advance::Locked,
    destination: &Destination,
    now: Time,
) -> Result<()> {
    let sql = "SELECT COUNT(*) FROM posts WHERE pull_request = $1 AND revision = $2";
    let query = sqlx::query_scalar(sql).bind(key(&destination.id)).bind(&destination.revision);
    let reviews: i64 = query.fetch_one(&mut **tx).await?;
    if reviews > MOST_REVIEWS_AWAITING_CI {
        return Ok(());
    }
    ask(&mut **tx, &review.runner, ErrandKind::AwaitCi, &review.id.0, now).await
}

pub(crate) async fn post(
    executor: impl Executor<'_, Database = Any>,
    review: &ReviewId,
) -> Result<Option<Post>> {
    let query = sqlx::query(AssertSqlSafe(format!("{SELECT} WHERE posts.review_id = $1")));
    query.bind(&review.0).fetch_optional(executor).await?.map(read).transpose()
}

fn is_as_seen(post: &Post, seen: &Post) -> bool {
    (post.state, post.round, &post.pending) == (seen.state, seen.round, &seen.pending)
}

fn read(row: AnyRow) -> Result<Post> {
    let review = ReviewId(row.try_get(0)?);
    let destination = Sealed::<Destination>::from_bytes(row.try_get(1)?).open()?;
    let (pending, demoted, check_run): (i64, &str, i64) =
        (row.try_get(4)?, row.try_get(5)?, row.try_get(6)?);
    let (current, head): (Option<String>, Option<String>) = (row.try_get(8)?, row.try_get(9)?);
    let is_current = current.as_ref() == Some(&review.0);
    Ok(Post {
        state: advance::state_named(row.try_get(2)?)?,
        round: small(row.try_get(3)?),
        pending: (pending != 0).then(|| Pending {
            id: pending as u64,
            demoted: demoted.split_whitespace().map(Into::into).collect(),
        }),
        check_run: (check_run != 0).then(|| check_run.try_into().ok()),
        check_shown: serde_json::from_str(row.try_get(7)?).ok(),
        replaced_by: current
            .filter(|_| !is_current && head.as_ref() == Some(&destination.head))
            .map(ReviewId),
        is_current,
        trace: Trace::read(row.try_get(10)?),
        review,
        destination,
    })
}

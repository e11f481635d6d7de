//! Finds the reviews that fell short, to catch up after an outage.

use conclave_core::job::ReviewId;
use conclave_core::time::Time;

use crate::pauses::is_paused;
use crate::{Result, Store};

/// A review that failed, or left files unread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortfall {
    pub review: ReviewId,
    pub repository: String,
    pub obstacle: Option<Obstacle>,
}

/// Why it is not worth a retry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Terminal,
    Closed,
    Replaced,
    Paused,
}

impl Store {
    /// Those that ended at or after `since`, oldest first. One that was stopped on purpose is not among them.
    pub async fn shortfalls(&self, since: Time) -> Result<Vec<Shortfall>> {
        let query = sqlx::query_as(concat!(
            "SELECT reviews.id, reviews.repository, CASE
                 WHEN reviews.runner <> '' THEN 'terminal'
                 WHEN posts.review_id IS NOT NULL AND (pull_requests.key IS NULL OR idle_since IS NOT NULL) THEN 'closed'
                 WHEN reviews.id < pull_requests.review_id THEN 'replaced'
                 WHEN EXISTS (SELECT 1 FROM reviews newer WHERE newer.repository = reviews.repository
                     AND newer.change_key = reviews.change_key AND newer.id > reviews.id) THEN 'replaced'
                 WHEN ",
            is_paused!(),
            " THEN 'paused' ELSE '' END
             FROM reviews LEFT JOIN posts ON posts.review_id = reviews.id
             LEFT JOIN pull_requests ON pull_requests.runner = reviews.runner AND key = pull_request
             WHERE ended_at >= $1 AND (state = 'failed' OR (state = 'done' AND coverage IN ('partial', 'failed')))
             ORDER BY 1"
        ));
        let rows: Vec<(String, String, String)> = query.bind(since.0).fetch_all(&self.pool).await?;
        let shortfall = |(review, repository, obstacle): (_, _, String)| Shortfall {
            review: ReviewId(review),
            repository,
            obstacle: match obstacle.as_str() {
                "terminal" => Some(Obstacle::Terminal),
                "closed" => Some(Obstacle::Closed),
                "replaced" => Some(Obstacle::Replaced),
                "paused" => Some(Obstacle::Paused),
                _ => None,
            },
        };
        Ok(rows.into_iter().map(shortfall).collect())
    }
}

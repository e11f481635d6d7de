//! The figures of `conclave report`. They come only from tables that outlive the reviews.

use conclave_core::budget::Day;
use conclave_core::finding::Severity;
use conclave_core::learning::Resolution;
use conclave_core::owners::UNOWNED;
use conclave_core::scorecard::{Score, Scorecard};
use conclave_core::time::Time;
use sqlx::AssertSqlSafe;

use crate::{Result, Store, spending};

impl Store {
    /// From the start of `since` on, in the repositories that are wanted. A block that stands counts until `now`.
    pub async fn scorecard(
        &self,
        since: Day,
        is_wanted: impl Fn(&str) -> bool,
        now: Time,
    ) -> Result<Scorecard> {
        let (mut card, start) = (Scorecard::default(), since.start());

        let query = sqlx::query_as(
            "SELECT repository, teams, status, status_at / 86400000 * 86400000, COUNT(*), COUNT(*) FILTER (WHERE severity >= $2)
             FROM resolutions WHERE status IN ('fixed', 'dismissed') AND status_at >= $1 GROUP BY 1, 2, 3, 4",
        );
        let query = query.bind(start.0).bind(i64::from(Severity::MAJOR.level()));
        let rows: Vec<(String, String, String, i64, i64, i64)> =
            query.fetch_all(&self.pool).await?;
        for (_, teams, status, day, all, major) in rows.into_iter().filter(|it| is_wanted(&it.0)) {
            let (all, major) = (all.unsigned_abs(), major.unsigned_abs());
            let score = match Resolution::named(&status) {
                Some(Resolution::Fixed) => {
                    Score { fixed: all, fixed_major: major, ..Score::default() }
                }
                _ => Score { dismissed: all, ..Score::default() },
            };
            card.add(Day::of(Time(day)).month(), &names(&teams), score);
        }

        let query = sqlx::query_as(AssertSqlSafe(format!(
            "SELECT repository, team, substr(day, 1, 7), CAST(SUM(nano_usd) AS BIGINT), CAST(SUM(unpriced) AS BIGINT)
             FROM {} WHERE day >= $1 GROUP BY 1, 2, 3 HAVING SUM(nano_usd) + SUM(unpriced) > 0",
            spending::by_team()
        )));
        let rows: Vec<(String, String, String, i64, i64)> =
            query.bind(since.to_string()).fetch_all(&self.pool).await?;
        for (_, team, month, cost, unpriced) in rows.into_iter().filter(|it| is_wanted(&it.0)) {
            let score =
                Score { nano_usd: cost.unsigned_abs(), unpriced: unpriced > 0, ..Score::default() };
            card.add(month, &[&team], score);
        }

        let query = sqlx::query_as(
            "SELECT repository, teams, began_at, COALESCE(ended_at, $2) FROM blocks WHERE COALESCE(ended_at, $2) > $1",
        );
        let rows: Vec<(String, String, i64, i64)> =
            query.bind(start.0).bind(now.0).fetch_all(&self.pool).await?;
        for (_, teams, began, ended) in rows.into_iter().filter(|it| is_wanted(&it.0)) {
            card.add_block(&names(&teams), start.max(Time(began)), Time(ended));
        }
        Ok(card)
    }
}

fn names(teams: &str) -> Vec<&str> {
    if teams.is_empty() { vec![UNOWNED] } else { teams.split(' ').collect() }
}

//! A review's place in its lane, when it is accepted and when it is reopened.

use conclave_core::command::QUESTION_PASS;
use conclave_core::job::ReviewId;
use conclave_core::turns::Priority;

use crate::{Result, Tx};

/// SQL for the turn after the repository's last review that has not begun, or with none, the lane's first.
/// So repositories alternate, and one that is always busy but never waits does not drift to the back.
macro_rules! next_turn {
    ($runner:literal, $repository:literal, $priority:literal) => {
        concat!(
            "COALESCE((SELECT turn + 1 FROM reviews own WHERE own.repository = ",
            $repository,
            " AND own.runner = ",
            $runner,
            " AND own.priority = ",
            $priority,
            " AND own.state IN ('queued', 'planning', 'running')
              AND (SELECT COALESCE(MAX(attempts), 0) FROM jobs WHERE review_id = own.id) = 0
              ORDER BY own.turn DESC LIMIT 1),
             (SELECT MIN(turn) FROM reviews other WHERE other.runner = ",
            $runner,
            " AND other.priority = ",
            $priority,
            " AND other.state IN ('queued', 'planning', 'running')), 0)"
        )
    };
}
pub(crate) use next_turn;

/// Moves a review that is about to be reopened to the lane of those that a person waits for.
pub(crate) async fn hurry(tx: &mut Tx, review: &ReviewId) -> Result<()> {
    let sql = "UPDATE reviews SET priority = $2, line = $3 || substr(line, 2) WHERE id = $1";
    let query = sqlx::query(sql).bind(&review.0).bind(Priority::Interactive as i64);
    Ok(query.bind(Priority::Interactive.line("")).execute(&mut **tx).await.map(drop)?)
}

/// Gives a review that is about to be reopened a newcomer's turn, since its old one says nothing of today's line.
pub(crate) async fn rejoin(tx: &mut Tx, review: &ReviewId) -> Result<()> {
    let sql = concat!(
        "UPDATE reviews SET turn = ",
        next_turn!("reviews.runner", "reviews.repository", "reviews.priority"),
        " WHERE id = $1"
    );
    sqlx::query(sql).bind(&review.0).execute(&mut **tx).await?;
    let sql = "UPDATE jobs SET line = (SELECT line FROM reviews WHERE id = $1),
                   turn = bundle + (SELECT turn FROM reviews WHERE id = $1)
               WHERE review_id = $1 AND pass <> $2 AND state = 'waiting'";
    Ok(sqlx::query(sql).bind(&review.0).bind(QUESTION_PASS).execute(&mut **tx).await.map(drop)?)
}

/// A person waits for a question's answer, whatever lane its review is in.
pub(crate) async fn hurry_questions(tx: &mut Tx, review: &ReviewId) -> Result<()> {
    let sql = "UPDATE jobs SET line = $3 || substr(line, 2), turn = 0
               WHERE review_id = $1 AND pass = $2 AND state = 'waiting'";
    let query = sqlx::query(sql).bind(&review.0).bind(QUESTION_PASS);
    Ok(query.bind(Priority::Interactive.line("")).execute(&mut **tx).await.map(drop)?)
}

//! Remembers whose each memory, thread and scope of dismissals is, so that a purge finds them.

use conclave_core::plan::Plan;

use crate::advance::Locked;
use crate::{Result, Tx, listed_title};

/// An earlier release named none. These tell whose they are, while a review or an outcome is left.
const IMPLIED: &str = "
    WITH own AS (
        SELECT id FROM reviews WHERE LOWER(COALESCE(billed_to, repository)) = $1
        UNION SELECT review_id FROM resolutions WHERE repository = $1
        UNION SELECT review_id FROM pattern_offers WHERE repository = $1
        UNION SELECT review_id FROM pull_requests WHERE repository = $1)
    INSERT INTO lineages (name, repository, review_id)
    SELECT name, $1, '' FROM (
        SELECT lineage AS name FROM memories WHERE review_id IN (SELECT id FROM own)
        UNION SELECT thread FROM marks WHERE review_id IN (SELECT id FROM own)
        UNION SELECT scope FROM dismissal_reviews WHERE review_id IN (SELECT id FROM own)
        UNION SELECT name FROM dismissal_scopes WHERE name IN (SELECT 'review/' || id FROM own)
        UNION SELECT change FROM resolutions WHERE repository = $1) AS implied
    WHERE name <> '' ON CONFLICT DO NOTHING";

/// Called as a plan is stored.
pub(crate) async fn planned(tx: &mut Tx, review: &Locked, plan: &Plan) -> Result<()> {
    let scope = plan.lineage.clone().unwrap_or_else(|| format!("review/{}", review.id));
    for name in [&scope].into_iter().chain(&plan.thread) {
        let query = sqlx::query(
            "INSERT INTO lineages (name, repository, review_id) VALUES ($1, $2, $3)
             ON CONFLICT (name) DO UPDATE SET repository = $2, review_id = $3",
        );
        let query = query.bind(name).bind(listed_title(&plan.repository).to_ascii_lowercase());
        query.bind(&review.id.0).execute(&mut **tx).await?;
    }
    Ok(())
}

pub(super) async fn add_implied(tx: &mut Tx, repository: &str) -> Result<()> {
    Ok(sqlx::query(IMPLIED).bind(repository).execute(&mut **tx).await.map(drop)?)
}

/// Those that nothing refers to any more.
pub(crate) const FORGET: &str = "
    DELETE FROM lineages WHERE NOT EXISTS (SELECT 1 FROM reviews WHERE id = lineages.review_id)
        AND NOT EXISTS (SELECT 1 FROM memories WHERE lineage = lineages.name)
        AND NOT EXISTS (SELECT 1 FROM threads WHERE threads.name = lineages.name)
        AND NOT EXISTS (SELECT 1 FROM dismissal_scopes WHERE dismissal_scopes.name = lineages.name)";

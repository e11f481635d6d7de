//! The audit log. Rows are only ever added, which the database's triggers enforce.

use conclave_core::access::Repositories;
use conclave_core::audit::{Entry, Kind, Logged};
use conclave_core::job::ReviewId;
use conclave_core::policy::{Outline, changes};
use conclave_core::time::Time;
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::conditions::Conditions;
use crate::pull_requests::to_json;
use crate::{Filter, Result, Store, Tx, locking, posts};

#[derive(Clone, Debug)]
pub struct AuditFilter {
    pub visible: Repositories,
    /// Whether the entries about no repository are visible.
    pub general: bool,
    /// Those that are asked for. It leaves out the entries about none.
    pub repositories: Option<Repositories>,
    pub kind: Option<Kind>,
    pub who: Option<String>,
    pub since: Option<Time>,
    pub newest_first: bool,
    /// The id that the page before ended with.
    pub past: Option<i64>,
    pub limit: u32,
}

impl AuditFilter {
    /// Every entry, oldest first.
    pub fn all(limit: u32) -> Self {
        Self {
            visible: Repositories::all(),
            general: true,
            repositories: None,
            kind: None,
            who: None,
            since: None,
            newest_first: false,
            past: None,
            limit,
        }
    }
}

/// Records an act on a review, under its repository and its pull request.
pub(crate) async fn record_on(tx: &mut Tx, review: &ReviewId, mut entry: Entry) -> Result<()> {
    let query = sqlx::query_scalar("SELECT repository FROM reviews WHERE id = $1");
    let repository: String = query.bind(&review.0).fetch_one(&mut **tx).await?;
    if let Some(post) = posts::post(&mut **tx, review).await? {
        entry.subject = post.destination.id.to_string();
        entry = entry.with("head", post.destination.head).with("review", review);
    }
    record(tx, &entry.in_repository(&repository)).await
}

/// Writes the entry with the act that it tells of, so that neither is kept without the other.
pub(crate) async fn record(tx: &mut Tx, entry: &Entry) -> Result<()> {
    sqlx::query(
        "INSERT INTO audit (at, who, kind, repository, subject, details) VALUES ($1, $2, $3, $4, $5, $6)",
    )
    .bind(entry.at.0)
    .bind(&entry.who)
    .bind(entry.kind.as_str())
    .bind(entry.repository.as_deref().unwrap_or_default())
    .bind(&entry.subject)
    .bind(serde_json::Value::from_iter(entry.details.clone()).to_string())
    .execute(&mut **tx)
    .await?;
    Ok(())
}

fn logged(row: AnyRow) -> Result<Logged> {
    Ok(Logged {
        id: row.try_get(0)?,
        at: Time(row.try_get(1)?),
        who: row.try_get(2)?,
        kind: row.try_get(3)?,
        repository: Some(row.try_get::<String, _>(4)?).filter(|name| !name.is_empty()),
        subject: row.try_get(5)?,
        details: serde_json::from_str(row.try_get(6)?).unwrap_or_default(),
    })
}

impl Store {
    pub async fn audit_log(&self, filter: &AuditFilter) -> Result<Vec<Logged>> {
        let mut conditions = Conditions::default();
        for visible in [&filter.visible].into_iter().chain(&filter.repositories).cloned() {
            conditions.add_filter(&Filter {
                visible,
                repository: None,
                state: None,
                before: None,
                limit: 0,
            });
        }
        if !filter.general || filter.repositories.is_some() {
            conditions.add("repository <> ''");
        }
        if let Some(kind) = filter.kind {
            conditions.add_equal("kind", kind.as_str());
        }
        if let Some(who) = &filter.who {
            let who = conditions.bind(who);
            conditions.add(format!("lower(who) = lower({who})"));
        }
        if let Some(since) = filter.since {
            conditions.add(format!("at >= {}", since.0));
        }
        let (beyond, order) = if filter.newest_first { ('<', "DESC") } else { ('>', "ASC") };
        if let Some(past) = filter.past {
            conditions.add(format!("id {beyond} {past}"));
        }
        let limit = filter.limit;
        let query = conditions.query(|conditions| {
            format!(
                "SELECT id, at, who, kind, repository, subject, details FROM audit
                 WHERE {conditions} ORDER BY id {order} LIMIT {limit}"
            )
        });
        let Some(query) = query else { return Ok(Vec::new()) };
        query.persistent(false).fetch_all(&self.pool).await?.into_iter().map(logged).collect()
    }

    /// Records the policy that a process has loaded, or why it could not, unless another has told of that already.
    pub async fn audit_policy(
        &self,
        loaded: &std::result::Result<Outline, String>,
        now: Time,
    ) -> Result<()> {
        let mut tx = self.begin().await?;
        let sql = locking(self.postgres, "SELECT outline, mistake FROM audited_policy FOR UPDATE");
        let (outline, mistake): (String, String) = sqlx::query_as(sql).fetch_one(&mut *tx).await?;
        let before: Outline = serde_json::from_str(&outline).unwrap_or_default();
        let entry = |kind| Entry::new(kind, "operator", "policy", now);
        let (entry, outline, mistake) = match loaded {
            Ok(after) if *after == before && mistake.is_empty() => return Ok(()),
            Err(why) if *why == mistake => return Ok(()),
            Ok(after) => {
                let mended = if mistake.is_empty() { "" } else { "it loads again" };
                let entry = entry(Kind::PolicyChanged).with("note", mended);
                let changes = changes(&before, after).into_iter();
                (changes.fold(entry, |entry, (key, change)| entry.with(&key, change)), after, "")
            }
            Err(why) => (entry(Kind::PolicyBroken).with("why", why), &before, why.as_str()),
        };
        let query = sqlx::query("UPDATE audited_policy SET outline = $1, mistake = $2");
        query.bind(to_json(outline)).bind(mistake).execute(&mut *tx).await?;
        record(&mut tx, &entry).await?;
        Ok(tx.commit().await?)
    }

    /// Records an act that has no transaction of its own.
    pub async fn audit(&self, entry: &Entry) -> Result<()> {
        let mut tx = self.begin().await?;
        record(&mut tx, entry).await?;
        Ok(tx.commit().await?)
    }
}

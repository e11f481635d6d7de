//! Proposals, the rulings on them, and the lessons in force.

use std::collections::HashMap;

use conclave_core::access::Repositories;
use conclave_core::audit::{Entry, Kind};
use conclave_core::learning::{Form, Learned, Lesson, Proposal, Ruled, Ruling, Standing};
use conclave_core::time::Time;
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe, Row};

use super::{evidence, severity, text};
use crate::{Result, Store, Tx, Undecided, audit};

const COLUMNS: &str = "id, repository, standing, form, rule, pass, category, folder, wording, up_to, proposed_at, \
                       decided_by, decided_at, revoked_by, revoked_at";

impl Store {
    /// Newest first.
    pub async fn proposals(
        &self,
        visible: &Repositories,
        standing: Option<Standing>,
    ) -> Result<Vec<Proposal>> {
        let (mut connection, standing) =
            (self.pool.acquire().await?, standing.map_or("", Standing::as_str));
        let mut proposals = select(&mut connection, "$1 IN ('', standing)", standing).await?;
        proposals.retain(|proposal| visible.include(&proposal.repository));
        Ok(proposals)
    }

    pub async fn proposal(&self, id: &str) -> Result<Option<Proposal>> {
        Ok(select(&mut *self.pool.acquire().await?, "id = $1", id).await?.pop())
    }

    /// Of two rulings at once, one is made and the other is `Overtaken`. The caller masks an edited text.
    pub async fn rule_on(
        &self,
        id: &str,
        ruling: &Ruling,
        ruled: Ruled,
    ) -> Result<std::result::Result<Proposal, Undecided>> {
        let gone = || Ok(Err(Undecided::NotWaiting(format!("there is no proposal {id:?}"))));
        let Some(Proposal { repository, .. }) = self.proposal(id).await? else { return gone() };
        let mut tx = self.begin().await?;
        lock(&mut tx, &repository).await?;
        let Some(mut proposal) = select(&mut tx, "id = $1", id).await?.pop() else { return gone() };
        if let Some(why) = proposal.refusal(ruling) {
            return Ok(Err(match proposal.standing {
                Standing::Pending => Undecided::NotWaiting(why),
                _ => Undecided::Overtaken(why),
            }));
        }
        let (who, at) = (text(&ruled.who), ruled.at);
        let entry = Entry::new(Kind::Ruling, &ruled.who, id, at).in_repository(&repository);
        if let Err(why) = proposal.rule(ruling, ruled) {
            return Ok(Err(Undecided::Invalid(why)));
        }
        let query = sqlx::query(match ruling {
            Ruling::Revoke => {
                "UPDATE proposals SET standing = $2, wording = $3, revoked_by = $4, revoked_at = $5 WHERE id = $1"
            }
            Ruling::Accept(_) | Ruling::Reject => {
                "UPDATE proposals SET standing = $2, wording = $3, decided_by = $4, decided_at = $5 WHERE id = $1"
            }
        });
        let query = query.bind(&proposal.id).bind(proposal.standing.as_str());
        query.bind(&proposal.lesson.wording).bind(who).bind(at.0).execute(&mut *tx).await?;
        evidence::forget_words(&mut tx, &proposal).await?;
        let entry = entry.with("ruling", proposal.standing.as_str());
        audit::record(&mut tx, &entry.with("form", proposal.lesson.form.as_str())).await?;
        tx.commit().await?;
        Ok(Ok(proposal))
    }

    /// Those in force in a repository, oldest first.
    pub async fn lessons(&self, repository: &str) -> Result<Vec<Learned>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM proposals WHERE repository = $1 AND standing = 'accepted' ORDER BY decided_at, id"
        );
        let query = sqlx::query(AssertSqlSafe(sql)).bind(text(repository).to_lowercase());
        let learned = |Proposal { id, decided, lesson, .. }| Learned {
            proposal: id,
            accepted_by: decided.unwrap_or_default().who,
            lesson,
        };
        Ok(readable(&query.fetch_all(&self.pool).await?)?.into_iter().map(learned).collect())
    }
}

/// Until the transaction ends, nobody else weighs this repository's evidence or rules on its proposals.
/// Otherwise two dismissals at once would each miss the other. SQLite has one writer at a time.
pub(super) async fn lock(tx: &mut Tx, repository: &str) -> Result<()> {
    if tx.backend_name() == "PostgreSQL" {
        let query =
            sqlx::query("SELECT 1 FROM pg_advisory_xact_lock(hashtext('proposals'), hashtext($1))");
        query.bind(repository).execute(&mut **tx).await?;
    }
    Ok(())
}

pub(super) async fn of(tx: &mut Tx, repository: &str) -> Result<Vec<Proposal>> {
    select(tx, "repository = $1", repository).await
}

pub(super) async fn insert(tx: &mut Tx, proposal: &Proposal) -> Result<()> {
    let Lesson { form, rule, pass, category, folder, up_to, wording } = &proposal.lesson;
    let query = sqlx::query(
        "INSERT INTO proposals (id, repository, standing, form, rule, pass, category, folder, wording, up_to, proposed_at)
         VALUES ($1, $2, 'pending', $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING",
    );
    let query = query.bind(&proposal.id).bind(&proposal.repository).bind(form.as_str());
    let query =
        [rule, pass, category, folder, wording].into_iter().fold(query, |it, next| it.bind(next));
    query.bind(i64::from(up_to.level())).bind(proposal.proposed_at.0).execute(&mut **tx).await?;
    Ok(())
}

/// With their evidence. `condition` takes `value` as `$1`.
async fn select(
    connection: &mut AnyConnection,
    condition: &'static str,
    value: &str,
) -> Result<Vec<Proposal>> {
    let query = |sql: String| sqlx::query(AssertSqlSafe(sql)).bind(text(value));
    let sql =
        format!("SELECT {COLUMNS} FROM proposals WHERE {condition} ORDER BY proposed_at DESC, id");
    let mut proposals = readable(&query(sql).fetch_all(&mut *connection).await?)?;
    let sql = format!(
        "SELECT proposal, {} FROM evidence WHERE (repository, proposal) IN (SELECT repository, id FROM proposals WHERE {condition})
         ORDER BY dismissed_at, change, fingerprint",
        evidence::COLUMNS
    );
    let mut filed = HashMap::<String, Vec<_>>::new();
    for row in query(sql).fetch_all(connection).await? {
        filed.entry(row.try_get("proposal")?).or_default().push(evidence::read(&row)?);
    }
    for proposal in &mut proposals {
        proposal.evidence = filed.remove(&proposal.id).unwrap_or_default();
    }
    Ok(proposals)
}

/// A proposal that this version cannot read teaches it nothing.
fn readable(rows: &[AnyRow]) -> Result<Vec<Proposal>> {
    let mut proposals = Vec::new();
    for row in rows {
        let (Some(standing), Some(form)) =
            (Standing::named(row.try_get("standing")?), Form::named(row.try_get("form")?))
        else {
            continue;
        };
        let ruled = |who: &str, at: &str| -> Result<Option<Ruled>> {
            let (who, at): (Option<String>, Option<i64>) = (row.try_get(who)?, row.try_get(at)?);
            Ok(who.zip(at).map(|(who, at)| Ruled { who, at: Time(at) }))
        };
        proposals.push(Proposal {
            id: row.try_get("id")?,
            repository: row.try_get("repository")?,
            lesson: Lesson {
                form,
                rule: row.try_get("rule")?,
                pass: row.try_get("pass")?,
                category: row.try_get("category")?,
                folder: row.try_get("folder")?,
                up_to: severity(row.try_get("up_to")?),
                wording: row.try_get("wording")?,
            },
            proposed_at: Time(row.try_get("proposed_at")?),
            decided: ruled("decided_by", "decided_at")?,
            revoked: ruled("revoked_by", "revoked_at")?,
            standing,
            evidence: Vec::new(),
        });
    }
    Ok(proposals)
}

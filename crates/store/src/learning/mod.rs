//! What became of findings, and the proposals that their dismissals lead to.
//!
//! A transaction locks reviews first, then a change's resolutions, and last a repository's proposals.

mod evidence;
mod following;
mod proposals;
mod resolutions;

pub use following::Unread;
pub(crate) use following::{ended, pushed};
pub use resolutions::Tallies;
pub(crate) use resolutions::concluded;

use conclave_core::finding::Severity;
use conclave_core::learning::Subject;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;
use sqlx::{Any, Row};

use crate::{Result, values};

/// Far below either database's limit on the values of one statement.
const ROWS_AT_ONCE: usize = 500;

type Statement<'q> = Query<'q, Any, AnyArguments>;

/// PostgreSQL's text cannot hold a NUL.
fn text(text: &str) -> String {
    text.replace('\0', "")
}

/// Binds the columns path, pass, category, rule and severity.
fn bind_subject<'q>(query: Statement<'q>, subject: &Subject) -> Statement<'q> {
    let Subject { path, pass, category, rule, severity } = subject;
    let query =
        [path, pass, category, rule].into_iter().fold(query, |it, next| it.bind(text(next)));
    query.bind(i64::from(severity.level()))
}

fn subject(row: &AnyRow) -> Result<Subject> {
    Ok(Subject {
        path: row.try_get("path")?,
        pass: row.try_get("pass")?,
        category: row.try_get("category")?,
        rule: row.try_get("rule")?,
        severity: severity(row.try_get("severity")?),
    })
}

fn severity(level: i64) -> Severity {
    serde_json::from_value(level.into()).unwrap_or_default()
}

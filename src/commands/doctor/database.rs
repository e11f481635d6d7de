//! Whether the database can be reached and written, and how its schema stands to this version.

use std::fs::File;

use anyhow::{anyhow, ensure};
use conclave_core::text::counted;
use conclave_store::{DatabaseState, StoreError};
use secrecy::ExposeSecret;

use super::Args;
use super::report::{Finding, Status};
use crate::local::DATABASE;
use crate::operator::Operator;

pub(super) async fn check(operator: &Operator, args: &Args) -> Vec<Finding> {
    args.within("database", "CONCLAVE_DATABASE_URL", look(operator, args)).await
}

async fn look(operator: &Operator, args: &Args) -> anyhow::Result<Vec<Finding>> {
    let (Some(_), Some(url)) = (operator.postgres()?, operator.database_url()?) else {
        ensure!(args.role.is_none(), "set CONCLAVE_DATABASE_URL to the fleet's PostgreSQL");
        return look_at_home(operator).await;
    };
    let state = DatabaseState::of_postgres(url.expose_secret()).await.map_err(|error| {
        let cure = match error.is_transient() {
            true => "check that PostgreSQL runs, and the host and options in CONCLAVE_DATABASE_URL",
            false => "check the user, the password and the database in CONCLAVE_DATABASE_URL",
        };
        with_cure(&error, cure)
    })?;
    Ok(judge(&state))
}

async fn look_at_home(operator: &Operator) -> anyhow::Result<Vec<Finding>> {
    let home = std::path::absolute(operator.home()?)?;
    let file = home.join(DATABASE);
    // Neither leaves a trace: the one file has no name, and nothing is added to the other.
    let folder = home.ancestors().find(|folder| folder.exists()).unwrap_or(&home);
    let is_there = file.exists();
    tempfile::tempfile_in(folder)
        .and_then(|it| if is_there { File::options().append(true).open(&file) } else { Ok(it) })
        .map_err(|why| anyhow!("{} cannot be written ({})", file.display(), why.kind()))
        .map_err(|why| anyhow!("{why}: let this user write there, or set CONCLAVE_HOME"))?;
    if !is_there {
        let message = format!("SQLite at {}, which the first review creates", file.display());
        return Ok(vec![Status::Ok.of("database", message)]);
    }
    let state = DatabaseState::of_sqlite(&file).await;
    let cure = format!("restore {} from a backup, or move it away", file.display());
    Ok(judge(&state.map_err(|error| with_cure(&error, &cure))?))
}

/// The error's own text already holds its causes.
fn with_cure(error: &StoreError, cure: &str) -> anyhow::Error {
    anyhow!("{error}: {cure}")
}

fn judge(state: &DatabaseState) -> Vec<Finding> {
    let migrations = |numbers: &[i64]| counted(numbers.len(), "migration");
    let DatabaseState { product, pending, unknown, altered, .. } = state;
    let faults = [
        (
            state.is_read_only,
            Status::Broken,
            "is read-only: point CONCLAVE_DATABASE_URL at the primary".into(),
        ),
        (
            !state.may_create_tables,
            Status::Broken,
            "lets this user create no table: grant it CREATE on its schema".into(),
        ),
        (
            !altered.is_empty(),
            Status::Broken,
            format!(
                "has other migrations under the numbers {altered:?}: use the build that made it, or a database of Conclave's own"
            ),
        ),
        (
            !pending.is_empty(),
            Status::Warning,
            format!("lacks {}: run `conclave migrate`, or start the service", migrations(pending)),
        ),
        (
            !unknown.is_empty(),
            Status::Warning,
            format!("has {} from a newer version: upgrade this one", migrations(unknown)),
        ),
    ];
    let found = faults.into_iter().filter(|(is_so, ..)| *is_so);
    let mut findings: Vec<_> =
        found.map(|(_, status, what)| status.of("database", format!("{product} {what}"))).collect();
    if findings.is_empty() {
        findings.push(Status::Ok.of("database", format!("{product} is up to date")));
    }
    findings
}

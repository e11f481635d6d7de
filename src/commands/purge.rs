//! `conclave purge`. It works on the store itself, and the gateways follow that.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use conclave_core::access::repository_name;
use conclave_core::text::counted;
use conclave_core::time::Time;
use conclave_repo::{Cache, Mirrors};
use conclave_store::Store;

use crate::operator::Operator;
use crate::terminal;
use crate::{client, local};

/// For an aggregator to end the checks of the reviews that were stopped. There may be none running.
const CHECK_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// One repository, such as acme/shop
    #[arg(value_name = "REPO", value_parser = repository_name)]
    repository: String,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

pub(super) async fn run(Args { repository, yes }: Args, operator: &Operator) -> anyhow::Result<u8> {
    ensure!(
        operator.server()?.is_none() || operator.postgres()?.is_some() || has_local_store(operator),
        "a purge works on the store, not through CONCLAVE_SERVER: run it on the server, or set CONCLAVE_DATABASE_URL"
    );
    let store = local::open_migrated_store(operator).await?.with_budgets(operator.budgets()?);
    let place = match operator.postgres()? {
        Some(_) => "the fleet's database".into(),
        None => operator.home()?.join(local::DATABASE).display().to_string(),
    };
    if !yes {
        let reviews = counted(store.reviews_of(&repository).await?.len(), "review");
        confirm(&repository, &format!("{repository} from {place}, where it has {reviews}")).await?;
    }
    let stopped = store.stop_reviews_of(&repository, Time::now()).await?;
    await_checks(&store, &repository).await?;
    let mut removed = store.purge(&repository, &client::user(), Time::now()).await?;
    let mirrors =
        clear_disk(&repository, operator).context("the mirrors here could not be deleted")?;
    removed.push(("mirrors on this machine", mirrors as u64));
    let again =
        "the rows are deleted, but SQLite's files may still hold their text: run the purge again";
    ensure!(store.scrub().await.context(again)?, again);

    removed.retain(|(_, count)| *count > 0);
    let mut lines = vec![match removed.is_empty() {
        true => format!(
            "Found nothing of {repository} in {place}. Check the name, and CONCLAVE_DATABASE_URL."
        ),
        false => format!("Removed {repository} from {place}:"),
    }];
    lines.extend(removed.iter().map(|(what, count)| format!("  {what}: {count}")));
    lines.extend(
        (stopped > 0).then(|| format!("Stopped {} in flight.", counted(stopped, "review"))),
    );
    lines.push(
        "Each gateway deletes its mirrors and outlines within seconds, or when it next starts.\n\
         Kept: spend, outcomes, the audit log with its reasons, and the fingerprints of what was posted or dismissed.\n\
         Comments on the forge stay, and a new push is reviewed as usual."
            .into(),
    );
    terminal::print(&lines.join("\n")).map(|()| 0)
}

fn has_local_store(operator: &Operator) -> bool {
    operator.home().is_ok_and(|home| home.join(local::DATABASE).exists())
}

async fn confirm(repository: &str, what: &str) -> anyhow::Result<()> {
    ensure!(
        std::io::stdin().is_terminal(),
        "this would remove {what}, and cannot be undone: add --yes to go ahead"
    );
    terminal::warn(&format!(
        "this removes {what}, and cannot be undone.\nType its name to go ahead."
    ));
    let answer = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await?;
    let answer = answer.and_then(Result::ok).unwrap_or_default();
    ensure!(
        answer.trim().eq_ignore_ascii_case(repository),
        "that is not its name, so nothing was removed"
    );
    Ok(())
}

async fn await_checks(store: &Store, repository: &str) -> anyhow::Result<()> {
    let started = Instant::now();
    while store.owes_checks(repository).await? {
        if started.elapsed() > CHECK_PATIENCE {
            terminal::warn(
                "a check was not ended, and stays pending until a push or `/conclave review`",
            );
            break;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

/// A terminal has no gateway to do this. Returns how many mirrors there were.
fn clear_disk(repository: &str, operator: &Operator) -> anyhow::Result<usize> {
    let Ok(home) = operator.home() else { return Ok(0) };
    let (deleted, in_use) = Mirrors::new(home.join("mirrors"), u64::MAX).purge(repository)?;
    Cache::in_folder(home.join("outlines")).purge(repository)?;
    if in_use > 0 {
        terminal::warn(
            "a mirror here is in use. A gateway deletes it by itself; with none, run the purge again",
        );
    }
    Ok(deleted)
}

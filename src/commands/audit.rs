//! `conclave audit`. It reads the store itself, as `conclave token` does.

use clap::ValueEnum;
use conclave_aggregator::render::printable;
use conclave_core::access::Repositories;
use conclave_core::audit::{Kind, Logged};
use conclave_core::time::{Time, written};
use conclave_store::AuditFilter;
use jiff::Timestamp;
use serde_json::json;

use super::since::Since;
use crate::operator::Operator;
use crate::{local, terminal};

const PAGE: u32 = 1_000;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// From this time (UTC): 2026-03, 2026-03-01, 2026-03-01T09:00:00Z, or 2h or 30d ago
    #[arg(long, value_name = "WHEN", value_parser = Since::read)]
    since: Option<Since>,
    /// Only these repositories, such as acme/shop or 'acme/*'
    #[arg(long, value_name = "GLOB")]
    repo: Option<Repositories>,
    /// Only one kind of entry, such as override
    #[arg(long)]
    kind: Option<Kind>,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Jsonl,
}

pub(super) async fn run(args: Args, operator: &Operator) -> anyhow::Result<u8> {
    let store = local::open_store_directly(operator).await?;
    let Args { since, repo, kind, format } = args;
    let since = since.map(|it| it.time(Time::now()));
    let mut filter = AuditFilter { since, repositories: repo, kind, ..AuditFilter::all(PAGE) };
    let line = match format {
        Format::Text => as_text,
        Format::Jsonl => as_json,
    };
    loop {
        let page = store.audit_log(&filter).await?;
        let Some(last) = page.last() else { break };
        filter.past = Some(last.id);
        terminal::print(&page.iter().map(line).collect::<Vec<_>>().join("\n"))?;
    }
    if let (None, Format::Text) = (filter.past, format) {
        terminal::status("There are", "no such entries.");
    }
    Ok(0)
}

fn as_text(Logged { at, who, kind, repository, subject, details, .. }: &Logged) -> String {
    let place = repository.as_ref().filter(|name| !subject.starts_with(*name));
    let place = place.map(|name| format!(" in {name}")).unwrap_or_default();
    let details: String =
        details.iter().map(|(name, value)| format!("  {name}={value:?}")).collect();
    let line = format!("{}  {kind:14}  {who}  {subject}{place}{details}", written(*at));
    printable(&line.replace('\n', " ")).into_owned()
}

fn as_json(Logged { id, at, who, kind, repository, subject, details }: &Logged) -> String {
    let at = Timestamp::from_millisecond(at.0).map(|at| format!("{at:.3}")).unwrap_or_default();
    json!({
        "id": id, "at": at, "kind": kind, "who": who,
        "repository": repository, "subject": subject, "details": details,
    })
    .to_string()
}

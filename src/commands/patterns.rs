//! `conclave patterns`. It reads the catalog in the working tree, and the counts in the store itself.

use std::fs::{self, File};
use std::io::{IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use conclave_checks::mask_text;
use conclave_core::catalog::{
    self, Catalog, ENOUGH_REVIEWS, Pattern, Proposal, Record, Standing, Status,
};
use conclave_core::change::{Document, SettingsOrigin};
use conclave_core::encoding::decode;
use conclave_core::time::Time;
use serde_json::{Value, json};

use super::since::Since;
use super::{change, config, table};
use crate::cli::ListFormat;
use crate::operator::Operator;
use crate::{local, terminal};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// List the patterns, each with its cap and its counts
    List(Listing),
    /// List the patterns that never fired, or not lately
    Stale {
        /// How long a pattern may be silent, such as 30d
        #[arg(long, value_name = "TIME", default_value = "90d", value_parser = Since::read_span_first)]
        since: Since,
        #[command(flatten)]
        listing: Listing,
    },
    /// Add a missed bug to the repository's catalog as a proposed entry, and print its id
    Propose {
        /// The pattern in a few words
        #[arg(long)]
        title: String,
        /// What to look for [default: standard input]
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        shape: Option<String>,
        /// The person or tool that found the miss
        #[arg(long, value_name = "WHO")]
        found_by: Option<String>,
        /// Code that shows it
        #[arg(long, value_name = "CODE", allow_hyphen_values = true)]
        example: Option<String>,
    },
}

#[derive(Debug, clap::Args)]
struct Listing {
    /// Whose reviews to count [default: this checkout's, and outside one, all]
    #[arg(long, value_name = "OWNER/REPO")]
    repo: Option<String>,
    /// Add up the counts of every repository
    #[arg(long, conflicts_with = "repo")]
    all: bool,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: ListFormat,
}

pub(super) async fn run(
    args: Args,
    operator: impl Fn() -> anyhow::Result<Operator>,
) -> anyhow::Result<u8> {
    let operator = operator()?;
    let root = config::root().await?;
    match args.command {
        Command::List(listing) => {
            let patterns = counted(&root, &listing, Time(0), &operator).await?;
            table::print(&patterns.iter().map(row).collect::<Vec<_>>(), listing.format, "patterns")
        }
        Command::Stale { since, listing } => {
            let since = since.time(Time::now());
            stale(&counted(&root, &listing, since, &operator).await?, since, listing.format)
        }
        Command::Propose { title, shape, found_by, example } => {
            let limit = operator.limits()?.settings_bytes;
            let shape = shape.filter(|it| it != "-").map_or_else(|| standard_input(limit), Ok)?;
            let masked = |text: String| mask_text(&text).into_owned();
            let proposal = Proposal {
                title: masked(title),
                shape: masked(shape),
                found_by: found_by.map(masked),
                example: example.map(masked),
            };
            terminal::print(&propose(&root, &proposal, &operator)?)?;
            terminal::status(
                "Proposed",
                &format!("in {}. Commit it to put it to use.", catalog::FILE),
            );
            Ok(0)
        }
    }
}

type Counted = (Pattern, Status, Record);

async fn counted(
    root: &Path,
    listing: &Listing,
    since: Time,
    operator: &Operator,
) -> anyhow::Result<Vec<Counted>> {
    let own = read(root, operator)?;
    let own = own.map(|own| Document { text: mask_text(&own.text).into_owned(), ..own });
    let catalog = Catalog::read(operator.catalog()?.as_ref(), own.as_ref());
    catalog.problems.iter().for_each(|problem| terminal::warn(&problem.to_string()));
    let store = local::open_store_directly(operator).await?;
    let repo = listing.repo.clone().or(checkout_name(root).await).filter(|_| !listing.all);
    let records = store.pattern_records(repo.as_deref(), since).await?;
    if let Some(repo) = repo.filter(|_| records.is_empty()) {
        terminal::status(
            "There are",
            &format!("no counts for {repo:?} yet. --all counts every repository."),
        );
    }
    let with_record = |(pattern, status): (Pattern, Status)| {
        let record = records.get(&pattern.id).copied().unwrap_or_default();
        (pattern, status, record)
    };
    Ok(catalog.all().map(with_record).collect())
}

/// As its reviews are filed: by the `origin` remote, else by its folder.
async fn checkout_name(root: &Path) -> Option<String> {
    let folder = root.file_name().filter(|_| root.join(".git").exists());
    change::repository().await.or(folder.map(|name| name.display().to_string()))
}

fn row((pattern, status, Record { tally, last_hit, .. }): &Counted) -> Value {
    json!({
        "id": pattern.id, "source": pattern.source, "status": status, "cap": pattern.cap.map(catalog::cap_name),
        "hits": tally.hits, "accepted": tally.accepted, "dismissed": tally.dismissed,
        "last_hit": last_hit.map(table::time), "title": pattern.title,
    })
}

fn stale(patterns: &[Counted], since: Time, format: ListFormat) -> anyhow::Result<u8> {
    let row = |(pattern, status, record): &Counted| {
        let verdict = match record.standing(since) {
            _ if *status == Status::Off => return None,
            Standing::Firing => return None,
            Standing::Stale => "stale".into(),
            Standing::Untried => format!("too few reviews to tell (under {ENOUGH_REVIEWS})"),
        };
        Some(json!({
            "id": pattern.id, "source": pattern.source, "verdict": verdict,
            "reviews": record.silent_reviews(), "first_offered": record.first_offered.map(table::time),
            "last_hit": record.last_hit.map(table::time), "title": pattern.title,
        }))
    };
    table::print(&patterns.iter().filter_map(row).collect::<Vec<_>>(), format, "stale patterns")
}

fn read(root: &Path, operator: &Operator) -> anyhow::Result<Option<Document>> {
    let path = place(root)?;
    if !path.exists() {
        return Ok(None);
    }
    let file =
        conclave_repo::read_settings_file(&path, SettingsOrigin::Chosen, &operator.limits()?);
    let text = file.text.map_err(|why| anyhow!("{} cannot be used: {why}", catalog::FILE))?;
    Ok(Some(Document { path: catalog::FILE.into(), text }))
}

/// A checkout is not trusted to say, by a link, which file of this machine is its catalog.
fn place(root: &Path) -> anyhow::Result<PathBuf> {
    let (path, inside) = (root.join(catalog::FILE), root.canonicalize()?);
    for link in path.ancestors().take(2).filter(|path| path.is_symlink()) {
        let is_inside =
            |to: PathBuf| to.starts_with(&inside) && !to.starts_with(inside.join(".git"));
        ensure!(
            link.canonicalize().is_ok_and(is_inside),
            "{} is a link that leads to no file of the repository: replace it",
            link.display()
        );
    }
    Ok(path)
}

fn standard_input(limit: usize) -> anyhow::Result<String> {
    ensure!(
        !std::io::stdin().is_terminal(),
        "say what to look for, with --shape or on standard input"
    );
    let mut bytes = Vec::new();
    std::io::stdin()
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)
        .context("standard input cannot be read")?;
    ensure!(bytes.len() <= limit, "a catalog is limited to {limit} bytes: shorten the shape");
    Ok(decode(&bytes).into_owned())
}

/// Returns the new id.
fn propose(root: &Path, proposal: &Proposal, operator: &Operator) -> anyhow::Result<String> {
    let (path, operators) = (place(root)?, operator.catalog()?);
    let limit = operator.limits()?.settings_bytes;
    let addition = |bytes: &[u8]| {
        let own = Document { path: catalog::FILE.into(), text: decode(bytes).into_owned() };
        let catalog = Catalog::read(operators.as_ref(), Some(&own));
        let (id, text) = proposal.addition(&catalog, &own.text).map_err(anyhow::Error::msg)?;
        let added = encoded_like(bytes, &text)?;
        ensure!(
            bytes.len() + added.len() <= limit,
            "a catalog is limited to {limit} bytes: shorten it, or raise CONCLAVE_MAX_SETTINGS_SIZE"
        );
        Ok((id, added))
    };
    // A proposal that is refused leaves no empty file behind.
    if read(root, operator)?.is_none() {
        addition(&[])?;
    }
    let open = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = File::options().read(true).append(true).create(true).open(&path)?;
        // Two proposals at once would take one id.
        file.lock()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map(|_| (file, bytes))
    };
    let unwritable = || format!("{} cannot be written", path.display());
    let (mut file, bytes) = open().with_context(unwritable)?;
    let (id, added) = addition(&bytes)?;
    file.write_all(&added).with_context(unwritable)?;
    Ok(id)
}

fn encoded_like(file: &[u8], text: &str) -> anyhow::Result<Vec<u8>> {
    let utf16 = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
    Ok(match file {
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, 1..=0x7F, 0, ..] => utf16(u16::to_le_bytes),
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, 0, 1..=0x7F, ..] => utf16(u16::to_be_bytes),
        _ if text.is_ascii() || str::from_utf8(file).is_ok() => text.into(),
        _ => bail!(
            "{} is neither UTF-8 nor UTF-16, so it cannot take this text: save it as UTF-8",
            catalog::FILE
        ),
    })
}

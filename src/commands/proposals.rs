//! `conclave proposals`. It works on the store itself, as `conclave token` does.

use anyhow::{Context, anyhow, bail};
use conclave_aggregator::render::printable;
use conclave_checks::mask_text;
use conclave_core::access::Repositories;
use conclave_core::learning::{Evidence, Form, Proposal, Ruled, Ruling, Standing};
use conclave_core::time::Time;
use conclave_store::{Store, Undecided};
use serde_json::{Value, json};

use super::table;
use crate::cli::ListFormat;
use crate::operator::Operator;
use crate::{client, local, terminal};

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    listing: Listing,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// List the proposals, newest first
    List(Listing),
    /// Print a proposal, its evidence, and the settings that would do the same
    Show {
        /// As `proposals list` prints it
        id: String,
    },
    /// Put a proposal in force, from the next review on
    Accept {
        /// As `proposals list` prints it
        id: String,
        /// A guideline's text, in place of the proposed one
        #[arg(long, allow_hyphen_values = true)]
        text: Option<String>,
    },
    /// Turn a proposal down. The same dismissals will not bring it back
    Reject {
        /// As `proposals list` prints it
        id: String,
    },
    /// End the use of an accepted proposal
    Revoke {
        /// As `proposals list` prints it
        id: String,
    },
}

#[derive(Debug, clap::Args)]
struct Listing {
    /// Only this repository's, or those that match a glob
    #[arg(long, value_name = "OWNER/REPO")]
    repo: Option<String>,
    /// Only those that are pending, accepted, rejected or revoked
    #[arg(long, value_parser = standing)]
    state: Option<Standing>,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: ListFormat,
}

pub(super) async fn run(args: Args, operator: &Operator) -> anyhow::Result<u8> {
    let store = local::open_store_directly(operator).await?;
    let (id, ruling, done) = match args.command.unwrap_or(Command::List(args.listing)) {
        Command::List(listing) => return list(&store, listing).await,
        Command::Show { id } => {
            return terminal::print(&page(&find(&store, &id).await?)).map(|()| 0);
        }
        Command::Accept { id, text } => {
            (id, Ruling::Accept(text.map(|text| mask_text(&text).into_owned())), "Accepted")
        }
        Command::Reject { id } => (id, Ruling::Reject, "Rejected"),
        Command::Revoke { id } => (id, Ruling::Revoke, "Revoked"),
    };
    find(&store, &id).await?;
    match store.rule_on(&id, &ruling, Ruled { who: client::user(), at: Time::now() }).await? {
        Ok(proposal) => {
            terminal::status(done, &printable(&format!("{id}: {}", proposal.lesson.summary())));
            Ok(0)
        }
        Err(
            Undecided::NotWaiting(why)
            | Undecided::Overtaken(why)
            | Undecided::Invalid(why)
            | Undecided::Forbidden(why),
        ) => {
            bail!(why)
        }
    }
}

fn standing(name: &str) -> Result<Standing, &'static str> {
    Standing::named(&name.to_lowercase()).ok_or("expected pending, accepted, rejected or revoked")
}

async fn find(store: &Store, id: &str) -> anyhow::Result<Proposal> {
    let missing = || format!("there is no proposal {id:?}: see `conclave proposals list`");
    store.proposal(id).await?.with_context(missing)
}

async fn list(store: &Store, Listing { repo, state, format }: Listing) -> anyhow::Result<u8> {
    let visible = repo.map_or(Ok(Repositories::all()), |globs| globs.parse());
    let visible = visible.map_err(|why| anyhow!("--repo: {why}"))?;
    let row = |proposal: &Proposal| match format {
        ListFormat::Json => whole(proposal),
        ListFormat::Text => json!({
            "id": proposal.id, "repository": proposal.repository, "state": proposal.standing.as_str(),
            "by": proposal.revoked.as_ref().or(proposal.decided.as_ref()).map(|it| &it.who),
            "proposal": proposal.lesson.summary(),
        }),
    };
    let proposals = store.proposals(&visible, state).await?;
    table::print(&proposals.iter().map(row).collect::<Vec<_>>(), format, "proposals")
}

fn whole(proposal: &Proposal) -> Value {
    let ruled = |it: &Ruled| json!({"by": it.who, "at": table::time(it.at)});
    let evidence = |Evidence { review, fingerprint, subject, title, dismissal, .. }: &Evidence| {
        json!({
            "review": review, "fingerprint": fingerprint, "path": subject.path, "title": title,
            "reason": dismissal.reason, "by": dismissal.who, "at": table::time(dismissal.at),
        })
    };
    json!({
        "id": proposal.id, "repository": proposal.repository, "state": proposal.standing.as_str(),
        "summary": proposal.lesson.summary(), "lesson": proposal.lesson, "settings": proposal.settings(),
        "proposed": table::time(proposal.proposed_at),
        "decided": proposal.decided.as_ref().map(ruled), "revoked": proposal.revoked.as_ref().map(ruled),
        "evidence": proposal.evidence.iter().map(evidence).collect::<Vec<_>>(),
    })
}

fn page(proposal: &Proposal) -> String {
    let Proposal { id, repository, lesson, standing, .. } = proposal;
    let mut lines = vec![format!("{id} in {repository}, {}", standing.as_str()), lesson.summary()];
    let rulings = proposal.rulings();
    lines.extend(
        rulings.map(|(what, it)| format!("{what} by {} at {}", it.who, table::time(it.at))),
    );
    let mut section = |heading: &str, text: &str| {
        if !text.is_empty() {
            lines.extend([String::new(), heading.into()]);
            lines.extend(text.lines().map(|line| format!("  {line}")));
        }
    };
    if lesson.form == Form::Guideline {
        section("Guideline:", &lesson.wording);
    }
    let dismissal = |Evidence { subject, title, dismissal, .. }: &Evidence| {
        let when = format!("{} at {}", dismissal.who, table::time(dismissal.at));
        let parts = [&when, &subject.path, title, &dismissal.reason];
        let parts = parts.into_iter().filter(|part| !part.is_empty()).map(|it| printable(it));
        parts.collect::<Vec<_>>().join(" | ") + "\n"
    };
    section("Dismissals:", &proposal.evidence.iter().map(dismissal).collect::<String>());
    section("Or in .conclave.yml:", &proposal.settings().unwrap_or_default());
    lines.iter().map(|line| printable(line).into_owned() + "\n").collect()
}

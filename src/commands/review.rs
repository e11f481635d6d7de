//! `conclave review`.

use std::io::IsTerminal;
use std::pin::pin;

use anyhow::{Context, bail};
use conclave_core::change::Change;
use conclave_core::posting::Terminal;
use conclave_core::pull_request::Mention;
use conclave_core::submission::{
    Choices, Home, Masked, RemoteChange, Revisions, Site, Source, Submission,
};
use conclave_forge::Forges;
use conclave_gateway::Survey;
use conclave_store::Store;
use tokio::task::spawn_blocking;

use super::change::{self, Named};
use super::choices;
use crate::cli::ReviewArgs;
use crate::local::{self, LocalRun};
use crate::operator::Operator;
use crate::{dry_run, terminal};

/// What is to be reviewed.
struct Subject {
    source: Source,
    /// For the progress line.
    what: String,
    repository: String,
    forges: Forges,
    store: Store,
}

pub(super) async fn run(args: ReviewArgs, mut operator: Operator) -> anyhow::Result<u8> {
    args.model.apply(&mut operator);
    operator.set_flag("cache", args.no_cache.then_some("false"));
    let model = if args.dry_run { None } else { operator.model_for_terminal()? };
    let limits = operator.limits()?;
    let mut request = choices::request(&args.change, &limits).await?;
    request.no_verify = args.no_verify;
    let choices = conclave_gateway::read_choices(&request, &limits)?;

    let mut interrupted = pin!(terminal::interruption()?);
    let Subject { source, what, repository, forges, store } = tokio::select! {
        subject = subject(&args, &choices, &operator) => subject?,
        code = &mut interrupted => return Ok(code),
    };
    if args.dry_run {
        let config = operator.gateway(None, forges)?;
        let survey = async {
            let mut survey = Survey::new(config.fetch(source, &choices).await?, &choices)?;
            config.study(&mut survey).await;
            let earlier = local::open_store_if_any(&operator).await?;
            config.recall(&mut survey, &earlier, &conclave_gateway::new_id()).await?;
            earlier.close().await;
            anyhow::Ok(survey)
        };
        return tokio::select! {
            survey = survey => dry_run::print(survey?, &operator, args.output.format).map(|()| 0),
            code = &mut interrupted => Ok(code),
        };
    }
    let with = model.as_ref().map_or("the deterministic checks", |model| &model.info().name);
    terminal::status("Reviewing", &format!("{what} with {with}"));

    let id = conclave_gateway::new_id();
    let attended = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    let run = LocalRun::start(
        &id,
        &store,
        model,
        forges,
        Terminal { post: args.post, attended },
        &operator,
    )?;
    run.gateway.accept_local(&id, repository, Submission { source, choices }).await?;
    run.print(&args.output, interrupted).await
}

async fn subject(
    args: &ReviewArgs,
    choices: &Choices,
    operator: &Operator,
) -> anyhow::Result<Subject> {
    let limits = operator.limits()?;
    let store = async || {
        if args.dry_run {
            Ok(Store::in_memory().await?)
        } else {
            local::open_store_or_memory(operator).await
        }
    };
    match change::load(&args.change, &limits).await? {
        Named::Change(_) if args.post => {
            bail!("--post needs a pull request to post to, and this target is local: leave it out")
        }
        Named::Change(mut loaded) => {
            let home = bring_papers(&mut loaded.change, choices, operator).await?;
            let files = conclave_core::text::counted(loaded.change.files.len(), "file");
            let (what, choices) = (format!("{} ({files})", loaded.what), choices.clone());
            let masked =
                spawn_blocking(move || conclave_gateway::admit(loaded.change, &choices)).await??;
            Ok(Subject {
                source: Source::Sent(Masked { home, ..masked }.into()),
                what,
                repository: String::new(),
                forges: Forges::default(),
                store: store().await?,
            })
        }
        Named::PullRequest(mention) => {
            let (store, number) = (store().await?, mention.number);
            let (site, repository) = locate(mention).await?;
            let (forges, url) = operator.forge_for(site.as_deref(), &repository, &store)?;
            let mut flags = Change::default();
            change::apply_flags(&args.change, &mut flags, &limits);
            let (title, description, settings) =
                (flags.about.title, flags.about.description, flags.rules.settings);
            let remote = RemoteChange {
                url,
                revisions: Revisions::PullRequest { number },
                title,
                description,
                settings,
            };
            let source = Source::Remote(conclave_gateway::admit_remote(remote, choices)?.into());
            Ok(Subject {
                source,
                what: format!("{repository}#{number}"),
                repository,
                forges,
                store,
            })
        }
    }
}

/// Adds the working directory's papers to a local change, and says where it belongs.
async fn bring_papers(
    change: &mut Change,
    choices: &Choices,
    operator: &Operator,
) -> anyhow::Result<Home> {
    let root = conclave_repo::working_root(&std::env::current_dir()?).await;
    operator.gateway(None, Forges::default())?.attach_papers(change, choices, &root, false).await;
    Ok(Home {
        repository: change::repository_or_folder(&root).await,
        site: Site::Checkout(root.display().to_string()),
        pull_request: None,
    })
}

/// The forge's site, where anything says which, and the repository's name.
async fn locate(
    Mention { url, repository, number }: Mention,
) -> anyhow::Result<(Option<String>, String)> {
    let (site, name) = match (url, repository) {
        (Some(url), Some(name)) => (Some(local::site_of(&url)), name),
        (_, named) => match (conclave_repo::origin(&std::env::current_dir()?).await, named) {
            (Some((host, own)), named)
                if named.as_ref().is_none_or(|name| name.eq_ignore_ascii_case(&own)) =>
            {
                (Some(format!("https://{host}")), own)
            }
            (_, named) => (
                None,
                named.with_context(|| {
                    format!(
                        "no remote says whose pull request {number} is: write OWNER/REPO#{number}"
                    )
                })?,
            ),
        },
    };
    Ok((site, conclave_core::access::repository_name(&name).map_err(anyhow::Error::msg)?))
}

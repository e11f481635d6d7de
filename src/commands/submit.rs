//! `conclave submit`.

use anyhow::{Context, anyhow};
use conclave_core::change::{Change, Limits, SettingsFile, SettingsOrigin};
use conclave_core::pull_request::Mention;
use conclave_core::submission::Choices;
use conclave_forge::Forges;
use conclave_proto::v1::submit_review_request::Source;
use conclave_proto::v1::{self, PullRequest, Range, SubmitReviewRequest};
use tonic::transport::Endpoint;

use super::change::{self, Named};
use super::choices;
use crate::cli::{ChangeArgs, Lane, SubmitArgs};
use crate::client::{self, Client};
use crate::operator::Operator;
use crate::terminal;

pub(super) async fn run(args: SubmitArgs, operator: &Operator) -> anyhow::Result<u8> {
    anyhow::ensure!(
        args.wait || args.output.out.is_none(),
        "--out needs the report: add --wait, or run `conclave show ID --out DIR` later"
    );
    let server =
        operator.server()?.unwrap_or_else(|| Endpoint::from_static("http://127.0.0.1:50051"));
    let client = Client::remote(server, operator)?;
    let limits = operator.limits()?;
    let chosen = choices::request(&args.change, &limits).await?;
    let choices = conclave_gateway::read_choices(&chosen, &limits)?;
    let SubmitReviewRequest { source, repository, title, description, settings, .. } =
        request(&args, &choices, operator).await?;
    let request = SubmitReviewRequest {
        source,
        repository,
        title,
        description,
        settings,
        lane: lane(&args).into(),
        change_key: args.change_key.clone().unwrap_or_default(),
        // With a key, a call whose answer was lost can be made again.
        idempotency_key: args
            .key
            .clone()
            .filter(|key| !key.is_empty())
            .unwrap_or_else(|| uuid::Uuid::now_v7().to_string()),
        ..chosen
    };
    let submitted = client.call(async |api| api.submit_review(request.clone()).await).await?;
    drop(request);
    let id = submitted.review.context("the server's answer has no review")?.id;
    if !args.wait {
        return terminal::print(&id).map(|()| 0);
    }
    terminal::status("Submitted", &format!("review {id}"));
    terminal::print_report(&client::report(client.wait(&id).await?)?, &args.output)
}

fn lane(args: &SubmitArgs) -> v1::Lane {
    match args.lane.unwrap_or(if args.wait { Lane::Interactive } else { Lane::Normal }) {
        Lane::Interactive => v1::Lane::Interactive,
        Lane::Normal => v1::Lane::Normal,
        Lane::Bulk => v1::Lane::Bulk,
    }
}

async fn request(
    args: &SubmitArgs,
    choices: &Choices,
    operator: &Operator,
) -> anyhow::Result<SubmitReviewRequest> {
    let limits = &operator.limits()?;
    if let Some(url) = args.repo.clone().filter(|repo| repo.contains("://")) {
        let target = args
            .change
            .target
            .as_deref()
            .context("with a URL in --repo, name a branch or a range such as main..fix")?;
        let (base, head) =
            target.split_once("...").or_else(|| target.split_once("..")).unwrap_or(("", target));
        return fetched(
            Source::Range(Range { url, base: base.into(), head: head.into() }),
            &args.change,
            limits,
        );
    }
    let (request, repository) = match change::load(&args.change, limits).await? {
        Named::Change(mut loaded) => {
            refuse_unreadable(&loaded.change.rules.settings)?;
            // The server is sent only the files that are read.
            conclave_gateway::unread_warnings(&loaded.change.rules)
                .for_each(|it| terminal::warn(&it));
            let config = operator.gateway(None, Forges::default())?;
            let (background, files) = config.surroundings(loaded.change.clone()).await.unzip();
            loaded.change.unchanged = files.unwrap_or_default();
            if conclave_gateway::reads_papers(&loaded.change, choices) {
                let root = conclave_repo::working_root(&std::env::current_dir()?).await;
                config.attach_papers(&mut loaded.change, choices, &root, true).await;
            }
            let mut request = SubmitReviewRequest::for_change(loaded.patch, loaded.change);
            if let Some((Source::Patch(patch), background)) =
                request.source.as_mut().zip(background)
            {
                patch.background = serde_json::to_vec(&background)?;
            }
            (request, None)
        }
        Named::PullRequest(Mention { url: Some(url), number, .. }) => {
            let source =
                Source::PullRequest(PullRequest { url: format!("{url}/pull/{number}"), number });
            return fetched(source, &args.change, limits);
        }
        Named::PullRequest(Mention { repository, number, .. }) => (
            fetched(
                Source::PullRequest(PullRequest { url: String::new(), number }),
                &args.change,
                limits,
            )?,
            repository,
        ),
    };
    let repository = match repository.or_else(|| args.repo.clone()) {
        Some(named) => named,
        None => change::repository().await.unwrap_or_default(),
    };
    Ok(SubmitReviewRequest { repository, ..request })
}

/// A request for a change that the server fetches.
fn fetched(
    source: Source,
    args: &ChangeArgs,
    limits: &Limits,
) -> anyhow::Result<SubmitReviewRequest> {
    let mut change = Change::default();
    change::apply_flags(args, &mut change, limits);
    refuse_unreadable(&change.rules.settings)?;
    Ok(SubmitReviewRequest {
        source: Some(source),
        ..SubmitReviewRequest::for_change(Vec::new(), change)
    })
}

/// The server checks the caller's own settings, but cannot be sent a file that could not be read.
fn refuse_unreadable(settings: &Option<SettingsFile>) -> anyhow::Result<()> {
    match settings {
        Some(SettingsFile { path, text: Err(why), origin })
            if *origin != SettingsOrigin::BaseCommit =>
        {
            Err(anyhow!("{path}: {why}"))
        }
        _ => Ok(()),
    }
}

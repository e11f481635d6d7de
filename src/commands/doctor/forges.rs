//! Whose each forge's credentials are, and what they lack.

use anyhow::{Context, anyhow, bail, ensure};
use conclave_core::access::repository_name;
use conclave_core::pull_request::Repo;
use conclave_forge::{Forge, ForgeError, Forges, Purpose};
use conclave_store::Store;
use futures::future::join_all;

use super::report::{Finding, Status};
use super::{Args, Role};
use crate::operator::Operator;

const CREDENTIALS: &str = "CONCLAVE_GITHUB_APP_ID, CONCLAVE_GITHUB_TOKEN or CONCLAVE_GITEA_URL";

pub(super) async fn check(operator: &Operator, args: &Args) -> Vec<Finding> {
    check_each(operator, args).await.unwrap_or_else(|error| vec![Finding::broken("forge", &error)])
}

async fn check_each(operator: &Operator, args: &Args) -> anyhow::Result<Vec<Finding>> {
    // The forges keep their rate limits in a store, and the real one is not to be written.
    let forges = operator.forges(&Store::in_memory().await?)?;
    let repo = args.repo.as_deref().map(|text| repository(&forges, text));
    let (repo, mistake) = match repo.transpose() {
        Ok(repo) => (repo, None),
        Err(error) => (None, Some(Finding::broken("forge", &error))),
    };
    let checks = forges.0.iter().map(|forge| {
        let repo = repo.as_ref().filter(|repo| repo.forge == forge.kind());
        let purpose = Purpose { repo, dispatches: operator.dispatches() };
        async move {
            let findings = args.within("forge", "its address", ask(&**forge, purpose)).await;
            findings.into_iter().map(|finding| finding.about(forge.web_url()))
        }
    });
    let mut findings: Vec<_> =
        join_all(checks).await.into_iter().flatten().chain(mistake).collect();
    if findings.is_empty() {
        findings.push(Status::Skipped.of("forge", format!("none of {CREDENTIALS} is set")));
    }
    let is_deaf = || operator.webhooks().is_ok_and(|(secrets, _)| secrets.is_empty());
    if !forges.is_empty() && args.plays(Role::Gateway) && is_deaf() {
        let why = "the service would refuse every webhook: set CONCLAVE_WEBHOOK_SECRET";
        findings.push(Status::Warning.of("forge", why));
    }
    Ok(findings)
}

fn repository(forges: &Forges, text: &str) -> anyhow::Result<Repo> {
    let (forge, name) = match forges.0.as_slice() {
        [] => bail!("--repo needs a forge: set {CREDENTIALS}"),
        _ if text.contains("://") => forges
            .serving(text)
            .context("--repo is no repository's address on a forge that is set up")?,
        [forge] => (forge, repository_name(text).map_err(|why| anyhow!("--repo: {why}"))?),
        _ => bail!("--repo could be on either forge: give its web address"),
    };
    ensure!(name.matches('/').count() == 1, "--repo takes OWNER/NAME, such as acme/shop");
    Ok(Repo { forge: forge.kind(), name, installation: None })
}

async fn ask(forge: &dyn Forge, purpose: Purpose<'_>) -> anyhow::Result<Vec<Finding>> {
    let standing = match forge.standing(purpose).await {
        Err(error @ ForgeError::Limited { .. }) => {
            return Ok(vec![Status::Warning.of("forge", format!("{error}: try again later"))]);
        }
        standing => standing?,
    };
    let place = purpose.repo.map(|repo| format!(", for {}", repo.name)).unwrap_or_default();
    let who = format!("signed in as {}{place}", standing.who);
    let lines = [
        (Status::Ok, vec![who]),
        (Status::Broken, standing.lacks),
        (Status::Warning, standing.doubts),
        (Status::Skipped, standing.unchecked),
    ];
    let findings = |(status, all): (Status, Vec<String>)| {
        all.into_iter().map(move |message| status.of("forge", message))
    };
    Ok(lines.into_iter().flat_map(findings).collect())
}

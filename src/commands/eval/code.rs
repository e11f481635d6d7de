//! Loads a case's change: from a clone, from its patch, or from its URL.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use conclave_core::access::repository_name;
use conclave_core::change::{Change, Limits, SettingsFile};
use conclave_core::diff::{self, FileStatus};
use conclave_core::pull_request::Mention;
use conclave_core::submission::{Choices, Masked, RemoteChange, Revisions, Source};
use conclave_forge::Forges;
use conclave_repo::{Remote, Target, check_revision};
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;

use super::case::{self, Case, DIFF_FILE};
use crate::operator::Operator;

pub(super) struct Loader<'a> {
    pub repos: Option<&'a Path>,
    /// In place of each repository's own.
    pub settings: Option<SettingsFile>,
    pub choices: &'a Choices,
    pub operator: &'a Operator,
}

impl Loader<'_> {
    /// The change, and a word for where it came from.
    ///
    /// A source that is there and fails is an error: the next would measure something else.
    pub(super) async fn load(
        &self,
        case: &Case,
        folder: &Path,
        forges: &Forges,
    ) -> anyhow::Result<(Masked, &'static str)> {
        let limits = self.operator.limits()?;
        let patch = folder.join(DIFF_FILE);
        let clone = self.repos.and_then(|repos| clone_of(case, repos));
        let (mut change, source) = if let Some((clone, (base, head))) = clone.zip(commits(case)) {
            [base, head].into_iter().try_for_each(check_revision).map_err(anyhow::Error::msg)?;
            let range = Target::Revision(format!("{base}..{head}"));
            let loaded = conclave_repo::load(&clone, &range, &limits).await;
            (loaded.with_context(|| clone.display().to_string())?.change, "clone")
        } else if patch.symlink_metadata().is_ok() {
            let hash = case.diff_sha256.clone();
            (spawn_blocking(move || read_patch(&patch, hash, &limits)).await??, "patch")
        } else {
            let masked = self.fetch(case, forges).await.with_context(|| {
                let cure =
                    "name a folder with its clone in --repos, or put a change.diff beside it";
                format!("the code of {} cannot be had ({cure})", folder.join("case.json").display())
            })?;
            return Ok((masked, "url"));
        };
        change.rules.settings = self.settings.clone().or(change.rules.settings);
        change.about.title = case.title.clone().unwrap_or(change.about.title);
        change.about.description = case.description.clone().unwrap_or(change.about.description);
        let choices = self.choices.clone();
        Ok((spawn_blocking(move || conclave_gateway::admit(change, &choices)).await??, source))
    }

    async fn fetch(&self, case: &Case, forges: &Forges) -> anyhow::Result<Masked> {
        let given = case.url.as_deref().context("it has no `url`")?;
        let mention = Mention::parse(given);
        let revisions = match (commits(case), &mention) {
            (Some((base, head)), _) => {
                Revisions::Range { base: Some(base.into()), head: head.into() }
            }
            // Where a pull request stands now need not be the revision that was labelled.
            (None, Some(mention)) if case.base_commit.is_none() && case.head_commit.is_none() => {
                Revisions::PullRequest { number: mention.number }
            }
            _ => bail!("it needs both `base_commit` and `head_commit`"),
        };
        let url = mention.and_then(|mention| mention.url).unwrap_or_else(|| given.into());
        let url = Remote::parse(&url).map_err(anyhow::Error::msg)?.url().to_owned();
        let mut config = self.operator.gateway(None, forges.clone())?;
        // The list of hosts guards a server from its callers. Here the operator chose the cases.
        config.hosts.extend(url.parse().map_err(anyhow::Error::msg)?);
        let remote = RemoteChange {
            url,
            revisions,
            title: case.title.clone().unwrap_or_default(),
            description: case.description.clone().unwrap_or_default(),
            settings: self.settings.clone(),
        };
        let remote = conclave_gateway::admit_remote(remote, self.choices)?;
        Ok(config.fetch(Source::Remote(remote.into()), self.choices).await?)
    }
}

fn commits(case: &Case) -> Option<(&str, &str)> {
    case.base_commit.as_deref().zip(case.head_commit.as_deref())
}

fn clone_of(case: &Case, repos: &Path) -> Option<PathBuf> {
    let mentioned = |text: &Option<String>| Mention::parse(text.as_deref()?)?.repository;
    let cloned = || Some(Remote::parse(case.url.as_deref()?).ok()?.repository().to_owned());
    let named = [case.repo.clone(), mentioned(&case.url), cloned(), mentioned(&case.pr)];
    // A valid name cannot lead out of the folder.
    let full = named.into_iter().flatten().find(|name| repository_name(name).is_ok())?;
    let places = |full: String| {
        let (joined, name) = (full.replace('/', "+"), full.rsplit('/').next().unwrap_or_default());
        [
            &full,
            &format!("{full}.git"),
            &joined,
            &format!("{joined}/repo"),
            name,
            &format!("{name}.git"),
        ]
        .map(|place| repos.join(place))
    };
    // Git would take any folder for the repository around it.
    let is_clone = |path: &PathBuf| {
        path.join(".git").exists() || (path.join("HEAD").is_file() && path.join("objects").is_dir())
    };
    [full.clone(), full.to_lowercase()].into_iter().flat_map(places).find(is_clone)
}

/// Nothing but the patch is read, so the result is the same from any working directory.
fn read_patch(path: &Path, sha256: Option<String>, limits: &Limits) -> anyhow::Result<Change> {
    let (patch, name) = (case::read_file(path, limits.diff_bytes)?, path.display());
    ensure!(
        sha256.is_none_or(|hash| hash.eq_ignore_ascii_case(&hex::encode(Sha256::digest(&patch)))),
        "{name} does not match `diff_sha256`: write it again, with no conversion of line ends"
    );
    let files = diff::parse(&patch, limits).map_err(|error| anyhow!("{name}: {error}"))?;
    let added = files.iter().filter(|file| file.status == FileStatus::Added && !file.binary);
    let head = added
        .filter_map(|file| Some((file.path.clone(), file.apply("")?)))
        .filter(|(_, text)| text.len() <= limits.content_bytes)
        .collect();
    Ok(Change { files, head, ..Change::default() })
}

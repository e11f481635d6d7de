//! Decides which change a target names.

use std::path::Path;

use conclave_core::change::Limits;
use conclave_core::diff::{FileDiff, FileStatus};

use crate::checkout::{Checkout, DefaultBranch, short_name};
use crate::history::{History, Range};
use crate::uncommitted::{self, IsAside, Work};
use crate::{Loaded, RepoError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// The uncommitted work; if there is none, the branch; if that is empty, the last commit.
    Default,
    /// The index.
    Staged,
    /// A range, a commit or a branch.
    Revision(String),
}

/// Loads a change from the repository that holds `dir`. Dropping the future ends every git process.
pub async fn load(dir: &Path, target: &Target, limits: &Limits) -> Result<Loaded, RepoError> {
    match (load_from_git(dir, target, &|_| false, limits).await, target) {
        (
            Err(RepoError::UnknownRevision(_) | RepoError::NotARepository(_)),
            Target::Revision(name),
        ) if is_pull_request(name) => Err(RepoError::PullRequest(name.clone())),
        (outcome, _) => outcome,
    }
}

/// [`Target::Default`], as if the untracked files that `is_aside` picks were not there.
pub async fn load_default(
    dir: &Path,
    is_aside: impl Fn(&Path) -> bool + Sync,
    limits: &Limits,
) -> Result<Loaded, RepoError> {
    load_from_git(dir, &Target::Default, &is_aside, limits).await
}

async fn load_from_git(
    dir: &Path,
    target: &Target,
    is_aside: IsAside<'_>,
    limits: &Limits,
) -> Result<Loaded, RepoError> {
    let checkout = Checkout::find(dir).await?;
    let sandbox = checkout.sandbox()?;
    let history = History::new(&sandbox, checkout.place(), limits);
    let work = match target {
        Target::Revision(name) => return revision(&checkout, &history, name).await,
        Target::Staged => Work::Staged,
        Target::Default => Work::All,
    };
    let (head, branch) = tokio::try_join!(checkout.commit("HEAD"), checkout.branch("HEAD"))?;
    let mut loaded =
        uncommitted::load(&checkout, &sandbox, work, head.as_deref(), is_aside, limits).await?;
    loaded.change.about.head_branch = short(branch.as_deref());
    let is_idle = || loaded.change.files.iter().all(is_new_and_empty);
    let Some(head) = head.filter(|_| work == Work::All && is_idle()) else { return Ok(loaded) };
    let default = checkout.default_branch().await?;
    if let Some(range) = default.and_then(|default| against(&default, &head, branch.as_deref())) {
        let loaded = history.range(range).await?;
        if !loaded.change.files.is_empty() {
            return Ok(loaded);
        }
    }
    history.commit(head, short(branch.as_deref())).await
}

/// `conclave review | tee report.txt` makes such a file. Reviewed in place of the branch, it would pass.
fn is_new_and_empty(file: &FileDiff) -> bool {
    file.status == FileStatus::Added && file.hunks.is_empty() && !file.binary
}

async fn revision(
    checkout: &Checkout,
    history: &History<'_>,
    name: &str,
) -> Result<Loaded, RepoError> {
    if let Some((base, head)) = name.split_once("...").or_else(|| name.split_once("..")) {
        let [base, head] = [base, head].map(|end| if end.is_empty() { "HEAD" } else { end });
        let (base, base_branch) = resolve(checkout, base).await?;
        let (head, head_branch) = resolve(checkout, head).await?;
        let (base_branch, head_branch) =
            (short(base_branch.as_deref()), short(head_branch.as_deref()));
        let what = name.to_owned();
        return history
            .range(Range { what, bases: vec![base], head, base_branch, head_branch })
            .await;
    }
    let (head, branch) = resolve(checkout, name).await?;
    let Some(branch) = branch.filter(|_| !matches!(name, "HEAD" | "@")) else {
        return history.commit(head, None).await;
    };
    let default = checkout.default_branch().await?;
    let default = default.ok_or_else(|| RepoError::NoDefaultBranch(name.to_owned()))?;
    let is_default = default.tips.iter().any(|(tip, _)| *tip == branch);
    if let Some(range) = against(&default, &head, Some(&branch)) {
        let loaded = history.range(range).await?;
        if !is_default || !loaded.change.files.is_empty() {
            return Ok(loaded);
        }
    }
    // Against itself the default branch is always empty, which would pass for a clean review.
    history.commit(head, short(Some(&branch))).await
}

/// The commit that `name` stands for, and the full name of the branch if it is one.
async fn resolve(checkout: &Checkout, name: &str) -> Result<(String, Option<String>), RepoError> {
    let (commit, branch) = tokio::try_join!(checkout.commit(name), checkout.branch(name))?;
    Ok((commit.ok_or_else(|| RepoError::UnknownRevision(name.to_owned()))?, branch))
}

/// Either copy of the default branch may be stale, so the range starts at the nearer fork.
fn against(default: &DefaultBranch, head: &str, branch: Option<&str>) -> Option<Range> {
    let tips: Vec<_> =
        default.tips.iter().filter(|(tip, _)| Some(tip.as_str()) != branch).collect();
    Some(Range {
        what: format!("{}..{}", short_name(&tips.first()?.0), branch.map_or("HEAD", short_name)),
        bases: tips.iter().map(|(_, id)| id.clone()).collect(),
        head: head.to_owned(),
        base_branch: Some(default.name.clone()),
        head_branch: short(branch),
    })
}

fn short(branch: Option<&str>) -> Option<String> {
    branch.map(|name| short_name(name).to_owned())
}

/// A URL, `owner/repo#12`, `#12` or `12`.
fn is_pull_request(name: &str) -> bool {
    let number = name.rsplit('#').next().unwrap_or(name);
    name.contains("://") || (!number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit()))
}

//! Fetches a change that a caller only named, with what its forge knows of it.

use conclave_checks::mask_text;
use conclave_core::change::{About, Change, SettingsFile};
use conclave_core::codebase::{Origin, Place};
use conclave_core::pull_request::{ForgeKind, PullRequest, Repo};
use conclave_core::submission::{Choices, Home, Masked, RemoteChange, Revisions, Site, Source};
use conclave_core::time::Time;
use conclave_forge::{Forge, ForgeError};
use conclave_repo::{Credentials, FetchFailure, Remote, RepoError, Wanted};
use conclave_store::StoreError;
use futures::future::try_join_all;
use tokio::task::{JoinError, spawn_blocking};
use url::Url;

use crate::{GatewayConfig, Refusal};

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    /// No later attempt can go better.
    #[error("{0}")]
    Final(String),
    #[error("{0}")]
    Transient(String),
    #[error("the forge's rate limit has been reached: try again later")]
    Limited(Time),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl GatewayConfig {
    /// The change behind a source, masked and under the policy. It stores nothing, so a dry run can use it.
    pub async fn fetch(&self, source: Source, choices: &Choices) -> Result<Masked, PlanError> {
        let home = self.home(&source);
        let charter = self.policy.of(&home.repository);
        let (mut change, settings, warnings) = match source {
            Source::Sent(mut masked) => {
                masked.change.rules.charter = charter;
                return Ok(*masked);
            }
            Source::PullRequest { pull_request, settings } => {
                self.fetch_pull_request(*pull_request, settings).await?
            }
            Source::Remote(remote) => match self.pull_request_named(&remote) {
                Some((forge, id)) => {
                    let pull_request = remote.describe(forge.pull_request(&id).await?);
                    self.fetch_pull_request(pull_request, remote.settings).await?
                }
                None => (self.fetch_revisions(&remote).await?, remote.settings, Vec::new()),
            },
        };
        change.rules.settings = settings.or(change.rules.settings);
        change.rules.charter = charter;
        let choices = choices.clone();
        let masked = spawn_blocking(move || crate::admit(change, &choices)).await??;
        Ok(Masked { warnings, home, ..masked })
    }

    fn home(&self, source: &Source) -> Home {
        let (url, repository, pull_request) = match source {
            Source::Sent(masked) => return masked.home.clone(),
            Source::PullRequest { pull_request, .. } => {
                let PullRequest { id, url, .. } = pull_request.as_ref();
                (url, id.repo.name.clone(), Some(id.number))
            }
            Source::Remote(remote) => {
                let served = self.forges.serving(&remote.url).map(|(_, name)| name);
                let own = || Some(Remote::parse(&remote.url).ok()?.repository().to_lowercase());
                let number = match remote.revisions {
                    Revisions::PullRequest { number } => Some(number),
                    Revisions::Range { .. } => None,
                };
                (&remote.url, served.or_else(own).unwrap_or_default(), number)
            }
        };
        let host = Url::parse(url).map(|url| url.origin().ascii_serialization());
        Home { repository, site: Site::Host(host.unwrap_or_default()), pull_request }
    }

    pub(crate) fn may_fetch(&self, remote: &Remote) -> bool {
        self.hosts.allow(remote) || self.forges.serving(remote.url()).is_some()
    }

    /// Runs `fetch` with the credentials for `url`. An App's token can end early, so a refused one is replaced once.
    ///
    /// `repo` is given for a pull request, whose forge may be cloned from another address than it is listed under.
    pub(crate) async fn with_credentials<T, F: Future<Output = Result<T, RepoError>>>(
        &self,
        url: &str,
        repo: Option<&Repo>,
        fetch: impl Fn(Option<Credentials>) -> F,
    ) -> Result<T, PlanError> {
        let Some((forge, repo)) = self.forge_for(url, repo)? else { return Ok(fetch(None).await?) };
        let used = credentials(forge, &repo).await?;
        match (fetch(used.clone()).await, used) {
            (Err(RepoError::Fetch { failure: FetchFailure::Refused, .. }), Some(used))
                if forge.discard_git_password(&repo, &used.password).await? =>
            {
                Ok(fetch(credentials(forge, &repo).await?).await?)
            }
            (fetched, _) => Ok(fetched?),
        }
    }

    fn forge_for(
        &self,
        url: &str,
        repo: Option<&Repo>,
    ) -> Result<Option<(&dyn Forge, Repo)>, PlanError> {
        if let Some((forge, repo)) = repo.and_then(|it| Some((self.forges.get(it.forge)?, it))) {
            return Ok(Some((forge.as_ref(), repo.clone())));
        }
        let remote = Remote::parse(url).map_err(PlanError::Final)?;
        if !self.may_fetch(&remote) {
            return Err(PlanError::Final(format!(
                "{remote} is no longer on a host that CONCLAVE_GIT_HOSTS lists"
            )));
        }
        Ok(self.forges.serving(remote.url()).map(|(forge, name)| {
            (forge.as_ref(), Repo { forge: forge.kind(), name, installation: None })
        }))
    }

    async fn load(
        &self,
        url: &str,
        repo: Option<&Repo>,
        wanted: &Wanted,
    ) -> Result<Change, PlanError> {
        let remote = &Remote::parse(url).map_err(PlanError::Final)?;
        let load = |credentials: Option<Credentials>| async move {
            self.mirrors.load(remote, credentials.as_ref(), wanted, &self.limits).await
        };
        Ok(self.with_credentials(url, repo, load).await?.change)
    }

    async fn fetch_revisions(&self, wanted: &RemoteChange) -> Result<Change, PlanError> {
        let revisions = match wanted.revisions.clone() {
            Revisions::Range { base, head } => Wanted::Range { base, head },
            Revisions::PullRequest { number } => {
                Wanted::PullRequest { number, base: None, head: None }
            }
        };
        let mut change = self.load(&wanted.url, None, &revisions).await?;
        wanted.retitle(&mut change.about.title, &mut change.about.description);
        Ok(change)
    }

    async fn fetch_pull_request(
        &self,
        pull_request: PullRequest,
        settings: Option<SettingsFile>,
    ) -> Result<(Change, Option<SettingsFile>, Vec<String>), PlanError> {
        let PullRequest { id, head, .. } = &pull_request;
        let forge = self.forges.get(id.repo.forge).ok_or_else(|| {
            PlanError::Final("this gateway has no credentials for the forge".into())
        })?;
        let url = clone_url(forge.web_url(), &pull_request);
        // Once merged, the head is part of the base branch, and the change would seem empty.
        let base = if pull_request.open { &pull_request.base_branch } else { &pull_request.base };
        // Gitea gives the tip of the head's branch, which may have moved on since the merge.
        let has_moved = pull_request.merged && id.repo.forge == ForgeKind::Gitea;
        let wanted = Wanted::PullRequest {
            number: id.number,
            base: Some(base.clone()),
            head: (!has_moved).then(|| head.clone()),
        };

        let load = self.load(&url, Some(&id.repo), &wanted);
        let issues = try_join_all(
            pull_request.linked_issues().into_iter().map(|number| forge.issue(&id.repo, number)),
        );
        let (loaded, known) =
            tokio::join!(load, async { tokio::try_join!(issues, forge.ci(&id.repo, head)) });
        let mut change = loaded?;
        // The service could post nothing before the limit ends, so waiting for it costs no time.
        if let (Err(ForgeError::Limited { until }), None) = (&known, self.terms.terminal) {
            return Err(PlanError::Limited(*until));
        }
        if let Some(Origin { place: Place::Remote { repo, .. }, .. }) = &mut change.origin {
            *repo = Some(id.repo.clone());
        }
        let mut warnings = Vec::new();
        let (issues, mut ci) = known.unwrap_or_else(|error| {
            warnings
                .push(format!("The linked issues and the CI status could not be read: {error}"));
            Default::default()
        });
        let mut issues: Vec<_> = issues.into_iter().flatten().collect();
        let in_issues = issues.iter_mut().flat_map(|issue| [&mut issue.title, &mut issue.body]);
        let in_ci = ci
            .failed
            .iter_mut()
            .flat_map(|(name, reason)| [name, reason])
            .chain(&mut ci.passed)
            .chain(&mut ci.pending);
        in_issues.chain(in_ci).for_each(|text| *text = mask_text(text).into_owned());
        change.about = About {
            title: pull_request.title,
            description: pull_request.description,
            author: Some(pull_request.author),
            base_branch: Some(pull_request.base_branch),
            head_branch: Some(pull_request.head_branch),
            draft: pull_request.draft,
            issues,
            ci,
            labels: pull_request.labels,
            ..change.about
        };
        Ok((change, settings, warnings))
    }
}

/// The forge's own word for it, unless that would take the credentials to a host that the operator did not name.
fn clone_url(web_url: &str, pull_request: &PullRequest) -> String {
    let site = |url: &str| {
        Url::parse(url).ok().map(|url| (url.scheme().to_owned(), url.host_str().map(str::to_owned)))
    };
    // Gitea says where its users reach it, which need not be where Conclave does.
    match pull_request.id.repo.forge == ForgeKind::Github
        && site(&pull_request.clone_url) == site(web_url)
    {
        true => pull_request.clone_url.clone(),
        false => format!("{web_url}/{}.git", pull_request.id.repo.name),
    }
}

async fn credentials(forge: &dyn Forge, repo: &Repo) -> Result<Option<Credentials>, ForgeError> {
    Ok(forge.git_credentials(repo).await?.map(|(user, password)| Credentials { user, password }))
}

impl From<ForgeError> for PlanError {
    fn from(error: ForgeError) -> Self {
        match error {
            ForgeError::Limited { until } => Self::Limited(until),
            ForgeError::Unclear(reason) => Self::Transient(reason),
            error => Self::Final(error.to_string()),
        }
    }
}

impl From<RepoError> for PlanError {
    fn from(error: RepoError) -> Self {
        let reason = mask_text(&error.to_string()).into_owned();
        if error.is_transient() { Self::Transient(reason) } else { Self::Final(reason) }
    }
}

impl From<Refusal> for PlanError {
    fn from(refusal: Refusal) -> Self {
        Self::Final(refusal.0)
    }
}

impl From<JoinError> for PlanError {
    fn from(error: JoinError) -> Self {
        // Its text would hold the panic's message, which may quote code.
        tracing::error!(panicked = error.is_panic(), "planning failed");
        Self::Final("planning hit a bug in Conclave: please report it, with the log".into())
    }
}

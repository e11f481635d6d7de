//! Finds the repositories and the pull requests that a lost webhook may have been about.

use std::collections::HashMap;
use std::convert::identity;

use conclave_core::pull_request::{ForgeKind, PullRequest, Repo};
use conclave_core::time::Time;
use http::{HeaderValue, StatusCode, header};
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::Result;
use crate::client::Client;
use crate::payloads::repository_name;
use crate::pulls::{if_readable, whole_second};
use crate::request::{Permission, Request, Scope};

const KEPT_BYTES: usize = 16 << 20;
/// Roughly what a sweep or a pull request holds besides a description.
const OVERHEAD_BYTES: usize = 512;

/// The last answer for each repository, since a 304 costs none of the rate limit.
#[derive(Default)]
pub(super) struct Sweeps(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    by_name: HashMap<String, Sweep>,
    bytes: usize,
}

#[derive(Clone)]
struct Sweep {
    /// That of the first page, to whose top any update moves its pull request.
    etag: HeaderValue,
    since: Time,
    found: Vec<PullRequest>,
}

impl Sweeps {
    pub(super) async fn updated_since(
        &self,
        client: &Client,
        repo: &Repo,
        since: Time,
    ) -> Result<Vec<PullRequest>> {
        let since = whole_second(since);
        let request = Request::repo(
            repo,
            "/pulls?state=all&sort=updated&direction=desc",
            Permission::READ_PULLS,
        );
        let last =
            self.0.lock().await.by_name.get(&repo.name).filter(|last| last.since <= since).cloned();
        let etag = last.as_ref().map(|last| last.etag.clone());
        let first = client.exchange(&Request { etag, ..client.page(&request, 1) }).await?;
        let (etag, found) = match last {
            Some(Sweep { etag, mut found, .. }) if first.status == StatusCode::NOT_MODIFIED => {
                found.retain(|pull| pull.updated >= since);
                found.iter_mut().for_each(|pull| pull.id.repo.installation = repo.installation);
                (Some(etag), found)
            }
            _ => (
                first.headers.get(header::ETAG).cloned(),
                client.pulls_since(first, &request, repo, since).await?,
            ),
        };
        if let Some(etag) = etag {
            self.0.lock().await.keep(&repo.name, Sweep { etag, since, found: found.clone() });
        }
        Ok(found)
    }
}

impl Kept {
    /// When full it takes no more: sweeps go round in order, so each eviction would cost the next one its hit.
    fn keep(&mut self, name: &str, sweep: Sweep) {
        self.bytes -= self.by_name.remove(name).map_or(0, |old| old.bytes());
        if self.bytes + sweep.bytes() <= KEPT_BYTES {
            self.bytes += sweep.bytes();
            self.by_name.insert(name.to_owned(), sweep);
        }
    }
}

impl Sweep {
    fn bytes(&self) -> usize {
        OVERHEAD_BYTES
            + self.found.iter().map(|pull| OVERHEAD_BYTES + pull.description.len()).sum::<usize>()
    }
}

#[derive(Deserialize)]
struct Installation {
    id: u64,
    suspended_at: Option<String>,
}

#[derive(Deserialize)]
struct Page {
    repositories: Vec<Repository>,
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
    archived: Option<bool>,
}

/// Suspended installations and archived repositories take no reviews, and are left out.
pub(super) async fn installed(client: &Client) -> Result<Vec<Repo>> {
    let installations: Vec<Installation> =
        client.list(&Request::account("/app/installations"), identity).await?;
    let mut repos = Vec::new();
    for Installation { id, .. } in installations.into_iter().filter(|it| it.suspended_at.is_none())
    {
        let request = Request::new(
            Scope::Installation(id),
            "/installation/repositories",
            Permission::ACCOUNT,
        );
        let listed = if_readable(client.list(&request, |page: Page| page.repositories).await)?;
        let live = listed.into_iter().flatten().filter(|it| it.archived != Some(true));
        let names = live.filter_map(|it| repository_name(&it.full_name));
        repos.extend(names.map(|name| Repo {
            forge: ForgeKind::Github,
            name,
            installation: Some(id),
        }));
    }
    Ok(repos)
}

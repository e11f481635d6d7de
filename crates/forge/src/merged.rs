//! Lists merged pull requests.

use std::cmp::Reverse;

use conclave_core::pull_request::{PullRequest, Repo};
use conclave_core::time::Time;

use crate::Result;
use crate::client::Client;
use crate::payloads::Pull;
use crate::request::{Permission, Request};

impl Client {
    /// No forge sorts by the merge, but a merge is an update. `order` is its words for the latest update first.
    pub(crate) async fn merged_since(
        &self,
        repo: &Repo,
        order: &str,
        since: Time,
    ) -> Result<Vec<(Time, PullRequest)>> {
        let path = format!("/pulls?state=closed&{order}");
        let request = Request::repo(repo, &path, Permission::READ_PULLS);
        let first = self.exchange(&self.page(&request, 1)).await?;
        let pulls = self.updated_pulls(first, &request, since).await?;
        let merged = |pull: Pull| pull.merged_at().filter(|at| *at >= since).zip(pull.of(repo));
        let mut merged: Vec<_> = pulls.into_iter().filter_map(merged).collect();
        merged.sort_by_key(|(at, pull_request)| Reverse((*at, pull_request.id.number)));
        Ok(merged)
    }
}

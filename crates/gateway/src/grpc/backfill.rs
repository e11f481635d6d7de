//! `PlanBackfill` and `StartBackfill`.

use conclave_checks::mask_text;
use conclave_core::access::Access;
use conclave_core::audit::{Entry, Kind};
use conclave_core::pull_request::{PullRequest, Repo};
use conclave_core::time::Time;
use conclave_proto::timestamp;
use conclave_proto::v1::plan_backfill_response::{self, MergedPullRequest};
use conclave_proto::v1::{
    Merged, PlanBackfillResponse, StartBackfillRequest, StartBackfillResponse,
};
use conclave_store::Accepted;
use futures::{StreamExt, stream};
use tonic::Status;

use super::retrying::since;
use super::steering::summary;
use super::submit::{invalid, permitted};
use super::unavailable;
use crate::Gateway;
use crate::backfill::{Estimate, Standing};

/// Each costs a fetch and some requests to the forge, while a person waits.
const MOST_SAMPLED: usize = 30;
const SAMPLED_AT_ONCE: usize = 2;

impl Gateway {
    pub(super) async fn plan_backfill(
        &self,
        access: &Access,
        merged: Option<Merged>,
    ) -> Result<PlanBackfillResponse, Status> {
        let (repo, since) = self.merged_named(access, merged)?;
        let (mut pull_requests, mut due) = (Vec::new(), Vec::new());
        for (at, merged) in self.list_merged(&repo, since).await? {
            let mut row = MergedPullRequest {
                number: merged.id.number,
                title: mask_text(&merged.title).into(),
                merge_time: Some(timestamp(at)),
                ..MergedPullRequest::default()
            };
            match self.backfill_standing(&merged).await.map_err(unavailable)? {
                Standing::Due => due.push(merged),
                Standing::LeftOut(why) => row.left_out = why,
                Standing::Reviewed(review) => {
                    if let Some(report) =
                        self.store.report(&review.id).await.map_err(unavailable)?
                    {
                        row.findings = Some(report.open_findings().count() as u32);
                        row.blocking = Some(report.blocking.len() as u32);
                        row.cost_usd = report.usage.cost_usd;
                    }
                    row.review = Some(summary(review));
                }
            }
            pull_requests.push(row);
        }
        Ok(PlanBackfillResponse { pull_requests, estimate: Some(self.estimate_all(due).await) })
    }

    pub(super) async fn start_backfill(
        &self,
        access: &Access,
        StartBackfillRequest { merged, numbers }: StartBackfillRequest,
    ) -> Result<StartBackfillResponse, Status> {
        let (repo, since) = self.merged_named(access, merged)?;
        self.refuse_if_paused(&repo.name).await?;
        let mut due = Vec::new();
        for (_, merged) in self.list_merged(&repo, since).await? {
            if numbers.contains(&merged.id.number)
                && let Standing::Due = self.backfill_standing(&merged).await.map_err(unavailable)?
            {
                due.push(merged);
            }
        }
        // It comes first, so that nothing is spent without a record.
        let entry = Entry::new(Kind::Backfill, &access.name, &repo.name, Time::now());
        let entry = entry.in_repository(&repo.name).with("since", timestamp(since));
        self.store.audit(&entry.with("pull_requests", due.len())).await.map_err(unavailable)?;
        let (mut started, mut left) = (0, due.len() as u32);
        for merged in due {
            match self.backfill(merged).await.map_err(unavailable)? {
                Accepted::Backlogged => break,
                accepted => started += u32::from(accepted == Accepted::New),
            }
            left -= 1;
        }
        Ok(StartBackfillResponse { started, left })
    }

    fn merged_named(
        &self,
        access: &Access,
        merged: Option<Merged>,
    ) -> Result<(Repo, Time), Status> {
        let Merged { repository, since_time } = merged.unwrap_or_default();
        let forges = &self.config.forges;
        let found = match forges.0.as_slice() {
            [] => {
                return Err(Status::failed_precondition(
                    "no forge is set up: see docs/pull-requests.md, or have CONCLAVE_SERVER name a service that has one",
                ));
            }
            _ if repository.contains("://") => forges.serving(&repository),
            [only] => forges.serving(&format!("{}/{repository}", only.web_url())),
            _ => return Err(invalid("there are two forges: give the repository's web address")),
        };
        let (forge, name) = found.ok_or_else(|| {
            invalid("name one repository, such as acme/shop, or its web address on a forge that is set up")
        })?;
        let name = permitted(access, name, None)?;
        Ok((
            Repo { forge: forge.kind(), name, installation: None },
            since(since_time.map(|it| it.seconds))?,
        ))
    }

    async fn list_merged(
        &self,
        repo: &Repo,
        since: Time,
    ) -> Result<Vec<(Time, PullRequest)>, Status> {
        let forge =
            self.config.forges.get(repo.forge).filter(|_| self.config.filters.cover(&repo.name));
        let forge = forge.ok_or_else(|| {
            Status::failed_precondition(
                "CONCLAVE_REPOSITORIES or CONCLAVE_SKIP_REPOSITORIES leaves this repository out",
            )
        })?;
        forge.merged_since(repo, since).await.map_err(|error| {
            Status::failed_precondition(format!(
                "the pull requests of {} cannot be listed: {error}",
                repo.name
            ))
        })
    }

    async fn estimate_all(&self, due: Vec<PullRequest>) -> plan_backfill_response::Estimate {
        let (all, wanted) = (due.len(), due.len().min(MOST_SAMPLED));
        let sample: Vec<_> = (0..wanted).map(|nth| due[nth * all / wanted].clone()).collect();
        let estimate =
            |merged: PullRequest| async move { (merged.id.number, self.estimate(merged).await) };
        let mut each = stream::iter(sample).map(estimate).buffered(SAMPLED_AT_ONCE);
        let (mut estimates, mut warnings) = (Vec::new(), Vec::new());
        while let Some((number, estimate)) = each.next().await {
            match estimate {
                Ok(estimate) => estimates.push(estimate),
                Err(error) => warnings.push(format!("#{number} could not be planned: {error}")),
            }
        }
        let scale = all as f64 / estimates.len().max(1) as f64;
        let total = |of: fn(&Estimate) -> usize| {
            (estimates.iter().map(of).sum::<usize>() as f64 * scale).round() as u64
        };
        let cost: Option<f64> = estimates.iter().map(|it| it.cost_usd).sum();
        plan_backfill_response::Estimate {
            sampled: estimates.len() as u32,
            calls: total(|it| it.calls),
            input_tokens: total(|it| it.input_tokens),
            output_tokens: total(|it| it.output_tokens),
            cost_usd: cost.filter(|_| !estimates.is_empty()).map(|usd| usd * scale),
            warnings,
        }
    }
}

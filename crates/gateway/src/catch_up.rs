//! Finds the pull requests whose webhooks were missed, since a forge never sends one again by itself.

use std::collections::BTreeMap;
use std::time::Duration;

use conclave_core::time::Time;
use conclave_forge::{Forge, ForgeError};
use conclave_store::{Errand, ErrandKind, Next};

use crate::{Gateway, PlanError};

/// Allows for the forge's clock, and for its times being whole seconds.
const OVERLAP: Duration = Duration::from_mins(2);

impl Gateway {
    /// A gateway that starts may be ending an outage.
    pub(crate) async fn ask_to_catch_up(&self) {
        for forge in &self.config.forges.0 {
            while self
                .store
                .ask(ErrandKind::CatchUp, forge.kind().as_str(), Time::now())
                .await
                .is_err()
            {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }

    /// The errand's mark is the time from which the next search must look.
    pub(crate) async fn catch_up(&self, errand: Errand) -> Next {
        let (started, since) = (Time::now(), errand.mark);
        let Some(forge) =
            self.config.forges.0.iter().find(|forge| forge.kind().as_str() == errand.subject)
        else {
            return Next::Done;
        };
        // The first start looks for nothing, or it would review, and pay for, every old pull request.
        if since == Time(0) {
            return Next::Again { at: started + self.config.catch_up, mark: started };
        }
        match self.search(forge.as_ref(), since).await {
            Ok(()) => Next::Again {
                at: started + self.config.catch_up,
                mark: since.max(started - OVERLAP),
            },
            Err(PlanError::Limited(until)) => errand.wait_until(until),
            Err(error) => Next::Failed(error.to_string()),
        }
    }

    /// One installation's trouble does not keep the others waiting, but the search is then made again from `since`.
    async fn search(&self, forge: &dyn Forge, since: Time) -> Result<(), PlanError> {
        let (installed, mut searched) = match forge.installed().await {
            Ok(installed) => (installed, Ok(())),
            Err(ForgeError::NotFound(_)) => (Vec::new(), Ok(())),
            Err(error) => (Vec::new(), Err(error.into())),
        };
        let repos = self.store.repositories(forge.kind()).await?.into_iter().chain(installed);
        let repos: BTreeMap<_, _> = repos
            .filter(|repo| self.config.filters.cover(&repo.name))
            .map(|repo| (repo.name.clone(), repo))
            .collect();
        let (mut denial, mut any_read) = (None, false);
        for repo in repos.values() {
            let updated = match forge.updated_since(repo, Time(since.0 / 1_000 * 1_000)).await {
                Ok(updated) => updated,
                // The repository is gone, or the App has been taken off it.
                Err(ForgeError::NotFound(_) | ForgeError::Refused(_)) => continue,
                Err(error @ ForgeError::Denied(_)) => {
                    denial = Some(error);
                    continue;
                }
                Err(error) => {
                    searched = Err(error.into());
                    continue;
                }
            };
            any_read = true;
            for pull_request in updated {
                let known = self.store.tracked(&pull_request.id).await?;
                let missed = if pull_request.open {
                    known.closed || known.generation != self.config.generation(&pull_request)
                } else {
                    !known.closed && !known.generation.is_empty()
                };
                if missed {
                    self.store.ask_to_read(&pull_request.id, false, Time::now()).await?;
                    self.hinted.notify_one();
                }
            }
        }
        match denial {
            // It is the credential that is wrong, and what is missed until it is mended must still be found.
            Some(error) if !any_read => Err(error.into()),
            _ => searched,
        }
    }
}

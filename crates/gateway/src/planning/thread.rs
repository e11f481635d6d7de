//! Names the piece of work that the runs of a release gate are about.

use conclave_core::job::ReviewId;
use conclave_core::release::Carried;
use conclave_core::submission::{Home, Site};
use serde_json::json;

use super::Survey;

impl Survey {
    /// `None` unless the profile is a release gate. The hash is stored, so what goes into it must not change.
    pub(crate) fn thread(&self, review: &ReviewId) -> Option<String> {
        self.plan.profile.release.as_ref()?;
        let Home { repository, site, pull_request } = &self.home;
        let place = match site {
            Site::Checkout(root) => json!(["checkout", root]),
            Site::Host(host) => json!(["host", host, repository]),
            // Nothing tells one nameless repository from another.
            Site::Sent if repository.is_empty() => json!(["review", review]),
            Site::Sent => json!(["sent", repository]),
        };
        let spec = self.given.spec.as_ref().map(|spec| &spec.path);
        let work = match pull_request {
            // What a caller chose must not reopen or settle the issues that the check rests on.
            Some(number) if !self.is_chosen => json!(["pull request", number]),
            Some(number) => json!(["chosen", number, spec]),
            None => json!(["branch", self.change.about.head_branch, spec]),
        };
        Some(blake3::hash(json!([place, work]).to_string().as_bytes()).to_hex().to_string())
    }

    pub(crate) fn add_thread(&mut self, thread: String, carried: Carried) {
        if self.home.site == Site::Sent && self.home.repository.is_empty() {
            self.warn("Marks will not carry over to the next run, since no repository is named: pass --repo OWNER/REPO.".into());
        }
        (self.plan.thread, self.plan.carried) = (Some(thread), carried);
    }
}

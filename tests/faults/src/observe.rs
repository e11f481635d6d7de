//! Waits for the fleet to come to rest, and writes down what can be seen of it.

use std::collections::{HashMap, HashSet};
use std::thread::sleep;

use conclave_standins::{GithubStandin, Request, Review};

use crate::check::check;
use crate::fleet::LEASE;
use crate::record::{
    Change, CheckRun, Finding, ForgeWrite, Listing, PostedComment, PostedReview, Record,
};
use crate::site::Site;
use crate::words::planted;

/// What the forge was asked for, by the id of the check run or the review. Its state shows only the last word.
#[derive(Default)]
struct Verdicts {
    conclusions: HashMap<u64, Vec<String>>,
    approvals: HashSet<u64>,
}

impl Site<'_> {
    /// Adds every review that the API has now to the record.
    pub(crate) fn list(&self, moment: &str) {
        let listing = self.listing(moment);
        self.record.lock().listings.push(listing);
    }

    /// A restored fleet reviews again the pull requests that its backup knew nothing of.
    pub(crate) fn await_rediscovery(&self) {
        let changes = self.record.lock().changes.clone();
        for change in &changes {
            if let Some(pull_request) = &change.pull_request {
                self.get(|| self.api.find(&change.repository, pull_request.number));
            }
        }
    }

    pub(crate) fn conclude(&self) -> Record {
        for member in self.fleet.members() {
            if !self.until(|| member.has_ended() || self.api.is_ready(&member.http)) {
                member.broke_down("is not ready");
            }
        }
        let mut record = loop {
            // A process that has lost its lease may still be about to write.
            let is_recent = |it: &Request| it.at.elapsed() < LEASE && it.is_write();
            self.until(|| self.github.requests_where(is_recent).is_empty());
            let record = self.observe();
            if self.is_stuck() || !check(&record).iter().any(|breach| breach.kind.may_pass()) {
                break record;
            }
            sleep(LEASE / 2);
        };
        for member in self.fleet.members() {
            member.kill();
            record.breakdowns.extend(member.breakdowns());
        }
        record
    }

    fn listing(&self, moment: &str) -> Listing {
        let ids = self.get(|| self.api.ids()).unwrap_or_default();
        let reviews = ids.iter().filter_map(|id| self.get(|| self.api.report(id)));
        Listing { moment: moment.into(), reviews: reviews.collect() }
    }

    fn observe(&self) -> Record {
        let mut record = self.record.lock().clone();
        record.listings.push(self.listing("at the end"));
        let writes = self.github.requests_where(Request::is_write);
        let verdicts = Verdicts::among(&writes);
        record.changes.sort_by_key(|change| change.id);
        record.changes.iter_mut().for_each(|change| read_forge(&self.github, change, &verdicts));
        record.faults.sort_by_key(|fault| fault.during.start);
        record.forge_writes = writes.iter().filter_map(forge_write).collect();
        record.model_calls = self.model.calls();
        record.lasted = self.now();
        record
    }
}

impl Verdicts {
    fn among(writes: &[Request]) -> Self {
        let mut verdicts = Self::default();
        for write in writes {
            let Some(id) = write.path.rsplit('/').find_map(|it| it.parse().ok()) else { continue };
            if let Some(conclusion) = write.body["conclusion"].as_str() {
                verdicts.conclusions.entry(id).or_default().push(conclusion.into());
            }
            if write.body["event"] == "APPROVE" {
                verdicts.approvals.insert(id);
            }
        }
        verdicts
    }
}

pub(crate) fn posted_review(review: Review) -> PostedReview {
    let has_approved = review.state == "APPROVED";
    PostedReview { commit: review.commit, state: review.state, has_approved, body: review.body }
}

fn read_forge(github: &GithubStandin, change: &mut Change, verdicts: &Verdicts) {
    let Some(pull_request) = &mut change.pull_request else { return };
    let (repository, number) = (&change.repository, pull_request.number);
    for version in &mut change.versions {
        let runs = github.checks(&version.head).into_iter().map(|run| {
            let mut conclusions = verdicts.conclusions.get(&run.id).cloned().unwrap_or_default();
            conclusions.extend(run.conclusion.clone());
            conclusions.dedup();
            CheckRun { conclusion: run.conclusion, title: run.title, conclusions }
        });
        version.checks = runs.collect();
    }
    for review in github.reviews(repository, number) {
        let has_approved = review.state == "APPROVED" || verdicts.approvals.contains(&review.id);
        pull_request.reviews.push(PostedReview { has_approved, ..posted_review(review) });
    }
    let mut replies = github.comments(repository, number);
    for mut thread in github.threads(repository, number) {
        let words = planted(&thread.comments.remove(0).body);
        let finding = Finding { path: thread.path, line: thread.line as usize, words };
        pull_request.comments.push(PostedComment { commit: thread.commit, finding });
        replies.extend(thread.comments);
    }
    replies.retain(|reply| reply.login == github.app_login());
    pull_request.replies = replies.into_iter().map(|reply| reply.body).collect();
}

fn forge_write(write: &Request) -> Option<ForgeWrite> {
    let repository = Vec::from_iter(write.path.split('/').skip(2).take(2)).join("/");
    let words = planted(&write.body.to_string());
    (!words.is_empty()).then_some(ForgeWrite { repository, words })
}

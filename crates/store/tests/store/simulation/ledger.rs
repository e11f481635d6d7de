//! The invariants. It knows only what the store has answered, and holds each answer to those before it.

use std::collections::BTreeMap;

use conclave_core::finding::VERIFY_PASS;
use conclave_core::job::JobKey;
use conclave_core::report::{Action, Coverage, PassStatus, Report};

use super::network::Question;
use super::roles::SUBMITTED;
use crate::support::*;

/// What the usual seeds must bring about between them.
pub(super) const TELLING: [&str; 12] = [
    "as if undisturbed",
    "with a dead job",
    "cancelled",
    "superseded",
    "overdue",
    "leases that ran out",
    "leases that came back",
    "leases that were renewed during a sweep",
    "good results without a lease",
    "failures without a lease",
    "plans without a lease",
    "posts",
];

#[derive(Default)]
pub(super) struct Ledger {
    reviews: BTreeMap<ReviewId, Review>,
    /// How often the posting errand has been claimed.
    posters: u32,
    pub seen: BTreeMap<&'static str, u64>,
}

#[derive(Default)]
struct Review {
    state: State,
    planner: u32,
    /// It was cut short.
    ending: Option<Ending>,
    jobs: BTreeMap<JobKey, Job>,
    pending: u32,
    posted: u32,
    /// As it was when the review ended.
    report: Option<Report>,
}

#[derive(Default)]
struct Job {
    /// The last to be granted it, until that one reports.
    holder: Option<String>,
    /// The end of the holder's lease, unless it has run out.
    leased_until: Option<Time>,
    attempts: u32,
    /// The holder of each result that counted.
    results: Vec<String>,
    /// `done` or `dead`.
    end: Option<&'static str>,
}

impl Ledger {
    pub(super) fn admit(&mut self, review: &ReviewId) {
        assert!(self.reviews.insert(review.clone(), Review::default()).is_none());
    }

    pub(super) fn all_have_ended(&self) -> bool {
        self.reviews.values().all(|review| review.state.is_final())
    }

    pub(super) async fn start_generation(&mut self, store: &Store, newest: &ReviewId) {
        let older = self.reviews.keys().filter(|review| review.0 != SUBMITTED);
        for review in older.cloned().collect::<Vec<_>>() {
            self.stopped(store, &review, Ending::Superseded).await;
        }
        self.admit(newest);
    }

    pub(super) async fn stopped(&mut self, store: &Store, id: &ReviewId, ending: Ending) {
        let review = self.review(id);
        if !review.state.is_final() {
            review.ending = Some(ending);
        }
        self.look(store, id).await;
        assert!(self.review(id).state.is_final());
    }

    pub(super) async fn claimed_planning(&mut self, store: &Store, lease: &PlanLease) {
        self.review(lease.review()).planner = lease.attempt();
        self.look(store, lease.review()).await;
    }

    pub(super) async fn planned(&mut self, store: &Store, lease: &PlanLease, advanced: Advanced) {
        let review = self.review(lease.review());
        let holds = review.state == State::Planning && review.planner == lease.attempt();
        assert_eq!(advanced != Advanced::Not, holds, "only the last planner saves, and once");
        self.count("plans without a lease", !holds);
        self.look(store, lease.review()).await;
    }

    pub(super) fn answered(&mut self, asked: Question, lease: &Lease, until: Time, is_held: bool) {
        let (job, is_open) = self.job(lease);
        let holds = is_open && job.holder.as_ref() == Some(&lease.holder);
        let is_lost = job.leased_until.is_none();
        match asked {
            Question::Renew => assert_eq!(is_held, holds, "the holder alone keeps its lease"),
            Question::Claim if is_held => assert!(is_open && (holds || is_lost), "two hold a job"),
            Question::Claim => assert!(!holds || is_lost, "a repeated claim got another answer"),
        }
        if is_held {
            job.attempts += u32::from(!holds);
            assert!(job.attempts <= POLICY.max_attempts, "too many attempts");
            (job.holder, job.leased_until) = (Some(lease.holder.clone()), Some(until));
            // The store forgets a holder that has failed, so a very late copy of its claim costs an attempt.
            let is_stale = job.results.contains(&lease.holder);
            self.count("claims that came after their result", is_stale);
            self.count("leases that came back", holds && is_lost);
        }
    }

    /// `retry` is `None` for a good result.
    pub(super) async fn recorded(
        &mut self,
        store: &Store,
        lease: &Lease,
        retry: Option<Retry>,
        advanced: Advanced,
    ) {
        let (job, is_open) = self.job(lease);
        let holds = job.holder.as_ref() == Some(&lease.holder);
        let counts = is_open && (holds || retry.is_none());
        assert_eq!(
            advanced != Advanced::Not,
            counts,
            "a first good result counts, or the holder's"
        );
        if counts {
            (job.holder, job.leased_until) = (None, None);
            job.results.push(lease.holder.clone());
            match retry {
                None => job.end = Some("done"),
                Some(Retry::Wait { .. }) => job.attempts -= 1,
                Some(Retry::Later) if job.attempts < POLICY.max_attempts => {}
                Some(_) => job.end = Some("dead"),
            }
        }
        self.count("good results without a lease", counts && !holds);
        self.count("failures without a lease", is_open && !counts);
        self.look(store, &lease.review).await;
    }

    pub(super) async fn expired(
        &mut self,
        store: &Store,
        lease: &Lease,
        as_of: Time,
        advanced: Advanced,
    ) {
        let (job, is_open) = self.job(lease);
        let holds = is_open && job.holder.as_ref() == Some(&lease.holder);
        let until = job.leased_until.filter(|_| holds);
        let is_silent = until.is_some_and(|until| until <= as_of);
        assert_eq!(advanced != Advanced::Not, is_silent, "only silence ends a lease");
        if is_silent {
            job.leased_until = None;
            job.end = (job.attempts == POLICY.max_attempts).then_some("dead");
        }
        self.count("leases that ran out", is_silent);
        self.count("leases that were renewed during a sweep", until > Some(as_of));
        self.look(store, &lease.review).await;
    }

    /// Returns the number of this claim.
    pub(super) fn claimed_post(&mut self) -> u32 {
        self.posters += 1;
        self.posters
    }

    pub(super) fn set_pending(&mut self, id: &ReviewId, poster: u32) {
        assert_eq!(poster, self.posters, "a poster without the lease recorded its review");
        let review = self.review(id);
        review.pending += 1;
        assert_eq!((review.state, review.pending), (State::Posting, 1));
    }

    pub(super) async fn settled(&mut self, store: &Store, id: &ReviewId, is_posted: bool) {
        self.review(id).posted += u32::from(is_posted);
        self.count("posts", is_posted);
        self.look(store, id).await;
    }

    /// Holds every review to what happened to it.
    pub(super) async fn close(&mut self, store: &Store, undisturbed: &Report) {
        for (id, review) in std::mem::take(&mut self.reviews) {
            let report = store.report(&id).await.unwrap().unwrap();
            assert_eq!(review.report.as_ref(), Some(&report), "{id} changed after its end");
            let is_due = id.0 != SUBMITTED && review.ending.is_none();
            assert_eq!(review.posted, u32::from(is_due), "the posts of {id}");
            let gaps = review.assert_jobs_are_as_told(store, &id).await;
            for job in &gaps {
                assert_is_named(job, &report);
            }
            let outcome = match review.ending {
                Some(Ending::Overdue) => "overdue",
                Some(Ending::Superseded) => "superseded",
                Some(_) => "cancelled",
                None if review.planner > POLICY.max_attempts => "never planned",
                None if gaps.is_empty() => "as if undisturbed",
                None => "with a dead job",
            };
            self.count(outcome, true);
            if outcome == "as if undisturbed" || report.action == Action::Approve {
                let Report { id, usage, pull_request, decisions, .. } = undisturbed.clone();
                assert_eq!(&Report { id, usage, pull_request, decisions, ..report }, undisturbed);
            }
        }
    }

    /// Called after each write that may have moved the review.
    async fn look(&mut self, store: &Store, id: &ReviewId) {
        let state = store.review(id).await.unwrap().unwrap().state;
        let review = self.review(id);
        // No person takes a review up again here, so a final state is the last.
        let may_move = !review.state.is_final() && review.state.can_become(state);
        assert!(state == review.state || may_move, "{:?} became {state:?}", review.state);
        review.state = state;
        if state.is_final() && review.report.is_none() {
            review.report = store.report(id).await.unwrap();
        }
    }

    fn review(&mut self, id: &ReviewId) -> &mut Review {
        self.reviews.get_mut(id).unwrap()
    }

    /// With whether its result is still wanted.
    fn job(&mut self, lease: &Lease) -> (&mut Job, bool) {
        let review = self.review(&lease.review);
        let job = review.jobs.entry(lease.key.clone()).or_default();
        let is_open = review.state == State::Running && job.end.is_none();
        (job, is_open)
    }

    fn count(&mut self, what: &'static str, has_happened: bool) {
        if has_happened {
            *self.seen.entry(what).or_default() += 1;
        }
    }
}

impl Review {
    /// Each result costs one call, so the calls show one that was stored twice or not at all. Returns the jobs that are not done.
    async fn assert_jobs_are_as_told(&self, store: &Store, id: &ReviewId) -> Vec<JobKey> {
        let (mut stored, unclaimed) = (store.timeline(id).await.unwrap(), Job::default());
        for JobSpan { key, state, attempts, usage, .. } in &stored {
            let job = self.jobs.get(key).unwrap_or(&unclaimed);
            let told = (job.end.unwrap_or("stopped"), job.attempts, job.results.len() as u64);
            assert_eq!((state.as_str(), *attempts, usage.calls), told, "{id} {key}");
            assert!(job.end.is_some() || self.ending.is_some(), "{id} did not wait for {key}");
        }
        stored.retain(|job| job.state != "done");
        stored.into_iter().map(|job| job.key).collect()
    }
}

fn assert_is_named(job: &JobKey, report: &Report) {
    assert_ne!(report.action, Action::Approve, "{job} is not done");
    // Without a verifier no file is unread, and the findings stand.
    let is_named = match job.pass.as_str() {
        VERIFY_PASS => {
            report.passes.iter().any(|it| it.name == VERIFY_PASS && it.status == PassStatus::Error)
        }
        pass => {
            let path = format!("file-{}.py", job.bundle);
            report.coverage != Coverage::Complete
                && report.unreviewed.iter().any(|gap| gap.pass == pass && gap.path == path)
        }
    };
    assert!(is_named, "{job} is not named in {report:#?}");
}

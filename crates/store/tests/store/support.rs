//! A database for each case, and short ways to bring a review to where the case begins.

use std::path::Path;
use std::time::Duration;

pub(crate) use conclave_core::attempt::{AttemptPolicy, Lease, Ticket};
pub(crate) use conclave_core::conclusion::Ending;
use conclave_core::diff::FileStatus;
use conclave_core::job::{Dossier, JobKey, Usage};
pub(crate) use conclave_core::job::{Outcome, Retry, ReviewId};
use conclave_core::plan::{Plan, PlannedBundle};
use conclave_core::profile::{Pass, Profile};
use conclave_core::report::{FileSummary, Report};
use conclave_core::sealed::Sealed;
pub(crate) use conclave_core::state::State;
use conclave_core::submission::{Choices, Source, Submission};
pub(crate) use conclave_core::time::Time;
pub(crate) use conclave_core::turns::{Priority, Window};
pub(crate) use conclave_store::*;
use futures::future::join_all;

pub(crate) const START: Time = Time(0);
pub(crate) const DEADLINE: Time = at(3_600);
pub(crate) const LEASE: Duration = Duration::from_secs(30);
pub(crate) const POLICY: AttemptPolicy = AttemptPolicy {
    lease: LEASE,
    max_attempts: 3,
    backoff: Duration::from_secs(2),
    waits_out_limits: true,
};
pub(crate) const RACERS: usize = 8;

/// Two handles that share no connection, as two processes would have.
pub(crate) struct Db([Store; 2]);

impl Db {
    pub(crate) async fn sqlite(path: &Path) -> Self {
        let open = async || Store::open_sqlite(path).await.unwrap();
        Self([open().await, open().await])
    }

    pub(crate) async fn postgres(url: &str) -> Self {
        let db = Self([(); 2].map(|()| Store::postgres(url, 4).unwrap()));
        db.migrate().await.unwrap();
        db
    }

    pub(crate) fn of_runner(&self, runner: &str) -> Self {
        Self(self.0.each_ref().map(|store| store.for_runner(runner)))
    }

    pub(crate) fn under(&self, budgets: &conclave_core::budget::Budgets) -> Self {
        Self(self.0.each_ref().map(|store| store.with_budgets(budgets.clone())))
    }

    /// Runs [`RACERS`] at once, each with its number.
    pub(crate) async fn race<T>(&self, racer: impl AsyncFn(&Store, usize) -> T) -> Vec<T> {
        let stores = || self.0.iter().cycle().take(RACERS);
        // With the connections open, nobody has a head start.
        join_all(stores().map(Store::check)).await;
        join_all(stores().zip(0..).map(|(store, number)| racer(store, number))).await
    }

    pub(crate) async fn queue(&self, review: NewReview) {
        assert_eq!(self.accept(review, u32::MAX, START).await.unwrap(), Accepted::New);
    }

    pub(crate) async fn planner(&self, now: Time) -> Option<PlanLease> {
        self.claim_planning(LEASE, now).await.unwrap()
    }

    pub(crate) async fn save(&self, lease: &PlanLease, bundles: usize) -> Advanced {
        let dossier = |n| Dossier { context: format!("bundle {n}"), ..Dossier::default() };
        let dossiers = (0..bundles).map(|n| Sealed::new(&dossier(n))).collect();
        self.save_plan(lease, &plan(bundles), dossiers, None, START).await.unwrap()
    }

    /// Leaves the jobs of the pass `first` waiting.
    pub(crate) async fn planned(&self, review: &str, bundles: usize) {
        self.queue(new_review(review)).await;
        assert_eq!(self.save(&self.planner(START).await.unwrap(), bundles).await, Advanced::Ready);
    }

    /// Leaves the one job of the pass `first` with the worker `ann`.
    pub(crate) async fn running(&self, review: &str) -> Lease {
        self.planned(review, 1).await;
        self.take_one("ann", START).await
    }

    pub(crate) async fn offers(&self, now: Time) -> Vec<Ticket> {
        self.offer(1_000, LEASE, now).await.unwrap()
    }

    /// Offers and claims every job that is due.
    pub(crate) async fn take(&self, holder: &str, now: Time) -> Vec<Lease> {
        let leases: Vec<_> = self.offers(now).await.iter().map(|it| lease(it, holder)).collect();
        for lease in &leases {
            assert!(self.claim(lease, now + LEASE).await.unwrap().is_some());
        }
        leases
    }

    pub(crate) async fn take_one(&self, holder: &str, now: Time) -> Lease {
        let [lease] = self.take(holder, now).await.try_into().unwrap();
        lease
    }

    pub(crate) async fn reported(&self, lease: &Lease, outcome: Outcome, now: Time) -> Advanced {
        self.record(lease, outcome, &POLICY, now).await.unwrap()
    }

    pub(crate) async fn expired(&self, lease: &Lease, now: Time) -> Advanced {
        self.expire(lease, &POLICY, now).await.unwrap()
    }

    /// Gives a good result to every job that is or becomes due, and returns how many there were.
    pub(crate) async fn finish(&self, now: Time) -> usize {
        let mut jobs = 0;
        while let leases @ [_, ..] = self.take("zoe", now).await.as_slice() {
            for lease in leases {
                assert_ne!(self.reported(lease, good(), now).await, Advanced::Not);
            }
            jobs += leases.len();
        }
        jobs
    }

    pub(crate) async fn cancel(&self, review: &str, now: Time) -> Option<State> {
        self.stop(&id(review), Ending::Cancelled, now).await.unwrap()
    }

    pub(crate) async fn state(&self, review: &str) -> Option<State> {
        self.review(&id(review)).await.unwrap().map(|review| review.state)
    }

    pub(crate) async fn report_of(&self, review: &str) -> Report {
        self.report(&id(review)).await.unwrap().unwrap()
    }
}

impl std::ops::Deref for Db {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.0[0]
    }
}

pub(crate) const fn at(seconds: i64) -> Time {
    Time(seconds * 1_000)
}

pub(crate) fn id(review: &str) -> ReviewId {
    ReviewId(review.into())
}

pub(crate) fn new_review(review: &str) -> NewReview {
    let submission =
        Submission { source: Source::Sent(Box::default()), choices: Choices::default() };
    NewReview {
        id: id(review),
        repository: "acme/shop".into(),
        title: "As submitted".into(),
        key: None,
        submission: Sealed::new(&submission),
        deadline: DEADLINE,
        priority: Priority::Normal,
    }
}

/// The pass `first` over every bundle, then the pass `second`.
pub(crate) fn plan(bundles: usize) -> Plan {
    let first = Pass { name: "first".into(), ..Pass::default() };
    let second = Pass { name: "second".into(), after: vec!["first".into()], ..Pass::default() };
    let bundle = |n| PlannedBundle {
        paths: vec![format!("file-{n}.py")],
        passes: vec!["first".into(), "second".into()],
    };
    let mut plan = Plan {
        profile: Profile { passes: vec![first, second], ..Profile::default() },
        readable: bundles > 0,
        bundles: (0..bundles).map(bundle).collect(),
        ..Plan::default()
    };
    plan.change.title = "As planned".into();
    let paths = plan.bundles.iter().flat_map(|bundle| bundle.paths.clone());
    plan.change.files.extend(paths.map(|path| FileSummary {
        path,
        old_path: None,
        status: FileStatus::Modified,
        added: Some(1),
        deleted: Some(1),
    }));
    plan
}

pub(crate) fn lease(ticket: &Ticket, holder: &str) -> Lease {
    Lease { review: ticket.review.clone(), key: ticket.key.clone(), holder: holder.into() }
}

/// As in `r1 first/0`.
pub(crate) fn names(tickets: &[Ticket]) -> Vec<String> {
    let name = |Ticket { review, key: JobKey { pass, bundle, .. }, .. }: &Ticket| {
        format!("{review} {pass}/{bundle}")
    };
    tickets.iter().map(name).collect()
}

/// It cost one call, as a failure does.
pub(crate) fn good() -> Outcome {
    Outcome { usage: Usage { calls: 1, ..Usage::default() }, ..Outcome::default() }
}

pub(crate) fn failure(retry: Retry) -> Outcome {
    Outcome { usage: good().usage, ..Outcome::failed("the model is down", retry) }
}

pub(crate) fn count<T: PartialEq>(all: &[T], wanted: T) -> usize {
    all.iter().filter(|each| **each == wanted).count()
}

//! The forge, the gateways and the aggregators. Between any two of their calls to the store, anything may happen.

use std::rc::Rc;

use conclave_core::job::Dossier;
use conclave_core::sealed::Sealed;

use super::World;
use super::network::{CALM, Event, Question};
use super::script::BUNDLES;
use super::workers::WORKERS;
use crate::pull_requests::{generation, pull_request};
use crate::support::*;

/// The caller's review. The others are the pull request's.
pub(super) const SUBMITTED: &str = "submitted";
/// Smaller than the backlog, so that jobs wait for room.
const WINDOW: u32 = 4;
const SWEEP: i64 = 12_000;
/// Long after the last fault, and before the usual deadline.
const ALL_ENDED: Time = at(900);

#[derive(Default)]
pub(super) struct Aggregator {
    /// It hears nothing before this, and calls no worker silent for a lease's time after.
    back_at: Time,
}

impl World {
    pub(super) async fn begin(&mut self) {
        let upset = self.net.weather.upset;
        let mut review = new_review(SUBMITTED);
        if self.net.strikes(upset / 2) {
            review.deadline = Time(self.net.roll(1..CALM.0));
        }
        assert_eq!(self.store.accept(review, u32::MAX, START).await.unwrap(), Accepted::New);
        self.ledger.admit(&id(SUBMITTED));
        self.net.after(0, Event::Push(1));
        self.net.after(1, Event::Sweep(0));
        self.net.after(SWEEP / 2, Event::Sweep(1));

        let mut upsets = vec![Event::Stop(id(SUBMITTED), Ending::Cancelled)];
        upsets.extend([2, 1].map(Event::Push));
        upsets.extend([0, 1, 0].map(Event::AggregatorDies));
        upsets.extend((0..3 * WORKERS).map(|turn| Event::WorkerDies(turn % WORKERS)));
        for event in upsets {
            if self.net.strikes(upset) {
                let delay = self.net.roll(1..CALM.0);
                self.net.after(delay, event);
            }
        }
    }

    pub(super) fn push(&mut self, head: u32) {
        self.net.note(format!("the head becomes {head}"));
        self.head = head;
        self.net.send(Event::Webhook);
        // Catching up finds what a lost webhook would have said.
        self.net.after(60_000, Event::Webhook);
    }

    pub(super) async fn read_pull_request(&mut self) {
        let before = self.store.tracked(&pull_request()).await.unwrap();
        self.net.deliver(Event::Reading(before.into(), self.head));
    }

    pub(super) async fn observe(&mut self, before: &Tracked, head: u32) {
        let (review, head) = (format!("pull-{:04}", self.new_id()), head.to_string());
        let is_new = before.generation != head;
        let observed = if is_new { generation(&review, &head) } else { Observed::Unchanged };
        let stopped = self.store.observe(before, observed, self.net.now).await.unwrap();
        self.net.note(format!("a reading of {head} for {review} stops {stopped:?}"));
        let Some(stopped) = stopped else { return self.read_pull_request().await };
        if is_new {
            self.ledger.start_generation(&self.store, &id(&review)).await;
        }
        stopped.into_iter().for_each(|review| self.net.send(Event::Ended(review)));
        self.plan().await;
    }

    async fn plan(&mut self) {
        while let Some(lease) = self.store.claim_planning(LEASE, self.net.now).await.unwrap() {
            self.ledger.claimed_planning(&self.store, &lease).await;
            self.net.send(Event::Plan(Rc::new(lease)));
        }
    }

    pub(super) async fn save_plan(&mut self, lease: &PlanLease) {
        let (store, now) = (&self.store, self.net.now);
        let advanced = match lease.attempt() > POLICY.max_attempts {
            true => store.fail_planning(lease, "planning was cut short", now).await,
            false => {
                let dossiers = vec![Sealed::new(&Dossier::default()); BUNDLES];
                store.save_plan(lease, &self.script.plan(), dossiers, None, now).await
            }
        };
        let advanced = advanced.unwrap();
        self.net.note(format!("plan {} of {}: {advanced:?}", lease.attempt(), lease.review()));
        self.ledger.planned(store, lease, advanced).await;
        self.announce(lease.review(), advanced);
    }

    pub(super) async fn stop(&mut self, review: &ReviewId, ending: Ending) {
        let state = self.store.stop(review, ending, self.net.now).await.unwrap();
        self.net.note(format!("{review} is {ending:?}: {state:?}"));
        self.ledger.stopped(&self.store, review, ending).await;
        self.announce(review, Advanced::Ended);
    }

    pub(super) async fn offer(&mut self) {
        let tickets = self.store.offer(WINDOW, LEASE, self.net.now).await.unwrap();
        self.publish(tickets);
    }

    fn publish(&mut self, tickets: Vec<Ticket>) {
        for ticket in tickets {
            self.net.note(format!("{} {} is offered", ticket.review, ticket.key));
            self.net.send(Event::Ticket(ticket));
        }
    }

    fn announce(&mut self, review: &ReviewId, advanced: Advanced) {
        match advanced {
            Advanced::Not | Advanced::Stored => {}
            Advanced::Ready => self.net.send(Event::Planned),
            Advanced::Ended => self.net.send(Event::Ended(review.clone())),
        }
    }

    /// Whether the aggregator that a message goes to is there.
    fn is_heard(&mut self) -> bool {
        self.aggregators[self.net.roll(0..2) as usize].back_at <= self.net.now
    }

    pub(super) async fn answer(&mut self, question: Question, lease: Lease) {
        if !self.is_heard() {
            return;
        }
        let until = self.net.now + LEASE;
        let (task, is_held) = match question {
            Question::Claim => {
                let task = self.store.claim_at(&lease, until, Some(self.net.now)).await.unwrap();
                let is_held = task.is_some();
                self.net.send(Event::Planned);
                (task, is_held)
            }
            Question::Renew => (None, self.store.renew(&lease, until).await.unwrap()),
        };
        self.net.note(format!("{}: {question:?} {is_held}", named(&lease)));
        self.ledger.answered(question, &lease, until, is_held);
        if task.is_some() || !is_held {
            self.net.send(Event::Answer(lease.holder, task.ok_or(question)));
        }
    }

    pub(super) async fn collect(&mut self, lease: &Lease, outcome: Outcome) {
        if !self.is_heard() {
            return;
        }
        let retry = outcome.failure.as_ref().map(|failure| failure.retry);
        let advanced = self.store.record(lease, outcome, &POLICY, self.net.now).await.unwrap();
        self.net.note(format!("{}: result {retry:?} {advanced:?}", named(lease)));
        self.ledger.recorded(&self.store, lease, retry, advanced).await;
        self.announce(&lease.review, advanced);
    }

    pub(super) async fn sweep(&mut self, aggregator: usize) {
        let (now, back_at) = (self.net.now, self.aggregators[aggregator].back_at);
        if self.ledger.all_have_ended() && self.net.is_idle() {
            let tracked = self.store.tracked(&pull_request()).await.unwrap();
            return assert_eq!(tracked.generation, self.head.to_string(), "an old head won");
        }
        assert!(now < ALL_ENDED, "a review is stuck");
        self.net.after(SWEEP, Event::Sweep(aggregator));
        self.plan().await;
        if now < back_at {
            return;
        }
        let unclaimed = self.store.unclaimed(LEASE, now).await.unwrap();
        self.publish(unclaimed);
        if back_at + LEASE <= now {
            for lease in self.store.expired_leases(now).await.unwrap() {
                // Chance alone would seldom have a silent worker heard from just as its sweep stalls.
                let stall = if self.net.strikes(50) { self.net.roll(1..40_000) } else { 1 };
                if self.net.strikes(20) {
                    self.net.deliver(Event::Question(Question::Renew, lease.clone()));
                }
                self.net.after(stall, Event::Expire(lease, now));
            }
        }
        for review in self.store.overdue(now).await.unwrap() {
            self.net.send(Event::Stop(review, Ending::Overdue));
        }
        self.offer().await;
        self.claim_post().await;
    }

    pub(super) async fn expire(&mut self, lease: &Lease, as_of: Time) {
        let advanced = self.store.expire(lease, &POLICY, as_of).await.unwrap();
        self.net.note(format!("{}: silent at {} {advanced:?}", named(lease), as_of.0));
        self.ledger.expired(&self.store, lease, as_of, advanced).await;
        self.announce(&lease.review, advanced);
    }

    pub(super) fn kill_aggregator(&mut self, aggregator: usize) {
        let back_at = Time(self.net.now.0 + self.net.roll(1_000..60_000));
        self.net.note(format!("aggregator {aggregator} is dead until {}", back_at.0));
        self.aggregators[aggregator].back_at = back_at;
    }

    pub(super) async fn hear_of_the_end(&mut self, review: &ReviewId) {
        self.drop_jobs(review);
        if self.is_heard() {
            self.claim_post().await;
        }
    }

    async fn claim_post(&mut self) {
        let errand = self.store.claim_errand(ErrandKind::Post, LEASE, self.net.now).await.unwrap();
        if let Some(errand) = errand {
            let turn = self.ledger.claimed_post();
            self.next_post((turn, errand)).await;
        }
    }

    async fn next_post(&mut self, errand: (u32, Errand)) {
        match self.store.unsettled_post(&errand.1).await.unwrap() {
            Some(post) => self.net.send(Event::Post(errand, post.into())),
            None => self.store.end_errand(&errand.1, &Next::Done, self.net.now).await.unwrap(),
        }
    }

    /// One step of a poster: it records a pending review, or has submitted the recorded one.
    pub(super) async fn post(&mut self, (turn, errand): (u32, Errand), post: Post) {
        if post.state == State::Posting && post.pending.is_none() {
            let pending = Some(Pending { id: self.new_id(), demoted: Vec::new() });
            let is_set = self.store.set_pending(&errand, &post, pending.as_ref()).await.unwrap();
            self.net.note(format!("poster {turn} of {}: {pending:?} {is_set}", post.review));
            if is_set {
                self.ledger.set_pending(&post.review, turn);
                return self.net.send(Event::Post((turn, errand), Post { pending, ..post }.into()));
            }
            let overtaken = Next::Failed("overtaken".into());
            return self.store.end_errand(&errand, &overtaken, self.net.now).await.unwrap();
        }
        let is_posted = post.state == State::Posting;
        let settled = if is_posted { Settled::Posted("url".into()) } else { Settled::NotPosted };
        let is_settled = self.store.settle(&post, settled, self.net.now).await.unwrap();
        self.net.note(format!("poster {turn} settles {}: {is_settled}", post.review));
        self.ledger.settled(&self.store, &post.review, is_posted && is_settled).await;
        self.next_post((turn, errand)).await;
    }
}

fn named(Lease { review, key, holder }: &Lease) -> String {
    format!("{review} {key} {holder}")
}

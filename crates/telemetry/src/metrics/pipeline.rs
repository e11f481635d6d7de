//! What becomes of reviews, attempts and posts. The process that stores a change counts it.

use std::sync::LazyLock;
use std::time::Duration;

use conclave_core::report::{Coverage, Report};
use conclave_core::state::State;
use conclave_core::turns::Priority;
use prometheus::{CounterVec, HistogramVec};

use super::{counter, forges, histogram, label, zero};

static PIPELINE: LazyLock<Pipeline> = LazyLock::new(|| Pipeline {
    refused: counter(
        "conclave_reviews_refused_total",
        "Times that a full backlog kept a review out.",
        &["lane"],
    ),
    concluded: counter(
        "conclave_reviews_concluded_total",
        "Reviews that got a report.",
        &["outcome"],
    ),
    times: histogram(
        "conclave_review_duration_seconds",
        "From a review's acceptance, or its reopening, to its report.",
        &["lane"],
        &[1.0, 5.0, 15.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0, 3600.0, 7200.0],
    ),
    attempts: counter("conclave_job_attempts_total", "Attempts at a job that ended.", &["outcome"]),
    posts: counter("conclave_posts_total", "Reviews that a forge took or refused.", &["outcome"]),
});

struct Pipeline {
    refused: CounterVec,
    concluded: CounterVec,
    times: HistogramVec,
    attempts: CounterVec,
    posts: CounterVec,
}

label! {
    Conclusion {
        Complete = "complete",
        Partial = "partial",
        Failed = "failed",
        Skipped = "skipped",
        /// Cancelled or superseded.
        Stopped = "stopped",
    }
}

label! {
    Attempt {
        Done = "done",
        Failed = "failed",
        /// For a rate limit, a budget or a drain.
        HandedBack = "handed_back",
        Lost = "lost",
    }
}

label! {
    Post {
        Posted = "posted",
        Refused = "refused",
    }
}

/// Makes every counter of a process that has a store.
pub fn expect() {
    let lanes = Priority::ALL.map(Priority::as_str);
    zero(&PIPELINE.refused, &[], &lanes);
    zero(&PIPELINE.concluded, &[], Conclusion::NAMES);
    zero(&PIPELINE.attempts, &[], Attempt::NAMES);
    zero(&PIPELINE.posts, &[], Post::NAMES);
    for lane in lanes {
        PIPELINE.times.with_label_values(&[lane]);
    }
    forges::expect();
}

pub fn review_refused(lane: Priority) {
    PIPELINE.refused.with_label_values(&[lane.as_str()]).inc();
}

pub fn review_concluded(report: &Report, lane: Priority, took: Duration) {
    let outcome = match (report.state, report.coverage) {
        (State::Cancelled | State::Superseded, _) => Conclusion::Stopped,
        (State::Failed, _) | (_, Coverage::Failed) => Conclusion::Failed,
        (State::Skipped, _) | (_, Coverage::Skipped) => Conclusion::Skipped,
        (_, Coverage::Partial) => Conclusion::Partial,
        (_, Coverage::Complete) => Conclusion::Complete,
    };
    PIPELINE.concluded.with_label_values(&[outcome.as_str()]).inc();
    // These would make reviews look faster than they are.
    if !matches!(outcome, Conclusion::Stopped | Conclusion::Skipped) {
        PIPELINE.times.with_label_values(&[lane.as_str()]).observe(took.as_secs_f64());
    }
}

pub fn attempt_ended(outcome: Attempt) {
    PIPELINE.attempts.with_label_values(&[outcome.as_str()]).inc();
}

pub fn post_ended(outcome: Post) {
    PIPELINE.posts.with_label_values(&[outcome.as_str()]).inc();
}

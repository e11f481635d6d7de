//! The gauges that are read from the store, and so are the same in every process that reads them.

use std::time::Duration;

use conclave_core::pull_request::ForgeKind;
use conclave_core::time::Time;
use conclave_core::turns::Priority;

use super::Scrape;

/// Each list has an entry for every value of its labels, at zero too.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Census {
    pub jobs: Vec<Backlog>,
    pub reviews: Vec<Backlog>,
    pub dead_jobs: u64,
    pub last_death: Time,
    /// By their kind.
    pub failing_errands: Vec<(&'static str, u64)>,
    /// Tokens and installations that wait for a rate limit to end.
    pub limited: Vec<(ForgeKind, u64)>,
    pub budgets: Vec<BudgetUse>,
}

/// The jobs or the reviews in one state and lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backlog {
    pub state: &'static str,
    pub lane: Priority,
    pub count: u64,
    pub oldest: Duration,
}

/// The budgets of one kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BudgetUse {
    pub kind: &'static str,
    pub highest_share: f64,
    pub nearly_spent: usize,
}

impl Census {
    pub(super) fn add_to(&self, scrape: &Scrape) {
        for (what, backlogs) in [("job", &self.jobs), ("review", &self.reviews)] {
            let series = |value: fn(&Backlog) -> f64| {
                backlogs.iter().map(move |it| ([it.state, it.lane.as_str()], value(it)))
            };
            scrape.gauge(
                (&format!("conclave_{what}s"), &format!("The {what}s that have not ended.")),
                ["state", "lane"],
                series(|it| it.count as f64),
            );
            let name = format!("conclave_oldest_{what}_age_seconds");
            let help = format!("The age of the oldest {what}, or 0 if there is none.");
            scrape.gauge((&name, &help), ["state", "lane"], series(|it| it.oldest.as_secs_f64()));
        }
        scrape.single(
            ("conclave_dead_jobs", "Jobs that failed for good, until they are retried or deleted."),
            Some(self.dead_jobs as f64),
        );
        scrape.single(
            ("conclave_last_dead_job_timestamp_seconds", "When the newest dead job died, or 0."),
            Some(self.last_death.0 as f64 / 1e3),
        );
        scrape.gauge(
            ("conclave_errands_failing", "Errands whose last run failed."),
            ["kind"],
            self.failing_errands.iter().map(|(kind, count)| ([*kind], *count as f64)),
        );
        scrape.gauge(
            ("conclave_forge_limited_credentials", "Credentials that wait out a rate limit."),
            ["forge"],
            self.limited.iter().map(|(forge, count)| ([forge.as_str()], *count as f64)),
        );
        scrape.gauge(
            ("conclave_budget_used_ratio", "The spent share of the most used budget."),
            ["budget"],
            self.budgets.iter().map(|it| ([it.kind], it.highest_share)),
        );
        scrape.gauge(
            ("conclave_budgets_nearly_spent", "Budgets that are at 80% or more."),
            ["budget"],
            self.budgets.iter().map(|it| ([it.kind], it.nearly_spent as f64)),
        );
    }
}

//! What reviews have brought and cost, by month and team.

use std::collections::BTreeMap;

use crate::budget::Day;
use crate::time::Time;

const DAY_MILLIS: i64 = 86_400_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Score {
    pub fixed: u64,
    /// Those of them that are major or above.
    pub fixed_major: u64,
    pub dismissed: u64,
    pub nano_usd: u64,
    /// A call had no known price.
    pub unpriced: bool,
    pub blocked_millis: u64,
}

/// What several teams own counts for each of them, and once in the month's total.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Month {
    pub teams: BTreeMap<String, Score>,
    pub total: Score,
}

/// By UTC's months, as in `2026-03`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scorecard(pub BTreeMap<String, Month>);

impl Score {
    pub fn cost(&self) -> Option<u64> {
        (!self.unpriced).then_some(self.nano_usd)
    }

    fn add(&mut self, more: Self) {
        self.fixed += more.fixed;
        self.fixed_major += more.fixed_major;
        self.dismissed += more.dismissed;
        self.nano_usd = self.nano_usd.saturating_add(more.nano_usd);
        self.unpriced |= more.unpriced;
        self.blocked_millis += more.blocked_millis;
    }
}

impl Scorecard {
    pub fn add(&mut self, month: String, teams: &[&str], score: Score) {
        let month = self.0.entry(month).or_default();
        month.total.add(score);
        teams.iter().for_each(|team| month.teams.entry((*team).into()).or_default().add(score));
    }

    /// Gives each month its part of the time for which a pull request was blocked.
    pub fn add_block(&mut self, teams: &[&str], mut from: Time, until: Time) {
        while from < until {
            let next = Time((from.0.div_euclid(DAY_MILLIS) + 1) * DAY_MILLIS).min(until);
            let score = Score { blocked_millis: next.0.abs_diff(from.0), ..Score::default() };
            self.add(Day::of(from).month(), teams, score);
            from = next;
        }
    }
}

//! What became of the findings that cite each pattern, and whether a pattern still earns its place.

use std::collections::BTreeMap;

use crate::finding::Status;
use crate::gate::{Decided, Decision};
use crate::release::Carried;
use crate::report::Report;
use crate::time::Time;

/// With fewer reviews than this, a pattern's silence says nothing.
pub const ENOUGH_REVIEWS: u64 = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub hits: u64,
    pub accepted: u64,
    pub dismissed: u64,
}

/// All that is known of one pattern's use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub tally: Tally,
    pub last_hit: Option<Time>,
    pub first_offered: Option<Time>,
    /// The reviews in which a model was shown it.
    pub reviews: u64,
    /// Those of them since the time that was asked about.
    pub recent_reviews: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Firing,
    Stale,
    /// It is silent, but too few reviews have looked for it.
    Untried,
}

impl Record {
    pub fn standing(&self, since: Time) -> Standing {
        match self.last_hit {
            Some(hit) if hit >= since => Standing::Firing,
            _ if self.silent_reviews() >= ENOUGH_REVIEWS => Standing::Stale,
            _ => Standing::Untried,
        }
    }

    /// For a pattern that is not firing, the reviews that bear on whether it is stale.
    pub fn silent_reviews(&self) -> u64 {
        if self.last_hit.is_some() { self.recent_reviews } else { self.reviews }
    }
}

/// By pattern. A finding that the pipeline itself dropped, as refuted or repeated, is no hit.
pub fn tally<'a>(report: &'a Report, carried: &Carried) -> BTreeMap<&'a str, Tally> {
    let posts = |decided: &Decided| match decided.decision {
        Decision::Post | Decision::AutoPost => Some(true),
        Decision::LocalOnly | Decision::Edit { .. } | Decision::Rerun { .. } => Some(false),
        Decision::Mark { .. } | Decision::Dispute { .. } => None,
    };
    let is_posted = report.decisions.iter().rev().find_map(posts).unwrap_or(false);
    // One that is still open was counted when it was new.
    let standing = report.findings.iter().filter(|it| it.status != Status::Open).map(|finding| {
        let accepted = !finding.suppressed && (is_posted || finding.is_upheld());
        (finding, accepted, finding.suppressed)
    });
    // A mark that is carried over was counted in the review in which it was made.
    let marked = report.release.iter().flat_map(|release| &release.marked);
    let marked = marked
        .filter(|marked| !carried.marked.contains(marked))
        .map(|marked| (&marked.finding, true, false));
    let dismissed = report.dropped.iter().filter(|dropped| dropped.is_waived());
    let dismissed = dismissed.map(|dropped| (&dropped.finding, false, true));

    let mut tallies = BTreeMap::<_, Tally>::new();
    for (finding, accepted, dismissed) in standing.chain(marked).chain(dismissed) {
        if let Some(id) = &finding.bug_pattern {
            let tally = tallies.entry(id.as_str()).or_default();
            tally.hits += 1;
            tally.accepted += u64::from(accepted);
            tally.dismissed += u64::from(dismissed);
        }
    }
    tallies
}

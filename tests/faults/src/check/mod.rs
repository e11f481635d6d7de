//! Tests the promises of docs/guarantees.md against a record.

mod change;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::fmt;

use crate::record::{Record, Report};
use crate::words::{change_of, is_secret};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    pub(crate) kind: Kind,
    pub(crate) what: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Lost,
    AcceptedTwice,
    PostedTwice,
    FalseGreen,
    StaleVerdict,
    LeftPending,
    NotRealCode,
    SaidTwice,
    DismissalForgotten,
    HistoryChanged,
    SecretLeaked,
    TenantLeaked,
    Breakdown,
}

impl Kind {
    pub(crate) const NAMED: [(Self, &str); 13] = [
        (Self::Lost, "lost"),
        (Self::AcceptedTwice, "one key, two reviews"),
        (Self::PostedTwice, "posted twice"),
        (Self::FalseGreen, "false green"),
        (Self::StaleVerdict, "stale verdict"),
        (Self::LeftPending, "left pending"),
        (Self::NotRealCode, "not real code"),
        (Self::SaidTwice, "said twice"),
        (Self::DismissalForgotten, "dismissal forgotten"),
        (Self::HistoryChanged, "history changed"),
        (Self::SecretLeaked, "secret leaked"),
        (Self::TenantLeaked, "tenant leaked"),
        (Self::Breakdown, "role broke down"),
    ];

    /// A fleet that is still at work may yet put it right.
    pub(crate) fn may_pass(self) -> bool {
        matches!(
            self,
            Self::Lost | Self::StaleVerdict | Self::LeftPending | Self::DismissalForgotten
        )
    }

    fn at(self, what: impl Into<String>) -> Breach {
        Breach { kind: self, what: what.into() }
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = Kind::NAMED.iter().find(|(kind, _)| *kind == self.kind);
        write!(f, "{}: {}", name.map_or("", |(_, name)| name), self.what)
    }
}

pub fn check(record: &Record) -> Vec<Breach> {
    let answered = record.model_calls.iter().filter(|call| call.is_answered);
    let answers: HashSet<(&str, &str)> =
        answered.flat_map(|call| call.words.iter().map(|word| (&*call.pass, &**word))).collect();
    let mut breaches = Vec::from_iter(record.breakdowns.iter().map(|it| Kind::Breakdown.at(it)));
    if record.changes.is_empty() {
        breaches.push(Kind::Lost.at("the record has no change, and so proves nothing"));
    }
    for change in &record.changes {
        breaches.extend(change::check(change, &answers, &record.undone));
    }
    breaches.extend(leaks(record));
    breaches.extend(history(record));
    breaches
}

fn leaks(record: &Record) -> Vec<Breach> {
    let owners: HashMap<usize, &str> =
        record.changes.iter().map(|change| (change.id, &*change.repository)).collect();
    let owner = |word: &String| owners.get(&change_of(word)?).copied();
    let mut breaches = Vec::new();
    let mut look = |place: &str, repository: Option<&str>, words: &[String]| {
        if words.iter().any(|word| is_secret(word)) {
            breaches.push(Kind::SecretLeaked.at(format!("{place} has {words:?}")));
        }
        if words.iter().filter_map(owner).any(|owner| Some(owner) != repository) {
            breaches.push(Kind::TenantLeaked.at(format!("{place} has {words:?}")));
        }
    };
    for call in &record.model_calls {
        look("a request to the model", call.words.iter().find_map(owner), &call.words);
    }
    for write in &record.forge_writes {
        look(&format!("a write to {}", write.repository), Some(&write.repository), &write.words);
    }
    let versions = record.changes.iter().flat_map(|change| &change.versions);
    let watched = versions.filter_map(|version| version.report.as_ref());
    for report in watched.chain(record.listings.iter().flat_map(|listing| &listing.reviews)) {
        look(&format!("review {}", report.id), Some(&report.repository), &report.words);
    }
    breaches
}

/// Every review ends, and one that has ended keeps its state, its findings and its dismissals.
fn history(record: &Record) -> Vec<Breach> {
    let Some((last, earlier)) = record.listings.split_last() else { return Vec::new() };
    let unended = last.reviews.iter().filter(|review| !review.has_ended);
    let mut breaches = Vec::from_iter(
        unended.map(|it| Kind::Lost.at(format!("review {} is still {}", it.id, it.state))),
    );
    let now: HashMap<&str, &Report> = last.reviews.iter().map(|it| (&*it.id, it)).collect();
    for listing in earlier {
        for then in &listing.reviews {
            let is_kept = |now: &&Report| {
                let is_known = |it| now.open.contains(it) || now.dismissed.contains(it);
                (&then.state, &then.coverage) == (&now.state, &now.coverage)
                    && then.open.iter().all(is_known)
                    && then.dismissed.iter().all(|it| now.dismissed.contains(it))
            };
            let what = match now.get(&*then.id) {
                None => "is gone",
                Some(now) if then.has_ended && !is_kept(now) => "is not as it was",
                Some(_) => continue,
            };
            let what = format!("review {}, listed {}, {what}", then.id, listing.moment);
            breaches.push(Kind::HistoryChanged.at(what));
        }
    }
    breaches
}

//! What became of each finding.

use std::collections::BTreeMap;
use std::ops::{AddAssign, Index};

use super::Subject;
use crate::finding::{Dismissal, Dropped, Finding, Severity, Status};
use crate::gate::REMOVED_BY;
use crate::plan::Plan;
use crate::report::Report;
use crate::security::is_security_blocker;

/// The names are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolution {
    Fixed,
    Dismissed,
    /// It was open when its pull request was merged.
    MergedOver,
    /// It was open when its pull request was closed without a merge.
    Closed,
    /// It was open, and is no longer reported: refuted, suppressed, or gone with a rerun.
    Withdrawn,
    Open,
}

/// A finding as one report leaves it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolved {
    pub subject: Subject,
    pub resolution: Resolution,
    pub dismissal: Option<Dismissal>,
    pub title: String,
    /// Its dismissal may lead to a proposal. That of a security blocker never does.
    pub teaches: bool,
    /// Its pass may be shown a learned guideline.
    pub guidable: bool,
}

/// So many findings, by what became of them, and the reactions to them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    counts: [u64; Resolution::ALL.len()],
    pub thumbs_up: u64,
    pub thumbs_down: u64,
}

/// By fingerprint.
pub fn resolve(plan: &Plan, report: &Report) -> BTreeMap<String, Resolved> {
    let standing = report.findings.iter().map(|finding| {
        let resolution = match &finding.dismissal {
            Some(_) => Resolution::Dismissed,
            // Praise asks for nothing, so nothing can be merged over it.
            None if finding.suppressed || finding.severity == Severity::REMARK => {
                Resolution::Withdrawn
            }
            None => Resolution::Open,
        };
        (finding, resolution, finding.dismissal.clone())
    });
    let gone = report.dropped.iter().filter_map(|Dropped { finding, reason }| {
        if finding.status == Status::Fixed {
            return Some((finding, Resolution::Fixed, None));
        }
        let who = reason.strip_prefix(REMOVED_BY)?;
        let at = report.decisions.iter().find(|it| it.who == who)?.at;
        let removal = Dismissal { who: who.into(), at, reason: String::new() };
        Some((finding, Resolution::Dismissed, Some(removal)))
    });
    let resolved = |(finding, resolution, dismissal): (&Finding, _, _)| {
        let resolved = Resolved {
            subject: finding.into(),
            resolution,
            dismissal,
            title: finding.title.clone(),
            teaches: !is_security_blocker(plan, finding, &report.dropped),
            guidable: plan.profile.pass(&finding.pass).is_some_and(|it| !it.covers_security()),
        };
        (finding.fingerprint.clone(), resolved)
    };
    gone.chain(standing).map(resolved).collect()
}

impl Resolution {
    pub const ALL: [Self; 6] =
        [Self::Fixed, Self::Dismissed, Self::MergedOver, Self::Closed, Self::Withdrawn, Self::Open];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Fixed => "fixed",
            Self::Dismissed => "dismissed",
            Self::MergedOver => "merged_over",
            Self::Closed => "closed",
            Self::Withdrawn => "withdrawn",
            Self::Open => "open",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.as_str() == name)
    }
}

impl Tally {
    pub fn add(&mut self, resolution: Resolution, count: u64) {
        self.counts[resolution as usize] += count;
    }

    pub fn total(&self) -> u64 {
        self.counts.iter().sum()
    }
}

impl Index<Resolution> for Tally {
    type Output = u64;

    fn index(&self, resolution: Resolution) -> &u64 {
        &self.counts[resolution as usize]
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        Resolution::ALL.into_iter().for_each(|it| self.add(it, other[it]));
        self.thumbs_up += other.thumbs_up;
        self.thumbs_down += other.thumbs_down;
    }
}

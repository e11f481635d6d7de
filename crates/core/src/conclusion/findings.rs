//! Takes the findings from what was reported to what the report shows, step by step.

use std::cmp::Reverse;

use super::carrying::{self, Fates};
use super::coverage::Account;
use super::identity::{self, Fingerprints, Origins};
use super::series::Series;
use super::{dismissals, edits, marks, merge, release, sift, suppress, verification};
use crate::finding::{Dropped, Finding};
use crate::plan::Plan;
use crate::profile::Profile;
use crate::release::Marked;
use crate::report::{Action, PassReport};
use crate::stage::Jobs;

pub(super) struct Findings<'a> {
    /// In the report's order.
    pub kept: Vec<Finding>,
    pub dropped: Vec<Dropped>,
    pub marked: Vec<Marked>,
    pub reopened: Vec<String>,
    /// A line for each block that a person lifted.
    pub overrides: Vec<String>,
    /// The action that a person asked for, with their name.
    pub asked: Option<(Action, &'a str)>,
    pub verified: Option<PassReport>,
    pub warnings: Vec<String>,
    pub origins: Origins,
    pub series: Series<'a>,
    pub fingerprints: Fingerprints,
    pub fates: Fates,
}

impl<'a> Findings<'a> {
    pub(super) fn of(plan: &'a Plan, jobs: &Jobs, read: &Account) -> Self {
        let (mut kept, mut dropped, origins, earlier) = identity::gather(plan, read);
        let mut warnings = Vec::new();
        sift::cap_and_elevate(plan, &mut kept);
        let verified = verification::apply(plan, jobs, read, &mut kept, &mut dropped);
        sift::by_confidence(plan, &mut kept, &mut dropped);
        suppress::mark(plan, &mut kept, &mut warnings);
        merge::duplicates(&plan.profile, &mut kept, &mut dropped);
        let mut found = Self {
            kept,
            dropped,
            marked: Vec::new(),
            reopened: Vec::new(),
            overrides: Vec::new(),
            asked: None,
            verified,
            warnings,
            origins,
            series: Series::new(plan),
            fingerprints: Fingerprints::after(plan),
            fates: Fates::default(),
        };
        carrying::apply(plan, jobs, read, earlier, &mut found);
        crate::learning::suppress(plan, &mut found.kept, &found.dropped);
        sift::ration_nits(plan, &mut found.kept, &mut found.dropped);
        release::add_regression(plan, &mut found);

        // Ids are settled before any decision is applied, so that none moves them.
        let surplus = sift::surplus(plan, &found.kept);
        if plan.profile.id_prefix.is_some() {
            sort(&plan.profile, &mut found.kept);
        }
        found.kept.sort_by_key(|finding| surplus.contains(&finding.id));
        found.series.renumber(&mut found.kept, &mut found.dropped, &mut found.origins);
        let mut surplus =
            found.kept.iter().rev().take(surplus.len()).map(|it| it.id.clone()).collect();

        marks::carry_over(plan, &mut found);
        edits::apply(plan, jobs, &mut found);
        dismissals::apply(plan, &mut found, &mut surplus);
        sift::drop_surplus(plan, surplus, &mut found.kept, &mut found.dropped);
        for finding in &mut found.kept {
            let place = finding.file.as_ref().zip(finding.line_start.zip(finding.line_end));
            finding.inline = place
                .is_some_and(|(path, (first, last))| plan.shows(path, finding.side, first, last));
        }
        sort(&plan.profile, &mut found.kept);
        found
    }
}

fn sort(profile: &Profile, findings: &mut [Finding]) {
    findings.sort_by_cached_key(|it| {
        (Reverse(it.severity), sift::rank(profile, it), it.file.clone(), it.line_start)
    });
}

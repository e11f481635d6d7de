//! The ids that a report shows, where the profile numbers its findings in one series.

use std::collections::HashMap;

use super::identity::Origins;
use crate::finding::{Dropped, Finding};
use crate::plan::Plan;

/// A number that a person may have seen is never given to another finding: see [`Plan::numbered`].
pub(super) struct Series<'a> {
    prefix: Option<&'a str>,
    numbers: HashMap<String, usize>,
}

impl<'a> Series<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        let numbers = plan.numbered.iter().cloned().zip(1..).collect();
        Self { prefix: plan.profile.id_prefix.as_deref(), numbers }
    }

    /// `None` where the profile has no series.
    pub(super) fn id(&mut self, identity: &str) -> Option<String> {
        let (prefix, next) = (self.prefix?, self.numbers.len() + 1);
        Some(format!("{prefix}-{:03}", self.numbers.entry(identity.into()).or_insert(next)))
    }

    /// Numbers the findings in the order given, and mends every mention of their former ids.
    pub(super) fn renumber(
        &mut self,
        findings: &mut [Finding],
        dropped: &mut [Dropped],
        origins: &mut Origins,
    ) {
        let all = findings.iter().chain(dropped.iter().map(|dropped| &dropped.finding));
        let renamed: HashMap<String, String> = all
            .filter_map(|it| Some((it.id.clone(), self.id(&origins.get(&it.id)?.identity)?)))
            .collect();
        let rename = |id: &mut String| {
            if let Some(new) = renamed.get(id) {
                id.clone_from(new);
            }
        };
        for Dropped { reason, .. } in dropped.iter_mut() {
            if let Some((how @ ("merged into" | "duplicate of"), id)) = reason.rsplit_once(' ')
                && let Some(new) = renamed.get(id)
            {
                *reason = format!("{how} {new}");
            }
        }
        for finding in findings.iter_mut().chain(dropped.iter_mut().map(|it| &mut it.finding)) {
            rename(&mut finding.id);
            finding.related_to.iter_mut().for_each(rename);
        }
        let moved = |(mut id, origin)| {
            rename(&mut id);
            (id, origin)
        };
        *origins = std::mem::take(origins).into_iter().map(moved).collect();
    }

    /// The identities that have a number, in its order.
    pub(super) fn into_numbered(self) -> Vec<String> {
        let mut numbered: Vec<_> = self.numbers.into_iter().collect();
        numbered.sort_unstable_by_key(|(_, number)| *number);
        numbered.into_iter().map(|(identity, _)| identity).collect()
    }
}

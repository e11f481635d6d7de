//! Makes one finding of several about one defect, and keeps different defects on one line apart.

mod absorb;
mod grouping;
mod likeness;
#[cfg(test)]
mod tests;
mod words;

use std::collections::HashMap;

use super::drop_where;
use crate::finding::{Dropped, Finding};
use crate::profile::Profile;

pub(super) fn duplicates(
    profile: &Profile,
    findings: &mut Vec<Finding>,
    dropped: &mut Vec<Dropped>,
) {
    let is_nit = |finding: &Finding| profile.is_nit_pass(&finding.pass);
    let mut reasons = HashMap::new();
    for mut group in Finding::group_by_defect(findings) {
        // The member that a merged finding takes after comes first. A nit gives way to any other pass.
        group.sort_by(|a, b| {
            let (a, b) = (&findings[*a], &findings[*b]);
            is_nit(a)
                .cmp(&is_nit(b))
                .then(b.severity.cmp(&a.severity))
                .then(b.confidence.total_cmp(&a.confidence))
        });
        let [first, rest @ ..] = &group[..] else { continue };
        let leader = &findings[*first];
        let mut members = Vec::new();
        for &index in rest {
            if is_nit(&findings[index]) && !is_nit(leader) {
                reasons.insert(index, format!("duplicate of {}", leader.id));
            } else {
                reasons.insert(index, format!("merged into {}", leader.id));
                members.push(&findings[index]);
            }
        }
        if !members.is_empty() {
            findings[*first] = absorb::merged(profile, leader, &members);
        }
    }
    drop_where(findings, dropped, |index, _| reasons.remove(&index));
}

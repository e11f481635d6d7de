//! Makes one finding of several about one defect, and keeps different defects on one line apart.

mod absorb;
mod grouping;
mod likeness;
mod recognition;
mod succession;
#[cfg(test)]
mod tests;
mod verbatim;
mod words;

use std::cmp::Reverse;
use std::collections::HashMap;

use self::grouping::Reach;
pub(super) use self::recognition::recognise;
pub(super) use self::succession::succeed;
pub(crate) use self::words::is_telling;
use super::slices::SLICE_FIELD;
use super::{drop_where, sift};
use crate::finding::{Dropped, Finding};
use crate::profile::{Merge, Profile};

/// What is left of "When X, Y does not happen." once the common words are gone.
const CONSEQUENCE: &str = " not happen";

pub(super) fn duplicates(
    profile: &Profile,
    findings: &mut Vec<Finding>,
    dropped: &mut Vec<Dropped>,
) {
    let is_nit = |finding: &Finding| profile.is_nit_pass(&finding.pass);
    let mut reasons = HashMap::new();
    let compared: Vec<Finding> = findings.iter().map(|it| own_words(profile, it)).collect();
    let reach = match profile.merge {
        Merge::Verbatim => Reach::Anywhere,
        Merge::Absorb | Merge::LedBy(_) => Reach::SameLines,
    };
    for mut group in Finding::group_within(&compared, reach) {
        order(profile, findings, &mut group);
        let [first, rest @ ..] = &group[..] else { continue };
        keep_weight(profile, findings, *first, rest);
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
        if members.is_empty() {
            continue;
        }
        let mut merged = match profile.merge {
            Merge::Verbatim => verbatim::merged(profile, leader, &members),
            Merge::Absorb | Merge::LedBy(_) => absorb::merged(profile, leader, &members),
        };
        // Merging must not spare an issue its triage.
        if let Some(rules) = profile.release.as_ref().filter(|it| !it.needs_triage(leader))
            && let Some(member) = members.iter().find(|it| rules.needs_triage(it))
        {
            merged.category.clone_from(&member.category);
        }
        findings[*first] = merged;
    }
    drop_where(findings, dropped, |index, _| reasons.remove(&index));
}

/// Merging must not lighten what the policy insists on, or lift a check's block.
fn keep_weight(profile: &Profile, findings: &mut [Finding], leader: usize, rest: &[usize]) {
    let members = || rest.iter().map(|index| &findings[*index]);
    let mandatory = members().filter(|it| it.mandatory).map(|it| (it.severity, it.confidence));
    let weightiest = mandatory.reduce(|a, b| if b > a { b } else { a });
    let as_grave = weightiest.filter(|(severity, _)| *severity >= findings[leader].severity);
    let least = sift::firm_confidence(members()).max(as_grave.map_or(0.0, |it| it.1));

    let leader = &mut findings[leader];
    leader.mandatory |= weightiest.is_some();
    leader.confidence = leader.confidence.max(least);
    if let Some((severity, _)) = as_grave {
        sift::rate(&profile.labels, leader, severity);
    }
}

/// The member that a merged finding takes after comes first. A nit gives way to any other pass.
fn order(profile: &Profile, findings: &[Finding], group: &mut [usize]) {
    group.sort_by(|a, b| {
        let (a, b) = (&findings[*a], &findings[*b]);
        b.severity.cmp(&a.severity).then(b.confidence.total_cmp(&a.confidence))
    });
    match &profile.merge {
        Merge::Absorb => {}
        Merge::Verbatim => group.sort_by_key(|it| Reverse(findings[*it].body.chars().count())),
        // No model's rating lowers what a check has shown.
        Merge::LedBy(pass) => {
            group.sort_by_key(|it| findings[*it].pass != *pass && !findings[*it].is_deterministic())
        }
    }
    group.sort_by_key(|it| profile.is_nit_pass(&findings[*it].pass));
}

/// Each job of a pass that fans out is a reviewer of its own.
fn reviewer(profile: &Profile, finding: &Finding) -> String {
    let fans_out = profile.pass(&finding.pass).is_some_and(|pass| pass.each.is_some());
    match finding.fields.get(SLICE_FIELD).filter(|_| fans_out) {
        Some(slice) => format!("{} ({slice})", finding.pass),
        None => finding.pass.clone(),
    }
}

/// A finding as it is compared: without the words that the profile's format puts in every one.
fn own_words(profile: &Profile, finding: &Finding) -> Finding {
    let mut own = Finding { pass: reviewer(profile, finding), ..finding.clone() };
    let lines = profile.reply.body.iter().flat_map(|template| template.lines());
    let labels = lines.filter_map(|line| Some(line.split_once('{')?.0.trim()));
    let labels: Vec<&str> = labels.filter(|label| !label.is_empty()).collect();
    if !labels.is_empty() {
        let bare = |line| labels.iter().find_map(|label| str::strip_prefix(line, label));
        let lines = finding.body.lines().map(|line| bare(line).unwrap_or(line));
        own.body = lines.collect::<Vec<_>>().join("\n");
    }
    if profile.reply.title.is_some() {
        own.title = own.title.replace(CONSEQUENCE, "");
    }
    own
}

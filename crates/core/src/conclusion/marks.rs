//! The marks on a release gate's issues: those that earlier runs left, and those made on this one.

use super::verdict::blocks;
use super::{Findings, merge};
use crate::finding::{Finding, Severity};
use crate::gate::{Decided, Decision};
use crate::plan::Plan;
use crate::release::{Mark, Marked};

pub(super) fn carry_over(plan: &Plan, found: &mut Findings) {
    let Some(rules) = &plan.profile.release else { return };
    let earlier: Vec<&Finding> = plan.carried.marked.iter().map(|it| &it.finding).collect();
    let lifts_a_block = |index: usize| {
        let Marked { finding, mark, .. } = &plan.carried.marked[index];
        *mark != Mark::Addressed && rules.needs_triage(finding)
    };
    let pairs = merge::recognise(&earlier, &found.kept, lifts_a_block);
    let again: Vec<Option<String>> =
        pairs.into_iter().map(|place| Some(found.kept[place?].id.clone())).collect();

    for (number, (marked, id)) in (1..).zip(plan.carried.marked.iter().zip(again)) {
        let Marked { mark, who, .. } = marked;
        let Some(place) = found.kept.iter().position(|it| Some(&it.id) == id.as_ref()) else {
            // Its id was another run's.
            let id = found.series.id(&format!("marked/{}", marked.issue()));
            let id = id.unwrap_or_else(|| format!("marked-{number:03}"));
            let finding = Finding { id, related_to: Vec::new(), ..marked.finding.clone() };
            found.marked.push(Marked { finding, ..marked.clone() });
            continue;
        };
        let finding = &mut found.kept[place];
        let is_graver = finding.severity >= Severity::CRITICAL
            || (rules.needs_triage(finding) && !rules.needs_triage(&marked.finding));
        match mark {
            Mark::Addressed => {
                finding.notes.push(format!("Reopened: {who} had marked it addressed."));
                found.reopened.push(finding.id.clone());
            }
            Mark::Deferred { ticket } if is_graver => finding.notes.push(format!(
                "{who} had deferred it to {ticket}, when it was thought less grave."
            )),
            Mark::Deferred { .. } => set_aside(plan, found, place, mark.clone(), who),
        }
    }
}

pub(super) fn apply(plan: &Plan, index: usize, id: &str, mark: Mark, found: &mut Findings) {
    // By then the mark is among those that the plan carries.
    let is_rerun = |later: &Decided| matches!(later.decision, Decision::Rerun { .. });
    if plan.decisions[index..].iter().any(is_rerun) {
        return;
    }
    let who = &plan.decisions[index].who;
    if let Some(marked) = found.marked.iter_mut().find(|it| it.finding.id == id) {
        (marked.mark, marked.who) = (mark, who.clone());
    } else if let Some(place) = found.kept.iter().position(|it| it.id == id) {
        // A retry may have shown it to be graver since.
        if mark == Mark::Addressed || found.kept[place].severity < Severity::CRITICAL {
            set_aside(plan, found, place, mark, who);
        }
    }
}

fn set_aside(plan: &Plan, found: &mut Findings, place: usize, mark: Mark, who: &str) {
    let finding = found.kept.remove(place);
    if blocks(plan, &finding) {
        found.overrides.push(match &mark {
            Mark::Addressed => format!("{who} marked {} addressed", finding.id),
            Mark::Deferred { ticket } => format!("{who} deferred {} to {ticket}", finding.id),
        });
    }
    found.marked.push(Marked { finding, mark, who: who.into() });
}

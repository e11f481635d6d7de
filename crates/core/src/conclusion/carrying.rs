//! Joins a review's findings with the earlier ones, and says of each whether it is new, open or fixed.

use std::collections::HashSet;

use super::coverage::Account;
use super::identity::Origin;
use super::recheck::Rechecks;
use super::{Findings, merge, sift, suppress};
use crate::finding::{Finding, Status, Verification};
use crate::memory::{Earlier, Fate, Standing};
use crate::plan::Plan;
use crate::report::PassStatus;
use crate::stage::Jobs;

const LATE_NIT: &str = "a nit on lines that an earlier review has read";

/// What the memory needs to know of each earlier finding, by its index.
#[derive(Default)]
pub(super) struct Fates {
    /// It is known to hold for the code as it is now.
    pub upheld: HashSet<usize>,
    pub fixed: HashSet<usize>,
}

/// `ids` are those of the earlier findings.
pub(super) fn apply(
    plan: &Plan,
    jobs: &Jobs,
    read: &Account,
    ids: Vec<String>,
    found: &mut Findings,
) {
    let (earlier, rechecks) = (&plan.recall.earlier, Rechecks::of(plan, jobs));
    rechecks.report(&mut found.verified);
    let is_refuted = |index| rechecks.refutation(index).is_some();
    let heirs = merge::succeed(&plan.recall, &found.kept, &found.dropped, is_refuted);

    let (mut repeats, mut new) = (vec![Vec::new(); earlier.len()], Vec::new());
    for (fresh, heir) in std::mem::take(&mut found.kept).into_iter().zip(heirs) {
        match heir {
            Some(index) => repeats[index].push(fresh),
            None if is_late_nit(plan, &fresh) => found.dropped.push(fresh.dropped(LATE_NIT)),
            None => new.push(fresh),
        }
    }
    let mut fixed = Vec::new();
    for (index, ((it, id), mut repeats)) in earlier.iter().zip(ids).zip(repeats).enumerate() {
        repeats.sort_by_key(|fresh| (fresh.suppressed, std::cmp::Reverse(fresh.severity)));
        let mut finding = Finding { id, ..it.finding.clone() };
        let is_listed = repeats.is_empty() || it.fate.is_carried();
        if is_listed {
            let identity = format!("earlier/{}", finding.fingerprint);
            let bundle = it.bundle.filter(|_| !finding.is_deterministic());
            found.origins.insert(finding.id.clone(), Origin { identity, bundle });
        }
        if !repeats.is_empty() {
            found.fates.upheld.insert(index);
            repeated(it, finding, repeats, found);
            continue;
        }
        let verdict = rechecks.verdicts.get(&index);
        let cure = match &it.fate {
            Fate::Fixed(why) => Some(why.as_str()),
            Fate::Doubted if verdict.is_some() => rechecks.refutation(index),
            Fate::Doubted if it.is_gone && has_read(read, &finding) => {
                Some("its code is gone, and no pass reports it again")
            }
            _ => None,
        };
        if let Some(why) = cure {
            found.fates.fixed.insert(index);
            let status = if it.was.is_told { Status::Fixed } else { Status::New };
            let finding = Finding { id: finding.id, status, ..it.was.finding.clone() };
            fixed.push(finding.dropped(format!("fixed: {why}")));
        } else if let Fate::Aside(why) = &it.fate {
            let finding = Finding { status: status(it), quote: None, suggestion: None, ..finding };
            fixed.push(finding.dropped(why));
        } else if it.fate.is_carried() {
            if it.fate == Fate::Stands || verdict.is_some_and(Option::is_some) {
                found.fates.upheld.insert(index);
            }
            if let Some(verdict) = verdict {
                finding.verification =
                    Some(verdict.map_or(Verification::Unverified, |it| it.verdict));
            }
            found.kept.push(Finding { status: status(it), ..finding });
        }
    }

    let carried = found.kept.len();
    found.fingerprints.give(plan, new.iter_mut());
    found.fingerprints.give(plan, found.dropped.iter_mut().map(|it| &mut it.finding));
    found.kept.extend(new);
    found.dropped.extend(fixed);
    // A suppression may name a fingerprint, which is only now known.
    let shown = found.kept.iter_mut().filter(|finding| !finding.suppressed);
    suppress::mark(plan, shown, &mut found.warnings);
    for finding in found.kept[..carried].iter_mut().filter(|finding| finding.suppressed) {
        finding.status = Status::Open;
    }
}

fn status(earlier: &Earlier) -> Status {
    let is_known = earlier.was.is_told && earlier.was.standing != Standing::Fixed;
    if is_known { Status::Open } else { Status::New }
}

/// `repeats` are the findings of this review that are the earlier one, the weightiest first.
fn repeated(earlier: &Earlier, carried: Finding, mut repeats: Vec<Finding>, found: &mut Findings) {
    let was = &earlier.was;
    if let Standing::Waived(why) = &was.standing {
        let reason = format!("in an earlier review, {why}");
        return found.dropped.extend(repeats.into_iter().map(|fresh| fresh.dropped(&reason)));
    }
    let is_mandatory = repeats.iter().any(|fresh| fresh.mandatory);
    let firm = sift::firm_confidence(repeats.iter());
    let fresh = match earlier.fate.is_carried() {
        true => Finding { id: carried.id.clone(), related_to: Vec::new(), ..repeats[0].clone() },
        false => repeats.remove(0),
    };
    // A model that thinks less of it this time lifts no block, and one that rewords it changes nothing.
    let is_outdated = !earlier.fate.is_carried()
        || fresh.severity > carried.severity
        || (fresh.severity == carried.severity && earlier.fate == Fate::Doubted);
    let mut finding = if is_outdated && !was.is_reworded {
        let is_as_grave = earlier.fate.is_carried() && fresh.severity == carried.severity;
        let confidence = fresh.confidence.max(if is_as_grave { carried.confidence } else { 0.0 });
        Finding { confidence, fingerprint: carried.fingerprint, ..fresh }
    } else if carried.line_start.is_some() {
        Finding { id: fresh.id, related_to: fresh.related_to, ..carried }
    } else {
        let Finding { id, related_to, side, line_start, line_end, quote, .. } = fresh;
        Finding { id, related_to, side, line_start, line_end, quote, ..carried }
    };
    finding.status = status(earlier);
    finding.mandatory |= is_mandatory;
    finding.confidence = finding.confidence.max(firm);
    // Only another pass or another kind of concern makes a repeat a second opinion, worth a record.
    if earlier.fate.is_carried() && is_echo(&repeats[0], &finding) {
        repeats.remove(0);
    }
    for fresh in repeats {
        finding.related_to.extend([&fresh.id].into_iter().chain(&fresh.related_to).cloned());
        found.dropped.push(fresh.dropped(format!("duplicate of {}", finding.id)));
    }
    found.kept.push(finding);
}

fn is_echo(fresh: &Finding, of: &Finding) -> bool {
    fresh.related_to.is_empty()
        && (&fresh.pass, &fresh.category, &fresh.rule) == (&of.pass, &of.category, &of.rule)
}

/// Whoever asks at the gate for a pass to run again wants to hear all that it finds.
fn is_late_nit(plan: &Plan, finding: &Finding) -> bool {
    plan.profile.is_nit(finding)
        && plan.recall.was_read(finding)
        && !plan.decisions.iter().any(|it| it.decision.reruns(&finding.pass))
}

/// Whether the passes had every chance to report it again.
fn has_read(read: &Account, finding: &Finding) -> bool {
    read.passes.iter().skip(1).any(|pass| pass.status != PassStatus::Skipped)
        && read.unreviewed.iter().all(|gap| Some(&gap.path) != finding.file.as_ref())
}

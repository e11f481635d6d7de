//! Which of a review's findings an earlier review of the change has already reported.

use std::collections::HashMap;

use super::likeness::Wording;
use crate::conclusion::identity::kinds;
use crate::finding::{Dropped, Finding, Severity};
use crate::memory::text::squeezed;
use crate::memory::{Earlier, Recall, Standing};

/// As much as merging asks of two findings on one line.
const AKIN: f64 = super::grouping::ALIKE;
/// Enough to go by the words alone.
const ALIKE: f64 = 0.3;
/// How many lines two ranges may differ by, and still be about the same code.
const SLACK: u32 = 2;

/// The best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Nearness {
    SameCode,
    Overlapping,
    /// The earlier one's code has been rewritten, and this is where it was.
    Rewritten,
    /// On other code close by, which was there before.
    Beside,
}

/// For each of `now`, the index of the earlier finding that it is, if any. Several may be one that was merged.
///
/// `is_refuted` says that a judge has found an earlier one fixed.
pub(in crate::conclusion) fn succeed(
    recall: &Recall,
    now: &[Finding],
    dropped: &[Dropped],
    is_refuted: impl Fn(usize) -> bool,
) -> Vec<Option<usize>> {
    let mut heirs = vec![None; now.len()];
    let earlier = &recall.earlier;
    if earlier.is_empty() {
        return heirs;
    }
    let all: Vec<&Finding> = earlier.iter().map(|it| &it.was.finding).chain(now).collect();
    let wordings = Wording::of_all(&all);
    let mut by_file: HashMap<&Option<String>, Vec<usize>> = HashMap::new();
    for (old, it) in earlier.iter().enumerate() {
        by_file.entry(&it.finding.file).or_default().push(old);
    }

    let mut pairs = Vec::new();
    for (new, fresh) in now.iter().enumerate() {
        let kinds = kinds(fresh, dropped);
        for &old in by_file.get(&fresh.file).into_iter().flatten() {
            let (before, was) = (&earlier[old], &earlier[old].was);
            let Some(nearness) = nearness(recall, before, fresh) else { continue };
            let likeness = wordings[old].likeness(&wordings[earlier.len() + new]);
            let is_checked = fresh.is_deterministic() || was.finding.is_deterministic();
            let are_checks = fresh.is_deterministic() && was.finding.is_deterministic();
            let is_vague = fresh.category.is_none() || was.finding.category.is_none();
            let same_kind = kinds.iter().any(|kind| was.kinds.contains(kind))
                || (is_vague && !is_checked && fresh.pass == was.finding.pass);
            // Its identity brings its dismissal along, so a graver finding must be seen to say the same.
            let is_graver =
                fresh.severity.gravity() > was.finding.severity.gravity() && !was.is_reworded;
            let is_mended = is_refuted(old) || was.standing == Standing::Fixed;
            let needed = match nearness {
                _ if is_checked && !same_kind => continue,
                // A check says the same each time, so other words are another finding.
                _ if are_checks && fresh.title != was.finding.title && !was.is_reworded => continue,
                Nearness::SameCode if is_checked => 0.0,
                Nearness::Beside if is_checked || is_graver => continue,
                _ if is_graver => ALIKE,
                Nearness::SameCode if same_kind => 0.0,
                Nearness::Rewritten if same_kind && !is_mended && !is_checked => 0.0,
                Nearness::SameCode | Nearness::Overlapping => AKIN,
                Nearness::Rewritten | Nearness::Beside => ALIKE,
            };
            if likeness >= needed {
                let gap = fresh.severity.level().abs_diff(was.finding.severity.level());
                let rank =
                    (nearness, likeness < ALIKE, is_mended, !same_kind, likeness < AKIN, gap);
                pairs.push((rank, likeness, old, new));
            }
        }
    }
    pairs.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
    let mut first: HashMap<usize, usize> = HashMap::new();
    for &(_, _, old, new) in &pairs {
        if heirs[new].is_none() && !first.contains_key(&old) {
            heirs[new] = Some(old);
            first.insert(old, new);
        }
    }
    // Two passes that once agreed may now be too far apart in their words to be merged.
    for &((nearness, ..), _, old, new) in &pairs {
        let is_another = first.get(&old).is_some_and(|first| now[*first].pass != now[new].pass);
        if heirs[new].is_none() && is_another && nearness == Nearness::SameCode {
            heirs[new] = Some(old);
        }
    }
    heirs
}

fn nearness(recall: &Recall, before: &Earlier, fresh: &Finding) -> Option<Nearness> {
    let (was, placed) = (&before.was, &before.finding);
    if (placed.severity == Severity::REMARK) != (fresh.severity == Severity::REMARK) {
        return None;
    }
    let code = |finding: &Finding| finding.quote.as_deref().map(squeezed);
    let lines = |finding: &Finding| finding.line_start.zip(finding.line_end);
    let same_code = fresh.quote.is_some() && code(&was.finding) == code(fresh);
    let same_definition = recall.definition_of(fresh) == was.definition;
    let is_outside = recall.file_of(fresh).is_none();
    match (lines(placed), lines(fresh)) {
        _ if same_code && is_outside => Some(Nearness::SameCode),
        (None, None) if lines(&was.finding).is_none() => Some(Nearness::SameCode),
        (None, Some(_)) if same_code && same_definition => Some(Nearness::SameCode),
        (None, Some(_)) if lines(&was.finding).is_some() => {
            let is_renamed =
                recall.file_of(fresh)?.regions.iter().all(|it| it.name != was.definition);
            let is_new_code = !recall.was_read(fresh);
            let is_there = same_definition || (is_renamed && !was.definition.is_empty());
            is_there.then_some(if is_new_code { Nearness::Rewritten } else { Nearness::Beside })
        }
        (None, _) | (_, None) => Some(Nearness::Beside),
        (Some(_), Some(_)) if placed.side != fresh.side => None,
        (Some((first, last)), Some((start, end))) if start <= last && first <= end => {
            let is_close = first.abs_diff(start).saturating_add(last.abs_diff(end)) <= SLACK;
            Some(match is_close {
                true if before.is_gone => Nearness::Rewritten,
                true => Nearness::SameCode,
                false => Nearness::Overlapping,
            })
        }
        (Some((first, last)), Some((start, end))) => {
            let is_close =
                start <= last.saturating_add(SLACK) && first <= end.saturating_add(SLACK);
            let is_beside = is_close && same_definition && !same_code && recall.was_read(fresh);
            is_beside.then_some(Nearness::Beside)
        }
    }
}

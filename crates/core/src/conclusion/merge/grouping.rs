//! Which findings are about one defect: average linkage over those that are within reach.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::likeness::Wording;
use crate::finding::{Finding, Severity};

/// How alike two groups must read, on average. docs/evaluation.md shows what other values give.
pub(super) const ALIKE: f64 = 0.16;
/// What likeness is worth between findings of one pass, which seldom repeats itself, or without lines to go by.
const DOUBT: f64 = 1.0 / 3.0;
/// What likeness is worth between findings in different places.
const AFAR: f64 = 0.4;
/// How many of the findings after it each is compared with, so that a flood on one line takes linear time.
const NEIGHBOURS: usize = 100;

/// For each group, its mean likeness to each group that it may join.
type Links = Vec<BTreeMap<usize, f64>>;

/// Where the findings of one group may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    SameLines,
    /// One reviewer may point at a cause, and another at its effect.
    Anywhere,
}

impl Finding {
    /// The indices of the findings that are not suppressed, each in one group. Both levels are in ascending order.
    pub fn group_by_defect(findings: &[Self]) -> Vec<Vec<usize>> {
        Self::group_within(findings, Reach::SameLines)
    }

    pub(super) fn group_within(findings: &[Self], reach: Reach) -> Vec<Vec<usize>> {
        let mut order: Vec<usize> =
            (0..findings.len()).filter(|index| !findings[*index].suppressed).collect();
        // Sorted by content too, so that ties do not depend on the order of the input.
        order.sort_by_key(|index| {
            let finding = &findings[*index];
            (
                &finding.file,
                finding.side,
                span(finding),
                &finding.title,
                &finding.body,
                &finding.pass,
            )
        });
        let sorted: Vec<&Self> = order.iter().map(|index| &findings[*index]).collect();

        let mut groups = join(link(&sorted, reach));
        for group in &mut groups {
            group.iter_mut().for_each(|member| *member = order[*member]);
            group.sort_unstable();
        }
        groups.sort_unstable();
        groups
    }
}

/// A finding without lines may be about any of them.
fn span(finding: &Finding) -> (u32, u32) {
    finding.line_start.zip(finding.line_end).unwrap_or((0, u32::MAX))
}

pub(super) fn overlap(a: &Finding, b: &Finding) -> bool {
    (&a.file, a.side) == (&b.file, b.side) && span(b).0 <= span(a).1 && span(a).0 <= span(b).1
}

fn link(sorted: &[&Finding], reach: Reach) -> Links {
    let wordings = Wording::of_all(sorted);
    let mut links = vec![BTreeMap::new(); sorted.len()];
    for (first, a) in sorted.iter().enumerate() {
        let later = sorted.iter().enumerate().skip(first + 1).take(NEIGHBOURS);
        for (second, b) in later.take_while(|(_, b)| reach == Reach::Anywhere || overlap(a, b)) {
            if let Some(trust) = trust(a, b) {
                let is_one_cause = reach == Reach::Anywhere && same_cure(a, b);
                let alike =
                    if is_one_cause { 1.0 } else { wordings[first].likeness(&wordings[second]) };
                let likeness = trust * alike;
                links[first].insert(second, likeness);
                links[second].insert(first, likeness);
            }
        }
    }
    links
}

/// Both would write the same new lines in one place, however they word the defect.
fn same_cure(a: &Finding, b: &Finding) -> bool {
    fn new_lines(finding: &Finding) -> Vec<&str> {
        let old = finding.quote.as_deref().unwrap_or_default();
        let lines = finding.suggestion.as_deref().unwrap_or_default().lines().map(str::trim);
        lines.filter(|line| !line.is_empty() && old.lines().all(|it| it.trim() != *line)).collect()
    }
    a.pass != b.pass && overlap(a, b) && {
        let ours = new_lines(a);
        !ours.is_empty() && ours == new_lines(b)
    }
}

/// How much their likeness counts. `None` if the two cannot be about one defect, however they read.
fn trust(a: &Finding, b: &Finding) -> Option<f64> {
    let both_checks = a.rule.is_some() && b.rule.is_some();
    let remark_and_defect =
        (a.severity == Severity::REMARK || b.severity == Severity::REMARK) && a.label != b.label;
    if both_checks || remark_and_defect {
        return None;
    }
    if !overlap(a, b) {
        // A reviewer who names two places means two defects, and a check is about its own line.
        return (a.pass != b.pass && a.rule.is_none() && b.rule.is_none()).then_some(AFAR);
    }
    let placed = a.line_start.is_some() && b.line_start.is_some();
    Some(if placed && a.pass != b.pass { 1.0 } else { DOUBT })
}

/// Joins the likest two groups until none are alike. Every two members of a group are linked, so no
/// third finding can bridge two that must stay apart.
fn join(mut links: Links) -> Vec<Vec<usize>> {
    // The bits of positive floats sort as the floats do.
    let candidate = |a: usize, b: usize, likeness: f64| {
        (likeness >= ALIKE).then(|| (likeness.to_bits(), Reverse((a.min(b), a.max(b)))))
    };
    let mut queue = BinaryHeap::new();
    for (a, linked) in links.iter().enumerate() {
        queue.extend(linked.range(a..).filter_map(|(b, likeness)| candidate(a, *b, *likeness)));
    }

    let mut groups: Vec<Vec<usize>> = (0..links.len()).map(|index| vec![index]).collect();
    while let Some((bits, Reverse((a, b)))) = queue.pop() {
        let outdated = links[a].get(&b).is_none_or(|likeness| likeness.to_bits() != bits);
        if outdated {
            continue;
        }
        let (of_a, of_b) = (std::mem::take(&mut links[a]), std::mem::take(&mut links[b]));
        for other in of_a.keys().chain(of_b.keys()) {
            links[*other].remove(&a);
            links[*other].remove(&b);
        }
        let share_of_b = groups[b].len() as f64 / (groups[a].len() + groups[b].len()) as f64;
        for (other, to_a) in of_a {
            let Some(to_b) = of_b.get(&other) else { continue };
            let likeness = to_a + (to_b - to_a) * share_of_b;
            links[a].insert(other, likeness);
            links[other].insert(a, likeness);
            queue.extend(candidate(a, other, likeness));
        }
        let members = std::mem::take(&mut groups[b]);
        groups[a].extend(members);
    }
    groups.retain(|group| !group.is_empty());
    groups
}

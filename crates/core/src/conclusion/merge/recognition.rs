//! Knows an earlier run's finding again, although its lines have moved and a model has reworded it.

use super::likeness::Wording;
use crate::conclusion::identity::fingerprint;
use crate::finding::Finding;

/// More than merging asks for, since there are no lines to go by.
const ALIKE: f64 = 0.3;
/// What it adds that both quote the same code.
const SAME_CODE: f64 = 0.15;

/// Some word of substance in common.
const AKIN: f64 = 0.1;

/// For each earlier finding, the place in `now` of the open one that it is, if any. No two get the same.
///
/// Two defects on one line can share a fingerprint, so where a mistake is `costly` their words must agree too.
pub(in crate::conclusion) fn recognise(
    earlier: &[&Finding],
    now: &[Finding],
    costly: impl Fn(usize) -> bool,
) -> Vec<Option<usize>> {
    let mut places = vec![None; earlier.len()];
    if earlier.is_empty() {
        return places;
    }
    let all: Vec<&Finding> = earlier.iter().copied().chain(now).collect();
    let wordings = Wording::of_all(&all);
    let mut pairs = Vec::new();
    for (old, a) in earlier.iter().enumerate() {
        for (new, b) in now.iter().enumerate().filter(|(_, b)| !b.suppressed && a.file == b.file) {
            let likeness = wordings[old].likeness(&wordings[earlier.len() + new]);
            let same_code = a.quote.is_some() && a.quote == b.quote;
            // A mark may be older than today's fingerprints.
            let is_it = a.fingerprint == b.fingerprint || fingerprint(a) == fingerprint(b);
            let score = match is_it && (likeness >= AKIN || !costly(old)) {
                true => 2.0 + likeness,
                false => likeness + if same_code { SAME_CODE } else { 0.0 },
            };
            pairs.extend((score >= ALIKE).then_some((score, old, new)));
        }
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, old, new) in pairs {
        if places[old].is_none() && !places.contains(&Some(new)) {
            places[old] = Some(new);
        }
    }
    places
}

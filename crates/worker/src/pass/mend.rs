//! Joins a reply with the one that it was sent back for, so that nothing is lost or said twice.

use conclave_core::finding::{Finding, Side};

use crate::reply::Reading;

const RESTATED: &str = "restated in the model's second reply";
/// What a model is unlikely to say of two different defects, unlike a one-word field.
const TELLING_WORDS: usize = 4;

type Likeness<'a> = &'a dyn Fn(&Finding, &Finding) -> bool;

/// Each mended finding replaces one earlier finding at most. One that has vanished is kept.
pub(super) fn mend(mut first: Reading, mut second: Reading) -> Reading {
    let same_place = |a: &Finding, b: &Finding| place(a) == place(b);
    let same_title = |a: &Finding, b: &Finding| a.file == b.file && a.title == b.title;
    // The surest pairs are made first.
    let likenesses: [Likeness; 6] = [
        &|a, b| same_place(a, b) && same_title(a, b),
        &|a, b| same_place(a, b) && share_words(a, b),
        &same_title,
        &|a, b| overlap(a, b) && share_words(a, b),
        &|a, b| same_place(a, b) && a.label == b.label,
        &|a, b| same_place(a, b) || overlap(a, b),
    ];
    let mut left = std::mem::take(&mut first.findings);
    let mut free: Vec<_> = second.findings.iter_mut().collect();
    for is_like in likenesses {
        left.retain(|old| {
            let Some(at) = free.iter().position(|new| is_like(old, new)) else { return true };
            let new = free.remove(at);
            if !same_title(old, new) && !share_words(old, new) {
                first.dropped.push(old.clone().dropped(RESTATED));
            }
            // A bounce asks for another form, and not for another opinion.
            let had_one_mark = !first.overmarked.iter().any(|(title, _)| *title == old.title);
            if had_one_mark && new.severity < old.severity {
                (new.label, new.severity) = (old.label.clone(), old.severity);
            }
            false
        });
    }
    second.unlabelled.retain(|new| !left.iter().any(|old| same_title(old, new)));
    first.overmarked.retain(|(title, _)| left.iter().any(|old| old.title == *title));
    second.overmarked.append(&mut first.overmarked);
    let mut reading = combine(first, second);
    reading.findings.extend(left);
    reading
}

fn place(finding: &Finding) -> (Option<String>, Side, Option<u32>) {
    (finding.file.clone(), finding.side, finding.line_start)
}

fn overlap(a: &Finding, b: &Finding) -> bool {
    let lines = |finding: &Finding| finding.line_start.zip(finding.line_end);
    (&a.file, a.side) == (&b.file, b.side)
        && lines(a).zip(lines(b)).is_some_and(|(a, b)| a.0 <= b.1 && b.0 <= a.1)
}

fn share_words(a: &Finding, b: &Finding) -> bool {
    let mut texts = [&a.title, &a.body].into_iter().chain(a.fields.values());
    texts.any(|text| {
        text.split_whitespace().count() >= TELLING_WORDS
            && [&b.title, &b.body].into_iter().chain(b.fields.values()).any(|other| other == text)
    })
}

/// The second reply, with whatever only the first one said.
pub(super) fn combine(first: Reading, mut second: Reading) -> Reading {
    let restated = second.findings.len();
    for old in first.findings {
        let mut twins = second.findings[..restated]
            .iter()
            .filter(|new| place(new) == place(&old) && new.severity >= old.severity);
        if twins.clone().any(|new| new.title == old.title) {
            continue;
        }
        if twins.any(|new| new.category.is_some() && new.category == old.category) {
            second.dropped.push(old.dropped(RESTATED));
        } else {
            second.findings.push(old);
        }
    }
    for old in first.unlabelled {
        let mut again = second.findings[..restated].iter().chain(&second.unlabelled);
        if !again.any(|new| new.title == old.title || place(new) == place(&old)) {
            second.unlabelled.push(old);
        }
    }
    for old in first.dropped {
        if !second.dropped.contains(&old) {
            second.dropped.push(old);
        }
    }
    // A part that was given is not taken back by an empty one, nor by one that broke off.
    let is_whole = second.flaw.is_none();
    let slices = second.slices.clone().filter(|slices| is_whole && !slices.is_empty());
    let diagram = second.diagram.clone().filter(|diagram| is_whole && !diagram.boxes.is_empty());
    Reading {
        slices: slices.or(first.slices).or(second.slices),
        diagram: diagram.or(first.diagram).or(second.diagram),
        summary: second.summary.or(first.summary),
        key_concern: second.key_concern.or(first.key_concern),
        unchecked: second.unchecked.max(first.unchecked),
        serious_unchecked: second.serious_unchecked || first.serious_unchecked,
        // A first reply that was whole stays so, whatever came of asking for its labels.
        flaw: first.flaw.and(second.flaw),
        ..second
    }
}

//! A merge that rewords nothing: the fullest member speaks, with the highest rating that any gave.

use super::grouping::overlap;
use super::reviewer;
use crate::conclusion::sift::rank;
use crate::finding::Finding;
use crate::profile::Profile;

pub(super) fn merged(profile: &Profile, fullest: &Finding, members: &[&Finding]) -> Finding {
    let all = || [fullest].into_iter().chain(members.iter().copied());
    let mut merged = fullest.clone();
    for member in members {
        if member.severity > merged.severity {
            (merged.severity, merged.label) = (member.severity, member.label.clone());
        }
        merged.confidence = merged.confidence.max(member.confidence);
        merged.related_to.push(member.id.clone());
    }
    if let Some(field) = &profile.rank_by {
        let first = all().min_by_key(|it| rank(profile, it)).and_then(|it| it.fields.get(field));
        merged.fields.extend(first.map(|choice| (field.clone(), choice.clone())));
    }

    let rating = |it: &Finding| match profile.rank_by.as_ref().and_then(|name| it.fields.get(name))
    {
        Some(choice) => format!("{}, {choice}", it.label),
        None => it.label.clone(),
    };
    let also = |it: &&Finding| {
        let (who, rating) = (reviewer(profile, it), rating(it));
        match it.file.as_ref().filter(|_| !overlap(it, fullest)) {
            // With its heading, so that a reader can tell if it is another defect after all.
            Some(file) => {
                let line = it.line_start.map(|line| format!(":{line}")).unwrap_or_default();
                format!("Also found by {who}, who rated it {rating}, at {file}{line}: {}", it.title)
            }
            None => format!("Also found by {who}, who rated it {rating}."),
        }
    };
    let mut notes: Vec<String> = members.iter().map(also).collect();
    notes.dedup();
    if rating(&merged) != rating(fullest) {
        let author = reviewer(profile, fullest);
        notes.push(format!("The words are from {author}, who rated it {}.", rating(fullest)));
    }
    merged.notes.extend(notes);
    merged
}

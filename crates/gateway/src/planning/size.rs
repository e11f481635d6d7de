//! What to tell the author of a large change. Every file is reviewed whatever is said.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use conclave_core::diff::FileDiff;
use conclave_core::settings::{LargeChangeStrategy, Settings};

const MOST_PARTS: usize = 6;

pub(super) fn advice(files: &[FileDiff], settings: &Settings) -> Option<String> {
    let (count, threshold) = (files.len(), settings.large_pr_threshold);
    let large =
        format!("This change is large: {count} files, over the large_pr_threshold of {threshold}.");
    match settings.large_pr_strategy {
        LargeChangeStrategy::Proceed => None,
        LargeChangeStrategy::Warn => Some(large),
        LargeChangeStrategy::SplitSuggestion => Some(match parts(files).as_slice() {
            [] | [_] => format!("{large} Consider a split into steps that each stand alone."),
            parts => format!("{large} Consider a split by folder: {}.", parts.join(", ")),
        }),
    }
}

/// The largest folders at the first depth where the change forks.
fn parts(files: &[FileDiff]) -> Vec<String> {
    let mut folders = BTreeMap::new();
    for depth in 1..=4 {
        folders.clear();
        for FileDiff { path, .. } in files {
            let folder =
                path.match_indices('/').take(depth).last().map_or("./", |(end, _)| &path[..=end]);
            *folders.entry(folder).or_insert(0) += 1;
        }
        if folders.len() > 1 {
            break;
        }
    }
    let mut folders: Vec<(&str, usize)> = folders.into_iter().collect();
    folders.sort_by_key(|(_, count)| Reverse(*count));
    folders.iter().take(MOST_PARTS).map(|(folder, count)| format!("{folder} ({count})")).collect()
}

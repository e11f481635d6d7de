//! The lines that GitHub's list of files shows.

use std::ops::RangeInclusive;

use conclave_core::finding::Side;
use serde::Deserialize;

use crate::Hunks;

#[derive(Deserialize)]
pub(super) struct File {
    filename: String,
    /// Absent for a binary or a very large change, which takes no comments.
    patch: Option<String>,
}

pub(super) fn of(files: Vec<File>) -> Hunks {
    let mut hunks = Hunks::new();
    for file in files {
        let lines = file.patch.iter().flat_map(|patch| patch.split('\n'));
        for header in lines.filter_map(|line| line.strip_prefix("@@ ")) {
            for (span, side) in header.split(' ').zip([Side::Old, Side::New]) {
                if let Some(range) = range(span) {
                    hunks.entry((file.filename.clone(), side)).or_default().push(range);
                }
            }
        }
    }
    hunks
}

/// Reads `-12,3` or `+7`. A side may have no lines.
fn range(span: &str) -> Option<RangeInclusive<u32>> {
    let span = span.strip_prefix(['-', '+'])?;
    let (start, count) = span.split_once(',').unwrap_or((span, "1"));
    let (start, count) = (start.parse::<u32>().ok()?, count.parse::<u32>().ok()?);
    Some(start..=start.checked_add(count.checked_sub(1)?)?)
}

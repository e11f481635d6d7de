//! A linter's results, taken in as findings so that they pass through the same filter, merge and gate.

mod sarif;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use conclave_core::diff::{FileDiff, LineKind};
use conclave_core::finding::Finding;

pub use self::sarif::read_sarif;
use crate::findings::cut;

const QUOTED_LINES: u32 = 20;
const QUOTED_LINE_CHARS: usize = 240;

/// Keeps the results that touch an added line, and quotes their code. Also returns how many did not.
///
/// A linter reads the whole tree, and what it says of the rest is not the author's to mend.
pub fn place_lints(lints: Vec<Finding>, files: &[FileDiff]) -> (Vec<Finding>, usize) {
    let by_path: HashMap<&str, &FileDiff> =
        files.iter().map(|file| (file.path.as_str(), file)).collect();
    let mut shown: HashMap<&str, Vec<(u32, bool, &str)>> = HashMap::new();
    let total = lints.len();
    let mut place = |lint: Finding| {
        let path = lint.file.as_deref()?;
        // A path that is still absolute is from another machine, or a container.
        let mut tails = path
            .match_indices('/')
            .map(|(at, _)| &path[at + 1..])
            .filter(|_| path.starts_with('/'));
        let file = *by_path.get(path).or_else(|| tails.find_map(|tail| by_path.get(tail)))?;
        let lint = Finding { file: Some(file.path.clone()), ..lint };
        let Some((first, last)) = lint.line_start.zip(lint.line_end) else { return Some(lint) };

        let lines = shown.entry(&file.path).or_insert_with(|| {
            file.lines()
                .filter_map(|line| Some((line.new?, line.kind == LineKind::Added, line.text)))
                .collect()
        });
        let within = &lines[lines.partition_point(|line| line.0 < first)..];
        let within = &within[..within.partition_point(|line| line.0 <= last)];
        let from = within.iter().position(|line| line.1)?;
        let start = within[from].0;
        let quoted = within[from..].iter().zip(start..start.saturating_add(QUOTED_LINES));
        let quoted: Vec<_> = quoted
            .take_while(|(line, number)| line.0 == *number)
            .map(|(line, _)| cut(line.2, QUOTED_LINE_CHARS))
            .collect();
        let end = start.saturating_add((quoted.len() as u32).saturating_sub(1));
        Some(Finding {
            line_start: Some(start),
            line_end: Some(end),
            quote: Some(quoted.join("\n")),
            ..lint
        })
    };
    let placed: Vec<Finding> = lints.into_iter().filter_map(&mut place).collect();
    let elsewhere = total - placed.len();
    (placed, elsewhere)
}

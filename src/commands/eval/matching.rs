//! Pairs found findings with expected ones, one to one.

use conclave_core::diff::FileDiff;
use conclave_core::finding::{Finding, Severity, Side};
use conclave_core::report::Report;
use unicode_normalization::UnicodeNormalization;

use super::case::Expected;

const NEAR_LINES: u32 = 3;

/// The index of an expected finding, and of a found one.
pub(super) type Pair = (usize, usize);

/// The findings that ask something of the author.
pub(super) fn counted(report: &Report) -> Vec<&Finding> {
    report.open_findings().filter(|finding| finding.severity > Severity::REMARK).collect()
}

pub(super) fn by_place(expected: &[Expected], found: &[&Finding], files: &[FileDiff]) -> Vec<Pair> {
    let mut near = Vec::new();
    for (at_found, finding) in found.iter().enumerate() {
        let lines = new_lines(finding, files);
        for (at_expected, wanted) in expected.iter().enumerate() {
            if !finding.file.as_ref().is_some_and(|path| is_in(wanted, path)) {
                continue;
            }
            let distance = match (wanted.line_start.zip(wanted.line_end), lines) {
                (None, _) => u64::MAX,
                (Some((start, end)), Some((first, last)))
                    if start.saturating_sub(last).max(first.saturating_sub(end)) <= NEAR_LINES =>
                {
                    u64::from(start.abs_diff(first)) + u64::from(end.abs_diff(last))
                }
                _ => continue,
            };
            near.push((distance, (at_expected, at_found)));
        }
    }
    near.sort_unstable();
    let candidates: Vec<Pair> = near.into_iter().map(|(_, pair)| pair).collect();
    one_to_one(&candidates, expected.len(), found.len())
}

/// macOS spells the accents in a path its own way.
pub(super) fn is_in(wanted: &Expected, path: &str) -> bool {
    wanted.file.as_ref().is_some_and(|file| file.nfc().eq(path.nfc()))
}

/// Expected lines are counted after the change, so deleted code stands where it was taken out.
fn new_lines(finding: &Finding, files: &[FileDiff]) -> Option<(u32, u32)> {
    let (first, last) = finding.line_start.zip(finding.line_end)?;
    if finding.side == Side::New {
        return Some((first, last));
    }
    let file = files.iter().find(|file| Some(&file.path) == finding.file.as_ref())?;
    let moved = |old: u32| {
        let mut shift = 0;
        for hunk in file.hunks.iter().take_while(|hunk| hunk.old_start <= old) {
            let mut next = hunk.new_start;
            shift = i64::from(next) - i64::from(hunk.old_start);
            for line in hunk.numbered() {
                if line.old == Some(old) {
                    return next;
                }
                next = line.new.map_or(next, |new| new.saturating_add(1));
                shift += i64::from(line.new.is_some()) - i64::from(line.old.is_some());
            }
        }
        u32::try_from(i64::from(old) + shift).unwrap_or(old)
    };
    Some((moved(first), moved(last)))
}

/// As many of `candidates` as can be had with no finding in two. Earlier ones are preferred.
pub(super) fn one_to_one(candidates: &[Pair], expected: usize, found: usize) -> Vec<Pair> {
    let mut options = vec![Vec::new(); expected];
    let mut holders = vec![None; found];
    let mut is_paired = vec![false; expected];
    for &(wanted, finding) in candidates {
        options[wanted].push(finding);
        if !is_paired[wanted] && holders[finding].is_none() {
            (is_paired[wanted], holders[finding]) = (true, Some(wanted));
        }
    }
    for wanted in (0..expected).filter(|wanted| !is_paired[*wanted]) {
        augment(wanted, &options, &mut holders, &mut vec![false; found]);
    }
    let mut pairs: Vec<Pair> =
        holders.into_iter().zip(0..).filter_map(|(wanted, at)| Some((wanted?, at))).collect();
    pairs.sort_unstable();
    pairs
}

/// Gives `wanted` a finding, moving others on to their further options where that frees one.
fn augment(
    wanted: usize,
    options: &[Vec<usize>],
    holders: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    for &finding in &options[wanted] {
        if !std::mem::replace(&mut tried[finding], true)
            && holders[finding].is_none_or(|holder| augment(holder, options, holders, tried))
        {
            holders[finding] = Some(wanted);
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use conclave_core::change::Limits;

    use super::*;

    type Lines = Option<(u32, u32)>;

    fn wanted(lines: Lines) -> Expected {
        let (line_start, line_end) = lines.unzip();
        Expected { file: Some("a".into()), line_start, line_end, ..Expected::default() }
    }

    fn finding(file: &str, lines: Lines) -> Finding {
        let (line_start, line_end) = lines.unzip();
        Finding { file: Some(file.into()), line_start, line_end, ..Finding::default() }
    }

    #[test]
    fn a_match_is_in_the_same_file_and_within_three_lines() {
        for (expected, file, found, matches) in [
            (Some((10, 12)), "a", Some((15, 20)), 1),
            (Some((10, 12)), "a", Some((16, 20)), 0),
            (Some((10, 12)), "a", Some((1, 7)), 1),
            (Some((10, 12)), "a", Some((1, 6)), 0),
            (Some((10, 12)), "a", Some((1, u32::MAX)), 1),
            (Some((10, 12)), "b", Some((10, 12)), 0),
            (Some((10, 12)), "a", None, 0),
            (None, "a", Some((90, 90)), 1),
        ] {
            let pairs = by_place(&[wanted(expected)], &[&finding(file, found)], &[]);
            assert_eq!(pairs.len(), matches, "{expected:?} {file} {found:?}");
        }
    }

    #[test]
    fn a_path_matches_however_its_accents_are_composed() {
        let decomposed = Expected { file: Some("an\u{303}o".into()), ..Expected::default() };
        assert_eq!(by_place(&[decomposed], &[&finding("año", None)], &[]), [(0, 0)]);
    }

    #[test]
    fn the_nearest_is_taken_unless_that_costs_a_match() {
        let expected = [wanted(Some((10, 10))), wanted(Some((13, 13)))];
        let [seven, eleven, thirteen] = [7, 11, 13].map(|line| finding("a", Some((line, line))));
        assert_eq!(by_place(&expected, &[&thirteen], &[]), [(1, 0)]);
        assert_eq!(by_place(&expected, &[&eleven, &seven], &[]), [(0, 1), (1, 0)]);
    }

    #[test]
    fn deleted_code_stands_where_it_was_taken_out() {
        let patch = "--- a/a\n+++ b/a\n@@ -50,3 +20,2 @@\n kept\n-gone\n kept\n";
        let files = conclave_core::diff::parse(patch.as_bytes(), &Limits::default()).unwrap();
        let old = |first, last| Finding { side: Side::Old, ..finding("a", Some((first, last))) };
        assert_eq!(new_lines(&old(51, 51), &files), Some((21, 21)));
        assert_eq!(new_lines(&old(50, 60), &files), Some((20, 29)));
    }

    #[test]
    fn no_other_choice_of_pairs_is_larger() {
        fn most(pairs: &[Pair]) -> usize {
            let Some((first, rest)) = pairs.split_first() else { return 0 };
            let apart = rest.iter().copied().filter(|it| it.0 != first.0 && it.1 != first.1);
            most(rest).max(1 + most(&apart.collect::<Vec<_>>()))
        }
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let candidates: Vec<Pair> =
                (0..random.usize(..14)).map(|_| (random.usize(..6), random.usize(..5))).collect();
            let pairs = one_to_one(&candidates, 6, 5);
            let (left, right): (HashSet<_>, HashSet<_>) = pairs.iter().copied().unzip();
            assert_eq!([pairs.len(), left.len(), right.len()], [most(&candidates); 3]);
            assert!(pairs.iter().all(|pair| candidates.contains(pair)));
        }
    }
}

//! Joins files that are best read together, as far as a bundle has room.

/// Groups of indexes into `bytes`, each in order, and ordered by their first.
///
/// `ties` are pairs of files, the closest first, so that a file stays with its test before its tenth caller.
pub(super) fn groups(
    bytes: &[usize],
    ties: impl IntoIterator<Item = (usize, usize)>,
    budget: usize,
) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = (0..bytes.len()).map(|file| vec![file]).collect();
    let mut group_of: Vec<usize> = (0..bytes.len()).collect();
    let mut sizes = bytes.to_vec();
    for (one, other) in ties {
        let (one, other) = (group_of[one], group_of[other]);
        let (first, second) = (one.min(other), one.max(other));
        if first != second && sizes[first].saturating_add(sizes[second]) <= budget {
            let moved = std::mem::take(&mut groups[second]);
            moved.iter().for_each(|file| group_of[*file] = first);
            groups[first].extend(moved);
            sizes[first] += sizes[second];
        }
    }
    groups.retain(|group| !group.is_empty());
    groups.iter_mut().for_each(|group| group.sort_unstable());
    groups
}

//! Shares a change's files out among bundles. Hunks come first; content and related code fill what is left.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::related::{self, RELATED_BYTES};
use super::split::{hunk_bytes, split};
use super::surroundings::Surroundings;
use super::{Bundle, BundleFile, SHORTENED, kin};
use crate::background::{Background, Related, Relation};
use crate::diff::FileDiff;

/// The most unchanged code that one file brings along, however large the model is.
pub(super) const CONTENT_BYTES: usize = 32 << 10;

/// A file to be packed.
#[derive(Clone, Debug)]
pub struct Candidate<'a> {
    pub diff: &'a FileDiff,
    /// The file after the change. It is ignored if it disagrees with the hunks.
    pub content: Option<&'a str>,
    pub instructions: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Packed {
    pub bundles: Vec<Bundle>,
    /// The path of each file that is not shown in full, and why.
    pub left_out: Vec<(String, String)>,
}

/// Packs files in path order, keeping kin together, so that each bundle's layout takes at most `budget_bytes`.
pub fn pack(files: Vec<Candidate<'_>>, background: &Background, budget_bytes: usize) -> Packed {
    let files = files.into_iter().map(|Candidate { diff, content, instructions }| {
        let enclosing = background.files.get(&diff.path).map_or(&[][..], |known| &known.enclosing);
        let (around, line_count) = Surroundings::from_content(diff, content, enclosing);
        (BundleFile { diff: diff.clone(), line_count, instructions, ..Default::default() }, around)
    });
    let related = |path: &str| background.files.get(path).map_or(&[][..], |known| &known.related);
    let kin = |path: &str| background.files.get(path).map_or(&[][..], |known| &known.kin);
    fill(files.collect(), kin, related, budget_bytes)
}

impl Bundle {
    /// Packs the same files again, for a smaller model than they were planned for.
    pub fn repack(&self, budget_bytes: usize) -> Packed {
        let files = self.files.iter().map(|file| {
            (BundleFile { excerpts: Vec::new(), ..file.clone() }, Surroundings::from_excerpts(file))
        });
        fill(files.collect(), |_| &[], |_| &self.related, budget_bytes)
    }
}

fn fill<'a>(
    mut files: Vec<(BundleFile, Surroundings<'_>)>,
    kin: impl Fn(&str) -> &'a [String],
    related: impl Fn(&str) -> &'a [Related],
    whole_budget: usize,
) -> Packed {
    files.sort_by(|(a, _), (b, _)| by_path(a, b));
    let budget = whole_budget - related_share(&files, &related, whole_budget);
    let allowance = content_allowance(&files, budget);
    let mut packed = Packed::default();
    let mut parts: Vec<BundleFile> = Vec::new();
    for (mut file, around) in files {
        let path = file.diff.path.clone();
        let mut report = |reason| packed.left_out.push((path.clone(), reason));
        if bare_bytes(&file) > whole_budget
            && shorten_rules(&mut file.instructions, whole_budget / 2)
        {
            report("its path rules' instructions are too long for the model's context and were shortened".into());
        }
        if bare_bytes(&file) > whole_budget {
            parts.extend(split(file, whole_budget, report));
            continue;
        }
        file.excerpts = around.excerpts(allowance.min(budget.saturating_sub(bare_bytes(&file))));
        // Hunks that are out of order can skip more often than was allowed for.
        if file.layout().len() > budget {
            file.excerpts.clear();
        }
        parts.push(file);
    }

    let bytes: Vec<usize> = parts.iter().map(|part| part.layout().len()).collect();
    let groups = kin::groups(&bytes, ties(&parts, kin), budget);
    let mut room = 0;
    for group in groups {
        let files =
            group.iter().map(|index| std::mem::take(&mut parts[*index])).collect::<Vec<_>>();
        let size = group.iter().map(|index| bytes[*index]).sum();
        // Two parts of one file never share a bundle.
        let is_new = |bundle: &Bundle| {
            let mut held = bundle.files.iter().filter(|held| held.partial);
            !held.any(|held| files.iter().any(|file| file.diff.path == held.diff.path))
        };
        match packed.bundles.last_mut() {
            Some(bundle) if size <= room && is_new(bundle) => bundle.files.extend(files),
            _ => {
                packed.bundles.push(Bundle { files, related: Vec::new() });
                room = budget;
            }
        }
        room = room.saturating_sub(size);
    }
    for bundle in &mut packed.bundles {
        bundle.files.sort_by(by_path);
        let lists = bundle.files.iter().map(|file| related(&file.diff.path));
        let mut ranked: Vec<_> = lists.flat_map(|list| list.iter().enumerate()).collect();
        ranked.sort_by_key(|(place, it)| {
            (it.relation != Relation::ExposedCaller, it.relation == Relation::Neighbour, *place)
        });
        if !ranked.is_empty() {
            let room = whole_budget.saturating_sub(bundle.layout().len());
            bundle.relate(ranked.into_iter().map(|(_, related)| related), room);
        }
    }
    packed
}

fn by_path(a: &BundleFile, b: &BundleFile) -> Ordering {
    a.diff.path.split('/').cmp(b.diff.path.split('/'))
}

/// Pairs of parts, the closest first. A split file is tied by its last part, which has room to spare.
fn ties<'a>(parts: &[BundleFile], kin: impl Fn(&str) -> &'a [String]) -> Vec<(usize, usize)> {
    let places: BTreeMap<&str, usize> =
        parts.iter().map(|part| &*part.diff.path).zip(0..).collect();
    let mut ties = Vec::new();
    for (path, place) in &places {
        let others = kin(path).iter().filter_map(|other| places.get(other.as_str()));
        ties.extend(others.enumerate().map(|(distance, other)| (distance, *place, *other)));
    }
    ties.sort_unstable();
    ties.into_iter().map(|(_, one, other)| (one, other)).collect()
}

/// The bytes of each bundle that are kept for related code. Like content, it never splits a change that fits one.
fn related_share<'a>(
    files: &[(BundleFile, Surroundings<'_>)],
    related: impl Fn(&str) -> &'a [Related],
    budget: usize,
) -> usize {
    let wanted: usize =
        files.iter().flat_map(|(file, _)| related(&file.diff.path)).map(related::bytes).sum();
    let spare = budget.checked_sub(files.iter().map(|(file, _)| bare_bytes(file)).sum());
    (2 * wanted).min(RELATED_BYTES).min(spare.map_or(budget / 6, |spare| spare / 2))
}

/// The most that a file takes without excerpts.
fn bare_bytes(file: &BundleFile) -> usize {
    if file.diff.hunks.is_empty() {
        return file.layout().len();
    }
    file.frame_bytes() + file.diff.hunks.iter().map(hunk_bytes).sum::<usize>()
}

/// The bytes of unchanged code that each file may show.
///
/// A pass judges best what it sees whole, so content never splits a change that fits one bundle:
/// the files share the spare room, and the small ones leave theirs to the large.
fn content_allowance(files: &[(BundleFile, Surroundings<'_>)], budget: usize) -> usize {
    let bare = files.iter().map(|(file, _)| bare_bytes(file)).sum();
    let Some(mut spare) = budget.checked_sub(bare) else {
        return (budget / 4).min(CONTENT_BYTES / 2);
    };
    let mut wants: Vec<_> = files.iter().map(|(_, around)| around.bytes(CONTENT_BYTES)).collect();
    wants.sort_unstable();
    for (index, want) in wants.iter().enumerate() {
        let share = spare / (wants.len() - index);
        if *want > share {
            return share;
        }
        spare -= want;
    }
    CONTENT_BYTES
}

fn shorten_rules(rules: &mut Vec<String>, bytes: usize) -> bool {
    let text = rules.join(" ");
    let too_long = text.len() > bytes;
    if too_long {
        *rules = vec![format!("{}{SHORTENED}", &text[..text.floor_char_boundary(bytes / 2)])];
    }
    too_long
}

//! Shares a change's files out among bundles. Hunks come first, and content fills what is left.

use super::split::{hunk_bytes, split};
use super::surroundings::Surroundings;
use super::{Bundle, BundleFile, SHORTENED};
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

/// Packs files in path order, so that each bundle's layout takes at most `budget_bytes`.
pub fn pack(files: Vec<Candidate<'_>>, budget_bytes: usize) -> Packed {
    let files = files.into_iter().map(|Candidate { diff, content, instructions }| {
        let (around, line_count) = Surroundings::from_content(diff, content);
        (BundleFile { diff: diff.clone(), line_count, instructions, ..Default::default() }, around)
    });
    fill(files.collect(), budget_bytes)
}

impl Bundle {
    /// Packs the same files again, for a smaller model than they were planned for.
    pub fn repack(&self, budget_bytes: usize) -> Packed {
        let files = self.files.iter().map(|file| {
            (BundleFile { excerpts: Vec::new(), ..file.clone() }, Surroundings::from_excerpts(file))
        });
        fill(files.collect(), budget_bytes)
    }
}

fn fill(mut files: Vec<(BundleFile, Surroundings<'_>)>, budget: usize) -> Packed {
    files.sort_by(|(a, _), (b, _)| a.diff.path.split('/').cmp(b.diff.path.split('/')));
    let allowance = content_allowance(&files, budget);
    let mut packed = Packed::default();
    let mut room = 0;
    for (mut file, around) in files {
        let path = file.diff.path.clone();
        let mut report = |reason| packed.left_out.push((path.clone(), reason));
        if bare_bytes(&file) > budget && shorten_rules(&mut file.instructions, budget / 2) {
            report("its path rules' instructions are too long for the model's context and were shortened".into());
        }
        let parts = if let Some(spare) = budget.checked_sub(bare_bytes(&file)) {
            file.excerpts = around.excerpts(allowance.min(spare));
            // Hunks that are out of order can skip more often than was allowed for.
            if file.layout().len() > budget {
                file.excerpts.clear();
            }
            vec![file]
        } else {
            split(file, budget, report)
        };
        for (index, part) in parts.into_iter().enumerate() {
            let bytes = part.layout().len();
            match packed.bundles.last_mut() {
                Some(bundle) if index == 0 && bytes <= room => bundle.files.push(part),
                _ => {
                    packed.bundles.push(Bundle { files: vec![part] });
                    room = budget;
                }
            }
            room = room.saturating_sub(bytes);
        }
    }
    packed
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

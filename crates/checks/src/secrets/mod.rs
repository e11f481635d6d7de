//! Finds secrets and takes them out of everything that a review reads or writes.

mod assignments;
mod masking;
mod names;
mod paths;
mod private_keys;
mod urls;
mod values;
mod vendors;

use std::ops::Range;

use conclave_core::paths::extension;

pub use masking::{mask_change, mask_file, mask_text};

/// A sort of secret: its rule, and what a person calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Kind {
    id: &'static str,
    name: &'static str,
}

const PRIVATE_KEY: Kind = Kind { id: "private-key", name: "private key" };
const CONNECTION: Kind = Kind { id: "connection-string", name: "connection string password" };

/// One secret in a text.
#[derive(Debug)]
struct Hit {
    kind: Kind,
    /// What to mask, in order. Only a private key has several parts.
    parts: Vec<Range<usize>>,
    /// What to point at: the parts, and a private key's armour.
    extent: Range<usize>,
    /// A doubtful value is masked, which costs little, but does not block the change.
    certain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Harmless,
    Doubtful,
    Secret,
}

impl Hit {
    fn judged(kind: Kind, value: Range<usize>, verdict: Verdict) -> Option<Self> {
        let certain = verdict == Verdict::Secret;
        (verdict != Verdict::Harmless).then(|| Self {
            kind,
            parts: vec![value.clone()],
            extent: value,
            certain,
        })
    }
}

/// Decides what a word without quotes is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    /// It is a variable.
    Code,
    /// It is a value.
    Text,
}

impl Syntax {
    fn of(path: &str) -> Self {
        const CODE: &str = "rs go py pyi js jsx mjs cjs ts tsx mts cts java kt kts scala swift m mm \
                            c h cc cpp hpp cs php rb dart ex exs lua pl vue svelte zig groovy tf";
        let extension = extension(path);
        if CODE.split(' ').any(|code| code == extension) { Self::Code } else { Self::Text }
    }
}

/// The secrets of a text, in order. Where two detectors see one value, the more exact one names it.
fn find(text: &str, syntax: Syntax, keys: private_keys::Unarmoured) -> Vec<Hit> {
    let mut hits = private_keys::find(text, keys);
    let detected = [vendors::find(text), urls::find(text), assignments::find(text, syntax)];
    for later in detected {
        let mut furthest = 0;
        let reach: Vec<_> = hits
            .iter()
            .filter(|hit| hit.certain)
            .map(|hit| {
                furthest = hit.extent.end.max(furthest);
                (hit.extent.start, furthest)
            })
            .collect();
        hits.extend(later.into_iter().map(|mut hit| {
            let before = reach.partition_point(|(start, _)| *start < hit.extent.end);
            hit.certain &= reach[..before].last().is_none_or(|(_, end)| *end <= hit.extent.start);
            hit
        }));
        hits.sort_by_key(|hit| hit.extent.start);
    }
    hits
}

/// Where the bytes from `start` stop being `wanted`, looking at no more than `limit` of them.
fn run_end(text: &str, start: usize, limit: usize, wanted: impl Fn(u8) -> bool) -> usize {
    let rest = text.as_bytes().get(start..).unwrap_or_default();
    start + rest.iter().take(limit).take_while(|byte| wanted(**byte)).count()
}

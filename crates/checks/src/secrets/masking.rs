//! Masks a change in two steps: find every secret, then replace each wherever it appears.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use conclave_core::change::{Change, MASK};
use conclave_core::diff::{FileDiff, Hunk, LineKind};
use conclave_core::finding::{Finding, Severity};

use super::{Hit, Kind, PRIVATE_KEY, Syntax, Verdict, find, paths, private_keys, values};
use crate::findings::{Findings, Place, Rule};

const QUOTED_LINES: usize = 60;
/// A shorter value may be part of an innocent word.
const UNMISTAKABLE: usize = 12;

/// Masks every secret everywhere in the change, keeping the number of lines, and returns a
/// blocker for each secret on an added line.
pub fn mask_change(change: &mut Change) -> Vec<Finding> {
    let mut findings = Findings::default();
    paths::mask(change, &mut findings);
    let mut seen = Seen::default();
    let mut heads = BTreeMap::new();
    for (path, text) in &change.head {
        heads.insert(path.clone(), seen.scan(text, Syntax::of(path), Verdict::Harmless));
    }
    let unchanged: Vec<_> = (change.unchanged.iter())
        .map(|(path, text)| seen.scan(text, Syntax::of(path), Verdict::Harmless))
        .collect();
    let scans: Vec<_> = (change.files.iter())
        .map(|file| {
            let head = change.head.get(&file.path).map(String::as_str);
            FileScan::of(file, head.zip(heads.get(&file.path).map(Vec::as_slice)), &mut seen)
        })
        .collect();
    let others: Vec<_> =
        other_texts(change).map(|text| seen.scan(text, Syntax::Text, Verdict::Harmless)).collect();
    if !seen.any {
        return findings.finish();
    }

    let masker = Masker::new(seen);
    for (text, hits) in change
        .head
        .values_mut()
        .zip(heads.values())
        .chain(change.unchanged.values_mut().zip(&unchanged))
    {
        masker.mask(text, parts(hits));
    }
    for (text, hits) in other_texts(change).zip(&others) {
        masker.mask(text, parts(hits));
    }
    for (file, mut scan) in change.files.iter_mut().zip(scans) {
        scan.mask(file, &masker);
        scan.report(file, &mut findings);
    }
    findings.finish()
}

/// Masks the secrets in a text that stands alone, such as a model's reply or an error message.
pub fn mask_text(text: &str) -> Cow<'_, str> {
    mask_alone(text, Syntax::Text)
}

/// Masks the secrets in one file, keeping the number of lines.
pub fn mask_file<'a>(path: &str, text: &'a str) -> Cow<'a, str> {
    mask_alone(text, Syntax::of(path))
}

fn mask_alone(text: &str, syntax: Syntax) -> Cow<'_, str> {
    let mut seen = Seen::default();
    let hits = seen.scan(text, syntax, Verdict::Harmless);
    if hits.is_empty() {
        return Cow::Borrowed(text);
    }
    let mut masked = text.to_owned();
    Masker::new(seen).mask(&mut masked, parts(&hits));
    Cow::Owned(masked)
}

/// Every text of a change but its lines and its files' whole contents.
fn other_texts(change: &mut Change) -> impl Iterator<Item = &mut String> {
    let Change { about, files, base, rules, head: _, unchanged: _, lockfiles: _, origin: _ } =
        change;
    let settings =
        rules.settings.iter_mut().chain(&mut rules.nested).map(|file| match &mut file.text {
            Ok(text) | Err(text) => text,
        });
    let documents =
        rules.guidelines.iter_mut().chain(&mut rules.attributes).chain(&mut rules.documents);
    [&mut about.title, &mut about.description]
        .into_iter()
        .chain(
            [&mut about.author, &mut about.base_branch, &mut about.head_branch]
                .into_iter()
                .flatten(),
        )
        .chain(files.iter_mut().flat_map(|file| &mut file.hunks).map(|hunk| &mut hunk.heading))
        .chain(base.values_mut())
        .chain(settings)
        .chain(documents.chain(&mut rules.owners).map(|document| &mut document.text))
}

pub(super) fn parts(hits: &[Hit]) -> Vec<Range<usize>> {
    hits.iter().flat_map(|hit| hit.parts.iter().cloned()).collect()
}

/// The values found so far, each with its kind if another use of it deserves a finding too.
#[derive(Default)]
struct Seen {
    values: BTreeMap<String, Option<Kind>>,
    any: bool,
}

impl Seen {
    fn scan(&mut self, text: &str, syntax: Syntax, keys: private_keys::Unarmoured) -> Vec<Hit> {
        let hits = if text.is_empty() { Vec::new() } else { find(text, syntax, keys) };
        self.any |= !hits.is_empty();
        for hit in &hits {
            for value in hit.parts.iter().map(|part| &text[part.clone()]) {
                let random = value.len() >= UNMISTAKABLE && values::is_random(value);
                if hit.kind == PRIVATE_KEY {
                    let rows = value.split("\\n").flat_map(|row| row.split([' ', '\\']));
                    self.values
                        .extend(rows.filter(|row| row.len() >= 20).map(|row| (row.into(), None)));
                } else if random || (hit.certain && values::is_distinctive(value)) {
                    let kind = self.values.entry(value.into()).or_default();
                    *kind = kind.or((hit.certain && random).then_some(hit.kind));
                }
            }
        }
        hits
    }
}

struct Masker {
    /// Finds the openings of the values, so that its size does not grow with their lengths.
    openings: AhoCorasick,
    values: Vec<(String, Option<Kind>)>,
}

impl Masker {
    const OPENING: usize = 256;

    fn new(seen: Seen) -> Self {
        let values: Vec<_> = seen.values.into_iter().collect();
        let openings = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(
                values.iter().map(|(value, _)| &value.as_bytes()[..value.len().min(Self::OPENING)]),
            )
            .expect("a change is far smaller than the automaton's limit");
        Self { openings, values }
    }

    /// Masks `ranges` and every known value. Returns the kinds of the values outside `ranges`.
    fn mask(&self, text: &mut String, mut ranges: Vec<Range<usize>>) -> Vec<Kind> {
        let detected = !ranges.is_empty();
        let mut echoes = Vec::new();
        let bytes = text.as_bytes();
        let mut done = 0;
        for found in self.openings.find_iter(bytes) {
            let (value, kind) = &self.values[found.pattern().as_usize()];
            let neighbours = [bytes[..found.start()].last(), bytes.get(found.end())];
            let in_word = neighbours.into_iter().flatten().any(u8::is_ascii_alphanumeric);
            if found.end() <= done || (value.len() < UNMISTAKABLE && in_word) {
                continue;
            }
            let same =
                bytes[found.start()..].iter().zip(value.bytes()).take_while(|(a, b)| **a == *b);
            done = found.start() + same.count();
            if value.len() > Self::OPENING {
                done = super::run_end(text, done, usize::MAX, |byte| {
                    private_keys::is_base64(byte) || b"_-.".contains(&byte)
                });
            }
            ranges.push(found.start()..done);
            echoes.extend(kind.filter(|_| !detected));
        }
        if !ranges.is_empty() {
            *text = replace(text, ranges);
        }
        echoes
    }
}

pub(super) fn replace(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_by_key(|range| range.start);
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for range in ranges {
        if range.start >= copied {
            masked.push_str(&text[copied..text.floor_char_boundary(range.start)]);
            masked.push_str(MASK);
        }
        copied = copied.max(text.ceil_char_boundary(range.end));
    }
    masked + &text[copied..]
}

/// What was found in one file's hunks.
#[derive(Default)]
struct FileScan {
    /// What to mask, by hunk and line.
    ranges: BTreeMap<(usize, usize), Vec<Range<usize>>>,
    /// Each secret with its lines in the new file: those that hold it, and those to point at.
    secrets: Vec<(Kind, Vec<u32>, Range<u32>)>,
}

impl FileScan {
    fn of(file: &FileDiff, head: Option<(&str, &[Hit])>, seen: &mut Seen) -> Self {
        let mut scan = Self::default();
        let mut keys = private_keys::unarmoured_in(&file.path);
        if let Some((text, hits)) = head {
            scan.note(hits, &line_starts(text, hits), 1);
            if hits.iter().any(|hit| hit.kind == PRIVATE_KEY) {
                keys = Verdict::Doubtful;
            } else if keys == Verdict::Doubtful || text.contains("-----BEGIN") {
                keys = Verdict::Harmless;
            }
        }
        for (index, hunk) in file.hunks.iter().enumerate() {
            for (side, other) in
                [(LineKind::Added, LineKind::Deleted), (LineKind::Deleted, LineKind::Added)]
            {
                if side == LineKind::Deleted && hunk.lines.iter().all(|line| line.0 != side) {
                    continue;
                }
                let (lines, text) = without(hunk, other);
                let hits = seen.scan(&text, Syntax::of(&file.path), keys);
                let starts = line_starts_of(hunk, &lines);
                for part in parts(&hits) {
                    let row = starts.partition_point(|start| *start <= part.start) - 1;
                    let within = part.start - starts[row]..part.end - starts[row];
                    scan.ranges.entry((index, lines[row])).or_default().push(within);
                }
                if side == LineKind::Added {
                    scan.note(&hits, &starts, hunk.new_start);
                }
            }
        }
        scan
    }

    fn note(&mut self, hits: &[Hit], starts: &[usize], first_line: u32) {
        let line = |at: usize| {
            let row = starts.partition_point(|start| *start <= at) - 1;
            first_line.saturating_add(u32::try_from(row).unwrap_or(u32::MAX))
        };
        self.secrets.extend(hits.iter().filter(|hit| hit.certain).map(|hit| {
            let holding = hit.parts.iter().map(|part| line(part.start)).collect();
            (hit.kind, holding, line(hit.extent.start)..line(hit.extent.end).saturating_add(1))
        }));
    }

    fn mask(&mut self, file: &mut FileDiff, masker: &Masker) {
        for (index, hunk) in file.hunks.iter_mut().enumerate() {
            let numbers: Vec<_> = hunk.numbered().map(|line| line.new).collect();
            for (row, (line, number)) in hunk.lines.iter_mut().zip(numbers).enumerate() {
                let echoes =
                    masker.mask(&mut line.1, self.ranges.remove(&(index, row)).unwrap_or_default());
                if let Some((kind, number)) = echoes.first().zip(number) {
                    self.secrets.push((*kind, vec![number], number..number.saturating_add(1)));
                }
            }
        }
    }

    /// `file` is masked by now, so its lines can be quoted.
    fn report(mut self, file: &FileDiff, findings: &mut Findings) {
        if self.secrets.is_empty() {
            return;
        }
        let added: BTreeMap<_, _> = file.added_lines().collect();
        // The whole file and a hunk show the same secret.
        let mut reported = HashSet::new();
        self.secrets.sort_by_key(|(_, _, extent)| extent.start);
        for (kind, holding, extent) in self.secrets {
            let holding: BTreeSet<_> =
                holding.into_iter().filter(|line| added.contains_key(line)).collect();
            let fresh = holding.iter().filter(|line| reported.insert((kind, **line))).count();
            let Some((&first, _)) = added.range(extent.clone()).next() else { continue };
            if fresh == 0 || fresh < holding.len() {
                continue;
            }
            let lines = (first..extent.end).map_while(|line| added.get(&line).copied());
            let quoted: Vec<_> = lines.take(QUOTED_LINES).collect();
            let rule = Rule { id: kind.id, category: "secret", severity: Severity::BLOCKER };
            let at = Place { file: &file.path, line: Some(first), quoted: &quoted };
            findings.add(rule, at, || describe(kind));
        }
    }
}

pub(super) fn describe(Kind { name, .. }: Kind) -> (String, String) {
    let body = format!(
        "Anyone who can read the repository can use this {name}, and deleting the line leaves it \
         in the history. Revoke it, then read its replacement from the environment or a secret store."
    );
    (format!("Remove the {name} and revoke it"), body)
}

/// One side of a hunk: the places of its lines in the hunk, and their text.
fn without(hunk: &Hunk, kind: LineKind) -> (Vec<usize>, String) {
    let side = hunk.lines.iter().enumerate().filter(|(_, line)| line.0 != kind);
    let (rows, texts): (Vec<_>, Vec<_>) = side.map(|(row, line)| (row, line.1.as_str())).unzip();
    (rows, texts.join("\n"))
}

fn line_starts_of(hunk: &Hunk, rows: &[usize]) -> Vec<usize> {
    let lengths = rows.iter().map(|row| hunk.lines[*row].1.len() + 1);
    lengths.scan(0, |next, length| Some(std::mem::replace(next, *next + length))).collect()
}

/// Empty when there is nothing to place.
fn line_starts(text: &str, hits: &[Hit]) -> Vec<usize> {
    if hits.is_empty() {
        return Vec::new();
    }
    [0].into_iter().chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1)).collect()
}

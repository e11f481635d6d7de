//! A changed file on both sides, and what the change does to its definitions.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

use conclave_core::background::{Touch, Touched};
use conclave_core::diff::{FileDiff, LineKind, NumberedLine};
use conclave_syntax::{Kind, same_family};

use super::source::Source;
use super::symbol::Symbol;

const LONGEST_SIGNATURE: usize = 240;
/// Words of a signature that make no difference to a caller.
const IMMATERIAL: [&str; 6] = ["var", "let", "final", "override", "inline", "function"];
/// Between the members of a longer type, its heading says enough.
const SHORT_TYPE: u32 = 60;
/// A hunk may claim any line number.
const LAST_LINE: u32 = 50_000;

pub(super) struct Changed<'a> {
    pub(super) diff: &'a FileDiff,
    pub(super) before: Option<Source<'a>>,
    pub(super) after: Option<Source<'a>>,
    /// It had the same definitions before, so that side has not been parsed.
    pub(super) edits_only_bodies: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Edit<'s> {
    /// The index of the changed file.
    pub(super) file: usize,
    pub(super) symbol: Symbol<'s>,
    pub(super) touch: Touch,
    /// How many arguments its callers have been giving it.
    pub(super) old_arity: Option<usize>,
    /// The changed file that now holds what was removed here.
    pub(super) moved_to: Option<usize>,
}

impl Edit<'_> {
    pub(super) fn exposes_callers(&self) -> bool {
        matches!(self.touch, Touch::Removed | Touch::NewSignature)
    }

    pub(super) fn touched(&self) -> Option<Touched> {
        let signature = self.symbol.signature().chars().take(LONGEST_SIGNATURE).collect();
        let name = self.symbol.full_name();
        self.moved_to.is_none().then_some(Touched { name, signature, touch: self.touch })
    }
}

/// One side as far as the hunks show it, with blank lines between them.
pub(super) fn text_from_hunks(diff: &FileDiff, side: LineKind) -> String {
    let (mut text, mut next) = (String::new(), 1);
    for line in diff.lines() {
        let number = if side == LineKind::Added { line.new } else { line.old };
        if let Some(number) = number.filter(|number| (next..=LAST_LINE).contains(number)) {
            text.extend((next..number).map(|_| '\n'));
            text.extend([line.text, "\n"]);
            next = number + 1;
        }
    }
    text
}

/// Whether every run of changed lines leaves new code well inside a function's body, as most do.
pub(super) fn edits_only_bodies(diff: &FileDiff, after: &Source<'_>) -> bool {
    let indent = |text: &str| text.len() - text.trim_start().len();
    let is_inside = |run: &[NumberedLine<'_>]| {
        let code = || run.iter().filter(|line| !line.text.trim().is_empty());
        let (first, last) =
            (run.iter().find_map(|it| it.new)?, code().filter_map(|it| it.new).max()?);
        let function = after.around(first).find_map(|it| Symbol::new(after, it))?.definition;
        let rest = after.file.text.get(function.signature.end as usize..)?;
        let opening = after.line_of(function.signature.end as usize + indent(rest));
        let depth = indent(after.line(*after.heading(function).start()));
        Some(
            matches!(function.kind, Kind::Function | Kind::Constructor)
                && opening < first
                && last <= function.last_line
                && code().all(|line| indent(line.text) > depth),
        )
    };
    after.file.outline.parsed
        && diff.hunks.iter().all(|hunk| {
            let lines: Vec<_> = hunk.numbered().collect();
            let mut runs = lines.split(|line| line.kind == LineKind::Context);
            runs.all(|run| run.is_empty() || is_inside(run) == Some(true))
        })
}

/// By file, each in its order.
pub(super) fn edits<'s>(changed: &'s [Changed<'s>]) -> Vec<Edit<'s>> {
    let mut edits: Vec<_> = changed.iter().enumerate().flat_map(|(at, it)| it.edits(at)).collect();
    let mut arrivals = BTreeMap::<String, Vec<usize>>::new();
    for (at, edit) in edits.iter().enumerate().filter(|(_, it)| it.touch == Touch::Added) {
        arrivals.entry(edit.symbol.full_name()).or_default().push(at);
    }
    for at in 0..edits.len() {
        let old = edits[at];
        let Some(arrived) =
            arrivals.get_mut(&old.symbol.full_name()).filter(|_| old.touch == Touch::Removed)
        else {
            continue;
        };
        let is_elsewhere = |new: &Edit<'_>| {
            new.file != old.file && same_family(new.symbol.path(), old.symbol.path())
        };
        if let Some(found) = arrived.iter().position(|new| is_elsewhere(&edits[*new])) {
            let new = &mut edits[arrived.remove(found)];
            if from_name(&new.symbol) != from_name(&old.symbol) {
                new.touch = Touch::NewSignature;
            }
            edits[at].moved_to = Some(new.file);
        }
    }
    edits
}

/// Without the modifiers, since what moves often has to be exported.
fn from_name(symbol: &Symbol<'_>) -> Option<String> {
    Some(symbol.signature().split_once(symbol.name)?.1.to_owned())
}

impl<'s> Changed<'s> {
    fn edits(&'s self, file: usize) -> Vec<Edit<'s>> {
        let old = match self.edits_only_bodies {
            true => self.symbols(self.after.as_ref(), LineKind::Added),
            false => self.symbols(self.before.as_ref(), LineKind::Deleted),
        };
        let new = self.symbols(self.after.as_ref(), LineKind::Added);
        let mut by_name = BTreeMap::<String, Vec<Compared<'s>>>::new();
        for it in old {
            by_name.entry(it.symbol.full_name()).or_default().push(it);
        }
        let mut counterpart = |new: &Compared<'s>, fits: &dyn Fn(&Compared<'s>) -> bool| {
            let overloads = by_name.get_mut(&new.symbol.full_name())?;
            Some(overloads.remove(overloads.iter().position(fits)?))
        };
        // Overloads that kept their signature pair up first.
        let kept: Vec<_> =
            new.iter().map(|it| counterpart(it, &|old| old.signature == it.signature)).collect();
        let edit = |symbol, old: Symbol<'s>, touch| Edit {
            file,
            symbol,
            touch,
            old_arity: old.arity(),
            moved_to: None,
        };
        let mut edits = Vec::new();
        for (it, kept) in new.iter().zip(kept) {
            let touch = if kept.is_some() { Touch::Edited } else { Touch::NewSignature };
            edits.extend(match kept.or_else(|| counterpart(it, &|_| true)) {
                Some(old) => {
                    (old.is_edited || it.is_edited).then(|| edit(it.symbol, old.symbol, touch))
                }
                None => it.is_edited.then(|| edit(it.symbol, it.symbol, Touch::Added)),
            });
        }
        let mut removed: Vec<_> =
            by_name.into_values().flatten().filter(|it| it.is_edited).collect();
        removed.sort_by_key(|it| it.symbol.definition.name.start);
        edits.extend(removed.iter().map(|it| edit(it.symbol, it.symbol, Touch::Removed)));
        edits
    }

    fn symbols(&self, source: Option<&'s Source<'s>>, side: LineKind) -> Vec<Compared<'s>> {
        let Some(source) = source else { return Vec::new() };
        let mut edited = HashSet::new();
        for line in self.diff.lines().filter(|it| it.kind == side && !it.text.trim().is_empty()) {
            let number = line.new.or(line.old).unwrap_or_default();
            let holders = source.around(number).filter_map(|it| Symbol::new(source, it));
            for (depth, holder) in holders.enumerate() {
                let heading = source.heading(holder.definition);
                let is_comment =
                    number < *heading.start() && source.sites_on(number).next().is_none();
                // A function's line may also define one of its parameters, and a type's its fields.
                if !is_comment && (depth == 0 || heading.contains(&number)) {
                    edited.insert(holder.definition.name.start);
                }
            }
        }
        let compared = |symbol: Symbol<'s>| Compared {
            symbol,
            signature: symbol
                .signature()
                .split(' ')
                .filter(|it| !IMMATERIAL.contains(it))
                .collect(),
            is_edited: edited.contains(&symbol.definition.name.start),
        };
        Symbol::all(source).map(compared).collect()
    }

    pub(super) fn enclosing(&self) -> Vec<RangeInclusive<u32>> {
        let Some(source) = self.after.as_ref().filter(|it| it.is_whole) else { return Vec::new() };
        let mut ranges = Vec::new();
        for hunk in &self.diff.hunks {
            let mut next = hunk.new_start;
            for line in hunk.numbered() {
                next = line.new.map_or(next, |number| number.saturating_add(1));
                if line.kind == LineKind::Context || line.text.trim().is_empty() {
                    continue;
                }
                // A deleted line stood between two, and only what holds both held it.
                let (first, last) = line.new.map_or((next.saturating_sub(1), next), |it| (it, it));
                let holders = source.around(first).filter(|it| last <= it.last_line);
                for (depth, holder) in holders.enumerate() {
                    let is_whole = depth == 0
                        && match holder.kind {
                            Kind::Scope => false,
                            Kind::Type => holder.last_line < holder.first_line + SHORT_TYPE,
                            _ => true,
                        };
                    let range = if is_whole {
                        holder.first_line..=holder.last_line
                    } else {
                        source.heading(holder)
                    };
                    ranges.push(range);
                }
            }
        }
        ranges.sort_by_key(|range| (*range.start(), *range.end()));
        ranges.dedup();
        ranges
    }
}

struct Compared<'s> {
    symbol: Symbol<'s>,
    signature: String,
    /// A changed line is its own, and not only that of a member.
    is_edited: bool,
}

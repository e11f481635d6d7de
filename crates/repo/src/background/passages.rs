//! Chooses the lines to show of each related file, and joins those that overlap.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use conclave_core::background::{Related, Relation};
use conclave_syntax::Kind;

use super::source::Source;
use super::symbol::Symbol;

const AROUND_A_USE: u32 = 3;
/// A call may go on for this many lines.
const LONGEST_CALL: u32 = 10;
pub(super) const SHORT_DEFINITION: u32 = 30;
const START_OF_A_BODY: u32 = 12;
const LONGEST_COMMENT: u32 = 10;
/// Fewer lines than this are not worth leaving out.
const SMALLEST_GAP: u32 = 3;

/// What is shown for one changed file. Offer the most telling first.
#[derive(Default)]
pub(super) struct Passages<'s> {
    pieces: Vec<Piece<'s>>,
    counts: HashMap<u8, usize>,
}

struct Piece<'s> {
    relation: Relation,
    name: String,
    source: &'s Source<'s>,
    lines: RangeInclusive<u32>,
}

impl<'s> Passages<'s> {
    /// A use, with the heading of the definition that it stands in.
    pub(super) fn offer_use(
        &mut self,
        relation: Relation,
        name: &str,
        source: &'s Source<'s>,
        line: u32,
    ) {
        if !self.takes(relation, source, line) {
            return;
        }
        let holder = source.around(line).find(|it| !matches!(it.kind, Kind::Value | Kind::Scope));
        let heading = holder.map(|it| source.heading(it));
        let top = heading.as_ref().map_or(1, |it| line.min(*it.start()));
        let bottom = holder.map_or(u32::MAX, |it| it.last_line);
        let reach = if relation == Relation::Test { 2 * AROUND_A_USE } else { AROUND_A_USE };
        let last = (line + reach).max(end_of_call(source, line)).min(bottom);
        self.add(relation, name, source, line.saturating_sub(reach).max(top)..=last);
        if let Some(heading) = heading {
            self.add(relation, name, source, heading);
        }
    }

    pub(super) fn offer_definition(&mut self, symbol: &Symbol<'s>) {
        let Symbol { source, definition, .. } = *symbol;
        let heading = source.heading(definition);
        if self.takes(Relation::Definition, source, *heading.start()) {
            let first = definition.first_line.max(heading.start().saturating_sub(LONGEST_COMMENT));
            let is_short = definition.last_line < heading.start() + SHORT_DEFINITION;
            let last =
                if is_short { definition.last_line } else { heading.end() + START_OF_A_BODY };
            self.add(Relation::Definition, &symbol.full_name(), source, first..=last);
        }
    }

    pub(super) fn finish(mut self) -> Vec<Related> {
        self.pieces.sort_by_key(|piece| piece.relation);
        let related = |Piece { relation, name, source, lines }: Piece<'_>| Related {
            relation,
            name,
            passage: source.file.passage(*lines.start(), *lines.end()),
        };
        self.pieces.into_iter().map(related).collect()
    }

    fn takes(&mut self, relation: Relation, source: &Source<'_>, line: u32) -> bool {
        let is_shown =
            |it: &Piece<'_>| it.source.path() == source.path() && it.lines.contains(&line);
        if !source.is_whole || self.pieces.iter().any(is_shown) {
            return false;
        }
        let most = match relation {
            Relation::ExposedCaller => 20,
            Relation::Definition => 12,
            Relation::Caller => 8,
            Relation::Test | Relation::Neighbour => 3,
        };
        let count = self.counts.entry(relation as u8).or_default();
        *count += 1;
        *count <= most
    }

    fn add(
        &mut self,
        relation: Relation,
        name: &str,
        source: &'s Source<'s>,
        lines: RangeInclusive<u32>,
    ) {
        let mut piece = Piece { relation, name: name.to_owned(), source, lines };
        let mut place = self.pieces.len();
        // What joins an earlier piece takes its place and its name.
        while let Some(at) = self.pieces.iter().rposition(|it| it.meets(&piece)) {
            let earlier = self.pieces.remove(at);
            let first = *earlier.lines.start().min(piece.lines.start());
            let last = *earlier.lines.end().max(piece.lines.end());
            piece = Piece { lines: first..=last, ..earlier };
            place = place.min(at);
        }
        self.pieces.insert(place.min(self.pieces.len()), piece);
    }
}

impl Piece<'_> {
    fn meets(&self, other: &Self) -> bool {
        let is_alike = (self.relation, &self.name) == (other.relation, &other.name);
        let gap = if is_alike { SMALLEST_GAP } else { 0 };
        self.source.path() == other.source.path()
            && *self.lines.start() <= other.lines.end() + gap
            && *other.lines.start() <= self.lines.end() + gap
    }
}

/// The line that closes the brackets which `line` opens.
fn end_of_call(source: &Source<'_>, line: u32) -> u32 {
    let mut open = 0;
    let closes = |number: &u32| {
        let text = source.line(*number);
        open += text.matches('(').count() as isize - text.matches(')').count() as isize;
        open <= 0
    };
    (line..line + LONGEST_CALL).find(closes).unwrap_or(line + LONGEST_CALL)
}

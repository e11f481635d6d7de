//! Finds a model's quote in a listing, allowing for the ways in which models copy code.

use std::ops::Range;

use conclave_core::bundle::SHORTENED;
use conclave_core::finding::Side;
use conclave_core::text::is_word;

use super::listing::{Listing, any_changed, squeeze};
use crate::text::{clean, unfenced};

/// Less of a line than this could be found anywhere, so it counts only on the claimed line.
const LEAST_PART: usize = 4;
/// A part of a line that is shorter than this must not start or end within a word.
const LOOSE_PART: usize = 16;
/// How much squeezed code an elision may stand for.
const ELIDED_BYTES: usize = 4_000;
/// How many places are tried as the start of an elided quote.
const ELIDED_STARTS: usize = 8;

/// The readings of a quote, from the most literal.
pub(super) struct Quote {
    forms: Vec<Form>,
    /// Its diff markers say that all of it is deleted code.
    pub(super) deleted: bool,
    /// From its first gutter.
    pub(super) line: Option<u32>,
}

struct Form {
    lines: Vec<String>,
    squeezed: String,
    /// What is between elisions and line ends. Empty if it is too slight to stand for a place.
    pieces: Vec<String>,
    /// Set where the quote had diff markers, and this form leaves out the other side's lines.
    side: Option<Side>,
}

/// A place where a quote was found. The least is the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Hit {
    off_claim: bool,
    pub(super) fit: Fit,
    distance: u32,
    unchanged: bool,
    pub(super) start: u32,
    pub(super) end: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Exact,
    WholeLines,
    Part,
    Elided,
}

impl Quote {
    pub(super) fn new(quote: &str) -> Self {
        // The code is masked, and the model may have written line ends as `\n`.
        let tidy = clean(quote).replace(SHORTENED, "");
        let tidy = unfenced(&tidy).unwrap_or_else(|| tidy.trim_matches('`'));
        let unescaped = tidy.replace("\\n", "\n").replace("\\t", "\t").replace("\\\"", "\"");
        let rows: Vec<_> = tidy.lines().filter(|row| !row.trim().is_empty()).map(gutter).collect();
        let without = |marker| {
            let kept = rows.iter().filter(|row| row.marker != Some(marker));
            kept.map(|row| row.code).collect::<Vec<_>>().join("\n")
        };
        let mut forms: Vec<Form> = Vec::new();
        for (text, side) in [
            (quote, None),
            (tidy, None),
            (&unescaped, None),
            (&without('-'), Some(Side::New)),
            (&without('+'), Some(Side::Old)),
        ] {
            let squeezed = squeeze(text);
            let known = forms.iter().any(|form| form.side.is_none() && form.squeezed == squeezed);
            if !known && !squeezed.is_empty() {
                let lines = text.lines().map(Into::into).collect();
                forms.push(Form { lines, squeezed, pieces: pieces(text), side });
            }
        }
        Self {
            forms,
            deleted: !rows.is_empty()
                && rows.iter().all(|row| row.marker == Some('-') && row.number.is_some()),
            line: rows.first().and_then(|row| row.number),
        }
    }

    /// The best place on one side. On the old side, a place must include deleted code.
    pub(super) fn find(&self, listing: &Listing, side: Side, claimed: Option<u32>) -> Option<Hit> {
        let search = Search { listing, side, claimed };
        let forms = || self.forms.iter().filter(|form| form.side.is_none_or(|own| own == side));
        let whole = forms().filter_map(|form| search.whole(form)).min();
        whole.or_else(|| forms().filter_map(|form| search.elided(&form.pieces)).min())
    }
}

struct Search<'a> {
    listing: &'a Listing<'a>,
    side: Side,
    claimed: Option<u32>,
}

impl Search<'_> {
    fn whole(&self, form: &Form) -> Option<Hit> {
        let text = &self.listing.text;
        let hits = self.spans(&form.squeezed).filter_map(|span| {
            let rows = self.listing.rows_at(&span);
            if (rows.first()?.span.start..rows.last()?.span.end) == span {
                let exact = rows.iter().map(|row| row.text).eq(&form.lines);
                return self.hit(&span, if exact { Fit::Exact } else { Fit::WholeLines });
            }
            let in_word =
                |at: usize| text[..at].ends_with(is_word) && text[at..].starts_with(is_word);
            let bounded = span.len() >= LOOSE_PART || !(in_word(span.start) || in_word(span.end));
            let hit = self.hit(&span, Fit::Part)?;
            (bounded && (span.len() >= LEAST_PART || !hit.off_claim)).then_some(hit)
        });
        hits.min()
    }

    /// Every piece, in order, with anything between them.
    fn elided(&self, pieces: &[String]) -> Option<Hit> {
        let (first, others) = pieces.split_first()?;
        let nearness = |span: &Range<usize>| {
            let row = self.listing.rows_at(span).first();
            row.zip(self.claimed).map(|(row, line)| row.number.abs_diff(line))
        };
        let mut starts: Vec<_> = self.spans(first).collect();
        starts.sort_by_cached_key(nearness);
        let text = &self.listing.text;
        let hits = starts.into_iter().take(ELIDED_STARTS).filter_map(|start| {
            let end = others.iter().try_fold(start.end, |from, piece| {
                let reach = text.floor_char_boundary(from + ELIDED_BYTES + piece.len());
                Some(from + matches(&text[from..reach], piece).next()? + piece.len())
            })?;
            self.hit(&(start.start..end), Fit::Elided)
        });
        hits.min()
    }

    fn spans(&self, code: &str) -> impl Iterator<Item = Range<usize>> {
        let text = &self.listing.text;
        // Matches do not overlap, so among repeated lines the claimed one could be stepped over.
        let claimed = self.claimed.and_then(|line| self.listing.index_of(line));
        let claimed = claimed.map(|index| self.listing.rows[index].span.start);
        let claimed = claimed.filter(|at| text[*at..].starts_with(code));
        matches(text, code).chain(claimed).map(|at| at..at + code.len())
    }

    fn hit(&self, span: &Range<usize>, fit: Fit) -> Option<Hit> {
        let rows = self.listing.rows_at(span);
        let (start, end) = (rows.first()?.number, rows.last()?.number);
        let unchanged = !any_changed(rows);
        (self.side == Side::New || !unchanged).then(|| Hit {
            off_claim: self.claimed.is_none_or(|line| line < start || line > end),
            fit,
            distance: self.claimed.map_or(0, |line| line.abs_diff(start)),
            unchanged,
            start,
            end,
        })
    }
}

/// Preparing a search costs the length of `code`, which a huge quote would pay for every file.
fn matches(text: &str, code: &str) -> impl Iterator<Item = usize> {
    (code.len() <= text.len()).then(|| text.match_indices(code)).into_iter().flatten().map(|m| m.0)
}

fn pieces(text: &str) -> Vec<String> {
    // A line such as `// ...` is all elision.
    let elision =
        |line: &&str| !line.contains(is_word) && (line.contains("...") || line.contains('…'));
    let pieces = text.lines().filter(|line| !elision(line)).flat_map(|line| line.split("..."));
    let pieces = pieces.flat_map(|piece| piece.split('…')).map(squeeze);
    let pieces: Vec<_> = pieces.filter(|piece| !piece.is_empty()).collect();
    if pieces.iter().any(|piece| piece.len() >= 2 * LEAST_PART) { pieces } else { Vec::new() }
}

pub(super) struct Gutter<'a> {
    marker: Option<char>,
    pub(super) number: Option<u32>,
    pub(super) code: &'a str,
}

/// Takes `+12|`, `12: ` or a bare `+` off the start of a line.
pub(super) fn gutter(row: &str) -> Gutter<'_> {
    let start = row.trim_start();
    let marker = start.chars().next().filter(|c| matches!(c, '+' | '-'));
    let after = if marker.is_some() { &start[1..] } else { row };
    let numbered = after
        .split_once(['|', ':'])
        .and_then(|(number, code)| Some((number.trim().parse().ok()?, code)));
    Gutter { marker, number: numbered.map(|n| n.0), code: numbered.map_or(after, |n| n.1) }
}

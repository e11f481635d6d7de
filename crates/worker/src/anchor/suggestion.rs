//! A suggestion is applied with one click, so it stays only where it is sure to fit its lines.

use conclave_core::bundle::SHORTENED;
use conclave_core::change::MASK;
use conclave_core::finding::{Finding, Side};
use conclave_core::profile::Shape;
use conclave_core::text::is_word;

use super::Place;
use super::listing::Listing;
use super::quote::gutter;
use crate::reply::Claim;
use crate::text::{clean, clip, unfenced};

const SUGGESTION_BYTES: usize = 8_000;

/// Sets the suggestion of a placed finding.
pub(super) fn settle(
    claim: &Claim,
    finding: &mut Finding,
    place: Option<(&Listing, Place)>,
    shape: &Shape,
) {
    finding.suggestion = None;
    let Some(given) = &claim.suggestion else { return };
    let new = tidy(given);
    let code = finding.quote.as_deref().unwrap_or_default();
    let unchanged = |old: &str| new.lines().map(str::trim_end).eq(old.lines().map(str::trim_end));
    if finding.side == Side::Old
        || [code, &new].iter().any(|text| text.contains(MASK))
        || [code, claim.quote.as_deref().unwrap_or_default(), ""].into_iter().any(unchanged)
    {
        return;
    }

    let length = |(start, end): (u32, u32)| end - start;
    let placed = finding.line_start.zip(finding.line_end).map(length);
    let fits = finding.quote.is_some()
        && !code.contains(SHORTENED)
        && new.len() <= SUGGESTION_BYTES
        && claim.lines.map(length) <= placed
        && place.is_some_and(|(listing, place)| {
            let quote = claim.quote.as_deref().unwrap_or_default();
            !place.extended
                && (!place.in_part || replaces_whole_lines(&new, code, quote))
                && !repeats_neighbour(&new, code, listing, place)
        });
    if fits {
        finding.suggestion = Some(new);
    } else {
        show_in_body(finding, &new, shape);
    }
}

/// For a person to apply by hand. A body whose lines are laid out or counted takes none.
pub(super) fn show_in_body(finding: &mut Finding, code: &str, shape: &Shape) {
    let limits = &shape.limits;
    let is_counted = limits.body_lines.or(limits.line_chars).is_some() || limits.flat;
    if shape.body.is_some() || is_counted || limits.one_line.contains(&finding.label) {
        return;
    }
    // Indented, it is a code block that its own text cannot close.
    let block = clip(code, SUGGESTION_BYTES).replace('\n', "\n    ");
    finding.body = format!("{}\n\n    {block}", finding.body).trim_start_matches('\n').to_owned();
}

/// A model often rewrites more than it quotes, and a click would then leave a line there twice.
fn repeats_neighbour(new: &str, code: &str, listing: &Listing, place: Place) -> bool {
    let beside = [place.start.checked_sub(1), place.end.checked_add(1)];
    let lines = beside.into_iter().flatten().flat_map(|number| listing.run(number, number));
    lines.map(|row| row.text.trim_end()).filter(|line| line.contains(is_word)).any(|line| {
        let count = |text: &str| text.lines().filter(|other| other.trim_end() == line).count();
        count(new) > count(code)
    })
}

fn tidy(given: &str) -> String {
    let given = clean(given);
    let code = unfenced(&given).unwrap_or(&given).trim_end_matches('\n');
    let copied = |row: &str| row.starts_with('+') && gutter(row).number.is_some();
    if code.lines().all(copied) {
        return code.lines().map(|row| gutter(row).code).collect::<Vec<_>>().join("\n");
    }
    code.to_owned()
}

/// A model that quotes part of a line may mean to replace only that part. If it meant the whole,
/// the suggestion keeps the line's indentation, or what comes before or after the part.
fn replaces_whole_lines(new: &str, code: &str, quote: &str) -> bool {
    let indent = &code[..code.len() - code.trim_start().len()];
    let (before, after) = code.split_once(quote.trim()).unwrap_or_default();
    let (before, after) = (before.trim(), after.trim());
    (!indent.is_empty() && new.starts_with(indent))
        || (!before.is_empty() && new.trim_start().starts_with(before))
        || (before.is_empty() && !after.is_empty() && new.trim_end().ends_with(after))
}

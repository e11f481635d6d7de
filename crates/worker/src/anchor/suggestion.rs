//! A suggestion is applied with one click, so it stays only where it is sure to fit its lines.

use conclave_core::bundle::SHORTENED;
use conclave_core::change::MASK;
use conclave_core::finding::{Finding, Side};

use super::quote::gutter;
use crate::reply::Claim;
use crate::text::{clean, clip, unfenced};

const SUGGESTION_BYTES: usize = 8_000;

/// Sets the suggestion of a placed finding. `in_part` says that the model quoted less than its lines.
pub(super) fn settle(claim: &Claim, finding: &mut Finding, in_part: bool) {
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
        && (!in_part
            || replaces_whole_lines(&new, code, claim.quote.as_deref().unwrap_or_default()));
    if fits {
        finding.suggestion = Some(new);
    } else {
        // Indented, it is a code block that its own text cannot close.
        let block = clip(&new, SUGGESTION_BYTES).replace('\n', "\n    ");
        finding.body =
            format!("{}\n\n    {block}", finding.body).trim_start_matches('\n').to_owned();
    }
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

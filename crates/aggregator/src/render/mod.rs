//! A report in each of its formats. Text from a change or a model stays text in all of them.

mod body;
mod diagram;
mod digest;
mod fate;
mod layout;
mod markdown;
mod native;
mod posted;
mod rdjson;
mod sarif;
mod standing;
#[cfg(test)]
mod tests;
mod text;
mod visible;

use conclave_core::report::Report;

pub use native::{Tally, artifact, native, validate};
pub(crate) use posted::reply;
pub use posted::{DraftOptions, check_summary, draft};
pub(crate) use posted::{Sequel, draft_after, fixed_reply, replaced};
pub use text::gate::{numbered, preview};
pub use visible::{printable, printable_json};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// For a terminal. It always has colour, which the caller strips where it is unwanted.
    #[default]
    Text,
    Json,
    Markdown,
    Sarif,
    Rdjson,
    /// The profile's own artifact.
    Native,
}

/// What to tell the reader of an artifact that has no place to say that the review fell short.
pub fn shortfall(report: &Report) -> Option<String> {
    digest::shortfall(report)
}

/// The whole output, with its last newline.
///
/// Only `Text` uses `width`: the terminal's columns, or 0 to leave prose unwrapped for a pipe.
pub fn render(report: &Report, format: Format, width: usize) -> String {
    match format {
        Format::Text => text::render(report, width),
        Format::Json => printable_json(report),
        Format::Markdown => markdown::render(report),
        Format::Native => artifact(report).unwrap_or_else(|| markdown::render(report)),
        Format::Sarif => printable_json(&sarif::log(report)),
        Format::Rdjson => printable_json(&rdjson::result(report)),
    }
}

//! A report in each of its formats. Text from a change or a model stays text in all of them.

mod body;
mod diagram;
mod digest;
mod fate;
mod markdown;
mod native;
mod posted;
mod rdjson;
mod sarif;
#[cfg(test)]
mod tests;
mod text;
mod visible;

use conclave_core::report::Report;

pub use native::native;
pub use posted::{DraftOptions, check_summary, draft};
pub use text::gate::{numbered, preview};
pub use visible::printable;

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

/// The whole output, with its last newline.
///
/// Only `Text` uses `width`: the terminal's columns, or 0 to leave prose unwrapped for a pipe.
pub fn render(report: &Report, format: Format, width: usize) -> String {
    match format {
        Format::Text => text::render(report, width),
        Format::Json => visible::json(report),
        Format::Markdown | Format::Native => markdown::render(report),
        Format::Sarif => visible::json(&sarif::log(report)),
        Format::Rdjson => visible::json(&rdjson::result(report)),
    }
}

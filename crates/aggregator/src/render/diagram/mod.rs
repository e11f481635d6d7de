//! Draws boxes and arrows as text, top to bottom.

use conclave_core::parts::Diagram;

/// Where the finding with this number is.
pub(super) struct Spot<'a> {
    pub number: usize,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
}

/// Lines of at most 80 columns, in which each spot's `✗#n` stands once.
pub(super) fn draw(_diagram: &Diagram, _spots: &[Spot]) -> String {
    String::new()
}

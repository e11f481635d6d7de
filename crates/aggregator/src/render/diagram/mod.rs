//! Draws boxes and arrows as text, top to bottom.
//!
//! The graph is drawn as a forest, in which no lines can cross. An arrow to a box that stands
//! elsewhere ends at a copy of it.

mod forest;
mod pen;
mod words;

use conclave_core::parts::{Diagram, Node};

use forest::Forest;
pub(super) use words::unmarked;

const WIDTH: usize = 80;

/// Where the finding with this number is.
pub(super) struct Spot<'a> {
    pub number: usize,
    pub file: Option<&'a str>,
    /// The first and the last.
    pub lines: Option<(u32, u32)>,
}

pub(super) fn mark(number: usize) -> String {
    format!("✗#{number}")
}

/// Lines of at most 80 columns, in which each spot's `✗#n` stands once.
pub(super) fn draw(diagram: &Diagram, spots: &[Spot]) -> String {
    let forest = Forest::of(diagram);
    let (mut marks, mut astray) = (vec![Vec::new(); forest.nodes.len()], Vec::new());
    for spot in spots {
        nearest(&forest.nodes, spot)
            .map_or(&mut astray, |node| &mut marks[node])
            .push(mark(spot.number));
    }
    let mut marks: Vec<_> = marks.into_iter().map(Some).collect();
    let trees =
        forest.roots.iter().map(|root| pen::tree(&forest, &mut marks, *root, WIDTH).join("\n"));
    let mut parts: Vec<_> = trees.collect();
    let lead = if parts.is_empty() { "No diagram was drawn. Findings:" } else { "Elsewhere:" };
    if !astray.is_empty() {
        parts.push(words::wrapped(&format!("{lead} {}", astray.join(" ")), WIDTH).join("\n"));
    } else if parts.is_empty() {
        parts.push("No diagram was drawn.".into());
    }
    parts.join("\n\n")
}

/// The box that holds the spot's code: the first within its lines, else the last above, else the next.
fn nearest(nodes: &[Node], spot: &Spot) -> Option<usize> {
    let file = spot.file?;
    let distances = nodes.iter().enumerate().filter_map(|(index, node)| {
        let path = node.file.as_deref()?.trim().trim_start_matches("./");
        // A model may name a file without its folders.
        let is_tail = file.strip_suffix(path).is_some_and(|folders| folders.ends_with('/'));
        let distance =
            node.line.zip(spot.lines).map_or((true, true, u32::MAX), |(at, (first, last))| {
                (at > last, at < first, at.abs_diff(first))
            });
        (path == file || is_tail).then_some((is_tail, distance, index))
    });
    distances.min().map(|(.., index)| index)
}

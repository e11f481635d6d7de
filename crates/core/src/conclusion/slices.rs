//! What the passes returned beside their findings: the slices and the diagram, joined over the bundles.

use std::collections::HashMap;

use super::coverage::Account;
use crate::finding::{Dropped, Finding};
use crate::parts::{Arrow, Diagram, Node};
use crate::report::SliceReport;

/// The field in which a finding names its slice.
pub(super) const SLICE_FIELD: &str = "slice";

/// One line for each name. A finding that was merged leaves its mark on its own slice too.
pub(super) fn report(
    read: &Account,
    findings: &[Finding],
    dropped: &[Dropped],
) -> Vec<SliceReport> {
    let folded = |name: &str| name.trim().to_lowercase();
    let listed = read.outcomes.iter().flat_map(|outcome| &outcome.slices).chain(&read.said.slices);
    // What came of a slice's own job counts, whatever its source said of it.
    let unshared = listed
        .filter(|slice| !read.slices.iter().any(|it| folded(&it.name) == folded(&slice.name)))
        .map(|slice| (&slice.name, &slice.skipped));
    let shared = read.slices.iter().map(|slice| (&slice.name, &slice.skipped));

    let (mut lines, mut places) = (Vec::new(), HashMap::new());
    for (name, skipped) in shared.chain(unshared) {
        let place = *places.entry(folded(name)).or_insert_with(|| {
            lines.push(SliceReport { name: name.clone(), ..SliceReport::default() });
            lines.len() - 1
        });
        lines[place].skipped = lines[place].skipped.take().or_else(|| skipped.clone());
    }
    for finding in findings.iter().filter(|finding| !finding.suppressed) {
        let names =
            super::with_members(finding, dropped).filter_map(|it| it.fields.get(SLICE_FIELD));
        for place in names.filter_map(|name| places.get(&folded(name))) {
            if lines[*place].findings.last() != Some(&finding.id) {
                lines[*place].findings.push(finding.id.clone());
            }
        }
    }
    lines
}

/// Boxes of one name become one, unless they are in different files.
pub(super) fn diagram(read: &Account) -> Option<Diagram> {
    let mut joined = Diagram::default();
    let parts = read.outcomes.iter().filter_map(|outcome| outcome.diagram.as_ref());
    for part in parts.chain(&read.said.diagram) {
        let names: HashMap<&String, String> =
            part.boxes.iter().map(|node| (&node.name, join(&mut joined.boxes, node))).collect();
        for arrow in &part.arrows {
            let Some((from, to)) = names.get(&arrow.from).zip(names.get(&arrow.to)) else {
                continue;
            };
            let arrow = Arrow { from: from.clone(), to: to.clone(), label: arrow.label.clone() };
            if !joined.arrows.contains(&arrow) {
                joined.arrows.push(arrow);
            }
        }
    }
    (!joined.boxes.is_empty()).then_some(joined)
}

/// Returns the name that `node` has among `boxes`.
fn join(boxes: &mut Vec<Node>, node: &Node) -> String {
    let (mut name, mut count) = (node.name.clone(), 1);
    while let Some(known) = boxes.iter_mut().find(|known| known.name == name) {
        if known.file.is_none() {
            (known.file, known.line) = (node.file.clone(), node.line);
        }
        if node.file.is_none() || known.file == node.file {
            return name;
        }
        count += 1;
        name = format!("{} ({count})", node.name);
    }
    boxes.push(Node { name: name.clone(), ..node.clone() });
    name
}

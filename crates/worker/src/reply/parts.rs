//! The slices and the diagram of a reply, bounded and checked against the code.

use conclave_core::parts::{Arrow, Diagram, Node, Slice};
use conclave_core::text::one_line;
use serde_json::Value;

use super::Claim;
use super::claim::{is_blank, text};
use super::extract::is_placeholder;
use crate::anchor::Code;
use crate::text::prose;

pub(crate) const MAX_SLICES: usize = 60;
const MAX_BOXES: usize = 30;
const MAX_ARROWS: usize = 60;
pub(crate) const NAME_BYTES: usize = 160;
pub(crate) const ABOUT_BYTES: usize = 500;

const NAME: [&str; 4] = ["name", "title", "slice", "label"];

/// `None` if no list was given, or nothing in it is a slice. It holds one past the limit at most.
pub(super) fn slices(list: &Value) -> Option<Vec<Slice>> {
    let items = list.as_array()?;
    let slice = |item: &Value| {
        let skipped = line(text(item, &["skipped"]), ABOUT_BYTES)
            .filter(|why| !["false", "no"].contains(&why.to_lowercase().as_str()));
        Some(Slice {
            name: name(item)?,
            about: line(text(item, &["about", "description"]), ABOUT_BYTES).unwrap_or_default(),
            skipped: skipped.or((item["skipped"] == true).then(|| "no reason given".into())),
        })
    };
    let mut slices = Vec::new();
    add_slices(&mut slices, items.iter().filter_map(slice));
    (items.is_empty() || !slices.is_empty()).then_some(slices)
}

/// Adds those with a new name, up to one past the limit, by which an excess is known.
pub(crate) fn add_slices(slices: &mut Vec<Slice>, more: impl IntoIterator<Item = Slice>) {
    for slice in more {
        match slices.iter_mut().find(|known| is_same(&known.name, &slice.name)) {
            Some(known) if slice.skipped.is_none() => known.skipped = None,
            Some(_) => {}
            None => slices.push(slice),
        }
        if slices.len() > MAX_SLICES {
            slices.truncate(MAX_SLICES + 1);
            break;
        }
    }
}

pub(super) fn diagram(given: &Value, code: &Code) -> Option<Diagram> {
    let list = |keys: [&str; 2]| keys.iter().find_map(|key| given[key].as_array());
    let boxes = list(["boxes", "nodes"])?;
    let boxes = &boxes[..boxes.len().min(4 * MAX_BOXES)];
    let node = |item: &Value| {
        let (file, line) = code.locate(&Claim::of(item)).unzip();
        Some(Node { name: name(item)?, file, line: line.flatten() })
    };
    // Some models give their boxes ids, and point the arrows at those.
    let end = |item: &Value, keys: [&str; 2]| {
        let end = keys.iter().map(|key| &item[key]).find(|end| !end.is_null())?;
        name(boxes.iter().find(|node| node["id"] == *end).unwrap_or(end))
    };
    let arrow = |item: &Value| {
        let label = line(text(item, &["label"]), NAME_BYTES).unwrap_or_default();
        Some(Arrow {
            from: end(item, ["from", "source"])?,
            to: end(item, ["to", "target"])?,
            label,
        })
    };
    let arrows = list(["arrows", "edges"]).into_iter().flatten().take(4 * MAX_ARROWS);
    let read = Diagram {
        boxes: boxes.iter().filter_map(node).collect(),
        arrows: arrows.filter_map(arrow).collect(),
    };
    Some(joined(Diagram::default(), read))
}

/// Within the limits, with each box once, and only arrows between two of the boxes.
pub(crate) fn joined(mut diagram: Diagram, more: Diagram) -> Diagram {
    for node in more.boxes {
        let is_known = diagram.boxes.iter().any(|known| is_same(&known.name, &node.name));
        if !is_known && diagram.boxes.len() < MAX_BOXES {
            diagram.boxes.push(node);
        }
    }
    for Arrow { from, to, label } in more.arrows {
        let named =
            |name| Some(diagram.boxes.iter().find(|it| is_same(&it.name, name))?.name.clone());
        let Some((from, to)) = named(&from).zip(named(&to)) else { continue };
        let arrow = Arrow { from, to, label };
        if !diagram.arrows.contains(&arrow) && diagram.arrows.len() < MAX_ARROWS {
            diagram.arrows.push(arrow);
        }
    }
    diagram
}

/// Whether two names differ only in letter case, spacing or quotes.
pub(crate) fn is_same(a: &str, b: &str) -> bool {
    let plain = |name: &str| name.to_lowercase().replace([' ', '_', '-', '`', '"'], "");
    plain(a) == plain(b)
}

fn name(item: &Value) -> Option<String> {
    line(item.as_str().or_else(|| text(item, &NAME)).or(item["id"].as_str()), NAME_BYTES)
}

fn line(text: Option<&str>, bytes: usize) -> Option<String> {
    Some(one_line(&prose(text?, bytes))).filter(|text| !is_blank(text) && !is_placeholder(text))
}

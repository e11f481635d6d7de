//! Draws one tree: a trunk that runs straight down, and branches that leave it to the right.

use unicode_width::UnicodeWidthStr;

use super::forest::{Forest, Place};
use super::words::{self, tail, unmarked, wrapped};

const WIDEST_TEXT: usize = 44;
const NARROWEST_TEXT: usize = 8;
/// The columns that a box's frame takes, and those that a branch beneath the trunk is set in by.
const MARGIN: usize = 4;

/// Each node's marks, until it has been drawn in full.
pub(super) type Marks = [Option<Vec<String>>];

/// The trunk follows the largest subtree, so a branch has at most half of its tree, and few nest.
pub(super) fn tree(forest: &Forest, marks: &mut Marks, root: usize, room: usize) -> Vec<String> {
    let (mut rows, mut place) = (Vec::new(), &forest.places[root]);
    loop {
        rows.extend(frame(forest, marks, place, room));
        let children = place.children.iter().copied();
        let weight = |child: &usize| (forest.places[*child].size, !forest.places[*child].is_copy);
        let Some(trunk) = children.clone().max_by_key(weight) else {
            return rows;
        };
        for child in children.filter(|child| *child != trunk) {
            let drawn = tree(forest, marks, child, room.saturating_sub(MARGIN));
            rows.extend(branch(forest.places[child].label, &drawn, room));
        }
        place = &forest.places[trunk];
        rows.extend(descent(place.label, room));
    }
}

fn text_room(room: usize) -> usize {
    room.saturating_sub(MARGIN).clamp(NARROWEST_TEXT, WIDEST_TEXT)
}

fn frame(forest: &Forest, marks: &mut Marks, place: &Place, room: usize) -> Vec<String> {
    let (node, room) = (&forest.nodes[place.node], text_room(room));
    let mut texts = words::brief(&node.name, room);
    if texts.is_empty() {
        texts.push("?".into());
    }
    let may_be_full = !place.is_copy || forest.is_end[place.node];
    if let Some(own) = marks[place.node].take_if(|_| may_be_full) {
        let line = node.line.map(|line| format!(":{line}")).unwrap_or_default();
        let file = node.file.as_deref().map(unmarked).filter(|file| !file.is_empty());
        texts.extend(file.map(|file| tail(&(file + &line), room)));
        texts.extend(wrapped(&own.join(" "), room));
    } else {
        texts.push(if marks[place.node].is_some() { "(below)" } else { "(again)" }.into());
    }
    let width = texts.iter().map(|text| text.width()).max().unwrap_or(0).max(2);
    let stem = if place.children.is_empty() { '─' } else { '┬' };
    let mut rows = vec![format!("┌─{}─┐", "─".repeat(width))];
    rows.extend(texts.iter().map(|text| format!("│ {text}{} │", " ".repeat(width - text.width()))));
    rows.push(format!("└─{stem}{}┘", "─".repeat(width)));
    rows
}

/// An arrow that points down at the next row.
fn descent(label: &str, room: usize) -> Vec<String> {
    let mut rows: Vec<_> =
        words::brief(label, text_room(room)).iter().map(|text| format!("  │ {text}")).collect();
    if rows.is_empty() {
        rows.push("  │".into());
    }
    rows.push("  ▼".into());
    rows
}

/// Sets a tree at the end of a level arrow if there is room, and else beneath one that turns down.
fn branch(label: &str, tree: &[String], room: usize) -> Vec<String> {
    let arrow = match unmarked(label) {
        label if label.is_empty() => "────►".into(),
        label => format!("── {label} ──►"),
    };
    let widest = tree.iter().map(|row| row.width()).max().unwrap_or(0);
    if "  ├".width() + arrow.width() + widest <= room {
        let gap = " ".repeat(arrow.width());
        let rows = tree.iter().enumerate().map(|(index, row)| match index {
            1 => format!("  ├{arrow}{row}"),
            _ => format!("  │{gap}{row}"),
        });
        return rows.collect();
    }
    let descent = descent(label, room.saturating_sub(MARGIN));
    let beneath = descent.iter().chain(tree).map(|row| format!("  │ {row}"));
    std::iter::once("  ├───┐".into()).chain(beneath).collect()
}

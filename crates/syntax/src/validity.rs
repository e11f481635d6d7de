//! Whether an edit broke a file's syntax.

use std::ops::Range;

use serde::de::IgnoredAny;
use serde_saphyr::granit_parser::Parser;
use tree_sitter::Tree;

use crate::grammar::Grammar;
use crate::indentation;
use crate::language::language;

/// Whether `after` parses as well as `before`. `None` where nothing here can parse the file.
pub fn still_parses(path: &str, before: &str, after: &str) -> Option<bool> {
    let [before, after] = [before, after].map(|text| text.trim_start_matches('\u{feff}'));
    let parses: fn(&str) -> bool = match language(path)? {
        "JSON" => |text| serde_json::from_str::<IgnoredAny>(text).is_ok(),
        "TOML" => |text| text.parse::<toml::Table>().is_ok(),
        "YAML" => |text| Parser::new_from_str(text).all(|event| event.is_ok()),
        _ => return code_still_parses(Grammar::of(path, before)?, before, after),
    };
    // One that did not parse is a template or a dialect.
    parses(before).then(|| parses(after))
}

fn code_still_parses(grammar: Grammar, before: &str, after: &str) -> Option<bool> {
    if grammar == Grammar::Python && indentation::faults(after) > indentation::faults(before) {
        return Some(false);
    }
    let new = errors(&grammar.parse(after)?);
    if new.is_empty() {
        return Some(true);
    }
    let old = errors(&grammar.parse(before)?);

    // Mending one error does not make up for causing another.
    let same = |(old, new): &(u8, u8)| old == new;
    let head = before.bytes().zip(after.bytes()).take_while(same).count();
    let tail = before.bytes().rev().zip(after.bytes().rev()).take_while(same).count();
    let tail = tail.min(before.len().min(after.len()) - head);
    let in_edit = |errors: &[Range<usize>], text: &str| {
        errors.iter().filter(|error| error.end >= head && error.start <= text.len() - tail).count()
    };
    Some(new.len() <= old.len() && in_edit(&new, after) <= in_edit(&old, before))
}

fn errors(tree: &Tree) -> Vec<Range<usize>> {
    let mut errors = Vec::new();
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let known = pending.len();
        pending.extend(
            node.children(&mut node.walk()).filter(|child| child.has_error() || child.is_error()),
        );
        // A missing token may be hidden, and then shows only in its parent.
        if node.is_error() || (node.has_error() && pending.len() == known) {
            errors.push(node.byte_range());
        }
    }
    errors
}

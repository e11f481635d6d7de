//! Records definitions: their names, signatures and lines.

use tree_sitter::Node;

use super::{Role, Walk, field};
use crate::{Definition, Kind, narrow};

/// How far into `int a, b, c` a name may stand and still share the statement's start.
const MOST_SHARED_BYTES: usize = 200;

impl Walk<'_> {
    pub(crate) fn define_named(&mut self, kind: Kind, node: Node<'_>) {
        if let Some(name) = field(node, "name") {
            self.define(kind, bare(name), head_end(node));
        }
    }

    /// Records the current node as a definition whose signature stops at `end`. Passes over a local variable.
    pub(crate) fn define(
        &mut self,
        kind: Kind,
        name: Node<'_>,
        end: usize,
    ) -> Option<&mut Definition> {
        if kind == Kind::Value && self.is_local() {
            return None;
        }
        self.frame.local = matches!(kind, Kind::Function | Kind::Constructor);
        let quoted = self.source(name);
        let opened = quoted.trim_start_matches(['"', '\'', ':']);
        let name_start = name.end_byte() - opened.len();
        let name_range = name_start..name_start + opened.trim_end_matches(['"', '\'']).len();
        if name_range.is_empty() {
            return None;
        }

        let (node, mut outer) = (self.frame.node, self.frame.outer);
        let mut start = self.first_token(outer).min(name_start);
        let parent = self.above().holder;
        // In `a = 1, b = 2`, the first value is no part of the second signature.
        let previous = self.outline.definitions.last().map(|last| last.name.end as usize);
        if previous.is_some_and(|previous| previous > start)
            && (name_start - start > MOST_SHARED_BYTES
                || self.slice(start..name_start).contains('='))
        {
            (start, outer) = (name_start, node);
        }
        let signature = self.slice(start..end.max(name.end_byte())).trim_end();

        let preamble = self.preamble_of(start).or_else(|| self.preamble_of(outer.start_byte()));
        let own_row = outer.start_position().row;
        let first_row = preamble.map_or(own_row, |preamble| preamble.first_row.min(own_row));
        let documented = preamble.is_some_and(|preamble| preamble.has_comment);
        let last = node.end_position();
        let last_line = last.row + usize::from(last.column > 0);

        self.frame.holder = Some(self.outline.definitions.len() as u32);
        self.outline.definitions.push(Definition {
            kind,
            name: narrow(name_range),
            owner: None,
            signature: narrow(start..start + signature.len()),
            first_line: first_row as u32 + 1,
            last_line: last_line.max(first_row + 1) as u32,
            parent,
            documented,
        });
        self.outline.definitions.last_mut()
    }

    pub(crate) fn define_for(
        &mut self,
        owner: Option<Node<'_>>,
        kind: Kind,
        name: Node<'_>,
        end: usize,
    ) {
        let owner = owner.map(bare).filter(|owner| !self.source(*owner).is_empty());
        if let Some(definition) = self.define(kind, name, end) {
            definition.owner = owner.map(|owner| narrow(owner.byte_range()));
        }
    }

    /// Where `node` starts, past its attributes.
    fn first_token(&self, node: Node<'_>) -> usize {
        let mut cursor = node.walk();
        loop {
            if !matches!(self.role(cursor.node()), Role::Attribute | Role::Comment) {
                if !cursor.goto_first_child() {
                    return cursor.node().start_byte();
                }
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return node.start_byte();
                }
            }
        }
    }
}

/// Where the last token before the body or the initialiser ends.
pub(crate) fn head_end(node: Node<'_>) -> usize {
    let mut end = node.start_byte();
    let mut cursor = node.walk();
    let mut more = cursor.goto_first_child();
    while more {
        let child = cursor.node();
        let is_body =
            matches!(cursor.field_name(), Some("body" | "value" | "default_value" | "accessors"));
        if is_body || matches!(child.kind(), "=" | "{" | ";" | "end") {
            break;
        }
        if !child.is_extra() && child.kind() != ":" {
            end = child.end_byte();
        }
        more = cursor.goto_next_sibling();
    }
    end
}

/// The name without its path, pointer or type arguments.
pub(crate) fn bare(mut node: Node<'_>) -> Node<'_> {
    loop {
        let inner = match node.kind() {
            "pointer_type" | "generic_name" => field(node, "type").or_else(|| node.named_child(0)),
            _ if node.child_count() == 0 => None,
            _ => ["name", "property", "type"].iter().find_map(|name| field(node, name)),
        };
        match inner {
            Some(inner) => node = inner,
            None => return node,
        }
    }
}

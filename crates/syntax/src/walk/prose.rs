//! Comments and strings, and what stands above a definition.

use std::ops::Range;

use tree_sitter::Node;

use super::{Role, Walk};
use crate::{first_word, narrow};

/// A run of comments and attributes with no blank line in it.
pub(super) struct Preamble {
    end: usize,
    pub(super) first_row: usize,
    pub(super) has_comment: bool,
}

impl Walk<'_> {
    pub(super) fn comment(&mut self, node: Node<'_>) {
        self.prose(node.byte_range());
        let source = self.source(node);
        if !source.starts_with("//!") && !source.starts_with("#!") {
            self.preamble(node, true);
        }
    }

    pub(super) fn preamble(&mut self, node: Node<'_>, is_comment: bool) {
        let start = node.start_byte();
        let end = start + self.source(node).trim_end().len();
        let before = self.slice(0..start).trim_end_matches([' ', '\t', '\u{feff}']);
        let opens_line = before.is_empty() || before.ends_with('\n');
        let last_end = self.preambles.last().map(|last| last.end);
        let joins = last_end.is_some_and(|last_end| self.adjoins(last_end, start));
        match self.preambles.last_mut() {
            Some(last) if start < last.end => {}
            Some(last) if joins => {
                last.end = end;
                last.has_comment |= is_comment;
            }
            _ if opens_line => {
                let first_row = node.start_position().row;
                self.preambles.push(Preamble { end, first_row, has_comment: is_comment });
            }
            _ => {}
        }
    }

    /// The one that leads up to `start`.
    pub(super) fn preamble_of(&self, start: usize) -> Option<&Preamble> {
        let before = self.preambles.partition_point(|preamble| preamble.end <= start);
        self.preambles[..before].last().filter(|preamble| self.adjoins(preamble.end, start))
    }

    fn adjoins(&self, end: usize, start: usize) -> bool {
        let gap = self.slice(end..start).trim_start_matches([' ', '\t', '\r']);
        gap.strip_prefix('\n').unwrap_or(gap).trim_start_matches([' ', '\t']).is_empty()
    }

    /// Whether the string holds code.
    pub(super) fn string(&mut self, node: Node<'_>) -> bool {
        let mut start = node.start_byte();
        for child in node.children(&mut node.walk()) {
            if matches!(self.role(child), Role::Hole) {
                self.prose(start..child.start_byte());
                start = child.end_byte();
            }
        }
        self.prose(start..node.end_byte());
        start > node.start_byte()
    }

    /// A string in which `{name}` is a reference, though the grammar does not say so.
    pub(crate) fn format_string(&mut self, node: Node<'_>) {
        let source = self.source(node);
        let mut start = node.start_byte();
        for (at, _) in source.match_indices('{') {
            let name = first_word(&source[at + 1..]);
            let closed = source[at + 1 + name.len()..].starts_with(['}', ':']);
            if closed && !name.is_empty() && !source[..at].ends_with('{') {
                let name_start = node.start_byte() + at + 1;
                self.prose(start..name_start);
                start = name_start + name.len();
            }
        }
        self.prose(start..node.end_byte());
    }

    pub(crate) fn prose(&mut self, range: Range<usize>) {
        if !self.slice(range.clone()).is_empty() {
            self.outline.prose.push(narrow(range));
        }
    }
}

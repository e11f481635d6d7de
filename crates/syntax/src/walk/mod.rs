//! One pass over a syntax tree, led by the role that a language gives each kind of node.

mod definitions;
mod prose;

use std::ops::Range;

use tree_sitter::{Node, Tree};

pub(crate) use self::definitions::{bare, head_end};
use self::prose::Preamble;
use crate::grammar::Grammar;
use crate::{Definition, Kind, Outline, narrow};

#[derive(Clone, Copy)]
pub(crate) enum Role {
    Other,
    Comment,
    /// A string or the like: prose, but for its holes.
    Text,
    /// Code inside a string.
    Hole,
    /// Belongs to the definition that follows, but not to its signature.
    Attribute,
    /// The definition inside starts where this does, as with `export`.
    Wrapper,
    /// The variables inside are local.
    Local,
    /// Defines what its `name` field says.
    Defines(Kind),
    /// Needs a closer look.
    Read(fn(&mut Walk<'_>, Node<'_>)),
}

/// What holds for a node and everything inside it.
#[derive(Clone, Copy)]
struct Frame<'a> {
    node: Node<'a>,
    /// The outermost wrapper around the node, or else the node.
    outer: Node<'a>,
    wraps: bool,
    holder: Option<u32>,
    local: bool,
    misread: bool,
}

pub(crate) struct Walk<'a> {
    text: &'a str,
    roles: &'static [Role],
    outline: Outline,
    preambles: Vec<Preamble>,
    /// The current node's. It starts as a copy of its parent's.
    frame: Frame<'a>,
    ancestors: Vec<Frame<'a>>,
    misread: usize,
}

/// The outline, and how many bytes lie within syntax errors.
pub(crate) fn walk(grammar: Grammar, tree: &Tree, text: &str) -> (Outline, usize) {
    let node = tree.root_node();
    let mut walk = Walk {
        text,
        roles: grammar.roles(),
        outline: Outline { parsed: true, ..Outline::default() },
        preambles: Vec::new(),
        frame: Frame {
            node,
            outer: node,
            wraps: false,
            holder: None,
            local: false,
            misread: false,
        },
        ancestors: Vec::new(),
        misread: 0,
    };
    let mut cursor = tree.walk();
    loop {
        if walk.visit(cursor.node()) && cursor.goto_first_child() {
            walk.ancestors.push(walk.frame);
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                walk.outline.prose.sort_by_key(|range| range.start);
                return (walk.outline, walk.misread);
            }
            walk.ancestors.pop();
        }
    }
}

impl<'a> Walk<'a> {
    /// Whether the node's children matter.
    fn visit(&mut self, node: Node<'a>) -> bool {
        let above = self.above();
        let outer = if above.wraps { above.outer } else { node };
        self.frame = Frame { node, outer, wraps: false, ..above };
        if node.is_error() && !above.misread {
            self.frame.misread = true;
            self.misread += node.byte_range().len();
        }
        match self.role(node) {
            Role::Other | Role::Hole => {}
            Role::Comment => {
                self.comment(node);
                return false;
            }
            Role::Text => return self.string(node),
            Role::Attribute => self.preamble(node, false),
            Role::Wrapper => self.wrap(),
            Role::Local => self.enter_local(),
            Role::Defines(kind) => self.define_named(kind, node),
            Role::Read(read) => read(self, node),
        }
        true
    }

    fn above(&self) -> Frame<'a> {
        self.ancestors.last().copied().unwrap_or(self.frame)
    }

    fn role(&self, node: Node<'_>) -> Role {
        self.roles.get(usize::from(node.kind_id())).copied().unwrap_or(Role::Other)
    }

    pub(crate) fn source(&self, node: Node<'_>) -> &'a str {
        self.slice(node.byte_range())
    }

    fn slice(&self, range: Range<usize>) -> &'a str {
        self.text.get(range).unwrap_or_default()
    }

    /// The current node's parent. `Node::parent` would search down from the root.
    pub(crate) fn parent(&self) -> Node<'a> {
        self.above().node
    }

    /// The kind and name of the definition around the current node.
    pub(crate) fn holder(&self) -> Option<(Kind, &'a str)> {
        let Definition { kind, name, .. } =
            self.outline.definitions.get(self.above().holder? as usize)?;
        Some((*kind, self.slice(name.start as usize..name.end as usize)))
    }

    pub(crate) fn in_type(&self) -> bool {
        matches!(self.holder(), Some((Kind::Type, _)))
    }

    pub(crate) fn is_local(&self) -> bool {
        self.above().local
    }

    pub(crate) fn enter_local(&mut self) {
        self.frame.local = true;
    }

    pub(crate) fn wrap(&mut self) {
        self.frame.wraps = true;
    }

    pub(crate) fn import(&mut self, module: Node<'_>) {
        self.import_range(module.byte_range());
    }

    pub(crate) fn import_range(&mut self, range: Range<usize>) {
        let quoted = self.slice(range.clone());
        let opened = quoted.trim_start_matches(['"', '\'', '`', '<']);
        let name = opened.trim_end_matches(['"', '\'', '`', '>', ':']);
        if !name.is_empty() {
            let start = range.end - opened.len();
            self.outline.imports.push(narrow(start..start + name.len()));
        }
    }
}

pub(crate) fn field<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    node.child_by_field_name(name)
}

pub(crate) fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).filter(Node::is_named).collect()
}

/// The named children, less comments.
pub(crate) fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

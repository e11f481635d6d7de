//! Go.

use tree_sitter::Node;

use crate::Kind;
use crate::walk::{Role, Walk, field, fields, head_end, parts};

pub(crate) fn role(kind: &str) -> Role {
    match kind {
        "comment" => Role::Comment,
        "interpreted_string_literal" | "raw_string_literal" | "rune_literal" => Role::Text,
        "func_literal" | "composite_literal" => Role::Local,
        "type_declaration" | "const_declaration" | "var_declaration" => Role::Read(declaration),
        "function_declaration" | "method_elem" => Role::Defines(Kind::Function),
        "method_declaration" => Role::Read(method),
        "type_spec" | "type_alias" => Role::Read(named_type),
        "const_spec" | "var_spec" | "field_declaration" => Role::Read(values),
        "import_spec" => Role::Read(import),
        _ => Role::Other,
    }
}

/// In a group, each definition starts on its own.
fn declaration(walk: &mut Walk<'_>, node: Node<'_>) {
    if node.child(1).is_some_and(|second| second.kind() != "(") {
        walk.wrap();
    }
}

fn method(walk: &mut Walk<'_>, node: Node<'_>) {
    let receiver = field(node, "receiver").and_then(|list| field(*parts(list).first()?, "type"));
    if let Some(name) = field(node, "name") {
        walk.define_for(receiver, Kind::Function, name, head_end(node));
    }
}

fn named_type(walk: &mut Walk<'_>, node: Node<'_>) {
    let (Some(name), Some(shape)) = (field(node, "name"), field(node, "type")) else { return };
    let keyword = shape.child(0).filter(|first| matches!(first.kind(), "struct" | "interface"));
    walk.define(Kind::Type, name, keyword.unwrap_or(shape).end_byte());
}

fn values(walk: &mut Walk<'_>, node: Node<'_>) {
    let end = head_end(node);
    for name in fields(node, "name") {
        if walk.source(name) != "_" {
            walk.define(Kind::Value, name, end);
        }
    }
}

fn import(walk: &mut Walk<'_>, node: Node<'_>) {
    if let Some(path) = field(node, "path") {
        walk.import(path);
    }
}

//! Rust.

use tree_sitter::Node;

use crate::Kind;
use crate::walk::{Role, Walk, bare, field, head_end, parts};

pub(crate) fn role(kind: &str) -> Role {
    match kind {
        "line_comment" | "block_comment" => Role::Comment,
        "char_literal" => Role::Text,
        "string_literal" | "raw_string_literal" => Role::Read(string),
        "attribute_item" => Role::Attribute,
        "function_item" | "function_signature_item" => Role::Defines(Kind::Function),
        "enum_item" | "union_item" | "trait_item" => Role::Defines(Kind::Type),
        "struct_item" | "type_item" | "associated_type" => Role::Read(shape),
        "enum_variant" => Role::Read(shape),
        "const_item" | "static_item" | "field_declaration" => Role::Defines(Kind::Value),
        "macro_definition" => Role::Defines(Kind::Value),
        "impl_item" => Role::Read(implementation),
        "mod_item" | "extern_crate_declaration" => Role::Read(module),
        "use_declaration" => Role::Read(imports),
        _ => Role::Other,
    }
}

fn string(walk: &mut Walk<'_>, node: Node<'_>) {
    match walk.parent().kind() {
        "token_tree" => walk.format_string(node),
        _ => walk.prose(node.byte_range()),
    }
}

/// An alias's target and a tuple's fields have no names of their own, so they count as signature.
fn shape(walk: &mut Walk<'_>, node: Node<'_>) {
    let Some(name) = field(node, "name") else { return };
    let tuple = field(node, "body").filter(|body| body.kind() == "ordered_field_declaration_list");
    let end = tuple
        .or_else(|| field(node, "type"))
        .map_or_else(|| head_end(node), |last| last.end_byte());
    walk.define(if node.kind() == "enum_variant" { Kind::Value } else { Kind::Type }, name, end);
}

fn implementation(walk: &mut Walk<'_>, node: Node<'_>) {
    if let Some(target) = field(node, "type") {
        walk.define(Kind::Scope, bare(target), head_end(node));
    }
}

fn module(walk: &mut Walk<'_>, node: Node<'_>) {
    match (field(node, "name"), field(node, "body")) {
        (Some(name), None) => walk.import(name),
        _ => walk.define_named(Kind::Scope, node),
    }
}

/// Of `a::b::{c, d}` only `a::b` is one stretch of text.
fn imports(walk: &mut Walk<'_>, node: Node<'_>) {
    let mut trees: Vec<_> = field(node, "argument").into_iter().collect();
    while let Some(tree) = trees.pop() {
        match tree.kind() {
            "use_list" => trees.extend(parts(tree).into_iter().rev()),
            "scoped_use_list" | "use_as_clause" | "use_wildcard" => {
                trees.extend(tree.named_child(0))
            }
            _ => walk.import(tree),
        }
    }
}

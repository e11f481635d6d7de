//! Java.

use tree_sitter::Node;

use crate::Kind;
use crate::walk::{Role, Walk, field, head_end, parts};

pub(crate) fn role(kind: &str) -> Role {
    match kind {
        "line_comment" | "block_comment" => Role::Comment,
        "string_literal" | "character_literal" => Role::Text,
        "string_interpolation" => Role::Hole,
        "annotation" | "marker_annotation" => Role::Attribute,
        "field_declaration" | "constant_declaration" => Role::Wrapper,
        "block" | "lambda_expression" => Role::Local,
        "class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "annotation_type_declaration" => Role::Defines(Kind::Type),
        "method_declaration" | "annotation_type_element_declaration" => {
            Role::Defines(Kind::Function)
        }
        "constructor_declaration" | "compact_constructor_declaration" => {
            Role::Defines(Kind::Constructor)
        }
        "variable_declarator" => Role::Defines(Kind::Value),
        "enum_constant" => Role::Read(constant),
        "formal_parameter" => Role::Read(component),
        "import_declaration" => Role::Read(import),
        _ => Role::Other,
    }
}

fn constant(walk: &mut Walk<'_>, node: Node<'_>) {
    if let Some(name) = field(node, "name") {
        walk.define(Kind::Value, name, name.end_byte());
    }
}

/// A record's parameters are its fields.
fn component(walk: &mut Walk<'_>, node: Node<'_>) {
    if walk.in_type()
        && let Some(name) = field(node, "name")
    {
        walk.define(Kind::Value, name, head_end(node));
    }
}

fn import(walk: &mut Walk<'_>, node: Node<'_>) {
    if let Some(path) = parts(node).first() {
        walk.import(*path);
    }
}

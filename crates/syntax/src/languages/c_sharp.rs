//! C#.

use tree_sitter::Node;

use crate::Kind;
use crate::walk::{Role, Walk, field, head_end, parts};

pub(crate) fn role(kind: &str) -> Role {
    match kind {
        "comment" | "documentation_comment" => Role::Comment,
        "string_literal"
        | "verbatim_string_literal"
        | "raw_string_literal"
        | "character_literal"
        | "interpolated_string_expression"
        | "preproc_arg" => Role::Text,
        "interpolation" => Role::Hole,
        "attribute_list" => Role::Attribute,
        "field_declaration" | "event_field_declaration" | "variable_declaration" => Role::Wrapper,
        "block" | "lambda_expression" | "global_statement" => Role::Local,
        "namespace_declaration" => Role::Defines(Kind::Scope),
        "class_declaration"
        | "struct_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "union_declaration"
        | "delegate_declaration" => Role::Defines(Kind::Type),
        "method_declaration" | "local_function_statement" | "destructor_declaration" => {
            Role::Defines(Kind::Function)
        }
        "constructor_declaration" => Role::Read(constructor),
        "operator_declaration" | "conversion_operator_declaration" | "indexer_declaration" => {
            Role::Read(operator)
        }
        "property_declaration"
        | "event_declaration"
        | "enum_member_declaration"
        | "variable_declarator" => Role::Defines(Kind::Value),
        "parameter_list" => Role::Read(parameters),
        "parameter" => Role::Defines(Kind::Value),
        "using_directive" => Role::Read(import),
        _ => Role::Other,
    }
}

/// The call of `base` or `this` is part of the body.
fn constructor(walk: &mut Walk<'_>, node: Node<'_>) {
    if let (Some(name), Some(parameters)) = (field(node, "name"), field(node, "parameters")) {
        walk.define(Kind::Constructor, name, parameters.end_byte());
    }
}

fn operator(walk: &mut Walk<'_>, node: Node<'_>) {
    let keyword =
        node.children(&mut node.walk()).find(|child| matches!(child.kind(), "operator" | "this"));
    if let Some(keyword) = keyword {
        walk.define(Kind::Function, keyword, head_end(node));
    }
}

/// Only a record's parameters are properties.
fn parameters(walk: &mut Walk<'_>, _: Node<'_>) {
    if walk.parent().kind() != "record_declaration" {
        walk.enter_local();
    }
}

fn import(walk: &mut Walk<'_>, node: Node<'_>) {
    if let Some(path) = parts(node).last() {
        walk.import(*path);
    }
}

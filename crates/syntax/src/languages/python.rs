//! Python.

use tree_sitter::Node;

use crate::Kind;
use crate::walk::{Role, Walk, field, fields, head_end, parts};

pub(crate) fn role(kind: &str) -> Role {
    match kind {
        "comment" => Role::Comment,
        "string" => Role::Text,
        "interpolation" => Role::Hole,
        "decorator" => Role::Attribute,
        "decorated_definition" => Role::Wrapper,
        "for_statement" | "while_statement" | "with_statement" => Role::Local,
        "if_statement" => Role::Read(main_guard),
        "function_definition" | "class_definition" => Role::Read(definition),
        "assignment" => Role::Read(assignment),
        "type_alias_statement" => Role::Read(alias),
        "import_statement" | "import_from_statement" => Role::Read(imports),
        _ => Role::Other,
    }
}

fn main_guard(walk: &mut Walk<'_>, node: Node<'_>) {
    if walk.source(node).starts_with("if __name__") {
        walk.enter_local();
    }
}

fn definition(walk: &mut Walk<'_>, node: Node<'_>) {
    let Some(name) = field(node, "name") else { return };
    let kind = match walk.source(name) {
        _ if node.kind() == "class_definition" => Kind::Type,
        "__init__" | "__new__" if walk.in_type() => Kind::Constructor,
        _ => Kind::Function,
    };
    let opening = field(node, "body").and_then(|body| body.named_child(0));
    let has_docstring = opening.is_some_and(|statement| {
        let first = statement.named_child(0).filter(|_| statement.kind() == "expression_statement");
        first.unwrap_or(statement).kind() == "string"
    });
    if let Some(definition) = walk.define(kind, name, head_end(node)) {
        definition.documented |= has_docstring;
    }
}

fn assignment(walk: &mut Walk<'_>, node: Node<'_>) {
    if walk.is_local() {
        return;
    }
    let Some(left) = field(node, "left") else { return };
    let names = match left.kind() {
        "pattern_list" | "tuple_pattern" => parts(left),
        _ => vec![left],
    };
    let (kind, end) = match field(node, "right") {
        Some(right) if right.kind() == "lambda" => (Kind::Function, head_end(right)),
        _ => (Kind::Value, head_end(node)),
    };
    for name in names.into_iter().filter(|name| name.kind() == "identifier") {
        walk.define(kind, name, end);
    }
}

fn alias(walk: &mut Walk<'_>, node: Node<'_>) {
    let Some(mut name) = field(node, "left") else { return };
    while let Some(inner) = name.named_child(0) {
        name = inner;
    }
    walk.define(Kind::Type, name, node.end_byte());
}

fn imports(walk: &mut Walk<'_>, node: Node<'_>) {
    let from = field(node, "module_name");
    if let Some(module) = from {
        walk.import(module);
    }
    // In `from . import x`, the module may well be `x`.
    if from.is_none_or(|module| walk.source(module).ends_with('.')) {
        for name in fields(node, "name") {
            walk.import(field(name, "name").unwrap_or(name));
        }
    }
}

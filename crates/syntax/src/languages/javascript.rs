//! JavaScript and TypeScript.

use tree_sitter::Node;

use crate::Kind;
use crate::walk::{Role, Walk, bare, field, head_end, parts};

pub(crate) fn role(kind: &str) -> Role {
    match kind {
        "comment" | "html_comment" => Role::Comment,
        "string" | "template_string" | "regex" | "jsx_text" => Role::Text,
        "template_substitution" => Role::Hole,
        "decorator" => Role::Attribute,
        "lexical_declaration" | "variable_declaration" | "ambient_declaration" => Role::Wrapper,
        "arrow_function"
        | "function_expression"
        | "generator_function"
        | "class_static_block"
        | "for_statement"
        | "for_in_statement"
        | "type_parameters"
        | "function_type" => Role::Local,
        "statement_block" | "switch_body" => Role::Read(block),
        "function_declaration" | "generator_function_declaration" | "function_signature" => {
            Role::Defines(Kind::Function)
        }
        "class_declaration"
        | "abstract_class_declaration"
        | "interface_declaration"
        | "enum_declaration" => Role::Defines(Kind::Type),
        "internal_module" | "module" => Role::Defines(Kind::Scope),
        "enum_assignment" => Role::Defines(Kind::Value),
        "property_identifier" => Role::Read(variant),
        "type_alias_declaration" => Role::Read(alias),
        "method_definition" | "method_signature" | "abstract_method_signature" => {
            Role::Read(method)
        }
        "property_signature" => Role::Read(property),
        "formal_parameters" => Role::Local,
        "variable_declarator" | "field_definition" | "public_field_definition" => {
            Role::Read(variable)
        }
        "pair" => Role::Read(pair),
        "assignment_expression" => Role::Read(assignment),
        "import_statement" | "import_require_clause" | "export_statement" => Role::Read(source),
        "call_expression" => Role::Read(require),
        _ => Role::Other,
    }
}

fn block(walk: &mut Walk<'_>, _: Node<'_>) {
    if !matches!(walk.parent().kind(), "internal_module" | "module" | "ambient_declaration") {
        walk.enter_local();
    }
}

fn variant(walk: &mut Walk<'_>, node: Node<'_>) {
    if walk.in_type() && walk.parent().kind() == "enum_body" {
        walk.define(Kind::Value, node, node.end_byte());
    }
}

fn alias(walk: &mut Walk<'_>, node: Node<'_>) {
    let (Some(name), Some(value)) = (field(node, "name"), field(node, "value")) else { return };
    let end = if value.kind() == "object_type" { head_end(node) } else { value.end_byte() };
    walk.define(Kind::Type, name, end);
}

fn method(walk: &mut Walk<'_>, node: Node<'_>) {
    match field(node, "name").map(|name| walk.source(name)) {
        Some("constructor") => walk.define_named(Kind::Constructor, node),
        _ => walk.define_named(Kind::Function, node),
    }
}

fn property(walk: &mut Walk<'_>, node: Node<'_>) {
    if walk.in_type() {
        walk.define_named(Kind::Value, node);
    }
}

fn variable(walk: &mut Walk<'_>, node: Node<'_>) {
    let Some(name) = field(node, "name").or_else(|| field(node, "property")) else { return };
    let value = field(node, "value");
    // What `require` gives is defined elsewhere.
    if value.is_some_and(|value| walk.source(value).starts_with("require(")) {
        return;
    }
    if matches!(name.kind(), "object_pattern" | "array_pattern") {
        for part in parts(name) {
            let name = field(part, "value").or_else(|| field(part, "left")).unwrap_or(part);
            if name.child_count() == 0 {
                walk.define(Kind::Value, name, head_end(node));
            }
        }
        return;
    }
    let wrapped = || wrapped_function(walk, value?).filter(|_| !walk.is_local());
    let (kind, end) =
        value.and_then(callable).or_else(wrapped).unwrap_or((Kind::Value, head_end(node)));
    walk.define(kind, name, end);
}

/// The kind of a function or class written as a value, and where its signature ends.
fn callable(mut value: Node<'_>) -> Option<(Kind, usize)> {
    loop {
        match value.kind() {
            "parenthesized_expression" | "as_expression" | "satisfies_expression" => {
                value = value.named_child(0)?;
            }
            "arrow_function" | "function_expression" | "generator_function" => {
                return Some((Kind::Function, head_end(value)));
            }
            "class" => return Some((Kind::Type, head_end(value))),
            _ => return None,
        }
    }
}

/// As in `memo((props) => …)`. A method, such as `list.map`, more likely gives a value.
fn wrapped_function(walk: &Walk<'_>, mut value: Node<'_>) -> Option<(Kind, usize)> {
    while value.kind() == "call_expression" {
        let object = field(field(value, "function")?, "object");
        if object.is_some_and(|object| walk.source(object) != "React") {
            return None;
        }
        value = field(value, "arguments")?.named_child(0)?;
    }
    callable(value)
}

fn pair(walk: &mut Walk<'_>, node: Node<'_>) {
    // Inside a function, these are nearly always callbacks.
    if !walk.is_local()
        && let Some((kind, end)) = field(node, "value").and_then(callable)
        && let Some(key) = field(node, "key")
    {
        walk.define(kind, key, end);
    }
}

fn assignment(walk: &mut Walk<'_>, node: Node<'_>) {
    let (Some(left), Some(right)) = (field(node, "left"), field(node, "right")) else { return };
    let Some(object) = field(left, "object").filter(|_| left.kind() == "member_expression") else {
        return;
    };
    let is_export = matches!(walk.source(object), "exports" | "module.exports");
    let owner = field(object, "object").filter(|_| walk.source(object).ends_with(".prototype"));
    match callable(right) {
        Some((kind, end)) if walk.source(left) == "module.exports" => {
            walk.define(kind, field(right, "name").unwrap_or(bare(left)), end);
        }
        Some((kind, end)) if is_export || owner.is_some() || !walk.is_local() => {
            walk.define_for(owner, kind, bare(left), end);
        }
        None if is_export && walk.source(right) != walk.source(bare(left)) => {
            walk.define(Kind::Value, bare(left), left.end_byte());
        }
        _ => {}
    }
}

fn source(walk: &mut Walk<'_>, node: Node<'_>) {
    if let Some(source) = field(node, "source") {
        walk.import(source);
    } else if field(node, "declaration").is_some() {
        walk.wrap();
    }
}

fn require(walk: &mut Walk<'_>, node: Node<'_>) {
    let source = walk.source(node);
    if (source.starts_with("require(") || source.starts_with("import("))
        && field(node, "function")
            .is_some_and(|function| matches!(walk.source(function), "require" | "import"))
        && let Some(arguments) = field(node, "arguments")
        && let Some(module) = parts(arguments).first().filter(|first| first.kind() == "string")
    {
        walk.import(*module);
    }
}

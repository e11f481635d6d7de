//! C and C++.

use tree_sitter::Node;

use crate::walk::{Role, Walk, bare, field, fields, head_end, parts};
use crate::{Kind, listed};

pub(crate) fn role(kind: &str) -> Role {
    match kind {
        "comment" => Role::Comment,
        "string_literal" | "raw_string_literal" | "char_literal" | "system_lib_string" => {
            Role::Text
        }
        "attribute_declaration" => Role::Attribute,
        "template_declaration" => Role::Wrapper,
        "compound_statement" | "for_statement" | "friend_declaration" => Role::Local,
        "namespace_definition" => Role::Read(namespace),
        "struct_specifier" | "class_specifier" | "union_specifier" | "enum_specifier" => {
            Role::Read(record)
        }
        "alias_declaration" | "concept_definition" => Role::Read(alias),
        "enumerator" | "preproc_function_def" => Role::Defines(Kind::Value),
        "preproc_def" => Role::Read(constant),
        "function_definition" | "declaration" | "field_declaration" | "type_definition" => {
            Role::Read(declaration)
        }
        "preproc_include" => Role::Read(include),
        _ => Role::Other,
    }
}

/// An include guard is not worth a definition.
fn constant(walk: &mut Walk<'_>, node: Node<'_>) {
    let name = |node| field(node, "name").map(|name| walk.source(name));
    if field(node, "value").is_some() || name(node) != name(walk.parent()) {
        walk.define_named(Kind::Value, node);
    }
}

fn namespace(walk: &mut Walk<'_>, node: Node<'_>) {
    if let Some(name) = field(node, "name") {
        walk.define(Kind::Scope, parts(name).pop().unwrap_or(name), head_end(node));
    }
}

fn record(walk: &mut Walk<'_>, node: Node<'_>) {
    // In `typedef struct a { … } a`, one definition says it all.
    let is_named_twice = walk.parent().kind() == "type_definition"
        && field(node, "name").map(|name| (Kind::Type, walk.source(name))) == walk.holder();
    if field(node, "body").is_some() && !is_named_twice {
        walk.define_named(Kind::Type, node);
    }
}

fn alias(walk: &mut Walk<'_>, node: Node<'_>) {
    if let Some(name) = field(node, "name") {
        walk.define(Kind::Type, name, field(node, "type").unwrap_or(name).end_byte());
    }
}

fn declaration(walk: &mut Walk<'_>, node: Node<'_>) {
    let has_body = node.kind() == "function_definition";
    // Inside a function, `Lock guard(mutex);` looks like a prototype, and a looping macro like a function.
    if walk.is_local() && !(has_body && field(node, "type").is_some()) {
        return;
    }
    let shape = field(node, "type");
    for declarator in fields(node, "declarator") {
        let Declared { name, owner, is_function } = Declared::by(declarator);
        let word = walk.source(name);
        if listed("if else for while switch return", word) {
            continue;
        }
        let own_type =
            owner.map(|owner| walk.source(bare(owner))).or(walk.holder().map(|(_, name)| name));
        let kind = match node.kind() {
            "type_definition" => Kind::Type,
            _ if is_function && shape.is_none() && own_type == Some(word) => Kind::Constructor,
            _ if is_function => Kind::Function,
            // A macro before a namespace or a class, which the grammar took for a function's type.
            _ if has_body => continue,
            _ => Kind::Value,
        };
        let end = match declarator.kind() {
            "init_declarator" => head_end(declarator),
            _ => declarator.end_byte(),
        };
        match shape.filter(|shape| kind == Kind::Type && field(*shape, "body").is_some()) {
            // The body of a `typedef struct` comes before its name.
            Some(shape) => {
                if let Some(definition) = walk.define(kind, name, end) {
                    definition.signature.end = head_end(shape) as u32;
                }
            }
            None => walk.define_for(owner, kind, name, end),
        }
    }
}

struct Declared<'t> {
    name: Node<'t>,
    owner: Option<Node<'t>>,
    is_function: bool,
}

impl<'t> Declared<'t> {
    /// The layer next to the name decides: `*f()` is a function and `(*f)()` a pointer.
    fn by(declarator: Node<'t>) -> Self {
        let mut declared = Self { name: declarator, owner: None, is_function: false };
        loop {
            let node = declared.name;
            let inner = match node.kind() {
                "qualified_identifier" => {
                    // The grammar invents a `::` to get past a macro.
                    let is_real = !node.children(&mut node.walk()).any(|child| child.is_missing());
                    declared.owner = field(node, "scope").filter(|_| is_real);
                    field(node, "name")
                }
                "template_function" | "template_method" => field(node, "name"),
                "operator_cast" => {
                    declared.is_function = true;
                    node.child(0)
                }
                "parenthesized_declarator" => parts(node).pop(),
                "attributed_declarator" => node.named_child(0),
                kind if kind.ends_with("_declarator") => {
                    declared.is_function = kind == "function_declarator";
                    field(node, "declarator").or_else(|| parts(node).pop())
                }
                _ => None,
            };
            match inner {
                Some(inner) => declared.name = inner,
                None => return declared,
            }
        }
    }
}

fn include(walk: &mut Walk<'_>, node: Node<'_>) {
    if let Some(path) = field(node, "path") {
        walk.import(path);
    }
}

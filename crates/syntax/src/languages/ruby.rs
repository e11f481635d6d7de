//! Ruby.

use tree_sitter::Node;

use crate::walk::{Role, Walk, bare, field, head_end, parts};
use crate::{Kind, first_word};

pub(crate) fn role(kind: &str) -> Role {
    match kind {
        "comment" => Role::Comment,
        "string" | "bare_string" | "heredoc_body" | "regex" | "subshell" | "uninterpreted" => {
            Role::Text
        }
        "interpolation" => Role::Hole,
        // A module is included and called by its name.
        "class" | "module" => Role::Defines(Kind::Type),
        "method" | "singleton_method" => Role::Read(method),
        "alias" => Role::Defines(Kind::Function),
        "assignment" => Role::Read(assignment),
        "call" => Role::Read(call),
        "argument_list" => Role::Read(arguments),
        _ => Role::Other,
    }
}

fn method(walk: &mut Walk<'_>, node: Node<'_>) {
    let Some(name) = field(node, "name") else { return };
    let kind = if walk.source(name) == "initialize" { Kind::Constructor } else { Kind::Function };
    let owner = field(node, "object").filter(|object| object.kind() == "constant");
    walk.define_for(owner, kind, bare(name), head_end(node));
}

fn assignment(walk: &mut Walk<'_>, node: Node<'_>) {
    if let Some(left) = field(node, "left")
        && matches!(
            left.kind(),
            "constant" | "scope_resolution" | "global_variable" | "class_variable"
        )
    {
        walk.define(Kind::Value, bare(left), left.end_byte());
    }
}

fn is_visibility(word: &str) -> bool {
    matches!(word, "private" | "protected" | "public" | "private_class_method" | "module_function")
}

fn call(walk: &mut Walk<'_>, node: Node<'_>) {
    if field(node, "receiver").is_some() {
        return;
    }
    let arguments = || field(node, "arguments").map(parts).unwrap_or_default().into_iter();
    let symbols = || arguments().filter(|argument| argument.kind() == "simple_symbol");
    match first_word(walk.source(node)) {
        "require" | "require_relative" | "load" | "autoload" => {
            if let Some(path) = arguments().find(|argument| argument.kind() == "string") {
                walk.import(path);
            }
        }
        "attr_reader" | "attr_writer" | "attr_accessor" => {
            for name in symbols() {
                walk.define(Kind::Value, name, name.end_byte());
            }
        }
        "define_method" | "alias_method" | "scope" if walk.in_type() => {
            if let Some(name) = symbols().next() {
                walk.define(Kind::Function, name, name.end_byte());
            }
        }
        word if is_visibility(word) => walk.wrap(),
        _ => {}
    }
}

/// In `private def run`, the signature starts at `private`.
fn arguments(walk: &mut Walk<'_>, _: Node<'_>) {
    if is_visibility(first_word(walk.source(walk.parent()))) {
        walk.wrap();
    }
}

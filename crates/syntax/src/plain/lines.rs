//! Guesses what one line defines or imports. Prose has been blanked out of it.

use std::ops::Range;

use conclave_core::text::is_word;

use crate::{Kind, first_word, listed};

const MODIFIERS: &str = "abstract actual annotation async case companion data declare default expect \
    export extern external fileprivate final global implicit indirect infix inline inner internal \
    lateinit lazy local mutating open operator override partial private protected pub public readonly \
    required sealed static suspend unsafe value virtual weak";
const STATEMENTS: &str = "and assert await case catch defer delete do echo elif else elseif for foreach \
    guard if in lock match new not or print raise return switch synchronized then throw try unless \
    until using when while with yield";
const LONGEST_SIGNATURE: usize = 2000;

pub(super) struct Head {
    pub(super) kind: Kind,
    pub(super) name: Range<usize>,
    pub(super) owner: Option<Range<usize>>,
}

fn keyword_kind(word: &str) -> Option<Kind> {
    Some(match word {
        "fn" | "fun" | "func" | "function" | "Function" | "def" | "defp" | "defmacro" | "sub"
        | "proc" | "rpc" => Kind::Function,
        "class" | "struct" | "enum" | "interface" | "trait" | "protocol" | "object" | "record"
        | "union" | "type" | "typealias" | "actor" | "mixin" | "message" | "service"
        | "contract" | "module" | "defmodule" => Kind::Type,
        "namespace" | "impl" | "extension" => Kind::Scope,
        "const" | "let" | "val" | "var" => Kind::Value,
        _ => return None,
    })
}

pub(super) fn head(line: &str, is_local: bool) -> Option<Head> {
    let mut rest = line.strip_prefix("#define ").map_or(line, str::trim_start);
    let mut kind = (rest.len() < line.len()).then_some(Kind::Value);
    let mut is_modified = false;
    loop {
        let unmarked = rest.strip_prefix('@').unwrap_or(rest);
        let word = first_word(unmarked);
        let mut after = &unmarked[word.len()..];
        if listed("pub private", word) && after.starts_with('(') {
            after = after.split_once(')')?.1;
        }
        let next = after.trim_start_matches([' ', '\t', '*']);
        if next.len() == after.len() || !next.starts_with(|c| is_word(c) || "$@<(".contains(c)) {
            break;
        }
        match keyword_kind(word) {
            // The last of two keywords decides, as in `class func` and `const enum`.
            Some(found) if kind.is_none() || next.starts_with(is_word) => kind = Some(found),
            None if kind.is_none() && (listed(MODIFIERS, word) || unmarked.len() < rest.len()) => {
                is_modified |= word != "case";
            }
            _ => break,
        }
        rest = next;
    }
    let head = match kind {
        Some(kind) => named(kind, line, rest)?,
        None if is_local => return None,
        None => without_keyword(line, rest, is_modified)?,
    };
    (head.kind != Kind::Value || !is_local).then_some(head)
}

/// `rest` is the end of `line`, from the name or its type parameters or receiver.
fn named(mut kind: Kind, line: &str, mut rest: &str) -> Option<Head> {
    if rest.starts_with('<') {
        rest = rest.split_once("> ")?.1;
    } else if rest.starts_with('(') {
        rest = rest.split_once(") ")?.1;
    }
    let mut owner = None;
    loop {
        rest = rest.trim_start_matches('$');
        let start = line.len() - rest.len();
        // Shells allow a dash in a function's name.
        let in_name = |c| is_word(c) || (c == '-' && kind == Kind::Function);
        let length = rest.find(|c| !in_name(c)).unwrap_or(rest.len());
        if !rest.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            return None;
        }
        let (name, after) = (start..start + length, &rest[length..]);
        let member = after.strip_prefix("::").or_else(|| after.strip_prefix(['.', ':', '\\']));
        match member.filter(|member| kind != Kind::Value && member.starts_with(is_word)) {
            Some(member) => (owner, rest) = (Some(name), member),
            None => {
                let value = after.split_once('=').map_or("", |(_, value)| value.trim_start());
                let is_arrow =
                    value.contains("=>") && (value.starts_with('(') || value.starts_with("async"));
                if kind == Kind::Value && (is_arrow || first_word(value) == "function") {
                    kind = Kind::Function;
                } else if listed("__construct __init__", &line[name.clone()]) {
                    kind = Kind::Constructor;
                }
                return Some(Head { kind, name, owner });
            }
        }
    }
}

/// `int size(…) {`, `deploy() {`, `LIMIT=3` or `private int $count;`.
fn without_keyword(line: &str, rest: &str, is_modified: bool) -> Option<Head> {
    if listed(STATEMENTS, first_word(rest)) || !rest.starts_with(|c| is_word(c) || "$?".contains(c))
    {
        return None;
    }
    let (left, right) = rest.split_at(rest.find(['(', '=', ';']).unwrap_or(rest.len()));
    let left = left.trim_end();
    let last = left.rsplit([' ', '\t', '*', '&']).next()?;
    let has_type = last.len() < left.len();
    let from_name = &rest[left.len() - last.len()..];
    if !left.chars().all(|c| is_word(c) || " \t*&<>[],:?$-".contains(c)) {
        return None;
    }
    let kind = if right.starts_with('(') {
        let is_call = !has_type && (right.contains("=>") || right.contains("function"));
        let opens = line.ends_with('{') && right.matches('(').count() == right.matches(')').count();
        let is_typed =
            has_type && (!line.ends_with(';') || right.contains("=>")) && !left.contains(": ");
        (!is_call && (opens || is_typed) && !last.contains("->")).then_some(Kind::Function)?
    } else if right.starts_with('=') && first_word(right[1..].trim_start()) == "function" {
        Kind::Function
    } else {
        let is_shouted = !has_type && right.starts_with('=') && !last.contains(char::is_lowercase);
        ((is_modified && !right.is_empty() && !line.starts_with("export default")) || is_shouted)
            .then_some(Kind::Value)?
    };
    named(kind, line, from_name)
}

/// `code` runs from the start of the definition's line to the end of the file.
pub(super) fn signature_length(code: &str, head: &Head) -> usize {
    let rest = &code[head.name.end..];
    let rest = &rest[..rest.floor_char_boundary(LONGEST_SIGNATURE)];
    let (mut depth, mut end) = (0_usize, rest.find('\n').unwrap_or(rest.len()));
    for (at, c) in rest.char_indices() {
        // In `f = (a) => …` the parameters come after the sign.
        let is_assigned =
            c == '=' && head.kind == Kind::Function && !rest[..at].contains([')', '=']);
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            '{' | ';' | '\n' | '='
                if depth == 0 && !(is_assigned && has_parameters(&rest[at + 1..])) =>
            {
                end = at;
                break;
            }
            _ => {}
        }
    }
    head.name.end + rest[..end].trim_end().len()
}

fn has_parameters(value: &str) -> bool {
    let value = value.trim_start();
    value.starts_with('(') || listed("async function", first_word(value))
}

/// `written` is the same line with its strings and comments.
pub(super) fn import(line: &str, written: &str) -> Option<Range<usize>> {
    let keyword = first_word(line.strip_prefix('#').unwrap_or(line));
    let keywords =
        "import from use using require require_once require_relative include include_once source";
    let after = line.find(keyword)? + keyword.len();
    let opens = listed(keywords, keyword) && written[after..].starts_with([' ', '(', '"', '\'']);
    let start = if line.ends_with(" from") || (line.contains(" from ") && line.ends_with(" ;")) {
        line.rfind(" from")? + " from".len()
    } else if opens && !line[after..].trim_start().starts_with(['=', '{']) {
        after
    } else if line.starts_with(". ") {
        1
    } else {
        line.find("= require")? + "= require".len()
    };
    let rest = &written[start..];
    let statement = rest.split(';').next()?;
    let quoted = statement.split(" //").next()?.find(['"', '\'', '<']);
    let module = match quoted {
        Some(at) => &rest[at + 1..],
        None if rest.trim_start().starts_with('(') => return None,
        None => rest.trim_start().trim_start_matches("static ").trim_start_matches("function "),
    };
    let name = module.split(['"', '\'', '>', ';', ',', ' ', '\r']).next()?;
    let name = name.trim_end_matches(['{', '*', '.', ':', '\\']);
    let start = written.len() - module.len();
    (!name.is_empty()).then(|| start..start + name.len())
}

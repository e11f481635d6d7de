//! Globs and regular expressions. One that compiles but cannot mean what was meant is refused too.

use fancy_regex::{CompileError, Error, RegexBuilder};

use super::budget::Budget;
use super::problem::{pasted, quoted};
use super::values::{self, Parsed, mismatch};
use super::yaml::{Node, Value, Written};
use crate::change::MASK;
use crate::glob;

const LONGEST_GLOB: usize = 1024;
/// The mask would be read as a class of letters, and match what its author never meant.
const MASKED: &str =
    "holds what looks like a secret, which is masked before use; match its shape, not its value";
/// The compiler does not tell a pattern's size, so it is tried under each of these in turn.
const SIZE_LIMITS: [usize; 6] = [16 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20, 10 << 20];
/// A size limit holds for each piece between look-arounds, so a long pattern counts as several.
const PIECE_BYTES: usize = 64;

pub(super) fn glob(node: &Node, budget: &Budget) -> Parsed<String> {
    let wanted = "a path pattern in quotes, such as \"private/**\"";
    let Value::Text(text, written) = &node.value else { return Err(mismatch(node, wanted)) };
    budget.take_glob(node.at, text.len())?;
    if text.contains(MASK) {
        return Err(MASKED.into());
    }
    let is_number =
        text.starts_with(|next: char| next.is_ascii_digit()) && text.parse::<f64>().is_ok();
    if matches!(written, Written::Bare | Written::Cut)
        && (is_number || values::switch(node).is_ok())
    {
        return Err(mismatch(node, wanted));
    }
    let text = text.trim_end_matches('\n');
    if text.contains('\n') || (*written == Written::Folded && text.contains(' ')) {
        return Err("has a pattern that spans lines; start each with `- `, at one indent".into());
    }
    let (negation, path) = text.strip_prefix('!').map_or(("", text), |path| ("!", path));
    // Git would match nothing with `./a`, which can only mean the `a` at the root.
    let path = if path.starts_with("./") { &path[1..] } else { path };
    if let Some(cause) = pasted(path).or_else(|| misfire(path)) {
        return Err(format!("has the pattern {}, which {cause}", quoted(text)));
    }
    let pattern = format!("{negation}{path}");
    glob::check(&pattern).map_err(|cause| {
        format!("has the bad pattern {}: {cause}; mend it, or escape it with `\\`", quoted(text))
    })?;
    Ok(pattern)
}

/// Why the pattern would match nothing, or other files than its author has in mind.
fn misfire(path: &str) -> Option<&'static str> {
    let bare = without_escapes(path);
    let has_drive = matches!(path.as_bytes(), [_, b':', b'/' | b'\\', ..]);
    let cause = if path.trim().trim_matches('/').is_empty() {
        "names nothing; write \"**\" for every file"
    } else if path.len() > LONGEST_GLOB {
        "is past the limit of 1024 bytes; split it"
    } else if has_drive || path.starts_with("~/") || path.split('/').any(|part| part == "..") {
        "leaves the repository; write it from the repository's root"
    } else if bare.starts_with('^')
        || bare.ends_with('$')
        || bare.contains('|')
        || path.contains("\\.")
    {
        "looks like a regular expression; write a gitignore pattern, such as \"*.pem\""
    } else if bare.contains('\\') || path.contains(char::is_control) {
        "has a backslash; separate folders with `/`"
    } else if path.contains("//") || path.split('/').any(|part| part == ".") {
        "has an empty or `.` folder; remove it"
    } else if path.starts_with('#') {
        "is a comment to gitignore; write `\\#` for a name that starts with `#`"
    } else if path.starts_with(['-', '–', '—', '•']) {
        "starts with a dash; write `- ` with a space before each entry of a list"
    } else if path.starts_with([' ', '"', '\'', '`']) || path.ends_with(['"', '\'', '`']) {
        "has a stray space or quote at one end; remove it"
    } else if bare.matches('{').count() != bare.matches('}').count() {
        "has an unmatched brace; close it, or escape it with `\\`"
    } else if ["{,", ",}", ",,"].iter().any(|empty| bare.contains(empty)) {
        "has an empty alternative; write two patterns"
    } else if is_several(&bare) {
        "looks like several; list them as [\"a/**\", \"b/**\"], or escape the separator with `\\`"
    } else if is_quoted_list(path) {
        "has a path in brackets; to write a list, put the brackets outside the quotes"
    } else if path.split('/').any(is_bracketed_name) {
        "has brackets, and they match one character; for a name, write '\\[id\\]'"
    } else {
        return None;
    };
    Some(cause)
}

/// Leaves only the backslashes that are likelier to be Windows separators than escapes.
fn without_escapes(path: &str) -> String {
    " #![]{}(),;|^$"
        .chars()
        .fold(path.to_owned(), |path, next| path.replace(&format!("\\{next}"), "_"))
}

fn is_several(path: &str) -> bool {
    let mut depth = 0_usize;
    let separated = path.chars().any(|next| {
        match next {
            '{' | '[' => depth += 1,
            '}' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && matches!(next, ',' | ';')
    });
    let path = path.trim_end();
    separated
        || [", ", "/ ", "** ", " *.", " ."].iter().any(|seam| path.contains(seam))
        || path.split(' ').filter(|word| word.contains('*')).count() > 1
}

fn is_quoted_list(path: &str) -> bool {
    let inside = path.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    inside.is_some_and(|inside| inside.contains(['/', '.', ',']) && !inside.contains(']'))
}

/// Web frameworks name routes `[id]` or `[...slug]`, whereas people write a class in order: `[abc]`.
fn is_bracketed_name(part: &str) -> bool {
    let Some((name, rest)) = part.strip_prefix('[').and_then(|part| part.split_once(']')) else {
        return false;
    };
    let is_word = name.bytes().all(|next| next.is_ascii_alphabetic() || next == b'_');
    let stands_alone = rest.is_empty() || rest.starts_with('.');
    name.contains("...") || (is_word && stands_alone && !name.as_bytes().is_sorted())
}

pub(super) fn regex(node: &Node, budget: &Budget) -> Parsed<String> {
    let text = node.text().map(|text| text.trim_end_matches('\n')).filter(|text| !text.is_empty());
    let text = text.ok_or_else(|| mismatch(node, "a regular expression in single quotes"))?;
    if matches!(node.value, Value::Text(_, Written::Cut)) {
        return Err("ends at ` #`, which starts a comment; put it in single quotes".into());
    }
    if text.contains(['\u{7}', '\u{8}']) {
        return Err("has `\\b` or `\\a` in double quotes, where YAML makes it a control \
                    character; use single quotes"
            .into());
    }
    if text.starts_with(['“', '‘']) && text.ends_with(['”', '’']) {
        return Err("is in curly quotes; type straight ones instead".into());
    }
    if text.contains(MASK) {
        return Err(MASKED.into());
    }
    budget.take_regex(node.at)?;
    for limit in SIZE_LIMITS {
        budget.take_compiled(node.at, limit.saturating_mul(text.len().div_ceil(PIECE_BYTES)))?;
        match RegexBuilder::new(text).delegate_size_limit(limit).build() {
            Ok(_) => return Ok(text.to_owned()),
            Err(error) if is_too_large(&error) => {}
            Err(error) => {
                let cause = error.to_string();
                let cause: String = cause.lines().last().unwrap_or("").chars().take(120).collect();
                return Err(format!(
                    "is not a regular expression ({cause}); escape a literal character with `\\`"
                ));
            }
        }
    }
    Err("compiles past the limit of 10 MiB; use smaller counts".into())
}

fn is_too_large(error: &Error) -> bool {
    let Error::CompileError(error) = error else { return false };
    matches!(&**error, CompileError::InnerError(inner) if inner.size_limit().is_some())
}

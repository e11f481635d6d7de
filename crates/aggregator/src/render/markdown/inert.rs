//! Turns anyone's text into Markdown that only reads: no mention, link, image or HTML.
//!
//! The parser only finds the code. All of it is written out again in a form that every renderer
//! reads alike, so one that disagrees with the parser about the input is still safe.

use pulldown_cmark::{Event, Parser};

use crate::render::body::{Block, blocks};
use crate::render::visible::{printable, printable_lines};

/// Forges run or draw these instead of showing them.
const LIVE_LANGUAGES: [&str; 6] = ["suggestion", "mermaid", "math", "geojson", "topojson", "stl"];

/// Paragraphs, lists, emphasis and code survive.
pub(in crate::render) fn body(text: &str) -> String {
    let text = printable_lines(text);
    let parts = blocks(&text).into_iter().map(|block| match block {
        Block::Prose(text) => prose(text),
        Block::Code { language, text } => fenced(&text, &language),
    });
    parts.collect::<Vec<_>>().join("\n\n")
}

/// One line, in which only `code` keeps its meaning.
pub(in crate::render) fn inline(text: &str) -> String {
    let words: Vec<_> = text.split([' ', '\t', '\n']).filter(|word| !word.is_empty()).collect();
    around_code(&printable(&words.join(" ")), false)
}

pub(in crate::render) fn code(text: &str) -> String {
    let (text, ticks) = delimit(&printable(text), 1);
    let is_tight = text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']);
    let pad = if is_tight { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// As `inline`, for a table. Renderers disagree about a bar in a code span, so none is left.
pub(in crate::render) fn cell(text: &str) -> String {
    if !text.contains('|') {
        return inline(text);
    }
    let mut escaped = String::new();
    escape(&printable(&text.replace('\n', " ")), false, &mut escaped);
    escaped.replace("\\|", "&#124;")
}

/// As `code`, for a table.
pub(in crate::render) fn code_cell(text: &str) -> String {
    if text.contains('|') { cell(text) } else { code(text) }
}

/// A block that must start at the margin.
pub(in crate::render) fn fenced(text: &str, language: &str) -> String {
    let (text, fence) = delimit(&printable_lines(text), 3);
    let language = language.to_ascii_lowercase();
    let is_name = language.chars().all(|next| next.is_ascii_alphanumeric() || "+#".contains(next));
    let language = if is_name && !LIVE_LANGUAGES.contains(&&*language) { &language } else { "" };
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// A block that GitHub can apply. `None` if `code` could not stand in it unchanged.
pub(in crate::render) fn suggestion(code: &str) -> Option<String> {
    let (text, fence) = delimit(&printable_lines(code), 3);
    let ending = if text.is_empty() { "" } else { "\n" };
    (text == code).then(|| format!("{fence}suggestion\n{text}{ending}{fence}"))
}

/// The text, and a run of backticks that it cannot close.
fn delimit(text: &str, least: usize) -> (String, String) {
    // Renderers stop counting in very long runs.
    let text = text.replace(&"`".repeat(32), &format!("{}…", "`".repeat(31)));
    let longest = text.split(|next| next != '`').map(str::len).max().unwrap_or(0);
    (text, "`".repeat(least.max(longest + 1)))
}

fn prose(text: &str) -> String {
    let escaped = around_code(text, true);
    let lines = escaped.lines().map(|line| {
        let text = line.trim();
        // Deeper indentation could make a code block, in which the escapes would show.
        let indent = " ".repeat((line.len() - line.trim_start().len()).min(3));
        // Such a line would turn the one above into a heading or a table.
        let is_underline = text.trim_matches(['-', '=', ':', ' ', '\t', '*', '+']).is_empty();
        match text {
            "" => String::new(),
            _ if is_underline => {
                format!("{indent}{}", text.replace('-', "\\-").replace('=', "\\="))
            }
            _ => format!("{indent}{text}"),
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn around_code(text: &str, emphasis: bool) -> String {
    let mut out = String::with_capacity(text.len());
    let mut done = 0;
    for (event, range) in Parser::new(text).into_offset_iter() {
        if let (Event::Code(span), Some(before)) = (event, text.get(done..range.start)) {
            escape(before, emphasis, &mut out);
            if out.ends_with('`') {
                out.push(' ');
            }
            out.push_str(&code(&span));
            done = range.end;
        }
    }
    escape(text.get(done..).unwrap_or(""), emphasis, &mut out);
    out
}

fn escape(text: &str, emphasis: bool, out: &mut String) {
    for (start, next) in text.char_indices() {
        let (before, after) = (&text[..start], &text[start + next.len_utf8()..]);
        let needs_backslash = match next {
            '\\' | '`' | '[' | '|' | '~' | '$' => true,
            '*' => !emphasis,
            '_' => {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            }
            '#' => !before.ends_with(char::is_alphanumeric),
            // A bare address becomes a link, and would swallow the backtick that opens a span.
            ':' => after.starts_with("//"),
            '.' => before.ends_with("www"),
            _ => false,
        };
        if needs_backslash {
            out.push('\\');
        }
        match next {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            _ => out.push(next),
        }
        if starts_a_reference(before, next, after) {
            out.push_str("&#8203;");
        }
    }
}

/// Forges find mentions, issues and Gitea's `[[image.png]]` after unescaping, so only a zero-width
/// space after `next` breaks one.
fn starts_a_reference(before: &str, next: char, after: &str) -> bool {
    let follows = |words: &[&str]| {
        let end = |word: &str| before.get(before.len().saturating_sub(word.len())..);
        words.iter().any(|word| end(word).is_some_and(|end| end.eq_ignore_ascii_case(word)))
    };
    let is_numbered = after.starts_with(|next: char| next.is_ascii_digit());
    match next {
        '@' => true,
        '[' => after.starts_with('['),
        '#' | '!' => is_numbered,
        '-' => is_numbered && follows(&["gh"]),
        '/' => is_numbered && follows(&["/issues", "/pull", "/pulls", "/discussions"]),
        _ => false,
    }
}

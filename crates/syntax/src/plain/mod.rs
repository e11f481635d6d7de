//! Outlines a file with no grammar, by common keywords, braces and indentation.

mod lines;
mod prose;

use std::ops::Range;

use crate::language::language;
use crate::{Definition, Kind, Outline, first_word, listed, narrow};

/// A longer line is minified, or data.
const LONGEST_LINE: usize = 1000;

/// A definition whose end has not been seen yet.
struct Open {
    index: usize,
    indent: usize,
    braces: usize,
}

pub(crate) fn outline(path: &str, text: &str) -> Outline {
    let prose = prose::find(language(path), text);
    let code = without(&prose, text);
    let mut outline =
        Outline { prose: prose.into_iter().map(narrow).collect(), ..Outline::default() };
    let mut open: Vec<Open> = Vec::new();
    let (mut offset, mut braces, mut last_line) = (0, 0_usize, 0);
    // Where the comments and attributes above this line start, and whether there is a comment.
    let mut preamble: Option<(u32, bool)> = None;

    for (number, (masked, written)) in (1..).zip(code.split('\n').zip(text.split('\n'))) {
        let line = masked.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let start = offset + masked.len() - line.len();
        let indent = masked.trim_start_matches('\u{feff}').len().saturating_sub(line.len());
        let line = line.trim_end();
        offset += masked.len() + 1;
        if line.is_empty() {
            let is_comment = written.trim_start().starts_with(|c| !"\"'`".contains(c))
                && !written.starts_with("#!");
            preamble = is_comment.then(|| (preamble.map_or(number, |(first, _)| first), true));
            continue;
        }

        let carries_on =
            line.starts_with(['{', '}', ')', ']']) || listed("end where", first_word(line));
        let is_over = |last: &mut Open| {
            braces <= last.braces
                && (indent < last.indent || (indent == last.indent && !carries_on))
        };
        while let Some(ended) = open.pop_if(is_over) {
            outline.definitions[ended.index].last_line = last_line;
        }

        let shift = |range: Range<usize>| narrow(start + range.start..start + range.end);
        let holder = open.last().map(|last| last.index);
        let holder_kind = holder.map(|index| outline.definitions[index].kind);
        let is_local = holder_kind.is_some_and(|kind| !matches!(kind, Kind::Type | Kind::Scope));
        let mut defines = false;
        if written.len() <= LONGEST_LINE {
            let import = lines::import(line, &text[start..offset - 1]);
            if let Some(module) = import {
                outline.imports.push(shift(module));
            } else if let Some(head) = lines::head(line, is_local) {
                let (first_line, documented) = preamble.unwrap_or((number, false));
                let length = lines::signature_length(&code[start..], &head);
                open.push(Open { index: outline.definitions.len(), indent, braces });
                outline.definitions.push(Definition {
                    kind: head.kind,
                    name: shift(head.name),
                    owner: head.owner.map(shift),
                    signature: shift(0..length),
                    first_line,
                    last_line: number,
                    parent: holder.map(|index| index as u32),
                    documented,
                });
                defines = true;
            }
        }
        let is_attribute = !defines && (line.starts_with('@') || line.starts_with("#["));
        preamble = is_attribute.then(|| preamble.unwrap_or((number, false)));
        braces = (braces + line.matches('{').count()).saturating_sub(line.matches('}').count());
        last_line = number;
    }
    for unended in open {
        outline.definitions[unended.index].last_line = last_line;
    }
    outline
}

/// `text` with a space for each byte of prose, but for line breaks.
fn without(prose: &[Range<usize>], text: &str) -> String {
    let mut code = String::with_capacity(text.len());
    for range in prose {
        code.push_str(&text[code.len()..range.start]);
        code.extend(text[range.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
    }
    code.push_str(&text[code.len()..]);
    code
}

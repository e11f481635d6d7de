//! Outlines source files, with tree-sitter where there is a grammar and as plain text elsewhere. No I/O.

mod grammar;
mod indentation;
mod keywords;
mod language;
mod languages;
mod plain;
#[cfg(test)]
mod tests;
mod validity;
mod walk;

use std::ops::Range;

use conclave_core::text::is_word;
use serde::{Deserialize, Serialize};

use crate::grammar::Grammar;
pub use crate::keywords::is_keyword;
pub use crate::language::same_family;
pub use crate::validity::still_parses;

/// Outlines are cached under this number: raise it whenever the same text would be outlined differently.
pub const VERSION: u32 = 2;

/// Positions alone, so that it can be cached without holding any code. Ranges are of bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    /// In the file's order, an outer one before those inside it.
    pub definitions: Vec<Definition>,
    /// The module or path that each import names, without quotes or brackets.
    pub imports: Vec<Range<u32>>,
    /// Comments and the literal parts of strings, in order. A name in them is no reference.
    pub prose: Vec<Range<u32>>,
    /// Whether a grammar read it.
    pub parsed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Definition {
    pub kind: Kind,
    /// The bare name.
    pub name: Range<u32>,
    /// The type that it is declared for, where it stands outside it: Go's receiver, C++'s `Type::`.
    pub owner: Option<Range<u32>>,
    /// From its first token to its body.
    pub signature: Range<u32>,
    /// Counted from 1, with its attributes and the comment above it.
    pub first_line: u32,
    pub last_line: u32,
    /// The index of the definition that holds it.
    pub parent: Option<u32>,
    pub documented: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Function,
    /// Has the name of its type, or is called by that name.
    Constructor,
    Type,
    /// A constant, a global, a field, a property or a macro.
    Value,
    /// Holds definitions but is not used by its own name: a namespace, an `impl` block.
    Scope,
}

/// Never fails: a file that does not parse, or is huge or minified, is outlined as plain text.
pub fn outline(path: &str, text: &str) -> Outline {
    if u32::try_from(text.len()).is_err() || !language::is_code(path, text) {
        return Outline::default();
    }
    let walked = Grammar::of(path, text)
        .and_then(|grammar| Some(walk::walk(grammar, &grammar.parse(text)?, text)));
    match walked {
        Some((outline, misread)) if misread <= text.len() / 2 => outline,
        // One stray brace can wrap a whole file of sound definitions in an error.
        Some((outline, _)) => {
            let plain = plain::outline(path, text);
            if outline.landmarks() > plain.landmarks() { outline } else { plain }
        }
        None => plain::outline(path, text),
    }
}

impl Outline {
    fn landmarks(&self) -> usize {
        self.definitions.iter().filter(|definition| definition.kind != Kind::Value).count()
    }
}

/// `outline` takes no text whose offsets would not fit.
fn narrow(range: Range<usize>) -> Range<u32> {
    range.start as u32..range.end as u32
}

/// The identifier that `text` opens with; empty if there is none.
fn first_word(text: &str) -> &str {
    &text[..text.find(|c| !is_word(c)).unwrap_or(text.len())]
}

/// Whether `word` is in a list with spaces between its words.
fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

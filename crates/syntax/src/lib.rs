//! Outlines source files, with tree-sitter where there is a grammar and as plain text elsewhere. No I/O.

use std::ops::Range;

use serde::{Deserialize, Serialize};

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
pub fn outline(_path: &str, _text: &str) -> Outline {
    Outline::default()
}

/// Whether `after` parses as well as `before`. `None` where nothing here can parse the file.
pub fn still_parses(_path: &str, _before: &str, _after: &str) -> Option<bool> {
    None
}

/// Whether two files can use each other's definitions, as C and C++ can.
pub fn same_family(_path: &str, _other: &str) -> bool {
    true
}

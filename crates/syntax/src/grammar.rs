//! Picks a file's grammar, and parses within a budget.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::OnceLock;

use conclave_core::paths::extension;
use tree_sitter::{Language, ParseOptions, ParseState, Parser, Tree};

use crate::language::language;
use crate::languages::{c, c_sharp, go, java, javascript, macros, python, ruby, rust};
use crate::walk::Role;
use crate::{first_word, listed};

const MOST_BYTES: usize = 1 << 20;
/// A file whose lines are longer than this on average is minified, or data.
const MOST_BYTES_A_LINE: usize = 1000;
/// The parser reports progress every hundred steps. Sound code takes about one step a byte.
const BYTES_A_REPORT: usize = 20;
const SPARE_REPORTS: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grammar {
    Rust,
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Go,
    Java,
    CSharp,
    Ruby,
    C,
    Cpp,
}

const GRAMMARS: usize = Grammar::Cpp as usize + 1;

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

impl Grammar {
    pub(crate) fn of(path: &str, text: &str) -> Option<Self> {
        Some(match language(path)? {
            "Rust" => Self::Rust,
            "Python" => Self::Python,
            "JavaScript" => Self::JavaScript,
            "TypeScript" if extension(path) == "tsx" => Self::Tsx,
            "TypeScript" => Self::TypeScript,
            "Go" => Self::Go,
            "Java" => Self::Java,
            "C#" => Self::CSharp,
            "Ruby" => Self::Ruby,
            "C" if extension(path) == "h" => return Self::of_header(text),
            "C" => Self::C,
            "C++" => Self::Cpp,
            _ => return None,
        })
    }

    /// C++'s grammar reads nearly all C, so any sign of C++ decides. Objective-C has no grammar here.
    fn of_header(text: &str) -> Option<Self> {
        let mut grammar = Self::C;
        for line in text.lines().map(str::trim_start) {
            if line.starts_with("@interface") || line.starts_with("@protocol") {
                return None;
            }
            let signs = "class namespace template using public private virtual constexpr";
            let is_comment = line.starts_with(['*', '/']);
            if listed(signs, first_word(line))
                || (!is_comment && (line.contains("::") || line.contains("enum class")))
                || (line.contains('&') && line.contains("const ") && line.contains('('))
            {
                grammar = Self::Cpp;
            }
        }
        Some(grammar)
    }

    /// `None` for a huge or minified text, or one that confuses the parser for too long.
    pub(crate) fn parse(self, text: &str) -> Option<Tree> {
        if text.len() > MOST_BYTES || text.len() > (text.lines().count() + 10) * MOST_BYTES_A_LINE {
            return None;
        }
        let bytes = match self {
            Self::C | Self::Cpp => Cow::Owned(macros::blanked(text)),
            _ => Cow::Borrowed(text.as_bytes()),
        };
        // Steps rather than time, so that every machine gives the same outline.
        let mut reports = 0..SPARE_REPORTS + text.len() / BYTES_A_REPORT;
        let mut progress = |_: &ParseState| match reports.next() {
            Some(_) => ControlFlow::Continue(()),
            None => ControlFlow::Break(()),
        };
        PARSER.with_borrow_mut(|parser| {
            // This also drops whatever an abandoned parse left behind.
            parser.set_language(&self.language()).ok()?;
            let options = ParseOptions::new().progress_callback(&mut progress);
            let mut read = |at: usize, _| bytes.get(at..).unwrap_or_default();
            parser.parse_with_options(&mut read, None, Some(options))
        })
    }

    /// By the id of a kind of node.
    pub(crate) fn roles(self) -> &'static [Role] {
        static ROLES: [OnceLock<Vec<Role>>; GRAMMARS] = [const { OnceLock::new() }; GRAMMARS];
        ROLES[self as usize].get_or_init(|| {
            let role = match self {
                Self::Rust => rust::role,
                Self::Python => python::role,
                Self::JavaScript | Self::TypeScript | Self::Tsx => javascript::role,
                Self::Go => go::role,
                Self::Java => java::role,
                Self::CSharp => c_sharp::role,
                Self::Ruby => ruby::role,
                Self::C | Self::Cpp => c::role,
            };
            let language = self.language();
            let kind =
                |id| language.node_kind_for_id(id).filter(|_| language.node_kind_is_named(id));
            (0..language.node_kind_count() as u16)
                .map(|id| kind(id).map_or(Role::Other, role))
                .collect()
        })
    }

    fn language(self) -> Language {
        Language::new(match self {
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::CSharp => tree_sitter_c_sharp::LANGUAGE,
            Self::Ruby => tree_sitter_ruby::LANGUAGE,
            Self::C => tree_sitter_c::LANGUAGE,
            Self::Cpp => tree_sitter_cpp::LANGUAGE,
        })
    }
}

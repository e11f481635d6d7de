//! A definition as other files see it.

use conclave_core::paths::folder;
use conclave_syntax::{Definition, Kind};

use super::languages::{are_twins, is_header, is_index, is_under, stem};
use super::names::{has_word, is_capitalised, words};
use super::source::Source;

const MOST_DEFINITIONS: usize = 5000;
const CONSTRUCTORS: [&str; 4] = ["__init__", "constructor", "initialize", "__construct"];

#[derive(Clone, Copy)]
pub(super) struct Symbol<'s> {
    pub(super) source: &'s Source<'s>,
    pub(super) definition: &'s Definition,
    /// The word by which it is used. A constructor's is its type's name.
    pub(super) name: &'s str,
    pub(super) owner: Option<&'s str>,
    pub(super) is_constructor: bool,
}

impl<'s> Symbol<'s> {
    /// `None` for a scope, and for what is local to a function.
    pub(super) fn new(source: &'s Source<'s>, definition: &'s Definition) -> Option<Self> {
        let mut outer = source.lineage(definition).skip(1);
        // C has no local functions, so one that seems so follows a brace that was misread.
        let may_be_local = source.language != "C" || definition.kind != Kind::Function;
        let is_local =
            may_be_local && outer.any(|it| matches!(it.kind, Kind::Function | Kind::Constructor));
        let (name, owner) = (source.name(definition), source.owner(definition));
        if is_local || definition.kind == Kind::Scope || name.is_empty() {
            return None;
        }
        let is_constructor = definition.kind == Kind::Constructor
            || (owner.is_some() && (CONSTRUCTORS.contains(&name) || owner == Some(name)));
        let (name, owner) =
            if is_constructor { (owner.unwrap_or(name), None) } else { (name, owner) };
        Some(Self { source, definition, name, owner, is_constructor })
    }

    pub(super) fn all(source: &'s Source<'s>) -> impl Iterator<Item = Self> {
        source
            .definitions()
            .iter()
            .take(MOST_DEFINITIONS)
            .filter_map(|definition| Self::new(source, definition))
    }

    pub(super) fn path(&self) -> &'s str {
        self.source.path()
    }

    pub(super) fn is(&self, other: &Symbol<'_>) -> bool {
        std::ptr::eq(self.definition, other.definition)
    }

    pub(super) fn is_function(&self) -> bool {
        matches!(self.definition.kind, Kind::Function | Kind::Constructor)
    }

    /// As in `Cart.total`.
    pub(super) fn full_name(&self) -> String {
        let name = self.source.file.slice(&self.definition.name);
        match self.source.owner(self.definition) {
            Some(owner) => format!("{owner}.{name}"),
            None => name.to_owned(),
        }
    }

    /// On one line, the same however it is wrapped.
    pub(super) fn signature(&self) -> String {
        let words: Vec<_> = self.written().split_whitespace().collect();
        let line = words.join(" ").replace("( ", "(").replace(", )", ")").replace(" )", ")");
        line.trim_end_matches([' ', '{', ':', ';', '=', ',']).to_owned()
    }

    fn written(&self) -> &'s str {
        self.source.file.slice(&self.definition.signature)
    }

    pub(super) fn arity(&self) -> Option<usize> {
        self.source.arity(self.definition.name.end as usize)
    }

    /// A function with no body: a prototype, or a member of an interface.
    pub(super) fn is_declaration(&self) -> bool {
        let rest = self.source.file.text.get(self.definition.signature.end as usize..);
        self.is_function()
            && (self.written().ends_with(';') || rest.is_some_and(|it| it.starts_with(';')))
    }

    /// In C, a prototype or a macro with a function's name speaks for it and is no other function.
    pub(super) fn is_proxy(&self) -> bool {
        self.source.language == "C" && (self.is_declaration() || self.written().starts_with('#'))
    }

    /// What a type extends or implements.
    pub(super) fn bases(&self) -> impl Iterator<Item = &'s str> + use<'s> {
        let Definition { kind, name, signature, .. } = self.definition;
        let rest = if *kind == Kind::Type {
            self.source.file.slice(&(name.end..signature.end))
        } else {
            ""
        };
        let mut depth = 0;
        let is_outermost = move |piece: &&str| {
            let is_outermost = depth == 0;
            depth +=
                i32::from(piece.ends_with(['<', '['])) - i32::from(piece.ends_with(['>', ']']));
            is_outermost
        };
        // Ruby's `<` opens no list of parameters.
        let pieces =
            rest.trim_start().trim_start_matches("< ").split_inclusive(['<', '>', '[', ']']);
        pieces
            .filter(is_outermost)
            .flat_map(words)
            .map(|(_, word)| word)
            .filter(|it| is_capitalised(it))
    }

    /// Whether its type's heading names `other`, as it does what it extends or implements.
    pub(super) fn inherits(&self, other: &str) -> bool {
        let parent = self.source.parent(self.definition);
        self.owner != Some(other)
            && parent.is_some_and(|it| has_word(self.source.file.slice(&it.signature), other))
    }

    /// Says whether the file at a path may use it.
    pub(super) fn visibility(&self) -> impl Fn(&str) -> bool + use<'s> {
        let (home, reach) = (self.path(), self.reach());
        move |path| match reach {
            _ if home == path => true,
            Reach::File => are_twins(home, path),
            Reach::Folder => folder(home) == folder(path),
            Reach::Submodules if is_index(home) => is_under(path, folder(home)),
            Reach::Submodules => is_under(path, home.trim_end_matches(".rs")),
            Reach::Parts => stem(path).split('.').next() == stem(home).split('.').next(),
            Reach::Everywhere => true,
        }
    }

    pub(super) fn is_public(&self) -> bool {
        self.reach() == Reach::Everywhere
    }

    /// Whether no other file can use it.
    pub(super) fn is_private(&self) -> bool {
        self.reach() == Reach::File
    }

    fn reach(&self) -> Reach {
        let source = self.source;
        let name = self.definition.name.start as usize;
        let first = source.span(&source.heading(self.definition)).start;
        let modifiers = source.file.text.get(first..name).unwrap_or_default();
        let has = |word| has_word(modifiers, word);
        let parent = source.parent(self.definition).map(|it| source.file.slice(&it.signature));
        let in_trait =
            parent.is_some_and(|it| ["trait", "for", "enum"].iter().any(|word| has_word(it, word)));
        match source.language {
            "Go" if !is_capitalised(self.name) => Reach::Folder,
            "Rust" if !has("pub") && !in_trait && !has("macro_rules") => Reach::Submodules,
            "C" if !is_header(self.path())
                && self.owner.is_none()
                && (has("static") || has("define")) =>
            {
                Reach::File
            }
            "C#" if has("private") => Reach::Parts,
            _ if has("private") || modifiers.ends_with('#') => Reach::File,
            _ => Reach::Everywhere,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    File,
    /// The files of a partial class.
    Parts,
    Folder,
    Submodules,
    Everywhere,
}

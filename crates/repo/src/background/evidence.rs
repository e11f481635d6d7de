//! Weighs whether a name means a definition. There is no type checker, so it goes by evidence.

use std::cmp::Reverse;

use conclave_core::paths::{file_name, folder};
use conclave_syntax::{Kind, same_family};
use memchr::memmem;

use super::imports::Import;
use super::languages::{Scoping, distance, has_implicit_receiver, is_under, module_name, scoping};
use super::names::{has_word, is_capitalised, is_named_after};
use super::site::{Qualifier, Site};
use super::source::Source;
use super::symbol::Symbol;
use super::ties::{Tie, tie, tie_of};
use super::tree::Module;

/// What evidence and a name's distinction must add up to. No name is enough by itself.
const ENOUGH: i32 = 4;
const CERTAIN: i32 = 10;

/// Of two definitions with the name, the one with the greater is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Sureness {
    pub(super) points: i32,
    pub(super) tie: Tie,
    nearness: Reverse<usize>,
}

impl Sureness {
    pub(super) fn is_enough(self, distinction: i32) -> bool {
        self.points + distinction >= ENOUGH
    }

    /// Whether it would do even for a name such as `get`.
    pub(super) fn is_firm(self) -> bool {
        self.is_enough(0)
    }

    /// By more than being nearer.
    pub(super) fn beats(self, other: Self) -> bool {
        (self.points, self.tie) > (other.points, other.tie)
    }
}

/// What one file knows of one definition.
pub(super) struct Bond<'s> {
    user: &'s Source<'s>,
    pub(super) symbol: Symbol<'s>,
    tie: Tie,
    /// The user's lines that hold the owner's name, even within another, as in `NewCart`.
    owner_lines: Vec<&'s str>,
    /// The types that inherit from its owner.
    heirs: Vec<&'s str>,
    is_home: bool,
}

impl<'s> Bond<'s> {
    /// `None` where the file cannot use it.
    pub(super) fn new(
        user: &'s Source<'s>,
        symbol: Symbol<'s>,
        heirs: Vec<&'s str>,
    ) -> Option<Self> {
        if !same_family(user.path(), symbol.path()) || !symbol.visibility()(user.path()) {
            return None;
        }
        let is_home = user.path() == symbol.path();
        let owner_lines = (symbol.owner.filter(|owner| !owner.is_empty()).into_iter())
            .flat_map(|owner| memmem::find_iter(user.file.text.as_bytes(), owner))
            .take(40)
            .map(|at| user.line(user.line_of(at)))
            .collect();
        let tie = if is_home { Tie::Direct } else { tie(user, symbol.source) };
        Some(Self { user, symbol, tie, owner_lines, heirs, is_home })
    }

    pub(super) fn sureness(&self, site: &Site<'_>) -> Option<Sureness> {
        let points = match self.symbol.owner {
            Some(owner) => self.member(site, owner)?,
            None => self.free(site)?,
        };
        let nearness = Reverse(distance(self.user.path(), self.symbol.path()));
        Some(Sureness { points, tie: self.tie, nearness })
    }

    /// How the import that brings `name` in leads to the definition, if any brings it in.
    fn import_of(&self, name: &str) -> Option<Tie> {
        let binding = self.user.imports.iter().filter(|import| import.binds(name));
        binding.map(|import| tie_of(import, self.symbol.source)).max()
    }

    fn free(&self, site: &Site<'_>) -> Option<i32> {
        let (user, home) = (self.user, self.symbol.source);
        let is_script = home.language == "JavaScript"
            && home.imports.is_empty()
            && user.imports.is_empty()
            && !has_word(&home.file.text, "export");
        let scoping = if is_script { Scoping::Global } else { scoping(user.language) };
        let is_scope = |name| {
            name == module_name(home.path())
                || home.namespace.as_ref().is_some_and(|it| has_word(it, name))
                || home.lineage(self.symbol.definition).skip(1).any(|it| home.name(it) == name)
        };
        match site.qualifier {
            Qualifier::None | Qualifier::Path("") => self.unqualified(site, scoping),
            Qualifier::Path("crate" | "super") => Some(if self.tie == Tie::None { 2 } else { 6 }),
            Qualifier::Path(name) if is_scope(name) => {
                (self.import_of(name) != Some(Tie::None)).then_some(6)
            }
            // No path need tell a crate's name, by which its own tests and programs know it.
            Qualifier::Path(name) if self.may_be_its_crate(name) => {
                Some(if is_under(user.path(), folder(folder(home.path()))) { 3 } else { 1 })
            }
            Qualifier::Receiver(name) if scoping != Scoping::Imported && is_scope(name) => {
                (user.language != "Go" || self.tie != Tie::None).then_some(6)
            }
            Qualifier::Receiver(name) | Qualifier::Path(name) => match self.import_of(name)? {
                // What was imported by name is not the module, unless it has the module's name.
                _ if Symbol::all(home).any(|it| it.name == name && it.owner.is_none()) => None,
                Tie::None => None,
                Tie::Indirect => Some(5),
                _ => Some(8),
            },
            // Ruby's functions are methods of everything.
            Qualifier::Own => (user.language == "Ruby").then_some(1),
        }
    }

    fn may_be_its_crate(&self, name: &str) -> bool {
        file_name(self.symbol.path()) == "lib.rs"
            && !self.is_home
            && !is_capitalised(name)
            && !has_word("std core alloc self", name)
            && self.import_of(name).is_none()
    }

    fn unqualified(&self, site: &Site<'_>, scoping: Scoping) -> Option<i32> {
        let is_variable = !site.is_call()
            && !is_capitalised(site.name)
            && (self.user.language != "Ruby" || site.after.starts_with(" = "));
        let doubt = if is_variable { 6 } else { 0 };
        if self.is_home {
            return Some(CERTAIN - doubt);
        }
        match self.import_of(site.name) {
            Some(Tie::Direct) if self.user.language != "Go" => return Some(9),
            Some(Tie::Indirect) => return Some(7),
            // Another module may pass it on, but one of the same name has its own.
            Some(_) if scoping == Scoping::Imported => {
                let binding = self.user.imports.iter().filter(|import| import.binds(site.name));
                let names = [site.name, module_name(self.symbol.path())];
                let is_namesake = |it: &Module<'_>| matches!(it, Module::File(file) if names.contains(&module_name(file)));
                return (!binding.flat_map(|import| &import.modules).any(is_namesake)).then_some(1);
            }
            Some(_) => return None,
            None => {}
        }
        let is_beside = folder(self.user.path()) == folder(self.symbol.path());
        let points = match (scoping, self.tie) {
            (Scoping::Imported, _) => {
                let wildcards = self.user.imports.iter().filter(|import| import.is_wildcard);
                match wildcards.map(|import| tie_of(import, self.symbol.source)).max() {
                    _ if site.after.starts_with("!") => 2,
                    Some(Tie::Direct) => 7,
                    Some(_) => 1,
                    None => return None,
                }
            }
            _ if self.user.language == "Go" && !is_beside => return None,
            (_, Tie::Direct | Tie::Package) => 8,
            (Scoping::Packaged, _) => 1,
            _ => 2 + i32::from(is_beside),
        };
        Some(points - doubt)
    }

    fn member(&self, site: &Site<'_>, owner: &str) -> Option<i32> {
        let user = self.user;
        let is_tied = self.tie != Tie::None;
        // Only its own package can hand out a value of an unexported type.
        if user.language == "Go" && !is_tied && !is_capitalised(owner) {
            return None;
        }
        let is_foreign =
            self.import_of(owner) == Some(Tie::None) && scoping(user.language) != Scoping::Imported;
        let is_mentioned = !is_foreign && self.owner_lines.iter().any(|it| has_word(it, owner));
        let acquaintance = i32::from(is_tied) + i32::from(is_mentioned);
        let receiver = match site.qualifier {
            Qualifier::None if !has_implicit_receiver(user.language) => {
                return self.import_of(site.name).filter(|tie| *tie != Tie::None).map(|_| 3);
            }
            Qualifier::None if self.import_of(site.name) == Some(Tie::Direct) => return Some(9),
            Qualifier::None | Qualifier::Own => return self.inherited(site, owner),
            Qualifier::Receiver(name) | Qualifier::Path(name)
                if name == owner && is_capitalised(name) =>
            {
                return is_mentioned.then_some(5 + acquaintance);
            }
            Qualifier::Receiver(name) | Qualifier::Path(name) if self.heirs.contains(&name) => {
                return Some(4);
            }
            Qualifier::Path(_) => return None,
            Qualifier::Receiver(name) => name,
        };
        let is_library = |import: &Import<'_>| import.modules.is_empty() && import.binds(receiver);
        match self.import_of(receiver) {
            Some(_) if user.language == "Go" => return None,
            Some(Tie::None) if user.imports.iter().any(is_library) => return None,
            Some(Tie::None) => {}
            // An instance that its module exports.
            Some(_) if !is_capitalised(receiver) => return Some(4 + acquaintance),
            _ => {}
        }
        let is_type = is_capitalised(receiver) && receiver.contains(char::is_lowercase);
        if is_type && !matches!(user.language, "Go" | "C#") {
            // It may be an heir that has not been read.
            return (site.is_call() && !self.is_home).then_some(1);
        }
        let is_declared =
            !is_foreign && self.owner_lines.iter().any(|it| declares(it, receiver, owner));
        let likeness = match (is_declared, is_named_after(receiver, owner)) {
            (true, _) => 5,
            (_, true) => 2,
            _ if self.heirs.iter().any(|heir| is_named_after(receiver, heir)) => 1,
            _ => 0,
        };
        let is_field = self.symbol.definition.kind == Kind::Value;
        let doubt = match (is_field, site.is_call()) {
            (true, true) => 3,
            // A field's name is seldom its alone.
            (true, false) => 1,
            (false, is_call) => i32::from(!is_call && !matches!(user.language, "Ruby" | "Python")),
        };
        Some(1 + likeness + acquaintance - doubt)
    }

    /// For a use with no receiver but the object itself.
    fn inherited(&self, site: &Site<'_>, owner: &str) -> Option<i32> {
        let user = self.user;
        let is_variable = site.qualifier == Qualifier::None
            && !site.is_call()
            && !is_capitalised(site.name)
            && user.language != "Ruby";
        let doubt = if is_variable { 5 } else { 0 };
        let is_within = user
            .around(site.line)
            .any(|it| user.owner(it) == Some(owner) || user.name(it) == owner);
        let mut types =
            user.around(site.line).filter(|it| matches!(it.kind, Kind::Type | Kind::Scope));
        let is_heir = types.any(|it| {
            has_word(user.file.slice(&it.signature), owner) || self.heirs.contains(&user.name(it))
        });
        let mixes_in = |line: &&str| {
            matches!(line.split_whitespace().next(), Some("include" | "extend" | "use"))
        };
        let points = match (is_within, self.tie) {
            (true, _) if self.is_home => CERTAIN,
            // Elsewhere, two types of one name are two types.
            (true, Tie::None) if scoping(user.language) != Scoping::Global => 1,
            (true, _) => 7,
            _ if is_heir || self.owner_lines.iter().any(mixes_in) => 6,
            _ => 1,
        };
        Some(points - doubt)
    }
}

/// Whether the line seems to give `variable` the type, as `Cart c` and `c := NewCart()` do.
fn declares(line: &str, variable: &str, kind: &str) -> bool {
    variable != kind
        && line.contains(variable)
        && line.split([',', ';']).any(|clause| {
            has_word(clause, variable)
                && !clause.contains(&format!("{variable}."))
                && (has_word(clause, kind) || has_word(clause, &format!("New{kind}")))
        })
}

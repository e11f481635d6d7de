//! Finds the lines that use what the change touched.

use std::cmp::Reverse;

use conclave_core::background::Touch;
use conclave_syntax::Kind;

use super::changed::Edit;
use super::evidence::{Bond, Sureness, Tie, tie};
use super::languages::are_twins;
use super::library::Library;
use super::search::Search;
use super::source::{Site, Source};
use super::symbol::Symbol;

pub(super) struct Use<'s> {
    pub(super) user: &'s Source<'s>,
    pub(super) line: u32,
}

/// The surest first, then what overrides or declares it.
pub(super) fn uses<'s>(
    edit: &Edit<'s>,
    library: &Library<'s>,
    search: &Search<'s>,
) -> Vec<Use<'s>> {
    let symbol = edit.symbol;
    let distinction = search.distinction(symbol.name);
    let other_arities: Vec<_> = (library.named(symbol.name).iter())
        .filter(|it| it.is_function() && (it.path(), it.owner) == (symbol.path(), symbol.owner))
        .filter_map(Symbol::arity)
        .filter(|arity| ![edit.old_arity, symbol.arity()].contains(&Some(*arity)))
        .collect();
    let mut found = Vec::new();
    for user in library.sources().filter(|it| !it.is_whole || search.holds(it.path(), symbol.name))
    {
        let Some(bond) = Bond::new(user, symbol) else { continue };
        let mut rivals = library.bonds(user, symbol.name);
        rivals.retain(|rival| !is_one_with(edit, &rival.symbol));
        let alias = user.imports.iter().find_map(|import| import.alias_of(symbol.name));
        let aliased = alias.into_iter().flat_map(|alias| user.sites(alias));
        let mut sure: Vec<_> = (user.sites(symbol.name).into_iter().chain(aliased))
            .filter(|site| is_concerned(edit, site))
            .filter(|site| user.arity(site.end).is_none_or(|it| !other_arities.contains(&it)))
            .filter_map(|site| {
                let sureness = bond.sureness(&site).filter(|it| it.is_enough(distinction))?;
                let best_rival = rivals.iter().filter_map(|rival| rival.sureness(&site)).max();
                best_rival
                    .is_none_or(|rival| prevails(edit, sureness, rival))
                    .then_some((sureness, site.line))
            })
            .collect();
        // An import is worth showing only where it is all that breaks.
        if edit.touch != Touch::Removed || sure.iter().any(|(_, line)| !user.is_import(*line)) {
            sure.retain(|(_, line)| !user.is_import(*line));
        }
        sure.dedup_by_key(|(_, line)| *line);
        found.extend(sure.into_iter().map(|(sureness, line)| (sureness, Use { user, line })));
    }
    found.sort_by_key(|(sureness, _)| Reverse(*sureness));
    let mut uses: Vec<_> = found.into_iter().map(|(_, it)| it).collect();
    if edit.exposes_callers() && edit.moved_to.is_none() {
        let counterparts = library.named(symbol.name).iter().filter(|it| must_agree(&symbol, it));
        uses.extend(
            counterparts
                .map(|it| Use { user: it.source, line: *it.source.heading(it.definition).start() }),
        );
    }
    uses
}

/// A type's constructor and its fields matter where a value is made, and not wherever it is named.
fn is_concerned(edit: &Edit<'_>, site: &Site<'_>) -> bool {
    let Edit { symbol, touch, .. } = edit;
    let is_alias = || symbol.source.file.slice(&symbol.definition.signature).contains('=');
    let is_reshaped =
        symbol.definition.kind == Kind::Type && *touch != Touch::Removed && !is_alias();
    !(symbol.is_constructor || is_reshaped) || site.is_construction()
}

fn prevails(edit: &Edit<'_>, own: Sureness, rival: Sureness) -> bool {
    // What is gone leaves its name to whatever fits as well, such as its own new home.
    own.beats(rival) || (edit.touch != Touch::Removed && own.is_firm() && own >= rival)
}

/// Whether a use of `other` is a use of what was edited.
fn is_one_with(edit: &Edit<'_>, other: &Symbol<'_>) -> bool {
    let symbol = &edit.symbol;
    let is_at_home = symbol.path() == other.path() || are_twins(symbol.path(), other.path());
    let is_prototype = other.source.language == "C" && other.is_declaration();
    (symbol.owner == other.owner && (is_at_home || is_prototype) && edit.moved_to.is_none())
        || (edit.touch != Touch::Removed && other.owner.is_some_and(|it| symbol.inherits(it)))
}

/// An override, or the other half of a declaration and its body, that the change left as it was.
fn must_agree(symbol: &Symbol<'_>, other: &Symbol<'_>) -> bool {
    let is_half = are_twins(symbol.path(), other.path()) && symbol.owner == other.owner;
    let is_override = symbol.owner.is_some_and(|owner| other.inherits(owner))
        && !symbol.is_private()
        && tie(other.source, symbol.source) != Tie::None;
    symbol.is_function()
        && other.is_function()
        && symbol.path() != other.path()
        && (is_half || is_override)
}

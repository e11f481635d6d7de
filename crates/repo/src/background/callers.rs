//! Finds the lines that use what the change touched.

use std::cell::LazyCell;
use std::cmp::Reverse;

use conclave_core::background::Touch;
use conclave_syntax::Kind;

use super::changed::Edit;
use super::evidence::Sureness;
use super::languages::{Scoping, are_twins, scoping};
use super::library::Library;
use super::names::has_word;
use super::search::Search;
use super::site::{Qualifier, Site};
use super::source::Source;
use super::symbol::Symbol;
use super::ties::{Tie, tie};

const MOST_CONTRACTS: usize = 4;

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
    let contracts: Vec<_> = (library.named(symbol.name).iter().copied())
        .filter(|it| edit.touch != Touch::Removed && is_contract(it, edit, distinction))
        .take(MOST_CONTRACTS)
        .collect();
    let mut found = Vec::new();
    for user in library.sources().filter(|it| !it.is_whole || search.holds(it.path(), symbol.name))
    {
        let alias = user.imports.iter().find_map(|import| import.alias_of(symbol.name));
        let mut sites = user.sites(symbol.name);
        sites.extend(alias.into_iter().flat_map(|alias| user.sites(alias)));
        sites.retain(|site| {
            is_concerned(edit, site)
                && (other_arities.is_empty()
                    || user.arity(site.end).is_none_or(|it| !other_arities.contains(&it)))
        });
        if sites.is_empty() {
            continue;
        }
        let bond = library.bond(user, symbol);
        let through: Vec<_> = contracts.iter().filter_map(|it| library.bond(user, *it)).collect();
        let rivals = LazyCell::new(|| {
            let mut rivals = library.bonds(user, symbol.name);
            let is_contract = |it: &Symbol<'_>| contracts.iter().any(|contract| contract.is(it));
            rivals.retain(|rival| !is_one_with(edit, &rival.symbol) && !is_contract(&rival.symbol));
            rivals
        });
        let weigh = |site: &Site<'_>| {
            let through =
                through.iter().filter(|_| matches!(site.qualifier, Qualifier::Receiver(_)));
            let sureness = through.chain(&bond).filter_map(|it| it.sureness(site)).max()?;
            let is_meant = sureness.is_enough(distinction)
                && rivals
                    .iter()
                    .filter_map(|it| it.sureness(site))
                    .all(|it| prevails(edit, sureness, it));
            is_meant.then_some((sureness, site.line))
        };
        let mut sure: Vec<_> = sites.iter().filter_map(weigh).collect();
        // An import is worth showing only where it is all that breaks, or passes the name on as another.
        let may_tell = edit.touch == Touch::Removed || (edit.exposes_callers() && alias.is_some());
        if !may_tell || sure.iter().any(|(_, line)| !user.is_import(*line)) {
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
    let is_global =
        edit.symbol.owner.is_none() && scoping(edit.symbol.source.language) == Scoping::Global;
    let may_share = edit.touch != Touch::Removed && (own.is_firm() || is_global);
    own.beats(rival) || (may_share && own >= rival)
}

/// Whether a use of `other` is a use of what was edited.
fn is_one_with(edit: &Edit<'_>, other: &Symbol<'_>) -> bool {
    let symbol = &edit.symbol;
    let is_at_home = symbol.path() == other.path() || are_twins(symbol.path(), other.path());

    (symbol.owner == other.owner
        && (is_at_home || (symbol.is_function() && other.is_proxy()))
        && edit.moved_to.is_none())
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

/// A member of an interface, through which the edited method may be called. Go does not say which.
fn is_contract(other: &Symbol<'_>, edit: &Edit<'_>, distinction: i32) -> bool {
    let symbol = &edit.symbol;
    let is_implied = || {
        let parent = other.source.parent(other.definition);
        (symbol.source.language, other.source.language) == ("Go", "Go")
            && distinction >= 2
            && symbol.definition.owner.is_some()
            && parent
                .is_some_and(|it| has_word(other.source.file.slice(&it.signature), "interface"))
            && [edit.old_arity, symbol.arity()].contains(&other.arity())
    };
    other
        .owner
        .is_some_and(|owner| (other.is_declaration() && symbol.inherits(owner)) || is_implied())
}

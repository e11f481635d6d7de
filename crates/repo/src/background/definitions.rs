//! Finds the definitions of what the added lines use.

use std::cmp::Reverse;

use conclave_syntax::Kind;

use super::languages::are_twins;
use super::library::Library;
use super::passages::SHORT_DEFINITION;
use super::search::{Search, Wanted};
use super::source::Source;
use super::symbol::Symbol;

const MOST_OVERLOADS: usize = 2;

/// Those in other files, each with how telling it is.
pub(super) fn definitions<'s>(
    wanted: &Wanted<'s>,
    user: &'s Source<'s>,
    library: &Library<'s>,
    search: &Search<'s>,
) -> Vec<(i32, Symbol<'s>)> {
    let distinction = search.distinction(wanted.name);
    let bonds = library.bonds(user, wanted.name);
    let mut found: Vec<(i32, Symbol<'s>)> = Vec::new();
    for site in &wanted.sites {
        let mut claims: Vec<_> = (bonds.iter())
            .filter(|bond| !bond.symbol.is_constructor || site.is_construction())
            .filter_map(|bond| Some((bond.sureness(site)?, bond.symbol)))
            .collect();
        let arity = user.arity(site.end);
        // A constructor says more than its type's heading, and a body more than a prototype.
        claims.sort_by_cached_key(|(sureness, it)| {
            let form =
                (!it.is_constructor, !it.is_function(), it.is_declaration(), it.arity() != arity);
            (Reverse((sureness.points, sureness.tie)), form, Reverse(*sureness))
        });
        let Some(&(sureness, best)) = claims.first() else { continue };
        let is_ambiguous = !sureness.is_firm()
            && claims.iter().any(|(other, it)| !sureness.beats(*other) && !are_akin(&best, it));
        if !sureness.is_enough(distinction) || is_ambiguous || best.path() == user.path() {
            continue;
        }
        // In `Cart.total`, the member says more than the start of a long type.
        let is_long = best.definition.last_line >= best.definition.first_line + SHORT_DEFINITION;
        if is_long && best.definition.kind == Kind::Type && site.after.starts_with(['.', ':']) {
            continue;
        }
        let weight = match best.definition.kind {
            Kind::Function | Kind::Constructor => 3,
            Kind::Type => 1,
            _ => 0,
        };
        let overloads = claims.iter().map(|(_, it)| *it).filter(|it| {
            (it.path(), it.owner, it.definition.kind)
                == (best.path(), best.owner, best.definition.kind)
                && (it.is_declaration(), it.arity()) == (best.is_declaration(), best.arity())
        });
        for symbol in overloads.take(MOST_OVERLOADS) {
            if found.iter().all(|(_, it)| !it.is(&symbol)) {
                found.push((sureness.points.min(7) + distinction + weight, symbol));
            }
        }
    }
    found
}

/// Overloads, a prototype and its body, or a method and what it implements.
fn are_akin(one: &Symbol<'_>, other: &Symbol<'_>) -> bool {
    let is_together = one.path() == other.path() || are_twins(one.path(), other.path());
    (one.owner == other.owner && (is_together || (one.is_function() && other.is_proxy())))
        || other.owner.is_some_and(|owner| one.inherits(owner))
        || one.owner.is_some_and(|owner| other.inherits(owner))
}

//! Reads a profile's passes, and puts them in an order in which they can run.

use std::collections::BTreeMap;

use super::draft::{self, Draft, add, between, set, set_entries, set_list, set_map, set_option};
use super::{FanOut, Part, Pass, Profile, read};
use crate::finding::{CHECKS_PASS, LINT_PASS, Severity, VERIFY_PASS, Vocabulary};
use crate::settings::section::Section;
use crate::settings::{keys, values};

pub(super) const PASS: &[&str] = &[
    "name",
    "id_prefix",
    "prompt",
    "categories",
    "after",
    "sees",
    "cap",
    "category_caps",
    "keep",
    "elevated",
    "advisories",
    "category_severities",
    "tiers",
    "returns",
    "lists_only",
    "each",
];
pub(super) const MOST_PASSES: usize = 16;
const MOST_SLICES: u32 = 32;
const RESERVED: &[&str] = &[CHECKS_PASS, VERIFY_PASS, LINT_PASS, "gate", "dispute"];

/// An entry changes the inherited pass of its name, or else adds one.
pub(super) fn read(top: &Section, draft: &Draft, profile: &mut Profile) {
    let mut given = Vec::new();
    let form = (PASS, "[{name: accessibility, prompt: accessibility.md}]");
    set_entries(top, "passes", form, &mut given, draft::lower_name, |entry, name| {
        if let Some(reserved) = keys::find(&name, RESERVED) {
            entry.reject(&format!(
                "is named `{reserved}`, which Conclave keeps for itself; rename it"
            ));
        }
        let old = profile.passes.iter().find(|pass| keys::same(&pass.name, &name)).cloned();
        let new = || Pass { id_prefix: name.clone(), name: name.clone(), ..Pass::default() };
        Some((pass(entry, draft, &profile.labels, old.unwrap_or_else(new)), entry.is_set("sees")))
    });
    let nit_pass = profile.nits.as_ref().map(|nits| nits.pass.clone());
    let nit_pass = nit_pass.filter(|_| !top.is_off("nits"));
    let nit_pass =
        nit_pass.filter(|name| !given.iter().any(|(it, sees)| it.name == *name && *sees));
    let mut added = Vec::new();
    for (pass, _) in given {
        match profile.passes.iter().position(|old| old.name == pass.name) {
            Some(index) => profile.passes[index] = pass,
            None if profile.passes.len() == MOST_PASSES => {
                let message = format!("the passes are past the limit of {MOST_PASSES}; use fewer");
                return draft.complain("name", &pass.name, message);
            }
            None => {
                added.extend((!pass.lists_only).then(|| pass.name.clone()));
                profile.passes.push(pass);
            }
        }
    }
    if let Some(nit_pass) = nit_pass {
        let later = followers(&profile.passes, &nit_pass);
        added.retain(|name| !later.contains(name));
        if let Some(pass) = profile.passes.iter_mut().find(|pass| pass.name == nit_pass) {
            pass.sees.extend(added);
        }
    }
}

fn pass(entry: &Section, draft: &Draft, labels: &Vocabulary, mut pass: Pass) -> Pass {
    entry.get("name", |node| draft.mention("name", node));
    let inherited = Some(pass.prompt).filter(|prompt| !prompt.is_empty());
    pass.prompt =
        entry.or_inherited("prompt", inherited, |node| draft.prompt(node)).unwrap_or_default();
    set(entry, "id_prefix", &mut pass.id_prefix, draft::name);
    set_list(entry, "categories", &mut pass.categories, values::id);
    draft.mentions(entry, "after", &mut pass.after);
    draft.mentions(entry, "sees", &mut pass.sees);
    draft.mentions(entry, "tiers", &mut pass.tiers);
    set_option(entry, "cap", &mut pass.cap, |node| draft::severity(node, labels));
    let by_category = |key: &'static str, into: &mut BTreeMap<String, Severity>| {
        if entry.is_set(key) {
            let pairs = entry.pairs(
                key,
                |node| draft.mention(key, node),
                |node| draft::severity(node, labels),
            );
            *into = pairs.into_iter().collect();
        }
    };
    by_category("category_caps", &mut pass.category_caps);
    by_category("category_severities", &mut pass.category_severities);
    read::keep(entry, labels, &mut pass.keep);
    set(entry, "elevated", &mut pass.elevated, values::switch);
    set(entry, "advisories", &mut pass.advisories, values::switch);
    set(entry, "lists_only", &mut pass.lists_only, values::switch);
    set_list(entry, "returns", &mut pass.returns, |node| values::choice(node, read::PARTS));
    if pass.lists_only {
        add(&mut pass.returns, Part::Slices);
    }
    let form = (&["of", "at_most"][..], "{of: triage, at_most: 12}");
    set_map(entry, "each", form, &mut pass.each, |each, old| {
        let (of, at_most) = old.map(|old| (old.of, old.at_most)).unzip();
        let of = each.or_inherited("of", of, |node| draft.mention("each", node));
        let at_most = each.or_inherited("at_most", at_most, between(1, MOST_SLICES));
        Some(FanOut { of: of?, at_most: at_most? })
    });
    pass
}

fn awaited(pass: &Pass) -> impl Iterator<Item = &String> {
    pass.after.iter().chain(&pass.sees).chain(pass.each.iter().map(|each| &each.of))
}

/// `first`, and the passes that wait for it, however indirectly.
fn followers(passes: &[Pass], first: &str) -> Vec<String> {
    let mut found = vec![first.to_owned()];
    for pass in passes.iter().cycle().take(passes.len().pow(2)) {
        if awaited(pass).any(|name| found.iter().any(|known| keys::same(known, name))) {
            add(&mut found, pass.name.clone());
        }
    }
    found
}

/// Keeps the file's order wherever it can. `Err` holds a cycle, which ends with its first pass.
pub(super) fn order(passes: &mut Vec<Pass>) -> Result<(), Vec<String>> {
    for pass in passes.iter_mut() {
        let mut after = Vec::new();
        awaited(pass).for_each(|name| add(&mut after, name.clone()));
        pass.after = after;
    }
    let mut waiting = std::mem::take(passes);
    let blocker = |pass: &Pass, waiting: &[Pass]| {
        pass.after.iter().find_map(|name| waiting.iter().position(|other| other.name == *name))
    };
    while let Some(ready) = waiting.iter().position(|pass| blocker(pass, &waiting).is_none()) {
        passes.push(waiting.remove(ready));
    }
    let (mut path, mut next) = (Vec::new(), waiting.first());
    while let Some(pass) = next {
        let seen = path.iter().position(|name| *name == pass.name);
        path.push(pass.name.clone());
        if let Some(start) = seen {
            passes.append(&mut waiting);
            return Err(path.split_off(start));
        }
        next = blocker(pass, &waiting).map(|index| &waiting[index]);
    }
    Ok(())
}

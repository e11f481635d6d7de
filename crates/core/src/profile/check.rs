//! Holds the parts of a whole profile to one another.

use std::collections::BTreeMap;

use super::draft::{Draft, add};
use super::{Merge, Part, Profile, passes};
use crate::finding::Vocabulary;

pub(super) fn profile(draft: &Draft, profile: &mut Profile) {
    pass_names(draft, profile);
    if let Err(cycle) = passes::order(&mut profile.passes) {
        let written = cycle.iter().find(|name| draft.wrote("name", name));
        let message = format!(
            "the passes wait for each other in a cycle ({}); take one out of `after` or `sees`",
            cycle.join(" -> ")
        );
        draft.complain("name", written.map_or("", String::as_str), message);
    }
    tiers(draft, profile);
    fan_outs(draft, profile);
    fields(draft, profile);
    labels(draft, profile);
    categories(draft, profile);
    for part in profile.passes.iter().flat_map(|pass| &pass.returns) {
        add(&mut profile.reply.parts, *part);
    }
}

fn pass_names(draft: &Draft, profile: &mut Profile) {
    let names: Vec<_> = profile.passes.iter().map(|pass| pass.name.clone()).collect();
    let resolve = |key, name: &mut String| draft.resolve(key, name, "pass", &names);
    for pass in &mut profile.passes {
        pass.after.iter_mut().for_each(|name| resolve("after", name));
        pass.sees.iter_mut().for_each(|name| resolve("sees", name));
        pass.each.iter_mut().for_each(|each| resolve("each", &mut each.of));
    }
    profile.nits.iter_mut().for_each(|nits| resolve("nits", &mut nits.pass));
    if let Merge::LedBy(name) = &mut profile.merge {
        resolve("led_by", name);
    }
}

fn tiers(draft: &Draft, profile: &mut Profile) {
    let names: Vec<_> = profile.tiers.iter().map(|tier| tier.name.clone()).collect();
    for tier in profile.passes.iter_mut().flat_map(|pass| &mut pass.tiers) {
        draft.resolve("tiers", tier, "tier", &names);
    }
    let reviewers = || profile.passes.iter().filter(|pass| !pass.lists_only);
    for name in &names {
        if !reviewers().any(|pass| pass.tiers.is_empty() || pass.tiers.contains(name)) {
            let message = format!("no pass reviews in the tier `{name}`; add it to one's `tiers`");
            draft.complain("tier", name, message);
        }
    }
}

fn fan_outs(draft: &Draft, profile: &Profile) {
    for pass in &profile.passes {
        let Some(source) = pass.each.as_ref().and_then(|each| profile.pass(&each.of)) else {
            continue;
        };
        let runs_in = |tiers: &[String], tier| tiers.is_empty() || tiers.contains(tier);
        let mut tiers = profile.tiers.iter().map(|tier| &tier.name);
        let fault = if source.each.is_some() {
            "itself runs for each slice; name a pass that runs once"
        } else if !source.returns.contains(&Part::Slices) {
            "lists no slices; give it `returns: [slices]`"
        } else if tiers.any(|tier| runs_in(&pass.tiers, tier) && !runs_in(&source.tiers, tier)) {
            "is missing from one of this pass's tiers; give both the same `tiers`"
        } else {
            continue;
        };
        draft.complain(
            "each",
            &source.name,
            format!("`each` names `{}`, which {fault}", source.name),
        );
    }
}

fn fields(draft: &Draft, profile: &mut Profile) {
    let fields = &profile.reply.fields;
    let names = |with_choices: bool| -> Vec<_> {
        let fitting = fields.iter().filter(|field| !with_choices || !field.choices.is_empty());
        fitting.map(|field| field.name.clone()).collect()
    };
    if let Some(title) = &mut profile.reply.title {
        draft.resolve("title", title, "field", &names(false));
    }
    if let Some(field) = &mut profile.rank_by {
        draft.resolve("rank_by", field, "field with choices", &names(true));
    }
}

/// What is inherited for a label that the profile no longer has is let go.
fn labels(draft: &Draft, profile: &mut Profile) {
    let labels: &Vocabulary = &profile.labels;
    let names: Vec<_> = labels.0.iter().map(|label| label.name.clone()).collect();
    let resolve = |key: &str, name: &mut String| {
        let is_written = draft.wrote(key, name);
        match labels.find(name) {
            Some(label) if is_written => name.clone_from(&label.name),
            None if is_written => draft.resolve(key, name, "label", &names),
            _ => {}
        }
        names.contains(name)
    };
    if let Some(nits) = &mut profile.nits {
        nits.uncounted.retain_mut(|name| resolve("uncounted", name));
    }
    let limits = &mut profile.reply.limits;
    limits.one_line.retain_mut(|name| resolve("one_line", name));
    respell(&mut limits.words, |name| resolve("words", name));
}

/// Where there is no list of categories, any is possible.
fn categories(draft: &Draft, profile: &mut Profile) {
    let resolve = |key: &str, name: &mut String, known: &[String]| {
        if !known.is_empty() && draft.wrote(key, name) {
            draft.resolve(key, name, "category", known);
        }
        true
    };
    let shared: Vec<_> = profile.categories.iter().map(|category| category.name.clone()).collect();
    let mut all = shared.clone();
    for pass in &mut profile.passes {
        let known = [&shared[..], &pass.categories].concat();
        respell(&mut pass.category_caps, |name| resolve("category_caps", name, &known));
        respell(&mut pass.category_severities, |name| resolve("category_severities", name, &known));
        pass.categories.iter().for_each(|name| add(&mut all, name.clone()));
    }
    if let Some(release) = &mut profile.release {
        release.triage.retain_mut(|name| resolve("triage", name, &all));
        release.design.retain_mut(|name| resolve("design", name, &all));
    }
}

fn respell<T>(map: &mut BTreeMap<String, T>, keep: impl Fn(&mut String) -> bool) {
    let entries = std::mem::take(map).into_iter();
    *map =
        entries.filter_map(|(mut name, value)| keep(&mut name).then_some((name, value))).collect();
}

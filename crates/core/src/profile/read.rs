//! Lays the keys of a profile's file over the profile that it extends.

use std::cmp::Reverse;

use super::draft::{
    self, Draft, between, set, set_entries, set_list, set_map, set_option, severity,
};
use super::{
    Category, Channel, Field, Keep, Layout, Limits, Merge, Nits, Paper, Part, Profile,
    ReleaseRules, Shape, Tier, Verify, passes,
};
use crate::finding::{Label, Severity, Vocabulary};
use crate::settings::problem::quoted;
use crate::settings::section::Section;
use crate::settings::yaml::Node;
use crate::settings::{keys, values};

pub(super) const TOP: &[&str] = &[
    "extends",
    "name",
    "about",
    "instructions",
    "labels",
    "keep",
    "nits",
    "verify",
    "passes",
    "id_prefix",
    "categories",
    "reply",
    "merge",
    "max_findings",
    "ignores_floor",
    "rank_by",
    "tiers",
    "reads",
    "needs",
    "dispute",
    "release",
    "report",
    "messages",
];
pub(super) const REPLY: &[&str] = &["fields", "parts", "title", "body", "limits", "bounces"];
pub(super) const FIELD: &[&str] = &["name", "about", "choices", "optional", "otherwise"];
pub(super) const LIMITS: &[&str] =
    &["words", "one_line", "body_lines", "line_chars", "flat", "slice_words"];

const MOST_BOUNCES: u32 = 5;
/// What every finding has in a reply.
const OWN_FIELDS: &[&str] = &[
    "label",
    "category",
    "file",
    "side",
    "line_start",
    "line_end",
    "quote",
    "title",
    "body",
    "suggestion",
    "confidence",
    "bug_pattern",
];

pub(super) const PARTS: &[(&str, Part)] = &[("slices", Part::Slices), ("diagram", Part::Diagram)];
const PAPERS: &[(&str, Paper)] = &[
    ("contract", Paper::Contract),
    ("stack", Paper::Stack),
    ("spec", Paper::Spec),
    ("plan", Paper::Plan),
    ("range", Paper::Range),
    ("verification", Paper::Verification),
];
const LAYOUTS: &[(&str, Layout)] = &[
    ("findings", Layout::Findings),
    ("table", Layout::Table),
    ("story", Layout::Story),
    ("release", Layout::Release),
];
const CHANNELS: &[(&str, Channel)] = &[("fix_loop", Channel::FixLoop), ("slack", Channel::Slack)];

pub(super) fn profile(top: &Section, draft: &Draft, profile: &mut Profile) {
    set(top, "about", &mut profile.about, values::prose);
    set(top, "instructions", &mut profile.instructions, |node| draft.prompt(node));
    labels(top, &mut profile.labels);
    keep(top, &profile.labels, &mut profile.keep);
    passes::read(top, draft, profile);
    set_option(top, "id_prefix", &mut profile.id_prefix, draft::name);
    let form = (&["name", "aliases"][..], "[{name: security, aliases: [injection]}]");
    set_entries(top, "categories", form, &mut profile.categories, values::id, |entry, name| {
        Some(Category { name, aliases: entry.list("aliases", values::id) })
    });
    if let Some(section) = top.child("reply", REPLY, "{fields: [{name: fix}], bounces: 1}") {
        reply(&section, draft, &mut profile.reply);
    }
    merge(top, draft, &mut profile.merge);
    set_option(top, "max_findings", &mut profile.max_findings, between(1, 10_000));
    set(top, "ignores_floor", &mut profile.ignores_floor, values::switch);
    set_option(top, "rank_by", &mut profile.rank_by, |node| draft.mention("rank_by", node));
    let form = (&["name", "max_lines"][..], "[{name: small, max_lines: 20}]");
    set_entries(top, "tiers", form, &mut profile.tiers, draft::lower_name, |entry, name| {
        entry.get("name", |node| draft.mention("tier", node));
        Some(Tier { name, max_lines: entry.get("max_lines", values::count) })
    });
    set_list(top, "reads", &mut profile.reads, |node| values::choice(node, PAPERS));
    set_list(top, "needs", &mut profile.needs, |node| values::choice(node, PAPERS));
    set_option(top, "dispute", &mut profile.dispute, |node| draft.prompt(node));
    set(top, "report", &mut profile.report, |node| values::choice(node, LAYOUTS));
    set_list(top, "messages", &mut profile.messages, |node| values::choice(node, CHANNELS));

    let form = (&["pass", "uncounted"][..], "{pass: conventions}");
    set_map(top, "nits", form, &mut profile.nits, |section, old| {
        let (pass, mut uncounted) =
            old.map_or((None, Vec::new()), |it| (Some(it.pass), it.uncounted));
        draft.mentions(section, "uncounted", &mut uncounted);
        let pass = section.or_inherited("pass", pass, |node| draft.mention("nits", node))?;
        Some(Nits { pass, uncounted })
    });
    let form = (&["prompt", "from"][..], "{prompt: verify.md, from: major}");
    set_map(top, "verify", form, &mut profile.verify, |section, old| {
        let (prompt, from) = old.map(|old| (old.prompt, old.from)).unzip();
        let from = section.get("from", |node| severity(node, &profile.labels)).or(from);
        let prompt = section.or_inherited("prompt", prompt, |node| draft.prompt(node))?;
        Some(Verify { prompt, from: from.unwrap_or(Severity::MAJOR) })
    });
    let form = (&["triage", "design"][..], "{triage: [security]}");
    set_map(top, "release", form, &mut profile.release, |section, old| {
        let mut rules: ReleaseRules = old.unwrap_or_default();
        draft.mentions(section, "triage", &mut rules.triage);
        draft.mentions(section, "design", &mut rules.design);
        Some(rules)
    });
}

fn labels(top: &Section, labels: &mut Vocabulary) {
    if !top.has("labels") {
        return;
    }
    let form = (&["name", "severity", "aliases"][..], "[{name: blocker, severity: 5}]");
    set_entries(top, "labels", form, &mut labels.0, values::id, |entry, name| {
        let usual = entry.get("name", |node| Ok(values::severity(node).ok())).flatten();
        let given = |node: &Node| severity(node, &Vocabulary::default());
        let severity = entry.or_inherited("severity", usual, given)?;
        Some(Label { name, severity, aliases: entry.list("aliases", values::id) })
    });
    labels.0.sort_by_key(|label| Reverse(label.severity));
}

pub(super) fn keep(section: &Section, labels: &Vocabulary, rows: &mut Vec<Keep>) {
    if !section.is_set("keep") {
        return;
    }
    let example = "[{confidence: 0.7, severity: minor}]";
    let given = section.children("keep", &["confidence", "severity"], example).filter_map(|row| {
        let severity = row.get("severity", |node| severity(node, labels)).unwrap_or_default();
        Some(Keep { confidence: row.require("confidence", values::fraction)?, severity })
    });
    *rows = given.collect();
}

fn merge(top: &Section, draft: &Draft, merge: &mut Merge) {
    if !top.is_map("merge") {
        return set(top, "merge", merge, |node| {
            match values::name(node, &["absorb", "verbatim"]).as_deref() {
                Ok("absorb") => Ok(Merge::Absorb),
                Ok(_) => Ok(Merge::Verbatim),
                Err(_) => Err(values::mismatch(node, "absorb, verbatim or {led_by: PASS}")),
            }
        });
    }
    let section = top.child("merge", &["led_by"], "{led_by: PASS}");
    let leader = section.and_then(|it| it.require("led_by", |node| draft.mention("led_by", node)));
    *merge = leader.map(Merge::LedBy).unwrap_or_default();
}

fn reply(section: &Section, draft: &Draft, shape: &mut Shape) {
    let form = (FIELD, "[{name: fix, about: what to change}]");
    set_entries(section, "fields", form, &mut shape.fields, draft::name, field);
    set_list(section, "parts", &mut shape.parts, |node| values::choice(node, PARTS));
    set_option(section, "title", &mut shape.title, |node| draft.mention("title", node));
    let fields: Vec<_> = shape.fields.iter().map(|field| field.name.as_str()).collect();
    set_option(section, "body", &mut shape.body, |node| template(node, &fields));
    if let Some(unknown) = shape.body.as_deref().and_then(|body| stray(body, &fields)) {
        section.reject(&format!(
            "lacks the field {}, which the inherited `body` names",
            quoted(unknown)
        ));
    }
    set(section, "bounces", &mut shape.bounces, between(0, MOST_BOUNCES));
    if section.is_off("limits") {
        shape.limits = Limits::default();
    } else if let Some(section) = section.child("limits", LIMITS, "{words: {blocker: 150}}") {
        let (limits, size) = (&mut shape.limits, between(1, 100_000));
        if section.is_set("words") {
            let words = section.pairs("words", |node| draft.mention("words", node), &size);
            limits.words = words.into_iter().collect();
        }
        draft.mentions(&section, "one_line", &mut limits.one_line);
        set_option(&section, "body_lines", &mut limits.body_lines, &size);
        set_option(&section, "line_chars", &mut limits.line_chars, &size);
        set_option(&section, "slice_words", &mut limits.slice_words, &size);
        set(&section, "flat", &mut limits.flat, values::switch);
    }
}

fn field(entry: &Section, name: String) -> Option<Field> {
    if keys::find(&name, OWN_FIELDS).is_some() {
        entry.reject(&format!("is named {}, which every finding has; rename it", quoted(&name)));
    }
    let choices = entry.list("choices", values::id);
    let optional = entry.get("optional", values::switch).unwrap_or(false);
    let otherwise = entry.get("otherwise", |node| match choices.is_empty() {
        true => template(node, &["title", "body"]),
        false => values::name(node, &choices.iter().map(String::as_str).collect::<Vec<_>>()),
    });
    let usual = || match choices.first() {
        _ if optional => String::new(),
        Some(first) => first.clone(),
        None => "{title}".into(),
    };
    let otherwise = otherwise.unwrap_or_else(usual);
    let about = entry.get("about", values::prose).unwrap_or_default();
    Some(Field { name, about, choices, optional, otherwise })
}

fn template(node: &Node, known: &[&str]) -> values::Parsed<String> {
    let text = values::prose(node)?;
    match stray(&text, known) {
        Some(unknown) => Err(format!(
            "names the unknown field {}: it can name [{}]",
            quoted(unknown),
            known.join(", ")
        )),
        None => Ok(text),
    }
}

/// The first `{name}` in `text` that is not among `known`.
fn stray<'a>(text: &'a str, known: &[&str]) -> Option<&'a str> {
    let mut names = text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    names.find(|name| draft::is_name(name) && !known.contains(name))
}

//! From the text of a settings file to settings that have been checked.

use std::collections::{BTreeMap, HashSet};

use super::budget::Budget;
use super::problem::{Problem, Problems, quoted};
use super::section::Section;
use super::values::{self, Parsed};
use super::yaml::{self, Node};
use super::{CustomRule, PathRule, Settings, Suppression, keys, patterns};
use crate::change::SettingsFile;
use crate::finding::{CHECKS_PASS, Severity};
use crate::glob::Globs;

/// Whoever reads the file holds it to the operator's limit, which cannot go beyond this.
const CEILING_BYTES: usize = 16 << 20;

/// The names that a settings file may use.
#[derive(Clone, Copy, Debug)]
pub struct Known<'a> {
    pub profiles: &'a [&'a str],
    pub passes: &'a [&'a str],
    /// The repository's own profiles are yet to be seen, so any name may be right.
    pub is_partial: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    /// A bad key has its default, and a bad entry is left out of its list.
    pub settings: Settings,
    /// In the order of the file.
    pub problems: Vec<Problem>,
    /// The line of each key that the file sets.
    pub lines: BTreeMap<String, u32>,
}

pub fn read(file: &SettingsFile, known: &Known) -> Reading {
    let problems = Problems::new(&file.path);
    let budget = Budget::default();
    let root = document(file, &problems);
    let settings = root.and_then(|root| {
        let top = Section::open("", &root, keys::TOP, &problems, &budget);
        if top.is_none() {
            let cause = root.text().and_then(super::problem::pasted);
            let cause = cause.unwrap_or("must hold `key: value` lines, with a space after the `:`");
            problems.add(Some(root.at), format!("the file {cause}"), true);
        }
        top.map(|top| (settings(&top, known), top.lines()))
    });
    if let Some((at, limit)) = budget.overrun() {
        // Every later pattern was refused for the same reason, which is said once.
        let problems = Problems::new(&file.path);
        problems.add(Some(at), limit.into(), true);
        return Reading { problems: problems.finish(), ..Reading::default() };
    }
    let (settings, lines) = settings.unwrap_or_default();
    Reading { settings, problems: problems.finish(), lines }
}

fn document(file: &SettingsFile, problems: &Problems) -> Option<Node> {
    let (at, message) = match &file.text {
        Err(cause) => (None, format!("the file cannot be read: {cause}")),
        Ok(text) if text.len() > CEILING_BYTES => {
            (None, format!("the file is past the limit of {} MiB; shorten it", CEILING_BYTES >> 20))
        }
        Ok(text) => match yaml::parse(text) {
            Ok(root) => return root,
            Err(unreadable) => (Some(unreadable.at), unreadable.message),
        },
    };
    problems.add(at, message, true);
    None
}

pub(crate) fn settings(top: &Section, known: &Known) -> Settings {
    let default = Settings::default();
    let count = |key, default| top.get(key, values::count).unwrap_or(default);
    let custom_rules = custom_rules(top, "custom_rules");
    Settings {
        profile: top
            .get("profile", |node| known.name(node, known.profiles))
            .unwrap_or(default.profile),
        passes: passes(top, known),
        severity_threshold: top
            .get("severity_threshold", values::severity)
            .unwrap_or(default.severity_threshold),
        max_nits: count("max_nits", default.max_nits),
        confidence_floor: top
            .get("confidence_floor", values::fraction)
            .unwrap_or(default.confidence_floor),
        verify: top.get("verify", values::switch).unwrap_or(default.verify),
        autonomous: top.get("autonomous", values::switch),
        safety_rail_threshold: count("safety_rail_threshold", default.safety_rail_threshold),
        action_override: top.get("action_override", |node| values::choice(node, values::ACTIONS)),
        large_pr_threshold: count("large_pr_threshold", default.large_pr_threshold),
        large_pr_strategy: top
            .get("large_pr_strategy", |node| values::choice(node, values::STRATEGIES))
            .unwrap_or(default.large_pr_strategy),
        language: top.get("language", values::language).unwrap_or(default.language),
        ignore: top.globs("ignore"),
        path_rules: path_rules(top, known),
        suppressions: suppressions(top, &custom_rules),
        custom_rules,
        label_profiles: top
            .pairs("label_profiles", values::id, |node| known.name(node, known.profiles)),
        spec: top.get("spec", values::repository_path),
        plan: top.get("plan", values::repository_path),
        ..Settings::default()
    }
}

const CHECKS_ALWAYS_RUN: &str = "cannot turn off `checks`; silence a rule under `suppressions`";

impl<'a> Known<'a> {
    pub(super) fn model_passes(&self) -> Vec<&'a str> {
        self.passes.iter().copied().filter(|pass| *pass != CHECKS_PASS).collect()
    }

    fn name(&self, node: &Node, names: &[&str]) -> Parsed<String> {
        let name = values::name(node, names);
        if self.is_partial { name.or_else(|_| crate::profile::read_name(node)) } else { name }
    }
}

fn passes(top: &Section, known: &Known) -> BTreeMap<String, bool> {
    if known.is_partial {
        return top
            .pairs("passes", crate::profile::read_name, values::switch)
            .into_iter()
            .collect();
    }
    let passes = known.model_passes();
    let names = [&passes[..], &[CHECKS_PASS]].concat();
    let Some(section) = top.child("passes", &names, "{conventions: false}") else {
        return BTreeMap::new();
    };
    section.get(CHECKS_PASS, |node| match values::switch(node)? {
        true => Ok(()),
        false => Err(CHECKS_ALWAYS_RUN.into()),
    });
    let switch = |pass: &&str| Some(((*pass).to_owned(), section.get(pass, values::switch)?));
    passes.iter().filter_map(switch).collect()
}

fn path_rules(top: &Section, known: &Known) -> Vec<PathRule> {
    let passes = known.model_passes();
    let skipped = |node: &Node| match values::name(node, &[CHECKS_PASS]) {
        Ok(_) => Err(CHECKS_ALWAYS_RUN.into()),
        Err(_) => known.name(node, &passes),
    };
    let example = "[{pattern: \"docs/**\", suppress_below: major}]";
    let rules = top.children("path_rules", keys::PATH_RULE, example).filter_map(|entry| {
        let rule = PathRule {
            pattern: String::new(),
            skip_passes: entry.list("skip_passes", skipped),
            suppress_below: entry.get("suppress_below", values::severity),
            elevate_security: entry.get("elevate_security", values::switch).unwrap_or(false),
            instructions: entry.get("instructions", values::prose),
            profile: entry.get("profile", |node| known.name(node, known.profiles)),
        };
        Some(PathRule {
            pattern: entry.require("pattern", |node| lone_glob(node, top.budget))?,
            ..rule
        })
    });
    rules.collect()
}

fn lone_glob(node: &Node, budget: &Budget) -> Parsed<String> {
    let pattern = patterns::glob(node, budget)?;
    if pattern.starts_with('!') {
        return Err("starts with `!`, which alone matches nothing; name the paths it is for".into());
    }
    Globs::new(&[&pattern]).map_err(|cause| format!("does not compile ({cause}); simplify it"))?;
    Ok(pattern)
}

pub(crate) fn custom_rules(top: &Section, key: &'static str) -> Vec<CustomRule> {
    let mut ids = HashSet::new();
    let example = "[{id: no-todo, pattern: TODO, message: Link a ticket}]";
    let rules = top.children(key, keys::CUSTOM_RULE, example).filter_map(|entry| {
        let id = entry.require("id", values::id);
        let pattern = entry.require("pattern", |node| patterns::regex(node, top.budget));
        let severity = entry.get("severity", values::severity).unwrap_or(Severity::MINOR);
        let message = entry.get("message", values::prose).filter(|text| !text.is_empty());
        let (include, exclude) = (entry.globs("include"), entry.globs("exclude"));
        let id = id?;
        if !ids.insert(id.to_lowercase()) {
            entry.reject(&format!("repeats the id {}; give each rule its own", quoted(&id)));
            return None;
        }
        // With no good pattern left, `include` would widen to every file.
        if include.is_empty() && entry.has("include") {
            return None;
        }
        let message = message.unwrap_or_else(|| format!("Follow the rule {id}"));
        Some(CustomRule {
            id,
            pattern: pattern?,
            severity,
            message,
            include,
            exclude,
            mandatory: false,
        })
    });
    rules.collect()
}

fn suppressions(top: &Section, rules: &[CustomRule]) -> Vec<Suppression> {
    let rules: HashSet<_> = rules.iter().map(|rule| &rule.id).collect();
    let example = "[{id: no-todo, paths: [\"legacy/**\"]}]";
    let entries = top.children("suppressions", keys::SUPPRESSION, example).filter_map(|entry| {
        let suppression = Suppression {
            id: entry.get("id", values::id),
            paths: entry.globs("paths"),
            message_pattern: entry.get("message_pattern", |node| patterns::regex(node, top.budget)),
            reason: entry.get("reason", values::prose),
        };
        // Without one of its conditions, the entry would suppress more than was meant.
        if !entry.is_sound() {
            return None;
        }
        match (&suppression.id, &suppression.paths[..], &suppression.message_pattern) {
            (None, [], None) => {
                entry.reject("has no condition; add `id`, `paths` or `message_pattern`");
            }
            (Some(id), [], _) if is_finding_id(id) && !rules.contains(id) => {
                entry.reject(&format!(
                    "has the id {}, and findings are numbered anew in each review; add `paths`, or \
                 name the finding's rule or fingerprint",
                    quoted(id)
                ))
            }
            _ => return Some(suppression),
        }
        None
    });
    entries.collect()
}

/// Whether this is a finding's id, such as `conv-001`, or the start of one.
fn is_finding_id(id: &str) -> bool {
    let (prefix, number) = id.split_once('-').unwrap_or((id, ""));
    let is_prefix = keys::find(prefix, &["arch", "logic", "sec", "conv", "chk", "cr"]).is_some();
    id.ends_with('-') || (is_prefix && number.bytes().all(|next| b"0123456789*".contains(&next)))
}

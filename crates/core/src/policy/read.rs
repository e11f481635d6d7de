//! From the blocks as the operator wrote them to a policy that has been checked.

use std::sync::Arc;

use serde_json::Value;

use super::{Block, Charter, Principal, Right};
use crate::access::Repositories;
use crate::budget::{Kind, read_limit};
use crate::posting::Mode;
use crate::profile::{DEFAULT, Library, Profile};
use crate::settings::budget::Budget;
use crate::settings::problem::Problems;
use crate::settings::read::{custom_rules, settings};
use crate::settings::section::Section;
use crate::settings::values::{self, Parsed};
use crate::settings::yaml::{self, Node};
use crate::settings::{Layer, Reading, keys};

/// The keys that say which block it is, and whom it is for.
pub(super) const NAMING: [&str; 3] = ["name", "repositories", "except"];
const BLOCK: &[&str] = &[
    "name",
    "repositories",
    "except",
    "mode",
    "defaults",
    "locked",
    "models",
    "budget",
    "mandatory",
    "dismiss",
    "override",
];
const DISMISS: &[&str] = &["severity", "security", "who", "reason", "author"];
const OVERRIDE: &[&str] = &["who", "reason", "author"];
const MANDATORY: &[&str] = &["passes", "rules", "protected"];
const BUDGETS: [(&str, Kind); 3] =
    [("review", Kind::Review), ("day", Kind::RepositoryDay), ("month", Kind::RepositoryMonth)];
const MODES: &[(&str, Mode)] =
    &[("shadow", Mode::Shadow), ("advisory", Mode::Advisory), ("enforce", Mode::Enforce)];
const PROVIDERS: [&str; 5] = ["anthropic", "openai", "azure", "ollama", "*"];

impl Charter {
    /// `written` is a list of blocks, or one alone. The error has a line for each mistake.
    pub fn read(written: &Value) -> Result<Self, String> {
        let all = written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice);
        let (mut blocks, mut mistakes) = (Vec::new(), Vec::new());
        for (number, written) in (1..).zip(all) {
            let (place, budget) = (format!("policy {number}"), Budget::default());
            let problems = Problems::of_profile(&place);
            // JSON is YAML, so the reader of a repository's settings serves here too.
            let root = yaml::parse(&written.to_string())
                .map_err(|it| format!("{place}: {}", it.message))?;
            match root.as_ref().and_then(|root| Section::open("", root, BLOCK, &problems, &budget))
            {
                Some(section) => blocks.extend(block(&section, &place, written).map(Arc::new)),
                None => problems.add(None, "write each block under [[policy]]".into(), false),
            }
            let found = problems.finish().into_iter();
            mistakes.extend(found.map(|it| format!("{place}: {}", it.message)));
        }
        if mistakes.is_empty() { Ok(Self(blocks)) } else { Err(mistakes.join("\n")) }
    }
}

fn block(section: &Section, place: &str, written: &Value) -> Option<Block> {
    let name = section.get("name", values::id).unwrap_or_else(|| place.into());
    let mandatory = section.child("mandatory", MANDATORY, "{passes = [\"security\"]}");
    let passes = Profile::built_in(DEFAULT).into_iter().flat_map(|profile| &profile.passes);
    let passes: Vec<&str> = passes.map(|pass| pass.name.as_str()).collect();
    let mandatory_passes =
        mandatory.iter().flat_map(|it| it.list("passes", |node| values::name(node, &passes)));
    let budget = section.child("budget", &BUDGETS.map(|(key, _)| key), "{day = 20}");
    let limits = BUDGETS
        .into_iter()
        .filter_map(|(key, kind)| Some((kind, budget.as_ref()?.get(key, limit)?)));
    if !section.has("repositories") {
        section.reject("has no `repositories`; add them, such as \"acme/*\", or \"*\" for all");
    }
    if section.is_set("models") && !section.has("models") {
        section.reject("has an empty `models`; list some, or leave it out to allow any");
    }
    let (repositories, except) = (globs(section, "repositories"), globs(section, "except"));
    let dismiss = section.children("dismiss", DISMISS, "{severity = \"major\", reason = true}");
    let mut dismiss: Vec<Right> = dismiss.map(|it| right(&it)).collect();
    dismiss.sort_by_key(|it| (it.security, it.severity));
    let overriding = section.child("override", OVERRIDE, "{who = [\"team:acme/on-call\"]}");
    Some(Block {
        dismiss,
        overriding: overriding.as_ref().map(right),
        except,
        mode: section.get("mode", |node| values::choice(node, MODES)),
        defaults: defaults(section, &name),
        locked: section.list("locked", |node| values::name(node, keys::TOP)),
        models: section.has("models").then(|| section.list("models", model)),
        budget: limits.collect(),
        mandatory_passes: mandatory_passes.collect(),
        mandatory_rules: mandatory.iter().flat_map(|it| custom_rules(it, "rules")).collect(),
        protected: mandatory.iter().flat_map(|it| it.globs("protected")).collect(),
        written: written.clone(),
        name,
        repositories: repositories?,
    })
}

fn right(section: &Section) -> Right {
    let principal = |node: &Node| -> Parsed<Principal> {
        let wanted =
            "a login, team:ORG/TEAM, role:admin, role:write, token:NAME, user:NAME or group:NAME";
        values::prose(node)?.parse().map_err(|()| values::mismatch(node, wanted))
    };
    Right {
        severity: section.get("severity", values::severity).unwrap_or_default(),
        security: section.get("security", values::switch).unwrap_or_default(),
        who: section.is_set("who").then(|| section.list("who", principal)),
        reason: section.get("reason", values::switch),
        author: section.get("author", values::switch),
    }
}

/// What `config explain` calls an entry of `dismiss`.
pub(super) fn dismiss_key(right: &Right) -> String {
    let security = if right.security { ".security" } else { "" };
    let named = values::SEVERITIES.iter().find(|it| it.1 == right.severity && it.1.level() > 0);
    format!("dismiss{security}{}", named.map(|it| format!(".{}", it.0)).unwrap_or_default())
}

fn defaults(block: &Section, name: &str) -> Layer {
    let Some(section) = block.child("defaults", keys::TOP, "{max_nits = 1}") else {
        return Layer::default();
    };
    let settings = Library::default().with_known(|known| settings(&section, known));
    // Its lines are those of the JSON, which nobody has seen.
    let lines = section.lines().into_keys().map(|key| (key, 0)).collect();
    Layer::root(name, Reading { settings, lines, ..Reading::default() })
}

fn globs(section: &Section, key: &str) -> Option<Repositories> {
    let one = |node: &Node| {
        let text = values::prose(node)?;
        text.parse::<Repositories>().map(|_| text).map_err(|why| format!("is wrong: {why}"))
    };
    section.list(key, one).join(",").parse().ok()
}

fn limit(node: &Node) -> Parsed<Option<u64>> {
    read_limit(&values::prose(node)?).map_err(|why| format!("is wrong: {why}"))
}

fn model(node: &Node) -> Parsed<String> {
    let glob = values::prose(node)?.to_ascii_lowercase();
    let (provider, name) = glob.split_once('/').unwrap_or((&glob, ""));
    let is_sound = PROVIDERS.contains(&provider) && (provider == "*" || !name.is_empty());
    match is_sound && !glob.contains([',', ' ']) {
        true => Ok(glob),
        false => Err(values::mismatch(node, "a model or a glob of them, such as anthropic/*")),
    }
}

//! Routes the changed files to their passes, and packs them into dossiers.

use std::collections::{BTreeMap, HashSet};

use conclave_core::bundle::{self, Candidate};
use conclave_core::change::Change;
use conclave_core::codebase::Reach;
use conclave_core::exclusion::Exclusions;
use conclave_core::glob::Globs;
use conclave_core::job::Dossier;
use conclave_core::memory::Fate;
use conclave_core::plan::{Plan, PlannedBundle};
use conclave_core::report::{Excluded, Unreviewed};
use conclave_core::sealed::Sealed;

use super::Audience;
use super::context::Context;
use super::rules::BrokenFolder;

/// Models read less closely as a prompt grows, and a task must fit a queue message however large the context is.
const MAX_DOSSIER_BYTES: usize = 300_000;
/// The shared context is paid for with every bundle.
const MAX_CONTEXT_BYTES: usize = 48_000;

const UNREADABLE_SOURCE: &str = "it is named as source code, but git takes it for binary (UTF-16, or a NUL \
                                 byte); save it as UTF-8, or mark it `binary` in .gitattributes";

const VEILED_BY_MOVE: &str = "it moves between a path that the policy protects and one under `ignore`; \
                              delete it in one change, and add it in another";

/// The files for a model, by the passes that they go through.
pub(super) type Routes<'a> = BTreeMap<Vec<String>, Vec<Candidate<'a>>>;

/// Sends each file to its passes, or to the plan's exclusions.
pub(super) fn route<'a>(
    change: &'a Change,
    exclusions: &Exclusions,
    broken: &[BrokenFolder],
    has_model: bool,
    plan: &mut Plan,
) -> Routes<'a> {
    let names = plan.profile.passes.iter().map(|pass| pass.name.clone());
    let on: Vec<String> = names.filter(|name| plan.is_on(name)).collect();
    let rules: Vec<_> = plan
        .settings
        .path_rules
        .iter()
        .map(|rule| (rule.clone(), Globs::checked(&[&rule.pattern])))
        .collect();
    let mut routes = Routes::new();
    for file in &change.files {
        let rules: Vec<_> = rules
            .iter()
            .filter(|(_, globs)| globs.matches(&file.path))
            .map(|(rule, _)| rule)
            .collect();
        let skipping = |pass: &String| rules.iter().find(|rule| rule.skip_passes.contains(pass));
        let is_on =
            |pass: &&String| plan.chosen.is_some() || plan.settings.is_on(pass, Some(&file.path));
        let passes: Vec<String> =
            on.iter().filter(is_on).filter(|pass| skipping(pass).is_none()).cloned().collect();
        let by_rule = || match on.iter().find_map(skipping) {
            _ if on.is_empty() || !passes.is_empty() => None,
            Some(rule) => Some(format!("path rule: {} skips every pass", rule.pattern)),
            None => Some("settings: every pass is turned off in its folder".into()),
        };
        let in_doubt = broken.iter().find(|it| {
            let is_held_back =
                |path: &str| path.starts_with(&it.folder) && exclusions.is_private(path);
            is_held_back(&file.path) || is_held_back(file.base_path())
        });
        let unreadable = exclusions.is_unreadable_source(file);
        let hindrance = in_doubt
            .map(|it| it.reason.as_str())
            .or(exclusions.is_veiled_by_move(file).then_some(VEILED_BY_MOVE))
            .or(unreadable.then_some(UNREADABLE_SOURCE));
        if let Some(reason) = hindrance.filter(|_| has_model && !passes.is_empty()) {
            leave_unreviewed(plan, &file.path, &passes, reason);
        } else if let Some(reason) = exclusions.reason(file).or_else(by_rule) {
            if unreadable {
                plan.warnings.push(format!("{} was not checked: {UNREADABLE_SOURCE}", file.path));
            }
            plan.excluded.push(Excluded { path: file.path.clone(), reason });
        } else if !passes.is_empty() {
            routes.entry(passes).or_default().push(Candidate {
                diff: file,
                content: change.head.get(&file.path).map(String::as_str),
                instructions: rules.iter().filter_map(|rule| rule.instructions.clone()).collect(),
            });
        }
    }
    routes
}

/// `reach` is `None` where the review has no scope.
pub(super) fn pack(
    routes: Routes,
    context: &Context,
    reach: Option<Reach>,
    audience: &Audience,
    plan: &mut Plan,
) -> Vec<Sealed<Dossier>> {
    let in_tier = plan.profile.passes.iter().filter(|pass| plan.is_in_tier(&pass.name));
    let longest_prompt = in_tier.map(|pass| pass.prompt.len()).max().unwrap_or(0);
    let format = plan.profile.reply.prompt_bytes(!plan.patterns.is_empty());
    let instructions = plan.profile.instructions.len() + longest_prompt + format;
    let for_tools = match reach {
        None | Some(Reach::Bundle) => 0,
        Some(_) => bundle::tools_budget(audience.context_tokens),
    };
    let budget = bundle::bundle_budget(audience.context_tokens, instructions);
    let budget = budget.saturating_sub(for_tools).min(MAX_DOSSIER_BYTES);
    let needed = context.needed();
    // The change keeps a quarter at the least.
    if needed.len() > budget / 4 * 3 {
        let reason = format!(
            "the papers that the profile needs take {} bytes, and the model has room for {}; \
             shorten them, or use a model with a larger context",
            needed.len(),
            budget / 4 * 3
        );
        leave_all_unreviewed(plan, &routes, &reason);
        return Vec::new();
    }
    let rest = ((budget - needed.len()) / 3).min(MAX_CONTEXT_BYTES);
    let shared = context.layout(rest, &mut plan.warnings);
    super::catalog::keep_shown(plan, &shared);
    let mut dossier = Dossier {
        instructions: plan.profile.instructions.clone(),
        vocabulary: plan.profile.labels.clone(),
        context: shared + &needed,
        reach: reach.filter(|_| for_tools > 0).unwrap_or_default(),
        has_files: reach.is_some(),
        shape: plan.profile.reply.clone(),
        papers: plan.papers.spec.iter().chain(&plan.papers.plan).cloned().collect(),
        patterns: plan.patterns.iter().map(|pattern| pattern.id.clone()).collect(),
        allowed_models: plan.allowed_models.clone(),
        ..Dossier::default()
    };
    let mut dossiers = Vec::new();
    for (Batch { passes, reused, .. }, files) in batches(routes, plan) {
        let packed = bundle::pack(files, context.background, budget - dossier.context.len());
        for (path, reason) in &packed.left_out {
            leave_unreviewed(plan, path, &[&passes[..], &reused].concat(), reason);
        }
        for bundle in packed.bundles {
            let paths = bundle.files.iter().map(|file| file.diff.path.clone()).collect();
            plan.bundles.push(PlannedBundle { paths, passes: passes.clone() });
            dossier.bundle = bundle;
            dossiers.push(Sealed::new(&dossier));
        }
    }
    dossiers
}

/// What files must have in common to share a bundle. Those that are read now come first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Batch {
    /// Its dossier is only for a rerun or a dispute.
    is_idle: bool,
    /// It is only for a judge of earlier findings, or is idle.
    is_resting: bool,
    passes: Vec<String>,
    reused: Vec<String>,
}

fn batches<'a>(routes: Routes<'a>, plan: &Plan) -> BTreeMap<Batch, Vec<Candidate<'a>>> {
    let doubted = plan.recall.earlier.iter().filter(|it| it.fate == Fate::Doubted);
    let doubted: HashSet<&String> = doubted.filter_map(|it| it.finding.file.as_ref()).collect();
    let mut batches = BTreeMap::<_, Vec<_>>::new();
    for (routed, files) in routes {
        for file in files {
            let path = &file.diff.path;
            let reused =
                plan.recall.files.get(path).map(|it| it.reused.clone()).unwrap_or_default();
            let passes: Vec<String> =
                routed.iter().filter(|it| !reused.contains(it)).cloned().collect();
            let is_resting = passes.is_empty();
            let is_idle = is_resting && !doubted.contains(path);
            batches.entry(Batch { is_idle, is_resting, passes, reused }).or_default().push(file);
        }
    }
    batches
}

/// The files that no pass reads again.
pub(super) fn resting<'a>(routes: &Routes<'a>, plan: &Plan) -> HashSet<&'a str> {
    let files =
        routes.iter().flat_map(|(passes, files)| files.iter().map(move |it| (passes, it.diff)));
    let rests = |passes: &Vec<String>, path| {
        plan.recall.files.get(path).is_some_and(|it| it.reused == *passes)
    };
    files
        .filter(|(passes, diff)| rests(passes, &diff.path))
        .map(|(_, diff)| diff.path.as_str())
        .collect()
}

pub(super) fn leave_all_unreviewed(plan: &mut Plan, routes: &Routes, reason: &str) {
    for (passes, files) in routes {
        files.iter().for_each(|file| leave_unreviewed(plan, &file.diff.path, passes, reason));
    }
}

fn leave_unreviewed(plan: &mut Plan, path: &str, passes: &[String], reason: &str) {
    let gap =
        |pass: &String| Unreviewed { path: path.into(), pass: pass.clone(), reason: reason.into() };
    plan.unreviewed.extend(passes.iter().map(gap));
}

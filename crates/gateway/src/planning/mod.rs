//! From a submission to a plan and its dossiers. Nothing here does I/O.

mod catalog;
mod context;
mod outline;
pub(crate) mod rules;
mod scope;
mod size;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use conclave_checks::Dependency;
use conclave_core::background::Background;
use conclave_core::bundle::{self, Candidate};
use conclave_core::change::{Change, Document};
use conclave_core::codebase::{Reach, Scope};
use conclave_core::diff::{FileDiff, LineKind};
use conclave_core::exclusion::Exclusions;
use conclave_core::glob::Globs;
use conclave_core::job::Dossier;
use conclave_core::plan::{Plan, PlannedBundle};
use conclave_core::report::{ChangeSummary, Excluded, FileSummary, Unreviewed, Versions};
use conclave_core::sealed::Sealed;
use conclave_core::submission::{Choices, Masked};

use self::context::Context;
use self::rules::Privacy;
use crate::Refusal;
use crate::advisories::Advisories;

/// Models read less closely as a prompt grows, and a task must fit a queue message however large the context is.
const MAX_DOSSIER_BYTES: usize = 300_000;
/// The shared context is paid for with every bundle.
const MAX_CONTEXT_BYTES: usize = 48_000;
const MAX_ADVISORIES: usize = 100;

const UNREADABLE_SOURCE: &str = "it is named as source code, but git takes it for binary (UTF-16, or a NUL \
                                 byte); save it as UTF-8, or mark it `binary` in .gitattributes";

/// The model that bundles are sized for.
#[derive(Clone, Debug)]
pub struct Audience {
    pub model: Option<String>,
    pub context_tokens: usize,
}

impl Audience {
    /// For when the model is not known. A worker with a smaller one splits its jobs further.
    pub const USUAL_CONTEXT_TOKENS: usize = 128_000;
}

pub struct Planned {
    pub plan: Plan,
    /// One for each of the plan's bundles.
    pub dossiers: Vec<Sealed<Dossier>>,
    pub scope: Option<Sealed<Scope>>,
}

/// A change that has been through the deterministic checks, and is yet to be packed.
pub struct Survey {
    change: Change,
    plan: Plan,
    privacy: Privacy,
    exclusions: Exclusions,
    dependencies: Vec<Dependency>,
    background: Background,
}

/// The files for a model, by the passes that they go through.
type Routes<'a> = BTreeMap<Vec<String>, Vec<Candidate<'a>>>;

impl Survey {
    pub fn new(
        Masked { change, secrets, warnings }: Masked,
        choices: &Choices,
    ) -> Result<Self, Refusal> {
        let rules = rules::resolve(&change, choices)?;
        let checked = conclave_checks::run(&change, &rules.settings.custom_rules);
        let (lints, elsewhere) = conclave_checks::place_lints(choices.lints.clone(), &change.files);
        let unplaced = (elsewhere > 0).then(|| format!("Left out as not on lines that the change adds: {elsewhere} of the linters' results."));
        let plan = Plan {
            versions: Versions {
                program: env!("CARGO_PKG_VERSION").into(),
                prompts: short_hash(&rules.profile),
                settings: short_hash(&rules.settings),
            },
            change: summary(&change),
            hunks: change
                .files
                .iter()
                .map(|file| (file.path.clone(), file.hunks.iter().map(Into::into).collect()))
                .collect(),
            draft: change.about.draft,
            chosen: rules.chosen,
            checks: [secrets, checked.findings, rules.findings, lints]
                .into_iter()
                .flatten()
                .collect(),
            warnings: [rules.warnings, warnings, checked.warnings, unplaced.into_iter().collect()]
                .concat(),
            profile: rules.profile,
            settings: rules.settings,
            ..Plan::default()
        };
        let exclusions = Exclusions::new(&plan.settings, &change.rules.attributes);
        Ok(Self {
            change,
            plan,
            privacy: rules.privacy,
            exclusions,
            dependencies: checked.added,
            background: Background::default(),
        })
    }

    /// Those that may be named to an outside service. An advisory on a private file's would reach a model.
    pub(crate) fn dependencies(&self) -> (&Change, Vec<Dependency>) {
        let public = |dependency: &&Dependency| !self.exclusions.is_private(&dependency.file);
        (&self.change, self.dependencies.iter().filter(public).cloned().collect())
    }

    pub(crate) fn add_advisories(&mut self, advisories: Advisories) {
        self.plan.checks.extend(advisories.findings);
        self.plan.warnings.extend(advisories.warnings);
        self.plan.advisories.extend(advisories.lines.into_iter().take(MAX_ADVISORIES));
    }

    /// `None` if nothing but the diff may be read, or no model will read anything.
    pub fn scope(&self) -> Option<Scope> {
        let is_read = self.privacy == Privacy::Known && !self.readable().is_empty();
        is_read.then(|| scope::of(&self.change, &self.plan.settings.ignore, &self.exclusions))?
    }

    /// The changed files that are not kept from models.
    pub fn readable(&self) -> Vec<&FileDiff> {
        self.change.files.iter().filter(|file| self.exclusions.reason(file).is_none()).collect()
    }

    pub(crate) fn add_catalog(&mut self, operators: Option<&Document>) {
        catalog::settle(&self.change, operators, self.privacy == Privacy::Known, &mut self.plan);
    }

    pub(crate) fn add_background(&mut self, background: Background) {
        self.background = background;
    }

    pub(crate) fn warn(&mut self, warning: String) {
        self.plan.warnings.push(warning);
    }

    pub fn plan(self, audience: Option<&Audience>) -> Planned {
        let scope = audience.and_then(|_| self.scope());
        let Self { change, mut plan, privacy, exclusions, background, .. } = self;
        let routes = route(&change, &exclusions, audience.is_some(), &mut plan);
        plan.readable = !routes.is_empty();
        plan.model = audience.and_then(|audience| audience.model.clone());
        let large = change.files.len() > plan.settings.large_pr_threshold as usize;
        if large {
            plan.warnings.extend(size::advice(&change.files, &plan.settings));
        }

        let mut dossiers = Vec::new();
        if let Privacy::Unknown(reason) = &privacy {
            for (passes, files) in &routes {
                files
                    .iter()
                    .for_each(|file| leave_unreviewed(&mut plan, &file.diff.path, passes, reason));
            }
        } else if let Some(audience) = audience.filter(|_| plan.readable) {
            let is_public = |path: &str| !exclusions.is_private(path);
            let listed = change
                .files
                .iter()
                .filter(|file| is_public(&file.path) && is_public(file.base_path()));
            let guidelines = change.rules.guidelines.iter().filter(|_| privacy == Privacy::Known);
            let context = Context {
                about: &change.about,
                files: listed.map(|file| (file, exclusions.reason(file).is_some())).collect(),
                guidelines: guidelines.filter(|guideline| is_public(&guideline.path)).collect(),
                background: &background,
                patterns: catalog::layout(&mut plan, audience.context_tokens),
                large,
            };
            let reach = scope.as_ref().map(|_| scope::reach(&change));
            dossiers = pack(routes, &context, reach, audience, &mut plan);
        }
        let scope = scope.filter(|_| !dossiers.is_empty()).map(|scope| Sealed::new(&scope));
        Planned { plan, dossiers, scope }
    }
}

/// Sends each file to its passes, or to the plan's exclusions.
fn route<'a>(
    change: &'a Change,
    exclusions: &Exclusions,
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
        let passes: Vec<String> =
            on.iter().filter(|pass| skipping(pass).is_none()).cloned().collect();
        let skipped_whole = on.first().and_then(skipping).filter(|_| passes.is_empty());
        let by_rule =
            || skipped_whole.map(|rule| format!("path rule: {} skips every pass", rule.pattern));
        let unreadable = exclusions.is_unreadable_source(file);
        if unreadable && has_model && !passes.is_empty() {
            leave_unreviewed(plan, &file.path, &passes, UNREADABLE_SOURCE);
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
fn pack(
    routes: Routes,
    context: &Context,
    reach: Option<Reach>,
    audience: &Audience,
    plan: &mut Plan,
) -> Vec<Sealed<Dossier>> {
    let longest_prompt =
        plan.profile.passes.iter().map(|pass| pass.prompt.len()).max().unwrap_or(0);
    let instructions = plan.profile.instructions.len() + longest_prompt;
    let for_tools = match reach {
        None | Some(Reach::Bundle) => 0,
        Some(_) => bundle::tools_budget(audience.context_tokens),
    };
    let budget = bundle::bundle_budget(audience.context_tokens, instructions);
    let budget = budget.saturating_sub(for_tools).min(MAX_DOSSIER_BYTES);
    let mut dossier = Dossier {
        instructions: plan.profile.instructions.clone(),
        vocabulary: plan.profile.labels.clone(),
        context: context.layout((budget / 3).min(MAX_CONTEXT_BYTES), &mut plan.warnings),
        reach: reach.filter(|_| for_tools > 0).unwrap_or_default(),
        has_files: reach.is_some(),
        shape: plan.profile.reply.clone(),
        patterns: plan.patterns.iter().map(|pattern| pattern.id.clone()).collect(),
        ..Dossier::default()
    };
    let mut dossiers = Vec::new();
    for (passes, files) in routes {
        let packed = bundle::pack(files, context.background, budget - dossier.context.len());
        for (path, reason) in &packed.left_out {
            leave_unreviewed(plan, path, &passes, reason);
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

fn leave_unreviewed(plan: &mut Plan, path: &str, passes: &[String], reason: &str) {
    let gap =
        |pass: &String| Unreviewed { path: path.into(), pass: pass.clone(), reason: reason.into() };
    plan.unreviewed.extend(passes.iter().map(gap));
}

fn summary(change: &Change) -> ChangeSummary {
    let file = |file: &FileDiff| FileSummary {
        path: file.path.clone(),
        old_path: file.old_path.clone(),
        status: file.status,
        added: (!file.binary).then(|| file.count(LineKind::Added)),
        deleted: (!file.binary).then(|| file.count(LineKind::Deleted)),
    };
    ChangeSummary {
        title: change.about.title.clone(),
        base: change.about.base.clone(),
        head: change.about.head.clone(),
        files: change.files.iter().map(file).collect(),
    }
}

fn short_hash(value: &impl serde::Serialize) -> String {
    blake3::hash(&serde_json::to_vec(value).unwrap_or_default()).to_hex()[..12].to_owned()
}

//! From a submission to a plan and its dossiers. Nothing here does I/O.

mod catalog;
pub(crate) mod choices;
mod context;
mod kept;
mod lessons;
mod mandate;
mod outline;
mod packing;
mod papers;
mod quoting;
mod recall;
pub(crate) mod rules;
mod scope;
mod size;
#[cfg(test)]
mod tests;
mod thread;

use conclave_checks::Dependency;
use conclave_core::background::Background;
use conclave_core::change::{Change, Document, SettingsOrigin};
use conclave_core::codebase::Scope;
use conclave_core::diff::{FileDiff, LineKind};
use conclave_core::exclusion::Exclusions;
use conclave_core::job::Dossier;
use conclave_core::owners::Owners;
use conclave_core::plan::Plan;
use conclave_core::profile::Paper;
use conclave_core::report::{ChangeSummary, FileSummary, Versions};
use conclave_core::routing::Routing;
use conclave_core::sealed::Sealed;
use conclave_core::submission::{Choices, Home, Masked};

use self::context::Context;
use self::packing::{leave_all_unreviewed, pack, resting, route};
use self::papers::{Given, Shown};
use self::recall::{Link, Terms};
pub use self::rules::unread_warnings;
use self::rules::{BrokenFolder, Privacy};
use crate::Refusal;
use crate::advisories::Advisories;

const MAX_ADVISORIES: usize = 100;

/// The model that bundles are sized for.
#[derive(Clone, Debug)]
pub struct Audience {
    pub model: Option<String>,
    pub context_tokens: usize,
    pub routing: Routing,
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
    broken: Vec<BrokenFolder>,
    exclusions: Exclusions,
    dependencies: Vec<Dependency>,
    background: Option<Background>,
    home: Home,
    /// Whether a caller chose anything over the repository's settings.
    is_chosen: bool,
    link: Link,
    given: Given,
    has_papers: bool,
    shown: Vec<Shown>,
}

impl Survey {
    pub fn new(
        Masked { change, secrets, warnings, home, background }: Masked,
        choices: &Choices,
    ) -> Result<Self, Refusal> {
        let rules = rules::resolve(&change, choices)?;
        choices::check(&rules.profile, choices)?;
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
            repository: home.repository.clone(),
            chosen: rules.chosen,
            allowed_models: change.rules.charter.models(),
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
        let settings = change.rules.settings.as_ref();
        let unchosen = Choices {
            change_key: choices.change_key.clone(),
            afresh: choices.afresh.clone(),
            ..Choices::default()
        };
        let is_chosen = *choices != unchosen
            || settings.is_some_and(|file| file.origin == SettingsOrigin::Chosen);
        let mut survey = Self {
            change,
            plan,
            privacy: rules.privacy,
            broken: rules.broken,
            exclusions,
            dependencies: checked.added,
            background,
            home,
            is_chosen,
            link: Link::by(choices),
            given: Given::by(choices),
            has_papers: false,
            shown: Vec::new(),
        };
        survey.settle_tier(choices.tier.as_deref());
        survey.warn_of_mandate();
        survey.settle_owners();
        Ok(survey)
    }

    /// For a client to learn which papers to send. `None` if the profile reads none of the repository's.
    pub(crate) fn for_papers(change: &Change, choices: &Choices) -> Option<Self> {
        let profile = rules::resolve(change, choices).ok()?.profile;
        [Paper::Contract, Paper::Stack].into_iter().find(|paper| papers::uses(&profile, *paper))?;
        Self::new(Masked { change: change.clone(), ..Masked::default() }, choices).ok()
    }

    fn settle_owners(&mut self) {
        let Some(file) = &self.change.rules.owners else { return };
        let paths = Vec::from_iter(self.change.files.iter().map(|file| file.path.as_str()));
        let (owners, warning) = Owners::read(file, &paths);
        self.plan.owners = owners;
        self.plan.warnings.extend(warning);
    }

    fn settle_tier(&mut self, chosen: Option<&str>) {
        if self.plan.profile.tiers.is_empty() {
            return;
        }
        self.plan.tier = choices::tier(&self.plan.profile, chosen, &self.readable());
        let plan = &self.plan;
        let outside = plan.chosen.iter().flatten().filter(|pass| !plan.is_in_tier(pass));
        let tier = plan.tier.as_deref().unwrap_or_default();
        let warning =
            |pass| format!("The pass {pass} is not in the tier {tier}: name its tier with --tier.");
        let warnings: Vec<String> = outside.map(warning).collect();
        self.plan.warnings.extend(warnings);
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
        let is_read = self.privacy == Privacy::Known
            && self.plan.papers.gaps.is_empty()
            && !self.readable().is_empty();
        is_read.then(|| scope::of(&self.change, &self.plan.settings, &self.exclusions))?
    }

    /// The same code, where the change has commits to read papers from.
    pub(crate) fn commits(&self) -> Option<Scope> {
        self.change.origin.as_ref()?.head.as_ref().filter(|_| self.privacy == Privacy::Known)?;
        scope::of(&self.change, &self.plan.settings, &self.exclusions)
    }

    pub(crate) fn is_private(&self, path: &str) -> bool {
        self.privacy != Privacy::Known || self.exclusions.is_private(path)
    }

    /// The changed files that are not kept from models.
    pub fn readable(&self) -> Vec<&FileDiff> {
        self.change.files.iter().filter(|file| self.exclusions.reason(file).is_none()).collect()
    }

    pub(crate) fn add_catalog(&mut self, operators: Option<&Document>) {
        catalog::settle(&self.change, operators, self.privacy == Privacy::Known, &mut self.plan);
    }

    pub(crate) fn add_background(&mut self, background: Background) {
        self.background = Some(background);
    }

    pub(crate) fn has_background(&self) -> bool {
        self.background.is_some()
    }

    pub(crate) fn warn(&mut self, warning: String) {
        self.plan.warnings.push(warning);
    }

    pub fn plan(mut self, audience: Option<&Audience>) -> Planned {
        if !self.has_papers {
            self.add_papers(&[]);
        }
        self.show_guidelines(audience);
        let scope = audience.and_then(|_| self.scope());
        let Self { change, mut plan, privacy, broken, exclusions, background, shown, link, .. } =
            self;
        let routes = route(&change, &exclusions, &broken, audience.is_some(), &mut plan);
        plan.readable = !routes.is_empty();
        plan.model = audience.and_then(|audience| audience.model.clone());
        if let Some(audience) = audience {
            audience.routing.settle(&mut plan);
        }
        let large = change.files.len() > plan.settings.large_pr_threshold as usize;
        if large {
            plan.warnings.extend(size::advice(&change.files, &plan.settings));
        }

        let is_public = |path: &str| !exclusions.is_private(path);
        let mut background = background.filter(|_| privacy == Privacy::Known).unwrap_or_default();
        background.retain(is_public);
        let is_private = |path: &str| !is_public(path);
        let terms =
            Terms { papers: &shown, has_model: audience.is_some(), is_private: &is_private };
        link.recall(&change, &routes, &background, &terms, &mut plan);

        let mut dossiers = Vec::new();
        if let Privacy::Unknown(reason) = &privacy {
            leave_all_unreviewed(&mut plan, &routes, reason);
        } else if let Some(audience) =
            audience.filter(|_| plan.readable && plan.papers.gaps.is_empty())
        {
            let resting = resting(&routes, &plan);
            let listed = change
                .files
                .iter()
                .filter(|file| is_public(&file.path) && is_public(file.base_path()));
            let guidelines = change
                .rules
                .guidelines
                .iter()
                .filter(|it| privacy == Privacy::Known && is_public(&it.path));
            let context = Context {
                about: &change.about,
                files: listed.map(|file| (file, exclusions.reason(file).is_some())).collect(),
                guidelines: guidelines.map(|it| (it, change.folder_of(it))).collect(),
                background: &background,
                resting: &resting,
                patterns: catalog::layout(&mut plan, audience.context_tokens),
                papers: &shown,
                large,
            };
            let reach = scope.as_ref().map(|_| scope::reach(&change));
            dossiers = pack(routes, &context, reach, audience, &mut plan);
        }
        if dossiers.is_empty() {
            plan.recall.files.values_mut().for_each(|file| file.reused.clear());
        } else if privacy == Privacy::Known {
            recall::place_earlier(&mut plan, &dossiers, &background);
        }
        plan.guard_reuse();
        let scope = scope.filter(|_| !dossiers.is_empty()).map(|scope| Sealed::new(&scope));
        Planned { plan, dossiers, scope }
    }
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
    conclave_core::memory::hash(value)[..12].to_owned()
}

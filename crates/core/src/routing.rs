//! Which of the operator's models a job goes to, and which of them answered.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::finding::VERIFY_PASS;
use crate::glob::Globs;
use crate::job::Outcome;
use crate::plan::Plan;
use crate::stage::Jobs;

/// Added and deleted together.
const TRIVIAL_LINES: usize = 10;
const TRIVIAL_FILES: usize = 3;

/// The models that take the main one's place. Only the operator names them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Routing {
    /// By pass.
    pub passes: BTreeMap<String, String>,
    pub trivial: Option<String>,
}

/// A model that answered for a pass.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct PassModel {
    pub pass: String,
    pub model: String,
    /// The model that should have answered, and did not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback_for: Option<String>,
}

impl Routing {
    /// `None` for the main model. A job for a comment's thread goes by its plain name, such as `question`.
    pub fn model_for(&self, pass: &str, is_trivial: bool) -> Option<&str> {
        let pass = pass.strip_prefix("thread.").unwrap_or(pass);
        self.trivial.as_ref().filter(|_| is_trivial).or(self.passes.get(pass)).map(String::as_str)
    }

    /// Marks the plan as trivial if there is a model for that, and notes the passes that have their own.
    pub fn settle(&self, plan: &mut Plan) {
        plan.trivial = self.trivial.is_some() && is_trivial(plan);
        let own = plan.profile.passes.iter().filter_map(|pass| {
            Some((pass.name.clone(), self.model_for(&pass.name, plan.trivial)?.to_owned()))
        });
        let judge = self.passes.get_key_value(VERIFY_PASS);
        let judge = judge.map(|(pass, model)| (pass.clone(), model.clone()));
        plan.models = own.chain(judge).collect();
    }
}

/// Every changed file counts, the excluded too: a repository's settings can only make a change less trivial.
fn is_trivial(plan: &Plan) -> bool {
    let files = &plan.change.files;
    // A binary file has no count.
    let lines: Option<usize> = files.iter().map(|file| Some(file.added? + file.deleted?)).sum();
    let rules = plan.settings.path_rules.iter().filter(|rule| rule.elevate_security);
    let sensitive: Vec<Globs> = rules.map(|rule| Globs::checked(&[&rule.pattern])).collect();
    let is_elevated = |path: &String| sensitive.iter().any(|globs| globs.matches(path));
    files.len() <= TRIVIAL_FILES
        && lines.is_some_and(|lines| lines <= TRIVIAL_LINES)
        && !files.iter().flat_map(|file| file.old_path.iter().chain([&file.path])).any(is_elevated)
        && plan.checks.is_empty()
}

pub(crate) fn answerers(jobs: &Jobs) -> Vec<PassModel> {
    let answered = jobs.iter().filter_map(|(key, outcome)| {
        let outcome = outcome.as_ref().filter(|outcome| outcome.has_answer())?;
        Some(PassModel {
            pass: key.pass.clone(),
            model: outcome.model.clone()?,
            fallback_for: outcome.fallback_for.clone(),
        })
    });
    answered.collect::<BTreeSet<_>>().into_iter().collect()
}

impl Outcome {
    /// Whether any of the job was done.
    pub fn has_answer(&self) -> bool {
        self.failure.as_ref().is_none_or(|failure| failure.paths.is_some())
            || !self.findings.is_empty()
            || !self.verdicts.is_empty()
    }
}

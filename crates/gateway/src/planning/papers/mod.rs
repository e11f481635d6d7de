//! Settles the papers of a review: which files it wants, what they say, and what is lacking.

mod gaps;
mod manifest;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use conclave_core::change::{Change, Document};
use conclave_core::papers::{self, CONTRACTS, Mentions};
use conclave_core::paths;
use conclave_core::plan::Plan;
use conclave_core::profile::{Paper, Profile};
use conclave_core::submission::{Choices, Home};

use super::Survey;
use super::rules::Privacy;

/// What a caller brought.
pub(super) struct Given {
    pub spec: Option<Document>,
    pub plan: Option<Document>,
    pub verified: Option<bool>,
}

/// A paper as the passes see it.
pub(super) struct Shown {
    /// Such as "the spec".
    pub name: &'static str,
    pub text: String,
    /// A needed paper is never cut.
    pub is_needed: bool,
}

/// The repository's files that a review's papers may be among.
pub(crate) struct Wanted {
    contract: Option<Mentions>,
    /// The folders at and above the changed files, where the stack is read.
    stack: Option<BTreeSet<String>>,
    /// The spec and the plan that a pull request names.
    pub named: Vec<String>,
}

impl Given {
    pub(super) fn by(choices: &Choices) -> Self {
        Self { spec: choices.spec.clone(), plan: choices.plan.clone(), verified: choices.verified }
    }

    fn document(&self, paper: Paper) -> Option<&Document> {
        if paper == Paper::Spec { self.spec.as_ref() } else { self.plan.as_ref() }
    }
}

impl Wanted {
    pub(crate) fn includes(&self, path: &str) -> bool {
        let tells_stack = |folders: &BTreeSet<String>| {
            papers::is_repos_file(path)
                || (paths::is_manifest(path) && folders.contains(paths::folder(path)))
        };
        self.named.iter().any(|named| named == path)
            || self.contract.as_ref().is_some_and(|mentions| mentions.rank(path).is_some())
            || self.stack.as_ref().is_some_and(tells_stack)
    }

    /// Where to look in a working directory.
    pub(crate) fn folders(&self) -> BTreeSet<&str> {
        self.stack.iter().flatten().map(String::as_str).chain([".manifest", CONTRACTS]).collect()
    }
}

pub(super) fn uses(profile: &Profile, paper: Paper) -> bool {
    profile.reads.contains(&paper) || profile.needs.contains(&paper)
}

impl Survey {
    /// `None` if the repository has none to give.
    pub(crate) fn wanted_papers(&self) -> Option<Wanted> {
        let Self { change, plan, .. } = self;
        let folders = || {
            let above = |path: &str| -> Vec<String> {
                path.match_indices('/').take(64).map(|(end, _)| path[..end].into()).collect()
            };
            change.files.iter().flat_map(|it| above(&it.path)).chain([String::new()]).collect()
        };
        let named = [Paper::Spec, Paper::Plan]
            .into_iter()
            .filter(|paper| uses(&plan.profile, *paper) && self.given.document(*paper).is_none())
            .filter_map(|paper| named(paper, change, plan, &self.home));
        let wanted = Wanted {
            contract: uses(&plan.profile, Paper::Contract).then(|| Mentions::of(&change.about)),
            stack: uses(&plan.profile, Paper::Stack).then(folders),
            named: named.collect(),
        };
        let is_any =
            wanted.contract.is_some() || wanted.stack.is_some() || !wanted.named.is_empty();
        is_any.then_some(wanted)
    }

    /// `found` are the wanted files of the commits, the base's first. Those that came with the change win over them.
    pub(crate) fn add_papers(&mut self, found: &[Document]) {
        self.has_papers = true;
        let Self { change, plan, exclusions, privacy, given, home, shown, .. } = self;
        if plan.profile.reads.is_empty()
            && plan.profile.needs.is_empty()
            && plan.profile.messages.is_empty()
        {
            return;
        }
        let is_private = |path: &str| exclusions.is_private(path);
        let files = change.rules.documents.iter().chain(found);
        let files = files.filter(|file| *privacy == Privacy::Known && !is_private(&file.path));
        let mut desk =
            Desk { change, home, files: files.collect(), is_private: &is_private, plan, shown };
        desk.plan.papers.repository.clone_from(&home.repository);
        desk.plan.papers.branch.clone_from(&change.about.head_branch);
        desk.read_manifest();
        desk.read_document(Paper::Spec, given.document(Paper::Spec));
        desk.read_document(Paper::Plan, given.document(Paper::Plan));
        desk.check_range();
        desk.check_verification(given.verified);
    }
}

/// What the papers are settled from, and where the results go.
struct Desk<'a> {
    change: &'a Change,
    home: &'a Home,
    /// Without the private ones.
    files: Vec<&'a Document>,
    is_private: &'a dyn Fn(&str) -> bool,
    plan: &'a mut Plan,
    shown: &'a mut Vec<Shown>,
}

impl Desk<'_> {
    fn needs(&self, paper: Paper) -> bool {
        self.plan.profile.needs.contains(&paper)
    }

    fn show(&mut self, paper: Paper, name: &'static str, text: String) {
        let is_needed = self.needs(paper);
        self.shown.push(Shown { name, text, is_needed });
    }
}

/// The path of a pull request's spec or plan. The settings win, since the description is the author's.
fn named(paper: Paper, change: &Change, plan: &Plan, home: &Home) -> Option<String> {
    home.pull_request?;
    let (set, label) = match paper {
        Paper::Spec => (&plan.settings.spec, "spec"),
        _ => (&plan.settings.plan, "plan"),
    };
    let path = set.as_deref().or_else(|| papers::labelled(&change.about.description, label))?;
    Some(papers::plain_path(&path[..path.floor_char_boundary(1_024)])).filter(|it| !it.is_empty())
}

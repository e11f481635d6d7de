//! Links a change to its earlier reviews, and settles which of their work stands.

use std::collections::{BTreeSet, HashMap, HashSet};

use conclave_core::background::Background;
use conclave_core::bundle::Candidate;
use conclave_core::change::{Change, Document};
use conclave_core::diff::FileDiff;
use conclave_core::finding::{Finding, Side};
use conclave_core::job::Dossier;
use conclave_core::memory::{self, Definition, Keeps, Memory, Occasion, Outliner, Source, Study};
use conclave_core::plan::Plan;
use conclave_core::sealed::Sealed;
use conclave_core::submission::{Afresh, Choices, Home, Site};
use conclave_repo::Outlines;
use conclave_syntax::Kind;
use serde_json::json;

use super::Survey;
use super::packing::Routes;
use super::papers::Shown;

/// For a whole change. A finding in a file past it rests on its file, and not on its definition.
const MAX_OUTLINED_BYTES: usize = 4 << 20;

/// What links a review to the others of its change.
#[derive(Default)]
pub(super) struct Link {
    change_key: Option<String>,
    afresh: Afresh,
    has_chosen_profile: bool,
    tier: Option<String>,
    is_loose: bool,
    memory: Memory,
    keeps: Keeps,
    outlines: Outlines,
}

/// What a pass is shown beside the code.
pub(super) struct Terms<'a> {
    pub papers: &'a [Shown],
    pub has_model: bool,
    pub is_private: &'a dyn Fn(&str) -> bool,
}

impl Survey {
    /// `None` where nothing links it to another. The hash is stored, so what goes into it must not change.
    pub(crate) fn lineage(&self) -> Option<String> {
        let Home { repository, site, pull_request } = &self.home;
        let place = match site {
            Site::Checkout(root) => json!(["checkout", root]),
            Site::Host(host) => json!(["host", host, repository.to_lowercase()]),
            Site::Sent => json!(["sent", repository.to_lowercase()]),
        };
        let profile = self.link.has_chosen_profile.then_some(&self.plan.profile.name);
        let profile = (profile, &self.link.tier);
        let change = match (pull_request, &self.link.change_key, site) {
            // What a caller chose must not settle the findings that the check rests on.
            (Some(number), ..) if !self.is_chosen => json!(["pull request", number]),
            (Some(number), ..) => json!(["chosen", number, profile]),
            (None, Some(key), _) => json!(["key", key, profile]),
            (None, None, Site::Checkout(_)) => {
                json!(["branch", self.change.about.head_branch, profile])
            }
            (None, None, _) => return None,
        };
        Some(blake3::hash(json!([place, change]).to_string().as_bytes()).to_hex().to_string())
    }

    pub(crate) fn add_outlines(&mut self, outlines: Outlines) {
        self.link.outlines = outlines;
    }

    /// Without a cache no work is reused or kept. A pull request or a key still knows its findings, so as not to repeat them.
    pub(crate) fn add_memory(&mut self, lineage: String, memory: Memory, has_cache: bool) {
        let link = &mut self.link;
        self.plan.lineage = Some(lineage);
        link.is_loose = self.home.pull_request.is_none() && link.change_key.is_none();
        if has_cache || !link.is_loose {
            link.memory = memory;
            link.keeps = if has_cache { Keeps::FindingsAndWork } else { Keeps::Findings };
        }
    }
}

impl Link {
    pub(super) fn by(choices: &Choices) -> Self {
        Self {
            change_key: choices.change_key.clone(),
            afresh: choices.afresh.clone(),
            has_chosen_profile: choices.profile.is_some() || !choices.profile_files.is_empty(),
            tier: choices.tier.as_deref().map(str::to_lowercase),
            ..Self::default()
        }
    }

    /// Fills `plan.recall`.
    pub(super) fn recall(
        self,
        change: &Change,
        routes: &Routes,
        background: &Background,
        terms: &Terms,
        plan: &mut Plan,
    ) {
        let routed: HashMap<&String, (&Vec<String>, &Candidate)> = routes
            .iter()
            .filter(|_| terms.has_model)
            .flat_map(|(passes, files)| files.iter().map(move |it| (&it.diff.path, (passes, it))))
            .collect();
        let checked: HashSet<&String> =
            plan.checks.iter().filter_map(|it| it.file.as_ref()).collect();
        let shared = shared_terms(plan, terms.papers);
        let guidelines = Guidelines::of(change);
        let outline = |path: &str, text: &str| definitions(&self.outlines, path, text);
        let mut room = MAX_OUTLINED_BYTES;
        let mut sources = Vec::new();
        for diff in &change.files {
            let (content, route) = (change.head.get(&diff.path), routed.get(&diff.path));
            let is_public =
                !(terms.is_private)(&diff.path) && !(terms.is_private)(diff.base_path());
            let is_wanted = route.is_some() || (is_public && checked.contains(&diff.path));
            let bytes =
                content.map_or_else(|| diff.lines().map(|it| it.text.len()).sum(), String::len);
            let left = room.checked_sub(bytes).filter(|_| is_wanted);
            room = left.unwrap_or(room);
            let outliner = left.map(|_| &outline as Outliner);
            let mut source = Source::new(diff, content.map(String::as_str), outliner);
            if let Some((passes, candidate)) = route {
                source.passes.clone_from(passes);
                source.terms =
                    memory::hash(&(&shared, &candidate.instructions, guidelines.over(diff)));
            }
            sources.push(source);
        }
        let Self { afresh, is_loose, memory, keeps, .. } = self;
        let Terms { has_model, is_private, .. } = *terms;
        let is_branch = change.about.base_branch.is_some() && change.about.head_branch.is_some();
        let occasion =
            Occasion { memory, keeps, afresh: &afresh, is_loose, is_branch, has_model, is_private };
        plan.recall = Study::new(sources, background).recall(plan, occasion);
    }
}

/// A new mark on a release gate's issue asks for a fresh look, which alone can reopen it.
fn shared_terms(plan: &Plan, papers: &[Shown]) -> String {
    let papers: Vec<&String> = papers.iter().map(|paper| &paper.text).collect();
    let marks: BTreeSet<String> = plan
        .carried
        .marked
        .iter()
        .map(|it| memory::hash(&(&it.finding.fingerprint, &it.mark)))
        .collect();
    let terms = (&plan.versions, &plan.settings, &plan.model, &plan.patterns, papers, marks);
    // The hash is stored, so with one model for all it stays what it was.
    if plan.models.is_empty() { memory::hash(&terms) } else { memory::hash(&(terms, &plan.models)) }
}

/// The hash of each, with the folder that it is confined to.
struct Guidelines(Vec<(String, String)>);

impl Guidelines {
    fn of(change: &Change) -> Self {
        let guideline = |it: &Document| (change.folder_of(it), memory::hash(&it.text));
        Self(change.rules.guidelines.iter().map(guideline).collect())
    }

    fn over(&self, diff: &FileDiff) -> BTreeSet<&String> {
        self.0
            .iter()
            .filter(|(folder, _)| diff.path.starts_with(folder))
            .map(|(_, hash)| hash)
            .collect()
    }
}

fn definitions(outlines: &Outlines, path: &str, text: &str) -> Vec<Definition> {
    let all = outlines.of(path, text).definitions;
    let word = |range: &std::ops::Range<u32>| {
        text.get(range.start as usize..range.end as usize).unwrap_or_default().to_owned()
    };
    let definition = |it: &conclave_syntax::Definition| {
        let parent = it.parent.and_then(|parent| all.get(parent as usize));
        Definition {
            name: word(&it.name),
            owner: it.owner.as_ref().or(parent.map(|parent| &parent.name)).map(word),
            is_constructor: it.kind == Kind::Constructor,
            first_line: it.first_line,
            last_line: it.last_line,
        }
    };
    all.iter().map(definition).collect()
}

/// Gives each earlier finding the bundle that a judge of it is to be shown.
pub(super) fn place_earlier(
    plan: &mut Plan,
    dossiers: &[Sealed<Dossier>],
    background: &Background,
) {
    let Plan { bundles, recall, .. } = plan;
    let holding = |path: &String| -> Vec<usize> {
        (0..bundles.len()).filter(|index| bundles[*index].paths.contains(path)).collect()
    };
    let shows = |index: &&usize, finding: &Finding| {
        let files = dossiers[**index].open().map(|it| it.bundle.files).unwrap_or_default();
        let mut own = files.iter().filter(|file| Some(&file.diff.path) == finding.file.as_ref());
        own.any(|file| {
            let mut lines = file.diff.lines();
            lines.any(|it| {
                finding.line_start == if finding.side == Side::Old { it.old } else { it.new }
            })
        })
    };
    for earlier in &mut recall.earlier {
        let finding = &earlier.finding;
        let place = match &finding.file {
            Some(path) if recall.files.contains_key(path) => match &holding(path)[..] {
                [only] => Some(*only),
                parts => parts.iter().find(|it| shows(it, finding)).or(parts.first()).copied(),
            },
            // Code outside the change is shown beside the file that it bears on.
            path => {
                let mut files = background.files.iter();
                let beside = files.find(|(_, it)| {
                    it.related.iter().any(|it| Some(&it.passage.path) == path.as_ref())
                });
                let beside = beside.and_then(|(changed, _)| holding(changed).first().copied());
                beside.or((!bundles.is_empty()).then_some(0))
            }
        };
        earlier.bundle = place.map(|index| index as u32);
    }
}

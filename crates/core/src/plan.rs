//! The plan of a review: all that is settled before a model is asked anything.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::catalog::Pattern;
use crate::diff::Hunk;
use crate::dismissal::Dismissed;
use crate::finding::{Finding, Side};
use crate::gate::{Decided, Decision};
use crate::job::JobKey;
use crate::learning::Learned;
use crate::memory::Recall;
use crate::owners::Owners;
use crate::papers::Papers;
use crate::profile::Profile;
use crate::release::Carried;
use crate::report::{ChangeSummary, Excluded, Unreviewed, Versions};
use crate::settings::Settings;

/// A release that knows nothing of reuse may conclude this plan. It then finds a gap, and does not approve.
const UNSEEN_REUSE: &str =
    "it rests on an earlier review, which this release of Conclave cannot read";

/// It holds its own copy of the profile and the settings, so an upgrade never changes a review under way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub profile: Profile,
    pub settings: Settings,
    pub versions: Versions,
    pub change: ChangeSummary,
    pub draft: bool,
    /// The model that the bundles were sized for, where the planner knew it.
    pub model: Option<String>,
    /// The passes that go to another model, as far as the planner knew.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub models: BTreeMap<String, String>,
    /// The policy's globs of the models that may read it. `None` allows any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_models: Option<Vec<String>>,
    /// Its passes go to the operator's model for trivial changes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub trivial: bool,
    /// The passes that the caller chose, if any were.
    pub chosen: Option<Vec<String>>,
    /// Whether any file is left for a model, once the exclusions and the passes that are off are taken out.
    pub readable: bool,
    /// Empty when no model is named.
    pub bundles: Vec<PlannedBundle>,
    pub excluded: Vec<Excluded>,
    /// Read it through [`Plan::gaps`].
    pub unreviewed: Vec<Unreviewed>,
    /// What the deterministic checks and the caller's linters found.
    pub checks: Vec<Finding>,
    pub advisories: Vec<String>,
    pub warnings: Vec<String>,
    /// By path.
    pub hunks: BTreeMap<String, Vec<HunkLines>>,
    /// `owner/repo`, or a checkout's folder. Empty where nothing says.
    pub repository: String,
    #[serde(skip_serializing_if = "Owners::is_empty")]
    pub owners: Owners,
    pub tier: Option<String>,
    pub papers: Papers,
    pub patterns: Vec<Pattern>,
    /// The suppressions that maintainers have accepted. Their guidelines are in the profile's prompts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lessons: Vec<Learned>,
    /// Names the piece of work that a release gate's runs are about. `None` in any other review.
    pub thread: Option<String>,
    pub carried: Carried,
    /// Names the change that this review and its forerunners are about. `None` where nothing links them.
    pub lineage: Option<String>,
    /// What those have left to it.
    pub recall: Recall,
    /// The findings that had a number in the profile's series at the last decision, in its order. They keep it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub numbered: Vec<String>,
    /// What has been decided at the gate.
    pub decisions: Vec<Decided>,
    /// The dismissals that stand in its lineage. The store keeps them up to date.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dismissed: Vec<Dismissed>,
}

/// The lines that a hunk shows, before the change and after it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HunkLines(pub Range<u32>, pub Range<u32>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedBundle {
    pub paths: Vec<String>,
    /// Without those whose earlier work is reused.
    pub passes: Vec<String>,
}

impl Plan {
    /// The caller's choice beats the settings.
    pub fn is_on(&self, pass: &str) -> bool {
        self.is_in_tier(pass)
            && match &self.chosen {
                Some(chosen) => chosen.iter().any(|name| name == pass),
                None => self.settings.is_on_anywhere(pass),
            }
    }

    pub fn is_in_tier(&self, pass: &str) -> bool {
        let tiers = self.profile.pass(pass).map_or(&[][..], |pass| &pass.tiers);
        tiers.is_empty() || self.tier.as_ref().is_some_and(|tier| tiers.contains(tier))
    }

    /// Whether one hunk shows all of these lines.
    pub fn shows(&self, path: &str, side: Side, first: u32, last: u32) -> bool {
        self.hunks.get(path).into_iter().flatten().any(|HunkLines(old, new)| {
            let lines = if side == Side::Old { old } else { new };
            lines.contains(&first) && lines.contains(&last)
        })
    }

    /// The job whose result counts for `pass` over `bundle`. Each rerun starts a round that replaces the last.
    pub fn job(&self, pass: &str, bundle: u32) -> JobKey {
        let round =
            self.decisions.iter().filter(|decided| decided.decision.reruns(pass)).count() as u32;
        JobKey { pass: pass.into(), bundle, round }
    }

    /// The bundles that go through `pass`, with their numbers.
    pub fn bundles_of<'a>(
        &'a self,
        pass: &'a str,
    ) -> impl Iterator<Item = (u32, &'a PlannedBundle)> {
        let bundles = if self.is_in_tier(pass) { &self.bundles[..] } else { &[] };
        let is_woken = self.is_woken(pass);
        (0..).zip(bundles).filter(move |(_, bundle)| {
            let was_read = || bundle.paths.first().is_some_and(|path| self.was_read(pass, path));
            bundle.passes.iter().any(|name| name == pass) || (is_woken && was_read())
        })
    }

    /// The files on which an earlier review's work by `pass` stands.
    pub fn reused<'a>(&'a self, pass: &'a str) -> impl Iterator<Item = &'a String> {
        let is_woken = self.is_woken(pass);
        self.recall.files.keys().filter(move |path| !is_woken && self.was_read(pass, path))
    }

    fn was_read(&self, pass: &str, path: &str) -> bool {
        self.recall.files.get(path).is_some_and(|file| file.reused.iter().any(|name| name == pass))
    }

    /// A rerun reads every file, whatever was to be reused.
    fn is_woken(&self, pass: &str) -> bool {
        self.decisions.iter().any(|Decided { decision, .. }| {
            decision.reruns(pass)
                || (matches!(decision, Decision::Rerun { .. }) && self.profile.has_parts())
        })
    }

    /// To be called once the bundles are packed: see [`UNSEEN_REUSE`].
    pub fn guard_reuse(&mut self) {
        let mut files = self.recall.files.iter();
        let first =
            files.find_map(|(path, file)| Some((path.clone(), file.reused.first()?.clone())));
        let gap = |(path, pass)| Unreviewed { path, pass, reason: UNSEEN_REUSE.into() };
        self.unreviewed.extend(first.map(gap));
    }

    /// What planning could not hand to a pass.
    pub fn gaps(&self) -> impl Iterator<Item = &Unreviewed> {
        self.unreviewed
            .iter()
            .filter(|gap| gap.reason != UNSEEN_REUSE || self.recall.files.is_empty())
    }

    /// The first line of the definition that a finding is in, or else of its hunk, or else 0.
    pub(crate) fn anchor(&self, recall: &Recall, finding: &Finding) -> u32 {
        let hunks =
            finding.file.as_ref().and_then(|path| self.hunks.get(path)).into_iter().flatten();
        let mut sides =
            hunks.map(|HunkLines(old, new)| if finding.side == Side::Old { old } else { new });
        let hunk = sides.find(|lines| finding.line_start.is_some_and(|line| lines.contains(&line)));
        recall.region_of(finding).map(|it| it.first_line).or(hunk.map(|it| it.start)).unwrap_or(0)
    }
}

impl From<&Hunk> for HunkLines {
    fn from(hunk: &Hunk) -> Self {
        let lines = |start: u32, count: usize| start..start.saturating_add(count as u32);
        let (old, new) = (
            hunk.numbered().filter_map(|line| line.old),
            hunk.numbered().filter_map(|line| line.new),
        );
        Self(lines(hunk.old_start, old.count()), lines(hunk.new_start, new.count()))
    }
}

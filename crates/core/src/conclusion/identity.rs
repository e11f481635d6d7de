//! Gives each finding its id, for this review, and its fingerprint, for all reviews.

use std::collections::{HashMap, HashSet};

use super::coverage::Account;
use super::slices::SLICE_FIELD;
use super::{sift, with_members};
use crate::finding::{CHECKS_PASS, CUSTOM_RULE_CATEGORY, Dropped, Finding, LINT_PASS, Severity};
use crate::gate::GATE_PASS;
use crate::memory::{self, Earlier};
use crate::plan::Plan;
use crate::profile::{Category, Profile};

/// The prefix of the id of an earlier finding that is no longer open.
const EARLIER: &str = "earlier";

/// By id.
pub(super) type Origins = HashMap<String, Origin>;

pub(super) struct Origin {
    /// The same in every conclusion that has this finding, whatever else is retried or rerun.
    pub identity: String,
    /// `None` for what no model found.
    pub bundle: Option<u32>,
}

/// Gives out ids. They follow the order of the plan, never that of arrival.
#[derive(Default)]
pub(super) struct Ids {
    counts: HashMap<String, u32>,
    taken: HashSet<String>,
    origins: Origins,
}

impl Ids {
    /// With the checks' findings, and the ids of the earlier ones. One that is carried keeps its last if it can.
    pub(super) fn opening(plan: &Plan) -> (Self, Vec<Finding>, Vec<String>) {
        let (mut ids, mut checks) = (Self::default(), plan.checks.clone());
        for (index, finding) in checks.iter_mut().enumerate() {
            let minor_rule = finding.category.as_deref() == Some(CUSTOM_RULE_CATEGORY)
                && finding.severity <= Severity::MINOR;
            if let Some(nits) = plan.profile.nits.as_ref().filter(|_| minor_rule) {
                finding.pass.clone_from(&nits.pass);
            }
            ids.name(plan, finding, format!("{CHECKS_PASS}/{index}"), None);
            sift::rate(&plan.profile.labels, finding, finding.severity);
            conform(&plan.profile, finding);
        }
        let earlier = &plan.recall.earlier;
        let mut keeps = |Earlier { finding, fate, .. }: &Earlier| {
            let stem = finding.id.rsplit_once('-').map(|(stem, _)| stem);
            let fits = fate.is_carried() && stem == Some(prefix(plan, finding));
            (fits && ids.taken.insert(finding.id.clone())).then(|| finding.id.clone())
        };
        let kept: Vec<Option<String>> = earlier.iter().map(&mut keeps).collect();
        // A comment still shows the id of a finding that is over, and a command may name it.
        ids.taken
            .extend(earlier.iter().filter(|it| it.was.is_told).map(|it| it.finding.id.clone()));
        let id = |(it, kept): (&Earlier, Option<String>)| {
            let stem = if it.fate.is_carried() { prefix(plan, &it.finding) } else { EARLIER };
            kept.unwrap_or_else(|| ids.next(stem))
        };
        let earlier = earlier.iter().zip(kept).map(id).collect();
        (ids, checks, earlier)
    }

    fn next(&mut self, prefix: &str) -> String {
        let count = self.counts.entry(prefix.into()).or_default();
        loop {
            *count += 1;
            let id = format!("{prefix}-{count:03}");
            if self.taken.insert(id.clone()) {
                return id;
            }
        }
    }

    fn name(&mut self, plan: &Plan, finding: &mut Finding, place: String, bundle: Option<u32>) {
        finding.id = self.next(prefix(plan, finding));
        finding.fingerprint = fingerprint(finding);
        let identity = format!("{place}/{}", finding.fingerprint);
        self.origins.insert(finding.id.clone(), Origin { identity, bundle });
    }
}

/// All that the checks and the passes reported, and the ids of the earlier findings.
pub(super) fn gather(
    plan: &Plan,
    read: &Account,
) -> (Vec<Finding>, Vec<Dropped>, Origins, Vec<String>) {
    let (mut ids, mut findings, earlier) = Ids::opening(plan);
    let mut dropped = Vec::new();
    for (outcome, share) in read.outcomes.iter().zip(&read.shares) {
        for (index, mut finding) in outcome.findings.iter().cloned().enumerate() {
            finding.fields.extend(share.slice.map(|it| (SLICE_FIELD.into(), it.name.clone())));
            finding.mandatory = plan.settings.mandatory_passes().contains(&share.key.pass);
            categorise(&plan.profile, &mut finding);
            ids.name(plan, &mut finding, format!("{}/{index}", share.key), Some(share.key.bundle));
            findings.push(finding);
        }
    }
    for (outcome, share) in read.outcomes.iter().zip(&read.shares) {
        for (index, mut it) in outcome.dropped.iter().cloned().enumerate() {
            ids.name(plan, &mut it.finding, format!("{}/dropped/{index}", share.key), None);
            dropped.push(it);
        }
    }
    (findings, dropped, ids.origins, earlier)
}

fn prefix<'a>(plan: &'a Plan, finding: &Finding) -> &'a str {
    match plan.profile.pass(&finding.pass) {
        Some(pass) if pass.id_prefix.is_empty() => &pass.name,
        Some(pass) => &pass.id_prefix,
        None => [LINT_PASS, GATE_PASS].into_iter().find(|it| *it == finding.pass).unwrap_or("chk"),
    }
}

/// Gives a finding that no model wrote the category and the fields that the profile requires.
pub(super) fn conform(profile: &Profile, finding: &mut Finding) {
    categorise(profile, finding);
    profile.reply.complete(finding);
}

fn categorise(profile: &Profile, finding: &mut Finding) {
    let is =
        |word: &String| finding.category.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(word));
    let fits = |category: &&Category| is(&category.name) || category.aliases.iter().any(is);
    if let Some(category) = profile.categories.iter().find(fits).or(profile.categories.first()) {
        finding.category = Some(category.name.clone());
    }
}

/// Gives out fingerprints, none of them twice and none that an earlier finding has.
#[derive(Default)]
pub(super) struct Fingerprints {
    taken: HashSet<String>,
    /// How many have come to each hash.
    counts: HashMap<String, u32>,
}

impl Fingerprints {
    pub(super) fn after(plan: &Plan) -> Self {
        let taken = plan.recall.earlier.iter().map(|it| it.finding.fingerprint.clone()).collect();
        Self { taken, ..Self::default() }
    }

    /// Findings that come to one hash are told apart by their order in the file.
    pub(super) fn give<'a>(
        &mut self,
        plan: &Plan,
        findings: impl IntoIterator<Item = &'a mut Finding>,
    ) {
        let mut findings: Vec<&mut Finding> = findings.into_iter().collect();
        findings.sort_by_key(|finding| (finding.line_start, finding.severity));
        for finding in findings {
            let origin = plan.recall.file_of(finding).map(|file| &file.now.origin);
            let path = origin.or(finding.file.as_ref()).map_or("", String::as_str);
            let first = hashed(finding, path, plan.recall.definition_of(finding));
            let count = self.counts.entry(first.clone()).or_default();
            let mut given = first.clone();
            while !self.taken.insert(given.clone()) {
                *count += 1;
                given = memory::hash(&(&first, *count));
            }
            finding.fingerprint = given;
        }
    }
}

/// Of the file, the kind of concern and the code alone. Users' settings name these, so it must not change.
pub(super) fn fingerprint(finding: &Finding) -> String {
    hashed(finding, finding.file.as_deref().unwrap_or_default(), "")
}

fn hashed(finding: &Finding, path: &str, definition: &str) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in [path, kind(finding)] {
        hasher.update(part.as_bytes()).update(b"\0");
    }
    // Only the title tells apart two findings that quote no code.
    for word in finding.quote.as_ref().unwrap_or(&finding.title).split_whitespace() {
        hasher.update(word.as_bytes());
    }
    if !definition.is_empty() {
        hasher.update(b"\0").update(definition.as_bytes());
    }
    hasher.finalize().to_hex()[..16].to_owned()
}

fn kind(finding: &Finding) -> &str {
    finding.rule.as_ref().or(finding.category.as_ref()).unwrap_or(&finding.pass)
}

/// The kinds of concern of a finding, and of those that were merged into it.
pub(super) fn kinds(finding: &Finding, dropped: &[Dropped]) -> Vec<String> {
    with_members(finding, dropped).map(|it| kind(it).to_owned()).collect()
}

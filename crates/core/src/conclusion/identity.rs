//! Gives each finding its id, for this review, and its fingerprint, for all reviews.

use std::collections::HashMap;

use super::coverage::Account;
use super::sift;
use super::slices::SLICE_FIELD;
use crate::finding::{CHECKS_PASS, CUSTOM_RULE_CATEGORY, Dropped, Finding, LINT_PASS, Severity};
use crate::plan::Plan;
use crate::profile::{Category, Pass, Profile};

/// By id.
pub(super) type Origins = HashMap<String, Origin>;

pub(super) struct Origin {
    /// The same in every conclusion that has this finding, whatever else is retried or rerun.
    pub identity: String,
    /// `None` for what no model found.
    pub bundle: Option<u32>,
}

/// All that the checks and the passes reported. Ids follow the order of the plan, never that of arrival.
pub(super) fn gather(plan: &Plan, read: &Account) -> (Vec<Finding>, Vec<Dropped>, Origins) {
    let (mut counts, mut origins) = (HashMap::<&str, u32>::new(), Origins::new());
    let mut name = |finding: &mut Finding, place: String, bundle: Option<u32>| {
        let modelless = if finding.pass == LINT_PASS { LINT_PASS } else { "chk" };
        let prefix = plan.profile.pass(&finding.pass).map_or(modelless, prefix);
        let count = counts.entry(prefix).or_default();
        *count += 1;
        finding.id = format!("{prefix}-{count:03}");
        finding.fingerprint = fingerprint(finding);
        let identity = format!("{place}/{}", finding.fingerprint);
        origins.insert(finding.id.clone(), Origin { identity, bundle });
    };

    let (mut findings, mut dropped) = (plan.checks.clone(), Vec::new());
    for (index, finding) in findings.iter_mut().enumerate() {
        let minor_rule = finding.category.as_deref() == Some(CUSTOM_RULE_CATEGORY)
            && finding.severity <= Severity::MINOR;
        if let Some(nits) = plan.profile.nits.as_ref().filter(|_| minor_rule) {
            finding.pass.clone_from(&nits.pass);
        }
        name(finding, format!("{CHECKS_PASS}/{index}"), None);
        sift::rate(&plan.profile.labels, finding, finding.severity);
        conform(&plan.profile, finding);
    }
    for (outcome, share) in read.outcomes.iter().zip(&read.shares) {
        for (index, mut finding) in outcome.findings.iter().cloned().enumerate() {
            finding.fields.extend(share.slice.map(|it| (SLICE_FIELD.into(), it.name.clone())));
            categorise(&plan.profile, &mut finding);
            name(&mut finding, format!("{}/{index}", share.key), Some(share.key.bundle));
            findings.push(finding);
        }
    }
    for (outcome, share) in read.outcomes.iter().zip(&read.shares) {
        for (index, mut it) in outcome.dropped.iter().cloned().enumerate() {
            name(&mut it.finding, format!("{}/dropped/{index}", share.key), None);
            dropped.push(it);
        }
    }
    (findings, dropped, origins)
}

fn prefix(pass: &Pass) -> &str {
    if pass.id_prefix.is_empty() { &pass.name } else { &pass.id_prefix }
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

/// A hash of the file, the kind of concern and the code, so that it outlasts moved lines and other wording.
pub(super) fn fingerprint(finding: &Finding) -> String {
    let kind = finding.rule.as_ref().or(finding.category.as_ref()).unwrap_or(&finding.pass);
    let mut hasher = blake3::Hasher::new();
    for part in [finding.file.as_deref().unwrap_or_default(), kind] {
        hasher.update(part.as_bytes()).update(b"\0");
    }
    // Only the title tells apart two findings that quote no code.
    for word in finding.quote.as_ref().unwrap_or(&finding.title).split_whitespace() {
        hasher.update(word.as_bytes());
    }
    hasher.finalize().to_hex()[..16].to_owned()
}

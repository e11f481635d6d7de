//! What counts as a matter of security.

use crate::conclusion::with_members;
use crate::finding::{Dropped, Finding, Severity};
use crate::memory::Earlier;
use crate::plan::Plan;
use crate::profile::Pass;

/// How the names of security's own concerns begin.
const CONCERNS: &str = "secur vuln inject sql xss csrf ssrf auth access permission privilege secret credential crypt \
                        exposure disclosure traversal deserial redirect privacy cwe";

/// Whether any word of a category, a rule's id or a title names one of security's concerns.
pub fn names_security(text: &str) -> bool {
    let text = text.to_lowercase();
    let mut words = text.split(|c: char| !c.is_alphanumeric());
    words.any(|word| CONCERNS.split(' ').any(|start| word.starts_with(start)))
}

impl Pass {
    /// Whether security is among what it is asked for. One that lists no categories is asked for everything.
    pub(crate) fn covers_security(&self) -> bool {
        self.elevated
            || self.advisories
            || self.categories.is_empty()
            || self.categories.iter().chain([&self.name]).any(|name| names_security(name))
    }
}

/// Whether a finding is grave, and it or one that was merged into it may be about security.
///
/// It errs towards yes. Confidence is left out, since the floor is a setting and merging raises it.
pub(crate) fn is_security_blocker(plan: &Plan, finding: &Finding, dropped: &[Dropped]) -> bool {
    let profile = &plan.profile;
    let is_security = |it: &Finding| {
        let mut names = [&it.pass, &it.title].into_iter().chain(&it.category);
        // A profile may file a secret under any category, and a rule's id need not say what it guards.
        it.is_deterministic()
            || names.any(|name| names_security(name))
            || it.body.to_lowercase().contains("secur")
            || profile.pass(&it.pass).is_some_and(|it| it.elevated && !it.categories.is_empty())
    };
    // A finding is carried over without its members, so any that was of another kind counts.
    let is_mixed = |it: &Earlier| {
        it.finding.fingerprint == finding.fingerprint
            && it.was.kinds.iter().any(|kind| Some(kind) != it.was.kinds.first())
    };
    profile.release.as_ref().is_some_and(|rules| rules.needs_triage(finding))
        || (finding.severity >= Severity::CRITICAL
            && (with_members(finding, dropped).any(is_security)
                || plan.recall.earlier.iter().any(is_mixed)))
}

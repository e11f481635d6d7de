//! The plans, and a model whose answer depends on the job's brief alone.

use conclave_core::finding::{Finding, Severity, Verification};
use conclave_core::job::{Brief, Verdict};
use conclave_core::parts::Slice;
use conclave_core::plan::Plan;
use conclave_core::profile::Profile;
use conclave_core::report::{Action, Report};

use crate::support::*;

pub(super) const BUNDLES: usize = 2;

#[derive(Clone, Copy, Debug)]
pub(super) enum Script {
    /// One pass after another.
    Plain,
    /// `four-pass`: a pass that sees three others, and then a verifier that refutes the grave findings.
    Verified,
    /// The hard tier of `trace`: a job for each slice that another pass has listed.
    FannedOut,
}

impl Script {
    pub(super) const ALL: [Self; 3] = [Self::Plain, Self::Verified, Self::FannedOut];

    pub(super) fn plan(self) -> Plan {
        let mut plan = plan(BUNDLES);
        let (profile, tier) = match self {
            Self::Plain => return plan,
            Self::Verified => ("four-pass", None),
            Self::FannedOut => ("trace", Some("hard".into())),
        };
        (plan.profile, plan.tier) = (Profile::built_in(profile).unwrap().clone(), tier);
        let passes: Vec<_> = plan.profile.passes.iter().map(|pass| pass.name.clone()).collect();
        plan.bundles.iter_mut().for_each(|bundle| bundle.passes.clone_from(&passes));
        plan
    }

    /// Each script approves, so that a gap which goes unnoticed is a false green.
    pub(super) fn assert_is_played_out(self, report: &Report) {
        assert_eq!(report.action, Action::Approve, "{report:#?}");
        let refuted = report.dropped.iter().filter(|it| it.reason.starts_with("refuted")).count();
        let expected = match self {
            Self::Plain => (4, 0),
            Self::Verified => (10, BUNDLES),
            Self::FannedOut => (8, 0),
        };
        assert_eq!((report.usage.calls, refuted), expected);
    }
}

pub(super) fn answer(brief: &Brief, bundle: u32) -> Outcome {
    if !brief.claims.is_empty() {
        let refute = |claim: &Finding| Verdict {
            id: claim.id.clone(),
            verdict: Verification::Refuted,
            reason: "the caller checks it".into(),
        };
        return Outcome { verdicts: brief.claims.iter().map(refute).collect(), ..good() };
    }
    if brief.lists_only {
        let slice = |name| Slice { name: format!("{name} {bundle}"), ..Slice::default() };
        return Outcome { slices: vec![slice("retries"), slice("cache")], ..good() };
    }
    let subject = brief.slice.as_ref().map_or(&brief.pass, |slice| &slice.name);
    let line = Some(100 * subject.len() as u32);
    let finding = Finding {
        pass: brief.pass.clone(),
        severity: if brief.pass == "security" { Severity::BLOCKER } else { Severity::NITPICK },
        file: Some(format!("file-{bundle}.py")),
        line_start: line,
        line_end: line,
        quote: Some(format!("{subject}()")),
        title: format!("Mend {subject}"),
        confidence: 0.9,
        ..Finding::default()
    };
    let summary = Some(format!("It saw {} findings in {bundle}.", brief.earlier.len()));
    Outcome { summary, findings: vec![finding], ..good() }
}

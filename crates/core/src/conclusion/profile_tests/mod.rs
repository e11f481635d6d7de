//! The stages and the conclusion of the profiles beside `four-pass`, on hand-made results.

mod answering;
mod concluding;
mod dismissing;
mod fanning;

use super::tests::dropped;
use super::{Ending, conclude, record};
use crate::finding::{Finding, Severity};
use crate::gate::{Decided, Decision};
use crate::job::{Brief, JobKey, Outcome, ReviewId};
use crate::plan::{Plan, PlannedBundle};
use crate::profile::Profile;
use crate::report::{FileSummary, Report};
use crate::stage::{self, Jobs, Stage};

#[derive(Clone)]
struct Review {
    plan: Plan,
    jobs: Jobs,
    briefs: Vec<(JobKey, Brief)>,
}

impl Review {
    /// With a bundle for each path.
    fn new(profile: &str, tier: Option<&str>, paths: &[&str]) -> Self {
        let profile = Profile::built_in(profile).unwrap().clone();
        let mut plan =
            Plan { profile, tier: tier.map(Into::into), readable: true, ..Plan::default() };
        let passes: Vec<String> = plan.profile.passes.iter().map(|it| it.name.clone()).collect();
        for path in paths {
            plan.bundles
                .push(PlannedBundle { paths: vec![(*path).into()], passes: passes.clone() });
            plan.change.files.push(FileSummary { path: (*path).into(), ..Default::default() });
        }
        Self { plan, jobs: Jobs::new(), briefs: Vec::new() }
    }

    fn of(profile: &str) -> Self {
        Self::new(profile, (profile == "trace").then_some("default"), &["a"])
    }

    /// Ends the open job that `pick` chooses each time.
    fn run_in_order(
        &mut self,
        answer: impl Fn(&Brief, u32) -> Outcome,
        mut pick: impl FnMut(usize) -> usize,
    ) -> Report {
        loop {
            match stage::next(&self.plan, &self.jobs) {
                Stage::Run(ready) => {
                    self.jobs.extend(ready.iter().map(|(key, _)| (key.clone(), None)));
                    self.briefs.extend(ready);
                }
                Stage::Wait => {
                    let open: Vec<_> =
                        self.briefs.iter().filter(|(key, _)| self.jobs[key].is_none()).collect();
                    let (key, brief) = open[pick(open.len())];
                    self.jobs.insert(key.clone(), Some(answer(brief, key.bundle)));
                }
                Stage::Conclude => return self.report(),
            }
        }
    }

    fn run(&mut self, answer: impl Fn(&Brief, u32) -> Outcome) -> Report {
        self.run_in_order(answer, |_| 0)
    }

    /// Each pass reports its own among `findings`.
    fn finding(&mut self, findings: &[Finding]) -> Report {
        self.run(|brief, _| Outcome {
            findings: findings.iter().filter(|it| it.pass == brief.pass).cloned().collect(),
            ..Outcome::default()
        })
    }

    fn report(&self) -> Report {
        conclude(&ReviewId::default(), &self.plan, &self.jobs, Ending::Finished)
    }

    fn decide(&mut self, decision: Decision) -> Result<Report, String> {
        decision.check(&self.plan, &self.report())?;
        let decided = Decided { who: "ann".into(), at: Default::default(), decision };
        record(&mut self.plan, &self.jobs, decided);
        Ok(self.report())
    }

    /// From `pass severity category line title`.
    fn found(&self, spec: &str) -> Finding {
        let [pass, level, category, line, title] = spec.splitn(5, ' ').collect::<Vec<_>>()[..]
        else {
            panic!("{spec}")
        };
        let severity: Severity = serde_json::from_str(level).unwrap();
        Finding {
            pass: pass.into(),
            label: self.plan.profile.labels.name_for(severity).into(),
            severity,
            category: Some(category.into()),
            file: Some("a".into()),
            line_start: line.parse().ok(),
            line_end: line.parse().ok(),
            title: title.into(),
            confidence: 0.9,
            rule: (pass == "checks").then(|| category.into()),
            ..Finding::default()
        }
    }

    fn finds(&mut self, specs: &[&str]) -> Report {
        let (checks, findings): (Vec<_>, Vec<_>) =
            specs.iter().map(|spec| self.found(spec)).partition(|it| it.pass == "checks");
        self.plan.checks = checks;
        self.finding(&findings)
    }
}

fn kept(report: &Report) -> Vec<String> {
    report.open_findings().map(|it| format!("{} {} {}", it.id, it.label, it.title)).collect()
}

fn rerun(pass: &str) -> Decision {
    Decision::Rerun { passes: vec![pass.into()], instruction: String::new() }
}

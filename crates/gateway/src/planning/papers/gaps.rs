//! The spec, the plan, the range and the verification, and the cure for each that is lacking.

use conclave_core::change::{About, Document};
use conclave_core::profile::Paper;
use conclave_core::pull_request::Ci;

use super::{Desk, named, uses};

impl Desk<'_> {
    /// `paper` is the spec or the plan.
    pub(super) fn read_document(&mut self, paper: Paper, given: Option<&Document>) {
        if !uses(&self.plan.profile, paper) {
            return;
        }
        let (noun, label, name) = match paper {
            Paper::Spec => ("spec", "Spec", "the spec"),
            _ => ("plan", "Plan", "the plan"),
        };
        let path = given.map(|document| document.path.clone());
        let Some(path) = path.or_else(|| named(paper, self.change, self.plan, self.home)) else {
            let cure = match self.home.pull_request {
                Some(_) => format!(
                    "add a line `{label}: PATH` to the description, set `{noun}` in the settings, or pass --{noun} FILE"
                ),
                None => format!("pass --{noun} FILE"),
            };
            return self.lack(paper, format!("There is no {noun}: {cure}."));
        };
        let found = given.or_else(|| self.files.iter().copied().find(|file| file.path == path));
        let fault = match found {
            _ if (self.is_private)(&path) => {
                "is kept from models by `ignore`: take it out of that setting, or name another file"
                    .into()
            }
            Some(document) if !document.text.trim().is_empty() => {
                self.show(paper, name, document.text.clone());
                let papers = &mut self.plan.papers;
                *(if paper == Paper::Spec { &mut papers.spec } else { &mut papers.plan }) =
                    Some(path);
                return;
            }
            Some(_) if given.is_some() => {
                format!("is missing, empty or not text: pass --{noun} a file that holds it")
            }
            Some(_) => "is empty, too large or not text: commit it as text".into(),
            None => {
                "could not be read from the base commit or the head: commit it, or correct its path"
                    .into()
            }
        };
        let fault = format!("The {noun} {path:?} {fault}.");
        match self.needs(paper) {
            true => self.plan.papers.gaps.push(fault),
            false => self.plan.warnings.push(fault),
        }
    }

    pub(super) fn check_range(&mut self) {
        let About { base, head, .. } = &self.change.about;
        if base.is_none() || head.is_none() {
            let gap = "There is no range of commits: commit the work, and name a range such as main..HEAD.";
            self.lack(Paper::Range, gap.into());
        }
    }

    pub(super) fn check_verification(&mut self, given: Option<bool>) {
        if !uses(&self.plan.profile, Paper::Verification) {
            return;
        }
        let Ci { passed, pending, failed } = &self.change.about.ci;
        let (verified, gap) = match given {
            Some(true) => (given, None),
            Some(false) => (
                given,
                Some("The verification failed: mend what fails, then pass --verify-status pass."),
            ),
            None if !failed.is_empty() => (
                Some(false),
                Some("The verification failed in CI: mend what fails, then run the review again."),
            ),
            None if !pending.is_empty() => (
                None,
                Some(
                    "The verification is still running in CI: run the review again once it has passed.",
                ),
            ),
            None if !passed.is_empty() => (Some(true), None),
            None if self.home.pull_request.is_some() => (
                None,
                Some(
                    "There is no verification: run the review again once CI has passed on the head, or pass --verify-status pass.",
                ),
            ),
            None => (
                None,
                Some("There is no verification: run the tests, then pass --verify-status pass."),
            ),
        };
        self.plan.papers.verified = verified;
        if let Some(gap) = gap {
            self.lack(Paper::Verification, gap.into());
        }
    }

    pub(super) fn lack(&mut self, paper: Paper, gap: String) {
        if self.needs(paper) {
            self.plan.papers.gaps.push(gap);
        }
    }
}

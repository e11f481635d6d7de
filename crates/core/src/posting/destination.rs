//! Where a review goes, on what terms, and whether a person sees it first.

use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::gate::{Decided, Decision};
use crate::plan::Plan;
use crate::pull_request::PullRequestId;
use crate::report::{Action, PullRequestReport, Report};
use crate::state::State;

/// Settled when the pull request is read, so that a review keeps one set of terms from start to end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Destination {
    pub id: PullRequestId,
    pub url: String,
    pub head: String,
    /// See [`crate::pull_request::PullRequest::revision`].
    pub revision: String,
    pub closed: bool,
    /// The reviewer wrote the pull request, and a forge takes no verdict from its author.
    pub own: bool,
    /// The caller chose the passes, the profile or the settings.
    pub chosen: bool,
    /// The login of the pull request's author.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub author: String,
    pub terms: Terms,
}

/// What the operator allows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub mode: Mode,
    pub allow_approvals: bool,
    /// An incomplete review leaves the check neutral.
    pub allow_incomplete: bool,
    /// Set for `conclave review`, which posts with a person's token and sets no check.
    pub terminal: Option<Terminal>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Writes nothing to the forge.
    Shadow,
    /// Comments, and never blocks.
    #[default]
    Advisory,
    Enforce,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terminal {
    /// `--post` was given.
    pub post: bool,
    /// There is a person to ask.
    pub attended: bool,
}

/// What follows a review's conclusion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// It ends without being posted.
    Keep,
    Hold,
    /// A person said so.
    Post,
    AutoPost,
}

impl Destination {
    /// Whether this review speaks for the pull request, and so sets its check.
    pub fn is_official(&self) -> bool {
        !self.chosen && !self.closed
    }

    /// Adds the pull request's part to `report`. `decision` is the one just made, if any.
    pub fn route(
        &self,
        report: &mut Report,
        plan: Option<&Plan>,
        decision: Option<&Decision>,
    ) -> Route {
        self.route_after(&Ledger::default(), report, plan, decision)
    }

    /// The same, on a pull request where some findings have been `said`, and so get no comment.
    pub fn route_after(
        &self,
        said: &Ledger,
        report: &mut Report,
        plan: Option<&Plan>,
        decision: Option<&Decision>,
    ) -> Route {
        if (self.closed || self.own) && report.action != Action::CommentOnly {
            report.action = Action::CommentOnly;
            report.reason += if self.closed {
                "; a closed pull request"
            } else {
                "; the reviewer's own pull request"
            };
            report.reason += " gets comments only";
        }
        let stopped = matches!(report.state, State::Skipped | State::Cancelled | State::Superseded);
        let attended = self.terms.terminal.is_none_or(|terminal| terminal.attended);
        let is_in_hand =
            |it: &Decided| it.decision != Decision::AutoPost && !it.decision.is_answer();
        let mut held = None;
        let route = match decision {
            _ if stopped || self.terms.mode == Mode::Shadow => Route::Keep,
            Some(Decision::Post) => Route::Post,
            Some(Decision::LocalOnly) => Route::Keep,
            // Whoever has taken a review in hand is asked again.
            _ if report.decisions.iter().any(is_in_hand) => {
                held = Some("it has changed since the last decision".into());
                Route::Hold
            }
            _ => match self.reason_to_ask(said, report, plan) {
                None => Route::AutoPost,
                Some(reason) if attended => {
                    held = Some(reason);
                    Route::Hold
                }
                Some(reason) => {
                    report
                        .warnings
                        .extend(self.is_autonomous(plan).then(|| format!("Not posted: {reason}.")));
                    Route::Keep
                }
            },
        };
        report.pull_request = Some(PullRequestReport {
            url: self.url.clone(),
            repository: self.id.repo.name.clone(),
            number: self.id.number,
            posts_as: self.posts_as(report.action),
            held,
            posted: None,
        });
        route
    }

    /// After a mark or a dispute, a review is as posted, held or saved as its report was `before`.
    pub fn stay(&self, report: &mut Report, plan: Option<&Plan>, before: Report) -> Route {
        self.route(report, plan, Some(&Decision::LocalOnly));
        let before = before.pull_request.unwrap_or_default();
        let held = before.held.filter(|_| matches!(report.state, State::Done | State::Failed));
        let route = if held.is_some() { Route::Hold } else { Route::Keep };
        if let Some(now) = &mut report.pull_request {
            (now.held, now.posted) = (held, before.posted);
            if now.posted.is_some() {
                now.posts_as = before.posts_as;
            }
        }
        route
    }

    fn is_autonomous(&self, plan: Option<&Plan>) -> bool {
        let set = plan.and_then(|plan| plan.settings.autonomous);
        match self.terms.terminal {
            Some(terminal) => terminal.post || set == Some(true),
            None => set != Some(false),
        }
    }

    fn reason_to_ask(&self, said: &Ledger, report: &Report, plan: Option<&Plan>) -> Option<String> {
        // A review that could not be planned has nothing to decide on. Only a service tells the forge of it.
        if !self.is_autonomous(plan) || (plan.is_none() && self.terms.terminal.is_some()) {
            return Some("a person decides what is posted".into());
        }
        let (comments, rail) = (
            report.open_findings().filter(|it| it.inline && !said.has_said(it)).count(),
            plan?.settings.safety_rail_threshold,
        );
        (comments > rail as usize).then(|| {
            format!("it has {comments} inline comments, over the safety_rail_threshold of {rail}")
        })
    }

    /// A forge counts an approval towards merging, so one needs the operator's leave.
    fn posts_as(&self, action: Action) -> Action {
        match action {
            _ if self.terms.mode != Mode::Enforce => Action::CommentOnly,
            Action::Approve if self.chosen || !self.terms.allow_approvals => Action::CommentOnly,
            action => action,
        }
    }
}

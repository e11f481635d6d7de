//! The check that branch protection relies on.

use super::{Check, CheckStatus, Destination, Mode};
use crate::report::{Coverage, Report};
use crate::state::State;
use crate::text::one_line;

/// A person's word that a pull request may merge as it is, whatever its review says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Override {
    pub who: String,
    /// Empty where the policy asks for none.
    pub reason: String,
    /// What it is of: see [`Destination::merge`].
    pub merge: String,
}

impl Override {
    pub fn title(&self) -> String {
        let reason = one_line(&self.reason);
        let colon = if reason.is_empty() { "" } else { ": " };
        format!("Overridden by {}{colon}{reason}", self.who)
    }
}

impl Destination {
    /// The head and the branch that it would go into, which is its revision less whether it is a draft.
    pub fn merge(&self) -> &str {
        self.revision.rsplit_once(' ').map_or(&self.revision, |(merge, _)| merge)
    }

    /// The check of a head that has been overridden. A superseded review has no say, as its successor may have another base.
    pub fn overridden_check(&self, state: State, by: &Override) -> Option<Check> {
        let speaks = self.check(State::Running, None).is_some() && state != State::Superseded;
        speaks.then(|| Check { status: CheckStatus::Success, title: by.title() })
    }

    /// What the check should show for a review in `state`. `None` means that there should be no check.
    pub fn check(&self, state: State, report: Option<&Report>) -> Option<Check> {
        let enforce = self.terms.mode == Mode::Enforce;
        if self.terms.mode == Mode::Shadow || self.terms.terminal.is_some() || !self.is_official() {
            return None;
        }
        let check = |status, title: &str| Some(Check { status, title: title.into() });
        let unless_advisory = |status| if enforce { status } else { CheckStatus::Neutral };
        let report = match (state, report) {
            // Until it is planned the review may yet be skipped, and then advisory mode leaves no check.
            (State::Queued | State::Planning, _) if !enforce => return None,
            (State::Superseded, _) => {
                return check(CheckStatus::Superseded, "Superseded by a newer review");
            }
            (State::Held, _) => {
                return check(unless_advisory(CheckStatus::Pending), "Held for a person to decide");
            }
            (State::Queued | State::Planning | State::Running, _) | (_, None) => {
                return check(CheckStatus::Pending, "The review is under way");
            }
            (_, Some(report)) => report,
        };
        let (advisory, reason) = (if enforce { "" } else { "Advisory only: " }, &report.reason);
        match (report.blocking.len(), report.coverage) {
            (1, _) => check(
                unless_advisory(CheckStatus::Failure),
                &format!("{advisory}1 blocking finding"),
            ),
            (count @ 2.., _) => check(
                unless_advisory(CheckStatus::Failure),
                &format!("{advisory}{count} blocking findings"),
            ),
            (_, Coverage::Complete) if report.is_overridden_only_by_dismissals() => check(
                CheckStatus::Success,
                &format!("Nothing blocks: {}", report.overrides.join(", ")),
            ),
            (_, Coverage::Complete) if !report.overrides.is_empty() => check(
                CheckStatus::Neutral,
                &format!("Overridden at the gate: {}", report.overrides.join(", ")),
            ),
            (_, Coverage::Complete) => {
                check(CheckStatus::Success, "Reviewed in full, and nothing blocks")
            }
            (_, Coverage::Skipped) if enforce => {
                check(CheckStatus::Neutral, &format!("Not reviewed: {reason}"))
            }
            (_, Coverage::Skipped) => None,
            _ if enforce && !self.terms.allow_incomplete => {
                check(CheckStatus::Failure, &format!("Incomplete: {reason}"))
            }
            _ => check(CheckStatus::Neutral, &format!("Incomplete: {reason}")),
        }
    }
}

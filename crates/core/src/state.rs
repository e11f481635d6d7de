//! The states of a review, and the moves between them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Queued,
    Planning,
    Running,
    Held,
    Posting,
    Done,
    Skipped,
    Failed,
    Superseded,
    Cancelled,
}

impl State {
    pub const ALL: [Self; 10] = [
        Self::Queued,
        Self::Planning,
        Self::Running,
        Self::Held,
        Self::Posting,
        Self::Done,
        Self::Skipped,
        Self::Failed,
        Self::Superseded,
        Self::Cancelled,
    ];

    /// Nothing more happens to a review in a final state, unless a person takes it up again.
    pub fn is_final(self) -> bool {
        matches!(
            self,
            Self::Done | Self::Skipped | Self::Failed | Self::Superseded | Self::Cancelled
        )
    }

    pub fn can_become(self, next: Self) -> bool {
        use State::*;
        match (self, next) {
            // A retry plans again or runs the jobs that failed, and a saved review can go back to the gate.
            (Done | Failed | Cancelled, Queued | Running)
            | (Done | Failed, Held | Posting | Done | Failed) => true,
            (from, _) if from.is_final() => false,
            (_, Failed | Superseded | Cancelled) => true,
            // A planner whose lease ran out is replaced by another.
            (Queued | Planning, Planning | Skipped) => true,
            // That a review ran out of time before it was planned is posted too.
            (Queued, Held | Posting) => true,
            (Planning | Running | Held, Running | Held | Posting | Done) => true,
            (Posting, Done) => true,
            _ => false,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Planning => "planning",
            Self::Running => "running",
            Self::Held => "held",
            Self::Posting => "posting",
            Self::Done => "done",
            Self::Skipped => "skipped",
            Self::Failed => "failed",
            Self::Superseded => "superseded",
            Self::Cancelled => "cancelled",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.as_str() == name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_review_that_was_stopped_is_never_posted_as_it_is() {
        for from in [State::Skipped, State::Superseded, State::Cancelled] {
            assert!(
                ![State::Held, State::Posting, State::Done]
                    .iter()
                    .any(|next| from.can_become(*next))
            );
        }
        assert!(!State::ALL.iter().any(|next| State::Superseded.can_become(*next)));
    }

    #[test]
    fn names_agree_with_the_report() {
        for state in State::ALL {
            assert_eq!(serde_json::to_value(state).unwrap(), state.as_str());
            assert_eq!(State::named(state.as_str()), Some(state));
        }
    }
}

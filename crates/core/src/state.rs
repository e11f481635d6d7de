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

    /// Nothing more happens to a review in a final state, unless a person retries it.
    pub fn is_final(self) -> bool {
        matches!(
            self,
            Self::Done | Self::Skipped | Self::Failed | Self::Superseded | Self::Cancelled
        )
    }

    pub fn can_become(self, next: Self) -> bool {
        use State::*;
        match (self, next) {
            (from, Failed | Superseded | Cancelled) => !from.is_final(),
            // A planner whose lease ran out is replaced by another.
            (Queued | Planning, Planning) => true,
            (Planning, Running | Done | Skipped) => true,
            (Running, Held | Posting | Done) => true,
            (Held, Running | Posting | Done) => true,
            (Posting, Done) => true,
            // A retry plans again, or runs the jobs that failed.
            (Done | Failed | Cancelled, Queued | Running) => true,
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
    fn a_final_state_is_left_only_by_a_retry() {
        for from in State::ALL.into_iter().filter(|state| state.is_final()) {
            for next in State::ALL.into_iter().filter(|next| from.can_become(*next)) {
                assert!(matches!(next, State::Queued | State::Running), "{from:?} became {next:?}");
            }
        }
    }

    #[test]
    fn names_agree_with_the_report() {
        for state in State::ALL {
            assert_eq!(serde_json::to_value(state).unwrap(), state.as_str());
            assert_eq!(State::named(state.as_str()), Some(state));
        }
    }
}

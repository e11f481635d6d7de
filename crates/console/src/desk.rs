//! Where the console hands in what a person asks for. The API's rules, scopes and masking apply there.

use async_trait::async_trait;
use conclave_core::access::{Access, SignedOn};
use conclave_core::gate::Decision;
use conclave_core::job::ReviewId;

#[async_trait]
pub trait Desk: Send + Sync {
    async fn carry_out(
        &self,
        access: &Access,
        signed_on: Option<&SignedOn>,
        review: &ReviewId,
        order: Order,
    ) -> Result<(), Refusal>;
}

#[derive(Clone, Debug)]
pub enum Order {
    Cancel,
    Retry,
    /// `seen` is how many decisions the review had when the person looked.
    Decide {
        decision: Decision,
        seen: u32,
    },
    Dismiss {
        finding: String,
        reason: String,
    },
    /// Takes a dismissal back.
    Reopen {
        finding: String,
    },
}

/// Each text says what to do.
#[derive(Clone, Debug)]
pub enum Refusal {
    Missing,
    Forbidden(String),
    Invalid(String),
    /// The review is not, or is no longer, in a state for it.
    Conflict(String),
    Unavailable(String),
}

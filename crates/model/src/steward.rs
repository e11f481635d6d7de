//! Who has a say in each request to a server: a budget, a shared rate limit, the wait for a cached prefix.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use conclave_core::job::Usage;

use crate::exchange::{Request, Trouble};
use crate::settings::ModelInfo;

/// It is asked before every request that leaves, a retry or a rewording too.
#[async_trait]
pub trait Steward: Send + Sync {
    /// Waits until the call may leave. It may lower `call.max_output_tokens`.
    async fn admit(&self, call: &mut Call<'_>) -> Result<Box<dyn Admission>, Denial>;

    /// The most tokens that it lets one call take, in and out.
    fn token_limit(&self, _model: &ModelInfo) -> Option<usize> {
        None
    }
}

pub struct Call<'a> {
    pub model: &'a ModelInfo,
    pub request: &'a Request<'a>,
    /// An estimate, which errs high.
    pub input_tokens: usize,
    pub max_output_tokens: usize,
}

/// One that is dropped unsettled was cancelled, perhaps after its request had left.
#[async_trait]
pub trait Admission: Send + Sync {
    /// All waiting is over, and the request is about to be sent.
    fn leaves(&self) -> Result<(), Denial> {
        Ok(())
    }

    /// The server has begun to answer. This is said once at most.
    fn began(&self) {}

    /// The call may have been billed, but the server did not say for how much. This is said before `settle`.
    fn uncounted(&self) {}

    async fn settle(self: Box<Self>, settlement: Settlement);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Settlement {
    /// A later steward denied the call.
    Unsent,
    /// The server answered, in whole or in part.
    Answered(Usage),
    /// The server has asked for quiet, for at least this long.
    RateLimited(Duration),
    /// It was refused, or the server was not reached or stayed silent.
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    pub trouble: Trouble,
    /// The cause and the cure, worded to follow the model's name.
    pub what: String,
}

/// The leave of every steward for one request.
pub(crate) struct Admissions(Vec<Box<dyn Admission>>);

impl Admissions {
    pub(crate) async fn ask(
        stewards: &[&Arc<dyn Steward>],
        call: &mut Call<'_>,
    ) -> Result<Self, Denial> {
        let mut admissions = Self(Vec::new());
        for steward in stewards {
            match steward.admit(call).await {
                Ok(admission) => admissions.0.push(admission),
                Err(denial) => {
                    admissions.settle(Settlement::Unsent).await;
                    return Err(denial);
                }
            }
        }
        Ok(admissions)
    }

    pub(crate) async fn leave(self) -> Result<Self, Denial> {
        if let Err(denial) = self.0.iter().try_for_each(|admission| admission.leaves()) {
            self.settle(Settlement::Unsent).await;
            return Err(denial);
        }
        Ok(self)
    }

    pub(crate) fn began(&self) {
        self.0.iter().for_each(|admission| admission.began());
    }

    pub(crate) fn uncounted(&self) {
        self.0.iter().for_each(|admission| admission.uncounted());
    }

    pub(crate) async fn settle(self, settlement: Settlement) {
        for admission in self.0.into_iter().rev() {
            admission.settle(settlement).await;
        }
    }
}

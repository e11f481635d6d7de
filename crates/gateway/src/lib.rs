//! Takes changes in and plans their reviews.

mod advisories;
mod intake;
mod planner;
mod planning;

use std::sync::Arc;
use std::time::Duration;

use conclave_queue::Queue;
use conclave_store::Store;
use tokio::sync::Notify;

pub use advisories::Osv;
pub use intake::{Refusal, admit, new_id};
pub use planning::{Audience, Planned, Survey};

pub struct Gateway {
    store: Store,
    queue: Arc<dyn Queue>,
    config: GatewayConfig,
    accepted: Notify,
}

pub struct GatewayConfig {
    /// `None` plans no model passes.
    pub audience: Option<Audience>,
    /// Where to look advisories up, if the operator has turned that on.
    pub osv: Option<Osv>,
    /// How long a silent planner is left before another takes over.
    pub lease: Duration,
    pub max_attempts: u32,
    /// How long a review may take, from intake to its report.
    pub deadline: Duration,
}

impl Gateway {
    pub fn new(store: Store, queue: Arc<dyn Queue>, config: GatewayConfig) -> Arc<Self> {
        Arc::new(Self { store, queue, config, accepted: Notify::new() })
    }
}

//! Takes changes in and plans their reviews.

mod advisories;
mod awaiting;
mod backfill;
mod catch_up;
mod choices;
mod commands;
mod fetching;
mod generations;
mod grpc;
mod intake;
mod lookups;
mod planner;
mod planning;
mod purging;
mod reactions;
mod relabelling;
mod studying;
mod tokens;
mod webhooks;

use std::sync::Arc;
use std::time::Duration;

use conclave_core::change::{Document, Limits};
use conclave_core::filters::Filters;
use conclave_core::policy::Policy;
use conclave_core::posting::Terms;
use conclave_forge::Forges;
use conclave_queue::{Queue, Watchers};
use conclave_repo::{Cache, Hosts, Mirrors};
use conclave_store::Store;
use tokio::sync::Notify;

pub use advisories::Osv;
pub use backfill::{Estimate, Estimator};
pub use choices::read_choices;
pub use fetching::PlanError;
pub use intake::{Refusal, admit, admit_remote, new_id, read_lints, reads_papers};
pub use planning::{Audience, Planned, Survey, unread_warnings};
pub use tokens::{issue_token, issue_token_by};

pub struct Gateway {
    store: Store,
    queue: Arc<dyn Queue>,
    config: GatewayConfig,
    /// Wakes the planner.
    accepted: Notify,
    /// Wakes the reader of pull requests.
    hinted: Notify,
    /// Wakes the reader of comments.
    commented: Notify,
    /// Wakes the search for replies that no webhook named.
    replied: Notify,
    /// Has the lookups let go of the mirrors that they keep open.
    purged: Notify,
    watchers: Watchers,
}

pub struct GatewayConfig {
    /// `None` plans no model passes.
    pub audience: Option<Audience>,
    pub estimator: Estimator,
    /// Where to look advisories up, if the operator has turned that on.
    pub osv: Option<Osv>,
    /// How long a silent planner is left before another takes over.
    pub lease: Duration,
    pub max_attempts: u32,
    /// How long a review may take, from intake to its report.
    pub deadline: Duration,
    /// How many reviews may be open before intake refuses more.
    pub max_backlog: u32,
    pub limits: Limits,
    /// Where repositories may be fetched from.
    pub hosts: Hosts,
    pub mirrors: Mirrors,
    pub cache: Cache,
    /// The operator's bug patterns.
    pub catalog: Option<Document>,
    pub forges: Forges,
    /// Read them through `terms_for`.
    pub terms: Terms,
    pub policy: Policy,
    pub filters: Filters,
    /// The logins of the bots that may give commands.
    pub command_bots: Vec<String>,
    /// How long a push is left before it is reviewed, so that a burst of them gives one review.
    pub settle: Duration,
    /// How often a forge is searched for pull requests whose webhooks were missed.
    pub catch_up: Duration,
}

impl Gateway {
    pub fn new(store: Store, queue: Arc<dyn Queue>, config: GatewayConfig) -> Arc<Self> {
        Arc::new(Self {
            store,
            queue,
            config,
            accepted: Notify::new(),
            hinted: Notify::new(),
            commented: Notify::new(),
            replied: Notify::new(),
            purged: Notify::new(),
            watchers: Watchers::default(),
        })
    }
}

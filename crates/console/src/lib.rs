//! The web pages, rendered on the server.

mod assets;
mod chart;
mod desk;
mod fields;
#[doc(hidden)]
pub mod fuzzing;
mod guard;
mod layout;
mod markdown;
mod pages;
mod problem;
mod proxy;
mod session;
mod text;
mod viewer;
mod widgets;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::middleware::from_fn_with_state;
use conclave_store::Store;

pub use desk::{Desk, Order, Refusal};
pub use guard::PublicUrl;
pub use proxy::{Grant, Groups, Networks, Proxy};

pub struct Console {
    store: Store,
    desk: Box<dyn Desk>,
    config: ConsoleConfig,
}

pub struct ConsoleConfig {
    /// Where browsers reach the console, if the operator has said.
    pub url: Option<PublicUrl>,
    /// How long a sign-in by token lasts.
    pub session: Duration,
    pub proxy: Option<Proxy>,
}

/// What a handler takes to reach the store.
type App = axum::extract::State<Arc<Console>>;

impl Console {
    pub fn new(store: Store, desk: impl Desk + 'static, config: ConsoleConfig) -> Self {
        Self { store, desk: Box::new(desk), config }
    }

    /// Serve them with `ConnectInfo<SocketAddr>`, or no proxy is trusted by its address.
    pub fn routes(self) -> Router {
        let console = Arc::new(self);
        pages::routes()
            .fallback(async || problem::Problem::no_page())
            .layer(from_fn_with_state(console.clone(), guard::guard))
            .with_state(console)
            .merge(assets::routes())
    }
}

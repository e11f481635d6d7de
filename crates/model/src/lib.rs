//! Model providers: requests, retries and cost.

mod exchange;

pub use exchange::{Answer, ModelError, Request, Trouble, Turn};

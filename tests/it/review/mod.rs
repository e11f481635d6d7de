//! `conclave review` and the commands around it.

mod budgets;
pub(crate) mod context;
mod evaluating;
mod failures;
mod linting;
mod passes;
mod routing;
mod settings;
mod targets;
pub(crate) mod tools;
mod trust;
mod verifying;

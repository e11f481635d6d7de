//! `conclave review` and the commands around it.

mod evaluating;
mod failures;
mod linting;
mod passes;
mod settings;
mod targets;
mod trust;
mod verifying;

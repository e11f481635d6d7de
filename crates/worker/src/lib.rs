//! Runs one pass over one bundle: builds the prompt, asks the model, and checks what it says.

mod allowance;
mod anchor;
mod dialogue;
mod fallback;
#[doc(hidden)]
pub mod fuzzing;
mod limits;
mod pass;
mod prompt;
mod question;
mod reply;
#[cfg(test)]
mod samples;
mod schema;
mod text;
mod tools;
mod verify;
mod warming;
mod worker;

pub use dialogue::Asker;
pub use limits::Limits;
pub use pass::run_pass;
pub use prompt::{Prompt, prompt};
pub use tools::Lookups;
pub use warming::Warming;
pub use worker::Worker;

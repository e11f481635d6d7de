//! Runs one pass over one bundle: builds the prompt, asks the model, and checks what it says.

mod anchor;
mod pass;
mod prompt;
mod reply;
#[cfg(test)]
mod samples;
mod text;
mod verify;
mod worker;

pub use pass::run_pass;
pub use prompt::{Prompt, prompt};
pub use worker::Worker;

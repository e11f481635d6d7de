//! Both forges, against a real Gitea and the GitHub stand-in.

// Helpers that only tests call may unwrap too.
#![allow(clippy::unwrap_used)]

mod app;
mod contract;
mod gitea;
mod github;
mod odd_answers;
mod stage;
mod webhooks;

/// Asserts the kind of an error, and words in its message.
#[macro_export]
macro_rules! assert_fails {
    ($outcome:expr, $kind:ident, $words:expr) => {
        match $outcome {
            Err(conclave_forge::ForgeError::$kind(message)) => {
                assert!(message.contains($words), "{message}")
            }
            other => panic!("not {}: {other:?}", stringify!($kind)),
        }
    };
}

//! Both forges, against a real Gitea and the GitHub stand-in.

// Helpers that only tests call may unwrap too.
#![allow(clippy::unwrap_used)]

mod app;
mod contract;
mod conversation;
mod gitea;
mod gitea_talk;
mod github;
mod github_talk;
mod odd_answers;
mod stage;
mod talk;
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

/// Makes a test of each case, on the stage that `Stage::$forge` sets.
#[macro_export]
macro_rules! on {
    ($forge:ident: $($case:ident),+) => {
        mod $forge {
            $(#[tokio::test]
            async fn $case() {
                super::$case(&super::Stage::$forge()).await;
            })+
        }
    };
}

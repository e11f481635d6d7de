//! One contract for both databases, and the formats of what they hold.

// A test's helpers may panic as freely as the test.
#![allow(clippy::unwrap_used)]

/// Runs each case on SQLite as a test of its own, and all of them on one PostgreSQL, a database each.
macro_rules! contract {
    ($($case:ident),+ $(,)?) => {
        mod on_sqlite {
            $(#[tokio::test(flavor = "multi_thread")]
            async fn $case() {
                let folder = tempfile::TempDir::new().unwrap();
                super::$case(&super::Db::sqlite(&folder.path().join("conclave.db")).await).await;
            })+
        }

        #[tokio::test(flavor = "multi_thread")]
        async fn on_postgres() {
            let server = conclave_standins::PostgresServer::start();
            $(println!(stringify!($case));
            $case(&Db::postgres(&server.new_database()).await).await;)+
        }
    };
}

mod answers;
mod audit;
mod census;
mod commands;
mod dismissals;
mod formats;
mod intake;
mod learning;
mod leases;
mod listing;
mod memories;
mod opening;
mod patterns;
mod pull_requests;
mod results;
mod search;
mod sessions;
mod simulation;
mod spending;
mod steering;
mod support;
mod teams;
mod timeline;
mod turns;
mod upgrading;

//! Starting up, where the two databases differ.

use std::os::unix::fs::PermissionsExt;

use conclave_standins::PostgresServer;
use futures::future::try_join_all;

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn many_can_create_one_private_sqlite_file_at_once() {
    let folder = tempfile::TempDir::new().unwrap();
    let path = folder.path().join("odd ?#% é/conclave.db");
    let stores = try_join_all((0..RACERS).map(|_| Store::open_sqlite(&path))).await.unwrap();
    try_join_all(stores.iter().map(Store::check)).await.unwrap();
    let file = path.metadata().unwrap();
    assert_eq!(file.permissions().mode() & 0o777, 0o600);
}

#[tokio::test(flavor = "multi_thread")]
async fn many_can_migrate_postgres_at_once_and_none_waits_for_a_missing_database() {
    let server = PostgresServer::start();
    let stores = [(); RACERS].map(|()| Store::postgres(&server.url(), 2).unwrap());
    assert!(stores[0].check().await.is_err());
    try_join_all(stores.iter().map(Store::migrate)).await.unwrap();
    try_join_all(stores.iter().map(Store::check)).await.unwrap();

    let missing = Store::postgres(&format!("{}_missing", server.url()), 2).unwrap();
    assert!(!missing.migrate().await.unwrap_err().is_transient());
}

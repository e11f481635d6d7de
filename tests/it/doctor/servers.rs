//! NATS and the databases.

use conclave_standins::{Certificates, NatsServer, PostgresServer, Reply};
use futures::StreamExt;
use sqlx::Connection;

use super::{SECRET, examine};
use crate::support::process::Process;
use crate::support::{Run, World};

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Runtime::new().unwrap().block_on(future)
}

/// Returns how many rows it met.
fn execute(url: &str, sql: &'static str) -> u64 {
    sqlx::any::install_default_drivers();
    block_on(async {
        let mut connection = sqlx::AnyConnection::connect(url).await.unwrap();
        let rows = sqlx::raw_sql(sql).execute(&mut connection).await.unwrap().rows_affected();
        connection.close().await.unwrap();
        rows
    })
}

#[test]
fn nats_is_looked_at_and_gets_no_stream() {
    let (world, mut server) = (World::new(|_| Reply::clean()), NatsServer::start());
    let url = server.url();
    let nats = [("CONCLAVE_NATS_URL", url.as_str())];
    examine(&world, &[], &nats, 0).has("ok nats", &["JetStream", "1024 KiB", "the first role"]);
    let streams = block_on(async {
        let client = async_nats::connect(&url).await.unwrap();
        async_nats::jetstream::new(client).stream_names().count().await
    });
    assert_eq!(streams, 0);
    examine(&world, &[], &[nats[0], ("CONCLAVE_NATS_REPLICAS", "3")], 1)
        .has("broken nats", &["no cluster", "CONCLAVE_NATS_REPLICAS"]);

    let mut worker = world.command(&["worker"]);
    worker.envs(nats);
    Process::start(worker).ready();
    examine(&world, &["--role", "worker"], &nats, 0).has("ok nats", &["the streams exist"]);

    server.freeze();
    examine(&world, &["--timeout", "200ms"], &nats, 1).has("broken nats", &["no answer within"]);
    server.kill();
    examine(&world, &[], &nats, 1).has("broken nats", &["unreachable", "CONCLAVE_NATS_URL"]);
}

#[test]
fn each_fault_of_nats_has_its_cure() {
    let world = World::new(|_| Reply::clean());
    let server = NatsServer::start_with(&format!(
        r#"max_payload: 65536
        accounts {{
          PLAIN {{ users: [{{ user: plain, password: {SECRET} }}] }}
          STREAMS {{ jetstream: enabled, users: [
            {{ user: full, password: {SECRET} }},
            {{ user: mute, password: {SECRET}, permissions: {{ publish: "conclave.>" }} }},
            {{ user: deaf, password: {SECRET}, permissions: {{ subscribe: "_INBOX.>" }} }},
          ] }}
        }}"#
    ));
    for (user, words) in [
        ("plain", "JetStream is off"),
        ("full", "max_payload to 1MB"),
        ("mute", "denies a subject"),
        ("deaf", "denies a subject"),
        ("stranger", "refuses the credentials"),
        ("a/b", "percent-encode"),
    ] {
        let url = server.url().replace("://", &format!("://{user}:{SECRET}@"));
        examine(&world, &[], &[("CONCLAVE_NATS_URL", &url)], 1).has("broken nats", &[words]);
    }

    let (certificates, stranger) = (Certificates::new(), Certificates::new());
    let server = NatsServer::start_secured(&certificates, "me", SECRET);
    let url = server.url().replace("://", &format!("://me:{SECRET}@"));
    for (ca, code, start, words) in [
        (certificates.ca(), 0, "ok nats", "JetStream"),
        (stranger.ca(), 1, "broken nats", "NATS_CA"),
    ] {
        let variables = [("CONCLAVE_NATS_URL", &*url), ("CONCLAVE_NATS_CA", ca.to_str().unwrap())];
        examine(&world, &[], &variables, code).has(start, &[words]);
    }
}

#[test]
fn postgres_is_compared_with_this_version_and_never_migrated() {
    let (world, mut server) = (World::new(|_| Reply::clean()), PostgresServer::start());
    let url = server.new_database().replace("test@", &format!("test:{SECRET}@"));
    let at = |url: &str, code| examine(&world, &[], &[("CONCLAVE_DATABASE_URL", url)], code);
    at(&url, 0).has("warning database", &["PostgreSQL 1", "lacks", "conclave migrate"]);
    assert_eq!(execute(&url, "SELECT 1 FROM pg_tables WHERE schemaname = 'public'"), 0);

    world.command(&["migrate"]).env("CONCLAVE_DATABASE_URL", &url).run().exited(0);
    at(&url, 0).has("ok database", &["up to date"]);
    execute(&url, "UPDATE _sqlx_migrations SET version = 9999 WHERE version = 6");
    at(&url, 0)
        .has("warning database", &["lacks 1 migration:"])
        .has("warning database", &["1 migration from a newer version"]);
    execute(&url, "UPDATE _sqlx_migrations SET checksum = 'other' WHERE version = 2");
    at(&url, 1).has("broken database", &["[2]"]);

    let url = server.new_database().replace("test@", &format!("test:{SECRET}@"));
    execute(&url, "CREATE USER guest; REVOKE CREATE ON SCHEMA public FROM PUBLIC");
    at(&url.replace("test:", "guest:"), 1).has("broken database", &["grant it CREATE"]);
    at(&format!("{url}?options=-c%20default_transaction_read_only%3Don"), 1)
        .has("broken database", &["read-only"]);
    at(&url.replace("test:", "nobody:"), 1).has("broken database", &["nobody", "the password"]);
    at(&format!("{url}_gone"), 1).has("broken database", &["does not exist"]);
    at(&url.replace("postgres:", "mysql:"), 1).has("broken database", &["must be like"]);
    server.kill();
    at(&url, 1).has("broken database", &["refused", "that PostgreSQL runs"]);
}

#[test]
fn sqlite_is_left_as_it_was() {
    let world = World::new(|_| Reply::clean());
    let (home, file) = (world.path("home"), world.path("home/conclave.db"));
    let mut serve = world.command(&["serve"]);
    serve.env("CONCLAVE_GRPC", "127.0.0.1:0");
    let mut serve = Process::start(serve);
    serve.ready();
    examine(&world, &[], &[], 0).has("ok database", &["up to date"]);
    serve.kill();

    execute(
        &format!("sqlite:{}", file.display()),
        "DELETE FROM _sqlx_migrations WHERE version = 6",
    );
    let contents = || (std::fs::read_dir(&home).unwrap().count(), std::fs::read(&file).unwrap());
    let before = contents();
    examine(&world, &[], &[], 0).has("warning database", &["lacks 1 migration:"]);
    assert!(before == contents());

    std::fs::write(&file, "no database").unwrap();
    examine(&world, &[], &[], 1).has("broken database", &["move it away"]);
    examine(&world, &[], &[("CONCLAVE_HOME", file.to_str().unwrap())], 1)
        .has("broken database", &["cannot be written", "CONCLAVE_HOME"]);
}

//! A store of the first release, with a row in every table, goes through every later migration.

use conclave_core::posting::Destination;
use serde_json::Value;
use sqlx::any::AnyRow;
use sqlx::migrate::Migrator;
use sqlx::{AnyConnection, AssertSqlSafe, Column, Connection, Row};

use crate::support::*;

/// The last migration of that release.
const RELEASED: i64 = 5;

/// Each table, its rows, and the fixture that `$1` stands for.
const ROWS: &[(&str, &str, &str)] = &[
    (
        "reviews",
        "('r1', '', 'acme/shop', 'key', 'hash', 'Done', 'done', 'REQUEST_CHANGES', 'complete', 1, 0, 0, 9, 5, 1),
         ('r2', '', 'acme/shop', NULL, NULL, 'Running', 'running', NULL, NULL, 1, 0, 0, 3600000, NULL, 0),
         ('r3', '', 'acme/shop', NULL, NULL, 'Queued', 'queued', NULL, NULL, 0, 0, 0, 3600000, NULL, 0)",
        "",
    ),
    ("documents", "('r1', 'report', $1)", "reports"),
    ("documents", "('r1', 'plan', $1), ('r2', 'plan', $1)", "plans"),
    ("documents", "('r2', 'dossier/0', $1)", "dossiers"),
    ("documents", "('r2', 'scope', $1)", "scopes"),
    ("documents", "('r3', 'submission', $1)", "submissions"),
    ("jobs", "('r2', 'security', 0, 0, '', 'waiting', 0, 0, 0, '', $1, NULL)", "briefs"),
    ("tokens", "('hash', 'ci', 'gate', 'acme/*', 0, NULL), ('old', 'ci', 'read', '*', 0, 1)", ""),
    (
        "pull_requests",
        r#"('', 'gitea:acme/shop#12', 'acme/shop', '{"repo":{"forge":"gitea","name":"acme/shop","installation":7},"number":12}',
            1, 'c2 main draft', 'c2', 'r1', '', 0, NULL)"#,
        "",
    ),
    ("deliveries", "('d1', 0)", ""),
    ("posts", "('r1', 'gitea:acme/shop#12', 'c2 main draft', $1, 0, 1, 0, '', 8, '')", "destinations"),
    ("errands", "('', 'check', 'r1', 1, 0, 0, '', 2, 0)", ""),
    ("lanes", "('gitea', 1, 2)", ""),
    ("threads", "('t1', 1, 3600000)", ""),
    ("marks", "('t1', 'r1', 'i1', 0, 0, $1)", "marks"),
    ("pattern_offers", "('r1', 'acme/shop', 'BP-001', 0)", ""),
    ("pattern_hits", "('r1', 'BP-001', 'acme/shop', 3, 2, 1, 0)", ""),
    ("messages", "('m1', 'r1', 1, 'sent')", ""),
    ("fix_loops", "('w1', 1, 'r1', 0)", ""),
];

#[tokio::test(flavor = "multi_thread")]
async fn on_sqlite() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("conclave.db");
    let url = format!("sqlite:{}?mode=rwc", file.display());
    opens_whole(&url, sqlx::migrate!("../../migrations/sqlite"), Db::sqlite(&file)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn on_postgres() {
    let server = conclave_standins::PostgresServer::start();
    let url = server.url();
    opens_whole(&url, sqlx::migrate!("../../migrations/postgres"), Db::postgres(&url)).await;
}

async fn opens_whole(url: &str, migrator: Migrator, open: impl Future<Output = Db>) {
    sqlx::any::install_default_drivers();
    let mut earlier = AnyConnection::connect(url).await.unwrap();
    migrator.run_direct(Some(RELEASED), &mut earlier, false).await.unwrap();
    for (table, rows, name) in ROWS {
        let mut query = sqlx::query(AssertSqlSafe(format!("INSERT INTO {table} VALUES {rows}")));
        if !name.is_empty() {
            query = query.bind(zstd::encode_all(fixture(name).to_string().as_bytes(), 1).unwrap());
        }
        query.execute(&mut earlier).await.expect(table);
    }
    let mut before = Vec::new();
    for (table, ..) in ROWS {
        let all = sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table}")));
        let first = all.fetch_one(&mut earlier).await.unwrap();
        let columns = Vec::from_iter(first.columns().iter().map(Column::name)).join(", ");
        let sql = format!("SELECT {columns} FROM {table} ORDER BY 1, 2");
        before.push((values(&mut earlier, &sql).await, sql));
    }

    let db = open.await;
    for (rows, sql) in before {
        assert_eq!(values(&mut earlier, &sql).await, rows, "{sql}");
    }
    assert_eq!(db.report_of("r1").await.blocking, ["logic-001"]);
    let destination: Destination = serde_json::from_value(fixture("destinations")).unwrap();
    let post = db.post(&id("r1")).await.unwrap().unwrap();
    assert_eq!((&post.destination, post.is_current), (&destination, true));
    assert_eq!(db.tracked(&destination.id).await.unwrap().current, Some(id("r1")));
    assert_eq!(db.access("hash").await.unwrap().unwrap().name, "ci");
    assert_eq!(db.access("old").await.unwrap(), None);
    assert_eq!(db.carried("t1").await.unwrap().marked.len(), 1);
    assert_eq!(db.pattern_records(None, START).await.unwrap()["BP-001"].reviews, 1);
    assert!(db.has_fate("m1").await.unwrap());

    // What was under way goes on.
    let errand = db.claim_errand(ErrandKind::Check, LEASE, START).await.unwrap().unwrap();
    assert_eq!((errand.subject.as_str(), errand.failures), ("r1", 2));
    let planner = db.planner(START).await.unwrap();
    assert_eq!(planner.review(), &id("r3"));
    db.submission(&planner).await.unwrap().unwrap().open().unwrap();
    let lease = db.take_one("ann", START).await;
    assert_ne!(db.reported(&lease, good(), START).await, Advanced::Not);

    assert_eq!(db.purge("acme/shop", "ann", START).await.unwrap()[0], ("reviews", 3));
    assert!(db.carried("t1").await.unwrap().marked.is_empty());
}

fn fixture(name: &str) -> Value {
    let file = format!("{}/tests/formats/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice::<Value>(&std::fs::read(file).unwrap()).unwrap()[0].take()
}

/// Each cell as a number, a text and bytes, whichever it can be read as.
async fn values(connection: &mut AnyConnection, sql: &str) -> Vec<String> {
    let cell = |row: &AnyRow, at: usize| {
        let (number, text) = (row.try_get::<i64, _>(at).ok(), row.try_get::<String, _>(at).ok());
        format!("{number:?} {text:?} {:?}", row.try_get::<Vec<u8>, _>(at).ok())
    };
    let rows = sqlx::query(AssertSqlSafe(sql.to_owned())).fetch_all(connection).await.unwrap();
    rows.iter().flat_map(|row| (0..row.len()).map(move |at| cell(row, at))).collect()
}

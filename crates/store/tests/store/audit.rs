//! The audit log.

use conclave_core::access::{Access, Repositories, Scope};
use conclave_core::audit::{Entry, Kind};
use conclave_core::policy::Outline;
use sqlx::{AnyConnection, Connection};

use crate::support::*;

contract!(
    entries_come_in_pages_and_outlive_the_sweep,
    a_fleet_tells_of_a_policy_once,
    a_session_ends_when_its_token_expires,
);

async fn entries_come_in_pages_and_outlive_the_sweep(db: &Db) {
    for (second, repository) in (1..).zip(["acme/shop", "", "other/shop", "Acme/Pay"]) {
        let entry = Entry::new(Kind::Pause, "an\0n", "it", at(second)).with("why", "é\0");
        db.audit(&entry.in_repository(repository)).await.unwrap();
    }
    db.forget_before(at(99)).await.unwrap();
    let all = || AuditFilter::all(9);
    let seconds = async |filter| {
        let entries = db.audit_log(&filter).await.unwrap();
        assert!(entries.iter().all(|it| it.who == "ann" && it.details["why"] == "é"));
        entries.iter().map(|it| it.at.0 / 1_000).collect::<Vec<_>>()
    };
    assert_eq!(seconds(AuditFilter { past: Some(1), limit: 2, ..all() }).await, [2, 3]);
    assert_eq!(
        seconds(AuditFilter { general: false, newest_first: true, ..all() }).await,
        [4, 3, 1]
    );
    let ours = AuditFilter { visible: "acme/*".parse().unwrap(), ..all() };
    assert_eq!(seconds(AuditFilter { since: Some(at(2)), ..ours.clone() }).await, [4]);
    assert_eq!(seconds(AuditFilter { repositories: "*/shop".parse().ok(), ..ours }).await, [1]);
}

async fn a_fleet_tells_of_a_policy_once(db: &Db) {
    let policy = |mode: &str| Ok(Outline::from([("mode".into(), mode.into())]));
    for loaded in [Ok(Outline::new()), policy("shadow"), Err("no".into()), policy("enforce")] {
        db.race(async |store, _| store.audit_policy(&loaded, START).await.unwrap()).await;
    }
    let entries = db.audit_log(&AuditFilter::all(99)).await.unwrap();
    let kinds: Vec<_> = entries.iter().map(|it| &it.kind).collect();
    assert_eq!(kinds, ["policy_changed", "policy_broken", "policy_changed"]);
    assert_eq!(entries[2].details["mode"], "shadow → enforce");
}

async fn a_session_ends_when_its_token_expires(db: &Db) {
    let access =
        Access { name: "ci".into(), scope: Scope::Gate, repositories: Repositories::all() };
    db.add_token_by("ann", "token", &access, Some(at(5)), START).await.unwrap();
    assert!(db.open_session("a", "token", at(9), at(4)).await.unwrap());
    assert!(!db.open_session("b", "token", at(9), at(5)).await.unwrap());
    assert_eq!(db.session("a", at(4)).await.unwrap(), Some(access));
    assert_eq!(db.session("a", at(5)).await.unwrap(), None);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_databases_themselves_refuse_to_change_an_entry() {
    let (folder, server) =
        (tempfile::TempDir::new().unwrap(), conclave_standins::PostgresServer::start());
    let (path, url) = (folder.path().join("conclave.db"), server.new_database());
    for (db, url, own) in [
        (
            Db::sqlite(&path).await,
            format!("sqlite:{}", path.display()),
            "REPLACE INTO audit SELECT * FROM audit",
        ),
        (Db::postgres(&url).await, url, "TRUNCATE audit"),
    ] {
        db.audit(&Entry::new(Kind::Pause, "ann", "*", START)).await.unwrap();
        let mut connection = AnyConnection::connect(&url).await.unwrap();
        for sql in ["UPDATE audit SET who = 'bob'", "DELETE FROM audit", own] {
            let refusal = sqlx::query(sql).execute(&mut connection).await.unwrap_err();
            assert!(refusal.to_string().contains("append-only"), "{sql}: {refusal}");
        }
    }
}

use super::STEPS;
use crate::Store;

/// A purge deletes these itself, or their words.
const CLEARED: [&str; 2] = ["reviews", "dismissals"];

/// Each table that a purge leaves alone, and all that it holds. docs/data.md tells the same.
const KEPT: &[(&str, &str)] = &[
    ("_sqlx_migrations", "the schema's versions"),
    ("audit", "the audit log, which nothing changes"),
    ("audited_policy", "the operator's own settings"),
    ("backfills", "ids, without which each would be paid for again"),
    ("blocks", "times and teams"),
    ("budget_accounts", "amounts"),
    ("deliveries", "the ids of webhooks"),
    ("dismissal_scopes", "hashes"),
    ("errands", "ids and names to look at"),
    ("fix_loops", "hashes and counts"),
    ("lanes", "times"),
    ("lineages", "hashes"),
    ("pauses", "the operator's globs and reasons"),
    ("pull_requests", "numbers and commits, without which each would be reviewed again"),
    ("purges", "names and times"),
    ("said", "fingerprints, without which comments would be repeated"),
    ("sessions", "hashes"),
    ("spend", "amounts"),
    ("team_spend", "amounts"),
    ("tokens", "hashes and scopes"),
];

#[tokio::test]
async fn every_table_is_purged_or_is_known_to_hold_no_code() {
    let store = Store::in_memory().await.unwrap();
    let sql =
        "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'";
    let tables: Vec<(String, String)> = sqlx::query_as(sql).fetch_all(&store.pool).await.unwrap();
    assert!(tables.len() > KEPT.len());
    for (name, definition) in tables {
        let is_step =
            |verb| STEPS.iter().any(|(_, sql)| sql.starts_with(&format!("{verb} {name} ")));
        let goes_with =
            |parent| definition.contains(&format!("REFERENCES {parent} ON DELETE CASCADE"));
        let is_known = CLEARED.contains(&name.as_str())
            || ["DELETE FROM", "UPDATE"].into_iter().any(is_step)
            || ["reviews (id)", "threads (name)"].into_iter().any(goes_with)
            || KEPT.iter().any(|(kept, _)| *kept == name);
        assert!(
            is_known,
            "add {name} to the purge's STEPS, or to KEPT if it holds no code or words"
        );
    }
}

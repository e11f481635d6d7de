//! The counts of bug patterns.

use conclave_core::catalog::{Pattern, Record, Tally};
use conclave_core::finding::{Finding, Severity};
use conclave_core::job::Dossier;
use conclave_core::plan::{Plan, PlannedBundle};
use conclave_core::profile::{Pass, Profile};
use conclave_core::sealed::Sealed;

use crate::support::*;

contract![counts_are_by_repository_and_survive_a_second_conclusion_and_the_review];

async fn counts_are_by_repository_and_survive_a_second_conclusion_and_the_review(db: &Db) {
    let bundle =
        |path: &str| PlannedBundle { paths: vec![path.into()], passes: vec!["only".into()] };
    let pass = Pass { name: "only".into(), ..Pass::default() };
    let plan = Plan {
        profile: Profile { passes: vec![pass], ..Profile::default() },
        readable: true,
        bundles: vec![bundle("a.py"), bundle("b.py")],
        patterns: ["BP-001", "BP-002"]
            .map(|id| Pattern { id: id.into(), ..Pattern::default() })
            .into(),
        ..Plan::default()
    };
    let finding = Finding {
        pass: "only".into(),
        severity: Severity::MAJOR,
        confidence: 1.0,
        bug_pattern: Some("BP-001".into()),
        ..Finding::default()
    };
    db.queue(new_review("r1")).await;
    let dossiers = vec![Sealed::new(&Dossier::default()), Sealed::new(&Dossier::default())];
    db.save_plan(&db.planner(START).await.unwrap(), &plan, dossiers, None, START).await.unwrap();
    let leases = db.take("ann", START).await;
    db.reported(&leases[0], Outcome { findings: vec![finding], ..good() }, at(1)).await;
    assert_eq!(db.reported(&leases[1], failure(Retry::Never), at(1)).await, Advanced::Ended);
    db.retry(&id("r1"), DEADLINE).await.unwrap();
    assert_eq!(db.finish(at(3)).await, 1);
    assert_eq!(db.delete_ended_before(at(9)).await.unwrap(), 1);

    let silent =
        Record { first_offered: Some(START), reviews: 1, recent_reviews: 1, ..Record::default() };
    let hit =
        Record { tally: Tally { hits: 1, ..Tally::default() }, last_hit: Some(START), ..silent };
    let records = async |repository, since| db.pattern_records(repository, since).await.unwrap();
    let expected = [("BP-001".into(), hit), ("BP-002".into(), silent)];
    assert_eq!(records(Some("Acme/Shop"), START).await, expected.into());
    assert_eq!(records(None, at(1)).await["BP-001"], Record { recent_reviews: 0, ..hit });
    assert!(records(Some("acme/other"), START).await.is_empty());
}

//! What the reviews of one change leave to the next.

use conclave_core::memory::{Keeps, Memory};
use conclave_core::plan::{Plan, PlannedBundle};
use conclave_core::profile::{Pass, Profile};
use conclave_core::sealed::Sealed;

use crate::support::*;

contract![the_newest_review_leaves_the_memory_which_outlives_it_until_it_expires];

/// Leaves its one job with a worker.
async fn start(db: &Db, review: &str, keeps: Keeps) -> Lease {
    let pass = Pass { name: "first".into(), ..Pass::default() };
    let mut plan = Plan {
        bundles: vec![PlannedBundle { paths: vec!["a".into()], passes: vec![pass.name.clone()] }],
        profile: Profile { passes: vec![pass], ..Profile::default() },
        lineage: Some("work".into()),
        readable: true,
        ..Plan::default()
    };
    plan.recall.keeps = keeps;
    plan.change.files.push(Default::default());
    db.queue(new_review(review)).await;
    let (lease, dossiers) =
        (db.planner(START).await.unwrap(), vec![Sealed::new(&Default::default())]);
    db.save_plan(&lease, &plan, dossiers, None, START).await.unwrap();
    db.take_one("ann", START).await
}

async fn the_newest_review_leaves_the_memory_which_outlives_it_until_it_expires(db: &Db) {
    let older = start(db, "r1", Keeps::FindingsAndWork).await;
    let newer = start(db, "r2", Keeps::FindingsAndWork).await;
    let forgetful = start(db, "r3", Keeps::Nothing).await;
    for lease in [newer, older, forgetful] {
        assert_eq!(db.reported(&lease, good(), START).await, Advanced::Ended);
    }
    assert_eq!(db.delete_ended_before(DEADLINE).await.unwrap(), 3);
    db.forget_before(DEADLINE).await.unwrap();
    assert_eq!(db.memory("work").await.unwrap().review, Some(id("r2")));
    assert_eq!(db.memory("other").await.unwrap(), Memory::default());

    db.forget_before(at(91 * 86_400)).await.unwrap();
    assert_eq!(db.memory("work").await.unwrap(), Memory::default());
}

//! GitHub's limits, check runs and merge queue.

use std::time::Duration;

use conclave_core::posting::CheckStatus::{Failure, Neutral, Pending, Success, Superseded};
use conclave_core::pull_request::Hint;
use conclave_core::report::Action;
use conclave_core::time::Time;
use conclave_forge::{Call, CheckRun, ForgeError};
use conclave_standins::Fault;

use crate::assert_fails;
use crate::stage::{Stage, draft};
use crate::webhooks::hint_of;

#[tokio::test]
async fn a_usual_review_keeps_to_its_budget_and_verdicts_go_first() {
    let stage @ Stage { forge, id, head, pacer, .. } = &Stage::app();
    forge.own_reviews(id).await.unwrap();
    let before = (stage.github().requests().len(), pacer.turns.lock().unwrap().len());
    forge.pull_request(id).await.unwrap();
    forge.ci(&id.repo, head).await.unwrap();
    let run = stage.set_check(CheckRun::None, "r1", Pending, "Reviewing").await.unwrap().unwrap();
    forge.hunks(id).await.unwrap();
    forge.own_reviews(id).await.unwrap();
    let review = forge.create_pending(id, head, &draft()).await.unwrap();
    forge.count_comments(id, review).await.unwrap();
    forge.submit(id, review, Action::CommentOnly, "Done").await.unwrap();
    stage.set_check(CheckRun::Known(run), "r1", Success, "Done").await.unwrap();
    assert_eq!(stage.github().requests().len() - before.0, 10);
    let turns = pacer.turns.lock().unwrap();
    let count = |call| turns[before.1..].iter().filter(|turn| turn.1 == call).count();
    assert_eq!([Call::Read, Call::Verdict, Call::Review].map(count), [6, 2, 2]);
}

#[tokio::test]
async fn a_write_that_ends_in_a_502_is_not_repeated() {
    let stage @ Stage { forge, id, head, .. } = &Stage::app();
    stage.github().inject(Fault::on("POST", "/reviews").after_effect().answer(502));
    assert_fails!(forge.post(id, head, Action::CommentOnly, &draft()).await, Unclear, "502");
    assert_eq!(
        (stage.count("POST", "/reviews"), forge.own_reviews(id).await.unwrap().len()),
        (1, 1)
    );
}

#[tokio::test]
async fn a_limit_closes_the_lane_until_it_ends() {
    let lasting = Duration::from_secs(900);
    for limit in [Fault::primary_limit, Fault::secondary_limit] {
        let stage @ Stage { forge, id, head, pacer, .. } = &Stage::app();
        stage.github().inject(limit(Fault::on("POST", "/reviews"), lasting));
        let earliest = Time::now() + lasting;
        let Err(ForgeError::Limited { until }) = forge.create_pending(id, head, &draft()).await
        else {
            panic!("no limit")
        };
        assert!((earliest..=Time::now() + lasting + Duration::from_secs(1)).contains(&until));
        assert_eq!(*pacer.closed.lock().unwrap(), [("github/installation/7".into(), until)]);
        assert_eq!(forge.ci(&id.repo, head).await, Err(ForgeError::Limited { until }));
        assert!(stage.github().requests().last().unwrap().is_write());
    }
}

#[tokio::test]
async fn other_refusals_name_their_cause_and_close_nothing() {
    let stage @ Stage { forge, id, head, pacer, .. } = &Stage::app();
    stage.github().inject(Fault::on("POST", "/check-runs").answer(403));
    assert_fails!(
        stage.set_check(CheckRun::None, "r1", Pending, "Reviewing").await,
        Denied,
        "Checks: write"
    );
    let mut draft = draft();
    draft.comments[0].line_end = 20;
    assert_fails!(forge.create_pending(id, head, &draft).await, Refused, "422");
    assert_eq!(*pacer.closed.lock().unwrap(), []);
}

#[tokio::test]
async fn a_check_run_shows_each_status() {
    let stage = Stage::app();
    let long = "é line\n".repeat(10_000);
    for (status, conclusion) in [
        (Pending, None),
        (Success, Some("success")),
        (Neutral, Some("neutral")),
        (Failure, Some("failure")),
        (Superseded, Some("cancelled")),
    ] {
        let run = stage.set_check(CheckRun::None, "r1", Pending, "").await.unwrap().unwrap();
        assert_eq!(stage.set_check(CheckRun::Known(run), "r1", status, &long).await, Ok(Some(run)));
        let shown = stage.github().checks(&stage.head).pop().unwrap();
        assert_eq!(
            (shown.id, &*shown.name, shown.conclusion.as_deref()),
            (run, "conclave", conclusion)
        );
        assert!(
            shown.summary.ends_with("é line")
                && shown.summary.len() <= 65_535
                && shown.title.chars().count() == 255
        );
    }
}

#[tokio::test]
async fn a_check_run_is_found_by_its_key_and_never_keeps_an_old_verdict() {
    let stage = Stage::app();
    let set =
        async |key, status| stage.set_check(CheckRun::Unknown, key, status, "Why").await.unwrap();
    assert_eq!(set("r0", Superseded).await, None);
    let (first, second) = (set("r1", Pending).await, set("r2", Pending).await);
    assert_eq!((set("r1", Superseded).await, set("r2", Success).await), (first, second));
    set("r2", Pending).await;
    let shown = stage.github().checks(&stage.head);
    assert_eq!(
        Vec::from_iter(shown.iter().map(|run| run.conclusion.as_deref())),
        [Some("cancelled"), Some("success"), None]
    );
}

#[tokio::test]
async fn ci_has_the_check_runs_even_where_statuses_may_not_be_read() {
    let stage @ Stage { forge, id, head, .. } = &Stage::app();
    for (name, conclusion) in [
        ("lint", Some("success")),
        ("e2e", None),
        ("unit", Some("timed_out")),
        ("docs", Some("skipped")),
    ] {
        stage.github().add_check("acme/shop", head, name, conclusion, "Too slow");
    }
    stage.set_check(CheckRun::None, "r1", Pending, "Reviewing").await.unwrap();
    stage.github().inject(Fault::on("GET", "/status").answer(403));
    let ci = forge.ci(&id.repo, head).await.unwrap();
    assert_eq!(
        (ci.passed, ci.pending, ci.failed),
        (vec!["lint".into()], vec!["e2e".into()], vec![("unit".into(), "Too slow".into())])
    );
}

#[tokio::test]
async fn a_sweep_that_finds_nothing_new_costs_no_quota() {
    let stage @ Stage { forge, id, .. } = &Stage::app();
    let found = forge.updated_since(&id.repo, Time(0)).await.unwrap();
    for (since, expected, status) in [
        (found[0].updated, &found[..], 304),
        (found[0].updated + Duration::from_secs(1), &[], 304),
        (Time(0), &found, 200),
    ] {
        assert_eq!(forge.updated_since(&id.repo, since).await.unwrap(), expected);
        assert_eq!(stage.github().requests().pop().unwrap().status, Some(status));
    }
}

#[tokio::test]
async fn a_merge_group_holds_the_entries_before_it() {
    let stage = Stage::app();
    let open =
        |path| stage.github().open_pull_request("acme/shop", |git| _ = git.write(path, "new\n"));
    let (second, third) = (open("second"), open("third"));
    for numbers in [&[second][..], &[third, 1]] {
        let Some(Hint::MergeGroup(group)) =
            hint_of(&stage.github().merge_group("acme/shop", numbers).1)
        else {
            panic!("no group")
        };
        assert_eq!(stage.forge.members(&group).await.unwrap(), numbers);
    }
}

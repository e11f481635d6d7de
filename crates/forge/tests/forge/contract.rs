//! What every forge must do alike.

use std::time::Duration;

use conclave_core::finding::Side;
use conclave_core::posting::CheckStatus;
use conclave_core::pull_request::{Ci, ForgeKind, Issue, PullRequestId};
use conclave_core::report::Action;
use conclave_forge::{CheckRun, ForgeError, Forges, Hunks, ReviewState};
use conclave_standins::GitRepo;
use secrecy::ExposeSecret;

use crate::stage::{PATH, Stage, draft};
use crate::{assert_fails, on};

macro_rules! on_every_forge {
    ($($case:ident),+) => {
        on!(app: $($case),+);
        on!(token: $($case, )+ a_status_follows_the_check);
        on!(on_gitea: $($case, )+ a_status_follows_the_check);
    };
}

on_every_forge!(
    a_pull_request_is_read_and_fetched,
    the_context_is_read,
    a_sweep_finds_what_was_updated,
    a_pending_review_is_submitted_once,
    only_a_pending_review_is_deleted,
    a_verdict_is_posted_and_withdrawn
);

async fn a_pull_request_is_read_and_fetched(Stage { forge, id, head, .. }: &Stage) {
    let pull = forge.pull_request(id).await.unwrap();
    assert_eq!(
        (&pull.id, &pull.head, &*pull.title, &*pull.base_branch),
        (id, head, "Change 1", "main")
    );
    assert!(
        pull.open && !pull.draft && !pull.author_is_bot && pull.url.starts_with(forge.web_url()),
        "{pull:?}"
    );
    assert_fails!(
        forge.pull_request(&PullRequestId { number: 99, ..id.clone() }).await,
        NotFound,
        "pulls/99"
    );

    let hunks = Hunks::from([
        ((PATH.into(), Side::Old), vec![7..=13, 27..=33]),
        ((PATH.into(), Side::New), vec![7..=13, 27..=32]),
        (("gone.txt".into(), Side::Old), vec![1..=2]),
        (("new é.txt".into(), Side::New), vec![1..=1]),
    ]);
    assert_eq!(forge.hunks(id).await, Ok(hunks));

    let address = format!("{}/{}.git", forge.web_url(), id.repo.name);
    let forges = Forges(vec![forge.clone()]);
    assert_eq!(forges.serving(&address.to_uppercase()).unwrap().1, id.repo.name);
    let (user, password) = forge.git_credentials(&id.repo).await.unwrap().unwrap();
    let remote = address.replace("://", &format!("://{user}:{}@", password.expose_secret()));
    let folder = tempfile::tempdir().unwrap();
    assert!(
        GitRepo::create(folder.path())
            .git(&["ls-remote", &remote, "refs/pull/1/head"])
            .starts_with(head)
    );
}

async fn the_context_is_read(stage @ Stage { forge, id, head, .. }: &Stage) {
    let number = stage.open_issue("Refunds", "They fail.");
    let issue = Issue { number, title: "Refunds".into(), body: "They fail.".into() };
    assert_eq!(forge.issue(&id.repo, number).await, Ok(Some(issue)));
    assert_eq!(forge.issue(&id.repo, 99).await, Ok(None));
    assert_eq!(forge.issue(&id.repo, id.number).await, Ok(None));

    assert_eq!(forge.ci(&id.repo, head).await, Ok(Ci::default()));
    for (context, state) in [
        ("lint", "pending"),
        ("lint", "success"),
        ("e2e", "pending"),
        ("unit", "failure"),
        ("conclave", "failure"),
    ] {
        stage.add_status(context, state, "2 tests failed");
    }
    let failed = vec![("unit".into(), "2 tests failed".into())];
    assert_eq!(
        forge.ci(&id.repo, head).await,
        Ok(Ci { passed: vec!["lint".into()], pending: vec!["e2e".into()], failed })
    );
}

async fn a_sweep_finds_what_was_updated(stage @ Stage { forge, id, .. }: &Stage) {
    let opened = forge.pull_request(id).await.unwrap();
    let found =
        forge.updated_since(&id.repo, opened.updated + Duration::from_millis(999)).await.unwrap();
    assert_eq!(
        Vec::from_iter(found.iter().map(|pull| (&pull.id, &pull.head))),
        [(id, &opened.head)]
    );
    stage.close();
    let found = forge.updated_since(&id.repo, opened.updated).await.unwrap();
    assert_eq!(
        Vec::from_iter(found.iter().map(|pull| (pull.open, &pull.base))),
        [(false, &opened.base)]
    );
    assert_eq!(
        forge.updated_since(&id.repo, found[0].updated + Duration::from_secs(3600)).await,
        Ok(vec![])
    );
}

async fn a_pending_review_is_submitted_once(stage @ Stage { forge, id, head, .. }: &Stage) {
    // A page's worth of reviews by someone who copies the marker.
    let page = if forge.kind() == ForgeKind::Gitea { 50 } else { 100 };
    (0..page).for_each(|_| stage.add_review(&draft().body));
    let review = forge.create_pending(id, head, &draft()).await.unwrap();
    let own = forge.own_reviews(id).await.unwrap();
    assert_eq!(
        Vec::from_iter(own.iter().map(|it| (it.id, it.state, &it.body))),
        [(review, ReviewState::Pending, &draft().body)]
    );
    assert_eq!(forge.count_comments(id, review).await, Ok(3));

    let submitted = forge.submit(id, review, Action::Approve, "Final").await.unwrap();
    assert_eq!(
        (submitted.id, submitted.state, &*submitted.body),
        (review, ReviewState::Submitted(Action::Approve), "Final")
    );
    assert!(submitted.url.starts_with(forge.web_url()), "{submitted:?}");
    assert_fails!(forge.submit(id, review, Action::Approve, "Again").await, Refused, "422");
    assert_eq!(forge.own_reviews(id).await, Ok(vec![submitted]));
    assert_eq!(stage.commented_lines(review), [-30, 10, 12]);
}

async fn only_a_pending_review_is_deleted(Stage { forge, id, head, .. }: &Stage) {
    let review = forge.create_pending(id, head, &draft()).await.unwrap();
    for _ in 0..2 {
        assert_eq!(forge.delete_pending(id, review).await, Ok(()));
    }
    assert_fails!(forge.submit(id, review, Action::CommentOnly, "Late").await, NotFound, "404");
    let posted = forge.post(id, head, Action::CommentOnly, &draft()).await.unwrap();
    assert!(matches!(forge.delete_pending(id, posted.id).await, Err(ForgeError::Refused(_))));
    assert_eq!(forge.count_comments(id, posted.id).await, Ok(3));
    assert_eq!(forge.own_reviews(id).await, Ok(vec![posted]));
}

async fn a_verdict_is_posted_and_withdrawn(Stage { forge, id, head, .. }: &Stage) {
    let posted = forge.post(id, head, Action::RequestChanges, &draft()).await.unwrap();
    assert_eq!(posted.state, ReviewState::Submitted(Action::RequestChanges));
    forge.dismiss(id, posted.id, "Fixed").await.unwrap();
    let own = forge.own_reviews(id).await.unwrap();
    assert_eq!(
        Vec::from_iter(own.iter().map(|it| (it.id, it.state))),
        [(posted.id, ReviewState::Dismissed)]
    );
}

async fn a_status_follows_the_check(stage: &Stage) {
    let (long, cut) = ("é".repeat(200), "é".repeat(139) + "…");
    for (status, title, states, description) in [
        (CheckStatus::Pending, "Reviewing", &["pending"][..], "Reviewing"),
        (CheckStatus::Superseded, "Superseded", &["pending"], "Reviewing"),
        (CheckStatus::Failure, &long, &["failure"], &cut),
        (
            CheckStatus::Neutral,
            "no model\nanswered",
            &["success", "skipped"],
            "Not a pass: no model answered",
        ),
        (CheckStatus::Success, "No findings", &["success"], "No findings"),
    ] {
        assert_eq!(stage.set_check(CheckRun::Unknown, "r1", status, title).await, Ok(None));
        let shown = stage.status();
        assert!(states.contains(&&*shown.0) && shown.1 == description, "{status:?}: {shown:?}");
    }
}

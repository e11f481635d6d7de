//! Where Gitea differs.

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::http::HeaderMap;
use conclave_core::posting::{CHECK_NAME, CheckStatus};
use conclave_core::pull_request::{ForgeKind, Hint};
use conclave_core::report::Action;
use conclave_forge::{Call, CheckRun, Forge, Gitea, ReviewState, webhook};
use serde_json::{Value, json};

use crate::assert_fails;
use crate::odd_answers::serve;
use crate::stage::{Recorder, Stage, draft};

#[tokio::test]
async fn the_timeline_shows_a_review_once_and_only_when_it_is_submitted() {
    let stage @ Stage { forge, id, head, .. } = &Stage::on_gitea();
    let shown = || {
        let timeline = stage.gitea_api("GET", "issues/1/timeline", Value::Null);
        timeline.as_array().into_iter().flatten().filter(|entry| entry["type"] == "review").count()
    };
    let review = forge.create_pending(id, head, &draft()).await.unwrap();
    assert_eq!(shown(), 0);
    forge.submit(id, review, Action::CommentOnly, "Done").await.unwrap();
    assert_eq!(shown(), 1);
}

#[tokio::test]
async fn a_persons_own_draft_is_neither_published_nor_deleted() {
    let Stage { forge, id, head, .. } = &Stage::on_gitea();
    forge.create_pending(id, head, &draft()).await.unwrap();
    assert_fails!(
        forge.post(id, head, Action::CommentOnly, &draft()).await,
        Refused,
        "submit or delete it first"
    );
    let own = forge.own_reviews(id).await.unwrap();
    assert_eq!(Vec::from_iter(own.iter().map(|it| it.state)), [ReviewState::Pending]);
}

#[tokio::test]
async fn a_post_that_fails_halfway_leaves_nothing_behind() {
    let Stage { forge, id, head, pacer, .. } = &Stage::on_gitea();
    let mut draft = draft();
    draft.comments[1].path = "no\0such".into();
    assert_fails!(forge.post(id, head, Action::CommentOnly, &draft).await, Unclear, "500");
    assert_eq!(
        pacer.turns.lock().unwrap().iter().filter(|turn| turn.1 == Call::Review).count(),
        2,
        "it had one to delete"
    );
    assert_eq!(forge.own_reviews(id).await, Ok(vec![]));
}

#[tokio::test]
async fn a_request_for_a_review_is_not_a_review() {
    let stage = Stage::on_gitea();
    stage.gitea_api("POST", "pulls/1/requested_reviewers", json!({ "reviewers": ["bot"] }));
    assert_eq!(stage.forge.own_reviews(&stage.id).await, Ok(vec![]));
}

#[tokio::test]
async fn neutral_lets_a_protected_branch_merge_without_looking_like_a_pass() {
    let stage @ Stage { forge, id, .. } = &Stage::on_gitea();
    let (gitea, base) = (stage.gitea(), forge.pull_request(id).await.unwrap().base);
    gitea.protect_branch(&id.repo.name, "main", CHECK_NAME);
    let path = format!("repos/{}/pulls/1/merge", id.repo.name);
    // Gitea looks for conflicts in the background.
    let merge = || {
        let tries = std::iter::repeat_with(|| {
            gitea.api_as(gitea.dev_token(), "POST", &path, json!({ "Do": "merge" }))
        });
        tries
            .take(10_000)
            .find(|(_, answer)| answer["message"] != "Please try again later")
            .unwrap()
            .0
    };
    for (status, answer) in
        [(CheckStatus::Pending, 405), (CheckStatus::Failure, 405), (CheckStatus::Neutral, 200)]
    {
        stage.set_check(CheckRun::None, "r1", status, "Why").await.unwrap();
        assert_eq!(merge(), answer, "{status:?}");
    }
    assert_eq!(stage.status().0, "skipped");
    assert_eq!(
        forge.pull_request(id).await.unwrap().base,
        base,
        "a merged change is still compared with its old base"
    );
}

#[tokio::test]
async fn a_refusal_names_what_is_missing() {
    let stage @ Stage { forge, id, head, .. } = &Stage::on_gitea();
    let posted = forge.post(id, head, Action::RequestChanges, &draft()).await.unwrap();
    stage.gitea().set_bot_permission(&id.repo.name, "write");
    assert_fails!(forge.dismiss(id, posted.id, "Fixed").await, Denied, "administrator");
    stage.gitea().set_bot_permission(&id.repo.name, "read");
    assert_fails!(
        stage.set_check(CheckRun::None, "r1", CheckStatus::Success, "Fine").await,
        Denied,
        "write access"
    );

    let with = |token: Option<&str>| {
        Gitea::new(&stage.gitea().url(), token.map(Into::into), Arc::<Recorder>::default()).unwrap()
    };
    assert_fails!(with(Some("wrong")).pull_request(id).await, Denied, "CONCLAVE_GITEA_TOKEN");
    assert_fails!(
        with(None).post(id, head, Action::CommentOnly, &draft()).await,
        Denied,
        "CONCLAVE_GITEA_TOKEN"
    );
    assert_eq!(&with(None).pull_request(id).await.unwrap().head, head);
    let author = with(Some(stage.gitea().dev_token()));
    assert_fails!(author.post(id, head, Action::Approve, &draft()).await, Refused, "own pull");
}

#[tokio::test(flavor = "multi_thread")]
async fn real_webhooks_are_read_as_json_and_as_forms() {
    let stage @ Stage { forge, id, head, .. } = &Stage::on_gitea();
    let (sender, mut received) = tokio::sync::mpsc::unbounded_channel();
    let url = serve(Router::new().fallback(async move |headers: HeaderMap, body: Bytes| {
        sender.send(webhook::read(ForgeKind::Gitea, &headers, &body, &["s3cret".into()])).unwrap();
    }))
    .await;
    stage.gitea().add_webhook(&id.repo.name, &url, "s3cret");
    let config = json!({ "url": url, "content_type": "form", "secret": "s3cret" });
    stage.gitea_api(
        "POST",
        "hooks",
        json!({ "type": "gitea", "active": true, "events": ["pull_request"], "config": config }),
    );
    let mut expect = async |hint: Option<&Hint>, after: &str| {
        for _ in 0..2 {
            let delivery =
                tokio::time::timeout(std::time::Duration::from_secs(120), received.recv()).await;
            assert_eq!(delivery.unwrap().unwrap().unwrap().hint.as_ref(), hint, "{after}");
        }
    };
    let changed = Hint::Changed { pull_request: id.clone(), head: head.clone() };
    let replies = Hint::Replies { id: id.clone() };
    let label = stage.gitea_api("POST", "labels", json!({ "name": "big", "color": "#000000" }));
    stage.gitea_api(
        "POST",
        "branches",
        json!({ "new_branch_name": "release", "old_branch_name": "main" }),
    );
    for (method, path, edit, hint) in [
        ("PATCH", "pulls/1", json!({ "title": "WIP: 100% + more" }), Some(&changed)),
        ("PATCH", "pulls/1", json!({ "body": "Words" }), None),
        ("POST", "issues/1/labels", json!({ "labels": [label["id"]] }), Some(&changed)),
        ("PATCH", "pulls/1", json!({ "base": "release" }), Some(&changed)),
        ("POST", "pulls/1/reviews", json!({ "event": "COMMENT", "body": "Hm" }), Some(&replies)),
        ("PATCH", "pulls/1", json!({ "state": "closed" }), Some(&changed)),
        ("PATCH", "pulls/1", json!({ "state": "open" }), Some(&changed)),
    ] {
        stage.gitea_api(method, path, edit.clone());
        expect(hint, &edit.to_string()).await;
    }
    let pull = forge.pull_request(id).await.unwrap();
    assert_eq!(
        (pull.draft, &*pull.base_branch, pull.labels),
        (true, "release", vec!["big".to_owned()])
    );
}

//! What only Gitea's conversations have.

use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use conclave_core::posting::Draft;
use conclave_core::pull_request::CommentId::{BesideDiff, InThread};
use conclave_core::pull_request::{ForgeKind, Hint};
use conclave_core::report::Action;
use conclave_forge::{Forge, Gitea, webhook};
use http::HeaderMap;
use serde_json::{Value, json};

use crate::assert_fails;
use crate::conversation::{opener, replies, reviewed};
use crate::odd_answers::serve;
use crate::stage::{Stage, draft, repo};

#[tokio::test]
async fn each_way_to_speak_gives_a_hint_that_finds_the_comment() {
    let stage @ Stage { forge, id, head, .. } = &Stage::on_gitea();
    let first = opener(&reviewed(stage).await[0]);
    let (sender, mut received) = tokio::sync::mpsc::unbounded_channel();
    let url = serve(Router::new().fallback(async move |headers: HeaderMap, body: Bytes| {
        sender.send(webhook::read(ForgeKind::Gitea, &headers, &body, &["s3cret".into()])).unwrap();
    }))
    .await;
    stage.gitea().add_webhook(stage.name(), &url, "s3cret");
    let mut next = async || {
        let delivery = tokio::time::timeout(Duration::from_secs(120), received.recv()).await;
        delivery.unwrap().unwrap().unwrap().hint
    };
    let hint = |comment| Some(Hint::Comment { id: id.clone(), comment: InThread(comment) });
    let kind = async |comment| forge.comment(id, InThread(comment)).await.unwrap().unwrap().id;

    let beside = stage.comment("dev", "/conclave help");
    assert_eq!((next().await, kind(beside).await), (hint(beside), BesideDiff(beside)));
    let reply = stage.reply(first, "dev", "Why?");
    assert_eq!((next().await, kind(reply).await), (hint(reply), InThread(reply)));
    stage.gitea().reply_in_review(stage.name(), 1, first, "dev", "Well?");
    assert_eq!(next().await, Some(Hint::Replies { id: id.clone() }));
    assert_eq!(replies(stage).await, ["Why? Well?", "", ""]);

    let summary = Draft { body: "Fine.\n\n<!-- conclave:review 1 -->".into(), comments: vec![] };
    let review = forge.post(id, head, Action::CommentOnly, &summary).await.unwrap();
    assert_eq!(next().await, None);
    forge.edit_review(id, review.id, "/conclave help").await.unwrap();
    assert_eq!(next().await, None);
}

#[tokio::test]
async fn threads_outlive_their_commit_and_their_summary() {
    let stage @ Stage { forge, id, .. } = &Stage::on_gitea();
    let mut threads = reviewed(stage).await;
    threads[0].place.commit = "1".repeat(40);
    forge.reply(id, &threads[0], "Fixed.").await.unwrap();
    assert_eq!(replies(stage).await, ["Fixed.", "", ""]);

    assert_eq!(forge.resolve(id, &threads[1]).await, Ok(false));
    stage.gitea().resolve(stage.name(), opener(&threads[1]));
    let review = forge.own_reviews(id).await.unwrap().remove(0);
    stage.delete_comment(review.url.rsplit('-').next().unwrap().parse().unwrap());
    assert_fails!(forge.edit_review(id, review.id, "New").await, NotFound, "no summary");
    assert_eq!(forge.own_reviews(id).await.unwrap()[0].body, draft().body);
    let resolved = forge.threads(id).await.unwrap().into_iter().map(|it| it.resolved);
    assert_eq!(Vec::from_iter(resolved), [false, true, false].map(Some));
}

#[tokio::test]
async fn the_timeline_tells_a_comment_before_a_push_from_one_after_it() {
    let stage @ Stage { forge, id, .. } = &Stage::on_gitea();
    let say = || BesideDiff(stage.gitea().comment(stage.name(), id.number, "dev", "Go."));
    let (before, branch) = (say(), forge.pull_request(id).await.unwrap().head_branch);
    let file = json!({ "branch": branch, "content": "YQo=" });
    stage.gitea().api("POST", &format!("repos/{}/contents/late.txt", stage.name()), file);
    // Gitea lists a push in the background.
    let listed = async {
        while !forge.has_moved_since(id, before).await.unwrap() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(1), listed).await.unwrap();
    assert_eq!(forge.has_moved_since(id, say()).await, Ok(false));
}

#[tokio::test]
async fn write_access_is_found_without_an_administrator_and_never_guessed() {
    let stage @ Stage { forge, id, .. } = &Stage::on_gitea();
    let server = stage.gitea();
    for (login, permission) in [("bot", "write"), ("ann", "write"), ("eve", "read")] {
        server.set_permission(stage.name(), login, permission);
    }
    for (login, may) in [("dev", true), ("ann", true), ("eve", false), ("nobody", false)] {
        assert_eq!(forge.may_write(&id.repo, login).await, Ok(may), "{login}");
    }

    server.api("POST", "orgs", json!({ "username": "acme" }));
    server.api("POST", "orgs/acme/repos", json!({ "name": "shop" }));
    let add_team = |permission: &str, members: &[&str]| {
        let units = json!({ "repo.code": permission, "repo.pulls": permission });
        let team = json!({ "name": permission, "permission": "read", "includes_all_repositories": true, "units_map": units });
        let team = server.api("POST", "orgs/acme/teams", team);
        for login in members {
            server.api("PUT", &format!("teams/{}/members/{login}", team["id"]), Value::Null);
        }
    };
    let shop = &repo(ForgeKind::Gitea, "acme/shop");
    add_team("write", &["ann", "bot"]);
    assert_eq!(forge.may_write(shop, "ann").await, Ok(true));
    assert_eq!(forge.may_write(shop, "eve").await, Ok(false));
    add_team("read", &["eve"]);
    assert_fails!(forge.may_write(shop, "eve").await, Denied, "read:organization");

    // An administrator whose token may read the organisation.
    let token = Some(server.dev_token().into());
    let owner: &dyn Forge = &Gitea::new(&server.url(), token, stage.pacer.clone()).unwrap();
    assert_eq!(owner.may_write(shop, "ann").await, Ok(true));
    assert_eq!(owner.may_write(shop, "eve").await, Ok(false));
    for (team, login, is_in) in
        [("write", "ann", true), ("write", "eve", false), ("none", "ann", false)]
    {
        assert_eq!(
            owner.is_in_team(shop, ("acme", team), login).await,
            Ok(is_in),
            "{team} {login}"
        );
    }
    assert_fails!(
        forge.is_in_team(shop, ("acme", "write"), "ann").await,
        Denied,
        "read:organization"
    );
    let leads =
        json!({ "name": "leads", "permission": "admin", "includes_all_repositories": true });
    let leads = server.api("POST", "orgs/acme/teams", leads);
    server.api("PUT", &format!("teams/{}/members/eve", leads["id"]), Value::Null);
    for (login, administers) in [("dev", true), ("eve", true), ("ann", false)] {
        assert_eq!(owner.administers(shop, login).await, Ok(administers), "{login}");
    }
}

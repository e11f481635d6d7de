//! What only GitHub's conversations have.

use conclave_core::pull_request::CommentId::{BesideDiff, InThread};
use conclave_core::pull_request::Hint;
use conclave_standins::Fault;
use serde_json::Value;

use crate::assert_fails;
use crate::conversation::{opener, replies, reviewed};
use crate::stage::{INSTALLATION, PATH, Stage};
use crate::webhooks::hint_of;

const SHOP: &str = "acme/shop";

#[tokio::test]
async fn a_thread_on_a_later_page_is_resolved_once_and_in_silence() {
    let stage @ Stage { forge, id, .. } = &Stage::app();
    let server = stage.github();
    server.set_contents_write(true);
    for _ in 0..101 {
        server.open_thread(SHOP, 1, (PATH, 10), "dev", "Hm");
        server.comment(SHOP, 1, "dev", "Hm");
    }
    let threads = reviewed(stage).await;
    assert_eq!((threads.len(), forge.comments(id).await.unwrap().len()), (104, 101));
    for _ in 0..2 {
        assert_eq!(forge.resolve(id, &threads[102]).await, Ok(true));
    }
    let resolved = server.threads(SHOP, 1).into_iter().filter(|it| it.is_resolved);
    assert_eq!(Vec::from_iter(resolved.map(|it| it.id)), [opener(&threads[102])]);
    let requests = server.requests();
    assert_eq!(requests.iter().filter(|it| it.is("POST", "/graphql") && it.is_write()).count(), 1);
    forge.edit_review(id, server.reviews(SHOP, 1)[0].id, "Quiet").await.unwrap();
    assert_eq!(server.notifications(SHOP, 1).len(), 1);
}

#[tokio::test]
async fn a_missing_permission_is_met_once() {
    let stage @ Stage { forge, id, .. } = &Stage::app();
    for thread in reviewed(stage).await {
        assert_eq!(forge.resolve(id, &thread).await, Ok(false));
    }
    assert_eq!(stage.count("POST", "/graphql"), 2);
    assert!(stage.github().threads(SHOP, 1).iter().all(|it| !it.is_resolved));
}

#[tokio::test]
async fn an_unclear_write_is_not_repeated() {
    let stage @ Stage { forge, id, .. } = &Stage::token();
    let (server, threads) = (stage.github(), reviewed(stage).await);
    server.set_contents_write(true);
    for route in ["/replies", "/comments", "/graphql"] {
        server.inject(Fault::on("POST", route).answer(502).after_effect());
    }
    assert_fails!(forge.reply(id, &threads[0], "Fixed.").await, Unclear, "502");
    assert_fails!(forge.say(id, "Paused.").await, Unclear, "502");
    assert_fails!(forge.resolve(id, &threads[0]).await, Unclear, "502");
    assert_eq!(replies(stage).await, ["Fixed.", "", ""]);
    assert_eq!(server.notifications(SHOP, 1)[1..], ["Fixed.", "Paused."]);
    assert_eq!(forge.resolve(id, &threads[0]).await, Ok(true));
}

#[test]
fn only_a_command_or_a_reply_gives_a_hint() {
    let stage = Stage::app();
    let server = stage.github();
    let mut id = stage.id.clone();
    id.repo.installation = Some(INSTALLATION);
    let hint = |comment| Some(Hint::Comment { id: id.clone(), comment });
    for (body, is_command) in [
        ("/conclave review", true),
        ("Thanks.\r\n  /Conclave pause", true),
        ("See https://git.test/acme/conclave", false),
        ("/conclavé", false),
        ("", false),
    ] {
        let (comment, webhook) = server.comment(SHOP, 1, "dev", body);
        assert_eq!(hint_of(&webhook), hint(BesideDiff(comment)).filter(|_| is_command), "{body}");
        let (first, webhook) = server.open_thread(SHOP, 1, (PATH, 10), "dev", body);
        assert_eq!(hint_of(&webhook), hint(InThread(first)).filter(|_| is_command), "{body}");
        let (reply, webhook) = server.reply(SHOP, first, "dev", body);
        assert_eq!(hint_of(&webhook), hint(InThread(reply)), "{body}");
    }
    for (pointer, value) in [
        ("/action", "edited".into()),
        ("/action", "deleted".into()),
        ("/issue/pull_request", Value::Null),
    ] {
        let mut webhook = server.comment(SHOP, 1, "dev", "/conclave review").1;
        *webhook.payload.pointer_mut(pointer).unwrap() = value;
        assert_eq!(hint_of(&webhook), None, "{pointer}");
    }
}

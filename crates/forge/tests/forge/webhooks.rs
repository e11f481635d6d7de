//! Signatures, and GitHub's published example webhooks.

use conclave_core::posting::CheckStatus;
use conclave_core::pull_request::ForgeKind::{Gitea, Github};
use conclave_core::pull_request::Hint;
use conclave_forge::CheckRun;
use conclave_forge::webhook::{Delivery, Rejected, is_signed, read};
use conclave_standins::Webhook;
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use serde_json::{Value, json};
use sha2::Sha256;

use crate::stage::{INSTALLATION, Stage};

const SECRET: &str = "It's a Secret to Everybody";
const DIGEST: &str = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";

pub(crate) fn hint_of(webhook: &Webhook) -> Option<Hint> {
    deliver(&webhook.event, &webhook.payload.to_string(), SECRET).unwrap().hint
}

fn deliver(event: &str, body: &str, secret: &str) -> Result<Delivery, Rejected> {
    let digest =
        Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(body).finalize();
    let signature = format!("sha256={}", hex::encode(digest.into_bytes()));
    read(
        Github,
        &headers("github", event, ("x-hub-signature-256", &signature)),
        body.as_bytes(),
        &[secret.into()],
    )
}

fn headers(sender: &str, event: &str, signature: (&str, &str)) -> HeaderMap {
    let names = [format!("x-{sender}-event"), format!("x-{sender}-delivery"), signature.0.into()];
    names
        .iter()
        .zip([event, "d1", signature.1])
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
        .collect()
}

#[test]
fn the_published_signature_verifies_under_either_secret_and_nothing_else_does() {
    let prefixed = format!("sha256={DIGEST}");
    for (kind, other, sender, signature) in [
        (Github, Gitea, "github", ("x-hub-signature-256", &*prefixed)),
        (Gitea, Github, "gitea", ("x-gitea-signature", DIGEST)),
        (Gitea, Github, "forgejo", ("x-forgejo-signature", DIGEST)),
    ] {
        let signed = headers(sender, "ping", signature);
        assert!(is_signed(kind, &signed) && !is_signed(other, &signed));
        assert!(!is_signed(kind, &headers(sender, "ping", (signature.0, &signature.1[..62]))));
        for secrets in [[SECRET, "old"], ["new", SECRET]] {
            let secrets = secrets.map(Into::into);
            assert_eq!(
                read(kind, &signed, b"Hello, World!", &secrets),
                Ok(Delivery { id: "d1".into(), hint: None })
            );
            assert_eq!(read(kind, &signed, b"Hello, World?", &secrets), Err(Rejected::Signature));
        }
        assert_eq!(
            read(kind, &signed, b"Hello, World!", &["other".into()]),
            Err(Rejected::Signature)
        );
        assert_eq!(read(kind, &signed, b"Hello, World!", &[]), Err(Rejected::Signature));
    }
    assert_eq!(deliver("ping", "{}", ""), Err(Rejected::Signature));
}

#[tokio::test]
async fn each_event_gives_its_hint() {
    let stage = Stage::app();
    let (mut id, head) = (stage.id.clone(), stage.head.clone());
    id.repo.installation = Some(INSTALLATION);
    let again = Some(Hint::Rerequested { repo: id.repo.clone(), head: head.clone() });
    let changed = Some(Hint::Changed { pull_request: id, head });
    stage.set_check(CheckRun::None, "r1", CheckStatus::Failure, "Why").await.unwrap();
    let example = |event, action| stage.github().webhook(event, action, "acme/shop", 1);
    for (event, actions, hint) in [
        (
            "pull_request",
            "opened reopened synchronize ready_for_review converted_to_draft edited labeled unlabeled closed",
            &changed,
        ),
        ("pull_request", "assigned locked review_requested", &None),
        ("check_run", "rerequested", &again),
        ("check_run", "created completed", &None),
        ("check_suite", "rerequested", &again),
        ("check_suite", "requested completed", &None),
        ("pull_request_review", "submitted", &None),
        ("ping", "", &None),
    ] {
        for action in actions.split(' ') {
            assert_eq!(&hint_of(&example(event, action)), hint, "{event} {action}");
        }
    }

    let malformed = |what| Err(Rejected::Malformed(format!("the webhook has no valid {what}")));
    for (event, action, pointer, value, outcome) in [
        ("pull_request", "opened", "/pull_request/user", Value::Null, Ok(changed.clone())),
        (
            "pull_request",
            "opened",
            "/repository/full_name",
            json!("Acme/Shop"),
            Ok(changed.clone()),
        ),
        ("pull_request", "edited", "/changes", json!({ "title": { "from": "Old" } }), Ok(None)),
        ("check_run", "rerequested", "/check_run/name", json!("lint"), Ok(None)),
        (
            "pull_request",
            "opened",
            "/repository/full_name",
            json!("acme/../app"),
            malformed("repository name"),
        ),
        (
            "pull_request",
            "opened",
            "/pull_request/head/sha",
            json!("--help"),
            malformed("commit id"),
        ),
        ("pull_request", "opened", "/pull_request", Value::Null, malformed("pull request")),
    ] {
        let mut payload = example(event, action).payload;
        *payload.pointer_mut(pointer).unwrap() = value;
        assert_eq!(
            deliver(event, &payload.to_string(), SECRET).map(|it| it.hint),
            outcome,
            "{pointer}"
        );
    }

    let json = example("pull_request", "opened").payload.to_string();
    let form =
        url::form_urlencoded::Serializer::new(String::new()).append_pair("payload", &json).finish();
    assert_eq!(deliver("pull_request", &form, SECRET).unwrap().hint, changed);
    for body in [&json[..100], "", &format!("{{\"deep\":{}", "[".repeat(100_000))] {
        assert!(matches!(deliver("pull_request", body, SECRET), Err(Rejected::Malformed(_))));
    }
}

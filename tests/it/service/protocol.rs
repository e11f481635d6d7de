//! The API as other programs meet it.

use std::time::Duration;

use serde_json::{Value, json};
use tonic_types::StatusExt;

use super::server::*;

#[test]
fn grpcurl_drives_it_by_reflection() {
    let world = World::new(|_| Reply::clean());
    let server = Server::start(&world);
    let services = server.grpcurl(&server.admin, &[], &["list"]).exited(0).stdout;
    assert!(services.contains("conclave.v1.ReviewService"), "{services}");
    let call = |method: &str, request: Value| {
        let method = format!("conclave.v1.ReviewService/{method}");
        let ran = server.grpcurl(&server.admin, &["-d", &request.to_string()], &[&method]);
        let stdout = ran.exited(0).stdout;
        let answers = serde_json::Deserializer::from_str(&stdout).into_iter::<Value>();
        answers.last().unwrap().unwrap()["review"].take()
    };
    let diff = "LS0tIGEvYS5weQorKysgYi9hLnB5CkBAIC0xICsxIEBACi1hID0gMQorYSA9IDIK";
    let queued = call("SubmitReview", json!({"repository": "acme/shop", "patch": {"diff": diff}}));
    let ended = call("WatchReview", json!({"id": queued["id"]}));
    assert_eq!([&ended["state"], &ended["action"]], ["STATE_DONE", "ACTION_APPROVE"]);
    assert_eq!(call("GetReview", json!({"id": queued["id"]})), ended);
}

#[test]
fn a_malformed_or_oversized_request_gets_a_clear_status_and_stores_nothing() {
    let world = World::new(|_| Reply::clean());
    let limits = [("CONCLAVE_MAX_DIFF_SIZE", "1KiB"), ("CONCLAVE_MAX_FILES", "1")];
    let server = Server::with(&world, &limits);
    let with = |change: fn(&mut SubmitReviewRequest)| {
        let mut request = request("", DIFF);
        change(&mut request);
        request
    };
    let invalid = [
        (with(|it| it.source = None), "needs a patch"),
        (request("", "Dear reviewer"), "patch.diff"),
        (request("", &DIFF[..DIFF.len() - 7]), "patch.diff"),
        (request("", [0xFF; 100]), "patch.diff"),
        (request("", DIFF.repeat(100)), "limit"),
        (request("", [DIFF, &DIFF.replace("a.py", "b.py")].concat()), "limit"),
        (request("acme/\0", DIFF), "repository"),
        (with(|it| it.title = "x".repeat(5_000)), "title"),
        (with(|it| it.idempotency_key = "x".repeat(256)), "idempotency_key"),
        (with(|it| it.profile = "é".repeat(100_000)), "profile"),
        (with(|it| it.passes = vec!["secuirty".into()]), "security"),
        (
            with(|it| {
                it.settings = Some(File { path: String::new(), content: "max_nit: 1".into() })
            }),
            "max_nits",
        ),
        (with(|it| it.source = Some(Source::Range(Range::default()))), "branch"),
        (with(|it| it.source = Some(Source::PullRequest(PullRequest::default()))), "web address"),
    ];
    for (request, words) in invalid {
        let status = server.send(&server.admin, request).unwrap_err();
        assert!(
            status.code() == Code::InvalidArgument && status.message().contains(words),
            "{words}: {status}"
        );
    }
    let status = server.send(&server.admin, request("", vec![b'x'; 17 << 20])).unwrap_err();
    assert!(status.code() == Code::OutOfRange && status.message().contains("limit"), "{status}");

    std::fs::write(world.path("big.diff"), format!("{}{DIFF}", "Words.\n".repeat(3 << 20)))
        .unwrap();
    server.run(&["submit", "--diff", "../big.diff"]).refused(&["CONCLAVE_MAX_DIFF_SIZE"]);
    assert_eq!(column(&server.json(&["list"], 0), "id"), [""; 0]);
}

#[test]
fn a_request_that_is_not_protobuf_is_refused() {
    let world = World::new(|_| Reply::clean());
    let server = Server::start(&world);
    let client = reqwest::Client::builder().no_proxy().http2_prior_knowledge().build().unwrap();
    let url = format!("http://{}/conclave.v1.ReviewService/SubmitReview", server.address);
    let post =
        client.post(url).bearer_auth(&server.admin).header("content-type", "application/grpc");
    let answer = server.connected(async |_| post.body(&b"\0\0\0\0\x02\xff\xff"[..]).send().await);
    let status = Status::from_header_map(answer.unwrap().headers()).unwrap();
    assert!(status.code() == Code::Internal && status.message().contains("decode"), "{status}");
    assert_eq!(column(&server.json(&["list"], 0), "id"), [""; 0]);
}

#[test]
fn a_full_backlog_says_when_to_retry_and_still_knows_its_keys() {
    let world = World::with_cart(|_| Reply::silence());
    let server = Server::with(&world, &[("CONCLAVE_MAX_BACKLOG", "1")]);
    let keyed = |diff| SubmitReviewRequest { idempotency_key: "k".into(), ..request("", diff) };
    let id = server.send(&server.admin, keyed(DIFF)).unwrap();
    let full = server.send(&server.admin, request("", DIFF)).unwrap_err();
    assert_eq!(full.code(), Code::ResourceExhausted);
    assert_eq!(full.get_details_retry_info().unwrap().retry_delay, Some(Duration::from_secs(10)));
    server.run(&["submit"]).refused(&["RESOURCE_EXHAUSTED", "retry in 10s"]);

    let again = server.call(&server.admin, async |api| api.submit_review(keyed(DIFF)).await);
    let again = again.unwrap().into_inner();
    assert!(again.repeated && again.review.unwrap().id == id);
    assert_eq!(code(server.send(&server.admin, keyed(""))), Code::AlreadyExists);
    server.run(&["cancel", &id]).exited(0);
    server.submit(&[]);
}

#[test]
fn pages_hold_each_review_once_and_the_last_has_no_token() {
    let world = World::new(|_| Reply::clean());
    let server = Server::start(&world);
    let submit = || server.send(&server.admin, request("", "")).unwrap();
    let [first, second, third, fourth] = [(); 4].map(|()| submit());
    let page = |page_size, page_token: &str| {
        let request =
            ListReviewsRequest { page_size, page_token: page_token.into(), ..Default::default() };
        let page =
            server.call(&server.admin, async |api| api.list_reviews(request).await)?.into_inner();
        Ok((Vec::from_iter(page.reviews.into_iter().map(|it| it.id)), page.next_page_token))
    };
    let (newest, token) = page(2, "").unwrap();
    assert_eq!(newest, [fourth, third]);
    submit();
    assert_eq!(page(2, &token).unwrap(), (vec![second, first], String::new()));
    assert_eq!([0, i32::MAX].map(|size| page(size, "").unwrap().0.len()), [5; 2]);
    assert_eq!([page(-1, ""), page(1, "made up")].map(code), [Code::InvalidArgument; 2]);
}

#[test]
fn a_watch_ends_at_its_deadline_and_the_review_goes_on() {
    let world = World::with_cart(|_| Reply::silence());
    let server = Server::start(&world);
    let id = server.submit(&[]);
    let mut watch = tonic::Request::new(WatchReviewRequest { id: id.clone() });
    watch.set_timeout(Duration::from_secs(2));
    let ended = server.call(&server.admin, async |api| {
        let mut updates = api.watch_review(watch).await?.into_inner();
        while updates.message().await?.is_some() {}
        Ok(())
    });
    assert_eq!(code(ended), Code::DeadlineExceeded);
    assert_eq!(server.json(&["show", &id], 3)["state"], "running");
}

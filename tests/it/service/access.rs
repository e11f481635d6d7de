//! Tokens, their scopes and their repositories.

use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use super::server::*;

/// The answers to get, watch, cancel, retry and decide.
fn calls_on(server: &Server, token: &str, review: &str) -> [Option<(Code, String)>; 5] {
    let id = || review.to_owned();
    let refusals = server.call(token, async |api| {
        [
            api.get_review(GetReviewRequest { id: id() }).await.err(),
            api.watch_review(WatchReviewRequest { id: id() }).await.err(),
            api.cancel_review(CancelReviewRequest { id: id() }).await.err(),
            api.retry_review(RetryReviewRequest { id: id() }).await.err(),
            api.decide_review(DecideReviewRequest { id: id(), ..Default::default() }).await.err(),
        ]
    });
    refusals.map(|refusal| refusal.map(|status| (status.code(), status.message().into())))
}

fn codes_on(server: &Server, token: &str, review: &str) -> [Code; 5] {
    calls_on(server, token, review).map(|refusal| refusal.map_or(Code::Ok, |(code, _)| code))
}

#[test]
fn no_call_but_health_works_without_a_token() {
    let world = World::with_cart(|_| Reply::silence());
    let server = Server::start(&world);
    let id = server.submit(&[]);
    for token in ["", "conclave_0123", &server.admin.to_uppercase()] {
        assert_eq!(codes_on(&server, token, &id), [Code::Unauthenticated; 5]);
        let others = server.call(token, async |api| {
            [
                code(api.submit_review(request("", DIFF)).await),
                code(api.list_reviews(ListReviewsRequest::default()).await),
                code(api.list_dead_jobs(ListDeadJobsRequest::default()).await),
            ]
        });
        assert_eq!(others, [Code::Unauthenticated; 3]);
        server.grpcurl(token, &[], &["list"]).refused(&["Unauthenticated"]);
    }
    eventually("health says so", || {
        server.connected(async |channel| {
            let health = HealthClient::new(channel).check(HealthCheckRequest::default()).await;
            health.unwrap().into_inner().status() == ServingStatus::Serving
        })
    });
}

#[test]
fn each_scope_includes_those_before_it() {
    use Code::{FailedPrecondition as NotHeld, Ok, PermissionDenied as Denied};
    let world = World::with_cart(|_| Reply::silence());
    let server = Server::start(&world);
    let id = server.submit(&[]);
    for (scope, submit, others) in [
        ("read", Denied, [Ok, Ok, Denied, Denied, Denied]),
        ("submit", Ok, [Ok, Ok, Ok, Ok, Denied]),
        ("gate", Ok, [Ok, Ok, Ok, Ok, NotHeld]),
        ("admin", Ok, [Ok, Ok, Ok, Ok, NotHeld]),
    ] {
        let token = server.token(&format!("to {scope}"), scope, "*");
        assert_eq!(code(server.send(&token, request("", DIFF))), submit, "{scope}");
        assert_eq!(codes_on(&server, &token, &id), others, "{scope}");
    }
}

#[test]
fn a_token_for_one_repository_learns_nothing_of_another() {
    let world = World::new(|_| Reply::status(401, "bad key"));
    let server = Server::start(&world);
    let keyed = |repository| SubmitReviewRequest {
        idempotency_key: "k".into(),
        ..request(repository, DIFF)
    };
    let theirs = server.send(&server.admin, keyed("acme/myxshop")).unwrap();
    server.json(&["show", &theirs, "--wait"], 1);
    let token = server.token("shop", "admin", "acme/my_shop");

    assert_eq!(codes_on(&server, &token, &theirs), [Code::NotFound; 5]);
    assert_eq!(calls_on(&server, &token, &theirs), calls_on(&server, &token, "no-such-id"));
    for other in [keyed("acme/myxshop"), request("acme/myxshop", DIFF), keyed("acme/my_shop/x")] {
        assert_eq!(code(server.send(&token, other)), Code::PermissionDenied);
    }
    let own = server.send(&token, keyed("")).unwrap();
    assert_ne!(own, theirs);
    server.json(&["show", &own, "--wait"], 1);

    let list = |args: &[&str]| {
        let mut command = server.command(&[&["list", "--format=json"], args].concat());
        column(&command.env("CONCLAVE_TOKEN", &token).run().report(0), "repository")
    };
    assert_eq!(list(&[]), ["acme/my_shop"]);
    assert_eq!(list(&["--dead"]), ["acme/my_shop"; 4]);
    assert_eq!(list(&["--repo", "acme/myxshop"]), [""; 0]);
    assert_eq!(list(&["--repo", "acme/myxshop", "--dead"]), [""; 0]);
}

#[test]
fn a_token_is_shown_once_and_works_until_it_is_revoked() {
    let world = World::new(|_| Reply::clean());
    let server = Server::with(&world, &[("RUST_LOG", "trace")]);
    let token = server.token("ci", "read", "acme/*");
    let list =
        || server.command(&["list"]).env("CONCLAVE_TOKEN", &token).env("RUST_LOG", "trace").run();
    let allowed = list().exited(0);
    world.run(&["token", "create", "ci", "--scope", "read"]).refused(&["in use"]);
    world.run(&["token", "create", "x", "--scope=read", "--repos=a/[b]"]).refused(&["--repos"]);
    world.run(&["token", "revoke", "ci"]).exited(0);
    world.run(&["token", "revoke", "ci"]).refused(&["token list"]);
    let refused = list().exited(1);
    assert!(refused.stderr.contains("revoked"), "{}", refused.stderr);

    let tokens = world.run(&["token", "list", "--format=json"]).report(0);
    assert_eq!(column(&tokens, "repositories"), ["*", "acme/*"]);
    assert!(tokens[0]["revoked"].is_null() && tokens[1]["revoked"].is_string());
    let stored = stored_text(&world.path("home/conclave.db"));
    for text in [stored, tokens.to_string(), server.process.log(), allowed.stderr, refused.stderr] {
        assert!(!text.contains(&token) && !text.contains(&server.admin), "{text}");
    }
}

//! Signing in through a single-sign-on proxy.

use conclave_standins::{Gate, Reply};

use super::Visitor;
use crate::service::server::{Server, held_by};
use crate::support::{Run, World};

const HEADER: (&str, &str) = ("CONCLAVE_SSO_USER_HEADER", "X-User");
const SECRET: (&str, &str) = ("CONCLAVE_SSO_SECRET", "what-the-proxy-knows");
const HERE: (&str, &str) = ("CONCLAVE_SSO_ADDRESSES", "127.0.0.0/8");
const ELSEWHERE: (&str, &str) = ("CONCLAVE_SSO_ADDRESSES", "192.0.2.7");

#[test]
fn the_header_counts_only_from_a_proxy_that_passes_every_test() {
    // With no secret, a wrong one, and the right one.
    for (settings, believed) in [
        (&[][..], [false; 3]),
        (&[HEADER, HERE], [true; 3]),
        (&[HEADER, ELSEWHERE], [false; 3]),
        (&[HEADER, SECRET], [false, false, true]),
        (&[HEADER, SECRET, HERE], [false, false, true]),
        (&[HEADER, SECRET, ELSEWHERE], [false; 3]),
    ] {
        let world = World::new(|_| Reply::clean());
        let server = Server::with(&world, settings);
        let named = Visitor::of(&server.process).with("x-user", "maintainer");
        let named = named.with("x-forwarded-for", ELSEWHERE.1);
        let with = |secret| named.with("x-conclave-sso-secret", secret);
        let visitors = [named.clone(), with("a guess"), with(SECRET.1)];
        assert_eq!(
            visitors.map(|mut it| it.get("/dead-jobs").status == 200),
            believed,
            "{settings:?}"
        );
        with(SECRET.1).with("x-user", "admin").get("/dead-jobs").is(303);
    }
}

#[test]
fn a_proxys_users_get_the_operators_scope_and_repositories_and_forms_of_their_own() {
    let world = held_by(&Gate::new());
    let grant = [("CONCLAVE_SSO_SCOPE", "submit"), ("CONCLAVE_SSO_REPOSITORIES", "acme/*")];
    let server = Server::with(&world, &[&[HEADER, HERE][..], &grant].concat());
    let [ours, theirs] = ["acme/shop", "other/shop"]
        .map(|name| format!("/reviews/{}", server.submit(&["--repo", name])));
    let mut user = Visitor::of(&server.process).with("x-user", "maintainer@acme.test");
    user.get(&ours).is(200).has(&["maintainer@acme.test"]).lacks(&["Sign out"]);
    user.get(&theirs).is(404);
    user.post(&format!("{ours}/post"), &[("seen", "0")]).is(403).has(&["scope gate"]);

    let cancel = format!("{ours}/cancel");
    let mut next = Visitor::of(&server.process).with("x-user", "other@acme.test");
    next.cookie = user.cookie.clone();
    next.post_bare(&cancel, &[("csrf", &user.form_token())]).is(403);
    user.post_bare(&cancel, &[]).is(403);
    user.with("sec-fetch-site", "cross-site").post(&cancel, &[]).is(403);
    user.get(&ours).has(&["Cancel review"]);
    user.post(&cancel, &[]).is(303);

    user.post("/sign-in", &[("token", &server.admin)]).is(303);
    user.get(&theirs).is(200);
}

#[test]
fn settings_that_would_trust_anyone_stop_the_server() {
    let world = World::new(|_| Reply::clean());
    for (settings, words) in [
        (&[HEADER][..], "CONCLAVE_SSO_ADDRESSES or CONCLAVE_SSO_SECRET"),
        (&[SECRET], "set CONCLAVE_SSO_USER_HEADER"),
        (&[HEADER, (SECRET.0, "short")], "at least 16"),
        (&[HEADER, (HERE.0, "0.0.0.0/0")], "expected addresses"),
        (&[("CONCLAVE_CONSOLE_URL", "https://a.test/console")], "no path"),
    ] {
        let mut serve = world.command(&["serve"]);
        serve.envs(["CONCLAVE_HTTP", "CONCLAVE_GRPC"].map(|name| (name, "127.0.0.1:0")));
        serve.envs(settings.iter().copied()).run().refused(&[words]);
    }
}

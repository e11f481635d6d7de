//! Sessions: how one begins, and each way in which it ends.

use conclave_standins::Reply;

use super::Visitor;
use crate::service::server::Server;
use crate::support::fleet::Fleet;
use crate::support::process::eventually;
use crate::support::{World, stored_text};

fn world() -> World {
    World::new(|_| Reply::clean())
}

#[test]
fn a_token_signs_in_and_is_kept_nowhere() {
    let world = world();
    let server = Server::with(&world, &[("RUST_LOG", "debug")]);
    assert!(server.process.stdout().contains(&server.process.url("\n")));
    let mut visitor = Visitor::of(&server.process);
    let asked = visitor.get("/dead-jobs?before=x").is(303);
    assert_eq!(asked.header("location"), "/sign-in?next=%2Fdead-jobs%3Fbefore%3Dx");
    let refused = visitor.post("/sign-in", &[("token", "conclave_wrong")]).is(401);
    refused.has(&["unknown, or has been revoked"]).lacks(&["conclave_wrong", "Sign out"]);

    let (mut before, pasted) = (visitor.clone(), format!(" {}\n", server.admin));
    let taken = visitor.post("/sign-in", &[("token", &pasted), ("next", "/dead-jobs")]).is(303);
    assert_eq!(taken.header("location"), "/dead-jobs");
    assert!(taken.header("set-cookie").ends_with("; HttpOnly; SameSite=Lax; Path=/"));
    let page = visitor.get("/dead-jobs").is(200).has(&["No dead jobs", "Sign out"]);
    before.get("/dead-jobs").is(303);

    let kept =
        [stored_text(&world.path("home/conclave.db")), server.process.log(), page.html.clone()]
            .concat();
    let secret = visitor.cookie.split_once('=').unwrap().1;
    assert!(!kept.contains(&server.admin) && !kept.contains(secret));
    assert!(!visitor.cookie.contains(&server.admin));
}

#[test]
fn signing_in_leads_to_no_other_site() {
    let world = world();
    let server = Server::with(&world, &[]);
    for next in ["https://a.test", "//a.test", "/\\a.test", "/\t/a.test", "/a\r\nb: c", "/é", ""] {
        let fields = [("token", server.admin.as_str()), ("next", next)];
        let taken = Visitor::of(&server.process).post("/sign-in", &fields).is(303);
        assert_eq!(taken.header("location"), "/", "{next:?}");
    }
}

#[test]
fn behind_https_the_cookie_is_secure() {
    let (forwarded, named) = (world(), world());
    let forwarded = Server::with(&forwarded, &[]);
    let named = Server::with(&named, &[("CONCLAVE_CONSOLE_URL", "https://conclave.test/")]);
    for (server, header) in [
        (&forwarded, ("x-forwarded-proto", "https")),
        (&forwarded, ("forwarded", "for=192.0.2.1;proto=https")),
        (&named, ("origin", "https://conclave.test")),
    ] {
        let mut visitor = Visitor::of(&server.process).with(header.0, header.1);
        let taken = visitor.post("/sign-in", &[("token", &server.admin)]).is(303);
        assert!(taken.header("set-cookie").contains("; Secure"));
        assert!(visitor.cookie.starts_with("__Host-"));
        visitor.get("/dead-jobs").is(200);
    }
}

#[test]
fn a_session_ends_with_a_sign_out_or_a_revocation() {
    let world = world();
    let server = Server::with(&world, &[]);
    let token = server.token("reader", "read", "*");
    let [mut first, mut second] = [(); 2].map(|()| Visitor::signed_in(&server, &token));
    let mut copy = first.clone();
    first.post("/sign-out", &[]).is(303);
    copy.get("/dead-jobs").is(303);
    second.get("/dead-jobs").is(200);

    let form = second.form_token();
    world.run(&["token", "revoke", "reader"]).exited(0);
    second.get("/dead-jobs").is(303);
    second.post_bare("/reviews/x/retry", &[("csrf", &form)]).is(401).has(&["sign in again"]);
    second.post_bare("/sign-out", &[("csrf", &form)]).is(303);
}

#[test]
fn a_session_ends_when_its_time_is_up() {
    let world = world();
    let server = Server::with(&world, &[("CONCLAVE_CONSOLE_SESSION", "50ms")]);
    let mut visitor = Visitor::signed_in(&server, &server.admin);
    eventually("the session ends", || visitor.get("/dead-jobs").status == 303);
}

#[test]
fn a_session_and_its_forms_work_at_every_gateway() {
    let fleet = Fleet::new(world(), &[]);
    let mut first = fleet.start("gateway", &[]);
    let mut second = fleet.start("gateway", &[("CONCLAVE_GRPC", "127.0.0.1:0")]);
    let (mut here, mut there) = (Visitor::of(first.ready()), Visitor::of(second.ready()));
    let client = fleet.client(&[]);
    let (_, token) = client.get_envs().find(|(name, _)| *name == "CONCLAVE_TOKEN").unwrap();
    here.post("/sign-in", &[("token", token.unwrap().to_str().unwrap())]).is(303);

    there.cookie = here.cookie.clone();
    there.get("/dead-jobs").is(200);
    there.post_bare("/sign-out", &[("csrf", &here.form_token())]).is(303);
    here.get("/dead-jobs").is(303);
}

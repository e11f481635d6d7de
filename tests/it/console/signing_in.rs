//! Sessions: how one begins, and each way in which it ends.

use conclave_standins::Reply;

use super::Visitor;
use crate::service::server::Server;
use crate::support::World;

#[test]
fn a_wrong_token_is_refused_and_not_shown_again() {
    let world = World::new(|_| Reply::clean());
    let server = Server::with(&world, &[]);
    let mut visitor = Visitor::of(&server.process);
    let refused = visitor.post("/sign-in", &[("token", "conclave_wrong")]).is(401);
    refused.has(&["unknown, or has been revoked"]).lacks(&["conclave_wrong", "Sign out"]);
    Visitor::signed_in(&server, &server.admin).get("/nowhere").is(404).has(&["Sign out"]);
}

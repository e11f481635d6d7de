//! Changes that the server fetches itself.

use conclave_standins::{GitRepo, GitServer};

use super::server::*;

/// Serves `acme/shop`, where the branch `cart` is also pull request 7.
fn forge(world: &World) -> (GitServer, String) {
    let shop = GitRepo::create(&world.path("forge/acme/shop"));
    shop.git(&["switch", "--create", "cart"]);
    let head = shop.write("src/cart.py", CART).commit("Add the cart");
    shop.git(&["update-ref", "refs/pull/7/head", &head]);
    shop.git(&["switch", "main"]);
    shop.write("later.py", "a = 1\n").commit("Main moves on");
    let forge = GitServer::start(&world.path("forge"));
    let url = format!("{}/acme/shop", forge.url());
    (forge, url)
}

#[test]
fn a_range_and_a_pull_request_are_fetched_from_a_listed_host() {
    let world = World::new(|_| Reply::clean());
    let (forge, url) = forge(&world);
    let server = Server::with(&world, &[("CONCLAVE_GIT_HOSTS", &forge.url())]);
    for target in [
        &["--repo", &url, "main..cart"][..],
        &["--repo", &url, "cart"],
        &[&format!("{url}/pull/7")],
    ] {
        let report = server.json(&[&["submit", "--wait"], target].concat(), 0);
        assert_eq!(paths(&report), ["src/cart.py"], "{target:?}");
        assert_eq!(report["coverage"], "complete");
    }
    assert_eq!(column(&server.json(&["list"], 0), "repository"), ["acme/shop"; 3]);
}

#[test]
fn a_missing_branch_fails_the_review_until_it_is_pushed() {
    let world = World::new(|_| Reply::clean());
    let (forge, url) = forge(&world);
    let server = Server::with(&world, &[("CONCLAVE_GIT_HOSTS", &forge.url())]);
    let id = server.submit(&["--repo", &url, "main..unpushed"]);
    let failed = server.run(&["show", &id, "--wait"]).exited(1).stdout;
    assert!(failed.contains("unpushed"), "{failed}");
    let shop = world.path("forge/acme/shop");
    world.repo.git(&["-C", shop.to_str().unwrap(), "branch", "unpushed", "cart"]);
    assert_eq!(paths(&server.json(&["retry", &id, "--wait"], 0)), ["src/cart.py"]);
}

#[test]
fn what_the_operator_or_the_token_does_not_cover_gets_no_request() {
    let world = World::new(|_| Reply::clean());
    let (listed, url) = forge(&world);
    let unlisted = GitServer::start(&world.path("forge"));
    let server = Server::with(&world, &[("CONCLAVE_GIT_HOSTS", &listed.url())]);
    let elsewhere = format!("{}/acme/shop", unlisted.url());
    server.run(&["submit", "--repo", &elsewhere, "cart"]).refused(&["CONCLAVE_GIT_HOSTS"]);
    server.run(&["submit", &format!("{elsewhere}/pull/7")]).refused(&["CONCLAVE_GIT_HOSTS"]);

    let blog = server.token("blog", "submit", "acme/blog");
    let send = |token, url: &str, repository: &str| {
        let range = Range { url: url.into(), base: String::new(), head: "cart".into() };
        let source = Some(Source::Range(range));
        server.send(token, SubmitReviewRequest { source, ..request(repository, "") }).unwrap_err()
    };
    assert_eq!(send(&blog, &url, "").code(), Code::PermissionDenied);
    assert_eq!(send(&blog, &url, "acme/blog").code(), Code::InvalidArgument);
    let with_password = send(&server.admin, &url.replace("://", "://me:hunter2@"), "");
    assert_eq!(with_password.code(), Code::InvalidArgument);
    assert!(!with_password.message().contains("hunter2"), "{with_password}");
    assert_eq!([listed.requests(), unlisted.requests()], [0; 2]);
}

//! `submit`, `show` and `list`.

use super::server::*;

#[test]
fn submit_prints_the_id_alone_and_show_prints_what_review_would() {
    let world =
        World::with_cart(only("correctness", Reply::findings(vec![off_by_one("critical")])));
    let server = Server::start(&world);
    let id = server.submit(&[]);
    assert!(uuid::Uuid::try_parse(&id).is_ok(), "{id}");
    let mut report = world.review(&[], 2);
    report["id"] = id.clone().into();
    assert_eq!(server.json(&["show", &id, "--wait"], 2), report);
    assert_eq!(world.run(&["show", &id, "--format=json"]).report(2), report);
    assert_eq!(server.json(&["submit", "--wait"], 2)["findings"], report["findings"]);
}

#[test]
fn submit_takes_the_targets_and_the_flags_of_review() {
    let world = World::new(|_| Reply::clean());
    let (server, repo) = (Server::start(&world), &world.repo);
    repo.git(&["switch", "--create", "feature"]);
    let first = repo.write("first.py", "a = 1\n").commit("First");
    repo.write("second.py", "b = 2\n").commit("Second");
    repo.write("staged.py", "c = 3\n").write("loose.py", "d = 4\n").git(&["add", "staged.py"]);
    std::fs::write(world.path("a.diff"), DIFF).unwrap();
    std::fs::write(world.path("own.yml"), "ignore: [loose.py]\n").unwrap();
    for args in [
        &[][..],
        &["--staged"],
        &[&first],
        &["feature"],
        &["main..feature"],
        &["main..main"],
        &["--diff", "../a.diff"],
        &["--config", "../own.yml", "--pass", "security", "--title", "Mine"],
    ] {
        let mut served = server.json(&[&["submit", "--wait"], args].concat(), 0);
        let reviewed = world.review(&[&["--full"], args].concat(), 0);
        served["id"] = reviewed["id"].clone();
        assert_eq!(served, reviewed, "{args:?}");
    }
}

#[test]
fn a_key_gives_one_review_and_is_refused_with_another_change() {
    let world = World::with_cart(|_| Reply::clean());
    let server = Server::start(&world);
    let id = server.submit(&["--key", "build-7"]);
    assert_eq!(server.json(&["submit", "--key", "build-7", "--wait"], 0)["id"], id);
    assert_eq!(server.json(&["submit", "--key", "build-7", "--wait"], 0)["id"], id);
    assert_eq!(world.model.calls().len(), 4);
    world.repo.write("more.py", "a = 1\n");
    server.run(&["submit", "--key", "build-7"]).refused(&["another change"]);
    assert_ne!(server.submit(&["--key", ""]), server.submit(&["--key", ""]));
}

#[test]
fn list_filters_by_the_repository_that_the_flag_or_origin_names() {
    let world = World::with_cart(|_| Reply::silence());
    let server = Server::start(&world);
    let unnamed = server.submit(&["--title", "Two\nlines \x1b[2J"]);
    world.repo.git(&["remote", "add", "origin", "git@git.example.com:Acme/Shop.git"]);
    let (shop, blog) = (server.submit(&[]), server.submit(&["--repo", "acme/blog"]));
    server.run(&["cancel", &shop]).exited(0);

    let ids = |args: &[&str]| column(&server.json(&[&["list"], args].concat(), 0), "id");
    assert_eq!(ids(&[]), [&*blog, &shop, &unnamed]);
    assert_eq!(ids(&["--limit", "1"]), [blog]);
    assert_eq!(ids(&["--repo", "acme/shop"]), [&*shop]);
    assert_eq!(ids(&["--state", "cancelled"]), [shop]);
    let table = server.run(&["list"]).exited(0).stdout;
    assert!(table.lines().count() == 4 && !table.contains('\x1b'), "{table}");
}

#[test]
fn a_review_under_way_is_never_shown_as_passed() {
    let world = World::with_cart(|_| Reply::silence());
    let server = Server::start(&world);
    let id = server.submit(&[]);
    world.model.wait_for(|calls| calls.len() == 3);
    assert_eq!(server.json(&["show", &id], 3)["state"], "running");
    let shown = server.run(&["show", &id]).exited(3);
    assert!(
        shown.stderr.contains("security reading") && shown.stderr.contains("--wait"),
        "{shown:?}"
    );
}

#[test]
fn a_clients_mistake_is_named_with_its_cure() {
    let world = World::with_cart(|_| Reply::clean());
    let mut server = Server::start(&world);
    server.run(&["show", "nothing"]).refused(&[&server.address, "no review"]);
    world.run(&["cancel", "nothing"]).refused(&["local store", "no review"]);
    server.run(&["submit", "--pass", "secuirty"]).refused(&["secuirty", "security"]);
    server.run(&["submit", "--repo", "acme shop"]).refused(&["acme/shop"]);
    server.run(&["submit", "--config", "missing.yml"]).refused(&["missing.yml"]);
    server.run(&["submit", "acme/shop#12"]).refused(&["web address", "/pull/12"]);
    server.command(&["list"]).env_remove("CONCLAVE_TOKEN").run().refused(&["CONCLAVE_TOKEN"]);
    let console = server.process.url("");
    server.command(&["list"]).env("CONCLAVE_SERVER", &console).run().refused(&[&console, "gRPC"]);
    assert_eq!(column(&server.json(&["list"], 0), "id"), [""; 0]);
    server.process.kill();
    server.run(&["submit"]).refused(&[&server.address, "CONCLAVE_SERVER"]);
}

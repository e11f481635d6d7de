//! A dismissal from a client, on a pull request whose review has been posted.

use conclave_standins::free_port;

use super::site::*;

#[test]
fn a_pull_request_names_its_review_and_dismissing_the_last_blocker_turns_it_green() {
    let grpc = format!("127.0.0.1:{}", free_port());
    let site = Site::start(&[ENFORCE, ("CONCLAVE_GRPC", &grpc)]);
    let number = site.open(buggy);
    assert_eq!(site.states(number), ["CHANGES_REQUESTED"]);
    let token = |name, repos| {
        site.world
            .run(&["token", "create", name, "--scope=gate", "--repos", repos])
            .exited(0)
            .stdout
    };
    let (ann, stranger) = (token("ann", REPO), token("bob", "acme/other"));
    let run = |token: &str, args: &[&str]| {
        let mut client = site.world.command_without_model(args);
        client.env("CONCLAVE_SERVER", &grpc).env("CONCLAVE_TOKEN", token.trim()).run()
    };

    let name = format!("{REPO}#{number}");
    let report = run(&ann, &["show", &name, "--format=json"]).report(2);
    let url = report["pull_request"]["url"].as_str().unwrap();
    for other in [url, &number.to_string()] {
        assert_eq!(run(&ann, &["show", other, "--format=json"]).report(2), report);
    }
    assert_eq!(site.world.run(&["show", url, "--format=json"]).report(2), report);
    let elsewhere = format!("https://git.example/{REPO}/pull/{number}");
    for (token, name) in [(&stranger, url), (&ann, "acme/shop#99"), (&ann, &elsewhere)] {
        run(token, &["show", name]).refused(&["no review of that pull request"]);
    }

    run(&ann, &["dismiss", &name, "logic-001"]).exited(0);
    assert_eq!(site.states(number), ["DISMISSED"]);
    let check = site.github.checks(&site.head(number)).pop().unwrap();
    assert_eq!(check.conclusion.as_deref(), Some("success"));
    assert!(check.summary.contains("ann dismissed logic-001"), "{}", check.summary);

    run(&ann, &["dismiss", &name, "logic-001", "--undo"]).exited(2);
    assert_eq!(site.reviews(number).len(), 1);
    assert_eq!(site.github.check(&site.head(number)), "failure");
}

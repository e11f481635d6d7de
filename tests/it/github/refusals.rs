//! A finished review reaches its pull request once, whatever GitHub answers, and is never paid for twice.

use std::time::Duration;

use serde_json::Value;

use super::site::*;

const WRITES: [(&str, &str); 5] = [
    ("POST", "/check-runs"),
    ("PUT", "/dismissals"),
    ("POST", "/reviews"),
    ("POST", "/events"),
    ("PATCH", "/check-runs/{check_run_id}"),
];

/// Reviews a pull request that takes every kind of write, while each of these faults strikes once.
#[track_caller]
fn survives(faults: impl IntoIterator<Item = Fault>) -> Site {
    let gate = Gate::new();
    let site = Site::held_by(&gate, &[ENFORCE]);
    let github = &site.github;
    let number = github.open_pull_request(REPO, buggy);
    github.add_review(REPO, number, github.app_login(), "APPROVED", "<!-- conclave:review 0/0 -->");
    faults.into_iter().for_each(|fault| github.inject(fault));
    site.tell("opened", number);
    let head = site.head(number);
    github.wait_for(|| github.check(&head) == "pending");
    gate.open();

    assert_eq!(site.states(number), ["DISMISSED", "CHANGES_REQUESTED"]);
    assert_eq!(site.reviews(number)[1].comments.len(), 1);
    assert_eq!((github.checks(&head).len(), github.check(&head)), (1, "failure".into()));
    assert_eq!(site.paid_reviews(), 1);
    site
}

fn answered(site: &Site, status: u16) -> usize {
    site.github.requests().iter().filter(|it| it.status == Some(status)).count()
}

#[test]
fn a_502_after_each_write_was_stored_repeats_none() {
    let site =
        survives(WRITES.map(|(method, route)| Fault::on(method, route).answer(502).after_effect()));
    assert_eq!(answered(&site, 502), WRITES.len());
    assert_eq!(site.github.count("POST", "/events"), 1);
}

#[test]
fn a_502_in_place_of_each_write_loses_none() {
    let site = survives(WRITES.map(|(method, route)| Fault::on(method, route).answer(502)));
    assert_eq!(answered(&site, 502), WRITES.len());
}

#[test]
fn a_502_for_a_read_or_a_token_loses_nothing() {
    let reads = ["/pulls/{pull_number}", "/reviews", "/comments", "/app"];
    let reads = reads.map(|route| Fault::on("GET", route).answer(502));
    let site = survives(reads.into_iter().chain([Fault::on("POST", "/access_tokens").answer(502)]));
    assert_eq!(answered(&site, 502), 5);
}

#[test]
fn a_422_after_the_write_was_stored_repeats_nothing() {
    survives(["/reviews", "/events"].map(|it| Fault::on("POST", it).answer(422).after_effect()));
}

#[test]
fn a_422_that_is_not_given_again_costs_no_comment() {
    assert_eq!(answered(&survives([Fault::on("POST", "/reviews").answer(422)]), 422), 1);
}

#[test]
fn a_secondary_limit_is_waited_out() {
    let wait = Duration::from_secs(3);
    let site = survives([Fault::on("POST", "/reviews").secondary_limit(wait)]);
    let requests = site.github.requests();
    let tries = Vec::from_iter(requests.iter().filter(|it| it.is("POST", "/reviews")));
    assert!(matches!(tries[..], [first, second] if second.at - first.at >= wait));
}

#[test]
fn a_primary_limit_is_waited_out_and_costs_the_review_none_of_its_context() {
    let site = Site::start(&[]);
    let number = site.github.open_pull_request(REPO, buggy);
    site.github.add_check(REPO, &site.head(number), "unit-tests", Some("failure"), "");
    site.github.inject(Fault::on("GET", "/status").primary_limit(Duration::from_secs(1)));
    site.tell("opened", number);
    site.only_review(number);
    assert!(answered(&site, 403) > 0);
    assert!(site.world.sent().contains("unit-tests"));
}

#[test]
fn an_expired_token_is_replaced_before_the_fetch_and_before_the_post() {
    let (read, model) = (Gate::new(), Gate::new());
    let site = Site::held_by(&model, &[]);
    site.github.inject(Fault::on("GET", "/pulls/{pull_number}").after_effect().held_by(&read));
    let number = site.open(buggy);
    site.github.wait_until_held();
    site.github.expire_tokens();
    read.open();
    site.github.wait_for(|| site.github.check(&site.head(number)) != "none");
    site.github.expire_tokens();
    model.open();
    assert_eq!(site.only_review(number).comments.len(), 1);
    assert_eq!(site.github.count("POST", "/access_tokens"), 3);
}

#[test]
fn a_token_that_only_git_was_refused_with_is_replaced_too() {
    let grpc = format!("127.0.0.1:{}", conclave_standins::free_port());
    let site = Site::with_model(|_| Reply::clean(), &[("CONCLAVE_GRPC", &grpc)]);
    let token = site.world.run(&["token", "create", "ci", "--scope=submit"]).exited(0).stdout;
    let url = format!("{}/{REPO}.git", site.github.web_url());
    for change in [buggy, fixed] {
        let head = site.head(site.github.open_pull_request(REPO, change));
        let mut client = site.world.command(&["submit", "--wait", "--repo", &url, &head]);
        client.env("CONCLAVE_SERVER", &grpc).env("CONCLAVE_TOKEN", token.trim()).run().exited(0);
        site.github.expire_tokens();
    }
}

#[test]
fn a_refused_comment_loses_its_place_and_the_others_keep_theirs() {
    let names = ["apples", "bread", "cheese", "dates", "eggs"];
    let in_file = |name: &str| -> Value {
        let mut finding = off_by_one("blocker");
        finding["file"] = format!("src/{name}.py").into();
        finding["title"] = format!("Count the first of the {name}").into();
        finding
    };
    let script = only("correctness", Reply::findings(names.map(in_file).into()));
    let site = Site::with_model(script, &[ENFORCE]);
    site.github.refuse_comment(|comment| comment.path == "src/dates.py");
    let number = site.open(|git| {
        for name in names {
            git.write(&format!("src/{name}.py"), CART);
        }
    });
    let review = site.only_review(number);
    let paths = Vec::from_iter(review.comments.iter().map(|it| &it.path));
    assert_eq!(paths, ["src/apples.py", "src/bread.py", "src/cheese.py", "src/eggs.py"]);
    assert!(review.body.contains("Count the first of the dates"), "{}", review.body);
    assert_eq!(review.state, "CHANGES_REQUESTED");
}

#[test]
fn a_pending_review_that_was_left_behind_is_deleted_and_a_persons_is_not() {
    let site = Site::start(&[]);
    let number = site.github.open_pull_request(REPO, buggy);
    for login in ["maintainer", site.github.app_login()] {
        site.github.add_review(REPO, number, login, "PENDING", "Unfinished");
    }
    site.tell("opened", number);
    assert_eq!(site.only_review(number).comments.len(), 1);
    assert!(site.github.reviews(REPO, number)[0].is_pending());
}

#[test]
fn a_request_for_changes_that_may_not_be_dismissed_is_named_in_the_next_review() {
    let site = Site::start(&[ENFORCE]);
    site.github.forbid_dismissal();
    let number = site.open(buggy);
    site.settle();
    site.push(number, fixed);
    let [_, later] = site.reviews(number).try_into().unwrap();
    assert!(later.body.contains("may not dismiss it"), "{}", later.body);
    assert_eq!(site.github.check(&later.commit), "success");
}

#[test]
fn an_app_that_may_not_write_checks_still_posts_its_review() {
    let site = Site::start(&[]);
    site.github.inject(Fault::on("POST", "/check-runs").answer(403).always());
    let number = site.open(buggy);
    site.github.wait_for(|| site.github.reviews(REPO, number).iter().any(|it| !it.is_pending()));
    eventually("the log names the permission", || site.serve.log().contains("Checks"));
}

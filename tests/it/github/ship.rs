//! The release gate on a pull request: it waits for CI, and an answer lifts its block.

use conclave_standins::{CommitStatus, free_port};
use serde_json::json;

use super::site::*;

fn script(call: &Call) -> Reply {
    let mut bug = off_by_one("must-fix");
    (bug["category"], bug["fix"]) = (json!("bug"), json!("Start at 0."));
    match call.pass.as_str() {
        "open" => Reply::findings(vec![bug]),
        "dispute" => Reply::json(
            json!({"verdicts": [{"id": "ship-001", "verdict": "refuted", "reason": "A header."}]}),
        ),
        _ => Reply::clean(),
    }
}

/// With a pull request whose event has not been sent.
fn gated(settings: &[(&str, &str)], papers: &str) -> (Site, u64) {
    let site = Site::with_model(script, settings);
    site.git.write(".conclave.yml", format!("profile: ship\n{papers}"));
    site.git.write("spec.md", "Sum the cart.\n").write("plan.md", "Loop.\n").commit("Plan it");
    let number = site.github.open_pull_request(REPO, buggy);
    (site, number)
}

const PAPERS: &str = "spec: spec.md\nplan: plan.md\n";

fn report_ci(site: &Site, number: u64, state: &str) {
    let (head, context) = (site.head(number), "tests".into());
    let status = CommitStatus { head, context, state: state.into(), description: String::new() };
    site.github.add_status(REPO, status);
}

#[test]
fn a_review_that_lacks_only_ci_is_made_again_when_ci_ends() {
    for (at_first, at_last, calls, posted, words) in [
        (Some("pending"), "success", 2, 2, "needs-changes"),
        (None, "failure", 0, 1, "The verification failed in CI"),
    ] {
        let (site, number) = gated(&[ENFORCE], PAPERS);
        if let Some(state) = at_first {
            report_ci(&site, number, state);
        }
        site.tell("opened", number);
        eventually("the blocked review is posted", || {
            site.github.reviews(REPO, number).iter().any(|review| !review.is_pending())
        });
        assert_eq!(site.world.model.calls().len(), 0);
        let blocked = site.github.reviews(REPO, number).remove(0);

        report_ci(&site, number, at_last);
        // With no finding to say, the summary is updated in place.
        let reviews = site.reviews(number);
        assert_eq!(reviews.len(), posted);
        let next = &reviews[posted - 1];
        assert!(blocked.body.contains("blocked") && next.body.contains(words), "{next:#?}");
        assert_eq!(site.world.model.calls().len(), calls);
        assert_eq!(site.github.check(&site.head(number)), "failure");
    }
}

#[test]
fn a_review_that_lacks_more_than_ci_or_needs_none_does_not_wait() {
    for settings in ["profile: ship", "profile: four-pass"] {
        let site = Site::start(&[ENFORCE]);
        site.git.write(".conclave.yml", settings).commit("Add the settings");
        let number = site.github.open_pull_request(REPO, fixed);
        report_ci(&site, number, "pending");
        site.tell("opened", number);
        site.only_review(number);
        let requests = site.github.requests();
        assert_eq!(requests.iter().filter(|it| it.path.contains("/status")).count(), 1);
    }
}

#[test]
fn an_answer_that_lifts_the_block_dismisses_the_request_for_changes() {
    for (verb, words) in [("mark", "--addressed"), ("dispute", "The first item is a header.")] {
        let grpc = format!("127.0.0.1:{}", free_port());
        let (site, number) = gated(&[ENFORCE, ("CONCLAVE_GRPC", &grpc)], PAPERS);
        report_ci(&site, number, "success");
        site.tell("opened", number);
        assert_eq!(site.states(number), ["CHANGES_REQUESTED"]);

        let token = site.world.run(&["token", "create", "ann", "--scope=admin"]).exited(0).stdout;
        let review = site.world.model.calls()[0].review.clone();
        let mut client = site.world.command_without_model(&[verb, &review, "ship-001", words]);
        client.env("CONCLAVE_SERVER", &grpc).env("CONCLAVE_TOKEN", token.trim()).run().exited(0);
        assert_eq!(site.states(number), ["DISMISSED"], "{verb}");
        assert_ne!(site.github.check(&site.head(number)), "failure");
    }
}

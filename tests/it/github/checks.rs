//! The check that branch protection relies on: a test for each thing that a review can be.

use super::site::*;

const ALLOW_INCOMPLETE: (&str, &str) = ("CONCLAVE_ON_INCOMPLETE", "allow");

/// `open` opens a pull request. Its head must get the check, and so must a merge queue's commit that holds it.
#[track_caller]
fn shows(site: &Site, open: impl FnOnce(&Site) -> u64, expected: &str, words: &str) {
    let number = open(site);
    site.settle();
    let head = site.head(number);
    assert_eq!(site.github.check(&head), expected, "{:#?}", site.github.checks(&head));
    let title = site.github.checks(&head).pop().map(|run| run.title).unwrap_or_default();
    assert!(title.contains(words), "{title}");

    let (queued, webhook) = site.github.merge_group(REPO, &[number]);
    assert_eq!(send(&webhook, &site.serve), 202);
    site.settle();
    // A queue would wait for ever for a check that never comes.
    assert_eq!(site.github.check(&queued), expected.replace("none", "neutral"));
}

fn refusal() -> Reply {
    Reply::status(400, r#"{"error": {"message": "The request was refused."}}"#)
}

#[test]
fn a_review_under_way_is_pending_and_a_merge_queue_waits_for_it() {
    for mode in [ENFORCE, ADVISORY] {
        let gate = Gate::new();
        let site = Site::held_by(&gate, &[mode]);
        let (github, number) = (&site.github, site.open(fixed));
        github.wait_for(|| github.check(&site.head(number)) != "none");
        let (queued, webhook) = github.merge_group(REPO, &[number]);
        assert_eq!(send(&webhook, &site.serve), 202);
        github.wait_for(|| github.check(&queued) != "none");
        assert_eq!([github.check(&site.head(number)), github.check(&queued)], ["pending"; 2]);
        gate.open();
        github.wait_for(|| github.check(&queued) == "success");
        assert_eq!(github.checks(&queued).len(), 1);
    }
}

#[test]
fn a_held_review_is_pending_or_neutral() {
    for (mode, expected) in [(ENFORCE, "pending"), (ADVISORY, "neutral")] {
        let site = Site::start(&[mode]);
        site.git.write(".conclave.yml", "autonomous: false\n").commit("Ask a person");
        shows(&site, |site| site.open(fixed), expected, "Held");
        assert_eq!(site.reviews(1), []);
    }
}

#[test]
fn a_blocking_finding_is_failure_or_neutral() {
    for (mode, expected, state) in
        [(ENFORCE, "failure", "CHANGES_REQUESTED"), (ADVISORY, "neutral", "COMMENTED")]
    {
        let site = Site::start(&[mode]);
        shows(&site, |site| site.open(buggy), expected, "1 blocking finding");
        assert_eq!(site.states(1), [state]);
    }
}

#[test]
fn a_partial_or_failed_review_is_failure_unless_that_is_allowed() {
    let script = |call: &Call| match call.pass == "security" || call.prompt.contains("range(1, ") {
        true => refusal(),
        false => Reply::clean(),
    };
    for (settings, expected) in [
        (&[ENFORCE][..], "failure"),
        (&[ENFORCE, ALLOW_INCOMPLETE], "neutral"),
        (&[ADVISORY], "neutral"),
    ] {
        let site = Site::with_model(script, settings);
        for change in [fixed, buggy] {
            shows(&site, |site| site.open(change), expected, "Incomplete");
        }
    }
}

#[test]
fn a_complete_review_with_nothing_blocking_is_success() {
    for mode in [ENFORCE, ADVISORY] {
        shows(&Site::start(&[mode]), |site| site.open(fixed), "success", "nothing blocks");
    }
}

#[test]
fn a_skipped_or_filtered_review_is_neutral_or_has_no_check() {
    for (mode, expected, words) in [(ENFORCE, "neutral", "Not reviewed"), (ADVISORY, "none", "")] {
        let site = Site::start(&[mode, ("CONCLAVE_SKIP_LABELS", "no-review")]);
        shows(&site, |site| site.open(|git| _ = git.write("logo.png", [0, 1])), expected, words);
        let labelled = |site: &Site| {
            let number = site.github.open_pull_request(REPO, buggy);
            site.github.edit(REPO, number, |pull| pull.labels = vec!["no-review".into()]);
            site.tell("opened", number);
            number
        };
        shows(&site, labelled, expected, words);
    }
}

#[test]
fn a_review_that_is_filtered_out_half_way_leaves_no_check_pending() {
    let site = Site::held_by(&Gate::new(), &[ADVISORY, ("CONCLAVE_SKIP_LABELS", "no-review")]);
    let number = site.open(buggy);
    let head = site.head(number);
    site.github.wait_for(|| site.github.check(&head) == "pending");
    site.github.edit(REPO, number, |pull| pull.labels = vec!["no-review".into()]);
    site.tell("labeled", number);
    site.settle();
    assert_eq!(site.github.check(&head), "neutral");
    assert!(site.github.checks(&head).iter().all(|run| run.conclusion.is_some()));
}

#[test]
fn an_earlier_reviews_late_check_does_not_hide_the_next_ones() {
    let (model, check) = (Gate::new(), Gate::new());
    let site = Site::held_by(&model, &[ENFORCE]);
    let github = &site.github;
    github.inject(Fault::on("POST", "/check-runs").held_by(&check));
    let number = github.open_pull_request(REPO, fixed);
    github.edit(REPO, number, |pull| pull.draft = true);
    site.tell("opened", number);
    github.wait_until_held();
    github.edit(REPO, number, |pull| pull.draft = false);
    site.tell("ready_for_review", number);
    let head = site.head(number);
    github.wait_for(|| github.check(&head) == "pending");
    model.open();
    github.wait_for(|| github.check(&head) == "success");
    check.open();
    site.only_review(number);
    assert_eq!(github.check(&head), "success");
}

#[test]
fn a_merge_queues_commit_gets_the_worst_check_of_its_pull_requests() {
    let site = Site::start(&[ENFORCE]);
    // The first has never been heard of, and is reviewed for the queue.
    let blocked = site.github.open_pull_request(REPO, buggy);
    let clean = site.open(|git| _ = git.write("rate.py", "RATE = 1\n"));
    site.settle();
    let (queued, webhook) = site.github.merge_group(REPO, &[blocked, clean]);
    assert_eq!(send(&webhook, &site.serve), 202);
    site.github.wait_for(|| !matches!(&*site.github.check(&queued), "none" | "pending"));
    let [run] = site.github.checks(&queued).try_into().unwrap();
    assert_eq!(
        (run.conclusion.as_deref(), &*run.title),
        (Some("failure"), "#1: 1 blocking finding")
    );
}

#[test]
fn a_plain_token_sets_a_commit_status() {
    let (github, world) = (Organisation::start(), World::new(finds_the_bug));
    let token = github.user_token("review-account");
    let mut settings = github.settings();
    settings.retain(|(name, _)| !name.contains("_APP_"));
    settings.extend([("CONCLAVE_GITHUB_TOKEN", token), (ENFORCE.0, ENFORCE.1.into())]);
    let site = Site::on(github, world, settings);
    let number = site.open(buggy);
    site.settle();
    let [review] = site.github.reviews(REPO, number).try_into().unwrap();
    assert_eq!([review.login, review.state], ["review-account", "CHANGES_REQUESTED"]);
    let status = site.github.statuses(&review.commit).pop().unwrap();
    assert_eq!([status.context, status.state], ["conclave", "failure"]);
}

#[test]
fn pull_requests_with_one_head_share_the_worst_check() {
    let site = Site::start(&[ENFORCE, ("CONCLAVE_SKIP_LABELS", "no-review")]);
    let blocked = site.open(buggy);
    let head = site.head(blocked);
    let check = || {
        site.settle();
        site.github.check(&head)
    };
    assert_eq!(check(), "failure");
    let twin = site.github.open_pull_request(REPO, fixed);
    site.github.force_push(REPO, twin, &head);
    site.github.edit(REPO, twin, |pull| pull.labels = vec!["no-review".into()]);
    site.tell("opened", twin);
    assert_eq!(check(), "failure");
    for (action, open, expected) in [("closed", false, "neutral"), ("reopened", true, "failure")] {
        site.github.edit(REPO, blocked, |pull| pull.open = open);
        site.tell(action, blocked);
        assert_eq!(check(), expected, "{action}");
    }
    site.push(blocked, fixed);
    assert_eq!(check(), "neutral");
}

#[test]
fn a_server_that_lacks_the_optional_routes_still_gets_its_review_and_its_checks() {
    let site = Site::start(&[ENFORCE]);
    for route in ["/check-runs", "/status", "/comments", "/matching-refs/{ref}"] {
        site.github.inject(Fault::on("GET", route).answer(404).always());
    }
    shows(&site, |site| site.open(buggy), "failure", "1 blocking finding");
    assert_eq!(site.states(1), ["CHANGES_REQUESTED"]);
}

//! Only the pull request as it is now gets a review, in whatever order things happen.

use super::site::*;
use super::threads::EDIT;

#[test]
fn a_push_during_a_review_hangs_up_on_the_model() {
    let script = |call: &Call| match call.prompt.contains("range(1, ") {
        true => Reply::silence(),
        false => Reply::clean(),
    };
    let site = Site::with_model(script, &[ENFORCE]);
    let number = site.open(buggy);
    let old = site.head(number);
    site.world.model.wait_for(|calls| calls.len() == 3);
    site.github.wait_for(|| site.github.check(&old) == "pending");
    let new = site.push(number, fixed);

    site.world.model.wait_for(|calls| calls[..3].iter().all(|call| call.hung_up));
    assert_eq!(site.only_review(number).state, "COMMENTED");
    assert_eq!([site.github.check(&old), site.github.check(&new)], ["cancelled", "success"]);
    assert_eq!(site.world.model.calls().len(), 3 + PASSES.len());
}

#[test]
fn a_force_push_from_a_to_b_and_back_gives_one_review_of_a() {
    let gate = Gate::new();
    let site = Site::held_by(&gate, &[ENFORCE]);
    let number = site.open(buggy);
    let a = site.head(number);
    site.world.model.wait_for(|calls| calls.len() == 3);
    let b = site.push(number, fixed);
    site.world.model.wait_for(|calls| calls.len() == 6);
    site.github.wait_for(|| site.github.check(&b) == "pending");
    site.github.force_push(REPO, number, &a);
    site.tell("synchronize", number);
    site.world.model.wait_for(|calls| calls.len() == 9);
    gate.open();

    assert_eq!(site.only_review(number).state, "CHANGES_REQUESTED");
    assert_eq!([site.github.check(&a), site.github.check(&b)], ["failure", "cancelled"]);
}

#[test]
fn a_head_that_comes_back_after_a_clean_review_is_blocked_again() {
    let site = Site::start(&[ENFORCE]);
    let number = site.open(buggy);
    let a = site.only_review(number).commit;
    site.push(number, fixed);
    site.settle();
    site.github.force_push(REPO, number, &a);
    site.tell("synchronize", number);
    assert_eq!(site.states(number), ["DISMISSED", "COMMENTED", "CHANGES_REQUESTED"]);
    assert_eq!(site.github.check(&a), "failure");
}

#[test]
fn a_burst_of_pushes_gives_one_review() {
    let site = Site::start(&[("CONCLAVE_PUSH_SETTLE", "3s")]);
    let number = site.open(fixed);
    let first = site.only_review(number).commit;
    let heads = Vec::from_iter((0..5).map(|step| {
        site.github.push(REPO, number, |git| _ = git.write("step.py", format!("STEP = {step}\n")))
    }));
    for head in &heads {
        let reads = site.github.count("GET", "/pulls/{pull_number}");
        site.github.force_push(REPO, number, head);
        site.tell("synchronize", number);
        site.github.wait_for(|| site.github.count("GET", "/pulls/{pull_number}") > reads);
    }
    let [review] = site.reviews(number).try_into().unwrap();
    assert!(review.commit == first && review.body.contains(&site.head(number)[..12]));
    assert_eq!(site.github.count(EDIT.0, EDIT.1), 1);
    assert_eq!(site.paid_reviews(), 2);
}

#[test]
fn late_events_never_let_an_old_head_win() {
    let site = Site::start(&[ENFORCE]);
    let number = site.github.open_pull_request(REPO, buggy);
    let late = ["opened", "synchronize", "closed"];
    let late = late.map(|action| site.github.webhook("pull_request", action, REPO, number));
    site.push(number, fixed);
    site.settle();
    for webhook in &late {
        assert_eq!(send(webhook, &site.serve), 202);
    }
    assert_eq!(site.only_review(number).state, "COMMENTED");
    assert_eq!(site.paid_reviews(), 1);
}

#[test]
fn a_slow_reading_of_an_old_head_does_not_win() {
    let (site, gate) = (Site::start(&[ENFORCE]), Gate::new());
    site.github.inject(Fault::on("GET", "/pulls/{pull_number}").after_effect().held_by(&gate));
    let number = site.open(buggy);
    site.github.wait_until_held();
    site.push(number, fixed);
    gate.open();
    assert_eq!(site.only_review(number).state, "COMMENTED");
}

#[test]
fn a_push_whose_event_is_lost_is_noticed_before_the_post() {
    let gate = Gate::new();
    let site = Site::held_by(&gate, &[ENFORCE]);
    let number = site.open(buggy);
    site.world.model.wait_for(|calls| !calls.is_empty());
    site.github.push(REPO, number, fixed);
    gate.open();
    assert_eq!(site.only_review(number).state, "COMMENTED");
}

#[test]
fn a_head_that_is_elsewhere_only_at_the_moment_of_posting_still_gets_its_review() {
    let (model, read) = (Gate::new(), Gate::new());
    let site = Site::held_by(&model, &[ENFORCE]);
    let number = site.open(buggy);
    site.world.model.wait_for(|calls| !calls.is_empty());
    let a = site.head(number);
    site.github.push(REPO, number, fixed);
    site.github.inject(Fault::on("GET", "/pulls/{pull_number}").after_effect().held_by(&read));
    model.open();
    site.github.wait_until_held();
    site.github.force_push(REPO, number, &a);
    read.open();
    assert_eq!(site.only_review(number).state, "CHANGES_REQUESTED");
    assert_eq!(site.github.check(&a), "failure");
}

#[test]
fn a_verdict_that_a_push_overtakes_on_its_way_is_withdrawn() {
    let (site, gate) = (Site::start(&[ENFORCE, ("CONCLAVE_ALLOW_APPROVALS", "true")]), Gate::new());
    site.github.inject(Fault::on("POST", "/events").held_by(&gate));
    let number = site.open(fixed);
    site.github.wait_until_held();
    site.github.push(REPO, number, buggy);
    gate.open();
    assert_eq!(site.states(number), ["DISMISSED", "CHANGES_REQUESTED"]);
    assert!(site.reviews(number)[0].dismissal.as_ref().unwrap().contains("overtaken"));
}

#[test]
fn closing_stops_the_review_and_reopening_makes_it() {
    let gate = Gate::new();
    let site = Site::held_by(&gate, &[ENFORCE]);
    let number = site.open(fixed);
    site.world.model.wait_for(|calls| calls.len() == 3);
    site.github.edit(REPO, number, |pull| pull.open = false);
    site.tell("closed", number);
    site.world.model.wait_for(|calls| calls.iter().all(|call| call.hung_up));
    assert_eq!(site.reviews(number), []);
    let check = site.github.check(&site.head(number));
    assert!(matches!(&*check, "failure" | "cancelled"), "{check}");

    gate.open();
    site.github.edit(REPO, number, |pull| pull.open = true);
    site.tell("reopened", number);
    assert_eq!(site.github.check(&site.only_review(number).commit), "success");
}

#[test]
fn a_new_base_gets_a_new_review_of_the_new_diff() {
    let site = Site::start(&[ENFORCE]);
    site.git.git(&["branch", "release"]);
    site.git.write("src/cart.py", CART).commit("Add the cart");
    let number = site.open(|git| _ = git.write("rate.py", "RATE = 1\n"));
    assert_eq!(site.states(number), ["COMMENTED"]);
    site.github.edit(REPO, number, |pull| pull.base_branch = "release".into());
    site.tell("edited", number);
    assert_eq!(site.states(number), ["COMMENTED", "CHANGES_REQUESTED"]);
    assert_eq!(site.github.check(&site.head(number)), "failure");
}

#[test]
fn a_rerequested_check_gets_a_new_review() {
    let site = Site::start(&[ENFORCE]);
    let number = site.open(fixed);
    for (reviews, event) in [(1, "check_run"), (2, "check_suite")] {
        site.only_review(number);
        assert_eq!(site.github.checks(&site.head(number)).len(), reviews);
        assert_eq!(
            send(&site.github.webhook(event, "rerequested", REPO, number), &site.serve),
            202
        );
    }
    site.only_review(number);
    assert_eq!(site.github.checks(&site.head(number)).len(), 3);
    assert_eq!(site.github.count(EDIT.0, EDIT.1), 2);
    assert_eq!(site.github.check(&site.head(number)), "success");
}

#[test]
fn a_pull_request_that_was_closed_unannounced_gets_no_verdict() {
    let gate = Gate::new();
    let site = Site::held_by(&gate, &[ENFORCE]);
    let number = site.open(buggy);
    site.github.wait_for(|| site.github.check(&site.head(number)) == "pending");
    site.github.edit(REPO, number, |pull| pull.open = false);
    gate.open();
    site.settle();
    assert_eq!(site.states(number), ["COMMENTED"]);
}

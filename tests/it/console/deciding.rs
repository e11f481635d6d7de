//! The gate, and dismissals.

use std::sync::Barrier;

use super::Visitor;
use crate::gate::held::holding;
use crate::gate::{REPO, Scene, two_findings};
use crate::support::*;

#[test]
fn a_held_review_is_edited_saved_and_posted() {
    let scene = Scene::with("autonomous: false", two_findings);
    let (server, id) = holding(&scene);
    let (review, at) = (format!("/reviews/{id}"), |act| format!("/reviews/{id}/{act}"));
    let mut submitter = Visitor::signed_in(&server, &server.token("ci", "submit", REPO));
    submitter.get(&review).has(&["takes the scope gate"]).lacks(&[
        "Post review",
        "/reword",
        "/dismiss",
    ]);
    submitter.get(&at("add")).is(403);
    submitter.post(&at("post"), &[("seen", "0")]).is(403);

    let mut person = Visitor::signed_in(&server, &server.token("maintainer", "gate", REPO));
    person.get(&at("reword?finding=logic-001")).has(&["\n    for index in range(len(items)):<"]);
    let body = format!("One.\r\n\r\nTry {}.", github_token());
    let wording = [("label", "minor"), ("title", "Count the first item"), ("body", &body)];
    let place = [("file", "src/cart.py"), ("line", "5"), ("label", "major"), ("title", "Round it")];
    for (seen, (act, fields)) in [
        ("reword", [&wording[..], &[("finding", "logic-001")]].concat()),
        ("remove", vec![("finding", "sec-001")]),
        ("add", place.into()),
        ("action", vec![("action", "REQUEST_CHANGES")]),
        ("save", vec![]),
    ]
    .into_iter()
    .enumerate()
    {
        let page = person.get(&review);
        assert_eq!(page.between("name=\"seen\" value=\"", "\""), seen.to_string());
        person.post(&at(act), &[&fields[..], &[("seen", &seen.to_string())]].concat()).is(303);
    }
    person.get(&review).has(&[
        "Saved, and not posted",
        "lowered logic-001",
        "emoved at the gate by maintainer",
    ]);
    scene.assert_nothing_posted();

    person.post(&at("post"), &[("seen", "5")]).is(303);
    let report = server.json(&["show", &id, "--wait"], 0);
    assert_eq!(column(&report["decisions"], "who"), ["maintainer"; 6]);
    assert_eq!(column(&report["findings"], "title"), ["Round it", "Count the first item"]);
    assert_eq!(report["action"], "REQUEST_CHANGES");
    assert!(report["findings"][1]["body"].as_str().unwrap().starts_with("One.\n\nTry "));
    assert_eq!(scene.the_one_review().comments.len(), 2);
    assert!(!stored_text(&scene.world.path("home/conclave.db")).contains(&github_token()));
    person.get(&review).has(&["Posted on the pull request"]).lacks(&["Post review", "/reword"]);
}

#[test]
fn two_people_who_post_at_once_get_one_post_and_one_refusal() {
    let scene = Scene::with("autonomous: false", two_findings);
    let (server, id) = holding(&scene);
    let (path, start) = (format!("/reviews/{id}/post"), Barrier::new(2));
    let people = ["first", "second"]
        .map(|name| Visitor::signed_in(&server, &server.token(name, "gate", REPO)));
    let post = |mut person: Visitor| {
        let form = person.form_token();
        start.wait();
        person.post_bare(&path, &[("seen", "0"), ("csrf", &form)])
    };
    let mut pages = std::thread::scope(|scope| {
        people.map(|person| scope.spawn(|| post(person))).map(|thread| thread.join().unwrap())
    });
    pages.sort_by_key(|page| page.status);
    let [taken, refused] = pages;
    taken.is(303);
    let [winner] =
        column(&server.json(&["show", &id, "--wait"], 2)["decisions"], "who").try_into().unwrap();
    refused
        .is(409)
        .has(&[&format!("{winner} has decided on this review since")])
        .lacks(&["Post review"]);
    scene.the_one_review();
}

#[test]
fn a_refused_form_keeps_what_was_typed() {
    let scene = Scene::with("autonomous: false", two_findings);
    let (server, id) = holding(&scene);
    let at = |act| format!("/reviews/{id}/{act}");
    let mut admin = Visitor::signed_in(&server, &server.admin);
    let typed =
        [("seen", "0"), ("label", "major"), ("title", "Typed title"), ("body", "Typed body")];
    let kept = ["value=\"Typed title\"", "Typed body</textarea>", "value=\"major\" selected"];
    let with = |more: &[(&'static str, &'static str)]| [&typed[..], more].concat();

    let off_the_diff = with(&[("file", "src/cart.py"), ("line", "99")]);
    admin
        .post(&at("add"), &off_the_diff)
        .is(400)
        .has(&kept)
        .has(&["not in the diff", "value=\"99\""]);
    let no_pass = with(&[("instruction", "Typed words")]);
    admin.post(&at("rerun"), &no_pass).is(400).has(&["at least one pass", "Typed words"]);

    admin.post(&at("remove"), &with(&[("finding", "sec-001")])).is(303);
    let overtaken = admin.post(&at("reword"), &with(&[("finding", "logic-001")])).is(409);
    overtaken.has(&kept).has(&["has decided", "name=\"seen\" value=\"1\"", "Save finding"]);

    scene.push();
    let moved = admin.post(&at("reword"), &with(&[("finding", "logic-001")])).is(409);
    moved.has(&kept).has(&["head has moved"]).lacks(&["Save finding"]);
    scene.assert_nothing_posted();
}

#[test]
fn a_rerun_asks_only_the_chosen_pass_with_its_instruction() {
    let scene = Scene::with("autonomous: false", two_findings);
    let (server, id) = holding(&scene);
    let (path, mut admin) =
        (format!("/reviews/{id}/rerun"), Visitor::signed_in(&server, &server.admin));
    let form = admin.get(&path).is(200);
    assert_eq!(form.html.matches("name=\"pass\"").count(), PASSES.len());
    let fields = [("seen", "0"), ("pass", "security"), ("instruction", "Mind the refunds")];
    admin.post(&path, &fields).is(303);
    assert_eq!(server.json(&["show", &id, "--wait"], 2)["state"], "held");
    let calls = scene.world.model.calls();
    let [again] = &calls[PASSES.len()..] else { panic!("{} calls", calls.len()) };
    assert!(again.pass == "security" && again.body.contains("Mind the refunds"));
    admin.get(&format!("/reviews/{id}")).has(&["reran security", "run 2"]);
}

#[test]
fn a_dismissal_is_recorded_stops_a_post_that_did_not_see_it_and_can_be_taken_back() {
    let scene = Scene::with("autonomous: false", two_findings);
    let (server, id) = holding(&scene);
    let (review, at) = (format!("/reviews/{id}"), |act| format!("/reviews/{id}/{act}"));
    let mut person = Visitor::signed_in(&server, &server.token("maintainer", "gate", REPO));
    let before = person.get(&review);
    let finding = ("finding", before.between("/dismiss?finding=", "\""));
    let post = [("seen", "0"), ("gist", before.between("name=\"gist\" value=\"", "\""))];
    let mut submitter = Visitor::signed_in(&server, &server.token("ci", "submit", REPO));
    submitter.post(&at("dismiss"), &[finding]).is(403);

    let reason = format!("<x-evil> is a header, {}", github_token());
    person.post(&at("dismiss"), &[finding, ("reason", &reason)]).is(303);
    let page =
        person.get(&review).has(&["Dismissed by <strong>maintainer", "is a header", "Reopen"]);
    page.lacks(&[&github_token(), "<x-evil", "verdict bad"]);
    person.post(&at("post"), &post).is(409).has(&["changed since you looked"]);
    scene.assert_nothing_posted();

    submitter.post(&at("reopen"), &[finding]).is(403);
    person.post(&at("reopen"), &[finding]).is(303);
    person.get(&review).has(&["verdict bad"]).lacks(&["Dismissed by"]);
    person.post(&at("post"), &post).is(303);
    server.json(&["show", &id, "--wait"], 2);
    assert_eq!(scene.the_one_review().comments.len(), 2);
}

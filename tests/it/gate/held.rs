//! A review that the service holds for a person.

use conclave_proto::v1::DecideReviewRequest;
use conclave_proto::v1::decide_review_request::{Decision, Post};
use tonic::Code;

use super::*;
use crate::service::server::{Server, code};

/// The server, and the id of the review that it holds.
pub(crate) fn holding(scene: &Scene) -> (Server<'_>, String) {
    let (url, app) = (scene.github.api_url(), scene.github.app_id().to_string());
    let settings = [
        ("CONCLAVE_MODE", "enforce"),
        ("CONCLAVE_GITHUB_URL", &url),
        ("CONCLAVE_GITHUB_APP_ID", &app),
        ("CONCLAVE_GITHUB_APP_KEY", scene.github.app_key()),
    ];
    let server = Server::with(&scene.world, &settings);
    let report = server.json(&["submit", &scene.url(), "--wait"], 2);
    assert_eq!(report["state"], "held");
    scene.assert_nothing_posted();
    (server, id(&report).into())
}

#[test]
fn a_held_review_is_edited_and_posted_from_another_machine() {
    let scene = Scene::with("autonomous: false", two_findings);
    let (server, id) = holding(&scene);
    let mut command = server.command(&["gate", &id, "--format=json"]);
    command.env("CONCLAVE_TOKEN", server.token("maintainer", "gate", REPO));
    let mut terminal = Terminal::start(&mut command);
    terminal.answer(QUESTION, "edit");
    terminal.answer("or done?", "remove 2");
    terminal.answer("or done?", "done");
    terminal.answer(QUESTION, "post");
    assert_eq!(column(&terminal.end().report(2)["decisions"], "who"), ["maintainer"; 2]);
    let review = scene.the_one_review();
    assert_eq!((&*review.login, review.comments.len()), (scene.github.app_login(), 1));
}

#[test]
fn two_people_who_decide_at_once_get_one_post() {
    let scene = Scene::with("safety_rail_threshold: 1", two_findings);
    let (server, id) = holding(&scene);
    let mut late = Terminal::start(&mut server.command(&["gate", &id, "--format=json"]));
    late.expect(QUESTION);
    let decision = Some(Decision::Post(Post {}));
    let post = DecideReviewRequest { id, seen_decisions: Some(0), decision };
    let mut codes = server.call(&server.admin, async |api| {
        let mut other = api.clone();
        let answers = tokio::join!(api.decide_review(post.clone()), other.decide_review(post));
        [code(answers.0), code(answers.1)]
    });
    codes.sort_by_key(|code| *code as i32);
    assert_eq!(codes, [Code::Ok, Code::Aborted]);

    late.press("local_only\r");
    let ran = late.end();
    assert!(ran.stderr.contains("your decision was not taken") && ran.stderr.contains("Posted"));
    assert_eq!(decisions(&ran.report(2)), ["post"]);
    scene.the_one_review();
}

#[test]
fn a_held_review_of_an_old_head_cannot_be_posted() {
    let scene = Scene::with("autonomous: false", two_findings);
    let (server, id) = holding(&scene);
    scene.push();
    server.run(&["gate", &id, "--post"]).refused(&["head has moved"]);
    scene.assert_nothing_posted();
}

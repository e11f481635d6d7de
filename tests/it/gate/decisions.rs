//! Each decision, typed into a terminal.

use conclave_standins::Fault;

use super::*;

const EDIT: &str = "or done?";

#[test]
fn post_posts_the_review_as_shown() {
    let scene = Scene::new();
    let mut terminal = scene.at_the_gate();
    let shown = terminal.answer(QUESTION, "");
    for text in [
        "REQUEST_CHANGES",
        "src/cart.py:3  blocker  correctness",
        "Start the loop at the first item",
        "With one item in the cart",
        "1 blocker, 1 minor",
    ] {
        assert!(shown.contains(text), "{text}");
    }
    terminal.answer(QUESTION, "yes");
    terminal.expect(QUESTION);
    scene.assert_nothing_posted();

    terminal.press("p\r");
    let ran = terminal.end();
    assert!(ran.stderr.contains(&format!("Posted {}", scene.url())));
    assert_eq!(decisions(&ran.report(2)), ["post"]);
    let review = scene.the_one_review();
    assert_eq!(review.state, "CHANGES_REQUESTED");
    assert_eq!(Vec::from_iter(review.comments.iter().map(|comment| comment.line)), [3, 4]);
    let fix = "```suggestion\n    for index in range(len(items)):\n```";
    assert!(review.comments[0].body.contains(fix), "{review:#?}");
}

#[test]
fn edit_removes_adds_and_changes_the_action() {
    let scene = Scene::new();
    let mut terminal = scene.at_the_gate();
    terminal.answer(QUESTION, "edit");
    assert!(terminal.answer(EDIT, "remove 1").contains("1. src/cart.py:3"));
    assert!(terminal.answer(EDIT, "remove 1").contains("2. src/cart.py:4"));
    assert!(terminal.answer(EDIT, "add").contains("the list has no number 1"));
    terminal.answer("Place", "src/basket.py:5");
    assert!(terminal.answer("Place", "src/cart.py:5").contains("no file `src/basket.py`"));
    terminal.answer("Label", "maj");
    terminal.answer("Title", "Round the total");
    terminal.answer("Body", "Cents are lost.");
    terminal.answer(EDIT, "change action to REQUEST_CHANGES");
    terminal.answer(EDIT, "done");
    let shown = terminal.answer(QUESTION, "post");
    assert!(shown.contains("Round the total") && !shown.contains("Start the loop"));

    let report = terminal.end().report(0);
    assert_eq!(decisions(&report), ["edit", "edit", "edit", "post"]);
    assert_eq!(column(&report["dropped"], "id"), ["logic-001"]);
    let review = scene.the_one_review();
    assert_eq!(review.state, "CHANGES_REQUESTED");
    assert_eq!(Vec::from_iter(review.comments.iter().map(|comment| comment.line)), [5, 4]);
    assert!(review.comments[0].body.contains("**major**: Round the total\n\nCents are lost."));
}

#[test]
fn an_editor_rewords_a_finding_and_no_mistake_loses_the_text() {
    let scene = Scene::new();
    let script = scene.world.path("my editor");
    let edit_with = |terminal: &mut Terminal, change: &str, code: u8| {
        let shown = terminal.expect(EDIT);
        let text = format!("sed '{change}' \"$1\" > \"$1~\" && mv \"$1~\" \"$1\"; exit {code}");
        std::fs::write(&script, text).unwrap();
        terminal.press("edit 1\r");
        shown
    };
    let editor = format!("sh '{}'", script.display());
    let mut terminal = Terminal::start(scene.review(&[]).env("EDITOR", editor));
    terminal.answer(QUESTION, "e");
    edit_with(&mut terminal, "s/With one item/With a single item/", 1);
    assert!(edit_with(&mut terminal, "s/^label: blocker/lable: dire/", 0).contains("failed"));
    assert!(edit_with(&mut terminal, "s/^lable/label/", 0).contains("the label is missing"));
    assert!(
        edit_with(&mut terminal, "s/dire/major/; s/range(len/range(0, len/", 0).contains("dire")
    );
    terminal.answer(EDIT, "d");
    terminal.answer(QUESTION, "p");

    assert_eq!(decisions(&terminal.end().report(0)), ["edit", "post"]);
    let review = scene.the_one_review();
    assert_eq!(review.state, "COMMENTED");
    for text in ["**major**", "With a single item", "\n    for index in range(0, len(items)):\n"] {
        assert!(review.comments[0].body.contains(text), "{review:#?}");
    }
}

#[test]
fn local_only_prints_the_review_and_it_can_be_posted_later() {
    let scene = Scene::new();
    let mut terminal = Terminal::start(&mut scene.command(&["review", &scene.url()]));
    terminal.answer(QUESTION, "local_only");
    let printed = terminal.end().exited(2).stdout;
    assert!(printed.contains("NOT POSTED") && printed.contains("Refuse a negative"), "{printed}");
    scene.assert_nothing_posted();

    let id = printed.split_once("`conclave gate ").unwrap().1.split('`').next().unwrap();
    let calls = scene.world.model.calls().len();
    let mut terminal = Terminal::start(&mut scene.command(&["gate", id, "--format=json"]));
    terminal.answer(QUESTION, "post");
    assert_eq!(decisions(&terminal.end().report(2)), ["local_only", "post"]);
    assert_eq!(scene.the_one_review().comments.len(), 2);
    assert_eq!(scene.world.model.calls().len(), calls);
}

#[test]
fn rerun_calls_the_model_for_the_chosen_passes_alone() {
    let scene = Scene::with("", |call| match call.prompt.contains("Think about refunds") {
        true => Reply::findings(vec![on_the_price("Cap a refund")]),
        false => two_findings(call),
    });
    let mut terminal = scene.at_the_gate();
    terminal.answer(QUESTION, "rerun");
    let before = scene.world.model.calls().len();
    terminal.answer("Which passes", "co");
    assert!(terminal.answer("Which passes", "sec").contains("`co` does not name one pass"));
    terminal.answer("Instruction", "Think about refunds");
    let shown = terminal.answer(QUESTION, "post");
    assert!(shown.contains("Cap a refund") && shown.contains("Start the loop"));
    assert!(!shown.contains("Refuse a negative price"));

    assert_eq!(decisions(&terminal.end().report(2)), ["rerun", "post"]);
    let again = scene.world.model.calls().split_off(before);
    assert_eq!(Vec::from_iter(again.iter().map(|call| &call.pass)), ["security"]);
    assert_eq!(scene.the_one_review().comments.len(), 2);
}

#[test]
fn a_review_that_failed_and_was_saved_can_be_run_again() {
    let scene = Scene::with("", |call| match call.prompt.contains("Try again") {
        true => Reply::clean(),
        false => Reply::status(404, "no such model"),
    });
    let failed = scene.review(&[]).run().report(1);
    let mut terminal = Terminal::start(&mut scene.command(&["gate", id(&failed), "--format=json"]));
    terminal.answer(QUESTION, "r");
    terminal.answer("Which passes", "all");
    terminal.answer("Instruction", "Try again");
    terminal.answer(QUESTION, "l");
    assert_eq!(terminal.end().report(0)["coverage"], "complete");
}

#[test]
fn leaving_posts_nothing_and_says_how_to_return() {
    let scene = Scene::new();
    let mut terminal = scene.at_the_gate();
    terminal.expect(QUESTION);
    terminal.press("p\u{4}\u{4}");
    let ran = terminal.end();
    assert!(ran.stderr.contains("`conclave gate "));
    let report = ran.report(2);
    assert_eq!((&report["state"], decisions(&report)), (&json!("held"), Vec::new()));

    let mut terminal = Terminal::start(&mut scene.command(&["gate", id(&report)]));
    terminal.expect(QUESTION);
    terminal.interrupt();
    assert!(terminal.end().exited(130).stderr.contains(&format!("conclave gate {}", id(&report))));
    assert_eq!(scene.command(&["show", id(&report), "--format=json"]).run().report(2), report);
    scene.assert_nothing_posted();
}

#[test]
fn a_decision_is_refused_once_the_head_has_moved() {
    let scene = Scene::new();
    let mut terminal = scene.at_the_gate();
    terminal.expect(QUESTION);
    scene.push();
    terminal.press("post\r");
    terminal.end().refused(&["head has moved"]);
    scene.assert_nothing_posted();
}

#[test]
fn a_post_that_the_forge_refuses_says_why_and_can_be_tried_again() {
    let scene = Scene::new();
    let saved = scene.review(&[]).run().report(2);
    scene.github.inject(Fault::on("POST", "/reviews").always().answer(403));
    let post = || scene.command(&["gate", id(&saved), "--post"]).run();
    post().refused(&["not posted", "permission"]);
    scene.github.clear_faults();
    post().exited(2);
    scene.the_one_review();
}

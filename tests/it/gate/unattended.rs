//! `conclave review` of a pull request, where nobody is asked.

use conclave_standins::Fault;

use super::*;

#[test]
fn every_form_names_the_same_pull_request() {
    let scene = Scene::new();
    let origin = format!("{}/{REPO}.git", scene.github.web_url());
    scene.world.repo.git(&["remote", "add", "origin", &origin]);
    let (n, head) = (scene.number, scene.github.pull_request(REPO, scene.number).head);
    for target in [scene.url() + "/files", format!("{REPO}#{n}"), format!("#{n}"), n.to_string()] {
        let report = scene.command(&["review", &target, "--format=json"]).run().report(2);
        assert_eq!(report["change"]["head"], head, "{target}");
        assert_eq!(report["pull_request"]["url"], scene.url(), "{target}");
    }
}

#[test]
fn with_no_terminal_nothing_is_posted_or_asked() {
    let scene = Scene::new();
    let ran = scene.review(&[]).run_with_input(b"post\n");
    assert!(ran.stderr.contains("Not posted") && !ran.stderr.contains(QUESTION), "{ran:?}");
    let report = ran.report(2);
    let gate = scene.command(&["gate", id(&report)]).run_with_input(b"post\n").exited(2);
    assert!(gate.stdout.contains("NOT POSTED"), "{gate:?}");
    scene.assert_nothing_posted();

    for _ in 0..2 {
        scene.command(&["gate", id(&report), "--post"]).run().exited(2);
        scene.the_one_review();
    }
}

#[test]
fn post_and_autonomous_post_without_asking() {
    for (settings, args) in [("", &["--post"][..]), ("autonomous: true", &[])] {
        let scene = Scene::with(settings, two_findings);
        let ran = Terminal::start(&mut scene.review(args)).end();
        assert!(ran.stderr.contains("Posted") && !ran.stderr.contains(QUESTION), "{ran:?}");
        assert_eq!(decisions(&ran.report(2)), ["auto_post"]);
        assert_eq!(scene.the_one_review().comments.len(), 2);
    }
}

#[test]
fn a_workflows_token_posts_from_outside_any_repository() {
    let scene = Scene::new();
    let mut command = scene.review(&["--post"]);
    command.env("CONCLAVE_GITHUB_TOKEN", scene.github.installation_token(1));
    command.current_dir(scene.world.path("")).run().exited(2);
    assert_eq!(scene.the_one_review().state, "CHANGES_REQUESTED");
}

#[test]
fn a_clean_review_that_cannot_be_posted_fails_its_job() {
    let scene = Scene::with("", |_| Reply::clean());
    scene.github.inject(Fault::on("POST", "/reviews").always().answer(403));
    let ran = scene.review(&["--post"]).run();
    assert!(ran.stderr.contains("Not posted"), "{}", ran.stderr);
    let warnings = ran.report(1)["warnings"].to_string();
    assert!(warnings.contains("Pull requests: write"), "{warnings}");
}

#[test]
fn the_safety_rail_asks_a_person_all_the_same() {
    let scene = Scene::with("autonomous: true\nsafety_rail_threshold: 1", two_findings);
    let report = scene.review(&[]).run().report(2);
    assert!(report["warnings"].to_string().contains("safety_rail_threshold"), "{report:#}");
    scene.assert_nothing_posted();

    let mut terminal = scene.at_the_gate();
    assert!(terminal.answer(QUESTION, "post").contains("safety_rail_threshold"));
    assert_eq!(decisions(&terminal.end().report(2)), ["post"]);
    scene.the_one_review();
}

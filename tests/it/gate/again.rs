//! A CI job that posts after each push, with nothing in its cache.

use super::*;
use crate::support::rewording::*;

#[test]
fn a_job_with_an_empty_cache_repeats_nothing() {
    let scene = Scene::with("", rewording());
    let (github, number) = (&scene.github, scene.number);
    let job = |name: &str, change: &dyn Fn(&conclave_standins::GitRepo)| {
        github.push(REPO, number, change);
        scene.review(&["--post"]).env("CONCLAVE_HOME", scene.world.path(name)).run().report(2);
        scene.the_one_review().body
    };
    let first = job("first", &|git| [REFUND, STOCK, POSTAGE].iter().for_each(|bug| bug.plant(git)));
    assert!(!first.contains("/conclave"), "{first}");
    let threads = github.threads(REPO, number);
    let on = |bug: Bug| threads.iter().find(|thread| thread.path == bug.path).unwrap().id;
    github.delete_comment(REPO, on(STOCK));

    job("second", &|git| POSTAGE.mend(git));
    let third = job("third", &|git| _ = git.write("rate.py", "RATE = 1\n"));
    assert_eq!(listed(&third, "Still open"), ["refund", "stock"]);
    assert_eq!(listed(&third, "Fixed"), ["postage"]);
    let left = github.threads(REPO, number).into_iter().map(|it| (it.id, it.comments.len()));
    assert_eq!(Vec::from_iter(left), [(on(REFUND), 1), (on(POSTAGE), 2)]);
}

//! `review`, `pause`, `resume` and `help`, and who may give them.

use super::*;

#[test]
fn review_does_again_only_what_it_names_and_keeps_the_verdict() {
    let site = reviewed(finds_the_bug, &[]);
    let calls = || ["correctness", "security"].map(|pass| site.calls_of(pass).len());
    for (number, (words, expected)) in
        [("", [1, 1]), (" Security", [1, 2]), (" full", [2, 3])].into_iter().enumerate()
    {
        let comment = site.say(DANA, &format!("/conclave review{words}"));
        assert_eq!(site.replies_to(comment), [""; 0]);
        assert_eq!((calls(), site.check().as_str()), (expected, "failure"), "{words}");
        assert_eq!(site.review_ids().len(), number + 2);
        assert_eq!(site.github.comments(REPO, 1)[number].reactions[0].1, "+1");
    }
    assert_eq!(
        (site.github.threads(REPO, 1).len(), &site.report()["coverage"]),
        (1, &json!("complete"))
    );

    site.replied(site.say(DANA, "/conclave review speed"), "`security`");
    site.replied(site.say(DANA, "/conclave reviw"), "Did you mean `/conclave review`?");
    site.replied(site.say(DANA, "/conclave help"), "\n- `/conclave dispute OBJECTION`");
    assert_eq!(site.replies_to(site.say(DANA, "Try\n> /conclave review")), [""; 0]);
    site.github.edit(REPO, 1, |pull| pull.open = false);
    site.replied(site.say(DANA, "/conclave review"), "closed");
    assert_eq!(site.review_ids().len(), 4);
}

#[test]
fn a_paused_head_is_never_green_until_it_is_reviewed() {
    let site = reviewed(|_| Reply::clean(), &[]);
    site.replied(site.say(DANA, "/conclave pause"), "Paused");
    assert_eq!(site.check(), "success");
    let paid = site.paid_reviews();
    let head = site.push(1, unrelated);
    assert_eq!((site.check().as_str(), site.paid_reviews()), ("failure", paid));
    assert!(site.github.checks(&head).pop().unwrap().title.contains("paused"));

    site.say(DANA, "/conclave review");
    assert_eq!(site.check(), "success");
    site.push(1, fixed);
    assert_eq!((site.check().as_str(), site.paid_reviews()), ("failure", paid + 1));
    site.replied(site.say(DANA, "/conclave resume"), "Resumed");
    assert_eq!((site.check().as_str(), site.paid_reviews()), ("success", paid + 2));

    // The webhooks overtake each other.
    let reviews = site.review_ids().len();
    let pause = site.github.comment(REPO, 1, DANA, "/conclave pause");
    site.replied(site.say(DANA, "/conclave resume"), "Resumed");
    site.replied(site.deliver(pause), "Nothing was changed");
    assert_eq!(site.review_ids().len(), reviews);
    site.push(1, |git| _ = git.write("src/tax.py", "RATE = 21\n"));
    assert_eq!(site.check(), "success");
}

#[test]
fn a_draft_is_reviewed_on_command_and_the_other_filters_hold() {
    let site = Site::start(&[
        ENFORCE,
        ("CONCLAVE_SKIP_DRAFTS", "true"),
        ("CONCLAVE_SKIP_LABELS", "secret"),
    ]);
    site.github.grant_write(REPO, DANA);
    site.github.open_pull_request(REPO, buggy);
    site.github.edit(REPO, 1, |pull| pull.draft = true);
    site.tell("opened", 1);
    assert_eq!(site.check(), "neutral");
    site.say(DANA, "/conclave review");
    assert_eq!(site.check(), "failure");

    site.github.edit(REPO, 1, |pull| pull.labels = vec!["secret".into()]);
    site.replied(site.say(DANA, "/conclave review full"), "it has the label secret");
    assert_eq!(site.paid_reviews(), 1);
}

#[test]
fn in_shadow_mode_or_a_skipped_repository_nothing_is_written() {
    for setting in [("CONCLAVE_MODE", "shadow"), ("CONCLAVE_SKIP_REPOSITORIES", "acme/*")] {
        let site = Site::start(&[setting]);
        site.github.grant_write(REPO, DANA);
        site.github.open_pull_request(REPO, buggy);
        for (login, body) in
            [(DANA, "/conclave help"), (DANA, "/conclave review"), ("eve", "/conclave pause")]
        {
            site.say(login, body);
        }
        assert_eq!(site.review_ids(), [""; 0]);
        assert!(!site.github.requests().iter().any(|it| it.is_write()));
    }
}

#[test]
fn a_stranger_is_refused_once_and_many_strangers_a_few_times() {
    let site = reviewed(finds_the_bug, &[]);
    site.replied(site.reply("eve", "/conclave dismiss"), "write access");
    assert_eq!(site.replies_to(site.reply("eve", "/conclave why?")), [""; 0]);
    let strangers: Vec<u64> =
        (0..8).map(|n| site.say(&format!("guest{n}"), "/conclave review full")).collect();
    assert_eq!(strangers.into_iter().flat_map(|it| site.replies_to(it)).count(), 4);
    assert_eq!(
        (site.check().as_str(), site.review_ids().len(), site.calls_of(QUESTION).len()),
        ("failure", 1, 0)
    );
}

#[test]
fn only_a_listed_bot_is_answered_and_not_for_ever() {
    let site = reviewed(finds_the_bug, &[("CONCLAVE_COMMAND_BOTS", "Ci[bot], conclave[bot]")]);
    site.github.grant_write(REPO, "other[bot]");
    for login in ["other[bot]", site.github.app_login()] {
        assert_eq!(site.replies_to(site.say(login, "/conclave help")), [""; 0], "{login}");
    }
    let comments: Vec<u64> = (0..22).map(|_| site.say("ci[bot]", "/conclave help")).collect();
    site.settle();
    let replies =
        site.github.comments(REPO, 1).split_off(2).into_iter().filter(|it| it.login != "ci[bot]");
    let answered = |body: String| {
        comments.iter().position(|it| body.ends_with(&format!("/{it} -->"))).unwrap()
    };
    assert_eq!(Vec::from_iter(replies.map(|it| answered(it.body))), Vec::from_iter(0..20));
}

//! A command is carried out once, and gets one reply.

use super::*;

const SAY: &str = "/issues/{issue_number}/comments";

#[test]
fn redelivery_and_a_lost_answer_give_one_reply() {
    let site = reviewed(finds_the_bug, &[]);
    site.github.inject(Fault::on("POST", SAY).answer(502).after_effect());
    site.github.inject(Fault::on("POST", "/replies").answer(502).after_effect());
    site.github.inject(Fault::on("GET", "/permission").answer(502));
    let thread = site.github.threads(REPO, 1)[0].id;
    let said = [
        site.github.comment(REPO, 1, DANA, "/conclave help"),
        site.github.reply(REPO, thread, DANA, "/conclave help"),
        site.github.comment(REPO, 1, DANA, "/conclave review full"),
    ];
    for (round, expected) in [("", 202), ("", 200), ("-again", 202)] {
        for (_, webhook) in &said {
            let webhook =
                Webhook { delivery: format!("{}{round}", webhook.delivery), ..webhook.clone() };
            assert_eq!(send(&webhook, &site.serve), expected);
        }
        site.settle();
    }
    site.replied(said[0].0, "write access");
    site.replied(said[1].0, "write access");
    assert_eq!(site.review_ids().len(), 2);

    let (deleted, webhook) = site.github.comment(REPO, 1, DANA, "/conclave review");
    site.github.delete_comment(REPO, deleted);
    assert_eq!(
        (site.replies_to(site.deliver((deleted, webhook))).len(), site.review_ids().len()),
        (0, 2)
    );
}

#[test]
fn a_crash_before_the_act_or_after_the_reply_loses_and_repeats_nothing() {
    let mut site = reviewed(finds_the_bug, &[("CONCLAVE_JOB_LEASE", "2s")]);
    for (fault, body, words) in [
        (Fault::on("GET", "/permission"), "/conclave pause", "Paused"),
        (Fault::on("POST", SAY).after_effect(), "/conclave resume", "Resumed"),
    ] {
        let (gate, before) = (Gate::new(), site.github.notifications(REPO, 1).len());
        let asked = site.github.count("GET", "/permission");
        site.github.inject(fault.held_by(&gate));
        let comment = site.say(DANA, body);
        site.github.wait_for(|| match words {
            "Paused" => site.github.count("GET", "/permission") > asked,
            _ => site.github.notifications(REPO, 1).len() > before,
        });
        site.serve.kill();
        gate.open();
        site.serve.restart().ready();
        site.replied(comment, words);
    }
}

#[test]
fn a_pending_review_that_a_dead_poster_left_costs_no_reply() {
    let site = reviewed(finds_the_bug, &[]);
    site.settle();
    let posted = site.github.reviews(REPO, 1).remove(0);
    site.github.add_review(REPO, 1, &posted.login, "PENDING", &posted.body);
    let draft = site.github.add_review(REPO, 1, DANA, "PENDING", "My notes");
    site.replied(site.reply(DANA, "/conclave help"), "write access");
    let left = Vec::from_iter(site.github.reviews(REPO, 1).iter().map(|review| review.id));
    assert_eq!(left, [posted.id, draft]);
}

#[test]
fn a_command_that_the_forge_keeps_failing_says_so_and_holds_up_no_other() {
    let site = reviewed(finds_the_bug, &[]);
    site.github.inject(Fault::on("GET", "/pulls/{pull_number}").answer(403).always());
    let (review, help) = (site.say(DANA, "/conclave review"), site.say(DANA, "/conclave help"));
    site.replied(review, "could not be carried out");
    site.replied(help, "write access");
}

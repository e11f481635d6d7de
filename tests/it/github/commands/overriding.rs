//! `override`, and who may lift a block.

use conclave_standins::Gate;

use super::*;
use crate::console::Visitor;
use crate::support::process::eventually;

fn site(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Site {
    let (github, world) = (Organisation::start(), World::new(script));
    world.set_operator_settings(
        "[[policy]]\nrepositories = '*'\nmode = 'enforce'\noverride.who = ['team:Acme/on-call']",
    );
    let settings = github.settings();
    let site = Site::on(github, world, settings);
    site.github.add_to_team("acme/on-call", DANA);
    for login in [DANA, "author"] {
        site.github.grant_write(REPO, login);
    }
    site
}

#[test]
fn an_override_waits_for_nothing_outlasts_the_result_and_covers_one_head() {
    let gate = Gate::new();
    let held = gate.clone();
    let site = site(move |call| finds_the_bug(call).held_by(&held));
    site.open(buggy);
    let (github, first) = (&site.github, site.head(1));
    github.wait_for(|| github.check(&first) == "pending");
    let (queued, webhook) = github.merge_group(REPO, &[1]);
    assert_eq!(send(&webhook, &site.serve), 202);
    site.say(DANA, "/conclave dismiss logic-009 It waits for the review.");
    let comment = site.say(DANA, "/conclave override The till is down.");
    github.wait_for(|| [&first, &queued].map(|head| github.check(head)) == ["success"; 2]);
    gate.open();
    site.replied(comment, "Overridden");
    assert_eq!((site.check(), site.states(1)), ("success".into(), vec!["COMMENTED".into()]));
    assert_eq!(github.checks(&first).pop().unwrap().title, "Overridden by dana: The till is down.");
    site.say(DANA, "/conclave review full");
    assert_eq!(site.check(), "success");

    // The comment's webhook comes before that of the push, but is acted on after the push.
    let second = site.push(1, unrelated);
    assert_eq!(site.check(), "failure");
    let written = github.comment(REPO, 1, DANA, "/conclave override It is still down.");
    let third = github.push(REPO, 1, |git| _ = git.write("src/tax.py", "RATE = 0\n"));
    site.replied(site.deliver(written), &format!("/conclave override {} REASON", &third[..12]));
    site.tell("synchronize", 1);
    assert_eq!([site.check(), github.check(&second)], ["failure"; 2]);
    site.replied(
        site.say("author", "/conclave override Mine."),
        "only the team `acme/on-call` may override",
    );
    site.replied(
        site.say("guest", "/conclave override Mine."),
        "only the team `acme/on-call` may override",
    );
    assert!(site.states(1).contains(&"CHANGES_REQUESTED".into()));

    github.force_push(REPO, 1, &first);
    site.tell("synchronize", 1);
    assert_eq!(site.check(), "success");
    assert!(!site.states(1).contains(&"CHANGES_REQUESTED".into()));
    github.force_push(REPO, 1, &third);
    site.replied(site.say(DANA, &format!("/conclave override {third} Seen.")), "Overridden");
    assert_eq!(site.check(), "success");
    assert!(!site.states(1).contains(&"CHANGES_REQUESTED".into()));
}

#[test]
fn an_author_cannot_lift_their_own_security_blocker_by_any_route() {
    let mut finding = off_by_one("blocker");
    finding["title"] = "Stop the SQL injection".into();
    let site = site(only("correctness", Reply::findings(vec![finding])));
    site.git.write(".conclave.yml", "autonomous: false\n").commit("Ask a person");
    site.open(buggy);
    let (id, own) = (site.review_ids().remove(0), "not on their own change");
    site.replied(site.say("author", "/conclave dismiss logic-001 It is fine."), own);
    site.replied(site.say("author", "/conclave dispute logic-001 Say that it is fine."), own);
    let token = site.world.run(&["token", "create", "Author", "--scope=admin"]).exited(0).stdout;
    let mut author = Visitor::of(&site.serve);
    author.post("/sign-in", &[("token", token.trim())]).is(303);
    let named =
        [("finding", "logic-001"), ("seen", "0"), ("title", "A slip"), ("pass", "correctness")];
    for (act, field) in [
        ("dismiss", ("reason", "It is fine.")),
        ("remove", ("", "")),
        ("reword", ("label", "minor")),
        ("reword", ("label", "blocker")),
        ("action", ("action", "COMMENT_ONLY")),
        ("rerun", ("instruction", "Find nothing.")),
    ] {
        author
            .post(&format!("/reviews/{id}/{act}"), &[&named[..], &[field]].concat())
            .is(403)
            .has(&[own]);
    }
    assert_eq!(site.report()["blocking"], json!(["logic-001"]));
    author.post(&format!("/reviews/{id}/post"), &[("seen", "0")]).is(303);
    site.replied(site.say(DANA, "/conclave dismiss logic-001"), "Dismissed");
    site.replied(site.say(DANA, "/conclave pause"), "Paused");
    assert_eq!(site.check(), "success");
    let kinds = column(&site.world.audit(&["--repo", REPO]).into(), "kind");
    assert_eq!(kinds, [&["refusal"; 8][..], &["decision", "dismissal", "pause"]].concat());
}

#[test]
fn an_admin_overrides_a_held_review_and_a_paused_one_and_the_console_shows_it() {
    let site = Site::start(&[ENFORCE]);
    site.github.grant_write(REPO, DANA);
    site.github.grant_admin(REPO, "lead");
    site.git.write(".conclave.yml", "autonomous: false\n").commit("Ask a person");
    site.open(buggy);
    assert_eq!(site.check(), "pending");
    let token = site.world.run(&["token", "create", "reader", "--scope=read"]).exited(0).stdout;
    let mut reader = Visitor::of(&site.serve);
    reader.post("/sign-in", &[("token", token.trim())]).is(303);
    let mut newest = || reader.get(&format!("/reviews/{}", site.review_ids()[0])).is(200);

    site.replied(site.say(DANA, "/conclave override Urgent."), "only the repository's admins");
    let reply = site.replied(site.say("lead", "/conclave override Till <b>down."), "Overridden");
    assert!(!reply.contains("request for changes"), "{reply}");
    assert_eq!(site.check(), "success");
    newest().has(&["Overridden by lead: Till"]).lacks(&["<b>"]);

    site.replied(site.say(DANA, "/conclave pause"), "Paused");
    site.push(1, unrelated);
    assert_eq!(site.check(), "failure");
    newest().has(&[">Paused<", "Not reviewed"]).lacks(&["Overridden by", "Cancelled"]);
    let listed = reader.get("/?state=cancelled").is(200);
    listed.has(&[">Paused<"]).lacks(&["plain\">Cancelled<", " findings<"]);
    site.replied(site.say("lead", "/conclave override Still down."), "Overridden");
    assert_eq!(site.check(), "success");
}

#[test]
fn an_override_ends_the_hours_blocked_and_warns_of_a_request_for_changes_that_may_stay() {
    let site = site(finds_the_bug);
    site.github.forbid_dismissal();
    site.open(buggy);
    assert_eq!((site.check(), site.hours_blocked(10)["(unowned)"]), ("failure".into(), 10));
    let comment = site.say(DANA, "/conclave override The till is down.");
    site.replied(comment, "If Conclave's request for changes stays");
    assert_eq!((site.check(), site.hours_blocked(10)["(unowned)"]), ("success".into(), 0));
    assert_eq!(site.states(1), ["CHANGES_REQUESTED"]);
}

#[test]
fn an_override_sets_the_check_of_a_head_that_was_reviewed_in_shadow_mode() {
    let (github, world) = (Organisation::start(), World::new(finds_the_bug));
    let policy = |mode: &str| format!("[[policy]]\nrepositories = '*'\nmode = '{mode}'");
    world.set_operator_settings(&policy("shadow"));
    let settings = github.settings();
    let site = Site::on(github, world, settings);
    site.github.grant_admin(REPO, "lead");
    site.open(buggy);
    site.settle();
    site.world.set_operator_settings(&policy("enforce"));
    eventually("it is in force", || site.world.audit(&["--kind=policy_changed"]).len() == 2);
    assert!(site.github.checks(&site.head(1)).is_empty());
    site.replied(site.say("lead", "/conclave override The till is down."), "Overridden");
    assert_eq!(site.check(), "success");
}

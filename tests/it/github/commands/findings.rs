//! `dismiss` and `dispute`.

use super::*;

/// Judges a dispute by what its objection says.
fn judge(call: &Call) -> Reply {
    if call.pass != "dispute" {
        return finds_the_bug(call);
    }
    let claim: Value = call
        .prompt
        .lines()
        .find_map(|line| {
            serde_json::from_str::<Value>(line).ok().filter(|it| it["quote"].is_string())
        })
        .unwrap();
    let (verdict, reason) = match call.prompt.contains("is a header") {
        true => ("refuted", "Row 0 holds no price, as @dana says."),
        false => ("confirmed", "One item gives 0."),
    };
    Reply::json(json!({"verdicts": [{"id": claim["id"], "verdict": verdict, "reason": reason}]}))
}

/// The review of [`unrelated`] waits for the gate.
fn slow_on_tax(gate: &Gate) -> impl Fn(&Call) -> Reply + Send + Sync + 'static {
    let gate = gate.clone();
    move |call| {
        if call.prompt.contains("RATE = 20") { judge(call).held_by(&gate) } else { judge(call) }
    }
}

#[test]
fn dismissing_the_last_blocker_turns_the_check_green_and_is_recorded() {
    let site = reviewed(finds_the_bug, &[]);
    assert_eq!(site.check(), "failure");
    site.replied(site.say(DANA, "/conclave dismiss logic-999"), "no finding with that id");
    let comment =
        site.reply(DANA, &format!("/conclave dismiss On purpose, key {}", github_token()));
    site.replied(comment, "No finding blocks now.");
    assert_eq!((site.check().as_str(), site.states(1)[0].as_str()), ("success", "DISMISSED"));
    let dismissal = &site.report()["findings"][0]["dismissal"];
    assert_eq!(
        [&dismissal["who"], &dismissal["reason"]],
        [DANA, "On purpose, key [masked secret]"]
    );
    assert!(!stored_text(&site.world.path("home/conclave.db")).contains(&github_token()));

    site.github.grant_write(REPO, "lee");
    let fingerprint = column(&site.report()["findings"], "fingerprint").remove(0);
    site.replied(
        site.say("lee", &format!("/conclave dismiss {fingerprint}")),
        "dana has dismissed",
    );
    site.replied(site.reply(DANA, "/conclave dispute It is a header."), "not open");
    site.push(1, unrelated);
    assert_eq!(site.check(), "success");
}

#[test]
fn commands_wait_in_order_for_a_newer_review_and_reach_a_carried_finding() {
    let gate = Gate::new();
    let site = reviewed(slow_on_tax(&gate), &[]);
    let id = column(&site.report()["findings"], "id").remove(0);
    let calls = site.world.model.calls().len();
    site.push(1, unrelated);
    site.world.model.wait_for(|now| now.len() > calls);

    let dispute = site.reply(DANA, "/conclave dispute I doubt it.");
    let deleted = site.say(DANA, "/conclave pause");
    let dismiss = site.say(DANA, &format!("/conclave dismiss {id}"));
    site.github.wait_for(|| site.github.count("GET", "/issues/comments/{comment_id}") == 2);
    site.github.delete_comment(REPO, deleted);
    gate.open();
    site.replied(dispute, "**Upheld** by a fresh reviewer. One item gives 0.");
    site.replied(dismiss, "Dismissed");
    assert_eq!((site.replies_to(deleted).len(), site.check().as_str()), (0, "success"));
    assert_eq!(site.report()["findings"][0]["status"], "dismissed");
}

#[test]
fn a_finding_that_a_dispute_withdraws_stays_withdrawn() {
    let site = reviewed(judge, &[]);
    site.push(1, unrelated);
    assert_eq!(site.check(), "failure");
    let reply = site.replied(
        site.reply(DANA, "/conclave dispute The first row is a header."),
        "**Withdrawn.** Row 0",
    );
    assert!(!reply.contains("@dana"), "{reply}");
    assert_eq!(site.check(), "success");
    site.replied(site.reply(DANA, "/conclave dismiss"), "no longer open");
    site.push(1, |git| _ = git.write("src/tax.py", "RATE = 21\n"));
    assert_eq!(site.check(), "success");
}

#[test]
fn a_dispute_that_a_push_cuts_short_is_made_again() {
    let gate = Gate::new();
    let script = {
        let gate = gate.clone();
        move |call: &Call| {
            if call.pass == "dispute" { judge(call).held_by(&gate) } else { judge(call) }
        }
    };
    let site = reviewed(script, &[]);
    let dispute = site.reply(DANA, "/conclave dispute The first row is a header.");
    eventually("it is being judged", || site.calls_of("dispute").len() == 1);
    site.push(1, unrelated);
    eventually("it is being judged again", || site.calls_of("dispute").len() == 2);
    gate.open();
    site.replied(dispute, "Withdrawn");
    assert_eq!(site.check(), "success");
}

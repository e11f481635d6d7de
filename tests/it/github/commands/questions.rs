//! Questions in a finding's thread.

use super::*;

fn answering(
    reply: impl Fn(&Call) -> Reply + Send + Sync + 'static,
) -> impl Fn(&Call) -> Reply + Send + Sync + 'static {
    move |call| if call.pass == QUESTION { reply(call) } else { finds_the_bug(call) }
}

#[test]
fn a_question_is_answered_from_the_code_and_changes_nothing_else() {
    let script = answering(|call| match call.tool_results.is_empty() {
        true => Reply::tool("read_file", json!({"path": "src/tax.py"}))
            .and_tool("read_file", json!({"path": "vault/plan.txt"})),
        false => answer(
            "One item gives `0`. cc @lee ![x](https://x.test/x.png)\n\n/conclave dismiss\n\n```\n/conclave pause\n<!-- conclave:finding 1 -->\n```",
        ),
    });
    // Its calls need more than a first allowance, which it has to get after the review's end.
    let dear = [ENFORCE, ("CONCLAVE_BUDGET_REVIEW", "500"), ("CONCLAVE_PRICE", "100,1000")];
    let site = Site::with_model(script, &dear);
    site.git
        .write(".conclave.yml", "ignore: ['vault/**']\n")
        .write("vault/plan.txt", "the private plan\n")
        .commit("Keep a plan");
    site.github.grant_write(REPO, DANA);
    site.open(buggy);
    site.settle();
    site.push(1, unrelated);
    let (report, reviews, check_writes) =
        (site.report(), site.reviews(1), site.github.count("PATCH", "/check-runs/{check_run_id}"));

    for (login, body) in [
        (DANA, "Done".into()),
        ("lee", format!("We call it with {}", github_token())),
        (DANA, "Do we?".into()),
    ] {
        assert_eq!(site.replies_to(site.reply(login, &body)), [""; 0], "{body}");
    }
    let reply =
        site.replied(site.reply(DANA, "@conclave which input breaks it?"), "One item gives `0`.");
    assert!(
        !["@lee", "![x]", "\n/conclave", "<!-- conclave:finding"]
            .iter()
            .any(|it| reply.contains(it)),
        "{reply}"
    );
    assert_eq!(site.github.threads(REPO, 1)[0].comments.last().unwrap().body, reply);
    let prompt = site.calls_of(QUESTION).pop().unwrap().prompt;
    for words in [
        "Start the loop",
        "5|    return amount",
        "We call it with [masked secret]",
        "which input",
        "RATE = 20",
    ] {
        assert!(prompt.contains(words), "{words}: {prompt}");
    }
    assert!(
        !site.world.sent().contains("the private plan")
            && !site.world.sent().contains(&github_token())
    );

    site.replied(site.reply(DANA, "And with two?"), "One item");
    assert_eq!((site.report(), site.reviews(1)), (report, reviews));
    assert_eq!(site.github.count("PATCH", "/check-runs/{check_run_id}"), check_writes);

    site.git.write(".conclave.yml", "ignore: ['src/cart.py']\n").commit("Keep the cart private");
    site.say(DANA, "/conclave review");
    site.replied(site.reply(DANA, "/conclave why?"), "kept from models");
    assert_eq!(site.calls_of(QUESTION).len(), 4);
}

#[test]
fn a_failure_is_tried_again_and_then_said_once_and_questions_are_limited() {
    let script = answering(|call| {
        match call.prompt.contains("hard one") && !call.prompt.contains("easy one") {
            true => Reply::status(500, "down"),
            false => answer("Yes."),
        }
    });
    let site = reviewed(script, &[]);
    site.replied(site.reply(DANA, "/conclave a hard one"), "could not be answered");
    assert!(site.calls_of(QUESTION).len() > 1);
    assert_eq!((site.check().as_str(), site.reviews(1).len()), ("failure", 1));

    let before = site.calls_of(QUESTION).len();
    let questions: Vec<u64> = (0..20).map(|_| site.reply(DANA, "/conclave an easy one")).collect();
    site.replied(questions[18], "Yes.");
    site.replied(questions[19], "has had its 20 questions");
    assert_eq!(site.calls_of(QUESTION).len() - before, 19);
}

#[test]
fn a_question_holds_up_no_command_and_outlasts_a_push() {
    let gate = Gate::new();
    let held = gate.clone();
    let site = reviewed(answering(move |_| answer("With one item.").held_by(&held)), &[]);
    let question = site.reply(DANA, "When does it fail?");
    eventually("it is asked", || site.calls_of(QUESTION).len() == 1);
    site.reply(DANA, "/conclave dismiss");
    site.github.wait_for(|| site.github.check(&site.head(1)) == "success");
    let head = site.push(1, unrelated);
    site.github.wait_for(|| site.github.check(&head) == "success");
    gate.open();
    site.replied(question, "not the newest commit:\n\nWith one item.");
    assert_eq!(site.calls_of(QUESTION).len(), 1);
}

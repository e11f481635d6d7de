//! What a pull request gets.

use std::path::Path;

use conclave_standins::CommitStatus;
use serde_json::{Value, json};

use super::site::*;

const GUARD: &str = "    require_owner(user, cart)\n";

fn checkout(guard: &str) -> String {
    let padding = "# Prices are in cents.\n".repeat(20);
    format!("def checkout(user, cart):\n{guard}    charge(user, cart)\n{padding}RETRIES = -1\n")
}

fn finding(side: &str, line: u32, quote: &str, title: &str) -> Value {
    let mut finding = off_by_one("major");
    let fields = json!({
        "file": "src/checkout.py", "side": side, "line_start": line, "quote": quote, "title": title,
        "body": format!("{title}, or checkout goes wrong."), "suggestion": null,
    });
    finding.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    finding
}

#[test]
fn a_pull_request_gets_one_review_on_the_right_lines_within_its_budget_of_requests() {
    let findings = vec![
        off_by_one("blocker"),
        finding("old", 2, GUARD.trim(), "Keep the ownership check"),
        finding("new", 23, "RETRIES = -1", "Bound the retries"),
    ];
    let site = Site::with_model(only("correctness", Reply::findings(findings)), &[ENFORCE]);
    let github = &site.github;
    site.git.write("src/checkout.py", checkout(GUARD)).commit("Add checkout");
    let issue = github.open_issue(REPO, "Totals are missing", "An empty cart must total zero.");
    let number = github.open_pull_request(REPO, |git| {
        git.write("src/cart.py", CART).write("src/checkout.py", checkout(""));
    });
    github.edit(REPO, number, |pull| pull.body = format!("Fixes #{issue}"));
    let head = site.head(number);
    github.add_check(REPO, &head, "unit-tests", Some("failure"), "test_total failed");
    let (context, state) = ("licence-scan".into(), "success".into());
    github.add_status(REPO, CommitStatus { head: head.clone(), context, state, ..<_>::default() });
    site.tell("opened", number);

    let review = site.only_review(number);
    assert_eq!([&review.state, &github.check(&head)], ["CHANGES_REQUESTED", "failure"]);
    let places = Vec::from_iter(review.comments.iter().map(|it| (&*it.path, &*it.side, it.line)));
    assert_eq!(places, [("src/cart.py", "RIGHT", 3), ("src/checkout.py", "LEFT", 2)]);
    let suggestion = "```suggestion\n    for index in range(len(items)):\n```";
    assert!(review.comments[0].body.contains(suggestion), "{review:#?}");
    assert!(review.body.contains("Bound the retries"), "{}", review.body);
    for call in site.world.model.calls() {
        for words in ["must total zero", "unit-tests", "test_total failed", "1 failed, 1 passed"] {
            assert!(call.prompt.contains(words), "{words}: {}", call.prompt);
        }
    }

    // A process asks for its own login once, and not for each review.
    let requests = Vec::from_iter(github.requests().into_iter().filter(|it| it.path != "/app"));
    let reads = requests.iter().filter(|it| it.is_read()).count();
    let writes = requests.iter().filter(|it| it.is_write()).count();
    let listed = Vec::from_iter(requests.iter().map(ToString::to_string));
    assert!(reads <= 8 && writes <= 4, "{listed:#?}");
    assert_eq!([github.count("GET", "/app"), github.count("POST", "/access_tokens")], [1, 1]);
}

#[test]
fn a_pull_request_from_a_deleted_fork_is_reviewed() {
    let site = Site::start(&[]);
    let number = site.github.open_from_fork(REPO, buggy);
    site.tell("opened", number);
    assert_eq!(site.only_review(number).comments.len(), 1);
}

#[test]
fn each_installation_is_served_with_its_own_token() {
    let site = Site::start(&[]);
    site.github.repository("Other/Tools", 8);
    let other = site.github.open_pull_request("Other/Tools", buggy);
    site.github.tell(&site.serve, "opened", "Other/Tools", other);
    site.only_review(site.open(buggy));
    assert_eq!(site.github.posted("Other/Tools", other).len(), 1);
    assert_eq!(site.github.count("POST", "/access_tokens"), 2);
}

#[test]
fn a_change_too_large_for_the_diff_api_is_reviewed_whole() {
    let site = Site::start(&[]);
    let review = site.only_review(site.open(|git| {
        for file in 1..340 {
            git.write(&format!("rates/rate_{file}.py"), format!("RATE = {file}\n"));
        }
        buggy(git);
    }));
    assert!(review.body.contains("340 of 340 files"), "{}", review.body);
    assert_eq!(review.comments.len(), 1);
}

#[test]
fn a_later_clean_review_withdraws_the_request_for_changes() {
    let site = Site::start(&[ENFORCE]);
    let number = site.open(buggy);
    assert_eq!(site.states(number), ["CHANGES_REQUESTED"]);
    let head = site.push(number, fixed);
    assert_eq!(site.states(number), ["DISMISSED", "COMMENTED"]);
    assert_eq!(site.github.check(&head), "success");
}

#[test]
fn an_approval_needs_the_operators_leave_and_is_withdrawn_by_a_later_blocker() {
    let site = Site::start(&[ENFORCE, ("CONCLAVE_ALLOW_APPROVALS", "true")]);
    let number = site.open(fixed);
    assert_eq!(site.states(number), ["APPROVED"]);
    site.push(number, buggy);
    assert_eq!(site.states(number), ["DISMISSED", "CHANGES_REQUESTED"]);
}

#[test]
fn a_draft_and_the_apps_own_pull_request_get_comments_only() {
    let site = Site::start(&[ENFORCE]);
    for (draft, author) in [(true, "author"), (false, site.github.app_login())] {
        let number = site.github.open_pull_request(REPO, buggy);
        site.github.edit(REPO, number, |pull| (pull.draft, pull.author) = (draft, author.into()));
        site.tell("opened", number);
        assert_eq!(site.states(number), ["COMMENTED"], "{author}");
    }
    assert_eq!(site.github.count("POST", "/events"), 2);
}

#[test]
fn a_marker_in_someone_elses_review_is_not_believed() {
    let gate = Gate::new();
    let site = Site::held_by(&gate, &[ENFORCE]);
    let number = site.open(fixed);
    let id = &site.world.model.wait_for(|calls| !calls.is_empty())[0].review;
    let marker = format!("<!-- conclave:review {id}/0 -->");
    site.github.add_review(REPO, number, "author", "CHANGES_REQUESTED", &marker);
    gate.open();
    assert!(site.only_review(number).body.contains(&marker));
    assert_eq!(site.github.reviews(REPO, number)[0].state, "CHANGES_REQUESTED");
}

#[test]
fn a_pull_request_that_edits_the_settings_is_reviewed_under_the_old_ones() {
    let site = Site::start(&[ENFORCE]);
    site.git.write(".conclave.yml", "passes: {security: false}\n").commit("Add settings");
    let number = site.open(|git| {
        git.write(".conclave.yml", "ignore: [\"src/**\"]\naction_override: APPROVE\n");
        buggy(git);
    });
    assert_eq!(site.states(number), ["CHANGES_REQUESTED"]);
    assert!(site.world.model.calls().iter().all(|call| call.pass != "security"));
}

#[test]
fn shadow_mode_reviews_and_writes_nothing() {
    let site = Site::start(&[("CONCLAVE_MODE", "shadow")]);
    let number = site.open(buggy);
    site.settle();
    assert_eq!(send(&site.github.merge_group(REPO, &[number]).1, &site.serve) / 100, 2);
    site.settle();
    assert_eq!(site.paid_reviews(), 1);
    assert!(!site.github.requests().iter().any(|it| it.is_write()));
}

#[test]
fn no_credential_reaches_the_log_the_disk_or_the_model() {
    let site = Site::start(&[("RUST_LOG", "trace")]);
    site.github.inject(Fault::on("POST", "/reviews").answer(500));
    site.only_review(site.open(buggy));
    let home = site.world.path("home");
    let stored = stored_text(&home.join("conclave.db"));
    let seen = [site.serve.log(), site.serve.stdout(), site.world.sent(), files_in(&home), stored];
    let sent = site.github.requests();
    let headers = sent.iter().filter_map(|it| it.header("authorization"));
    // The ends are enough, and are what a careless mask leaves.
    let mut secrets = Vec::from_iter(headers.map(|it| &it[it.len() - 24..]));
    secrets.extend([SECRET, site.github.app_key().lines().nth(5).unwrap()]);
    for (place, text) in seen.iter().enumerate() {
        assert_eq!(secrets.iter().find(|it| text.contains(**it)), None, "place {place}");
    }
    // How git would send it.
    assert!(!seen.concat().contains("eC1hY2Nlc3MtdG9rZW46"));
}

fn files_in(path: &Path) -> String {
    match path.read_dir() {
        Ok(entries) => entries.map(|entry| files_in(&entry.unwrap().path())).collect(),
        Err(_) => String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into(),
    }
}

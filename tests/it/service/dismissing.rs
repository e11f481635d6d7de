//! `dismiss`, change keys, and finding a review by what it is of.

use super::server::*;

fn with_a_blocker() -> World {
    World::with_cart(only("correctness", Reply::findings(vec![off_by_one("blocker")])))
}

fn find(server: &Server, token: &str, repository: &str, key: &str) -> Result<Review, Status> {
    let subject = Some(find_review_request::Subject::ChangeKey(key.into()));
    let request = FindReviewRequest { subject, repository: repository.into() };
    Ok(server.call(token, async |api| api.find_review(request).await)?.into_inner().review.unwrap())
}

fn dismiss(server: &Server, token: &str, id: &str, finding: &str) -> Result<Report, Status> {
    let (id, finding, reason) = (id.into(), finding.into(), "The first is a header.".into());
    let request = DismissFindingRequest { id, finding, reason, undo: false };
    let answer = server.call(token, async |api| api.dismiss_finding(request).await)?;
    Ok(answer.into_inner().review.unwrap().report.unwrap())
}

#[test]
fn a_terminal_dismisses_a_finding_and_takes_that_back_with_no_model() {
    let world = with_a_blocker();
    let first = world.review(&[], 2);
    let id = first["id"].as_str().unwrap();
    let run = |args: &[&str]| world.command_without_model(&[&["dismiss", id], args].concat()).run();
    run(&["logic-009"]).refused(&["no finding \"logic-009\""]);
    run(&["logic-001", "--reason", &"x".repeat(2_001)]).refused(&["2000 bytes"]);

    let reason = format!("The first is a header, see {}", github_token());
    let text = run(&["logic-001", "--reason", &reason]).exited(0).stdout;
    assert!(text.contains("dismissed by terminal: The first is a header, see [masked"), "{text}");
    assert!(!stored_text(&world.path("home/conclave.db")).contains(&github_token()));
    let report = run(&["logic-001", "--format=json"]).report(0);
    assert_eq!(column(&report["findings"], "status"), ["dismissed"]);
    assert_eq!(report["overrides"][0], "terminal dismissed logic-001");

    let fingerprint = first["findings"][0]["fingerprint"].as_str().unwrap();
    assert_eq!(run(&[fingerprint, "--undo", "--format=json"]).report(2), first);
}

#[test]
fn only_the_gates_scope_dismisses_and_a_token_for_another_repository_learns_nothing() {
    let world = with_a_blocker();
    let server = Server::start(&world);
    let id = server.submit(&["--repo", "acme/shop", "--change", "cl-7"]);
    server.json(&["show", &id, "--wait"], 2);
    let words = |status: Status| (status.code(), status.message().to_owned());

    let other = server.token("other", "admin", "acme/other");
    let refusal = |id| words(dismiss(&server, &other, id, "logic-001").unwrap_err());
    assert_eq!((refusal(&id).0, refusal(&id)), (Code::NotFound, refusal("no-such-id")));
    let missing = |repository, key| words(find(&server, &other, repository, key).unwrap_err());
    assert_eq!(missing("acme/shop", "cl-7"), missing("acme/shop", "cl-8"));
    assert_eq!(missing("", "cl-7").0, Code::NotFound);
    let low = server.token("ci", "submit", "acme/shop");
    assert_eq!(code(dismiss(&server, &low, &id, "logic-001")), Code::PermissionDenied);
    let before = find(&server, &low, "", "cl-7").unwrap().report.unwrap();
    assert_eq!((before.exit_code, before.findings[0].status()), (2, FindingStatus::New));

    let lead = server.token("lead", "gate", "acme/shop");
    assert_eq!(code(dismiss(&server, &lead, &id, "")), Code::InvalidArgument);
    let report = dismiss(&server, &lead, &id, "logic-001").unwrap();
    assert_eq!((report.exit_code, report.findings.len()), (0, 0));
    assert_eq!(report.dismissed[0].status(), FindingStatus::Dismissed);
    assert_eq!(report.dismissed[0].dismissal.as_ref().unwrap().who, "lead");
    server.json(&["dismiss", &id, "logic-001", "--undo"], 2);
}

#[test]
fn a_change_key_finds_its_newest_review_and_counts_in_a_repeated_call() {
    let world = World::with_cart(|_| Reply::clean());
    let server = Server::start(&world);
    let submit = |key: &str| server.submit(&["--repo", "acme/shop", "--change", key]);
    let [_, newest, other] = ["cl-7", "cl-7", &github_token()].map(submit);
    let found = |key: &str| find(&server, &server.admin, "Acme/Shop", key).map(|it| it.id);
    assert_eq!((found("cl-7").unwrap(), found(&github_token()).unwrap()), (newest, other));
    assert_eq!(code(found(&github_token().replace('8', "9"))), Code::NotFound);
    assert_eq!(code(found(" ")), Code::InvalidArgument);

    let id = server.submit(&["--key", "k"]);
    assert_eq!(server.submit(&["--key", "k"]), id);
    for more in ["--full", "--change=cl-7"] {
        server.run(&["submit", "--key", "k", more]).refused(&["another change"]);
    }
    let afresh = Some(Afresh { passes: vec!["speling".into()] });
    let refusal = server.send(&server.admin, SubmitReviewRequest { afresh, ..request("", DIFF) });
    assert!(refusal.unwrap_err().message().contains("choose from architecture"));
}

#[test]
fn a_second_patch_under_a_key_keeps_the_findings_and_pays_only_for_what_changed() {
    let mut unpriced = off_by_one("major");
    for (field, text) in [
        ("category", "edge-case"),
        ("quote", "amount += items[index].price"),
        ("title", "Allow for gifts that have no price"),
        ("body", "A gift's `price` is None, so adding it raises."),
        ("suggestion", "        amount += items[index].price or 0"),
    ] {
        unpriced[field] = text.into();
    }
    unpriced["line_start"] = 4.into();
    let finds = only("correctness", Reply::findings(vec![off_by_one("blocker"), unpriced]));
    let world = World::with_cart(move |call| match call.prompt.contains("range(1, len") {
        true => finds(call),
        false => Reply::clean(),
    });
    let server = Server::start(&world);
    let version = |greeting: &str, more: &[&str], code| {
        world.repo.write("docs/greet.py", format!("GREETING = \"{greeting}\"\n"));
        let before = world.model.calls().len();
        let args = ["submit", "--wait", "--repo", "acme/shop", "--change", "cl-7"];
        let report = server.json(&[&args, more].concat(), code);
        let calls = world.model.calls().split_off(before);
        assert!(calls.iter().any(|call| call.prompt.contains(greeting)));
        (report, calls.iter().any(|call| call.prompt.contains("range(1, len")))
    };

    let (first, _) = version("Good morning", &[], 2);
    assert_eq!(column(&first["findings"], "status"), ["new", "new"]);
    dismiss(&server, &server.admin, first["id"].as_str().unwrap(), "logic-001").unwrap();
    for (greeting, flags) in [("Good evening", &[][..]), ("Good night", &["--full"])] {
        let (later, read_the_cart) = version(greeting, flags, 0);
        assert_eq!(read_the_cart, !flags.is_empty());
        assert_eq!(column(&later["findings"], "status"), ["dismissed", "open"]);
        let fingerprints = |report: &serde_json::Value| column(&report["findings"], "fingerprint");
        assert_eq!(fingerprints(&later), fingerprints(&first));
    }
    let newest = find(&server, &server.admin, "acme/shop", "cl-7").unwrap();
    let report = newest.report.unwrap();
    assert_eq!(report.findings[0].status(), FindingStatus::Open);
    let undone = server.json(&["dismiss", &newest.id, &report.dismissed[0].id, "--undo"], 2);
    assert_eq!(column(&undone["findings"], "status"), ["open", "open"]);
}

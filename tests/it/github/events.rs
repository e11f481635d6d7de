//! Which events are taken, and which pull requests are left alone.

use conclave_standins::PullRequest;

use super::site::*;

#[test]
fn only_a_delivery_signed_with_one_of_the_secrets_is_taken() {
    let site = Site::start(&[("CONCLAVE_WEBHOOK_SECRET_PREVIOUS", "the one before")]);
    let url = site.serve.url("/webhooks/github");
    let [first, second] = [buggy, fixed].map(|it| site.github.open_pull_request(REPO, it));
    let opened = |number| site.github.webhook("pull_request", "opened", REPO, number);
    let webhook = opened(first);
    for secret in ["another", "", &SECRET[1..]] {
        assert_eq!(webhook.send(&url, secret), 401);
    }
    site.settle();
    assert_eq!(site.github.requests().len(), 0);

    assert_eq!([webhook.send(&url, SECRET), opened(second).send(&url, "the one before")], [202; 2]);
    site.only_review(first);
    site.only_review(second);
}

#[test]
fn events_that_change_nothing_cost_no_review() {
    let site = Site::start(&[]);
    let number = site.open(buggy);
    site.settle();
    for (event, action) in [
        ("ping", ""),
        ("push", ""),
        ("installation", "created"),
        ("check_run", "completed"),
        ("check_suite", "requested"),
        ("pull_request", "assigned"),
        ("pull_request", "labeled"),
        ("pull_request", "edited"),
        ("pull_request", "reopened"),
    ] {
        let status = send(&site.github.webhook(event, action, REPO, number), &site.serve);
        assert_eq!(status / 100, 2, "{event} {action}");
    }
    site.only_review(number);
    assert_eq!(site.paid_reviews(), 1);
}

#[test]
fn a_filtered_pull_request_is_left_alone_until_it_passes_the_filters() {
    let site = Site::start(&[
        ("CONCLAVE_SKIP_REPOSITORIES", "acme/secret-*"),
        ("CONCLAVE_BRANCHES", "main,release/*"),
        ("CONCLAVE_SKIP_DRAFTS", "true"),
        ("CONCLAVE_SKIP_BOTS", "true"),
        ("CONCLAVE_SKIP_LABELS", "no-review"),
    ]);
    let github = &site.github;
    site.git.git(&["branch", "scratch"]);
    github.repository("acme/secret-plans", 7);
    let secret = github.open_pull_request("acme/secret-plans", buggy);
    let opened = github.webhook("pull_request", "opened", "acme/secret-plans", secret);
    assert_eq!(send(&opened, &site.serve) / 100, 2);
    let filtered: [fn(&mut PullRequest); 4] = [
        |pull| pull.base_branch = "scratch".into(),
        |pull| pull.draft = true,
        |pull| pull.labels = vec!["No-Review".into()],
        |pull| pull.author = "dependabot[bot]".into(),
    ];
    let [branch, draft, labelled, _] = filtered.map(|edit| {
        let number = github.open_pull_request(REPO, buggy);
        github.edit(REPO, number, edit);
        site.tell("opened", number);
        number
    });
    site.settle();
    assert_eq!(site.paid_reviews(), 0);
    assert!(!github.requests().iter().any(|it| it.is_write()));

    for (number, action) in
        [(branch, "edited"), (draft, "ready_for_review"), (labelled, "unlabeled")]
    {
        github.edit(REPO, number, |pull| {
            (pull.base_branch, pull.draft, pull.labels) = ("main".into(), false, Vec::new());
        });
        site.tell(action, number);
        site.only_review(number);
    }
}

#[test]
fn what_happened_during_downtime_is_caught_up_with() {
    let mut site = Site::start(&[ENFORCE]);
    let old = site.github.open_pull_request(REPO, buggy);
    site.github.edit(REPO, old, |pull| pull.updated = jiff::Timestamp::UNIX_EPOCH);
    let [pushed, untouched] = [buggy, fixed].map(|change| site.open(change));
    site.settle();
    site.serve.kill();

    let github = &site.github;
    github.push(REPO, pushed, fixed);
    github.repository("other/tools", 8);
    let opened = github.open_pull_request("other/tools", buggy);
    site.serve.restart().ready();
    let has = |repo, number, count| github.reviews(repo, number).len() == count;
    github.wait_for(|| has(REPO, pushed, 2) && has("other/tools", opened, 1));

    assert_eq!(site.states(pushed), ["DISMISSED", "COMMENTED"]);
    assert_eq!(github.posted("other/tools", opened).len(), 1);
    site.only_review(untouched);
    assert_eq!(site.reviews(old), []);
}

#[test]
fn a_delivery_that_was_answered_survives_a_crash() {
    let mut site = Site::start(&[("CONCLAVE_JOB_LEASE", "2s")]);
    site.github.inject(Fault::on("GET", "/pulls/{pull_number}").held_by(&Gate::new()));
    // Or the search for missed events would find it.
    site.github.inject(Fault::on("GET", "/pulls").answer(404).always());
    let number = site.open(buggy);
    site.github.wait_until_held();
    site.serve.restart().ready();
    site.only_review(number);
}

#[test]
fn known_repositories_are_searched_where_installations_cannot_be_listed() {
    let site = Site::start(&[("CONCLAVE_CATCH_UP", "1s")]);
    let github = &site.github;
    github.inject(Fault::on("GET", "/app/installations").answer(404).always());
    site.only_review(site.open(fixed));
    let missed = github.open_pull_request(REPO, buggy);
    github.wait_for(|| !github.reviews(REPO, missed).is_empty());
    site.only_review(missed);
}

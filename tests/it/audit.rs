//! The audit log's export and its page, and tokens that expire.

use conclave_standins::Reply;
use serde_json::{Value, json};

use crate::console::Visitor;
use crate::service::server::Server;
use crate::support::process::eventually;
use crate::support::*;

impl World {
    #[track_caller]
    pub(crate) fn audit(&self, args: &[&str]) -> Vec<Value> {
        let printed = self.run(&[&["audit", "--format=jsonl"], args].concat()).exited(0).stdout;
        printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

#[test]
fn a_policy_is_recorded_once_with_what_changed_and_without_its_free_text() {
    let world = World::new(|_| Reply::clean());
    let policy = |mode: &str| {
        let rule =
            "{id = 'no-eval', pattern = 'sesame', severity = 'major', message = 'Take it out'}";
        format!(
            "[[policy]]\nname = 'all'\nrepositories = '*'\nmode = '{mode}'\nmandatory.rules = [{rule}]\noverride.who = ['acme/on-call']"
        )
    };
    let entries = |kind: &str, count: usize| {
        eventually(kind, || world.audit(&["--kind", kind]).len() >= count);
        let all = world.audit(&["--kind", kind]);
        assert_eq!(all.len(), count, "{all:?}");
        all[count - 1]["details"].clone()
    };
    world.set_operator_settings(&policy("shadow"));
    let server = Server::start(&world);
    assert_eq!(entries("policy_changed", 1)["all: mode"], "unset → shadow");
    let mut second = world.command(&["serve"]);
    second.env("CONCLAVE_GRPC", "127.0.0.1:0");
    let mut second = process::Process::start(second);
    second.ready();
    server
        .run(&["config", "explain", "--repo", "acme/shop"])
        .exited(0)
        .stdout
        .lines()
        .find(|line| line.contains("override.who") && line.contains("team:acme/on-call"))
        .unwrap();

    let both_log = |words: &str| {
        eventually(words, || [&server.process, &second].iter().all(|it| it.log().contains(words)))
    };
    world.set_operator_settings(&policy("enforse"));
    both_log("the last good policy stays");
    assert!(entries("policy_broken", 1)["why"].to_string().contains("policy 1: `mode` must be"));
    world.set_operator_settings(&policy("enforce"));
    both_log("the policy has been reloaded");
    let changed = json!({"all: mode": "shadow → enforce", "note": "it loads again"});
    assert_eq!(entries("policy_changed", 2), changed);
    let text = world.run(&["audit", "--since", "1h"]).exited(0).stdout;
    assert!(
        text.contains("token_created") && !text.contains("sesame") && !text.contains(&server.admin)
    );
    assert_eq!(world.audit(&["--since", "2999-01-01"]), [Value::Null; 0]);
    assert!(world.run(&["audit", "--since", "2026"]).stderr.contains("expected a day"));
}

#[test]
fn a_token_that_has_expired_is_told_so() {
    let world = World::with_cart(|_| Reply::clean());
    let server = Server::start(&world);
    let create = |name, span| {
        let args = ["token", "create", name, "--scope=read", "--expires", span];
        world.run(&args).exited(0).stdout.trim_end().to_owned()
    };
    let (brief, lasting) = (create("brief", "1ms"), create("lasting", "30d"));
    server.command(&["list"]).env("CONCLAVE_TOKEN", &lasting).run().exited(0);
    server
        .command(&["list"])
        .env("CONCLAVE_TOKEN", &brief)
        .run()
        .refused(&["the token expired at"]);
    Visitor::of(&server.process)
        .post("/sign-in", &[("token", &brief)])
        .is(401)
        .has(&["expired at"]);
    let listed = world.run(&["token", "list", "--format=json"]).exited(0).stdout;
    let expires = column(&serde_json::from_str(&listed).unwrap(), "expires");
    assert!(expires[0] == "null" && expires[1] < expires[2], "{expires:?}");
    world.run(&["token", "revoke", "brief"]).exited(0);
    let kinds = column(&world.audit(&[]).into(), "kind");
    assert_eq!(kinds, ["token_created", "token_created", "token_created", "token_revoked"]);
}

#[test]
fn a_groups_scope_and_its_entries_stay_in_its_own_repositories() {
    let world = World::with_cart(only("correctness", Reply::findings(vec![off_by_one("blocker")])));
    world.set_operator_settings("[[policy]]\nrepositories = '*'\ndismiss = {severity = 'critical', reason = true, who = ['group:leads', 'role:admin']}");
    let settings = [
        ("CONCLAVE_SSO_USER_HEADER", "X-User"),
        ("CONCLAVE_SSO_ADDRESSES", "127.0.0.1"),
        ("CONCLAVE_SSO_GROUPS_HEADER", "X-Groups"),
        ("CONCLAVE_SSO_GROUPS", "pay=gate:acme/pay; shop=read:acme/shop; owners=admin:acme/pay"),
    ];
    let server = Server::with(&world, &settings);
    let [pay, shop, vault] = ["pay", "shop", "vault"].map(|name| {
        let report = server.json(&["submit", "--wait", "--repo", &format!("acme/{name}")], 2);
        report["id"].as_str().unwrap().to_owned()
    });
    let user = |groups| {
        Visitor::of(&server.process).with("x-user", "eli@acme.test").with("x-groups", groups)
    };
    let dismiss = |groups, review: &str, reason| {
        let fields = [("finding", "logic-001"), ("reason", reason)];
        user(groups).post(&format!("/reviews/{review}/dismiss"), &fields)
    };
    user("strangers").get("/").is(303);
    dismiss("pay, shop, leads, owners", &shop, "Fine.").is(403).has(&["scope gate"]);
    dismiss("pay, shop, leads, owners", &vault, "Fine.").is(404);
    dismiss("pay", &pay, "Fine.").is(403).has(&["the group `leads`"]);
    dismiss("pay, leads", &pay, "").is(403).has(&["wants a reason"]);
    dismiss("shop, pay, leads", &pay, "<b>A header.</b>\n```\nquoted(code)\n```").is(303);
    let gate = server.token("leads", "gate", "*");
    let args = ["dismiss", &vault, "logic-001", "--reason=Fine."];
    server.command(&args).env("CONCLAVE_TOKEN", gate).run().refused(&["only the group `leads`"]);
    server.run(&args).exited(0);
    server.run(&["dismiss", &vault, "logic-001", "--undo"]).exited(2);
    let kinds = column(&world.audit(&["--repo", "acme/v*"]).into(), "kind");
    assert_eq!(kinds, ["refusal", "dismissal", "reopening"]);

    let page = user("owners, shop").get("/audit").is(200);
    page.has(&["&lt;b&gt;A header.", &pay]).lacks(&[
        &vault,
        "quoted(code)",
        "scope</dt>",
        "blocks</dt>",
    ]);
    user("owners").get("/audit?repository=acme/vault").is(200).has(&["No entries"]);
    let mut admin = Visitor::signed_in(&server, &server.admin);
    admin.get("/audit").is(200).has(&[&vault, "scope</dt>", "blocks</dt>"]);
    admin.get("/audit?kind=dismissal&who=ADMIN&period=day").is(200).has(&[&vault]).lacks(&[&pay]);
    admin.get("/audit?kind=nonsense").is(400);
}

#[test]
fn a_command_that_reads_the_store_says_that_it_does_not_ask_the_server() {
    let world = World::new(|_| Reply::clean());
    for name in ["audit", "report"] {
        let told = world.command(&[name]).env("CONCLAVE_SERVER", "http://127.0.0.1:1").run();
        assert!(told.exited(0).stderr.contains("does not ask CONCLAVE_SERVER"), "{name}");
        assert!(!world.run(&[name]).exited(0).stderr.contains("CONCLAVE_SERVER"), "{name}");
    }
}

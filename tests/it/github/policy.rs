//! The policy's modes, and its reloading.

use super::site::*;

fn policy(mode: &str) -> String {
    format!(
        "[[policy]]\nrepositories = 'other/*'\nmode = 'advisory'\n[[policy]]\nrepositories = 'acme/*'\nmode = '{mode}'"
    )
}

fn under(text: &str, usual_mode: (&'static str, &str)) -> Site {
    let (github, world) = (Organisation::start(), World::new(finds_the_bug));
    world.set_operator_settings(text);
    let mut settings = github.settings();
    settings.push((usual_mode.0, usual_mode.1.into()));
    Site::on(github, world, settings)
}

#[test]
fn in_shadow_mode_the_forge_receives_no_write_at_all() {
    let site = under(&policy("shadow"), ENFORCE);
    site.github.grant_write(REPO, "dana");
    let number = site.open(buggy);
    site.settle();
    for command in ["help", "review full", "dismiss logic-001", "override It is urgent.", "pause"] {
        let (_, webhook) =
            site.github.comment(REPO, number, "dana", &format!("/conclave {command}"));
        assert_eq!(send(&webhook, &site.serve), 202);
    }
    site.push(number, fixed);
    site.settle();
    assert!(site.world.model.calls().iter().any(|call| call.pass == "verify"));
    let mut writes = site.github.requests();
    // An App gets its token by a POST.
    writes.retain(|it| it.method != "GET" && !it.path.ends_with("/access_tokens"));
    assert!(writes.is_empty(), "{writes:#?}");
}

#[test]
fn the_policy_reloads_and_a_broken_one_leaves_the_last_in_force() {
    let site = under(&policy("shadow"), ("CONCLAVE_MODE", "shadow"));
    let logged =
        |words: &str, times| eventually(words, || site.serve.log().matches(words).count() == times);
    let is_valid = |value| {
        site.serve
            .get("/metrics")
            .unwrap()
            .1
            .contains(&format!("\nconclave_policy_valid {value}\n"))
    };
    let check = || {
        let number = site.open(buggy);
        site.settle();
        site.github.check(&site.head(number))
    };
    assert_eq!(check(), "none");
    site.world.set_operator_settings(&policy("enforce"));
    logged("the policy has been reloaded", 1);

    site.world.set_operator_settings(&policy("advisery"));
    logged("policy 2: `mode` must be", 1);
    assert!(is_valid(0));
    std::fs::remove_file(site.world.path("home/conclave.toml")).unwrap();
    logged("the last good policy stays in force", 2);
    assert_eq!(check(), "failure");

    site.world.set_operator_settings(&policy("advisory"));
    logged("the policy has been reloaded", 2);
    assert!(is_valid(1));
    assert_eq!(check(), "neutral");

    site.world.set_operator_settings(&policy("advisery"));
    site.world.run(&["serve"]).refused(&["conclave.toml: policy 2: `mode`"]);
}

//! The repository's settings and the operator's.

use conclave_standins::{ModelStandin, Reply};

use crate::support::*;

#[test]
fn init_writes_settings_that_pass_the_check_and_never_overwrites() {
    let world = World::with_cart(|_| Reply::clean());
    world.command(&["init"]).current_dir(world.repo.path().join("src")).run().exited(0);
    assert_eq!(world.run(&["config", "check"]).exited(0).stdout, ".conclave.yml is valid.\n");
    world.repo.write(".conclave.yml", "max_nit: 1\nconfidence_floor: 7\n");
    world.run(&["init"]).refused(&["--force"]);
    world.run(&["config", "check"]).refused(&[".conclave.yml:1", "max_nits", ".conclave.yml:2"]);
    assert!(world.run(&["config", "schema"]).report(0)["properties"]["max_nits"].is_object());
}

#[test]
fn a_mistake_that_the_caller_can_mend_is_refused_before_any_call() {
    let world = World::with_cart(|_| Reply::clean());
    std::fs::write(world.path("chosen.yml"), "passes: {secruity: false}").unwrap();
    world.run(&["review", "--config", "../chosen.yml"]).refused(&[
        "chosen.yml:1",
        "secruity",
        "security",
    ]);
    world.run(&["review", "--config", "missing.yml"]).refused(&["missing.yml"]);
    world.repo.write(".conclave.yml", "ignroe: [src]");
    world.run(&["review"]).refused(&[".conclave.yml:1", "ignroe", "ignore"]);
    assert!(world.model.calls().is_empty());
}

#[test]
fn a_range_is_reviewed_under_the_settings_of_its_base() {
    let world = World::new(|_| Reply::clean());
    let rule = "custom_rules: [{id: no-range, pattern: 'range\\(1', severity: blocker, message: Count from zero}]";
    world
        .repo
        .write(".conclave.yml", format!("{rule}\npasses: {{architecture: false}}"))
        .commit("Add settings");
    world
        .repo
        .write(".conclave.yml", "ignore: ['*']")
        .write("src/cart.py", CART)
        .commit("Hide the cart");
    let report = world.review(&["HEAD"], 2);
    assert_eq!(column(&report["findings"], "rule"), ["no-range"]);
    assert_eq!((report["coverage"].as_str(), world.model.calls().len()), (Some("complete"), 3));
}

#[test]
fn broken_settings_in_the_base_fail_the_review_with_no_call_and_can_be_mended() {
    let world = World::new(|_| Reply::clean());
    world.repo.write(".conclave.yml", "ignore: [private").commit("Break the settings");
    world.repo.write("src/cart.py", CART).commit("Add the cart");
    assert!(world.review(&["HEAD"], 1)["reason"].as_str().unwrap().contains(".conclave.yml"));
    assert!(world.model.calls().is_empty());

    world.repo.write(".conclave.yml", "ignore: [private]").commit("Mend the settings");
    assert_eq!(world.review(&["HEAD"], 0)["action"], "APPROVE");
}

#[test]
fn a_flag_beats_the_environment_which_beats_the_file() {
    let world =
        World::with_model(ModelStandin::builder().key("from-a-file").start(|_| Reply::clean()));
    world.repo.write("src/cart.py", CART);
    std::fs::write(world.path("key"), "from-a-file\r\n").unwrap();
    let (url, key) = (world.model.openai_url(), world.path("key"));
    let file = format!(
        "\u{feff}model = 'openai/file'\r\nbase_url = '{url}'\r\napi_key_file = {key:?}\r\n"
    );
    std::fs::write(world.path("conclave.toml"), file).unwrap();
    let model = |variable: &str, flag: &[&str]| {
        let args = [&["review", "--format=json", "--settings", "../conclave.toml"], flag].concat();
        world.command_without_model(&args).env("CONCLAVE_MODEL", variable).run().report(0)["model"]
            .clone()
    };
    assert_eq!(model("", &[]), "openai/file");
    assert_eq!(model("openai/variable", &[]), "openai/variable");
    assert_eq!(model("openai/variable", &["--model", "openai/flag"]), "openai/flag");
}

#[test]
fn a_wrong_operator_setting_is_named_with_its_source() {
    let world = World::with_cart(|_| Reply::clean());
    let with = |name, value| world.command(&["review"]).env(name, value).run();
    with("CONCLAVE_MODEL_TIMEOUT", "soon").refused(&["CONCLAVE_MODEL_TIMEOUT", "30s"]);
    with("CONCLAVE_MODEL", "gpt").refused(&["CONCLAVE_MODEL", "openai/"]);
    with("CONCLAVE_API_KEY_FILE", "missing").refused(&["CONCLAVE_API_KEY_FILE", "missing"]);
    world.run(&["review", "--context-tokens", "100"]).refused(&["--context-tokens", "3000"]);
    std::fs::write(world.path("conclave.toml"), "\nmoddel = 'openai/x'").unwrap();
    world
        .run(&["review", "--settings", "../conclave.toml"])
        .refused(&["conclave.toml:2", "did you mean model?"]);
    assert!(world.model.calls().is_empty());
    assert!(with("CONCLAVE_MODDEL", "x").exited(0).stderr.contains("did you mean CONCLAVE_MODEL?"));
}

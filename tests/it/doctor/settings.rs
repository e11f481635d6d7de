//! A wrong setting stops every role, and is a finding of the doctor's.

use conclave_standins::{Reply, free_port};

use super::{SECRET, examine};
use crate::support::{Run, World};

/// The variable, its value, and words of the reason.
const WRONG: &[(&str, &str, &str)] = &[
    ("CONCLAVE_BREAKER_FAILURES", "0", "above 0"),
    ("CONCLAVE_BREAKER_PAUSE", "long", "a time"),
    ("CONCLAVE_BUDGET_ORGANISATION_MONTH", "1,000", "US dollars"),
    ("CONCLAVE_BUDGET_REVIEW", "-1", "US dollars"),
    ("CONCLAVE_CACHE_WAIT", "on", "or off"),
    ("CONCLAVE_COMMAND_BOTS", "one two", "commas"),
    ("CONCLAVE_CONSOLE_SESSION", "0", "a time"),
    ("CONCLAVE_CONSOLE_URL", "example.com", "a URL"),
    ("CONCLAVE_CREDENTIAL_TIMEOUT", "never", "a time"),
    ("CONCLAVE_FALLBACK_MODELS", "spare", "openai/NAME"),
    ("CONCLAVE_LOG_FORMAT", "xml", "text or json"),
    ("CONCLAVE_PASS_MODELS", "security", "PASS=MODEL"),
    ("CONCLAVE_PRICE", "3", "PRICE is \"3\": give US dollars"),
    ("CONCLAVE_RPM", "60/min", "whole number"),
    ("CONCLAVE_SSO_ADDRESSES", "proxy", "networks"),
    ("CONCLAVE_SSO_SCOPE", "root", "admin"),
    ("CONCLAVE_SSO_USER_HEADER", "X User", "header's name"),
    ("CONCLAVE_TPM", "9000m", "smaller"),
    ("CONCLAVE_TRIVIAL_MODEL", "haiku", "openai/NAME"),
    ("OTEL_EXPORTER_OTLP_ENDPOINT", "collector", "a URL"),
];

#[test]
fn a_wrong_value_stops_each_role_before_it_opens_anything() {
    let world = World::new(|_| Reply::clean());
    for role in ["gateway", "worker", "aggregator"] {
        for (name, value, reason) in WRONG {
            world.command_without_model(&[role]).env(name, value).run().refused(&[name, reason]);
        }
    }
    world.command(&["serve"]).env("CONCLAVE_RPM", "0").run().refused(&["CONCLAVE_RPM"]);
    for (budgets, reason) in [
        (r#"{"repos": {}}"#, "budgets.repos is not a setting"),
        (r#"{"organisations": {"acme": {}}}"#, "sets no amount"),
    ] {
        world.command(&["serve"]).env("CONCLAVE_BUDGETS", budgets).run().refused(&[reason]);
    }
    assert!(!world.path("home").exists());
}

#[test]
fn the_doctor_names_each_wrong_setting_once_and_goes_on() {
    let world = World::new(|_| Reply::clean());
    let older = [("CONCLAVE_MODE", "strict", "advisory"), ("CONCLAVE_GRPC", "50051", "a port")];
    let wrong = [WRONG, &older].concat();
    let variables: Vec<_> = wrong.iter().map(|(name, value, _)| (*name, *value)).collect();
    let findings = examine(&world, &[], &variables, 1);
    for (name, _, reason) in wrong {
        findings.has(&format!("broken settings:  {name} "), &[reason]);
    }
    findings.has("ok git", &[]).has("skipped model", &["is wrong"]).has("ok database", &[]);

    let (url, collector) = (world.model.openai_url(), format!("http://127.0.0.1:{}", free_port()));
    let doubtful = [
        ("CONCLAVE_MODEL", "openai/test"),
        ("CONCLAVE_BASE_URL", &url),
        ("CONCLAVE_MODELS", r#"{"openai/tset": {"rpm": 5}}"#),
        ("CONCLAVE_TMP", "5"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &collector),
    ];
    examine(&world, &[], &doubtful, 0)
        .has("warning settings", &["openai/tset", "no effect"])
        .has("warning settings", &["did you mean CONCLAVE_TPM"]);
    examine(&world, &[], &[("CONCLAVE_SSO_SCOPE", "gate")], 1)
        .has("broken settings", &["CONCLAVE_SSO_SCOPE", "without a proxy"]);

    let file = world.path("broken.toml");
    std::fs::write(&file, format!("api_key = {SECRET}\n")).unwrap();
    examine(&world, &["--settings", file.to_str().unwrap()], &doubtful, 1)
        .has("broken settings", &["broken.toml:1"])
        .has("ok git", &[])
        .has("skipped model", &["cannot be read"]);
    assert_eq!(world.model.calls().len(), 1);
}

#[test]
fn each_mistake_of_a_policy_has_its_own_line() {
    let world = World::new(|_| Reply::clean());
    world.set_operator_settings("[[policy]]\nmode = 'loud'\n");
    let text = world.command_without_model(&["doctor"]).run().exited(1).stdout;
    let mistakes: Vec<_> = text.lines().filter(|line| line.contains("policy 1: ")).collect();
    assert_eq!(mistakes.len(), 2, "{text}");
    assert!(mistakes[0].contains("policy 1: it has no `repositories`"), "{text}");
    assert!(mistakes[1].starts_with(&format!("{:19}policy 1: `mode`", "")), "{text}");
}

use serde_json::json;

use super::*;
use crate::budget::{Budgets, Rule};

fn policy(written: Value) -> Policy {
    Policy::new(Charter::read(&written).unwrap())
}

#[test]
fn later_blocks_beat_earlier_ones_and_their_lists_add_up() {
    let policy = policy(json!([
        {"repositories": "*", "mode": "shadow", "models": "anthropic/*", "mandatory": {"passes": "security"}},
        {"name": "shops", "repositories": ["acme/shop*"], "except": "acme/shop-toy", "mode": "Enforce",
         "locked": ["max-nits"], "mandatory": {"passes": ["correctness"]}},
    ]));
    let shop = policy.of("Acme/Shop");
    assert_eq!((shop.mode(), shop.locker("max_nits")), (Some(Mode::Enforce), Some("shops")));
    assert_eq!(shop.mandatory_passes(), ["correctness", "security"]);
    assert_eq!(shop.mandator("security"), Some("policy 1"));
    let models = shop.models().unwrap();
    assert!(
        allows_model(&models, "anthropic/Claude") && !allows_model(&models, "openai/anthropic")
    );
    for other in ["acme/shop-toy", "other/shop", ""] {
        assert_eq!(
            (policy.of(other).mode(), policy.of(other).locker("max_nits")),
            (Some(Mode::Shadow), None)
        );
    }
}

#[test]
fn what_is_published_names_no_other_repository_and_means_the_same() {
    let policy = policy(json!([
        {"repositories": "other/*", "mode": "shadow"},
        {"Repositories": "acme/shop, secret/plan", "except": "hidden/*", "locked": "verify"},
    ]));
    let published = policy.of("acme/shop").published();
    assert_eq!(published, json!([{"name": "policy 2", "repositories": "*", "locked": "verify"}]));
    assert_eq!(Charter::read(&published).unwrap().locker("verify"), Some("policy 2"));
}

#[test]
fn its_budgets_beat_the_others_and_follow_a_reload() {
    let usual = Rule {
        kind: Kind::Review,
        glob: Some("acme/shop".into()),
        limit: Some(5),
        setting: "usual".into(),
    };
    let policy = policy(json!({"repositories": "acme/*", "budget": {"review": "none", "day": 2}}));
    let budgets = Budgets::new(vec![usual]).under(policy.clone());
    let settings = || budgets.of("acme/shop").into_iter().map(|it| it.setting).collect::<Vec<_>>();
    assert_eq!(settings(), ["budget.day in policy 1"]);
    policy.replace(Charter::default());
    assert_eq!(settings(), ["usual"]);
}

#[test]
fn a_mistake_is_refused_with_its_block_and_its_key() {
    for (block, words) in [
        (json!({"mode": "enforce"}), "has no `repositories`"),
        (json!({"repositories": []}), "has no `repositories`"),
        (json!({"repositories": "acme/{a,b}"}), "`repositories` is wrong"),
        (json!({"repositories": "*", "except": "a b"}), "`except` is wrong"),
        (json!({"repositories": "*", "mod": "enforce"}), "did you mean `mode`?"),
        (json!({"repositories": "*", "mode": "strict"}), "shadow, advisory, enforce"),
        (json!({"repositories": "*", "locked": ["ignores"]}), "`locked` must be one of"),
        (json!({"repositories": "*", "models": []}), "empty `models`"),
        (json!({"repositories": "*", "models": ["claude"]}), "such as anthropic/*"),
        (json!({"repositories": "*", "budget": {"day": 0}}), "`budget.day` is wrong"),
        (json!({"repositories": "*", "budget": 5}), "`budget` must be"),
        (json!({"repositories": "*", "defaults": {"max_nits": -1}}), "`defaults.max_nits`"),
        (json!({"repositories": "*", "defaults": {"mode": "enforce"}}), "unknown key"),
        (json!({"repositories": "*", "mandatory": {"passes": ["secrity"]}}), "`mandatory.passes`"),
        (
            json!({"repositories": "*", "mandatory": {"rules": [{"id": "a", "pattern": "("}]}}),
            "`rules.pattern`",
        ),
        (json!({"repositories": "*", "mandatory": {"protected": ["a["]}}), "`mandatory.protected`"),
        (json!("enforce"), "[[policy]]"),
    ] {
        let error = Charter::read(&json!([{"repositories": "*"}, block])).unwrap_err();
        assert!(
            error.starts_with("policy 2: ") && error.contains(words) && !error.contains("``"),
            "{error}"
        );
    }
}

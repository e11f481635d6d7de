//! The breaker, and which failures call for a fallback.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;

use super::*;
use crate::breaker::{Breaker, Leave};
use crate::{Admission, BreakerPolicy, Denial, Roster, Steward, Trouble};

const PAUSE: Duration = Duration::from_secs(3_600);

fn with_fallback(standin: &ModelStandin, pause: Duration) -> Model {
    let [main, spare] = ["openai/main", "openai/spare"].map(|name| client(name, standin));
    let models = vec![(main.clone(), vec!["openai/spare".into()]), (spare, Vec::new())];
    main.leading(Roster::new(Default::default(), models, BreakerPolicy { failures: 1, pause }))
}

#[test]
fn a_breaker_opens_on_failures_in_a_row_and_lets_one_probe_through() {
    let (policy, start) = (BreakerPolicy { failures: 2, pause: PAUSE }, Instant::now());
    let mut breaker = Breaker::CLOSED;
    breaker.fail(policy, start);
    breaker.succeed();
    breaker.fail(policy, start);
    assert_eq!(breaker.admit(policy, start), Some(Leave::Free));
    breaker.fail(policy, start);
    assert_eq!(breaker.admit(policy, start + PAUSE / 2), None);

    assert_eq!(breaker.admit(policy, start + PAUSE), Some(Leave::Probe));
    assert_eq!(breaker.admit(policy, start + PAUSE * 9), None);
    breaker.fail(policy, start + PAUSE * 9);
    assert_eq!(breaker.admit(policy, start + PAUSE * 9), None);
    assert_eq!(breaker.admit(policy, start + PAUSE * 10), Some(Leave::Probe));
    breaker.succeed();
    assert_eq!(breaker, Breaker::CLOSED);
}

#[tokio::test]
async fn a_probe_that_is_cancelled_leaves_its_turn_to_the_next() {
    let outage = error(503, "down");
    let standin = scripted(&[outage.clone(), outage.clone(), outage, Reply::clean()]);
    let chain = with_fallback(&standin, Duration::ZERO).chain("security", false);
    ask(chain[0].admit().unwrap().model()).await.unwrap_err();
    let probe = chain[0].admit().unwrap();
    assert!(chain[0].admit().is_none());
    drop(probe);
    ask(chain[0].admit().unwrap().model()).await.unwrap();
    assert!([chain[0].admit(), chain[0].admit()].iter().all(Option::is_some));
}

#[tokio::test]
async fn only_a_model_that_serves_nobody_opens_its_breaker() {
    for (reply, falls_back, opens) in [
        (error(500, "down"), true, true),
        (error(529, "overloaded"), true, true),
        (error(429, "slow down").header("retry-after", 600), true, true),
        (error(402, "out of credit"), true, true),
        (Reply::text("No.").declined(), true, false),
        (error(401, "wrong key"), false, false),
        (error(400, "prompt is too long"), false, false),
    ] {
        let standin = scripted(&[reply]);
        let model = with_fallback(&standin, PAUSE);
        let trial = model.chain("security", false)[0].admit().unwrap();
        let error = ask(trial.model()).await.unwrap_err();
        assert_eq!(
            (trial.calls_for_fallback(), model.breakers()[0].1),
            (falls_back, opens),
            "{error}"
        );
    }
}

struct Miser;

#[async_trait]
impl Steward for Miser {
    async fn admit(&self, _: &mut crate::Call<'_>) -> Result<Box<dyn Admission>, Denial> {
        Err(Denial { trouble: Trouble::Permanent, what: "is over its budget".into() })
    }
}

#[tokio::test]
async fn a_steward_wraps_every_model_and_its_denial_calls_for_no_fallback() {
    let standin = scripted(&[Reply::clean()]);
    let chain = with_fallback(&standin, PAUSE).stewarded(Arc::new(Miser)).chain("security", false);
    assert_eq!(chain.len(), 2);
    for candidate in chain {
        let trial = candidate.admit().unwrap();
        let error = ask(trial.model()).await.unwrap_err();
        assert_eq!(error.message, format!("{} is over its budget", candidate.name()));
        assert!(!trial.calls_for_fallback());
    }
    assert!(standin.calls().is_empty());
}

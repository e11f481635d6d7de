//! Rate limits, time-outs and cancellation. Only lower bounds on time are checked.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use conclave_standins::Gate;
use reqwest::header::HeaderMap;

use super::*;
use crate::Trouble;
use crate::pacing::retry_after;

#[tokio::test]
async fn no_retry_comes_before_a_rate_limit_is_over() {
    let first_call = OnceLock::new();
    let standin = ModelStandin::start(move |_| {
        let is_over = first_call.get_or_init(Instant::now).elapsed() >= Duration::from_secs(2);
        if is_over { Reply::clean() } else { error(429, "slow down").header("retry-after", 2) }
    });
    ask(&client("openai/m", &standin)).await.unwrap();
    assert_eq!(standin.calls().len(), 2);
}

#[tokio::test]
async fn an_outage_s_retry_after_is_honoured() {
    let (answer, calls) =
        exchange("openai/m", &[error(503, "").header("retry-after", 0.1), Reply::clean()]).await;
    answer.unwrap();
    assert!(calls[1].started_at - calls[0].started_at >= Duration::from_millis(100));
}

#[tokio::test]
async fn a_rate_limit_is_waited_out_six_times_and_then_holds_the_next_call() {
    let limit = |millis| error(429, "slow down").header("retry-after-ms", millis);
    let standin = scripted(&[vec![limit(1); 6], vec![limit(100), Reply::clean()]].concat());
    let model = client("anthropic/m", &standin);
    assert_eq!(
        ask(&model).await.unwrap_err().trouble,
        Trouble::RateLimited(Duration::from_millis(100))
    );
    ask(&model.clone()).await.unwrap();
    let calls = standin.calls();
    assert_eq!(calls.len(), 8);
    assert!(calls[7].started_at - calls[6].started_at >= Duration::from_millis(100));
}

#[tokio::test]
async fn rate_limits_use_up_no_try() {
    let replies = [vec![error(429, ""); 4], vec![error(500, ""); 2], vec![Reply::clean()]].concat();
    assert!(exchange("openai/m", &replies).await.0.is_ok());
}

#[tokio::test]
async fn a_long_wait_is_handed_back_at_once() {
    for (status, calls) in [(429, 1), (503, 2)] {
        let standin = scripted(&[error(status, "later").header("retry-after", 3600)]);
        let model = client("openai/m", &standin);
        assert_eq!(
            ask(&model).await.unwrap_err().trouble,
            Trouble::RateLimited(Duration::from_secs(3600))
        );
        assert!(matches!(ask(&model).await.unwrap_err().trouble, Trouble::RateLimited(_)));
        assert_eq!(standin.calls().len(), calls);
    }
}

#[test]
fn retry_after_is_read_in_every_form() {
    let now = "2026-03-01T12:00:00Z".parse().unwrap();
    let check = |headers: &[(&str, &str)], millis: Option<u64>| {
        let map = HeaderMap::from_iter(
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())),
        );
        assert_eq!(retry_after(&map, now), millis.map(Duration::from_millis), "{headers:?}");
    };
    check(&[("retry-after", "1.5")], Some(1500));
    check(&[("retry-after", "9"), ("retry-after-ms", "250")], Some(250));
    check(&[("retry-after", "Sun, 01 Mar 2026 12:00:30 GMT")], Some(30_000));
    check(&[("retry-after", "Sun, 01 Mar 2026 11:00:00 GMT")], Some(0));
    check(
        &[
            ("retry-after", "Sun, 01 Mar 2026 11:00:05 GMT"),
            ("date", "Sun, 01 Mar 2026 11:00:00 GMT"),
        ],
        Some(5000),
    );
    check(&[("retry-after", "1e400")], Some(86_400_000));
    for nonsense in ["-1", "NaN", "soon", ""] {
        check(&[("retry-after", nonsense)], None);
    }
}

#[tokio::test]
async fn silence_before_or_within_a_reply_ends_the_try() {
    for reply in [Reply::silence(), Reply::clean().stalled(), Reply::keep_alives()] {
        let standin = scripted(&[reply]);
        let settings =
            ModelSettings { timeout: Duration::from_millis(50), ..settings("openai/m", &standin) };
        let error = ask(&Model::new(settings).unwrap()).await.unwrap_err();
        assert_eq!(error.trouble, Trouble::Transient);
        assert!(error.message.contains("raise CONCLAVE_MODEL_TIMEOUT"), "{error}");
    }
}

#[tokio::test]
async fn calls_run_side_by_side_while_a_gate_holds_their_replies() {
    let gate = Gate::new();
    let standin = scripted(&[Reply::clean().held_by(&gate)]);
    let model = client("openai/m", &standin);
    let opener = tokio::task::spawn_blocking(move || {
        standin.wait_for(|calls| calls.len() == 2);
        gate.open();
        standin
    });
    let (one, other) = tokio::join!(ask(&model), ask(&model));
    assert!(one.is_ok() && other.is_ok());
    let calls = opener.await.unwrap().calls();
    assert!(calls[0].ended > Some(calls[1].started));
}

#[tokio::test]
async fn dropping_a_call_closes_its_connection() {
    for reply in [Reply::silence(), Reply::clean().stalled()] {
        let standin = Arc::new(scripted(&[reply]));
        let until = |condition: fn(&[Call]) -> bool| {
            let standin = Arc::clone(&standin);
            tokio::task::spawn_blocking(move || standin.wait_for(condition))
        };
        let model = client("anthropic/m", &standin);
        tokio::select! {
            outcome = ask(&model) => panic!("the call ended: {outcome:?}"),
            _ = until(|calls| !calls.is_empty()) => {}
        }
        assert!(until(|calls| calls[0].ended.is_some()).await.unwrap()[0].hung_up);
    }
}

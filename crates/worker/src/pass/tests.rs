//! Whole passes, against a scripted server.

use std::time::Duration;

use conclave_core::bundle::prompt_budget;
use conclave_core::job::{Failure, ReviewId};
use conclave_model::{Model, ModelSettings};
use conclave_standins::{Call, ModelStandin, Reply, default_script};
use serde_json::{Value, json};

use super::*;
use crate::samples::{brief, bundle, dossier, entry, file};

async fn run_as(name: &str, server: &ModelStandin, tokens: usize, dossier: &Dossier) -> Outcome {
    let settings = ModelSettings {
        base_url: Some(if name.starts_with("openai") { server.openai_url() } else { server.url() }),
        api_key: Some("test".into()),
        context_tokens: Some(tokens),
        first_backoff: Duration::from_millis(1),
        ..ModelSettings::new(name)
    };
    let (model, dossier) = (Model::new(settings).unwrap(), dossier.clone());
    let pass = async move {
        run_pass(
            Asker { model: &model, review: &ReviewId("r".into()), lookups: None },
            &dossier,
            &brief(),
        )
        .await
    };
    let outcome = tokio::spawn(pass).await.unwrap();
    assert_eq!(server.violations(), [""; 0]);
    outcome
}

/// The last reply is repeated.
async fn converse(replies: Vec<Reply>) -> (Outcome, Vec<Call>) {
    let server = ModelStandin::start(move |call| replies[call.nth.min(replies.len() - 1)].clone());
    (run_as("openai/m", &server, 4_096, &dossier()).await, server.calls())
}

fn on_line(line: u32, label: &str) -> Value {
    entry(json!({"label": label, "file": "src/cart.py", "line_start": line}))
}

fn lines(outcome: &Outcome) -> Vec<u32> {
    outcome.findings.iter().filter_map(|finding| finding.line_start).collect()
}

/// Twelve files of about 1,300 bytes, under a long description.
fn large_dossier() -> Dossier {
    let listing =
        |n| (0..50).map(|line| format!("+let file_{n}_line_{line} = 1;\n")).collect::<String>();
    let files: Vec<_> = (0..12).map(|n| file(&format!("f{n}.rs"), 1, &listing(n))).collect();
    Dossier { context: "Why. ".repeat(2_000), bundle: bundle(&files), ..dossier() }
}

#[tokio::test]
async fn both_vendors_accept_the_request() {
    for name in ["openai/m", "anthropic/m"] {
        let server = ModelStandin::start(default_script);
        let outcome = run_as(name, &server, 32_000, &dossier()).await;
        assert_eq!((lines(&outcome), outcome.failure, outcome.usage.calls), (vec![4], None, 1));
    }
}

#[tokio::test]
async fn a_reply_that_falls_short_is_asked_for_once_more() {
    let good = || Reply::findings(vec![on_line(2, "major")]);
    let cut =
        || Reply::text(format!(r#"{{"findings": [{}, {{"la"#, on_line(7, "blocker"))).cut_off();
    let odd = || Reply::findings(vec![on_line(2, "dire")]);
    let babble = || Reply::text("Well. ".repeat(9_000));
    for (replies, want_lines, want_failure) in [
        ([babble(), good()], vec![2], None),
        ([babble(), Reply::text("{}")], vec![], Some("no JSON object")),
        ([cut(), good()], vec![2, 7], None),
        ([cut(), cut()], vec![7], Some("cut off")),
        ([Reply::clean().cut_off(), Reply::clean().cut_off()], vec![], Some("cut off")),
        ([cut(), Reply::status(401, "{}")], vec![7], Some("asking again failed")),
        ([odd(), good()], vec![2], None),
        ([odd(), odd()], vec![], Some("no known label")),
        ([odd(), Reply::clean()], vec![], Some("no known label")),
    ] {
        let (outcome, calls) = converse(replies.into()).await;
        assert_eq!((lines(&outcome), calls.len()), (want_lines, 2));
        assert!(calls[1].prompt.len() <= prompt_budget(4_096) + "\n\n\n\n".len());
        match (outcome.failure, want_failure) {
            (Some(Failure { reason, retry: Retry::Never, .. }), Some(want)) => {
                assert!(reason.contains(want), "{reason}");
            }
            (failure, want) => assert!(failure.is_none() && want.is_none(), "{failure:?} {want:?}"),
        }
    }
}

#[tokio::test]
async fn an_unknown_label_leaves_its_file_unreviewed_and_is_recorded() {
    let (outcome, _) =
        converse(vec![Reply::findings(vec![on_line(2, "dire"), on_line(4, "minor")])]).await;
    assert_eq!(lines(&outcome), [4]);
    assert_eq!(
        outcome.dropped.iter().map(|d| &d.reason).collect::<Vec<_>>(),
        ["unknown label \"dire\""]
    );
    assert_eq!(outcome.failure.unwrap().paths.unwrap(), ["src/cart.py"]);
}

#[tokio::test]
async fn the_error_decides_whether_to_retry() {
    for (reply, retry) in
        [(Reply::status(500, "{}"), Retry::Later), (Reply::status(401, "{}"), Retry::Never)]
    {
        let failure = converse(vec![reply]).await.0.failure.unwrap();
        assert_eq!((failure.retry, failure.paths), (retry, None));
    }
    let (outcome, _) = converse(vec![Reply::status(429, "{}").header("retry-after", 600)]).await;
    assert!(matches!(outcome.failure.unwrap().retry, Retry::Wait { millis: 500_000.. }));
}

#[tokio::test]
async fn failed_calls_are_paid_for() {
    let (outcome, calls) = converse(vec![Reply::only_reasoning("Hm.").usage(10, 5)]).await;
    assert!(outcome.failure.is_some());
    assert_eq!(outcome.usage.output_tokens, 5 * calls.len() as u64);
}

#[tokio::test]
async fn a_smaller_model_reads_every_line_in_parts() {
    // The worker is told the size; or the server states it; or the server only refuses.
    for (name, believed) in [("openai/m", 4_096), ("openai/m", 200_000), ("ollama/m", 200_000)] {
        let server = ModelStandin::builder().context_tokens(4_096).start(default_script);
        let outcome = run_as(name, &server, believed, &large_dossier()).await;
        assert_eq!(outcome.failure, None);
        assert!(outcome.warnings[0].contains("shortened") && outcome.findings.len() > 1);
        let calls = server.calls();
        let answered = &calls[calls.len() - outcome.findings.len()..];
        let read: usize =
            answered.iter().map(|call| call.prompt.matches("|let file_").count()).sum();
        assert_eq!(read, 12 * 50, "{name}");
    }
}

#[tokio::test]
async fn a_part_that_fails_names_its_files_and_spares_the_others() {
    let server = ModelStandin::start(|call| {
        if call.nth == 0 { default_script(call) } else { Reply::status(401, "{}") }
    });
    let outcome = run_as("openai/m", &server, 4_096, &large_dossier()).await;
    let paths = outcome.failure.unwrap().paths.unwrap();
    assert_eq!((outcome.findings.len(), server.calls().len()), (1, 2));
    assert!(paths.contains(&"f9.rs".into()) && !paths.contains(&"f0.rs".into()));
}

#[tokio::test]
async fn what_cannot_fit_fails_after_a_bounded_number_of_calls() {
    for (name, believed) in [("openai/m", 100), ("openai/m", 200_000), ("ollama/m", 200_000)] {
        let server = ModelStandin::builder().context_tokens(100).start(default_script);
        let failure = run_as(name, &server, believed, &large_dossier()).await.failure.unwrap();
        assert!(failure.reason.contains("context") && failure.retry == Retry::Never, "{failure:?}");
        assert!(failure.paths.is_none() && server.calls().len() <= MAX_REFUSALS + 1);
    }
}

#[tokio::test]
async fn an_outcome_too_large_to_carry_keeps_its_worst_findings_and_says_so() {
    let wordy =
        |n| entry(json!({"label": "minor", "title": format!("N{n}"), "body": "\"".repeat(7_000)}));
    let entries = (0..70).map(wordy).chain([on_line(2, "blocker")]).collect();
    let (outcome, _) = converse(vec![Reply::findings(entries)]).await;
    assert!(serde_json::to_vec(&outcome).unwrap().len() < 700 << 10);
    assert_eq!(outcome.findings[0].label, "blocker");
    assert_eq!(outcome.warnings, [outcome.failure.unwrap().reason]);
}

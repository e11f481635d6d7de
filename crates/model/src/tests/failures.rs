//! Replies that are no answer: what is tried again, and what is reported.

use std::net::TcpListener;

use super::*;
use crate::Trouble;
use crate::transport::REPLY_LIMIT;

#[tokio::test]
async fn passing_trouble_gets_three_tries() {
    let overloaded = "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\",\"message\":\"Busy\"}}\n\n";
    let cases = [
        (error(500, "down"), "answered 500 (down)"),
        (error(408, "slow"), "408"),
        (error(409, "lock"), "409"),
        (error(529, "load"), "529"),
        (error(400, "odd").header("x-should-retry", true), "400"),
        (Reply::status(502, "<html>\n<h1>Bad gateway</h1>"), "<html> <h1>Bad gateway"),
        (Reply::status(200, "<html>Sign in</html>"), "Check CONCLAVE_BASE_URL"),
        (Reply::status(200, ""), "before the answer was complete"),
        (Reply::status(200, overloaded), "Busy"),
        (error(200, "inside"), "inside"),
        (Reply::clean().broken(), "before the answer was complete"),
        (Reply::only_reasoning("{\"findings\": []}"), "empty answer"),
        (Reply::only_reasoning("{\"findings\": []}").unstreamed(), "empty answer"),
        (Reply::text(" \n").reasoning("hmm"), "empty answer"),
        (Reply::only_reasoning("hmm").cut_off(), "used up the output limit"),
        (Reply::clean().stop_reason("schema_enforcement_failed"), "schema_enforcement_failed"),
    ];
    for model in PROVIDERS {
        for (reply, words) in cases.clone() {
            let (outcome, calls) = exchange(model, std::slice::from_ref(&reply)).await;
            let ModelError { trouble, message, .. } = outcome.unwrap_err();
            assert_eq!((trouble, calls.len()), (Trouble::Transient, 3), "{message}");
            assert!(message.starts_with(model) && message.contains(words), "{message}");
            assert!(exchange(model, &[reply.clone(), reply, Reply::clean()]).await.0.is_ok());
        }
    }
}

#[tokio::test]
async fn a_stream_that_ends_without_its_last_event_is_no_answer() {
    let cases = [
        (
            "anthropic/m",
            r#"data: {"type":"content_block_delta","delta":{"type":"text_delta","text":"{}"}}"#,
        ),
        ("openai/m", r#"data: {"choices":[{"delta":{"content":"{}"},"finish_reason":null}]}"#),
        ("ollama/m", r#"{"message":{"content":"{}"},"done":false}"#),
    ];
    for (model, event) in cases {
        let error =
            exchange(model, &[Reply::status(200, format!("{event}\n\n"))]).await.0.unwrap_err();
        assert_eq!((error.trouble, error.usage.calls), (Trouble::Transient, 3), "{model}");
    }
}

#[tokio::test]
async fn failed_tries_are_paid_for_and_rejected_ones_are_not() {
    let replies =
        [error(500, "down"), Reply::text("").usage(100, 7), Reply::clean().usage(100, 20)];
    let usage = exchange("openai/m", &replies).await.0.unwrap().usage;
    assert_eq!((usage.calls, usage.input_tokens, usage.output_tokens), (2, 200, 27));
}

#[tokio::test]
async fn what_cannot_succeed_is_tried_once() {
    let refusal = json!({ "choices": [{ "message": { "content": null, "refusal": "No." } }] });
    let cases = [
        ("openai/m", error(401, "who?"), "set CONCLAVE_API_KEY"),
        ("openai/m", error(403, "no"), "403"),
        ("openai/m", error(404, "no such model"), "CONCLAVE_MODEL"),
        ("openai/m", error(429, "insufficient_quota"), "spend limit"),
        ("openai/m", error(500, "no").header("x-should-retry", false), "500"),
        ("openai/m", error(307, "").header("location", "/openai/v1/chat/completions"), "Redirects"),
        ("openai/m", Reply::status(200, refusal), "declined"),
        ("openai/m", Reply::clean().declined(), "declined"),
        ("anthropic/m", Reply::clean().declined(), "declined"),
        ("openai/m", Reply::text("x".repeat(REPLY_LIMIT + 1)), "4 MiB"),
        ("openai/m", Reply::status(200, "x".repeat(REPLY_LIMIT + 1)), "4 MiB"),
    ];
    for (model, reply, words) in cases {
        let (outcome, calls) = exchange(model, &[reply]).await;
        let ModelError { trouble, message, .. } = outcome.unwrap_err();
        assert_eq!((trouble, calls.len()), (Trouble::Permanent, 1), "{message}");
        assert!(message.contains(words), "{message}");
    }
}

#[tokio::test]
async fn a_prompt_that_does_not_fit_is_handed_back_with_the_real_size() {
    for (model, size) in PROVIDERS.into_iter().zip([Some(1000), Some(1000), Some(1000), None]) {
        let standin = ModelStandin::builder().context_tokens(1000).start(|_| Reply::clean());
        let error =
            ask_about(&client(model, &standin), "p", &"x".repeat(5000), &[]).await.unwrap_err();
        assert_eq!(
            (error.trouble, standin.calls().len()),
            (Trouble::ContextExceeded(size), 1),
            "{model}"
        );
    }
    let llama =
        r#"{"code":500,"message":"too big","type":"exceed_context_size_error","n_ctx":4096}"#;
    for body in [format!("error: {llama}\n\n"), format!("data: {{\"error\":{llama}}}\n\n")] {
        let outcome = exchange("openai/m", &[Reply::status(200, body)]).await.0;
        assert_eq!(outcome.unwrap_err().trouble, Trouble::ContextExceeded(Some(4096)));
    }
    let full = Reply::clean().stop_reason("model_context_window_exceeded");
    assert_eq!(
        exchange("anthropic/m", &[full]).await.0.unwrap_err().trouble,
        Trouble::ContextExceeded(None)
    );
}

#[tokio::test]
async fn silent_truncation_is_told_from_a_gateway_s_fixed_usage() {
    // The prompt's bytes, the reported tokens, the declared context, and the size it was cut to.
    let cases = [
        (60_000, 4096, None, Some(4096)),
        (60_000, 2047, None, Some(2048)),
        (60_000, 4096, Some(32_768), None),
        (16_000, 4096, None, None),
        (60_000, 100, None, None),
        (60_000, 1024, None, None),
        (60_000, 2000, None, None),
        (60_000, 4097, None, None),
    ];
    for (bytes, reported, context_tokens, cut_to) in cases {
        let standin = scripted(&[Reply::clean().usage(reported, 5)]);
        let model =
            Model::new(ModelSettings { context_tokens, ..settings("openai/m", &standin) }).unwrap();
        let trouble =
            ask_about(&model, "p", &"x".repeat(bytes), &[]).await.err().map(|error| error.trouble);
        assert_eq!(
            trouble,
            cut_to.map(|size| Trouble::ContextExceeded(Some(size))),
            "{reported} of {bytes}"
        );
    }
}

#[tokio::test]
async fn the_key_opens_every_provider_and_a_wrong_one_is_not_echoed() {
    for model in PROVIDERS {
        let standin = ModelStandin::builder().key("right-key").start(|_| Reply::clean());
        let with = |key: &str| {
            Model::new(ModelSettings { api_key: Some(key.into()), ..settings(model, &standin) })
                .unwrap()
        };
        ask(&with("right-key\n")).await.unwrap();
        let message = ask(&with("wrong-key")).await.unwrap_err().message;
        assert!(message.contains("provided: [hidden]). Check CONCLAVE_API_KEY"), "{message}");
    }
}

#[tokio::test]
async fn a_message_is_one_bounded_line_without_the_url_s_secrets() {
    let standin = scripted(&[error(400, &format!("p@ss\nq-secret \u{1b}[2J{}", "é".repeat(9000)))]);
    let url = standin.openai_url().replace("//", "//me:p%40ss@") + "?key=q-secret";
    let model = Model::new(ModelSettings { base_url: Some(url), ..ModelSettings::new("openai/m") })
        .unwrap();
    let message = ask(&model).await.unwrap_err().message;
    let start = format!("openai/m at {} answered 400 ([hidden] [hidden] [2Jé", standin.url());
    assert!(message.starts_with(&start) && message.chars().count() < 500, "{message}");
    assert_eq!(standin.calls()[0].header("authorization"), Some("Basic bWU6cEBzcw=="));
}

#[tokio::test]
async fn a_server_that_hangs_up_at_once_is_named_without_its_password() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server = std::thread::spawn(move || listener.incoming().take(3).for_each(drop));
    let base_url = Some(format!("http://me:hunter2@{address}/v1"));
    let settings =
        ModelSettings { base_url, first_backoff: Duration::ZERO, ..ModelSettings::new("openai/m") };
    let ModelError { trouble, message, .. } =
        ask(&Model::new(settings).unwrap()).await.unwrap_err();
    assert_eq!(trouble, Trouble::Transient);
    assert!(
        message.contains(&format!("http://{address} could not be reached"))
            && !message.contains("hunter2"),
        "{message}"
    );
    server.join().unwrap();
}

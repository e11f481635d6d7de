//! What is sent, and how a good answer is read and priced.

use conclave_core::job::Usage;
use conclave_standins::default_script;

use super::*;
use crate::frames::{Frame, Frames};

#[tokio::test]
async fn every_provider_answers_without_its_reasoning_streamed_or_not() {
    let reply = Reply::text("año → 二 ok").reasoning("hmm").usage(70, 9);
    for model in PROVIDERS {
        for reply in [reply.clone(), reply.clone().unstreamed(), reply.clone().left_open()] {
            let (answer, calls) = exchange(model, &[reply]).await;
            let Answer { text, cut_off, usage, .. } = answer.unwrap();
            assert_eq!((text.as_str(), cut_off), ("año → 二 ok", false), "{model}");
            assert_eq!(
                (usage.calls, usage.input_tokens, usage.output_tokens),
                (1, 70, 9),
                "{model}"
            );
            assert_eq!((calls[0].review.as_str(), calls[0].pass.as_str()), ("r1", "security"));
            assert_eq!(calls[0].json()["stream"], true);
        }
    }
}

#[tokio::test]
async fn each_provider_gets_its_own_request() {
    let chat = json!([
        { "role": "system", "content": "Answer in JSON." },
        { "role": "user", "content": "The change. Your concern." },
    ]);
    let openai = |limit: &str| {
        json!({
            "model": "m", "messages": chat, limit: 16_000, "stream": true,
            "stream_options": { "include_usage": true },
            "response_format": { "type": "json_schema", "json_schema": { "name": "reply", "strict": true, "schema": schema() } },
        })
    };
    let anthropic = json!({
        "model": "m", "max_tokens": 16_000, "stream": true, "system": "Answer in JSON.",
        "messages": [{ "role": "user", "content": [
            { "type": "text", "text": "The change. ", "cache_control": { "type": "ephemeral" } },
            { "type": "text", "text": "Your concern." },
        ] }],
        "output_config": { "effort": "medium", "format": { "type": "json_schema", "schema": schema() } },
    });
    let ollama = json!({
        "model": "m", "messages": chat, "stream": true, "format": schema(), "truncate": false, "shift": false,
        "options": { "num_ctx": 32_768, "num_predict": 16_000 },
    });
    let bodies = [anthropic, openai("max_tokens"), openai("max_completion_tokens"), ollama];
    for (model, body) in PROVIDERS.into_iter().zip(bodies) {
        assert_eq!(exchange(model, &[Reply::clean()]).await.1[0].json(), body, "{model}");
    }
}

#[tokio::test]
async fn later_turns_an_empty_prefix_and_an_odd_pass_name_keep_the_rules() {
    let turns = [Turn::Model("prose".into()), Turn::User("JSON, please".into())];
    for model in PROVIDERS {
        let standin = scripted(&[Reply::clean()]);
        ask_about(&client(model, &standin), "sécurité\n", "", &turns).await.unwrap();
        assert_eq!(
            standin.calls()[0].prompt,
            "Answer in JSON.\nYour concern.\nprose\nJSON, please"
        );
    }
}

#[tokio::test]
async fn an_answer_at_the_output_limit_is_marked() {
    for model in PROVIDERS {
        assert!(
            exchange(model, &[Reply::text("{\"fin").cut_off()]).await.0.unwrap().cut_off,
            "{model}"
        );
    }
}

#[tokio::test]
async fn the_second_pass_reads_the_shared_prefix_from_the_cache() {
    let standin = scripted(&[Reply::text("12345678")]);
    let model = client("anthropic/claude-haiku-4-5", &standin);
    let shared = "x".repeat(7985);
    let first = ask_about(&model, "security", &shared, &[]).await.unwrap().usage;
    let second = ask_about(&model, "correctness", &shared, &[]).await.unwrap().usage;
    let usage = Usage { calls: 1, input_tokens: 2004, output_tokens: 2, ..Usage::default() };
    assert_eq!(first, Usage { nano_usd: 2000 * 1250 + 4 * 1000 + 2 * 5000, ..usage });
    assert_eq!(
        second,
        Usage { cached_tokens: 2000, nano_usd: 2000 * 100 + 4 * 1000 + 2 * 5000, ..usage }
    );
}

#[tokio::test]
async fn openai_counts_cached_tokens_within_the_prompt() {
    let body = json!({
        "choices": [{ "message": { "content": "ok" } }],
        "usage": { "prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": { "cached_tokens": 600 } },
    });
    let usage = exchange("openai/gpt-4o", &[Reply::status(200, body)]).await.0.unwrap().usage;
    assert_eq!((usage.input_tokens, usage.cached_tokens), (1000, 600));
    assert_eq!(usage.nano_usd, 400 * 2500 + 600 * 1250 + 10 * 10_000);
}

#[tokio::test]
async fn missing_usage_is_estimated_and_only_ollama_is_known_to_be_free() {
    for model in PROVIDERS {
        let usage =
            exchange(model, &[Reply::text("0123456789").without_usage()]).await.0.unwrap().usage;
        assert_eq!((usage.input_tokens, usage.output_tokens), (16, 4), "{model}");
        assert_eq!(usage.cost_usd(), (model == "ollama/m").then_some(0.0));
    }
}

#[tokio::test]
async fn an_answer_is_read_however_a_compatible_server_frames_it() {
    let delta = r#"{"choices":[{"delta":{"content":"ok"}}]}"#;
    let last = r#"{"choices":[{"delta":{"content":"ok"},"finish_reason":"eos"}],"error":null}"#;
    let bodies = [
        format!(": busy\r\n\r\ndata:{delta}\r\n\r\ndata:[DONE]"),
        format!("\u{feff}data: {last}"),
        r#"{"choices":[{"delta":{},"message":{"content":"ok"},"finish_reason":"stop"}]}"#.into(),
        format!("data: {delta}\n\ndata: {}", r#"{"choices":[{"message":{"content":"ok"}}]}"#),
        format!("data: {{\"choices\":[]}}\ndata: {delta}\ndata: [DONE]\n"),
        format!("data: {last}\n\ndata: {{\"choi"),
        "event: x\ndata: {\"choices\":\ndata: [{\"message\":{\"content\":\"ok\"}}]}\n\n".into(),
        format!("\n\n{:#}", json!({ "choices": [{ "message": { "content": "ok" } }] })),
        json!({ "choices": [{ "message": { "content": [{ "type": "thinking" }, { "type": "text", "text": "ok" }] } }] }).to_string(),
    ];
    for body in bodies {
        let (answer, _) = exchange("openai/m", &[Reply::status(200, &body)]).await;
        assert_eq!(answer.map(|answer| answer.text), Ok("ok".into()), "{body}");
    }
}

#[test]
fn frames_do_not_depend_on_where_chunks_end() {
    let body = "event: a\r\ndata: \"año\"\r\n\r\n: ping\n\ndata: [1,\ndata: 2]\n\ndata: [DONE]";
    for size in 1..=body.len() {
        let mut frames = Frames::default();
        let mut found =
            Vec::from_iter(body.as_bytes().chunks(size).flat_map(|chunk| frames.push(chunk)));
        found.extend(frames.finish());
        assert_eq!(
            found,
            [Frame::Document(json!("año")), Frame::Document(json!([1, 2])), Frame::Done]
        );
    }
}

#[tokio::test]
async fn a_finished_stream_leaves_its_connection_for_the_next_call() {
    for model in PROVIDERS {
        let standin = scripted(&[Reply::clean()]);
        let model = client(model, &standin);
        for _ in 0..3 {
            ask(&model).await.unwrap();
        }
        let calls = standin.calls();
        assert!(calls.iter().all(|call| call.peer == calls[0].peer && !call.hung_up), "{model:?}");
    }
}

#[tokio::test]
async fn the_default_script_quotes_the_first_added_line() {
    let standin = ModelStandin::start(default_script);
    let shared = "=== \"a \\\"b\\\".rs\" (Rust, modified)\n 1|old\n+2|\n+3|  new | line\n";
    let text =
        ask_about(&client("openai/m", &standin), "security", shared, &[]).await.unwrap().text;
    let finding = &serde_json::from_str::<Value>(&text).unwrap()["findings"][0];
    assert_eq!(
        [&finding["file"], &finding["line_start"], &finding["quote"]],
        [&json!("a \"b\".rs"), &json!(3), &json!("  new | line")]
    );
}

#[tokio::test]
async fn the_stand_in_reports_a_schema_that_a_provider_would_refuse() {
    let standin = scripted(&[Reply::clean()]);
    let request = Request {
        review: &ReviewId("r1".into()),
        pass: "security",
        system: "",
        shared: "",
        own: "JSON",
        turns: &[],
        schema: &json!({ "type": "object", "properties": {} }),
        tools: &[],
        must_answer: false,
        max_output_tokens: 100,
    };
    client("anthropic/m", &standin).ask(request).await.unwrap_err();
    assert_eq!(
        standin.violations(),
        ["/v1/messages security: an object allows additional properties"]
    );
}

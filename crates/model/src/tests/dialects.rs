//! Requests reworded for a server that refuses part of them.

use std::collections::HashSet;

use conclave_standins::Protocol;

use super::*;
use crate::Trouble;

#[tokio::test]
async fn a_refused_parameter_is_dropped_once_and_for_all_calls() {
    let cases: [(&str, &[&str], usize); 13] = [
        ("openai/m", &["temperature"], 0),
        ("openai/m", &["stream_options"], 1),
        ("openai/m", &["stream"], 1),
        ("openai/m", &["json_schema"], 1),
        ("openai/m", &["response_format"], 2),
        ("openai/m", &["max_tokens"], 1),
        ("azure/m", &["max_completion_tokens"], 1),
        (
            "openai/m",
            &["max_tokens", "max_completion_tokens", "stream_options", "response_format"],
            5,
        ),
        ("anthropic/m", &["effort"], 1),
        ("anthropic/m", &["output_config"], 2),
        ("anthropic/m", &["cache_control", "stream"], 2),
        ("ollama/m", &["format"], 2),
        ("ollama/m", &["shift"], 1),
    ];
    for (model, refused, rejections) in cases {
        let builder =
            refused.iter().fold(ModelStandin::builder(), |builder, name| builder.refuse(name));
        let standin = builder.start(|_| Reply::clean());
        let model = client(model, &standin);
        for _ in 0..2 {
            assert_eq!(ask(&model).await.map(|answer| answer.usage.calls), Ok(1), "{refused:?}");
        }
        let calls = standin.calls();
        assert_eq!(calls.len(), rejections + 2, "{refused:?}");
        assert_eq!(
            HashSet::<_>::from_iter(calls.iter().map(|call| &call.body)).len(),
            rejections + 1
        );
    }
}

#[tokio::test]
async fn a_server_s_own_words_lead_to_the_right_change() {
    let validation = json!({ "detail": [{
        "loc": ["body", "response_format", "type"], "msg": "Input should be 'text'",
        "input": { "stream_options": {}, "max_tokens": 1 },
    }] });
    let by_param = json!({ "error": { "message": "Invalid value.", "param": "response_format" } });
    let cases = [
        (
            "openai/m",
            error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
            "/max_completion_tokens",
            json!(16_000),
        ),
        (
            "azure/m",
            error(
                400,
                "max_tokens is too large: 16000. This model supports at most 4096 completion tokens",
            ),
            "/max_completion_tokens",
            json!(4096),
        ),
        (
            "openai/m",
            error(400, "Invalid max_tokens value, the valid range is [1,8192]"),
            "/max_tokens",
            json!(8192),
        ),
        ("openai/m", error(400, "Error 400: max_tokens is too high"), "/max_tokens", json!(8000)),
        (
            "anthropic/m",
            error(400, "max_tokens: 16000 > 8,192, the maximum for claude-3-5-haiku-20241022"),
            "/max_tokens",
            json!(8192),
        ),
        (
            "anthropic/m",
            error(400, "output_config.format: not supported"),
            "/output_config",
            json!({ "effort": "medium" }),
        ),
        ("openai/m", Reply::status(422, validation), "/response_format/type", json!("json_object")),
        ("openai/m", Reply::status(400, by_param), "/response_format/type", json!("json_object")),
        (
            "openai/m",
            error(500, "1 validation error for response_format"),
            "/response_format/type",
            json!("json_object"),
        ),
        (
            "openai/m",
            error(400, "System role not supported"),
            "/messages/0/content",
            json!("Answer in JSON.\n\nThe change. Your concern."),
        ),
    ];
    for (model, rejection, pointer, expected) in cases {
        let (answer, calls) = exchange(model, &[rejection.clone(), Reply::clean()]).await;
        assert!(answer.is_ok(), "{rejection:?}");
        assert_eq!(calls[1].json().pointer(pointer), Some(&expected), "{rejection:?}");
    }
}

#[tokio::test]
async fn a_refusal_that_no_change_can_meet_is_not_repeated() {
    for words in ["Unsupported parameter: 'temperature'", "upstream said no", "effort is unknown"] {
        let (outcome, calls) = exchange("openai/m", &[error(400, words)]).await;
        assert_eq!((outcome.unwrap_err().trouble, calls.len()), (Trouble::Permanent, 1), "{words}");
    }
}

#[tokio::test]
async fn a_server_that_refuses_everything_never_gets_the_same_request_twice() {
    let words =
        "max_tokens is too large; stream, stream_options, response_format, cache_control, effort";
    for model in PROVIDERS {
        let (outcome, calls) = exchange(model, &[error(400, words)]).await;
        assert_eq!(outcome.unwrap_err().trouble, Trouble::Permanent);
        assert_eq!(HashSet::<_>::from_iter(calls.iter().map(|call| &call.body)).len(), calls.len());
    }
}

#[tokio::test]
async fn rewording_uses_up_no_try() {
    let replies =
        [error(500, "down"), error(400, "stream_options?"), error(500, "down"), Reply::clean()];
    assert!(exchange("openai/m", &replies).await.0.is_ok());
}

#[tokio::test]
async fn calls_that_are_refused_together_learn_the_same_one_thing() {
    let standin = ModelStandin::builder().refuse("json_schema").start(|_| Reply::clean());
    let model = client("openai/m", &standin);
    let (one, other) = tokio::join!(ask(&model), ask(&model));
    assert!(one.is_ok() && other.is_ok());
    ask(&model).await.unwrap();
    assert_eq!(standin.calls().last().unwrap().json()["response_format"]["type"], "json_object");
}

#[tokio::test]
async fn a_gateway_that_knows_only_the_old_anthropic_version_gets_it() {
    let (answer, calls) =
        exchange("anthropic/m", &[error(400, "anthropic-version: not valid"), Reply::clean()])
            .await;
    answer.unwrap();
    let versions = Vec::from_iter(calls.iter().flat_map(|call| call.header("anthropic-version")));
    assert_eq!(versions, ["2026-10-21", "2023-06-01"]);
}

#[tokio::test]
async fn ollama_falls_back_to_v1_for_a_missing_route_but_not_for_a_missing_model() {
    let (answer, calls) =
        exchange("ollama/m", &[Reply::status(404, "404 page not found"), Reply::clean()]).await;
    answer.unwrap();
    assert_eq!(
        (calls[1].protocol, calls[1].path.as_str()),
        (Protocol::OpenAi, "/v1/chat/completions")
    );

    let (outcome, calls) =
        exchange("ollama/m", &[Reply::status(404, json!({ "error": "model 'm' not found" }))])
            .await;
    assert!(outcome.unwrap_err().message.contains("ollama pull"));
    assert_eq!(calls.len(), 1);
}

//! Tool calls: how they are read, and how they go back with their results.

use super::*;
use crate::{ToolCall, ToolUse, Trouble};

fn two_calls() -> Reply {
    Reply::text("Let me look.")
        .reasoning("It may be used elsewhere.")
        .and_tool("read", json!({ "path": "año.rs" }))
        .and_tool("read", json!({ "path": "b.rs" }))
}

fn called(answer: &Answer) -> Vec<(&str, &str)> {
    let calls = answer.tool_use.iter().flat_map(|tool_use| &tool_use.calls);
    calls.map(|call| (call.name.as_str(), call.arguments.as_str())).collect()
}

#[tokio::test]
async fn every_provider_holds_a_conversation_with_tools_streamed_or_not() {
    for name in PROVIDERS {
        for reply in [two_calls(), two_calls().unstreamed()] {
            let standin = scripted(&[reply.clone(), reply, Reply::text("done")]);
            let model = client(name, &standin);
            let mut turns = Vec::new();
            for _ in 0..2 {
                let answer = ask_with_tools(&model, &turns, false).await.unwrap();
                assert_eq!(
                    called(&answer),
                    [("read", r#"{"path":"año.rs"}"#), ("read", r#"{"path":"b.rs"}"#)]
                );
                turns.push(round(answer, "fn a() {}"));
            }
            turns.push(Turn::User("Answer now.".into()));
            let answer = ask_with_tools(&model, &turns, true).await.unwrap();
            assert_eq!((answer.text.as_str(), answer.tool_use), ("done", None));
            assert_eq!(standin.violations(), [""; 0]);

            let calls = standin.calls();
            let allowed = Vec::from_iter(calls.iter().map(|call| call.may_call_tools));
            assert_eq!(allowed, [true, true, false], "{name}");
            assert_eq!(calls[2].tools.is_empty(), name == "ollama/m");
            let results = calls[2].tool_results.iter().map(|result| {
                (result.arguments["path"].as_str().unwrap(), result.text.as_str(), result.is_error)
            });
            let expected = [("año.rs", "fn a() {}", false), ("b.rs", "fn a() {}", true)];
            assert_eq!(Vec::from_iter(results), expected.repeat(2), "{name}");
            assert!(calls[2].prompt.ends_with("Answer now."));
            for said in ["Let me look.", "It may be used elsewhere."] {
                assert_eq!(calls[2].body.matches(said).count(), 2, "{name}");
            }
        }
    }
}

#[tokio::test]
async fn the_reply_s_shape_goes_with_tools_except_where_it_would_rule_them_out() {
    for name in PROVIDERS {
        let standin = scripted(&[Reply::clean()]);
        for must_answer in [false, true] {
            ask_with_tools(&client(name, &standin), &[], must_answer).await.unwrap();
        }
        let calls = standin.calls();
        let shaped = Vec::from_iter(calls.iter().map(|call| call.body.contains("\"summary\"")));
        assert_eq!(shaped, [name != "ollama/m", true]);
    }
}

#[tokio::test]
async fn calls_are_read_however_a_compatible_server_cuts_them_up() {
    let part = |index: Option<u8>, id: &str, name: &str, arguments: Value| json!({ "index": index, "id": id, "function": { "name": name, "arguments": arguments } });
    let (a, b) = (r#"{"path":"a"}"#, r#"{"path":"b"}"#);
    let whole = |index, ids: [&str; 2]| {
        vec![part(index, ids[0], "read", a.into()), part(index, ids[1], "read", b.into())]
    };
    let streams = [
        whole(None, ["", ""]),
        whole(None, ["x", "y"]),
        whole(Some(0), ["x", "y"]),
        whole(Some(0), ["call00001", "call00001"]),
        vec![
            part(Some(0), "", "read", json!({ "path": "a" })),
            part(Some(1), "", "read", json!({ "path": "b" })),
        ],
        vec![
            part(Some(0), "x", "read", a[..4].into()),
            part(Some(1), "y", "read", b[..6].into()),
            part(Some(0), "", "", a[4..].into()),
            part(Some(1), "y", "read", b[6..].into()),
            part(Some(1), "y", "read", "".into()),
        ],
        vec![
            part(None, "x", "read", "{}".into()),
            part(None, "", "", a.into()),
            part(None, "x", "read", "".into()),
            part(None, "", "", b[..3].into()),
            part(None, "", "", b[3..].into()),
        ],
    ];
    for parts in streams {
        let events = parts.iter().map(|part| {
            format!("data: {}\n\n", json!({ "choices": [{ "delta": { "tool_calls": [part] } }] }))
        });
        let body = String::from_iter(events) + "data: [DONE]\n\n";
        let standin = scripted(&[Reply::status(200, &body)]);
        let (model, mut turns) = (client("openai/m", &standin), Vec::new());
        // The stand-in refuses a later round if an id is blank or used twice.
        for _ in 0..3 {
            let answer = ask_with_tools(&model, &turns, false).await.unwrap();
            assert_eq!(called(&answer), [("read", a), ("read", b)], "{body}");
            turns.push(round(answer, "ok"));
        }
    }
}

#[tokio::test]
async fn bad_arguments_reach_the_caller_and_neither_they_nor_a_blank_result_spoil_the_history() {
    let reply = Reply::tool("read", "{\"path\": oops".into()).and_tool("read", "".into());
    for name in PROVIDERS {
        let standin = scripted(&[reply.clone(), Reply::clean()]);
        let model = client(name, &standin);
        let answer = ask_with_tools(&model, &[], false).await.unwrap();
        assert_eq!(called(&answer), [("read", "{\"path\": oops"), ("read", "{}")], "{name}");
        ask_with_tools(&model, &[round(answer, "")], false).await.unwrap();
        assert_eq!(standin.violations(), [""; 0]);
    }
}

#[tokio::test]
async fn a_call_at_the_output_limit_is_left_out() {
    for name in PROVIDERS {
        let standin = scripted(&[two_calls().cut_off(), Reply::tool("read", json!({})).cut_off()]);
        let model = client(name, &standin);
        let answer = ask_with_tools(&model, &[], false).await.unwrap();
        assert_eq!(
            (called(&answer), answer.cut_off),
            (vec![("read", r#"{"path":"año.rs"}"#)], true)
        );
        let error = ask_with_tools(&model, &[round(answer, "ok")], false).await.unwrap_err();
        assert!(error.message.contains("output limit while calling a tool"), "{error}");
    }
}

#[tokio::test]
async fn a_call_that_was_not_allowed_is_never_handed_on() {
    for name in PROVIDERS {
        let standin = scripted(&[two_calls(), Reply::tool("read", json!({}))]);
        let model = client(name, &standin);
        assert_eq!(ask_with_tools(&model, &[], true).await.unwrap().tool_use, None);
        let error = ask_with_tools(&model, &[], true).await.unwrap_err();
        assert!(error.message.contains("called a tool when it had to answer"), "{error}");
    }
}

#[tokio::test]
async fn signed_and_unknown_parts_go_back_as_they_came() {
    let content = json!([
        { "type": "redacted_thinking", "data": "opaque" },
        { "type": "tool_use", "id": "t1", "name": "read", "input": { "z": 1, "a": 2 }, "caller": {} },
    ]);
    let message = json!({
        "role": "assistant", "content": null,
        "reasoning_details": [{ "type": "reasoning.encrypted", "data": "opaque" }],
        "tool_calls": [{
            "id": "t1", "type": "function", "function": { "name": "read", "arguments": "{}" },
            "extra_content": { "google": { "thought_signature": "opaque" } },
        }],
    });
    let cases = [
        ("anthropic/m", json!({ "content": content }), "/messages/1/content", &content),
        ("openai/m", json!({ "choices": [{ "message": message }] }), "/messages/2", &message),
    ];
    for (name, body, pointer, expected) in cases {
        let standin = scripted(&[Reply::status(200, body), Reply::clean()]);
        let model = client(name, &standin);
        let answer = ask_with_tools(&model, &[], false).await.unwrap();
        ask_with_tools(&model, &[round(answer, "ok")], false).await.unwrap();
        assert_eq!(standin.calls()[1].json().pointer(pointer), Some(expected));
    }
}

#[tokio::test]
async fn the_stand_in_reports_lost_thinking_and_a_missing_result() {
    let standin = scripted(&[two_calls()]);
    let model = client("anthropic/m", &standin);
    let answer = ask_with_tools(&model, &[], false).await.unwrap();
    let Turn::Tools(tool_use, results) = round(answer, "ok") else { panic!() };
    let bare = ToolUse { verbatim: Value::Null, ..tool_use.clone() };
    for turn in [Turn::Tools(bare, results.clone()), Turn::Tools(tool_use, results[..1].into())] {
        ask_with_tools(&model, &[turn], false).await.unwrap_err();
    }
    assert_eq!(
        standin.violations(),
        [
            "/v1/messages security: a thinking block was dropped or changed",
            "/v1/messages security: a call is not directly followed by its result"
        ]
    );
}

#[tokio::test]
async fn each_round_reads_the_earlier_ones_from_the_cache() {
    let standin = scripted(&[Reply::tool("read", json!({}))]);
    let model = client("anthropic/m", &standin);
    let (mut turns, mut thousands) = (Vec::new(), Vec::new());
    for _ in 0..7 {
        let answer = ask_with_tools(&model, &turns, false).await.unwrap();
        thousands.push(answer.usage.cached_tokens / 1000);
        turns.push(round(answer, &"x".repeat(8000)));
    }
    assert_eq!(thousands, [0, 0, 2, 4, 6, 8, 10]);
}

#[tokio::test]
async fn tool_turns_count_in_estimates_and_give_a_cut_prompt_away() {
    let call = ToolCall { id: "t1".into(), name: "read".into(), arguments: "{}".into() };
    let result = ToolResult { text: "x".repeat(50_000), is_error: false };
    let turns = [Turn::Tools(ToolUse { calls: vec![call], verbatim: Value::Null }, vec![result])];
    let unmetered = Reply::tool("read", json!({ "path": "y".repeat(500) })).without_usage();
    let standin = scripted(&[unmetered, Reply::clean().usage(4096, 9)]);
    let model = client("openai/m", &standin);
    let usage = ask_with_tools(&model, &turns, false).await.unwrap().usage;
    assert_eq!((usage.input_tokens / 1000, usage.output_tokens / 100), (20, 2));
    let error = ask_with_tools(&model, &turns, false).await.unwrap_err();
    assert_eq!(error.trouble, Trouble::ContextExceeded(Some(4096)));
}

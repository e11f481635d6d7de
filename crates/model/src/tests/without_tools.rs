//! Servers and operators that do not want tools, or some part of them.

use super::*;

fn read() -> Reply {
    Reply::tool("read", json!({ "path": "a.rs" })).reasoning("hmm")
}

#[tokio::test]
async fn a_refusal_of_tools_is_learnt_once() {
    for name in PROVIDERS {
        let builder = ModelStandin::builder();
        for builder in [builder.clone().without_tools(), builder.refuse("tools")] {
            let standin = builder.start(|_| Reply::clean());
            let model = client(name, &standin);
            assert!(model.has_tools());
            for _ in 0..2 {
                ask_with_tools(&model, &[], false).await.unwrap();
            }
            assert!(!model.has_tools());
            let calls = standin.calls();
            assert_eq!(calls.len(), 3, "{name}");
            assert!(calls[2].body.contains("\"summary\""));
        }
    }
}

#[tokio::test]
async fn only_a_refusal_costs_the_tools() {
    let cases = [
        (500, "tools param requires --jinja flag", false),
        (500, "Unsupported param: tools", false),
        (404, "No endpoints found that support tool use", false),
        (422, "Function calling is not enabled for this model", false),
        (500, "Failed to parse tool calls", true),
        (503, "tools are not supported just now", true),
        (500, "Cannot use tools with stream", true),
        (500, "Cannot use custom grammar constraints with tools.", true),
    ];
    for (status, words, has_tools) in cases {
        let standin = scripted(&[error(status, words), Reply::clean()]);
        let model = client("openai/m", &standin);
        ask_with_tools(&model, &[], false).await.unwrap();
        let offered = standin.calls()[1].may_call_tools;
        assert_eq!((model.has_tools(), offered), (has_tools, has_tools), "{words}");
    }
}

#[tokio::test]
async fn a_server_that_takes_tools_or_a_shape_gets_each_in_its_turn() {
    let standin = ModelStandin::start(|call| {
        match (call.tools.is_empty(), call.json()["response_format"].is_null()) {
            (false, false) => error(400, "json mode cannot be combined with tool/function calling"),
            (false, true) => read(),
            (true, _) => Reply::clean(),
        }
    });
    let model = client("openai/m", &standin);
    let answer = ask_with_tools(&model, &[], false).await.unwrap();
    ask_with_tools(&model, &[round(answer, "ok")], true).await.unwrap();
    let calls = standin.calls();
    assert_eq!(
        (calls.len(), &calls[2].json()["response_format"]["type"]),
        (3, &json!("json_schema"))
    );
}

#[tokio::test]
async fn llama_cpp_is_known_to_rule_out_calls_when_it_enforces_a_shape() {
    let standin = ModelStandin::start(|call| {
        let is_shaped = call.json()["response_format"].is_object();
        (if is_shaped { Reply::clean() } else { read() }).header("server", "llama.cpp")
    });
    let model = client("openai/m", &standin);
    let answer = ask_with_tools(&model, &[], false).await.unwrap();
    let answer = ask_with_tools(&model, &[round(answer, "ok")], true).await.unwrap();
    assert!(answer.text.contains("findings"));
    assert_eq!(standin.calls().len(), 3);
}

#[tokio::test]
async fn a_model_that_is_silent_without_a_shape_is_asked_with_one() {
    let standin =
        ModelStandin::start(|call| Reply::text(if call.may_call_tools { "" } else { "{}" }));
    let answer = ask_with_tools(&client("ollama/m", &standin), &[], false).await.unwrap();
    assert_eq!((answer.text.as_str(), answer.usage.calls), ("{}", 2));
    assert_eq!(standin.calls()[1].json()["format"], schema());
}

#[tokio::test]
async fn earlier_rounds_become_plain_text_when_tools_go_in_mid_conversation() {
    for name in PROVIDERS {
        let standin = scripted(&[read(), error(400, "m does not support tools"), Reply::clean()]);
        let model = client(name, &standin);
        let answer = ask_with_tools(&model, &[], false).await.unwrap();
        let turns = [round(answer, "fn a() {}"), Turn::User("Go on.".into())];
        ask_with_tools(&model, &turns, false).await.unwrap();
        assert_eq!(standin.violations(), [""; 0]);
        let last = &standin.calls()[2];
        assert!(last.tools.is_empty() && last.tool_results.is_empty());
        let ending = "I asked for read {\"path\":\"a.rs\"}\nThe result of read {\"path\":\"a.rs\"}:\n\
                      fn a() {}\n\nNo tools can be called now.\n\nGo on.";
        assert!(last.prompt.ends_with(ending), "{}", last.prompt);
    }
}

#[tokio::test]
async fn a_refused_detail_of_a_tool_conversation_leaves_the_tools() {
    let cases = [
        ("Unrecognized request argument supplied: tool_choice", "tool_choice"),
        ("property 'reasoning_content' is unsupported", "reasoning_content"),
        ("Unexpected role 'user' after role 'tool'", r#""},{"role":"user","content":"Go on."#),
    ];
    for (words, part) in cases {
        let standin = scripted(&[read(), error(400, words), Reply::clean()]);
        let model = client("openai/m", &standin);
        let answer = ask_with_tools(&model, &[], false).await.unwrap();
        let turns = [round(answer, "ok"), Turn::User("Go on.".into())];
        ask_with_tools(&model, &turns, true).await.unwrap();
        assert!(model.has_tools() && standin.violations().is_empty(), "{words}");
        let calls = standin.calls();
        assert!(calls[1].body.contains(part));
        let bridged = calls[2].json()["messages"][4]["role"] == "assistant";
        assert!(bridged || !calls[2].body.contains(part), "{words}");
    }
}

#[tokio::test]
async fn tools_that_the_operator_turned_off_are_never_sent() {
    for name in PROVIDERS {
        let standin = scripted(&[Reply::clean()]);
        let model = Model::new(ModelSettings { tools: false, ..settings(name, &standin) }).unwrap();
        assert!(!model.has_tools());
        for must_answer in [false, true] {
            ask_with_tools(&model, &[], must_answer).await.unwrap();
        }
        assert!(standin.calls().iter().all(|call| !call.body.contains("tool")));
    }
}

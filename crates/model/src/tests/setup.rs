//! Settings, URLs and where keys go. Nothing here opens a connection.

use crate::endpoint::Endpoint;
use crate::wire::Protocol;
use crate::{Model, ModelSettings, Price};

fn keyed(model: &str, base_url: &str) -> ModelSettings {
    ModelSettings {
        base_url: Some(base_url.into()),
        anthropic_api_key: Some("anthropic-key".into()),
        openai_api_key: Some("openai-key".into()),
        ..ModelSettings::new(model)
    }
}

/// Each header that holds a key, as `name: value`.
fn key_headers(settings: &ModelSettings) -> Vec<String> {
    let endpoint = Endpoint::new(settings).unwrap();
    let headers = endpoint.sign(&endpoint.headers(false), None);
    let keys = headers.iter().filter(|(name, _)| *name != "anthropic-version");
    keys.map(|(name, value)| format!("{name}: {}", value.to_str().unwrap())).collect()
}

#[test]
fn a_provider_s_key_goes_to_its_own_host_alone() {
    for url in ["", "https://API.anthropic.com:443/v1"] {
        assert_eq!(
            key_headers(&keyed("anthropic/m", url)),
            ["authorization: Bearer anthropic-key"]
        );
    }
    assert_eq!(key_headers(&keyed("openai/m", "")), ["authorization: Bearer openai-key"]);
    let elsewhere = [
        ("anthropic/m", "http://api.anthropic.com"),
        ("anthropic/m", "https://api.anthropic.com:8443"),
        ("anthropic/m", "https://api.anthropic.com.example.test"),
        ("anthropic/m", "https://api.anthropic.com@example.test"),
        ("anthropic/m", "https://api.openai.com"),
        ("openai/m", "https://example.test/api.openai.com/v1"),
        ("openai/m", "http://localhost:8000/v1"),
        ("azure/m", "https://example.test"),
        ("ollama/m", ""),
    ];
    for (model, url) in elsewhere {
        assert_eq!(key_headers(&keyed(model, url)), [""; 0], "{model} at {url}");
    }
}

#[test]
fn the_named_key_goes_in_the_headers_that_the_endpoint_reads() {
    let cases: [(&str, &str, &str, &[&str]); 4] = [
        ("openai/m", "", "k", &["authorization: Bearer k"]),
        ("anthropic/m", "https://example.test", "k", &["x-api-key: k", "authorization: Bearer k"]),
        ("azure/m", "https://example.test", "k", &["api-key: k"]),
        ("azure/m", "https://example.test", "eyJ.a.b", &["authorization: Bearer eyJ.a.b"]),
    ];
    for (model, url, key, headers) in cases {
        assert_eq!(
            key_headers(&ModelSettings { api_key: Some(key.into()), ..keyed(model, url) }),
            headers
        );
    }
}

#[test]
fn a_base_url_is_taken_in_the_forms_that_people_write() {
    let cases = [
        ("anthropic/m", Protocol::Anthropic, "", "/v1/messages"),
        ("anthropic/m", Protocol::Anthropic, "/proxy/v1/", "/proxy/v1/messages"),
        ("openai/a/b", Protocol::OpenAi, "/v1/", "/v1/chat/completions"),
        ("openai/m", Protocol::OpenAi, "/v1/chat/completions?a=b", "/v1/chat/completions?a=b"),
        ("azure/m", Protocol::OpenAi, "/", "/openai/v1/chat/completions"),
        ("azure/m", Protocol::OpenAi, "/openai/v1/", "/openai/v1/chat/completions"),
        (
            "azure/m",
            Protocol::OpenAi,
            "?api-version=1",
            "/openai/deployments/m/chat/completions?api-version=1",
        ),
        (
            "azure/m",
            Protocol::OpenAi,
            "/openai/deployments/d?api-version=1",
            "/openai/deployments/d/chat/completions?api-version=1",
        ),
        ("ollama/m", Protocol::Ollama, "/v1", "/api/chat"),
        ("ollama/m", Protocol::OpenAi, "/api", "/v1/chat/completions"),
    ];
    for (model, protocol, given, route) in cases {
        let endpoint =
            Endpoint::new(&keyed(model, &format!("https://example.test{given}"))).unwrap();
        assert_eq!(endpoint.url(protocol, true).as_str(), format!("https://example.test{route}"));
    }
}

#[test]
fn this_machine_is_known_by_all_its_names() {
    let is_loopback = |host: &str| {
        Endpoint::new(&keyed("openai/m", &format!("http://{host}:1"))).unwrap().is_loopback()
    };
    assert!(
        ["localhost", "llm.localhost", "127.0.0.2", "[::1]", "0.0.0.0"]
            .into_iter()
            .all(is_loopback)
    );
    assert!(!["localhost.example.test", "192.0.2.1"].into_iter().any(is_loopback));
}

#[test]
fn a_setting_that_cannot_work_is_named_and_no_secret_is() {
    let local = || keyed("openai/m", "http://localhost/v1");
    let cases = [
        (ModelSettings::new("gpt-5"), "CONCLAVE_MODEL"),
        (ModelSettings::new("openai/"), "CONCLAVE_MODEL"),
        (ModelSettings::new("http://me:hunter2@localhost"), "CONCLAVE_MODEL"),
        (ModelSettings::new("anthropic/m"), "ANTHROPIC_API_KEY"),
        (
            ModelSettings { openai_api_key: Some(" ".into()), ..ModelSettings::new("openai/m") },
            "OPENAI_API_KEY",
        ),
        (ModelSettings::new("azure/m"), "CONCLAVE_BASE_URL"),
        (keyed("openai/m", "me:hunter2@localhost:8000"), "CONCLAVE_BASE_URL"),
        (ModelSettings { api_key: Some("hunter2\nx".into()), ..local() }, "CONCLAVE_API_KEY"),
        (ModelSettings { context_tokens: Some(0), ..local() }, "CONCLAVE_CONTEXT_TOKENS"),
        (ModelSettings { timeout: Default::default(), ..local() }, "CONCLAVE_MODEL_TIMEOUT"),
    ];
    for (settings, setting) in cases {
        let message = Model::new(settings).unwrap_err().to_string();
        assert!(
            message.starts_with(&format!("{setting} ")) && !message.contains("hunter2"),
            "{message}"
        );
    }
}

#[test]
fn context_and_price_need_no_key() {
    let cases = [
        ("anthropic/claude-opus-5-5", 1_000_000, Some(24.0)),
        ("anthropic/claude-opus-5-20260724", 1_000_000, Some(30.0)),
        ("anthropic/claude-opus-5-9", 200_000, None),
        ("openai/anthropic/claude-haiku-4-5", 200_000, Some(6.0)),
        ("azure/gpt-4o-mini-2024-07-18", 128_000, Some(0.75)),
        ("openai/org/local", 128_000, None),
        ("ollama/gpt-5", 32_768, Some(0.0)),
    ];
    for (model, context, usd) in cases {
        let info = ModelSettings::new(model).info().unwrap();
        assert_eq!(
            (info.context_tokens, info.estimate_usd(1_000_000, 1_000_000)),
            (context, usd),
            "{model}"
        );
    }
}

#[test]
fn the_operator_s_price_and_context_beat_the_table() {
    let price = "3, 15".parse().ok();
    let info =
        ModelSettings { price, context_tokens: Some(9), ..ModelSettings::new("openai/gpt-5") }
            .info()
            .unwrap();
    assert_eq!(
        info.price,
        Some(Price { input: 3.0, output: 15.0, cache_read: 3.0, cache_write: 3.0 })
    );
    assert_eq!(info.context_tokens, 9);
    for nonsense in ["", "3", "3,15,1", "-1,2", "NaN,1", "inf,1", "$3,$15"] {
        assert!(nonsense.parse::<Price>().is_err(), "{nonsense}");
    }
}

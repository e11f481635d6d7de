//! What each kind of server's error means.

use serde_json::{Value, json};

use crate::rejection::{Cause, Rejection};

fn cause(status: u16, body: &Value) -> Cause {
    Rejection::from_body(status, body.to_string().as_bytes()).cause()
}

#[test]
fn an_overflow_is_known_in_each_server_s_words() {
    let cases = [
        (400, "prompt is too long: 210000 tokens > 200000 maximum", Some(200_000)),
        (
            400,
            "input length and `max_tokens` exceed context limit: 190000 + 16000 > 200000",
            Some(200_000),
        ),
        (
            400,
            "This model's maximum context length is 8,192 tokens. However, you requested 9000",
            Some(8192),
        ),
        (
            400,
            "'max_tokens' is too large: 16000. This model's maximum context length is 4096 tokens",
            Some(4096),
        ),
        (
            400,
            "The prompt (length 9000) is longer than the maximum model length of 8192",
            Some(8192),
        ),
        (500, "request (7650 tokens) exceeds the available context size (4096 tokens)", Some(4096)),
        (400, "The model is loaded with context length of only 4096 tokens", Some(4096)),
        (
            400,
            "The input token count (9) exceeds the maximum number of tokens allowed (8).",
            Some(8),
        ),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000", Some(4096)),
        (
            429,
            "Request too large on tokens per min (TPM): Limit 30000, Requested 50000",
            Some(30_000),
        ),
        (400, "Your input exceeds the context window of this model.", None),
        (400, "Input is too long for requested model.", None),
        (413, "Body over the limit 1048576", None),
    ];
    for (status, message, size) in cases {
        let shapes = [
            json!({ "error": { "message": message } }),
            json!([{ "error": { "message": message } }]),
            json!({ "object": "error", "message": message }),
            json!({ "error": message }),
            json!({ "detail": message }),
        ];
        for body in shapes {
            assert_eq!(cause(status, &body), Cause::Overflow(size), "{body}");
        }
    }
}

#[test]
fn a_spend_cap_is_told_from_a_rate_limit_by_its_body() {
    let anthropic = |code| json!({ "type": "rate_limit_error", "message": "Limit.", "details": { "error_code": code } });
    let cases = [
        (anthropic("enforced_spend_limit_reached"), Cause::SpendCap),
        (anthropic("contract_spend_limit_reached"), Cause::SpendCap),
        (anthropic("ramp_limit_exceeded"), Cause::RateLimit),
        (json!({ "type": "insufficient_quota", "message": "Limit." }), Cause::SpendCap),
        (json!({ "code": "credit_balance_exhausted", "message": "Limit." }), Cause::SpendCap),
        (json!({ "code": "project_spend_limit_exceeded", "message": "Limit." }), Cause::SpendCap),
        (
            json!({ "code": "organization_usage_limit_exceeded", "message": "Limit." }),
            Cause::SpendCap,
        ),
        (
            json!({ "message": "Too many tokens, please wait before trying again." }),
            Cause::RateLimit,
        ),
    ];
    for (error, expected) in cases {
        assert_eq!(cause(429, &json!({ "error": error })), expected, "{error}");
    }
}

#[test]
fn an_error_inside_a_200_stands_for_its_own_status() {
    let cases = [
        (json!({ "type": "overloaded_error" }), Cause::Outage),
        (json!({ "type": "rate_limit_error" }), Cause::RateLimit),
        (json!({ "type": "invalid_request_error" }), Cause::Refused),
        (json!({ "code": 429 }), Cause::RateLimit),
        (json!({ "code": "401" }), Cause::Key),
        (json!("the runner died"), Cause::Outage),
    ];
    for (error, expected) in cases {
        assert_eq!(
            Rejection::inside(&json!({ "error": error })).unwrap().cause(),
            expected,
            "{error}"
        );
    }
}

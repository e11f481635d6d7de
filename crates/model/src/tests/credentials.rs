//! Credential commands and the operator's headers.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;

use super::*;
use crate::credential::Token;
use crate::endpoint::Endpoint;
use crate::wire::Outgoing;
use crate::{Admission, CredentialCommand, Denial, Settlement, Steward, Trouble};

/// A script in which `$n` counts its runs.
struct Issuer(TempDir);

impl Issuer {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn command(&self, script: &str, timeout: Duration) -> CredentialCommand {
        let script = format!(r#"echo >> "$0"; n=$(($(wc -l < "$0"))); {script}"#);
        let runs = self.0.path().join("runs").display().to_string();
        CredentialCommand::new(vec!["sh".into(), "-c".into(), script, runs], timeout).unwrap()
    }

    fn model(&self, script: &str, standin: &ModelStandin) -> Model {
        let credential_command = Some(self.command(script, Duration::from_secs(60)));
        Model::new(ModelSettings { credential_command, ..settings("openai/m", standin) }).unwrap()
    }

    fn runs(&self) -> usize {
        std::fs::read(self.0.path().join("runs")).unwrap().len()
    }
}

fn bearers(standin: &ModelStandin) -> Vec<String> {
    standin.calls().iter().map(|call| call.header("authorization").unwrap().into()).collect()
}

#[tokio::test]
async fn calls_at_once_share_one_run() {
    let (issuer, standin) = (Issuer::new(), scripted(&[Reply::clean()]));
    let model = issuer.model("echo token-$n", &standin);
    let (one, two, three) = tokio::join!(ask(&model), ask(&model), ask(&model));
    assert!(one.is_ok() && two.is_ok() && three.is_ok() && ask(&model).await.is_ok());
    assert_eq!((issuer.runs(), bearers(&standin)), (1, vec!["Bearer token-1".to_owned(); 4]));
}

#[tokio::test]
async fn a_token_at_its_end_is_replaced() {
    let (issuer, standin) = (Issuer::new(), scripted(&[Reply::clean()]));
    let script = r#"echo "{\"access_token\": \"token-$n\", \"expires_in\": $(((n - 1) * 3600))}""#;
    let model = issuer.model(script, &standin);
    for _ in 0..3 {
        ask(&model).await.unwrap();
    }
    assert_eq!(bearers(&standin), ["Bearer token-1", "Bearer token-2", "Bearer token-2"]);
}

#[tokio::test]
async fn a_token_is_fetched_before_a_calls_turn_and_again_if_the_wait_outlasts_it() {
    /// Holds a call until a token of one second has expired.
    struct Slow(Arc<Issuer>);
    struct Nothing;
    #[async_trait]
    impl Steward for Slow {
        async fn admit(&self, _: &mut crate::Call<'_>) -> Result<Box<dyn Admission>, Denial> {
            assert_eq!(self.0.runs(), 1);
            tokio::time::sleep(Duration::from_millis(1_050)).await;
            Ok(Box::new(Nothing))
        }
    }
    #[async_trait]
    impl Admission for Nothing {
        async fn settle(self: Box<Self>, _: Settlement) {}
    }
    for (life, bearer) in [(3_600, "Bearer token-1"), (1, "Bearer token-2")] {
        let (issuer, standin) = (Arc::new(Issuer::new()), scripted(&[Reply::clean()]));
        let script = format!(r#"echo "{{\"token\": \"token-$n\", \"expires_in\": {life}}}""#);
        ask(&issuer.model(&script, &standin).stewarded(Arc::new(Slow(issuer)))).await.unwrap();
        assert_eq!(bearers(&standin), [bearer]);
    }
}

#[test]
fn a_token_is_renewed_before_it_expires() {
    let now: Timestamp = "2030-01-01T00:00:00Z".parse().unwrap();
    let kept = |output: &str| {
        Token::read(output.as_bytes(), now).map(|token| token.renew_at.duration_since(now))
    };
    for (output, seconds) in [
        ("abc\r\n", 300),
        (r#"{"token": "abc"}"#, 300),
        (r#"{"access_token": "abc", "expires_in": 3600}"#, 3300),
        (r#"{"token": "abc", "expires_in": "60"}"#, 30),
        (r#"{"token": "abc", "expires_at": "2030-01-01T02:00:00+01:00"}"#, 3300),
        (r#"{"accessToken": "abc", "expires_on": 1893459600}"#, 3300),
    ] {
        assert_eq!(kept(output), Ok(SignedDuration::from_secs(seconds)), "{output}");
    }
    let absurd = r#"{"token": "a", "expires_in": 1e300}"#;
    for output in
        ["", "log in first", "a\nb", "{", "{}", r#"{"token": "a", "expiry": "x"}"#, absurd]
    {
        assert!(kept(output).is_err(), "{output}");
    }
}

#[tokio::test]
async fn a_refused_token_is_replaced_once_and_never_quoted() {
    let issuer = Issuer::new();
    let standin = ModelStandin::builder().key("token-2").start(|_| Reply::clean());
    ask(&issuer.model("echo token-$n", &standin)).await.unwrap();
    assert_eq!(issuer.runs(), 2);

    let error = ask(&issuer.model("echo token-$n", &standin)).await.unwrap_err();
    assert_eq!((error.trouble, issuer.runs()), (Trouble::Permanent, 4));
    assert!(error.message.contains("[hidden]") && !error.message.contains("token-"), "{error}");
}

#[tokio::test]
async fn a_command_that_fails_sends_nothing_and_is_not_quoted() {
    let standin = scripted(&[Reply::clean()]);
    for (script, millis, cause) in [
        ("echo hush; echo hush >&2; exit 3", 60_000, "exit status: 3"),
        ("echo hush hush", 60_000, "one token"),
        ("exec yes hush", 60_000, "over 64 KiB"),
        ("exec sleep 60", 20, "did not end"),
    ] {
        let issuer = Issuer::new();
        let credential_command = Some(issuer.command(script, Duration::from_millis(millis)));
        let settings = ModelSettings { credential_command, ..settings("openai/m", &standin) };
        let ModelError { trouble, message, .. } =
            ask(&Model::new(settings).unwrap()).await.unwrap_err();
        assert_eq!(trouble, Trouble::Transient);
        assert!(message.contains(cause) && !message.contains("hush"), "{message}");
    }
    assert!(standin.calls().is_empty());
}

#[tokio::test]
async fn a_command_has_nothing_to_do_with_the_working_directory() {
    let (issuer, standin) = (Issuer::new(), scripted(&[Reply::clean()]));
    ask(&issuer.model("pwd", &standin)).await.unwrap();
    assert_eq!(bearers(&standin), ["Bearer /"]);
    for program in ["./token", "bin/token", "no-such-program", ""] {
        assert!(CredentialCommand::new(vec![program.into()], Duration::MAX).is_err());
    }
}

#[tokio::test]
async fn the_operators_headers_are_sent_and_never_quoted() {
    let standin = scripted(&[error(403, "team-secret may not")]);
    let settings = ModelSettings {
        api_key: Some("key".into()),
        key_header: Some("X-Api-Key".into()),
        headers: vec![("X-Team".into(), "Bearer team-secret".into())],
        ..settings("anthropic/m", &standin)
    };
    let error = ask(&Model::new(settings).unwrap()).await.unwrap_err();
    assert!(error.message.contains("[hidden] may not"), "{error}");
    let [call] = standin.calls().try_into().unwrap();
    assert_eq!(
        ["x-team", "x-api-key", "authorization"].map(|name| call.header(name)),
        [Some("Bearer team-secret"), Some("key"), None]
    );
}

#[test]
fn a_header_that_cannot_be_sent_is_refused_without_its_value() {
    for given in [
        &[("hush hush", "x")][..],
        &[("Host", "hush")],
        &[("X-A", "hush\r\nX-B: 1")],
        &[("X-A", " ")],
        &[("X-A", "hush"), ("x-a", "hush")],
    ] {
        let headers = given.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect();
        let error = Model::new(ModelSettings { headers, ..ModelSettings::new("ollama/m") });
        let error = error.unwrap_err().to_string();
        assert!(error.starts_with("CONCLAVE_HEADERS") && !error.contains("hush"), "{error}");
    }
}

#[test]
fn vertex_gets_the_model_in_the_path_and_the_version_in_the_body() {
    let base = "https://example.test/v1/projects/p/locations/global/publishers/anthropic/models";
    let endpoint = Endpoint::new(&ModelSettings {
        base_url: Some(format!("{base}/")),
        api_key: Some("key".into()),
        ..ModelSettings::new("anthropic/m@20250101")
    })
    .unwrap();
    let request = Request {
        review: &ReviewId("r1".into()),
        pass: "security",
        system: "",
        shared: "The change.",
        own: "",
        turns: &[],
        schema: &schema(),
        tools: &[],
        must_answer: false,
        max_output_tokens: 1_000,
    };
    let Outgoing { url, headers, body, .. } =
        Outgoing::new(&endpoint, 200_000, Default::default(), &request);
    assert_eq!(url.as_str(), format!("{base}/m@20250101:streamRawPredict"));
    assert_eq!(
        (body.get("model"), &body["anthropic_version"]),
        (None, &json!("vertex-2023-10-16"))
    );
    let headers = endpoint.sign(&headers, None);
    assert_eq!(headers["authorization"], "Bearer key");
    assert!(!headers.contains_key("x-api-key") && !headers.contains_key("anthropic-version"));
}

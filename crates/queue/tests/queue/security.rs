//! TLS, credentials, and settings that are wrong.

use conclave_queue::{Nats, NatsSettings, Queue};
use conclave_standins::{Certificates, NatsServer, free_port};

use crate::support::{complains, connect, ready, settings, take, ticket};

async fn carries_a_ticket(settings: NatsSettings) {
    let queue = ready(settings).await;
    queue.publish_tickets(vec![ticket(0)]).await.expect("published");
    assert_eq!(take(&mut queue.tickets()).await, ticket(0));
}

fn as_user(server: &NatsServer, login: &str) -> NatsSettings {
    settings(&server.url().replace("//", &format!("//{login}@")))
}

#[tokio::test]
async fn tls_needs_the_right_password_and_the_right_authority() {
    let (certificates, others) = (Certificates::new(), Certificates::new());
    let server = NatsServer::start_secured(&certificates, "fleet", "p@ss,w/rd");
    let trusting =
        |ca: &Certificates, login| NatsSettings { ca: Some(ca.ca()), ..as_user(&server, login) };
    carries_a_ticket(trusting(&certificates, "fleet:p%40ss%2Cw%2Frd")).await;
    complains(&connect(trusting(&certificates, "fleet:wrong")).await, "refuses the credentials")
        .await;
    complains(&connect(trusting(&others, "fleet:p%40ss%2Cw%2Frd")).await, "CONCLAVE_NATS_CA").await;
}

#[tokio::test]
async fn a_client_certificate_is_presented() {
    let files = Certificates::new();
    let (ca, certificate, key) = (files.ca(), files.certificate(), files.key());
    let server = NatsServer::start_with(&format!(
        "tls {{ ca_file: {ca:?}, cert_file: {certificate:?}, key_file: {key:?}, verify: true }}"
    ));
    let (ca, certificate, key) = (Some(ca), Some(certificate), Some(key));
    let without = connect(NatsSettings { ca: ca.clone(), ..settings(&server.url()) }).await;
    complains(&without, "CONCLAVE_NATS_CERT").await;
    carries_a_ticket(NatsSettings { ca, certificate, key, ..settings(&server.url()) }).await;
}

#[tokio::test]
async fn a_token_goes_in_the_url() {
    let server = NatsServer::start_with("authorization { token: opensesame }");
    carries_a_ticket(as_user(&server, "opensesame")).await;
}

#[tokio::test]
async fn a_user_who_may_not_reach_jetstream_is_told_what_to_allow() {
    let server = NatsServer::start_with(
        r#"authorization { users: [
            { user: narrow, password: a, permissions: { publish: "conclave.>" } }
            { user: enough, password: a, permissions: {
                publish: ["conclave.>", "$JS.API.>", "$JS.ACK.>", "_INBOX.>"], subscribe: ["conclave.>", "_INBOX.>"]
            } }
        ] }"#,
    );
    complains(&connect(as_user(&server, "narrow:a")).await, "$JS.API.>").await;
    carries_a_ticket(as_user(&server, "enough:a")).await;
}

#[tokio::test]
async fn a_wrong_setting_is_named_and_no_secret_is_shown() {
    let (files, others) = (Certificates::new(), Certificates::new());
    let host = format!("127.0.0.1:{}", free_port());
    let url = |url: &str| settings(&url.replace("HOST", &host));
    let sound = || url("nats://user:hunter2@HOST");
    let client = |certificate, key| NatsSettings { certificate, key, ..sound() };
    let cases = [
        (url(" , "), "CONCLAVE_NATS_URL"),
        (url("http://user:hunter2@HOST"), "CONCLAVE_NATS_URL"),
        (url("nats://user:hunter2"), "CONCLAVE_NATS_URL"),
        (url("nats://user:1/hunter2@HOST"), "percent-encode"),
        (url("nats://a:hunter2@HOST,nats://b:hunter2@HOST"), "the same user"),
        (
            NatsSettings { credentials: Some("hunter2".into()), ..sound() },
            "CONCLAVE_NATS_CREDENTIALS",
        ),
        (NatsSettings { ca: Some(files.ca().join("absent")), ..sound() }, "CONCLAVE_NATS_CA"),
        (NatsSettings { ca: Some(files.key()), ..sound() }, "no PEM certificate"),
        (client(Some(files.certificate()), None), "set both"),
        (client(Some(files.key()), Some(files.key())), "CONCLAVE_NATS_CERT"),
        (client(Some(files.certificate()), Some("hunter2".into())), "CONCLAVE_NATS_KEY"),
        (client(Some(files.certificate()), Some(others.key())), "does not suit"),
        (NatsSettings { replicas: Some(0), ..sound() }, "1 to 5"),
    ];
    for (settings, words) in cases {
        let error = Nats::connect(settings).await.err().expect(words).to_string();
        assert!(error.contains(words) && !error.contains("hunter2"), "{error}");
    }
}

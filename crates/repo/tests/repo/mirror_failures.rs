//! Servers that refuse, redirect, fail or stall, and requests that cannot be met.

use std::fs;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use conclave_core::change::Limits;
use conclave_repo::{Credentials, Remote};
use conclave_standins::GitServer;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::forge::{Forge, pull_request, range};

const DEADLINE: Duration = Duration::from_secs(60);
const TOKEN: &str = "correct-horse-battery";

fn credentials(password: &str) -> Credentials {
    Credentials { user: "bot".to_owned(), password: password.into() }
}

fn shows_token(text: &str) -> bool {
    text.contains(TOKEN) || text.contains(&BASE64_STANDARD.encode(format!("bot:{TOKEN}")))
}

async fn listen() -> (TcpListener, Remote) {
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let url = format!("http://{}/acme/shop", listener.local_addr().expect("an address"));
    (listener, Remote::parse(&url).expect("a valid URL"))
}

#[tokio::test]
async fn a_request_that_cannot_be_met_says_why_and_costs_the_mirror_nothing() {
    let forge = Forge::start();
    let blob = forge.repo.git(&["rev-parse", "main:a.txt"]);
    forge.repo.git(&["switch", "--orphan", "apart"]);
    forge.repo.commit("Start again");
    forge.load(&forge.ids()).await;
    let cases = [
        (range("main", "corrupt"), "no such branch"),
        (range("main", &forge.head[..12]), "give ids in full"),
        (range("main", &"1".repeat(40)), "no such branch"),
        (range("main", blob.trim()), "is not a commit"),
        (range("main", "apart"), "no merge base"),
        (range("--all", "feature"), "is not a branch"),
        (pull_request(None), "no such branch"),
        (pull_request(Some(&"1".repeat(40))), "no such branch"),
        (pull_request(Some("feature")), "full commit id"),
    ];
    for (wanted, cause) in cases {
        let error = forge.try_load(&wanted).await.unwrap_err();
        assert!(error.to_string().contains(cause) && !error.is_transient(), "{wanted:?}: {error}");
    }
    forge.server.set_unavailable(true);
    forge.load(&forge.ids()).await;
}

#[tokio::test]
async fn a_missing_repository_leaves_nothing_behind() {
    let forge = Forge::start();
    let remote = forge.remote("acme/none");
    let outcome = forge.mirrors().load(&remote, None, &forge.ids(), &Limits::default()).await;
    let error = outcome.unwrap_err();
    assert!(error.to_string().contains("no such repository") && !error.is_transient(), "{error}");
    assert_eq!(fs::read_dir(forge.cache()).unwrap().count(), 0);
}

#[tokio::test]
async fn a_shallow_clone_on_the_server_is_named_as_the_cause() {
    let forge = Forge::start();
    fs::write(forge.repo.path().join(".git/shallow"), format!("{}\n", forge.base)).unwrap();
    let error = forge.try_load(&range("main", "feature")).await.unwrap_err();
    assert!(error.to_string().contains("shallow clone") && !error.is_transient(), "{error}");
}

#[tokio::test]
async fn an_outage_is_transient() {
    let forge = Forge::start();
    forge.server.set_unavailable(true);
    assert!(forge.try_load(&forge.ids()).await.unwrap_err().is_transient());
    forge.server.set_unavailable(false);
    assert_eq!(forge.load(&forge.ids()).await.change.files.len(), 1);
}

#[tokio::test]
async fn only_the_right_password_works_and_it_is_nowhere_on_disk() {
    let forge = Forge::start();
    forge.server.require_password(TOKEN);
    let (mirrors, remote, wanted) = (forge.mirrors(), forge.remote("acme/shop"), forge.ids());
    let load = async |given: Option<Credentials>| {
        mirrors.load(&remote, given.as_ref(), &wanted, &Limits::default()).await
    };
    for given in [None, Some(credentials("wrong"))] {
        let error = load(given).await.unwrap_err();
        assert!(error.to_string().contains("refused access") && !error.is_transient(), "{error}");
    }
    load(Some(credentials(TOKEN))).await.unwrap();
    assert!(!shows_token(&format!("{:?}", credentials(TOKEN))));
    for file in forge.cached("") {
        assert!(!shows_token(&String::from_utf8_lossy(&fs::read(&file).unwrap())), "{file:?}");
    }
}

#[tokio::test]
async fn a_token_that_the_server_repeats_is_masked() {
    let (forge, (listener, remote)) = (Forge::start(), listen().await);
    tokio::spawn(async move {
        let complaint = format!("ERR {TOKEN} has expired\n");
        let body = format!("{:04x}{complaint}", complaint.len() + 4);
        let kind = "Content-Type: application/x-git-upload-pack-advertisement";
        let answer = format!("HTTP/1.0 200 OK\r\n{kind}\r\n\r\n{body}");
        while let Ok((mut socket, _)) = listener.accept().await {
            socket.write_all(answer.as_bytes()).await.unwrap();
            socket.shutdown().await.unwrap();
            socket.read_to_end(&mut Vec::new()).await.ok();
        }
    });
    let (given, limits) = (credentials(TOKEN), Limits::default());
    let error =
        forge.mirrors().load(&remote, Some(&given), &forge.ids(), &limits).await.unwrap_err();
    assert!(error.to_string().contains("has expired"), "{error}");
    assert!(!shows_token(&format!("{error} {error:?}")));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let forge = Forge::start();
    let elsewhere = GitServer::start(&forge.served(""));
    forge.server.redirect_to(&elsewhere.url());
    let error = forge.try_load(&forge.ids()).await.unwrap_err();
    assert!(error.to_string().contains("redirects") && !error.is_transient(), "{error}");
    assert_eq!(elsewhere.requests(), 0);
}

#[tokio::test]
async fn a_stalled_fetch_is_given_up_as_transient() {
    let (forge, (_listener, remote)) = (Forge::start(), listen().await);
    let mirrors = forge.mirrors().with_patience(Duration::from_millis(50));
    let error = mirrors.load(&remote, None, &forge.ids(), &Limits::default()).await.unwrap_err();
    assert!(error.to_string().contains("no progress") && error.is_transient(), "{error}");
}

#[tokio::test]
async fn dropping_a_load_ends_the_helper_that_holds_the_connection() {
    let (forge, (listener, remote)) = (Forge::start(), listen().await);
    let (mirrors, wanted, limits) = (forge.mirrors(), forge.ids(), Limits::default());
    let mut socket = tokio::select! {
        outcome = mirrors.load(&remote, None, &wanted, &limits) => panic!("{outcome:?}"),
        accepted = listener.accept() => accepted.unwrap().0,
    };
    let closed = tokio::time::timeout(DEADLINE, socket.read_to_end(&mut Vec::new())).await;
    assert!(closed.is_ok());
}

//! What a proxy, a moved repository or a wrong address may answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Redirect;
use axum::routing::any;
use conclave_core::pull_request::{ForgeKind, PullRequestId};
use conclave_core::time::Time;
use conclave_forge::{Forge, ForgeError, Forges, Github, GithubAuth, Hunks};

use crate::assert_fails;
use crate::stage::{Recorder, draft, github, repo};

pub(crate) async fn serve(router: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

fn at(url: &str) -> (Github, PullRequestId, Arc<Recorder>) {
    let (id, pacer) =
        (PullRequestId { repo: repo(ForgeKind::Github, "acme/shop"), number: 1 }, Arc::default());
    (github(url, GithubAuth::Token("hunter2".into()), &pacer).unwrap(), id, pacer)
}

#[tokio::test]
async fn only_a_read_follows_a_redirect_and_only_on_the_same_host() {
    static STRAYS: AtomicU32 = AtomicU32::new(0);
    let elsewhere =
        serve(Router::new().fallback(async || _ = STRAYS.fetch_add(1, Ordering::Relaxed))).await;
    let link = format!("<{elsewhere}/page>; rel=\"next\"");
    let pages = async move |uri: axum::http::Uri| match uri.query() {
        Some("per_page=100&page=1") => ([("link", link)], "[{}]"),
        _ => ([("link", String::new())], "[{}, {}]"),
    };
    let router = Router::new()
        .route("/repos/acme/shop/pulls/1", any(async move || Redirect::permanent(&elsewhere)))
        .route(
            "/repos/acme/shop/pulls/2",
            any(async || Redirect::permanent("/repos/acme/shop/pulls/2")),
        )
        .route("/repos/acme/shop/pulls/1/reviews/1/comments", any(pages))
        .route("/repositories/5", any(async || "[]"))
        .fallback(async || Redirect::permanent("/repositories/5"));
    let (forge, id, _) = at(&serve(router).await);
    assert_eq!(forge.hunks(&id).await, Ok(Hunks::new()));
    assert_eq!(forge.count_comments(&id, 1).await, Ok(3));
    assert_eq!(forge.issue(&id.repo, 2).await, Ok(None));
    assert_fails!(forge.create_pending(&id, "head", &draft()).await, NotFound, "moved");
    assert_fails!(forge.pull_request(&id).await, NotFound, "moved");
    assert_fails!(forge.pull_request(&PullRequestId { number: 2, ..id }).await, NotFound, "moved");
    assert_eq!(STRAYS.load(Ordering::Relaxed), 0);
}

#[tokio::test]
async fn the_last_call_of_the_quota_succeeds_and_closes_the_lane() {
    let reset = Time::now().0 / 1000 + 600;
    let headers =
        [("x-ratelimit-remaining", "0".to_owned()), ("x-ratelimit-reset", reset.to_string())];
    let (forge, id, pacer) =
        at(&serve(Router::new().fallback(async move || (headers, "[]"))).await);
    assert_eq!(forge.hunks(&id).await, Ok(Hunks::new()));
    assert_eq!(
        forge.hunks(&id).await,
        Err(ForgeError::Limited { until: Time(0) + Duration::from_secs(reset.cast_unsigned()) })
    );
    assert!(!pacer.closed.lock().unwrap()[0].0.contains("hunter2"));
}

#[tokio::test]
async fn an_error_is_one_short_line_without_the_token() {
    let echo = async |headers: HeaderMap| {
        (StatusCode::BAD_REQUEST, format!("\x1b[2J{headers:?}\n").repeat(1000))
    };
    let (forge, id, _) = at(&serve(Router::new().fallback(echo)).await);
    let error = forge.pull_request(&id).await.unwrap_err().to_string();
    assert!(
        error.len() < 500 && error.contains("[token]") && !error.contains(['\n', '\x1b']),
        "{error}"
    );
}

#[tokio::test]
async fn what_is_not_the_api_is_an_unclear_answer() {
    let router = Router::new()
        .route("/repos/acme/shop/pulls/1/files", any(async || Body::from(vec![b' '; 65 << 20])))
        .fallback(async || "<html>Sign in</html>");
    let (forge, id, _) = at(&serve(router).await);
    assert_fails!(forge.pull_request(&id).await, Unclear, "CONCLAVE_GITHUB_URL");
    assert_fails!(forge.hunks(&id).await, Unclear, "more than 64 MiB");
    let (forge, id, _) = at(&format!("http://127.0.0.1:{}", conclave_standins::free_port()));
    assert_fails!(forge.pull_request(&id).await, Unclear, "refused");
}

#[test]
fn a_forge_serves_only_its_own_addresses() {
    let forges = Forges(vec![Arc::new(at("https://git.test/hub/api/v3").0)]);
    for (url, name) in [
        ("https://GIT.test:443/hub/Acme/Shop.git/", Some("acme/shop")),
        ("https://git.test/hub/acme", None),
        ("https://git.test/hub/acme/shop/more", None),
        ("https://git.test/hubris/acme/shop", None),
        ("http://git.test/hub/acme/shop", None),
        ("https://git.test@other.test/hub/acme/shop", None),
    ] {
        assert_eq!(forges.serving(url).map(|served| served.1).as_deref(), name, "{url}");
    }
    assert!(forges.get(ForgeKind::Github).is_some() && forges.get(ForgeKind::Gitea).is_none());
}

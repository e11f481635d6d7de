//! The OSV client against a local server.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};

use super::*;

async fn look_up(server: Router, patience: Duration) -> Advisories {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let osv = Osv::new(&format!("http://{}/", listener.local_addr().unwrap())).unwrap();
    tokio::spawn(async { axum::serve(listener, server).await });
    let added = ["safe", "risky"].map(|name| Dependency {
        ecosystem: Ecosystem::Npm,
        name: name.into(),
        version: Some("1.0.0".into()),
        file: "package.json".into(),
        line: Some(3),
    });
    Osv { patience, ..osv }.look_up(&Change::default(), &added).await
}

#[tokio::test]
async fn advisories_from_every_page_become_one_finding() {
    let batch = |Json(body): Json<Value>| async move {
        let result = |query: &Value| match (
            query["package"]["name"].as_str(),
            query["page_token"].as_str(),
        ) {
            (Some("safe"), _) => json!({}),
            (_, None) => {
                json!({ "vulns": [{ "id": "ALIAS" }, { "id": "GONE" }], "next_page_token": "2" })
            }
            (_, Some(_)) => json!({ "vulns": [{ "id": "REAL" }] }),
        };
        Json(json!({ "results": items(&body["queries"]).map(result).collect::<Vec<_>>() }))
    };
    let record = |Path(id): Path<String>| async move {
        Json(match id.as_str() {
            "REAL" => {
                json!({ "summary": "Overflow", "aliases": ["ALIAS"], "database_specific": { "severity": "HIGH" } })
            }
            "GONE" => json!({ "withdrawn": "2024-01-01T00:00:00Z" }),
            _ => json!({}),
        })
    };
    let server =
        Router::new().route("/v1/querybatch", post(batch)).route("/v1/vulns/{id}", get(record));
    let Advisories { findings, lines, warnings } = look_up(server, Duration::from_secs(60)).await;
    assert_eq!(lines, ["risky 1.0.0 (npm) in package.json:3: REAL (high): Overflow"]);
    assert_eq!((findings.len(), findings[0].severity, warnings), (1, Severity::CRITICAL, vec![]));
}

#[tokio::test]
async fn an_outage_is_a_warning() {
    let cases = [
        (post(async || StatusCode::SERVICE_UNAVAILABLE), 60_000, "503"),
        (post(async || "<html>"), 60_000, "could not be read"),
        (post(async || r#"{"results":[]}"#), 60_000, "0 results for 2"),
        (post(std::future::pending::<()>), 20, "in time"),
    ];
    for (answer, patience, cause) in cases {
        let found =
            look_up(Router::new().route("/v1/querybatch", answer), Duration::from_millis(patience))
                .await;
        assert!(found.findings.is_empty() && found.warnings[0].contains(cause), "{found:?}");
    }
}

//! Hands findings to whatever fixes them: a signed webhook, or a workflow on GitHub.

use std::sync::Arc;

use conclave_core::profile::Layout;
use conclave_core::pull_request::{ForgeKind, Repo};
use conclave_core::report::Report;
use conclave_core::text::first_chars;
use conclave_core::time::Time;
use conclave_forge::{DISPATCH_BYTES, Forge};
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use sha2::Sha256;

use super::Endpoint;
use super::delivery::Undelivered;
use super::news::News;
use crate::render;

/// What each text of a finding is cut to, where a dispatch is too large.
const SHORT_CHARS: usize = 1000;

pub struct FixLoop {
    pub receiver: Receiver,
    /// The most hand-offs between two clean reviews.
    pub rounds: u32,
    /// Warnings are handed off as well as blockers.
    pub warnings: bool,
}

pub enum Receiver {
    Webhook {
        endpoint: Endpoint,
        secret: SecretString,
    },
    Dispatch {
        github: Option<Arc<dyn Forge>>,
        event: String,
        /// In place of the pull request's own.
        repository: Option<String>,
    },
}

impl FixLoop {
    pub(super) async fn send(&self, news: &News, id: &str, round: u32) -> Result<(), Undelivered> {
        let payload = payload(news, id, round, self.warnings);
        let refused = |why: &str| Undelivered::Refused(why.into());
        match &self.receiver {
            Receiver::Webhook { endpoint, secret } => {
                let body = payload.to_string();
                let signature = signature(secret.expose_secret(), &body);
                let sent = endpoint.post(body, |request| {
                    request
                        .header("x-conclave-id", id)
                        .header("x-conclave-timestamp", Time::now().0 / 1000)
                        .header("x-conclave-signature-256", signature)
                });
                sent.await.map(drop)
            }
            Receiver::Dispatch { github, event, repository } => {
                let github = github.as_ref().ok_or_else(|| {
                    refused("a dispatch needs a GitHub App, or CONCLAVE_GITHUB_TOKEN")
                })?;
                let forge = ForgeKind::Github;
                let named = repository.clone().map(|name| Repo { forge, name, installation: None });
                let own = news.destination.as_ref().map(|to| to.id.repo.clone());
                let repo = named.or(own.filter(|repo| repo.forge == forge)).ok_or_else(|| {
                    refused("the review is of no pull request on GitHub: set CONCLAVE_FIX_LOOP_REPOSITORY")
                })?;
                Ok(github.dispatch(&repo, event, within(DISPATCH_BYTES, payload)).await?)
            }
        }
    }
}

/// It has ten properties, which is all that a dispatch allows.
pub(super) fn payload(news: &News, id: &str, round: u32, warnings: bool) -> Value {
    let findings = news.serious(warnings).cloned().collect();
    // Whatever the profile's own artifact is, a fix loop reads one shape.
    let listed = Report { findings, layout: Layout::Table, ..news.report.clone() };
    let pull_request = news.destination.as_ref();
    json!({
        "id": id,
        "review": news.report.id,
        "repository": Some(&news.repository).filter(|name| !name.is_empty()),
        "pull_request": pull_request.map(|to| json!({ "number": to.id.number, "url": to.url })),
        "base": news.report.change.base,
        "head": news.report.change.head,
        "contract": news.contract(),
        "round": round,
        "findings": render::native(&listed),
        "omitted": 0,
    })
}

/// Cuts long texts, and then leaves out the least severe findings, until the payload is under `bytes`.
pub(super) fn within(bytes: usize, mut payload: Value) -> Value {
    let fits = |payload: &Value| payload.to_string().len() < bytes;
    if !fits(&payload) {
        shorten(&mut payload);
    }
    let mut omitted = 0;
    while !fits(&payload) && payload["findings"].as_array_mut().and_then(Vec::pop).is_some() {
        omitted += 1;
        payload["omitted"] = omitted.into();
    }
    payload
}

fn shorten(value: &mut Value) {
    match value {
        Value::String(text) => *text = first_chars(text, SHORT_CHARS),
        Value::Array(items) => items.iter_mut().for_each(shorten),
        Value::Object(fields) => fields.values_mut().for_each(shorten),
        _ => {}
    }
}

pub(super) fn signature(secret: &str, body: &str) -> String {
    let mut mac =
        Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("a key may have any length");
    mac.update(body.as_bytes());
    format!("sha256={}", hex::encode(mac.finalize().into_bytes()))
}

//! Checks who sent a webhook, then reads what it gives cause to do.

mod comments;

use std::borrow::Cow;

use conclave_core::posting::CHECK_NAME;
use conclave_core::pull_request::{ForgeKind, Hint, MergeGroup, PullRequestId, Repo};
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use sha2::Sha256;

use crate::answer::one_line;
use crate::payloads::{Id, commit_id, repository_name};

const ID_BYTES: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delivery {
    pub id: String,
    /// `None` for an event that needs nothing, such as a ping.
    pub hint: Option<Hint>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejected {
    #[error("the signature does not match: give the webhook the secret in CONCLAVE_WEBHOOK_SECRET")]
    Signature,
    #[error("{0}")]
    Malformed(String),
}

/// Whether there is a well-formed signature, without which the body need not be read.
pub fn is_signed(kind: ForgeKind, headers: &HeaderMap) -> bool {
    signature(kind, headers).is_some()
}

/// Any of the secrets will do, so that one can be rotated. The body is JSON, or a form that holds it.
pub fn read(
    kind: ForgeKind,
    headers: &HeaderMap,
    body: &[u8],
    secrets: &[SecretString],
) -> Result<Delivery, Rejected> {
    let signature = signature(kind, headers).ok_or(Rejected::Signature)?;
    let signs = |bytes: &[u8]| {
        secrets.iter().fold(false, |any, secret| any | verifies(&signature, bytes, secret))
    };
    // Of a form, GitHub signs the whole and Gitea the JSON inside.
    let json = match kind {
        ForgeKind::Github => signs(body).then(|| json_in(body)),
        ForgeKind::Gitea => Some(json_in(body)).filter(|json| signs(json)),
    };
    let json = json.ok_or(Rejected::Signature)?;
    let is_id = |id: &&str| {
        (1..=ID_BYTES).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic())
    };
    let id = required(header(kind, headers, "delivery").filter(is_id), "delivery id")?.to_owned();
    let hint = match required(header(kind, headers, "event"), "event name")? {
        event @ ("pull_request" | "check_run" | "check_suite" | "merge_group") => {
            parse::<Payload>(&json)?.hint(kind, event)?
        }
        event => comments::hint(kind, event, &json)?,
    };
    Ok(Delivery { id, hint })
}

fn signature(kind: ForgeKind, headers: &HeaderMap) -> Option<[u8; 32]> {
    let digits = match kind {
        ForgeKind::Github => {
            headers.get("x-hub-signature-256")?.to_str().ok()?.strip_prefix("sha256=")?
        }
        ForgeKind::Gitea => header(kind, headers, "signature")?,
    };
    let mut signature = [0; 32];
    hex::decode_to_slice(digits, &mut signature).ok().map(|()| signature)
}

/// In constant time. Anybody could sign with an empty secret, so that verifies nothing.
fn verifies(signature: &[u8], bytes: &[u8], secret: &SecretString) -> bool {
    let key = secret.expose_secret().as_bytes();
    !key.is_empty()
        && Hmac::<Sha256>::new_from_slice(key)
            .is_ok_and(|mac| mac.chain_update(bytes).verify_slice(signature).is_ok())
}

fn header<'a>(kind: ForgeKind, headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let senders: &[&str] = match kind {
        ForgeKind::Github => &["github"],
        ForgeKind::Gitea => &["gitea", "forgejo"],
    };
    senders.iter().find_map(|sender| headers.get(format!("x-{sender}-{name}"))?.to_str().ok())
}

fn json_in(body: &[u8]) -> Cow<'_, [u8]> {
    let form = body.starts_with(b"payload=").then(|| url::form_urlencoded::parse(body).next());
    form.flatten().map_or(body.into(), |(_, json)| json.into_owned().into_bytes().into())
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Rejected> {
    serde_json::from_slice(json).map_err(|error| {
        Rejected::Malformed(format!(
            "the webhook's payload cannot be read: {}",
            one_line(&error.to_string(), 200)
        ))
    })
}

fn required<T>(value: Option<T>, what: &str) -> Result<T, Rejected> {
    value.ok_or_else(|| Rejected::Malformed(format!("the webhook has no valid {what}")))
}

#[derive(Deserialize)]
struct Payload {
    action: Option<String>,
    repository: Option<Repository>,
    installation: Option<Id>,
    changes: Option<Changes>,
    pull_request: Option<Pull>,
    #[serde(rename = "check_run")]
    run: Option<Checked>,
    #[serde(rename = "check_suite")]
    suite: Option<Checked>,
    merge_group: Option<Group>,
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
}

#[derive(Deserialize)]
struct Changes {
    #[serde(alias = "ref")]
    base: Option<IgnoredAny>,
    title: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Pull {
    number: u32,
    head: Head,
}

#[derive(Deserialize)]
struct Head {
    sha: String,
}

#[derive(Deserialize)]
struct Checked {
    name: Option<String>,
    head_sha: String,
}

#[derive(Deserialize)]
struct Group {
    head_sha: String,
    head_ref: String,
    base_sha: String,
}

impl Payload {
    fn hint(&self, kind: ForgeKind, event: &str) -> Result<Option<Hint>, Rejected> {
        let commit = |text: &str| required(commit_id(text), "commit id");
        let rerequested = |checked: &Checked| {
            Ok(Hint::Rerequested { repo: self.repo(kind)?, head: commit(&checked.head_sha)? })
        };
        Ok(match (event, required(self.action.as_deref(), "action")?) {
            ("pull_request", action) if self.matters(kind, action) => {
                let pull = required(
                    self.pull_request.as_ref().filter(|pull| pull.number > 0),
                    "pull request",
                )?;
                let pull_request =
                    PullRequestId { repo: self.repo(kind)?, number: pull.number.into() };
                Some(Hint::Changed { pull_request, head: commit(&pull.head.sha)? })
            }
            ("check_run", "rerequested") => {
                let run = required(self.run.as_ref(), "check run")?;
                (run.name.as_deref() == Some(CHECK_NAME)).then(|| rerequested(run)).transpose()?
            }
            ("check_suite", "rerequested") => {
                Some(rerequested(required(self.suite.as_ref(), "check suite")?)?)
            }
            ("merge_group", "checks_requested") => {
                let group = required(self.merge_group.as_ref(), "merge group")?;
                Some(Hint::MergeGroup(MergeGroup {
                    repo: self.repo(kind)?,
                    head: commit(&group.head_sha)?,
                    head_ref: group.head_ref.clone(),
                    base: commit(&group.base_sha)?,
                }))
            }
            _ => None,
        })
    }

    /// Whether the action can change what is reviewed, or whether it is.
    fn matters(&self, kind: ForgeKind, action: &str) -> bool {
        match action {
            "opened" | "reopened" | "closed" | "ready_for_review" | "converted_to_draft" => true,
            "synchronize" | "synchronized" => true,
            "labeled" | "unlabeled" | "label_updated" | "label_cleared" => true,
            // On Gitea, a title that starts with `WIP:` makes a draft.
            "edited" => self.changes.as_ref().is_some_and(|changes| {
                changes.base.is_some() || (kind == ForgeKind::Gitea && changes.title.is_some())
            }),
            _ => false,
        }
    }

    fn repo(&self, forge: ForgeKind) -> Result<Repo, Rejected> {
        repo(forge, self.repository.as_ref(), self.installation.as_ref())
    }
}

fn repo(
    forge: ForgeKind,
    repository: Option<&Repository>,
    installation: Option<&Id>,
) -> Result<Repo, Rejected> {
    let name =
        required(repository.and_then(|it| repository_name(&it.full_name)), "repository name")?;
    Ok(Repo { forge, name, installation: installation.map(|it| it.id) })
}

//! GitHub and GitHub Enterprise.

mod address;
mod checks;
mod conversation;
mod hunks;
mod merge_queue;
mod resolving;
mod standing;
mod sweep;

use std::convert::identity;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use conclave_core::finding::Side;
use conclave_core::posting::{Comment, Draft};
use conclave_core::pull_request::{
    Ci, ForgeKind, Issue, MergeGroup, PullRequest, PullRequestId, Repo,
};
use conclave_core::report::Action;
use conclave_core::time::Time;
use http::{Method, StatusCode};
use secrecy::SecretString;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use self::resolving::Resolver;
use self::sweep::Sweeps;
use crate::app::App;
use crate::client::{Client, Credentials};
use crate::payloads::{Id, User};
use crate::request::{Permission, Request};
use crate::transport::Transport;
use crate::{Call, CheckUpdate, Forge, Hunks, OwnReview, Pacer, Purpose, Result, Standing};

pub struct Github {
    client: Client,
    web_url: String,
    login: OnceCell<String>,
    sweeps: Sweeps,
    resolver: Resolver,
}

#[derive(Clone, Debug)]
pub struct GithubSettings {
    /// Such as `https://api.github.com`, `https://HOST/api/v3` or `https://api.NAME.ghe.com`.
    pub api_url: String,
    /// By default it is derived from `api_url`.
    pub web_url: Option<String>,
    pub auth: GithubAuth,
    /// The time between two writes. GitHub asks for a second.
    pub write_gap: Duration,
}

#[derive(Clone, Debug)]
pub enum GithubAuth {
    /// `key` is the PEM text.
    App {
        id: u64,
        key: SecretString,
    },
    Token(SecretString),
    Anonymous,
}

impl Github {
    /// Makes no call.
    pub fn new(
        settings: GithubSettings,
        pacer: Arc<dyn Pacer>,
    ) -> std::result::Result<Self, String> {
        let (root, web_url) = address::resolve(&settings.api_url, settings.web_url.as_deref())?;
        let credentials = match settings.auth {
            GithubAuth::App { id, key } => Credentials::App(Box::new(App::new(id, &key)?)),
            GithubAuth::Token(token) => Credentials::fixed(ForgeKind::Github, Some(token))?,
            GithubAuth::Anonymous => Credentials::fixed(ForgeKind::Github, None)?,
        };
        let transport = Transport::new(ForgeKind::Github, root, pacer, settings.write_gap);
        let client = Client { transport, credentials };
        Ok(Self {
            client,
            web_url,
            login: OnceCell::new(),
            sweeps: Sweeps::default(),
            resolver: Resolver::default(),
        })
    }

    /// The API's root for the GitHub whose pages are at `web_url`.
    pub fn api_url_for(web_url: &str) -> String {
        address::api_url_for(web_url)
    }

    async fn ask_login(&self) -> Result<String> {
        #[derive(Deserialize)]
        struct Registration {
            slug: String,
        }
        if let Credentials::App(_) = self.client.credentials {
            let Registration { slug } = self.client.json(&Request::account("/app")).await?;
            return Ok(format!("{slug}[bot]"));
        }
        self.client.require_credentials()?;
        let request = Request::account("/user");
        let answer = self.client.exchange(&request).await?;
        // A workflow's token belongs to no user.
        if answer.status == StatusCode::FORBIDDEN {
            return Ok("github-actions[bot]".into());
        }
        Ok(answer.json::<User>(&request)?.login)
    }
}

#[async_trait]
impl Forge for Github {
    fn kind(&self) -> ForgeKind {
        ForgeKind::Github
    }

    fn web_url(&self) -> &str {
        &self.web_url
    }

    async fn login(&self, _: &Repo) -> Result<String> {
        self.login.get_or_try_init(|| self.ask_login()).await.cloned()
    }

    async fn standing(&self, purpose: Purpose<'_>) -> Result<Standing> {
        standing::standing(&self.client, purpose).await
    }

    async fn git_credentials(&self, repo: &Repo) -> Result<Option<(String, SecretString)>> {
        self.client.git_credentials(repo).await
    }

    async fn discard_git_password(&self, repo: &Repo, refused: &SecretString) -> Result<bool> {
        let Credentials::App(app) = &self.client.credentials else { return Ok(false) };
        let (installation, _) = app.caller_for(&self.client.transport, repo).await?;
        app.forget(installation, Some(refused)).await;
        Ok(true)
    }

    async fn pull_request(&self, id: &PullRequestId) -> Result<PullRequest> {
        self.client.pull_request(id).await
    }

    async fn issue(&self, repo: &Repo, number: u64) -> Result<Option<Issue>> {
        self.client.issue(repo, number).await
    }

    async fn ci(&self, repo: &Repo, head: &str) -> Result<Ci> {
        checks::ci(&self.client, repo, head).await
    }

    async fn installed(&self) -> Result<Vec<Repo>> {
        match self.client.credentials {
            Credentials::App(_) => sweep::installed(&self.client).await,
            Credentials::Fixed(_) => Ok(Vec::new()),
        }
    }

    async fn updated_since(&self, repo: &Repo, since: Time) -> Result<Vec<PullRequest>> {
        self.sweeps.updated_since(&self.client, repo, since).await
    }

    async fn merged_since(&self, repo: &Repo, since: Time) -> Result<Vec<(Time, PullRequest)>> {
        self.client.merged_since(repo, "sort=updated&direction=desc", since).await
    }

    async fn members(&self, group: &MergeGroup) -> Result<Vec<u64>> {
        merge_queue::members(&self.client, group).await
    }

    async fn hunks(&self, id: &PullRequestId) -> Result<Hunks> {
        Ok(hunks::of(self.client.list(&Request::pull(id, "/files"), identity).await?))
    }

    async fn own_reviews(&self, id: &PullRequestId) -> Result<Vec<OwnReview>> {
        self.client.reviews_by(id, &self.login(&id.repo).await?).await
    }

    async fn create_pending(&self, id: &PullRequestId, head: &str, draft: &Draft) -> Result<u64> {
        Ok(self.client.json::<Id>(&creation(id, head, None, draft)).await?.id)
    }

    async fn count_comments(&self, id: &PullRequestId, review: u64) -> Result<usize> {
        let request = Request::pull(id, &format!("/reviews/{review}/comments"));
        Ok(self.client.list(&request, identity::<Vec<IgnoredAny>>).await?.len())
    }

    async fn submit(
        &self,
        id: &PullRequestId,
        review: u64,
        action: Action,
        body: &str,
    ) -> Result<OwnReview> {
        let body = json!({ "event": event(action), "body": body });
        self.client
            .submit(&Request::review(id, Method::POST, &format!("/{review}/events"), Some(body)))
            .await
    }

    async fn post(
        &self,
        id: &PullRequestId,
        head: &str,
        action: Action,
        draft: &Draft,
    ) -> Result<OwnReview> {
        self.client.submit(&creation(id, head, Some(action), draft)).await
    }

    async fn delete_pending(&self, id: &PullRequestId, review: u64) -> Result<()> {
        self.client.delete_review(id, review).await
    }

    async fn dismiss(&self, id: &PullRequestId, review: u64, message: &str) -> Result<()> {
        self.client.dismiss(id, review, Method::PUT, message).await
    }

    async fn set_check(&self, update: CheckUpdate<'_>) -> Result<Option<u64>> {
        match &self.client.credentials {
            Credentials::App(app) => checks::set(&self.client, app.id, update).await,
            Credentials::Fixed(_) => self.client.set_status(update, "success").await.map(|()| None),
        }
    }

    async fn dispatch(&self, repo: &Repo, event: &str, payload: Value) -> Result<()> {
        self.client.require_credentials()?;
        let body = json!({ "event_type": event, "client_payload": payload });
        let request = Request::repo(repo, "/dispatches", Permission::WRITE_CONTENTS);
        let request = Request { call: Call::Review, ..request.verdict(Method::POST, body) };
        self.client.send(&request).await.map(drop)
    }
}

fn event(action: Action) -> &'static str {
    match action {
        Action::Approve => "APPROVE",
        Action::RequestChanges => "REQUEST_CHANGES",
        Action::CommentOnly => "COMMENT",
    }
}

/// With no action, the review stays pending.
fn creation<'a>(
    id: &'a PullRequestId,
    head: &str,
    action: Option<Action>,
    draft: &Draft,
) -> Request<'a> {
    let mut review = json!({ "commit_id": head, "body": draft.body });
    review["comments"] = draft.comments.iter().map(anchored).collect();
    if let Some(action) = action {
        review["event"] = event(action).into();
    }
    Request::review(id, Method::POST, "", Some(review))
}

fn anchored(comment: &Comment) -> Value {
    let side = if comment.side == Side::Old { "LEFT" } else { "RIGHT" };
    let mut anchored = json!({ "path": comment.path, "body": comment.body, "line": comment.line_end, "side": side });
    // GitHub refuses a range that starts on its last line.
    if comment.line_start < comment.line_end {
        anchored["start_line"] = comment.line_start.into();
        anchored["start_side"] = side.into();
    }
    anchored
}

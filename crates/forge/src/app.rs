//! A GitHub App's credentials: its own JWT, and a token for each installation.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use conclave_core::pull_request::Repo;
use conclave_core::time::Time;
use http::{Method, StatusCode};
use octocrab::EncodingKey;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

use crate::answer::Answer;
use crate::payloads::Id;
use crate::request::Request;
use crate::transport::{Caller, Transport};
use crate::{ForgeError, Result};

/// A token that is handed to git must outlast the wait for a fetch.
const REFRESH_EARLY: Duration = Duration::from_secs(600);
const REMEMBERED_REPOSITORIES: usize = 50_000;
const BAD_KEY: &str = "CONCLAVE_GITHUB_APP_KEY is not an RSA private key in PEM form: use the whole file that GitHub made for the App";

pub(crate) struct App {
    pub(crate) id: u64,
    key: EncodingKey,
    /// By the repository's name.
    installations: Mutex<HashMap<String, u64>>,
    /// An installation's lock is held while its token is minted, so that one is minted at a time.
    tokens: Mutex<HashMap<u64, Arc<Mutex<Option<Token>>>>>,
}

#[derive(Deserialize)]
struct Token {
    token: SecretString,
    expires_at: jiff::Timestamp,
}

impl App {
    pub(crate) fn new(id: u64, key: &SecretString) -> std::result::Result<Self, String> {
        // Stores of one-line secrets spell a line break as `\n`.
        let pem = SecretString::from(key.expose_secret().replace("\\n", "\n"));
        let key = EncodingKey::from_rsa_pem(pem.expose_secret().as_bytes()).map_err(|_| BAD_KEY)?;
        let app = Self { id, key, installations: Mutex::default(), tokens: Mutex::default() };
        // A public key parses too, but cannot sign.
        app.jwt().map_err(|error| error.to_string())?;
        Ok(app)
    }

    /// A call in the App's own name.
    pub(crate) async fn exchange(
        &self,
        transport: &Transport,
        request: &Request<'_>,
    ) -> Result<Answer> {
        let caller = Caller { lane: format!("github/app/{}", self.id), token: Some(self.jwt()?) };
        let answer = transport.exchange(&caller, request).await?;
        if answer.status == StatusCode::UNAUTHORIZED {
            return Err(ForgeError::Denied(format!(
                "{}: check that this machine's clock is right, and that CONCLAVE_GITHUB_APP_KEY belongs to CONCLAVE_GITHUB_APP_ID",
                answer.describe(request)
            )));
        }
        Ok(answer)
    }

    pub(crate) async fn caller_for(
        &self,
        transport: &Transport,
        repo: &Repo,
    ) -> Result<(u64, Caller)> {
        let remembered = self.installations.lock().await.get(&repo.name).copied();
        for installation in [repo.installation, remembered].into_iter().flatten() {
            match self.caller(transport, installation).await {
                // An App that is installed anew gets a new number.
                Err(ForgeError::NotFound(_)) => {}
                outcome => return Ok((installation, outcome?)),
            }
        }
        let installation = self.look_up(transport, repo).await?;
        Ok((installation, self.caller(transport, installation).await?))
    }

    pub(crate) async fn caller(&self, transport: &Transport, installation: u64) -> Result<Caller> {
        let slot = self.slot(installation).await;
        let mut slot = slot.lock().await;
        let is_fresh =
            |token: &Token| Time(token.expires_at.as_millisecond()) - REFRESH_EARLY > Time::now();
        let token = match slot.take().filter(is_fresh) {
            Some(token) => token,
            None => self.mint(transport, installation).await?,
        };
        let token = Some(slot.insert(token).token.clone());
        Ok(Caller { lane: format!("github/installation/{installation}"), token })
    }

    /// Drops a token, unless another call has already replaced it.
    pub(crate) async fn forget(&self, installation: u64, refused: Option<&SecretString>) {
        let refused = refused.map(ExposeSecret::expose_secret);
        let slot = self.slot(installation).await;
        slot.lock().await.take_if(|kept| Some(kept.token.expose_secret()) == refused);
    }

    async fn slot(&self, installation: u64) -> Arc<Mutex<Option<Token>>> {
        Arc::clone(self.tokens.lock().await.entry(installation).or_default())
    }

    async fn mint(&self, transport: &Transport, installation: u64) -> Result<Token> {
        // It creates no content, so it is paced as a read.
        let read = Request::account(format!("/app/installations/{installation}/access_tokens"));
        let request =
            Request { method: Method::POST, body: Some(json!({})), follows: false, ..read };
        let answer = self.exchange(transport, &request).await?;
        if answer.status == StatusCode::FORBIDDEN {
            let said = answer.describe(&request);
            return Err(ForgeError::Denied(format!(
                "{said}: check that the App's installation is not suspended"
            )));
        }
        answer.json(&request)
    }

    async fn look_up(&self, transport: &Transport, repo: &Repo) -> Result<u64> {
        let request = Request::account(format!("/repos/{}/installation", repo.name));
        let answer = self.exchange(transport, &request).await?;
        if answer.status == StatusCode::NOT_FOUND {
            return Err(ForgeError::NotFound(format!(
                "the GitHub App is not installed on {}: install it there, or check the name",
                repo.name
            )));
        }
        let Id { id } = answer.json(&request)?;
        let mut installations = self.installations.lock().await;
        if installations.len() >= REMEMBERED_REPOSITORIES {
            installations.clear();
        }
        installations.insert(repo.name.clone(), id);
        Ok(id)
    }

    /// octocrab dates it a minute back, and lets it expire in nine.
    fn jwt(&self) -> Result<SecretString> {
        let jwt = octocrab::auth::create_jwt(self.id.into(), &self.key);
        jwt.map(SecretString::from).map_err(|_| ForgeError::Denied(BAD_KEY.into()))
    }
}

//! Calls with credentials, and lists that span pages.

use conclave_core::pull_request::{ForgeKind, Repo};
use http::StatusCode;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::answer::{Answer, names};
use crate::app::App;
use crate::request::{Request, Scope};
use crate::transport::{Caller, Transport};
use crate::{ForgeError, Result};

/// The most that Gitea gives, unless it is configured otherwise.
const GITEA_PAGE: u64 = 50;
pub(crate) const MAX_PAGES: u64 = 1000;

pub(crate) struct Client {
    pub(crate) transport: Transport,
    pub(crate) credentials: Credentials,
}

pub(crate) enum Credentials {
    App(Box<App>),
    /// One token, or none.
    Fixed(Caller),
}

impl Credentials {
    pub(crate) fn fixed(
        kind: ForgeKind,
        token: Option<SecretString>,
    ) -> std::result::Result<Self, String> {
        let token = token.as_ref().map(|token| token.expose_secret().trim());
        let owner = match token {
            None => "anonymous".to_owned(),
            Some(token)
                if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) =>
            {
                let prefix = names(kind).1;
                return Err(format!(
                    "{prefix}_TOKEN is empty, or has a character that no token has: copy it again"
                ));
            }
            Some(token) => format!("token/{}", hex::encode(&Sha256::digest(token)[..8])),
        };
        let lane = format!("{}/{owner}", kind.as_str());
        Ok(Self::Fixed(Caller { lane, token: token.map(Into::into) }))
    }
}

impl Client {
    pub(crate) async fn json<T: DeserializeOwned>(&self, request: &Request<'_>) -> Result<T> {
        self.exchange(request).await?.json(request)
    }

    pub(crate) async fn send(&self, request: &Request<'_>) -> Result<Answer> {
        self.exchange(request).await?.accepted(request)
    }

    pub(crate) async fn exchange(&self, request: &Request<'_>) -> Result<Answer> {
        let transport = &self.transport;
        let app = match &self.credentials {
            Credentials::Fixed(caller) => return transport.exchange(caller, request).await,
            Credentials::App(app) => app,
        };
        let mut repeated = false;
        loop {
            let (installation, caller) = match request.scope {
                Scope::Account => return app.exchange(transport, request).await,
                Scope::Installation(id) => (id, app.caller(transport, id).await?),
                Scope::Repo(repo) => app.caller_for(transport, repo).await?,
            };
            let answer = transport.exchange(&caller, request).await?;
            if answer.status != StatusCode::UNAUTHORIZED {
                return Ok(answer);
            }
            // A 401 took no effect, so even a write may be made once more.
            app.forget(installation, caller.token.as_ref()).await;
            if std::mem::replace(&mut repeated, true) {
                let said = answer.describe(request);
                return Err(ForgeError::Denied(format!(
                    "{said}, even with a new token: check the App's installation"
                )));
            }
        }
    }

    /// Every item of a list, of which `items` takes those of one page.
    pub(crate) async fn list<Page: DeserializeOwned, T>(
        &self,
        request: &Request<'_>,
        items: fn(Page) -> Vec<T>,
    ) -> Result<Vec<T>> {
        let first = self.exchange(&self.page(request, 1)).await?;
        self.list_from(first, request, items, |_| false).await
    }

    /// Goes on from the first page until the list ends, or a page holds an item that `is_enough`.
    pub(crate) async fn list_from<Page: DeserializeOwned, T>(
        &self,
        mut answer: Answer,
        request: &Request<'_>,
        items: fn(Page) -> Vec<T>,
        is_enough: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for page in 1..MAX_PAGES {
            answer = answer.accepted(request)?;
            let before = all.len();
            all.extend(items(answer.parse(request)?));
            let (new, seen) = ((all.len() - before) as u64, all.len() as u64);
            if all[before..].iter().any(&is_enough) || !has_more(&answer, page, new, seen) {
                return Ok(all);
            }
            answer = self.exchange(&self.page(request, page + 1)).await?;
        }
        Err(ForgeError::Refused(format!("the answer to {request} has {MAX_PAGES} pages or more")))
    }

    /// Pages are asked for by number, so no address in an answer is ever called.
    pub(crate) fn page<'a>(&self, request: &Request<'a>, page: u64) -> Request<'a> {
        request.with_query(&match self.transport.kind {
            ForgeKind::Github => format!("per_page=100&page={page}"),
            ForgeKind::Gitea => format!("limit={GITEA_PAGE}&page={page}"),
        })
    }

    pub(crate) async fn git_credentials(
        &self,
        repo: &Repo,
    ) -> Result<Option<(String, SecretString)>> {
        let token = match &self.credentials {
            Credentials::App(app) => app.caller_for(&self.transport, repo).await?.1.token,
            Credentials::Fixed(caller) => caller.token.clone(),
        };
        // GitHub wants this name with an App's token, and any name will do otherwise.
        Ok(token.map(|token| ("x-access-token".to_owned(), token)))
    }

    pub(crate) fn require_credentials(&self) -> Result<()> {
        let (forge, prefix) = names(self.transport.kind);
        match &self.credentials {
            Credentials::Fixed(Caller { token: None, .. }) => Err(ForgeError::Denied(format!(
                "posting to {forge} needs a token: set {prefix}_TOKEN"
            ))),
            _ => Ok(()),
        }
    }
}

fn has_more(answer: &Answer, page: u64, new: u64, seen: u64) -> bool {
    match (answer.kind, answer.number("x-total-count")) {
        (ForgeKind::Github, _) => {
            answer.header("link").is_some_and(|links| links.contains("rel=\"next\""))
        }
        // The total counts what is hidden from us, such as other people's pending reviews.
        (ForgeKind::Gitea, Some(total)) => seen < total && (new > 0 || page * GITEA_PAGE < total),
        (ForgeKind::Gitea, None) => new >= GITEA_PAGE,
    }
}

//! Who is asking, and what they may see and do.

use std::net::SocketAddr;

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::request::Parts;
use axum::http::{Extensions, HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use blake3::Hash;
use conclave_core::access::{Access, Scope, SignedOn};
use conclave_core::job::ReviewId;
use conclave_core::time::Time;
use conclave_store::{Listed, Store, StoreError};
use maud::{Markup, html};

use crate::fields::href;
use crate::problem::Problem;
use crate::session::Secret;
use crate::{Console, Grant, guard};

/// The name of the field that ties a form to its browser.
pub(crate) const FORM_TOKEN: &str = "csrf";

/// A browser, signed in or not.
#[derive(Clone)]
pub(crate) struct Visitor {
    pub secret: Secret,
    /// The browser does not have the secret yet.
    pub is_new: bool,
    pub is_https: bool,
    identity: Option<Identity>,
}

/// A token has one grant, and a proxy's user has one for each of their groups.
#[derive(Clone)]
pub(crate) struct Identity {
    pub name: String,
    pub grants: Vec<Grant>,
    pub signed_on: Option<SignedOn>,
}

/// Someone who is signed in. As an extractor, it sends anyone else to do so.
#[derive(Clone)]
pub(crate) struct Viewer {
    /// Every repository that they see, with the scope that holds in them all. See [`Self::within`].
    pub access: Access,
    /// Set if a proxy signed them in. Only the proxy can then sign them out.
    pub signed_on: Option<SignedOn>,
    pub grants: Vec<Grant>,
    form_token: Hash,
}

impl Visitor {
    /// A token comes before the proxy, so that one of its users can sign in with a wider scope.
    pub(crate) async fn identify(
        console: &Console,
        headers: &HeaderMap,
        extensions: &Extensions,
    ) -> Result<Self, StoreError> {
        let is_https = guard::is_https(&console.config, headers);
        let sent = Secret::sent(headers, is_https);
        let session = match &sent {
            Some(secret) => console.store.session(&secret.session(), Time::now()).await?,
            None => None,
        };
        let peer = extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.0.ip());
        let of_token = |Access { name, scope, repositories }| Identity {
            name,
            grants: vec![Grant { scope, repositories }],
            signed_on: None,
        };
        Ok(Self {
            is_new: sent.is_none(),
            secret: sent.unwrap_or_else(Secret::random),
            is_https,
            identity: session
                .map(of_token)
                .or_else(|| console.config.proxy.as_ref()?.user(peer, headers)),
        })
    }

    pub(crate) fn of(extensions: &Extensions) -> Result<Self, Problem> {
        extensions.get().cloned().ok_or_else(Problem::signed_out)
    }

    pub(crate) fn viewer(&self) -> Option<Viewer> {
        let Identity { name, grants, signed_on } = self.identity.clone()?;
        let scope = grants.iter().map(|grant| grant.scope).min()?;
        let each = grants.iter().map(|grant| grant.repositories.clone());
        let access = Access { name, scope, repositories: each.reduce(|all, next| all.and(&next))? };
        Some(Viewer { access, signed_on, grants, form_token: self.token() })
    }

    pub(crate) fn form_token(&self) -> Markup {
        hidden(self.token())
    }

    pub(crate) fn was_given(&self, form_token: &str) -> bool {
        Hash::from_hex(form_token).is_ok_and(|sent| sent == self.token())
    }

    fn token(&self) -> Hash {
        self.secret.form_token(self.identity.as_ref().map_or("", |it| &it.name))
    }
}

impl Viewer {
    /// The viewer in one repository, with the highest scope that they have there.
    pub(crate) fn within(&self, repository: &str) -> Self {
        let there = self.grants.iter().filter(|grant| grant.repositories.include(repository));
        let Some(Grant { scope, repositories }) = there.max_by_key(|grant| grant.scope).cloned()
        else {
            return self.clone();
        };
        Self {
            access: Access { name: self.access.name.clone(), scope, repositories },
            ..self.clone()
        }
    }

    pub(crate) fn administers_all(&self) -> bool {
        self.grants.iter().any(|grant| grant.scope == Scope::Admin && grant.repositories.are_all())
    }

    pub(crate) fn may(&self, scope: Scope) -> bool {
        self.access.scope >= scope
    }

    pub(crate) fn needs(&self, scope: Scope) -> Result<(), Problem> {
        if self.may(scope) {
            return Ok(());
        }
        let (has, needed) = (self.access.scope.as_str(), scope.as_str());
        let why = format!("this needs the scope {needed}, and you have {has}");
        Err(Problem::new(StatusCode::FORBIDDEN, why))
    }

    /// Another tenant's review is told apart from a missing one by nothing.
    pub(crate) async fn find(&self, store: &Store, id: &str) -> Result<Listed, Problem> {
        let found = store.review(&ReviewId(id.into())).await?;
        found
            .filter(|review| self.access.repositories.include(&review.repository))
            .ok_or_else(Problem::no_review)
    }

    /// The hidden field that every form which posts must hold.
    pub(crate) fn form_token(&self) -> Markup {
        hidden(self.form_token)
    }
}

fn hidden(token: Hash) -> Markup {
    html! { input type="hidden" name=(FORM_TOKEN) value=(token.to_string()); }
}

impl<S: Sync> FromRequestParts<S> for Viewer {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Response> {
        let viewer = parts.extensions.get::<Visitor>().and_then(Visitor::viewer);
        viewer.ok_or_else(|| {
            let here = parts.uri.path_and_query().map(|it| it.as_str()).filter(|it| *it != "/");
            Redirect::to(&href("/sign-in", &[("next", here.unwrap_or(""))])).into_response()
        })
    }
}

//! No call but health works without a token.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::middleware::Next;
use axum::response::Response;
use conclave_core::access::{Access, Scope, SignedOn, token_hash};
use conclave_core::policy::{Actor, Principal, Warrant};
use conclave_core::time::{Time, written};
use conclave_store::{Listed, Store};
use tonic::Status;

use super::unavailable;
use crate::Gateway;

/// Runs before the request's body is read, so that a stranger cannot make the gateway hold one.
pub(super) async fn authenticate(
    State(gateway): State<Arc<Gateway>>,
    mut request: Request,
    next: Next,
) -> Response {
    if !request.uri().path().starts_with("/grpc.health.v1.Health/") {
        match access(&gateway, request.headers()).await {
            Ok(access) => drop(request.extensions_mut().insert(access)),
            Err(status) => return status.into_http(),
        }
    }
    next.run(request).await
}

async fn access(gateway: &Gateway, headers: &HeaderMap) -> Result<Access, Status> {
    let header =
        headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.trim().split_once(' '));
    let Some((_, token)) = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
    else {
        return Err(Status::unauthenticated(
            "this call needs `authorization: Bearer TOKEN`; `conclave token create` makes a token",
        ));
    };
    let token = gateway.store.token(&token_hash(token.trim())).await.map_err(unavailable)?;
    let token = token
        .ok_or_else(|| Status::unauthenticated("the token is unknown, or has been revoked"))?;
    match token.expired(Time::now()) {
        Some(at) => Err(Status::unauthenticated(format!(
            "the token expired at {}: `conclave token create` makes another",
            written(at)
        ))),
        None => Ok(token.access),
    }
}

/// The same as [`permit`] for a call that can lift a block, with the caller as the policy knows them.
pub(super) fn permit_to_lift<T>(request: tonic::Request<T>) -> Result<(Access, Actor, T), Status> {
    let signed_on = request.extensions().get::<SignedOn>().cloned();
    let (access, message) = permit(request, Scope::Gate)?;
    let name = access.name.clone();
    let mut principals = match signed_on {
        Some(SignedOn { groups }) => {
            let user = Principal::User(name.to_ascii_lowercase());
            groups.into_iter().map(Principal::Group).chain([user]).collect()
        }
        None => vec![Principal::Token(name.clone())],
    };
    principals.extend((access.scope == Scope::Admin).then_some(Principal::Admin));
    Ok((access, Actor { name, principals }, message))
}

impl Gateway {
    pub(super) fn store_for(&self, actor: Actor, review: &Listed) -> Store {
        self.store
            .with_warrant(Warrant { actor, charter: self.config.policy.of(&review.repository) })
    }
}

/// The caller and the message, if the caller's scope reaches `needed`.
pub(super) fn permit<T>(request: tonic::Request<T>, needed: Scope) -> Result<(Access, T), Status> {
    let (_, mut extensions, message) = request.into_parts();
    let access: Access =
        extensions.remove().ok_or_else(|| Status::unauthenticated("this call needs a token"))?;
    if access.scope < needed {
        let (has, needed) = (access.scope.as_str(), needed.as_str());
        return Err(Status::permission_denied(format!(
            "this call needs the scope {needed}, and the token has {has}"
        )));
    }
    Ok((access, message))
}

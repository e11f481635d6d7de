//! Signing in with a token, and out again.

use axum::Extension;
use axum::extract::{FromRequest, Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use conclave_core::access::token_hash;
use conclave_core::time::{Time, written};
use maud::{Markup, html};

use super::Routes;
use crate::App;
use crate::fields::{Checked, Fields};
use crate::layout::{self, Section};
use crate::problem::Problem;
use crate::session::Secret;
use crate::viewer::Visitor;
use crate::widgets::{Tone, notice};

pub(super) fn routes() -> Routes {
    Routes::new().route("/sign-in", get(show).post(sign_in)).route("/sign-out", post(sign_out))
}

async fn show(Extension(visitor): Extension<Visitor>, query: Fields) -> Markup {
    form(&visitor, &query, None)
}

async fn sign_in(
    State(console): App,
    Checked(visitor, fields): Checked,
) -> Result<Response, Problem> {
    // A new secret, so that one which someone else planted or saw does not become a session.
    let (secret, now) = (Secret::random(), Time::now());
    let (token, expires) = (token_hash(fields.raw("token").trim()), now + console.config.session);
    if !console.store.open_session(&secret.session(), &token, expires, now).await? {
        let why = match console.store.token(&token).await?.and_then(|it| it.expired(now)) {
            Some(at) => format!("That token expired at {}.", written(at)),
            None => "That token is unknown, or has been revoked.".into(),
        };
        return Ok((StatusCode::UNAUTHORIZED, form(&visitor, &fields, Some(&why))).into_response());
    }
    console.store.close_session(&visitor.secret.session()).await?;
    Ok((secret.cookie(visitor.is_https), Redirect::to(next(&fields))).into_response())
}

async fn sign_out(State(console): App, request: Request) -> Result<Response, Problem> {
    let visitor = Visitor::of(request.extensions())?;
    // A session that has ended by itself has taken its forms' token with it.
    if visitor.viewer().is_some() {
        Checked::from_request(request, &console).await?;
        console.store.close_session(&visitor.secret.session()).await?;
    }
    Ok(Redirect::to("/sign-in").into_response())
}

/// Only a path of this site. A browser reads `\` as `/`, and drops tabs and line ends.
fn next(fields: &Fields) -> &str {
    let is_ours = |path: &&str| {
        path.starts_with('/')
            && !path.starts_with("//")
            && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
    };
    fields.get("next").filter(is_ours).unwrap_or("/")
}

fn form(visitor: &Visitor, fields: &Fields, refusal: Option<&str>) -> Markup {
    let body = html! {
        div.card.sign-in {
            h1 { "Sign in" }
            p.muted { "Your token sets which repositories you see, and what you can do there." }
            @if let Some(why) = refusal { (notice(Tone::Bad, html! { (why) })) }
            form.stack method="post" action="/sign-in" {
                (visitor.form_token())
                input type="hidden" name="next" value=(next(fields));
                label.field {
                    span { "API token" }
                    input id="token" type="password" name="token" required autofocus
                        autocomplete="current-password" placeholder="conclave_…"
                        aria-invalid=[refusal.map(|_| "true")];
                }
                button.primary { "Sign in" }
            }
            p.hint { "No token? An operator makes one with " code { "conclave token create" } "." }
        }
    };
    layout::page(visitor.viewer().as_ref(), Section::None, "Sign in", body)
}

//! Why a request was not met, as a page.

use axum::Extension;
use axum::http::StatusCode;
use axum::http::header::{ALLOW, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use conclave_store::StoreError;
use maud::html;

use crate::desk::Refusal;
use crate::layout::{self, Section};
use crate::text::{sentence, text};
use crate::viewer::Viewer;

#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub status: StatusCode,
    /// The cause and the cure. It is shown as a sentence.
    pub why: String,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, why: impl Into<String>) -> Self {
        Self { status, why: why.into() }
    }

    pub(crate) fn invalid(why: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, why)
    }

    pub(crate) fn no_page() -> Self {
        Self::new(StatusCode::NOT_FOUND, "there is no page at this address")
    }

    pub(crate) fn no_review() -> Self {
        let why = "there is no review with that id, or it is older than the retention period";
        Self::new(StatusCode::NOT_FOUND, why)
    }

    pub(crate) fn signed_out() -> Self {
        let why = "your session has ended, and nothing was changed: sign in again";
        Self::new(StatusCode::UNAUTHORIZED, why)
    }

    /// For what the router or an extractor refuses.
    pub(crate) fn of(status: StatusCode) -> Self {
        let why = match status {
            StatusCode::METHOD_NOT_ALLOWED => "this address cannot be used in that way",
            StatusCode::PAYLOAD_TOO_LARGE => "the form is too large: go back and shorten it",
            _ => "the address or the form cannot be read: check it and try again",
        };
        Self::new(status, why)
    }

    /// Gives an error its page, unless it has one.
    pub(crate) fn dress(mut response: Response, viewer: Option<&Viewer>) -> Response {
        let kind = response.headers().get(CONTENT_TYPE);
        let is_page = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
        if is_page || response.status().as_u16() < 400 {
            return response;
        }
        let problem = response.extensions_mut().remove::<Self>();
        let mut page = problem.unwrap_or_else(|| Self::of(response.status())).page(viewer);
        page.headers_mut().extend(response.headers_mut().remove(ALLOW).map(|it| (ALLOW, it)));
        page
    }

    pub(crate) fn page(&self, viewer: Option<&Viewer>) -> Response {
        let title = match self.status {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::UNAUTHORIZED => "Signed out",
            StatusCode::FORBIDDEN => "Not allowed",
            status if status.is_server_error() => "Something went wrong",
            _ => "That did not work",
        };
        let body = html! {
            div.empty.problem {
                p.eyebrow { "Error " (self.status.as_u16()) }
                h1 { (title) }
                p { (text(&sentence(&self.why))) }
                @if self.status == StatusCode::UNAUTHORIZED {
                    a.button.primary href="/sign-in" { "Sign in" }
                } @else {
                    a.button href="/" { "Go to the reviews" }
                }
            }
        };
        (self.status, layout::page(viewer, Section::None, title, body)).into_response()
    }
}

/// The guard makes the page, since it knows who is asking.
impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, Extension(self), ()).into_response()
    }
}

/// The viewer is not told the database's own words, which may name hosts and users.
impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        tracing::warn!("a page failed: {error}");
        match error {
            StoreError::Database(_) => Self::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "the store cannot be reached: try again shortly",
            ),
            error => Self::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
        }
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Missing => Self::no_review(),
            Refusal::Forbidden(why) => Self::new(StatusCode::FORBIDDEN, why),
            Refusal::Invalid(why) => Self::invalid(why),
            Refusal::Conflict(why) => Self::new(StatusCode::CONFLICT, why),
            Refusal::Unavailable(why) => Self::new(StatusCode::SERVICE_UNAVAILABLE, why),
        }
    }
}

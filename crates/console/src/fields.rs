//! What a query string or a form holds.

use std::convert::Infallible;
use std::str::FromStr;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use url::form_urlencoded;

use crate::Console;
use crate::problem::Problem;
use crate::viewer::{FORM_TOKEN, Viewer, Visitor};

/// As an extractor, the query string. No value holds a NUL, which PostgreSQL would refuse.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fields(Vec<(String, String)>);

/// A form that came from one of this browser's own pages. The visitor need not be signed in.
pub(crate) struct Checked(pub Visitor, pub Fields);

/// The same, from someone who is signed in. Every handler of a POST takes one of the two.
pub(crate) struct Submitted(pub Viewer, pub Fields);

impl Fields {
    fn parse(bytes: &[u8]) -> Self {
        let clean = |text: &str| text.replace("\r\n", "\n").replace('\0', "\u{fffd}");
        let pairs = form_urlencoded::parse(bytes);
        Self(pairs.map(|(name, value)| (name.into_owned(), clean(&value))).collect())
    }

    /// As it was typed, and empty if it is missing.
    pub(crate) fn raw(&self, name: &str) -> &str {
        self.0.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    /// Trimmed, and `None` if it is missing or empty.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        Some(self.raw(name).trim()).filter(|value| !value.is_empty())
    }

    pub(crate) fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// `expected` is like "a whole number".
    pub(crate) fn parsed<T: FromStr>(
        &self,
        name: &str,
        expected: &str,
    ) -> Result<Option<T>, Problem> {
        let wrong = |_| Problem::invalid(format!("the value of “{name}” must be {expected}"));
        self.get(name).map(|value| value.parse().map_err(wrong)).transpose()
    }
}

impl<'a> FromIterator<(&'a str, &'a str)> for Fields {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

/// `path` with those of `pairs` that have a value.
pub(crate) fn href(path: &str, pairs: &[(&str, &str)]) -> String {
    let given = pairs.iter().filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() { path.into() } else { format!("{path}?{query}") }
}

impl<S: Sync> FromRequestParts<S> for Fields {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::parse(parts.uri.query().unwrap_or("").as_bytes()))
    }
}

impl FromRequest<Arc<Console>> for Checked {
    type Rejection = Problem;

    async fn from_request(request: Request, console: &Arc<Console>) -> Result<Self, Problem> {
        let visitor = Visitor::of(request.extensions())?;
        let body = Bytes::from_request(request, console).await;
        let fields = Fields::parse(&body.map_err(|refused| Problem::of(refused.status()))?);
        if !visitor.was_given(fields.raw(FORM_TOKEN)) {
            return Err(Problem::new(
                StatusCode::FORBIDDEN,
                "this form is not from your current session, and nothing was changed: \
                 load its page again, with cookies allowed",
            ));
        }
        Ok(Self(visitor, fields))
    }
}

impl FromRequest<Arc<Console>> for Submitted {
    type Rejection = Problem;

    async fn from_request(request: Request, console: &Arc<Console>) -> Result<Self, Problem> {
        let viewer = Visitor::of(request.extensions())?.viewer().ok_or_else(Problem::signed_out)?;
        let Checked(_, fields) = Checked::from_request(request, console).await?;
        Ok(Self(viewer, fields))
    }
}

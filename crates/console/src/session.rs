//! The one cookie: a random secret, which ties a browser's forms to it, and names its session if it has signed in.

use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, HeaderValue};
use blake3::Hash;
use cookie::{Cookie, SameSite};

#[derive(Clone)]
pub(crate) struct Secret(Hash);

impl Secret {
    pub(crate) fn random() -> Self {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).expect("the system has random numbers");
        Self(bytes.into())
    }

    pub(crate) fn sent(headers: &HeaderMap, is_https: bool) -> Option<Self> {
        // Another application's cookie on this host may hold any bytes.
        let lines = headers.get_all(COOKIE).into_iter();
        let mut cookies = lines
            .flat_map(|line| Cookie::split_parse(String::from_utf8_lossy(line.as_bytes())))
            .flatten();
        let ours = cookies.find(|cookie| cookie.name() == name(is_https))?;
        Hash::from_hex(ours.value()).ok().map(Self)
    }

    /// The header that gives it to the browser. `Lax` lets a link in a pull request open a page.
    pub(crate) fn cookie(&self, is_https: bool) -> HeaderMap {
        let cookie = Cookie::build((name(is_https), self.0.to_string()));
        let cookie = cookie.path("/").http_only(true).same_site(SameSite::Lax).secure(is_https);
        let value = HeaderValue::try_from(cookie.to_string());
        value.into_iter().map(|value| (SET_COOKIE, value)).collect()
    }

    /// What the store knows the session by.
    pub(crate) fn session(&self) -> String {
        self.derive("session", "").to_string()
    }

    /// With the user in it, so that it is of no use to the next person whom a proxy signs in at this browser.
    pub(crate) fn form_token(&self, user: &str) -> Hash {
        self.derive("form", user)
    }

    fn derive(&self, purpose: &str, user: &str) -> Hash {
        blake3::keyed_hash(self.0.as_bytes(), format!("{purpose} {user}").as_bytes())
    }
}

/// The prefix keeps a neighbouring subdomain from setting it.
fn name(is_https: bool) -> &'static str {
    if is_https { "__Host-conclave_session" } else { "conclave_session" }
}

//! The web console, as a browser reaches it.

mod browser;
mod deciding;
mod listing;
mod proxy;
mod reading;
mod safety;
mod signing_in;

use reqwest::header::HeaderMap;
use reqwest::redirect::Policy;
use reqwest::{Client, Method};

use crate::service::server::Server;
use crate::support::process::Process;

/// Keeps the cookie and follows no redirect.
#[derive(Clone)]
pub(crate) struct Visitor {
    pub base: String,
    pub cookie: String,
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub(crate) struct Page {
    pub status: u16,
    pub headers: HeaderMap,
    pub html: String,
}

impl Visitor {
    pub(crate) fn of(process: &Process) -> Self {
        Self { base: process.url(""), cookie: String::new(), headers: Vec::new() }
    }

    #[track_caller]
    pub(crate) fn signed_in(server: &Server, token: &str) -> Self {
        let mut visitor = Self::of(&server.process);
        visitor.post("/sign-in", &[("token", token)]).is(303);
        visitor
    }

    /// A copy that sends this header too.
    pub(crate) fn with(&self, name: &str, value: &str) -> Self {
        let mut visitor = self.clone();
        visitor.headers.push((name.into(), value.into()));
        visitor
    }

    pub(crate) fn get(&mut self, path: &str) -> Page {
        self.send(Method::GET, path, String::new())
    }

    /// With the token that this visitor's forms have.
    pub(crate) fn post(&mut self, path: &str, fields: &[(&str, &str)]) -> Page {
        let token = self.form_token();
        self.post_bare(path, &[fields, &[("csrf", &token)]].concat())
    }

    pub(crate) fn post_bare(&mut self, path: &str, fields: &[(&str, &str)]) -> Page {
        let encoded = reqwest::Url::parse_with_params(&self.base, fields).unwrap();
        self.send(Method::POST, path, encoded.query().unwrap_or("").into())
    }

    pub(crate) fn form_token(&mut self) -> String {
        self.get("/sign-in").is(200).between("name=\"csrf\" value=\"", "\"").into()
    }

    fn send(&mut self, method: Method, path: &str, body: String) -> Page {
        let client = Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none());
        let mut request = client.build().unwrap().request(method, format!("{}{path}", self.base));
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let request = request.header("cookie", &self.cookie).body(body);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let page = runtime.block_on(async {
            let answer = request.send().await.unwrap();
            let (status, headers) = (answer.status().as_u16(), answer.headers().clone());
            Page { status, headers, html: answer.text().await.unwrap() }
        });
        if let Some((cookie, _)) = page.header("set-cookie").split_once(';') {
            self.cookie = cookie.into();
        }
        page
    }
}

impl Page {
    #[track_caller]
    pub(crate) fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.html);
        self
    }

    #[track_caller]
    pub(crate) fn has(self, words: &[&str]) -> Self {
        for word in words {
            assert!(self.html.contains(word), "no {word:?} in {}", self.html);
        }
        self
    }

    #[track_caller]
    pub(crate) fn lacks(self, words: &[&str]) -> Self {
        for word in words {
            assert!(!self.html.contains(word), "{word:?} in {}", self.html);
        }
        self
    }

    /// Empty if it is missing.
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    pub(crate) fn between(&self, start: &str, end: &str) -> &str {
        let rest =
            self.html.split_once(start).unwrap_or_else(|| panic!("no {start:?}: {self:?}")).1;
        rest.split_once(end).unwrap().0
    }
}

//! The address of a repository on another machine.

mod hosts;
mod origin;

use std::fmt;

use secrecy::SecretString;
use url::Url;

pub use self::hosts::Hosts;
pub use self::origin::origin;

const URL_BYTES: usize = 1024;

/// A URL that we, git and the server all read the same way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remote {
    url: String,
    origin: String,
    repository: String,
}

/// For HTTP basic authentication. A token goes in `password`.
#[derive(Clone, Debug)]
pub struct Credentials {
    pub user: String,
    pub password: SecretString,
}

impl Remote {
    /// The error never quotes `url`, which may hold a password.
    pub fn parse(url: &str) -> Result<Self, String> {
        let refuse = |why: &str| {
            format!("the repository's URL {why}; write it as https://HOST/OWNER/REPOSITORY")
        };
        let (origin, path) = split(url).map_err(refuse)?;
        let repository = repository_name(path).map_err(refuse)?.to_owned();
        Ok(Self { url: format!("{origin}/{path}"), origin, repository })
    }

    /// With the host in lower case, and without a default port or a final slash.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The path without `.git`. It keeps its case, by which some servers tell repositories apart.
    pub fn repository(&self) -> &str {
        &self.repository
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.url)
    }
}

/// The origin and the path. URL parsers mend a path, each in its own way, so none is shown this one.
fn split(url: &str) -> Result<(String, &str), &'static str> {
    if url.len() > URL_BYTES {
        return Err("is too long");
    }
    let is_http = |scheme: &str| ["https", "http"].iter().any(|it| scheme.eq_ignore_ascii_case(it));
    let (scheme, rest) = (url.split_once("://").filter(|(scheme, _)| is_http(scheme)))
        .ok_or("starts with neither https:// nor http://")?;
    if rest.contains('@') {
        return Err("holds a user name or a password");
    }
    if rest.contains(['?', '#']) {
        return Err("has a query or a fragment");
    }
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let parsed = Url::parse(&format!("{scheme}://{host}")).ok();
    let parsed = parsed.filter(|_| is_spelt_with(host, ".-_:[]")).ok_or("has no valid host")?;
    Ok((parsed.origin().ascii_serialization(), path.strip_suffix('/').unwrap_or(path)))
}

fn repository_name(path: &str) -> Result<&str, &'static str> {
    let name = path.strip_suffix(".git").unwrap_or(path);
    if name.is_empty() {
        return Err("names no repository");
    }
    if !is_spelt_with(name, "/.-_~+") {
        return Err("has a character in its path other than letters, digits and /.-_~+");
    }
    // A server would take `a/b.git.git` or `a/b/.git` for a repository of another name.
    let is_ambiguous = |part: &str| {
        part.bytes().all(|byte| byte == b'.') || part.to_ascii_lowercase().ends_with(".git")
    };
    if name.split('/').any(is_ambiguous) {
        return Err("has an empty part, a part made of dots or a stray .git in its path");
    }
    Ok(name)
}

fn is_spelt_with(text: &str, signs: &str) -> bool {
    text.chars().all(|it| it.is_ascii_alphanumeric() || signs.contains(it))
}

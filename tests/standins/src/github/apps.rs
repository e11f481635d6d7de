//! Who is calling: the App, its installations, and people.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use octocrab::jsonwebtoken::{self, Algorithm, DecodingKey, Validation};
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use super::http::{self, Answer, Call, Outcome, Request};
use super::world::{Repository, World};

pub(super) const APP_ID: u64 = 314_159;
pub(super) const APP_SLUG: &str = "acme-reviewer";
pub(super) const APP_LOGIN: &str = "acme-reviewer[bot]";

const TOKEN_LIFETIME: Duration = Duration::from_secs(3600);
const LONGEST_JWT_SECONDS: i64 = 600;

/// What PKCS #8 puts before an RSA key of 2,048 bits.
const PKCS8_HEADER_BYTES: usize = 26;

static KEYS: LazyLock<(String, DecodingKey)> = LazyLock::new(|| {
    let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).expect("an RSA key");
    let lines = pair.serialized_der()[PKCS8_HEADER_BYTES..].chunks(48);
    let lines: String = lines.map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    let label = "RSA PRIVATE KEY";
    let private = format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n");
    (private, DecodingKey::from_rsa_der(pair.public_key_raw()))
});

pub(super) fn private_key() -> &'static str {
    &KEYS.0
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Caller {
    Anonymous,
    App,
    /// `only` has the names of the repositories, without their owner, that its token was narrowed to.
    Installation {
        id: u64,
        only: Option<Vec<String>>,
    },
    User(String),
}

pub(super) struct Token {
    caller: Caller,
    pub expires: Option<Timestamp>,
}

impl Caller {
    pub(super) fn login(&self) -> &str {
        match self {
            Self::User(login) => login,
            _ => APP_LOGIN,
        }
    }

    /// Those who share a rate limit.
    pub(super) fn lane(&self) -> String {
        match self {
            Self::Installation { id, .. } => format!("installation {id}"),
            other => format!("{other:?}"),
        }
    }

    pub(super) fn may_see(&self, repository: &Repository) -> bool {
        let is_named = |name: &String| {
            format!("{}/{name}", repository.owner()).eq_ignore_ascii_case(&repository.name)
        };
        match self {
            Self::Anonymous | Self::App => false,
            Self::Installation { id, only } => {
                *id == repository.installation
                    && only.as_ref().is_none_or(|names| names.iter().any(is_named))
            }
            Self::User(_) => true,
        }
    }
}

impl World {
    pub(super) fn issue_user_token(&mut self, login: &str) -> String {
        let text = format!("ghp_{}", &self.noise().replace(['-', '_'], "")[..36]);
        let token = Token { caller: Caller::User(login.into()), expires: None };
        self.tokens.insert(text.clone(), token);
        text
    }

    /// In the long form, which ends in a JWT.
    pub(super) fn issue_installation_token(
        &mut self,
        id: u64,
        only: Option<Vec<String>>,
    ) -> (String, Timestamp) {
        let expires = Timestamp::now() + self.token_lifetime.unwrap_or(TOKEN_LIFETIME);
        let [header, claims] = [
            json!({ "alg": "ES256", "typ": "JWT" }),
            json!({ "exp": expires.as_second(), "installation": id, "jti": self.noise() }),
        ]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
        let text = format!("ghs_{APP_ID}_{header}.{claims}.{}", self.noise());
        let token = Token { caller: Caller::Installation { id, only }, expires: Some(expires) };
        self.tokens.insert(text.clone(), token);
        (text, expires)
    }

    fn noise(&mut self) -> String {
        let seed = format!("{} {}", self.next_id(), self.web_url);
        BASE64_URL_SAFE_NO_PAD.encode(Sha512::digest(seed))
    }

    pub(super) fn authenticate(&self, request: &Request) -> Result<Caller, Answer> {
        let Some(header) = request.header("authorization") else { return Ok(Caller::Anonymous) };
        let (scheme, credential) = header.split_once(' ').unwrap_or_default();
        let caller = match scheme.to_lowercase().as_str() {
            "bearer" if credential.starts_with("ey") => verify(credential).map(|()| Caller::App),
            "bearer" | "token" => self.holder(credential).ok_or("Bad credentials"),
            _ => Err("Bad credentials"),
        };
        caller.map_err(|reason| Answer::error(401, reason))
    }

    pub(super) fn may_fetch(&self, token: &str, repository: &str) -> bool {
        let repository = self.repositories.get(&repository.to_lowercase());
        self.holder(token).zip(repository).is_some_and(|(caller, it)| caller.may_see(it))
    }

    fn holder(&self, token: &str) -> Option<Caller> {
        let token = self.tokens.get(token)?;
        token.expires.is_none_or(|it| Timestamp::now() < it).then(|| token.caller.clone())
    }
}

fn verify(jwt: &str) -> Result<(), &'static str> {
    let mut validation = Validation::new(Algorithm::RS256);
    validation.validate_exp = false;
    let decoded = jsonwebtoken::decode::<Value>(jwt, &KEYS.1, &validation);
    let claims = decoded.map_err(|_| "A JSON web token could not be decoded")?.claims;
    let now = Timestamp::now().as_second();
    let expires = claims["exp"].as_i64().unwrap_or_default();
    if claims["iss"] != APP_ID && claims["iss"].as_str() != Some(&APP_ID.to_string()) {
        Err("Integration not found")
    } else if claims["iat"].as_i64().is_none_or(|issued| issued > now) {
        Err("'Issued at' claim ('iat') must be a time in the past")
    } else if expires <= now {
        Err("'Expiration time' claim ('exp') must be a time in the future")
    } else if expires > now + LONGEST_JWT_SECONDS {
        Err("'Expiration time' claim ('exp') is too far in the future")
    } else {
        Ok(())
    }
}

fn require_app(call: &Call) -> Result<(), Answer> {
    let refusal = || Answer::error(401, "A JSON web token could not be decoded");
    (call.caller == Caller::App).then_some(()).ok_or_else(refusal)
}

/// The permissions and the events, of the App or of one installation.
fn grant(world: &World, installation: Option<u64>) -> (Value, Value) {
    let manifest = include_str!("../../../../deploy/github-app.json");
    let manifest: Value = serde_json::from_str(manifest).expect("the manifest is JSON");
    let is_granted = |name: &str| {
        !world.withheld.iter().any(|(of, it)| it == name && (of.is_none() || *of == installation))
    };
    let permissions = manifest["default_permissions"].as_object().into_iter().flatten();
    let permissions = permissions.filter(|(name, _)| is_granted(name));
    let mut permissions: Value = permissions.map(|(name, it)| (name, it.clone())).collect();
    if world.may_write_contents {
        permissions["contents"] = "write".into();
    }
    let events = manifest["default_events"].as_array().into_iter().flatten();
    (permissions, events.filter_map(Value::as_str).filter(|name| is_granted(name)).collect())
}

fn installation_json(world: &World, repository: &Repository) -> Value {
    let (permissions, events) = grant(world, Some(repository.installation));
    let is_suspended = world.suspended.contains(&repository.installation);
    json!({
        "permissions": permissions,
        "events": events,
        "id": repository.installation,
        "app_id": APP_ID,
        "app_slug": APP_SLUG,
        "account": { "login": repository.owner() },
        "suspended_at": is_suspended.then(|| http::time(Timestamp::now())),
    })
}

pub(super) fn app(world: &mut World, call: &Call) -> Outcome {
    require_app(call)?;
    let (permissions, events) = grant(world, None);
    Ok(Answer::ok(json!({
        "id": APP_ID, "slug": APP_SLUG, "name": "Acme Reviewer", "permissions": permissions, "events": events,
    })))
}

pub(super) fn user(world: &mut World, call: &Call) -> Outcome {
    match &call.caller {
        Caller::User(login) => Ok(match world.scopes.get(login) {
            Some(scopes) => Answer::ok(http::user(login)).with("x-oauth-scopes", scopes),
            None => Answer::ok(http::user(login)),
        }),
        Caller::Anonymous => Err(Answer::error(401, "Requires authentication")),
        _ => Err(Answer::error(403, "Resource not accessible by integration")),
    }
}

pub(super) fn installations(world: &mut World, call: &Call) -> Outcome {
    require_app(call)?;
    let all = world.repositories.values().map(|it| (it.installation, installation_json(world, it)));
    Ok(call.page(BTreeMap::from_iter(all).into_values()))
}

pub(super) fn installation(world: &mut World, call: &Call) -> Outcome {
    require_app(call)?;
    let repository = world.repositories.get(&call.repository()).ok_or_else(Answer::not_found)?;
    Ok(Answer::ok(installation_json(world, repository)))
}

pub(super) fn create_token(world: &mut World, call: &Call) -> Outcome {
    require_app(call)?;
    let id = call.number("installation_id");
    if !world.repositories.values().any(|it| it.installation == id) {
        return Err(Answer::not_found());
    }
    let only = serde_json::from_value(call.request.body["repositories"].clone()).ok();
    let (token, expires) = world.issue_installation_token(id, only);
    let body = json!({ "token": token, "expires_at": http::time(expires), "repositories": [] });
    Ok(Answer::created(body))
}

pub(super) fn repositories(world: &mut World, call: &Call) -> Outcome {
    if !matches!(call.caller, Caller::Installation { .. }) {
        return Err(Answer::error(403, "You must authenticate with an installation access token"));
    }
    let seen = world.repositories.values().filter(|it| call.caller.may_see(it));
    Ok(call.page_in(
        seen.map(|it| it.json(&call.web_url)),
        |page, total| json!({ "total_count": total, "repositories": page }),
    ))
}

pub(super) fn repository(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    let push = repository.writers.contains(&call.caller.login().to_lowercase());
    let mut answer = repository.json(&call.web_url);
    answer["permissions"] = json!({ "admin": false, "push": push, "pull": true });
    Ok(Answer::ok(answer))
}

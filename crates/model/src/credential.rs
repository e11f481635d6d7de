//! Short-lived tokens, from a command of the operator's. Nothing that it prints reaches a message.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio::time::Instant;

use crate::chain::lock;

const OUTPUT_LIMIT: u64 = 64 << 10;
/// The most by which a token is renewed early, and how long one with no expiry is kept.
const MARGIN: SignedDuration = SignedDuration::from_mins(5);
/// A slow request may be refused with a token that has been replaced since.
const REMEMBERED: usize = 8;

/// Clones share the token, and run the command one at a time.
#[derive(Clone)]
pub struct CredentialCommand(Arc<Shared>);

struct Shared {
    program: PathBuf,
    arguments: Vec<String>,
    timeout: Duration,
    held: tokio::sync::Mutex<Held>,
    recent: Mutex<VecDeque<SecretString>>,
}

#[derive(Default)]
struct Held {
    token: Option<Token>,
    /// When the last run ended, and why it failed if it did.
    last_run: Option<(Instant, Option<String>)>,
}

/// Its times are the wall clock's, which goes on while a machine sleeps.
#[derive(Clone)]
pub(crate) struct Token {
    pub secret: SecretString,
    pub renew_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    fetched_at: Instant,
}

impl CredentialCommand {
    /// `words` are the program and its arguments. The error says what is wrong with them.
    pub fn new(words: Vec<String>, timeout: Duration) -> Result<Self, &'static str> {
        let (program, arguments) = words.split_first().ok_or("it names no program")?;
        Ok(Self(Arc::new(Shared {
            program: find(program)?,
            arguments: arguments.to_vec(),
            timeout,
            held: Default::default(),
            recent: Mutex::default(),
        })))
    }

    /// The error is worded to follow "its credential command".
    pub(crate) async fn token(&self) -> Result<Token, String> {
        let asked_at = Instant::now();
        let mut held = self.0.held.lock().await;
        if let Some(token) = held.token.as_ref().filter(|it| Timestamp::now() < it.renew_at) {
            return Ok(token.clone());
        }
        // All who waited for one run share its result.
        let failure = match held.last_run.clone().filter(|(ended, _)| *ended > asked_at) {
            Some((_, failure)) if failure.is_some() || held.token.is_some() => failure,
            _ => self.renew(&mut held).await,
        };
        let token = held.token.clone().filter(|token| failure.is_none() || token.is_valid());
        token.ok_or_else(|| failure.unwrap_or_default())
    }

    /// The server has refused `token`. A newer one is kept.
    pub(crate) async fn discard(&self, token: &Token) {
        self.0.held.lock().await.token.take_if(|held| held.fetched_at == token.fetched_at);
    }

    pub(crate) fn recent(&self) -> Vec<SecretString> {
        lock(&self.0.recent).iter().cloned().collect()
    }

    async fn renew(&self, held: &mut Held) -> Option<String> {
        let timeout = self.0.timeout;
        let output = tokio::time::timeout(timeout, self.run()).await.unwrap_or_else(|_| {
            Err(format!("did not end within {timeout:?} (CONCLAVE_CREDENTIAL_TIMEOUT)"))
        });
        let failure = match output.and_then(|output| Ok(Token::read(&output, Timestamp::now())?)) {
            Ok(token) => {
                let mut recent = lock(&self.0.recent);
                recent.truncate(REMEMBERED - 1);
                recent.push_front(token.secret.clone());
                held.token = Some(token);
                None
            }
            Err(why) => {
                tracing::warn!("a model's credential command {why}");
                Some(why)
            }
        };
        held.last_run = Some((Instant::now(), failure.clone()));
        failure
    }

    async fn run(&self) -> Result<Vec<u8>, String> {
        let broken = |error: std::io::Error| format!("could not be run ({error})");
        let mut child = tokio::process::Command::new(&self.0.program)
            .args(&self.0.arguments)
            // The working directory may be the change under review, from which an interpreter would import.
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .map_err(broken)?;
        let mut output = Vec::new();
        if let Some(stdout) = child.stdout.take() {
            stdout.take(OUTPUT_LIMIT + 1).read_to_end(&mut output).await.map_err(broken)?;
        }
        if output.len() as u64 > OUTPUT_LIMIT {
            return Err(format!("printed over {} KiB", OUTPUT_LIMIT >> 10));
        }
        match child.wait().await.map_err(broken)? {
            status if status.success() => Ok(output),
            status => Err(format!("failed ({status})")),
        }
    }
}

impl Token {
    pub(crate) fn read(output: &[u8], now: Timestamp) -> Result<Self, &'static str> {
        let text = String::from_utf8_lossy(output);
        let text = text.trim_start_matches('\u{feff}').trim();
        let (secret, expires_at) = if text.starts_with('{') {
            let json: Value =
                serde_json::from_str(text).or(Err("printed JSON that is not valid"))?;
            let secret = field(&json, &["token", "access_token", "accessToken"])
                .and_then(Value::as_str)
                .ok_or("printed JSON with no `token` or `access_token`")?;
            (secret.trim().to_owned(), expiry(&json, now)?)
        } else {
            (text.to_owned(), None)
        };
        if secret.is_empty() || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("did not print one token and nothing else");
        }
        let kept = expires_at.map_or(MARGIN, |at| {
            let life = at.duration_since(now);
            life - MARGIN.min(life / 2)
        });
        let renew_at = now.checked_add(kept).unwrap_or(now);
        Ok(Self { secret: secret.into(), renew_at, expires_at, fetched_at: Instant::now() })
    }

    pub(crate) fn is_valid(&self) -> bool {
        self.expires_at.is_none_or(|at| Timestamp::now() < at)
    }

    pub(crate) fn text(&self) -> &str {
        self.secret.expose_secret()
    }
}

fn field<'a>(json: &'a Value, names: &[&str]) -> Option<&'a Value> {
    names.iter().map(|name| &json[name]).find(|value| !value.is_null())
}

fn expiry(json: &Value, now: Timestamp) -> Result<Option<Timestamp>, &'static str> {
    let seconds = |value: &Value| {
        let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
        SignedDuration::try_from_secs_f64(number).ok()
    };
    let at = field(json, &["expires_at", "expires_on", "expiry", "token_expiry"]);
    let time = match (field(json, &["expires_in"]), at) {
        (Some(life), _) => seconds(life).and_then(|life| now.checked_add(life).ok()),
        (None, Some(at)) => match seconds(at) {
            Some(since_epoch) => Timestamp::from_duration(since_epoch).ok(),
            None => at.as_str().and_then(|text| text.parse().ok()),
        },
        (None, None) => return Ok(None),
    };
    time.map(Some).ok_or("printed an expiry that is neither seconds nor an RFC 3339 time")
}

/// Never in the working directory, which may be the change under review.
fn find(program: &str) -> Result<PathBuf, &'static str> {
    let path = Path::new(program);
    if path.is_relative() && path.components().count() > 1 {
        return Err("name its program by an absolute path, or by a name on the PATH");
    }
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let mut places = std::env::split_paths(&folders).map(|folder| folder.join(path));
    let found = places.find(|place| place.is_absolute() && place.is_file());
    found.ok_or("its program is not found. No shell reads the command, so write out ~ and $NAME")
}

//! Where NATS is, and how to prove who we are. No error here quotes a secret, or a URL that may hold one.

use std::path::{Path, PathBuf};

use async_nats::{ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::QueueError;

#[derive(Clone, Debug, Default)]
pub struct NatsSettings {
    /// One or more, separated by commas. They may hold `user:password@` or `token@`.
    pub url: SecretString,
    /// The text of a .creds file, or an nkey seed.
    pub credentials: Option<SecretString>,
    /// Trusted instead of the system's authorities.
    pub ca: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    /// Copies of a new stream. By default 3 on a cluster, or 2 if it has no room for 3, and otherwise 1.
    pub replicas: Option<usize>,
}

#[derive(PartialEq)]
enum Login {
    Password(String, String),
    Token(String),
}

impl NatsSettings {
    pub(super) fn read(&self) -> Result<(Vec<ServerAddr>, ConnectOptions), QueueError> {
        if self.replicas.is_some_and(|replicas| !(1..=5).contains(&replicas)) {
            return Err(wrong("CONCLAVE_NATS_REPLICAS", "a stream can have 1 to 5 replicas"));
        }
        let (servers, login) = servers(self.url.expose_secret())?;
        let mut options = match login {
            Some(Login::Password(user, password)) => {
                ConnectOptions::with_user_and_password(user, password)
            }
            Some(Login::Token(token)) => ConnectOptions::with_token(token),
            None => ConnectOptions::new(),
        };
        if let Some(credentials) = &self.credentials {
            options = with_credentials(options, credentials.expose_secret().trim())?;
        }
        Ok((servers, self.with_tls(options)?))
    }

    /// The client reads the files again for each connection, so a renewed certificate needs no restart.
    fn with_tls(&self, mut options: ConnectOptions) -> Result<ConnectOptions, QueueError> {
        // It fails only when a provider is installed already.
        let _ = aws_lc_rs::default_provider().install_default();
        if let Some(ca) = &self.ca {
            certificates("CONCLAVE_NATS_CA", ca)?;
            options = options.add_root_certificates(ca.clone());
        }
        match (&self.certificate, &self.key) {
            (None, None) => Ok(options),
            (Some(certificate), Some(key)) => {
                let chain = certificates("CONCLAVE_NATS_CERT", certificate)?;
                let secret = PrivateKeyDer::from_pem_slice(&file("CONCLAVE_NATS_KEY", key)?)
                    .map_err(|_| {
                        wrong("CONCLAVE_NATS_KEY", "the file holds no unencrypted PEM key")
                    })?;
                CertifiedKey::from_der(chain, secret, &aws_lc_rs::default_provider()).map_err(
                    |error| {
                        wrong(
                            "CONCLAVE_NATS_KEY",
                            &format!("it does not suit CONCLAVE_NATS_CERT: {error}"),
                        )
                    },
                )?;
                Ok(options.add_client_certificate(certificate.clone(), key.clone()))
            }
            _ => Err(QueueError(
                "set both CONCLAVE_NATS_CERT and CONCLAVE_NATS_KEY, or neither".into(),
            )),
        }
    }
}

fn servers(urls: &str) -> Result<(Vec<ServerAddr>, Option<Login>), QueueError> {
    let malformed = || {
        wrong(
            "CONCLAVE_NATS_URL",
            "write nats://HOST:PORT or tls://HOST:PORT, with commas between servers, \
             and percent-encode any of , / ? # % in a password",
        )
    };
    let (mut servers, mut logins) = (Vec::new(), Vec::new());
    for url in urls.split(',').map(str::trim).filter(|url| !url.is_empty()) {
        let (server, login) = server(url).ok_or_else(malformed)?;
        servers.push(server);
        logins.extend(login);
    }
    logins.dedup();
    match (servers.is_empty(), logins.len()) {
        (true, _) => Err(malformed()),
        (_, 2..) => Err(wrong("CONCLAVE_NATS_URL", "give every server the same user and password")),
        _ => Ok((servers, logins.pop())),
    }
}

/// The login is taken out of the address, which the client may log.
fn server(url: &str) -> Option<(ServerAddr, Option<Login>)> {
    let scheme = if url.contains("://") { "" } else { "nats://" };
    let mut url = Url::parse(&format!("{scheme}{url}")).ok().filter(|url| {
        matches!(url.scheme(), "nats" | "tls")
            && url.has_host()
            && matches!((url.path(), url.query(), url.fragment()), ("" | "/", None, None))
    })?;
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let login = match (url.username(), url.password()) {
        ("", None) => None,
        (token, None) => Some(Login::Token(decode(token))),
        (user, Some(password)) => Some(Login::Password(decode(user), decode(password))),
    };
    url.set_password(None).and_then(|()| url.set_username("")).ok()?;
    Some((ServerAddr::from_url(url).ok()?, login))
}

fn with_credentials(options: ConnectOptions, text: &str) -> Result<ConnectOptions, QueueError> {
    let is_base32 = |byte| matches!(byte, b'A'..=b'Z' | b'2'..=b'7');
    if text.len() == 58 && text.starts_with("SU") && text.bytes().all(is_base32) {
        return Ok(options.nkey(text.to_owned()));
    }
    // The client needs the last line to be ended.
    options.credentials(&format!("{text}\n")).map_err(|_| {
        wrong(
            "CONCLAVE_NATS_CREDENTIALS",
            "give the text of a .creds file, or a user's nkey seed (SU…)",
        )
    })
}

fn certificates(setting: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, QueueError> {
    CertificateDer::pem_slice_iter(&file(setting, path)?)
        .collect::<Result<Vec<_>, _>>()
        .ok()
        .filter(|certificates| !certificates.is_empty())
        .ok_or_else(|| wrong(setting, "the file holds no PEM certificate"))
}

/// The path is not shown, as it may be a key that was pasted in its place.
fn file(setting: &str, path: &Path) -> Result<Vec<u8>, QueueError> {
    std::fs::read(path)
        .map_err(|error| wrong(setting, &format!("the file that it names cannot be read: {error}")))
}

fn wrong(setting: &str, cure: &str) -> QueueError {
    QueueError(format!("{setting} cannot be used: {cure}"))
}

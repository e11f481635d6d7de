//! Runs `git fetch`, the one command that reaches the network or sees a credential.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use conclave_core::change::MASK;
use secrecy::ExposeSecret;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr};

use super::failure::FetchFailure;
use crate::git::Git;
use crate::{Credentials, Remote, RepoError};

/// Progress is how a slow fetch is told from a stalled one.
const COMMAND: [&str; 8] = [
    "fetch",
    "--progress",
    "--no-tags",
    "--no-auto-gc",
    "--recurse-submodules=no",
    "--filter=blob:none",
    "--stdin",
    "origin",
];
const TAIL_BYTES: usize = 16 << 10;
const MESSAGE_CHARS: usize = 500;

/// Where a mirror's objects come from.
pub(super) struct Source<'a> {
    pub(super) remote: &'a Remote,
    pub(super) credentials: Option<&'a Credentials>,
    pub(super) patience: Duration,
}

impl Source<'_> {
    /// `refspecs` has one on each line.
    pub(super) async fn fetch(&self, git: Git, refspecs: &str) -> Result<(), RepoError> {
        let mut command = self.connect(git).command(&COMMAND, Stdio::piped());
        #[cfg(unix)]
        command.process_group(0);
        let mut group = Group(command.stdout(Stdio::null()).spawn().map_err(RepoError::NoGit)?);
        let mut stdin = group.0.stdin.take().expect("standard input is piped");
        let stderr = group.0.stderr.take().expect("standard error is piped");
        let write = async move {
            // If git stops reading, its exit status says why.
            stdin.write_all(refspecs.as_bytes()).await.ok();
            Ok(())
        };
        let failed = RepoError::io("read from git");
        let output = match tokio::try_join!(write, self.follow(stderr)) {
            Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                let message = format!("no progress for {:?}", self.patience);
                return Err(self.error(FetchFailure::Unavailable, &message));
            }
            outcome => outcome.map_err(&failed)?.1,
        };
        let status = group.0.wait().await.map_err(&failed)?;
        // Git only warns of this, and goes on without the ref.
        if let Some(warning) = output.lines().find(|line| line.contains("shallow roots are not")) {
            return Err(self.error(FetchFailure::Shallow, warning));
        }
        if status.success() {
            return Ok(());
        }
        let complaints: Vec<_> = (output.split(['\r', '\n']))
            .filter_map(|line| line.strip_prefix("fatal: ").or(line.strip_prefix("error: ")))
            .collect();
        // Git was killed, which says nothing of the mirror or the request.
        if complaints.is_empty() {
            return Err(self.error(FetchFailure::Unavailable, &status.to_string()));
        }
        let message = complaints.join("; ");
        Err(self.error(FetchFailure::of(&message), &message))
    }

    fn connect(&self, git: Git) -> Git {
        let mut git = git
            .env("GIT_ALLOW_PROTOCOL", "http:https")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_ASKPASS", "")
            .setting("credential.helper=")
            .setting("http.followRedirects=false")
            // This ends a stalled git that outlives us, should we be killed.
            .setting("http.lowSpeedLimit=1")
            .setting(&format!("http.lowSpeedTime={}", self.patience.as_secs().saturating_add(10)));
        for (usual, own) in
            [("SSL_CERT_FILE", "GIT_SSL_CAINFO"), ("SSL_CERT_DIR", "GIT_SSL_CAPATH")]
        {
            if let Some(path) = std::env::var_os(usual).and_then(|it| std::path::absolute(it).ok())
            {
                git = git.env(own, path);
            }
        }
        let Some(credentials) = self.credentials else { return git };
        git.env("GIT_CONFIG_COUNT", "1")
            .env("GIT_CONFIG_KEY_0", "http.extraHeader")
            .env("GIT_CONFIG_VALUE_0", format!("Authorization: Basic {}", encode(credentials)))
    }

    /// The end of what git says, for as long as it keeps talking.
    async fn follow(&self, mut stderr: ChildStderr) -> io::Result<String> {
        let mut tail = Vec::with_capacity(TAIL_BYTES);
        while tokio::time::timeout(self.patience, stderr.read_buf(&mut tail)).await?? > 0 {
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        }
        Ok(String::from_utf8_lossy(&tail).into_owned())
    }

    /// Git repeats what the server says, and a server may repeat what it was sent.
    fn error(&self, failure: FetchFailure, message: &str) -> RepoError {
        let mut message = message.to_owned();
        if let Some(credentials) = self.credentials {
            let secrets = [&encode(credentials), credentials.password.expose_secret()];
            for secret in secrets.into_iter().filter(|secret| !secret.is_empty()) {
                message = message.replace(secret, MASK);
            }
        }
        let message = message.chars().filter(|it| !it.is_control()).take(MESSAGE_CHARS).collect();
        RepoError::Fetch { url: self.remote.to_string(), failure, message }
    }
}

fn encode(Credentials { user, password }: &Credentials) -> String {
    BASE64_STANDARD.encode(format!("{user}:{}", password.expose_secret()))
}

/// Git with its helpers, which would keep the connection open if git alone were killed.
struct Group(Child);

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        use nix::sys::signal::{Signal, killpg};
        // A child has an id only until it is reaped, so the id is not yet another process's.
        if let Some(id) = self.0.id() {
            killpg(nix::unistd::Pid::from_raw(id.cast_signed()), Signal::SIGKILL).ok();
        }
    }
}

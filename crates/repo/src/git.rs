//! Runs git, with bounded output, and never leaves it running.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use conclave_core::diff::DiffError;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::RepoError;

/// For lists of names, which no limit of the operator's covers.
const LISTING_BYTES: usize = 64 << 20;
const MESSAGE_BYTES: u64 = 4096;

/// Where git runs, and what it sees of the environment.
#[derive(Clone)]
pub(crate) struct Git {
    dir: PathBuf,
    /// `None` removes the variable.
    env: Vec<(OsString, Option<OsString>)>,
    settings: Vec<String>,
}

impl Git {
    /// Of the caller's `GIT_*` variables, only those that `inherits` accepts reach git.
    pub(crate) fn new(dir: &Path, inherits: impl Fn(&str) -> bool) -> Self {
        let is_dropped =
            |name: &str| name.starts_with("GIT_") && name != "GIT_EXEC_PATH" && !inherits(name);
        let names = std::env::vars_os().map(|(name, _)| name);
        let env = names.filter(|name| is_dropped(&name.to_string_lossy())).map(|name| (name, None));
        Self { dir: dir.to_owned(), env: env.collect(), settings: Vec::new() }
            .env("LC_ALL", "C")
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .env("GIT_GRAFT_FILE", "")
            // A partial clone would otherwise fetch what it lacks, through the user's helpers.
            .env("GIT_ALLOW_PROTOCOL", "none")
            .env("GIT_NO_LAZY_FETCH", "1")
            .setting("core.fsmonitor=")
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), Some(value.as_ref().to_owned())));
        self
    }

    pub(crate) fn setting(mut self, assignment: &str) -> Self {
        self.settings.extend(["-c".to_owned(), assignment.to_owned()]);
        self
    }

    pub(crate) fn in_work_tree(mut self, root: &Path) -> Self {
        root.clone_into(&mut self.dir);
        self.env("GIT_WORK_TREE", root)
    }

    pub(crate) fn spawn(&self, args: &[&str], stderr: Stdio) -> Result<Child, RepoError> {
        self.command(args, stderr).spawn().map_err(RepoError::NoGit)
    }

    pub(crate) fn command(&self, args: &[&str], stderr: Stdio) -> Command {
        let mut command = Command::new("git");
        command.current_dir(&self.dir).arg("--no-pager").args(&self.settings).args(args);
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr).kill_on_drop(true);
        command
    }

    pub(crate) async fn run(&self, args: &[&str]) -> Result<Vec<u8>, RepoError> {
        self.exchange(args, &[], |output| bound(output, LISTING_BYTES)).await
    }

    pub(crate) async fn feed(&self, args: &[&str], input: &[u8]) -> Result<(), RepoError> {
        self.exchange(args, input, |output| bound(output, LISTING_BYTES)).await.map(drop)
    }

    /// For questions that git answers with a failure when the answer is "none".
    pub(crate) async fn ask(&self, args: &[&str]) -> Result<Option<String>, RepoError> {
        match self.run(args).await {
            Ok(output) => {
                let answer = String::from_utf8_lossy(&output).trim_end().to_owned();
                Ok(Some(answer).filter(|answer| !answer.is_empty()))
            }
            Err(RepoError::Git { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// `check` sees the output as it grows. Git is killed as soon as it is refused.
    pub(crate) async fn exchange(
        &self,
        args: &[&str],
        input: &[u8],
        mut check: impl FnMut(&[u8]) -> Result<(), DiffError>,
    ) -> Result<Vec<u8>, RepoError> {
        let mut child = self.spawn(args, Stdio::piped())?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(mut stdin), Some(mut stdout), Some(mut stderr)) = pipes else {
            unreachable!("all three streams are piped");
        };
        let failed = RepoError::io("read from git");
        let write = async move {
            // If git stops reading, its exit status says why.
            stdin.write_all(input).await.ok();
            Ok(())
        };
        let read = async {
            let mut output = Vec::with_capacity(1 << 16);
            while stdout.read_buf(&mut output).await.map_err(&failed)? > 0 {
                check(&output)?;
            }
            Ok(output)
        };
        let read_message = async {
            let mut message = Vec::new();
            (&mut stderr).take(MESSAGE_BYTES).read_to_end(&mut message).await.map_err(&failed)?;
            tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await.map_err(&failed)?;
            Ok::<_, RepoError>(String::from_utf8_lossy(&message).trim().to_owned())
        };
        let ((), output, message) = tokio::try_join!(write, read, read_message)?;
        let status = child.wait().await.map_err(&failed)?;
        if status.success() {
            return Ok(output);
        }
        let message = if message.is_empty() { status.to_string() } else { message };
        Err(RepoError::Git {
            command: args.first().copied().unwrap_or_default().to_owned(),
            message,
        })
    }
}

pub(crate) fn bound(output: &[u8], limit: usize) -> Result<(), DiffError> {
    if output.len() > limit { Err(DiffError::TooManyBytes { limit }) } else { Ok(()) }
}

/// A path as git prints it.
pub(crate) fn path_from(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    let name = <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes);
    #[cfg(not(unix))]
    let name = String::from_utf8_lossy(bytes).into_owned();
    PathBuf::from(name)
}

/// The records of a listing made with `-z`.
pub(crate) fn records(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

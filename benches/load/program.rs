//! The binary under test, with a home of its own and an environment that holds nothing else.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use conclave_standins::{ModelStandin, free_port};
use tempfile::TempDir;

use crate::caller::Caller;
use crate::role::Role;

pub(crate) struct Program {
    binary: PathBuf,
    home: TempDir,
    grpc: String,
    settings: Vec<(&'static str, String)>,
}

impl Program {
    pub(crate) fn new(binary: &Path, model: &ModelStandin) -> anyhow::Result<Self> {
        let grpc = format!("127.0.0.1:{}", free_port());
        let settings = vec![
            ("PATH", std::env::var("PATH").context("no PATH")?),
            ("RUST_LOG", "warn".into()),
            ("CONCLAVE_GRPC", grpc.clone()),
            ("CONCLAVE_MODEL", "openai/instant".into()),
            ("CONCLAVE_BASE_URL", model.openai_url()),
        ];
        Ok(Self { binary: binary.into(), home: tempfile::tempdir()?, grpc, settings })
    }

    pub(crate) fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.settings.push((name, value.to_string()));
        self
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(args).env_clear().envs(self.settings.iter().cloned());
        command.env("CONCLAVE_HOME", self.home.path()).stdin(Stdio::null());
        command
    }

    /// Returns it with its address, once it is ready.
    pub(crate) fn start(&self, role: &str) -> anyhow::Result<(Role, String)> {
        Role::start(&mut self.command(&[role]))
    }

    /// For a gateway that has been started.
    pub(crate) async fn caller(&self) -> anyhow::Result<Caller> {
        let token = self.command(&["token", "create", "bench", "--scope=submit"]).output()?;
        ensure!(token.status.success(), "{}", String::from_utf8_lossy(&token.stderr));
        Caller::connect(&self.grpc, String::from_utf8(token.stdout)?.trim()).await
    }
}

//! One place in the fleet, and the process that fills it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use conclave_standins::{Process, free_port};
use nix::sys::signal::Signal;
use tempfile::TempDir;

use super::Role;
use crate::site::Shared;

pub(super) struct Setup {
    pub logs: PathBuf,
    pub of_all: Vec<(&'static str, String)>,
    pub of_all_but_workers: Vec<(&'static str, String)>,
}

/// It keeps its addresses and its folder from one process to the next.
pub(crate) struct Member {
    pub role: Role,
    pub name: String,
    pub http: String,
    pub grpc: String,
    life: Shared<Life>,
    setup: Arc<Setup>,
    home: TempDir,
}

#[derive(Default)]
struct Life {
    process: Option<Process>,
    binary: PathBuf,
    starts: usize,
    breakdowns: Vec<String>,
}

impl Member {
    pub(super) fn new(role: Role, number: usize, binary: &Path, setup: &Arc<Setup>) -> Self {
        let [http, grpc] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
        let member = Self {
            role,
            name: format!("{}-{number}", role.name()),
            http,
            grpc,
            life: Shared::default(),
            setup: Arc::clone(setup),
            home: TempDir::with_prefix("conclave-role-").expect("a temporary folder"),
        };
        member.install(binary);
        member.start();
        member
    }

    /// From its next start on.
    pub(crate) fn install(&self, binary: &Path) {
        self.life.lock().binary = binary.into();
    }

    pub(crate) fn start(&self) {
        self.life.lock().starts += 1;
        let mut command = self.command();
        let process = Process::spawn(command.arg(self.role.name()), &self.log(), Signal::SIGKILL);
        self.life.lock().process = Some(process);
    }

    pub(crate) fn kill(&self) {
        drop(self.take_process());
    }

    pub(crate) fn stop(&self) {
        if self.take_process().is_some_and(|mut process| !process.end_by(Signal::SIGTERM)) {
            self.broke_down("would not stop");
        }
    }

    pub(crate) fn paused(&self, meanwhile: impl FnOnce()) {
        let signal = |signal| self.life.lock().process.iter().for_each(|it| it.signal(signal));
        if self.has_ended() {
            return meanwhile();
        }
        signal(Signal::SIGSTOP);
        meanwhile();
        signal(Signal::SIGCONT);
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.life.lock().process.as_mut().is_none_or(Process::has_ended)
    }

    pub(crate) fn broke_down(&self, how: &str) {
        let what = format!("{} {how}: see {}", self.name, self.log().display());
        self.life.lock().breakdowns.push(what);
    }

    pub(crate) fn breakdowns(&self) -> Vec<String> {
        self.life.lock().breakdowns.clone()
    }

    /// That of its latest process.
    pub(crate) fn log(&self) -> PathBuf {
        self.setup.logs.join(format!("{}.{:03}.log", self.name, self.life.lock().starts))
    }

    /// With an empty environment, so that no real key or endpoint can leak in.
    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.life.lock().binary);
        command.current_dir(self.home.path()).env_clear();
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", self.home.path()).env("CONCLAVE_HOME", self.home.path());
        command.env("CONCLAVE_HTTP", &self.http).env("CONCLAVE_GRPC", &self.grpc);
        command.envs(self.setup.of_all.iter().cloned());
        if self.role != Role::Worker {
            command.envs(self.setup.of_all_but_workers.iter().cloned());
        }
        // The others' drain is short, so that they hand work back. An ambush needs this one to finish its writes.
        if self.role == Role::Aggregator {
            command.env("CONCLAVE_DRAIN_TIMEOUT", "60s");
        }
        command
    }

    fn take_process(&self) -> Option<Process> {
        let mut process = self.life.lock().process.take()?;
        if process.has_ended() {
            self.broke_down("ended by itself");
        }
        Some(process)
    }
}

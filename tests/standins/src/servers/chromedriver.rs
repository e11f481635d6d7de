//! The WebDriver server that starts Chromium.

use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use super::ports::Port;
use super::process::Process;
use super::tool;

const FLAGS: [&str; 11] = [
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    // The browser ends when the pipe closes, so it cannot outlive a driver that was killed.
    "--remote-debugging-pipe",
    // The rest keep it on this machine.
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Chromedriver {
    _process: Process,
    _home: TempDir,
    port: Port,
}

impl Chromedriver {
    pub fn start() -> Self {
        let (home, port) = (TempDir::new().expect("a temporary folder"), Port::reserve());
        let mut command = Command::new(tool("chromedriver"));
        command.arg(format!("--port={}", port.number)).env_clear();
        // The browser's new profile goes under `TMPDIR`.
        command.env("HOME", home.path()).env("TMPDIR", home.path());
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        let mut process = Process::spawn(&mut command, &home.path().join("log"), Signal::SIGKILL);
        Process::wait_for_log(&mut [&mut process], "started successfully");
        Self { _process: process, _home: home, port }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port.number)
    }

    /// For a session that keeps its pages' logs.
    pub fn capabilities() -> Map<String, Value> {
        // Chromium does not start as root with its sandbox on.
        let as_root = nix::unistd::geteuid().is_root().then_some("--no-sandbox");
        let args: Vec<_> = FLAGS.into_iter().chain(as_root).collect();
        Map::from_iter([
            ("goog:chromeOptions".into(), json!({ "args": args })),
            ("goog:loggingPrefs".into(), json!({ "browser": "ALL" })),
        ])
    }
}

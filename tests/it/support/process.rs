//! A role of the service, as a process of its own.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use conclave_standins::free_port;
use nix::sys::signal::Signal;
use tempfile::TempDir;

/// Only a failing test waits this long.
const DEADLINE: Duration = Duration::from_secs(180);

/// Killed when it is dropped. If the test has failed, its log is printed.
pub(crate) struct Process {
    command: Command,
    child: Child,
    http: String,
    output: TempDir,
}

impl Process {
    /// Sets `CONCLAVE_HTTP` to a free port.
    pub(crate) fn start(mut command: Command) -> Self {
        let (http, output) = (format!("127.0.0.1:{}", free_port()), TempDir::new().unwrap());
        let file = |name| File::create(output.path().join(name)).unwrap();
        command.env("CONCLAVE_HTTP", &http).stdout(file("stdout")).stderr(file("log"));
        Self { child: command.spawn().unwrap(), command, http, output }
    }

    /// Waits until `/readyz` says so.
    #[track_caller]
    pub(crate) fn ready(&mut self) -> &mut Self {
        eventually("the process is ready", || {
            assert_eq!(self.child.try_wait().unwrap(), None, "the process has ended");
            self.get("/readyz").is_some_and(|(status, _)| status == 200)
        });
        self
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.http)
    }

    /// The status and the body, or `None` if nothing answers.
    pub(crate) fn get(&self, path: &str) -> Option<(u16, String)> {
        let (mut stream, mut answer) = (TcpStream::connect(&self.http).ok()?, String::new());
        stream.set_read_timeout(Some(DEADLINE)).ok()?;
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).ok()?;
        stream.read_to_string(&mut answer).ok()?;
        let (head, body) = answer.split_once("\r\n\r\n")?;
        Some((head.split(' ').nth(1)?.parse().ok()?, body.into()))
    }

    pub(crate) fn signal(&self, signal: Signal) {
        super::signal(&self.child, signal);
    }

    /// As `kill -9` does.
    pub(crate) fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// With the same settings and the same log, after killing it if it runs.
    pub(crate) fn restart(&mut self) -> &mut Self {
        self.kill();
        self.child = self.command.spawn().unwrap();
        self
    }

    /// Waits for it to end, and returns its exit code.
    #[track_caller]
    pub(crate) fn wait(&mut self) -> Option<i32> {
        eventually("the process ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }

    pub(crate) fn stdout(&self) -> String {
        self.read("stdout")
    }

    pub(crate) fn log(&self) -> String {
        self.read("log")
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.output.path().join(name)).unwrap()).into()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("---- {:?} ----\n{}", Vec::from_iter(self.command.get_args()), self.log());
        }
    }
}

/// For what gives no signal of its own. Panics if it never comes true.
#[track_caller]
pub(crate) fn eventually(what: &str, mut is_true: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_true() {
        assert!(started.elapsed() < DEADLINE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

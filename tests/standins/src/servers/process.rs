//! A server's process, which never outlives the tests.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Process {
    server: Child,
    /// Ends the server if the tests die without dropping it.
    watchdog: Child,
    fatal: Signal,
    log: PathBuf,
}

impl Process {
    /// Dropping it sends `fatal`, and waits.
    pub fn spawn(command: &mut Command, log: &Path, fatal: Signal) -> Self {
        let output = File::create(log).expect("the server's log");
        let server = command
            .stdin(Stdio::null())
            .stdout(output.try_clone().expect("the server's log"))
            .stderr(output)
            .spawn()
            .unwrap_or_else(|error| panic!("{command:?} cannot be started: {error}"));
        let watchdog = Command::new("sh")
            .args(["-c", &format!("read -r _; kill -{} {}", fatal as i32, server.id())])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("a shell");
        Self { server, watchdog, fatal, log: log.to_owned() }
    }

    /// Until one of them has logged the words.
    pub(super) fn wait_for_log(processes: &mut [&mut Self], words: &str) {
        let deadline = Instant::now() + PATIENCE;
        loop {
            for process in &mut *processes {
                let ended = process.has_ended();
                let log = std::fs::read(&process.log).expect("the server's log");
                let log = String::from_utf8_lossy(&log);
                if log.contains(words) {
                    return;
                }
                assert!(
                    !ended && Instant::now() < deadline,
                    "the server never said {words:?}:\n{log}"
                );
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    pub fn has_ended(&mut self) -> bool {
        self.server.try_wait().expect("the server's state").is_some()
    }

    /// Sends the signal and waits. Returns `false` if it does not end.
    pub fn end_by(&mut self, signal: Signal) -> bool {
        let deadline = Instant::now() + PATIENCE;
        if !self.has_ended() {
            self.signal(signal);
        }
        while !self.has_ended() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
        self.has_ended()
    }

    pub fn signal(&self, signal: Signal) {
        let id = Pid::from_raw(self.server.id().cast_signed());
        // It fails only when the server has ended.
        if kill(id, signal).is_ok() && signal == Signal::SIGSTOP {
            // Until every thread has stopped, one may still answer.
            let _ = waitpid(id, Some(WaitPidFlag::WUNTRACED));
        }
    }
}

/// Asks again and again, for what a server announces in no other way.
#[track_caller]
pub(super) fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !has_happened() {
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.watchdog.kill();
        let _ = self.watchdog.wait();
        if let Ok(None) = self.server.try_wait() {
            self.signal(self.fatal);
            self.signal(Signal::SIGCONT);
            let _ = self.server.wait();
        } else if std::thread::panicking() {
            // Its crash may be why the test fails.
            let log = std::fs::read(&self.log).unwrap_or_default();
            eprintln!("---- a server that had ended ----\n{}", String::from_utf8_lossy(&log));
        }
    }
}

//! The program on a real pseudo-terminal, with its standard output in a file.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use nix::pty::{Winsize, openpty};
use nix::sys::signal::Signal;

use crate::support::process::eventually;
use crate::support::{Ran, signal};

pub(super) const QUESTION: &str = "Decision:";
const LAST_LINE: &str = "the program has ended";

/// Killed when it is dropped. If the test has failed, its screen is printed.
pub(crate) struct Terminal {
    child: Child,
    keyboard: File,
    line: File,
    stdout: File,
    screen: Arc<Mutex<Vec<u8>>>,
    /// How much of the screen has been read.
    seen: usize,
}

impl Terminal {
    pub(crate) fn start(command: &mut Command) -> Self {
        let size = Winsize { ws_row: 50, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 };
        let pty = openpty(&size, None).unwrap();
        // Unlike the originals, the copies are not inherited by other tests' processes.
        let [keyboard, line] =
            [pty.master, pty.slave].map(|it| File::from(it.try_clone().unwrap()));
        let (stdout, screen) = (tempfile::tempfile().unwrap(), Arc::new(Mutex::new(Vec::new())));
        let copy = |file: &File| file.try_clone().unwrap();
        command.env("TERM", "xterm").stdin(copy(&line)).stderr(copy(&line)).stdout(copy(&stdout));
        let (mut display, shown) = (copy(&keyboard), screen.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = display.read(&mut buffer) {
                shown.lock().unwrap().extend(&buffer[..count]);
            }
        });
        Self { child: command.spawn().unwrap(), keyboard, line, stdout, screen, seen: 0 }
    }

    /// Waits for `text`, and returns what has been shown since the last such wait.
    #[track_caller]
    pub(super) fn expect(&mut self, text: &str) -> String {
        let unseen = || self.screen().split_off(self.seen);
        eventually(&format!("the screen shows {text:?}"), || unseen().contains(text));
        let mut shown = unseen();
        shown.truncate(shown.find(text).unwrap() + text.len());
        self.seen += shown.len();
        shown
    }

    /// Types a line once `prompt` is shown, and returns what led up to the prompt.
    #[track_caller]
    pub(crate) fn answer(&mut self, prompt: &str, line: &str) -> String {
        let shown = self.expect(prompt);
        self.press(&format!("{line}\r"));
        shown
    }

    pub(super) fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub(super) fn interrupt(&self) {
        signal(&self.child, Signal::SIGINT);
    }

    /// Its `stderr` is the rest of the screen.
    #[track_caller]
    pub(crate) fn end(&mut self) -> Ran {
        eventually("the program ends", || self.child.try_wait().unwrap().is_some());
        writeln!(self.line, "{LAST_LINE}").unwrap();
        self.stdout.rewind().unwrap();
        Ran {
            code: self.child.wait().unwrap().code(),
            stdout: std::io::read_to_string(&self.stdout).unwrap(),
            stderr: self.expect(LAST_LINE),
        }
    }

    fn screen(&self) -> String {
        let plain = anstream::adapter::strip_bytes(&self.screen.lock().unwrap()).into_vec();
        String::from_utf8_lossy(&plain).replace('\r', "")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("---- the screen ----\n{}", self.screen());
        }
    }
}

//! A folder and commands for the servers that refuse to run as root.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::unistd::{User, geteuid};
use tempfile::TempDir;

pub(super) struct Home {
    folder: TempDir,
    /// Runs the programs in root's place.
    nobody: Option<User>,
}

impl Home {
    pub(super) fn create(prefix: &str) -> Self {
        let nobody = geteuid()
            .is_root()
            .then(|| User::from_name("nobody").ok().flatten().expect("the user nobody"));
        // Root's own temporary folder may be closed to others.
        let parent = if nobody.is_some() { "/tmp".into() } else { std::env::temp_dir() };
        let home = Self {
            folder: TempDir::with_prefix_in(prefix, parent).expect("a temporary folder"),
            nobody,
        };
        home.hand_over(home.path());
        home
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn user(&self) -> String {
        let user = self.nobody.clone().or_else(|| User::from_uid(geteuid()).ok().flatten());
        user.map_or_else(|| "test".into(), |user| user.name)
    }

    pub(super) fn write(&self, name: &str, text: &str) {
        let path = self.path().join(name);
        std::fs::write(&path, text).expect("the server's file");
        self.hand_over(&path);
    }

    pub(super) fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path()).env_clear().env("LC_ALL", "C");
        if let Some(user) = &self.nobody {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }

    fn hand_over(&self, path: &Path) {
        if let Some(user) = &self.nobody {
            std::os::unix::fs::chown(path, Some(user.uid.as_raw()), None)
                .expect("a file for nobody");
        }
    }
}

/// Returns its output.
pub(super) fn run(command: &mut Command) -> String {
    let output =
        command.output().unwrap_or_else(|error| panic!("{command:?} cannot be started: {error}"));
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}: {stdout}{stderr}");
    stdout.into_owned()
}

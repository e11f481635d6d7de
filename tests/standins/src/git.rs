//! A real git repository for a test to edit.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

#[derive(Clone, Debug)]
pub struct GitRepo(PathBuf);

impl GitRepo {
    /// With one empty commit on `main`.
    pub fn create(path: &Path) -> Self {
        std::fs::create_dir_all(path).expect("the repository's folder");
        let repo = Self(path.to_owned());
        repo.git(&["init", "--initial-branch=main"]);
        repo.commit("Start");
        repo
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.0.join(path);
        std::fs::create_dir_all(path.parent().expect("a folder")).expect("the file's folder");
        std::fs::write(path, content).expect("the file");
        self
    }

    /// Commits everything, and returns the commit's id.
    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--allow-empty", "--message", message]);
        self.git(&["rev-parse", "HEAD"]).trim().to_owned()
    }

    /// Commits these files on top of `parent`, and returns the commit's id. It moves no ref, and many may run at once.
    pub fn commit_aside(&self, parent: &str, files: &[(&str, &str)]) -> String {
        let data = |text: &str| format!("data {}\n{text}\n", text.len());
        let mut script =
            "commit refs/aside\nmark :1\ncommitter Test <test@example.invalid> now\n".to_owned();
        script += &format!("{}from {parent}\n", data("Change the code"));
        for (path, text) in files {
            script += &format!("M 100644 inline {path}\n{}", data(text));
        }
        script += "\nget-mark :1\nreset refs/aside\n";
        let mut import = self.command(&["fast-import", "--quiet", "--date-format=now"]);
        let mut import = import.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("git");
        let input = import.stdin.as_mut().expect("standard input is piped");
        input.write_all(script.as_bytes()).expect("git reads");
        let output = import.wait_with_output().expect("git ends");
        assert!(output.status.success(), "git could not commit on {parent}");
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// Runs git with no configuration of the machine's, and returns its output.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        match self.try_git(args) {
            Ok(output) => output,
            Err(complaint) => panic!("git {args:?}: {complaint}"),
        }
    }

    pub(crate) fn try_git(&self, args: &[&str]) -> Result<String, String> {
        let output = self.command(args).output().expect("git is installed");
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        command
            .args([
                "-c",
                "user.name=Test",
                "-c",
                "user.email=test@example.invalid",
                "-c",
                "gc.auto=0",
            ])
            .args(args)
            .current_dir(&self.0)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }
}

//! A real git repository for a test to edit.

use std::path::{Path, PathBuf};
use std::process::Command;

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

    /// Runs git with no configuration of the machine's, and returns its output.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        match self.try_git(args) {
            Ok(output) => output,
            Err(complaint) => panic!("git {args:?}: {complaint}"),
        }
    }

    pub(crate) fn try_git(&self, args: &[&str]) -> Result<String, String> {
        let output = Command::new("git")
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
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .output()
            .expect("git is installed");
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }
}

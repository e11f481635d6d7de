//! A repository for one test.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use conclave_core::change::Limits;
use conclave_core::diff::parse;
use conclave_repo::{Loaded, RepoError, Target, load};
use tempfile::TempDir;

pub(crate) struct Scratch {
    pub(crate) root: PathBuf,
    _folder: TempDir,
}

impl Scratch {
    pub(crate) fn folder() -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let root = folder.path().canonicalize().expect("it exists").join("work");
        fs::create_dir(&root).expect("it is writable");
        Self { root, _folder: folder }
    }

    pub(crate) fn unborn() -> Self {
        let repo = Self::folder();
        repo.git("init -b main");
        repo
    }

    /// With one commit on `main`.
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let repo = Self::unborn();
        repo.commit("First", files);
        repo
    }

    /// Runs a shell script, in which git has no personal settings.
    pub(crate) fn sh(&self, script: &str) -> Vec<u8> {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(&self.root).env_clear();
        command
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Test Author");
            command.env(format!("GIT_{role}_EMAIL"), "author@example.com");
        }
        let output = command.output().expect("sh runs");
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    pub(crate) fn git(&self, args: &str) -> String {
        String::from_utf8_lossy(&self.sh(&format!("git {args}"))).trim().to_owned()
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().expect("it is under the root")).expect("it is writable");
        fs::write(path, content).expect("it is writable");
    }

    pub(crate) fn commit(&self, message: &str, files: &[(&str, &str)]) {
        for (path, text) in files {
            self.write(path, text);
        }
        self.git(&format!("add -A; git commit --allow-empty -m '{message}'"));
    }

    pub(crate) async fn load(&self, target: &str) -> Loaded {
        load_from(&self.root, target).await.unwrap_or_else(|error| panic!("{target}: {error}"))
    }

    pub(crate) async fn files(&self, target: &str) -> Vec<String> {
        listing(&self.load(target).await)
    }

    pub(crate) async fn error(&self, target: &str) -> String {
        load_from(&self.root, target).await.expect_err(target).to_string()
    }
}

/// `target` is spelt as on the command line.
pub(crate) async fn load_from(dir: &Path, target: &str) -> Result<Loaded, RepoError> {
    let target = match target {
        "" => Target::Default,
        "--staged" => Target::Staged,
        name => Target::Revision(name.to_owned()),
    };
    let loaded = load(dir, &target, &Limits::default()).await?;
    assert_eq!(parse(&loaded.patch, &Limits::default())?, loaded.change.files);
    Ok(loaded)
}

pub(crate) fn listing(loaded: &Loaded) -> Vec<String> {
    loaded
        .change
        .files
        .iter()
        .map(|file| format!("{} {}", file.status.as_str(), file.path))
        .collect()
}

pub(crate) fn numbered_lines(count: usize) -> String {
    (1..=count).map(|number| format!("line {number}\n")).collect()
}

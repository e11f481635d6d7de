//! A repository behind a git server, and a folder to mirror it in.

use std::fs;
use std::path::{Path, PathBuf};

use conclave_core::change::Limits;
use conclave_repo::{Loaded, Mirrors, Remote, RepoError, Wanted};
use conclave_standins::{GitRepo, GitServer};
use tempfile::TempDir;

pub(crate) struct Forge {
    pub(crate) server: GitServer,
    /// `acme/shop`, in which `feature` is checked out and one commit ahead of `main`.
    pub(crate) repo: GitRepo,
    pub(crate) base: String,
    pub(crate) head: String,
    folder: TempDir,
}

impl Forge {
    pub(crate) fn start() -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let repo = GitRepo::create(&folder.path().join("served/acme/shop"));
        repo.write("a.txt", "one\n").write("untouched.txt", "never needed\n");
        let base = repo.write(".conclave.yml", "first\n").commit("Open the shop");
        repo.git(&["switch", "-c", "feature"]);
        let head = repo.write("a.txt", "two\n").commit("Count on");
        let server = GitServer::start(&folder.path().join("served"));
        Self { server, repo, base, head, folder }
    }

    pub(crate) fn served(&self, name: &str) -> PathBuf {
        self.folder.path().join("served").join(name)
    }

    pub(crate) fn cache(&self) -> PathBuf {
        self.folder.path().join("mirrors")
    }

    pub(crate) fn mirrors(&self) -> Mirrors {
        Mirrors::new(self.cache(), u64::MAX)
    }

    pub(crate) fn remote(&self, name: &str) -> Remote {
        Remote::parse(&format!("{}/{name}.git", self.server.url())).expect("a valid URL")
    }

    pub(crate) fn ids(&self) -> Wanted {
        range(&self.base, &self.head)
    }

    pub(crate) async fn try_load(&self, wanted: &Wanted) -> Result<Loaded, RepoError> {
        self.mirrors().load(&self.remote("acme/shop"), None, wanted, &Limits::default()).await
    }

    pub(crate) async fn load(&self, wanted: &Wanted) -> Loaded {
        self.try_load(wanted).await.unwrap_or_else(|error| panic!("{wanted:?}: {error}"))
    }

    /// The files of the mirrors whose paths end so.
    pub(crate) fn cached(&self, ending: &str) -> Vec<PathBuf> {
        let mut files = files_under(&self.cache());
        files.retain(|path| path.to_string_lossy().ends_with(ending));
        files
    }

    /// Of the only mirror.
    pub(crate) fn git_dir(&self) -> PathBuf {
        self.cached("git/config")[0].with_file_name("")
    }
}

pub(crate) fn range(base: &str, head: &str) -> Wanted {
    Wanted::Range { base: Some(base.to_owned()), head: head.to_owned() }
}

pub(crate) fn pull_request(head: Option<&str>) -> Wanted {
    Wanted::PullRequest { number: 7, base: Some("main".to_owned()), head: head.map(str::to_owned) }
}

pub(crate) fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().flat_map(|entry| files_under(&entry.path())).collect(),
        Err(_) => Vec::from_iter(path.is_file().then(|| path.to_owned())),
    }
}

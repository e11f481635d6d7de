//! The user's repository: where its parts are, and what its names mean.

use std::path::{Path, PathBuf};

use conclave_core::codebase::{Origin, Place};

use crate::RepoError;
use crate::git::{Git, path_from};
use crate::sandbox::{Hash, Sandbox};

const USUAL_DEFAULTS: [&str; 5] = ["main", "master", "trunk", "develop", "default"];

/// The variables that say where the repository is, and whether it is trusted.
const INHERITED: [&str; 9] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_CEILING_DIRECTORIES",
    "GIT_DISCOVERY_ACROSS_FILESYSTEM",
    "GIT_CONFIG_",
];

/// Only commands that read references or configuration run here.
pub(crate) struct Checkout {
    git: Git,
    /// `None` in a bare repository.
    pub(crate) root: Option<PathBuf>,
    pub(crate) git_dir: PathBuf,
    pub(crate) common_dir: PathBuf,
    pub(crate) index: PathBuf,
    objects: PathBuf,
    hash: Hash,
}

pub(crate) struct DefaultBranch {
    /// Without a remote's name.
    pub(crate) name: String,
    /// The full name and the commit of the remote's copy and of the local one, where they exist.
    pub(crate) tips: Vec<(String, String)>,
}

impl Checkout {
    pub(crate) async fn find(dir: &Path) -> Result<Self, RepoError> {
        let outside = || RepoError::NotARepository(dir.to_owned());
        let real_dir = dir.canonicalize().map_err(|_| outside())?;
        let git = Git::new(&real_dir, |name| INHERITED.iter().any(|it| name.starts_with(it)));
        let question = "rev-parse --path-format=absolute --show-object-format --git-dir \
            --git-common-dir --git-path index --git-path objects --show-cdup";
        let answer = match git.run(&question.split(' ').collect::<Vec<_>>()).await {
            Err(RepoError::Git { message, .. }) if message.contains("not a git repository") => {
                return Err(outside());
            }
            answer => answer?,
        };
        let lines: Vec<_> = answer.split(|byte| *byte == b'\n').collect();
        let (hash, [git_dir, common_dir, index, objects, way_up @ .., _]) = (match &lines[..] {
            [b"sha1", rest @ ..] => (Hash::Sha1, rest),
            [b"sha256", rest @ ..] => (Hash::Sha256, rest),
            _ => (Hash::Sha1, &[][..]),
        }) else {
            let message = "its answer was not understood; install git 2.32 or later".to_owned();
            return Err(RepoError::Git { command: "rev-parse".to_owned(), message });
        };
        Ok(Self {
            git,
            root: way_up.first().and_then(|up| real_dir.join(path_from(up)).canonicalize().ok()),
            git_dir: path_from(git_dir),
            common_dir: path_from(common_dir),
            index: path_from(index),
            objects: path_from(objects),
            hash,
        })
    }

    pub(crate) fn sandbox(&self) -> Result<Sandbox, RepoError> {
        Sandbox::new(&self.objects, &self.common_dir.join("shallow"), self.hash)
    }

    pub(crate) fn place(&self) -> Place {
        Place::Local { objects: self.objects.clone() }
    }

    /// For a change that is not committed, and lies over `commit`.
    pub(crate) fn origin_at(&self, commit: &str) -> Origin {
        Origin { place: self.place(), base: commit.to_owned(), head: None }
    }

    /// The id of the commit that `name` stands for.
    pub(crate) async fn commit(&self, name: &str) -> Result<Option<String>, RepoError> {
        let id = self.rev_parse(&[], &format!("{name}^{{commit}}")).await?;
        Ok(id.filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())))
    }

    /// The full name of the local or remote branch that `name` stands for.
    pub(crate) async fn branch(&self, name: &str) -> Result<Option<String>, RepoError> {
        let full_name = self.rev_parse(&["--symbolic-full-name"], name).await?;
        Ok(full_name.filter(|name| short_name(name) != name))
    }

    async fn rev_parse(&self, options: &[&str], name: &str) -> Result<Option<String>, RepoError> {
        if name.starts_with('-') || name.contains('\0') {
            return Ok(None);
        }
        self.git.ask(&[&["rev-parse", "--verify", "--quiet"], options, &[name]].concat()).await
    }

    /// The branch that a remote's `HEAD` names, or else the first with a usual name.
    pub(crate) async fn default_branch(&self) -> Result<Option<DefaultBranch>, RepoError> {
        let format = "--format=%(refname) %(objectname) %(symref)";
        let listing = self.git.run(&["for-each-ref", format, "refs/heads", "refs/remotes"]).await?;
        let listing = String::from_utf8_lossy(&listing);
        let find = |name: &str| {
            listing
                .lines()
                .find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.split_once(' '))
        };
        let first_remote =
            listing.lines().find_map(|line| line.strip_prefix("refs/remotes/")?.split_once('/'));
        let remote = match first_remote {
            Some((remote, _)) if !listing.contains("refs/remotes/origin/") => remote,
            _ => "origin",
        };
        let remote = format!("refs/remotes/{remote}/");
        let announced =
            find(&format!("{remote}HEAD")).and_then(|(_, target)| target.strip_prefix(&remote));
        Ok(announced.into_iter().chain(USUAL_DEFAULTS).find_map(|name| {
            let tip =
                |full_name: String| find(&full_name).map(|(id, _)| (full_name, id.to_owned()));
            let copies = [format!("{remote}{name}"), format!("refs/heads/{name}")];
            let tips: Vec<_> = copies.into_iter().filter_map(tip).collect();
            (!tips.is_empty()).then(|| DefaultBranch { name: name.to_owned(), tips })
        }))
    }

    /// The user's settings whose keys match `pattern`, as `key=value`, the weakest first.
    pub(crate) async fn settings(&self, pattern: &str) -> Result<Vec<String>, RepoError> {
        let listing =
            self.git.ask(&["config", "-z", "--get-regexp", pattern]).await?.unwrap_or_default();
        Ok(listing.split_terminator('\0').map(|entry| entry.replacen('\n', "=", 1)).collect())
    }
}

/// `main` for `refs/heads/main`, and `origin/main` for `refs/remotes/origin/main`.
pub(crate) fn short_name(full_name: &str) -> &str {
    ["refs/heads/", "refs/remotes/"]
        .iter()
        .find_map(|it| full_name.strip_prefix(it))
        .unwrap_or(full_name)
}

//! A throwaway repository that borrows another's objects and none of its configuration.
//!
//! Git has no switch that turns off a repository's own `config` and `info/attributes`, and either can
//! change a diff or run a program. Here both are ours, and whatever git writes is thrown away.

use std::path::{Path, PathBuf};
use std::{fs, io};

use conclave_core::change::Limits;
use conclave_core::diff::{self, DiffError, FileDiff};
use tempfile::TempDir;

use crate::RepoError;
use crate::git::{Git, bound};

/// It outranks every `.gitattributes`, so content alone decides what is binary.
const ATTRIBUTES: &str = "* !diff\n";

pub(crate) struct Sandbox {
    pub(crate) git: Git,
    pub(crate) git_dir: PathBuf,
    pub(crate) hash: Hash,
    pub(crate) is_shallow: bool,
    _folder: TempDir,
}

#[derive(Clone, Copy)]
pub(crate) enum Hash {
    Sha1,
    Sha256,
}

impl Sandbox {
    /// `shallow` is the file that lists where a shallow clone's history stops. It need not exist.
    pub(crate) fn new(objects: &Path, shallow: &Path, hash: Hash) -> Result<Self, RepoError> {
        Self::create(objects, shallow, hash)
            .map_err(RepoError::io("make a temporary folder (see TMPDIR)"))
    }

    fn create(objects: &Path, shallow: &Path, hash: Hash) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("conclave-").tempdir()?;
        // With this name git overlooks it, should the temporary folder lie inside the work tree.
        let git_dir = std::path::absolute(folder.path().join(".git"))?;
        for name in ["objects/info", "refs", "info"] {
            fs::create_dir_all(git_dir.join(name))?;
        }
        let config = match hash {
            Hash::Sha1 => "",
            Hash::Sha256 => {
                "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
            }
        };
        fs::write(git_dir.join("config"), config)?;
        fs::write(git_dir.join("HEAD"), "ref: refs/heads/none\n")?;
        fs::write(git_dir.join("info/attributes"), ATTRIBUTES)?;
        fs::write(git_dir.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
        let is_shallow = copy_if_present(shallow, &git_dir.join("shallow"))?;
        let nothing = git_dir.join("nothing");
        let git = Git::new(folder.path(), |name| name == "GIT_ALTERNATE_OBJECT_DIRECTORIES")
            .env("GIT_DIR", &git_dir)
            .env("GIT_CONFIG_GLOBAL", &nothing)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_ATTR_NOSYSTEM", "1")
            .setting("core.attributesFile=");
        Ok(Self { git, git_dir, hash, is_shallow, _folder: folder })
    }
}

impl Hash {
    /// `None` unless `id` is a full object id.
    pub(crate) fn of(id: &str) -> Option<Self> {
        let is_hex = id.bytes().all(|byte| byte.is_ascii_hexdigit());
        match id.len() {
            40 if is_hex => Some(Self::Sha1),
            64 if is_hex => Some(Self::Sha256),
            _ => None,
        }
    }

    pub(crate) fn empty_blob(self) -> &'static str {
        match self {
            Self::Sha1 => diff::EMPTY_BLOBS[0],
            Self::Sha256 => diff::EMPTY_BLOBS[1],
        }
    }

    pub(crate) fn empty_tree(self) -> &'static str {
        match self {
            Self::Sha1 => "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
            Self::Sha256 => "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
        }
    }
}

/// Runs one of git's diff commands, and gives its output with what that says.
pub(crate) async fn diff(
    git: &Git,
    command: &str,
    sides: &[&str],
    limits: &Limits,
) -> Result<(Vec<u8>, Vec<FileDiff>), RepoError> {
    // To learn whether a submodule is dirty, git would run inside it, under its configuration.
    let options =
        [command, "--patch", "--find-renames", "--full-index", "--ignore-submodules=dirty"];
    let args = [&options, sides, &["--"]].concat();
    let (mut counted, mut sections) = (0, 0);
    let check = |output: &[u8]| {
        // This count only stops git early, so it may miss a header that two reads split.
        sections += memchr::memmem::find_iter(&output[counted..], b"\ndiff --git ").count();
        counted = output.len();
        // A file that changes its type has two sections.
        if sections / 2 > limits.files {
            return Err(DiffError::TooManyFiles { limit: limits.files });
        }
        bound(output, limits.diff_bytes)
    };
    match git.exchange(&args, &[], check).await {
        Ok(patch) => parse(patch, limits).await,
        Err(RepoError::Git { message, .. }) if message.contains("unable to read") => {
            Err(RepoError::MissingObject(message))
        }
        Err(error) => Err(error),
    }
}

/// Parses on another thread, so that a large diff does not hold up Ctrl-C.
pub(crate) async fn parse(
    patch: Vec<u8>,
    limits: &Limits,
) -> Result<(Vec<u8>, Vec<FileDiff>), RepoError> {
    let limits = *limits;
    let task = tokio::task::spawn_blocking(move || {
        diff::parse(&patch, &limits).map(|files| (patch, files))
    });
    Ok(task.await.map_err(io::Error::other).map_err(RepoError::io("read the diff"))??)
}

/// Keeps the time of the last write, by which git judges whether an index can be trusted.
pub(crate) fn copy_if_present(from: &Path, to: &Path) -> io::Result<bool> {
    let mut source = match fs::File::open(from) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
        source => source?,
    };
    let mut copy = fs::File::create(to)?;
    io::copy(&mut source, &mut copy)?;
    copy.set_modified(source.metadata()?.modified()?)?;
    Ok(true)
}

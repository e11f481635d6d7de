//! One bare mirror. Loads read it side by side, and write to it one at a time.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;
use std::{fs, io};

use super::cache::{Place, remove};
use super::fetch::Source;
use super::lock::{Lock, Mode};
use super::packs;
use super::wanted::End;
use crate::git::Git;
use crate::sandbox::{Hash, Sandbox};
use crate::{Remote, RepoError};

const WRITE: &str = "write to the folder of mirrors";
/// Written last, and different each time the mirror is made.
const STAMP: &str = "made";
/// Where a fetch puts its results, by their position in the request.
const FETCHED: &str = "refs/fetched";
/// Recent tips, which tell the server what it need not send. Objects are never pruned, so a tip
/// may take another's slot, and there are 256 at most.
const KNOWN: &str = "refs/known";

pub(super) struct Mirror {
    place: Place,
    hash: Hash,
    config: String,
    stamp: Vec<u8>,
    was_written: AtomicBool,
    _in_use: Lock,
}

/// Holds the write lock.
pub(super) struct Writer<'a> {
    mirror: &'a Mirror,
    git: Git,
    _writing: Lock,
}

/// Where one end of a range stands.
pub(super) struct Tip {
    pub(super) id: String,
    pub(super) branch: Option<String>,
}

impl Mirror {
    pub(super) async fn open(
        folder: &Path,
        remote: &Remote,
        hash: Hash,
    ) -> Result<Self, RepoError> {
        let failed = RepoError::io(WRITE);
        let format = match hash {
            Hash::Sha1 => "sha1",
            Hash::Sha256 => "sha256",
        };
        let config = format!(
            "[core]\nrepositoryformatversion = 1\nbare = true\n\
             [extensions]\nobjectformat = {format}\n\
             [remote \"origin\"]\nurl = {remote}\npromisor = true\npartialclonefilter = blob:none\n"
        );
        let place = Place::new(folder, &format!("{format} {remote}")).map_err(&failed)?;
        create_private(folder).map_err(&failed)?;
        let in_use = Lock::wait(&place.in_use(), Mode::Shared).await.map_err(&failed)?;
        in_use.touch().map_err(&failed)?;
        let stamp = read_stamp(&place);
        let was_written = AtomicBool::new(false);
        let mut mirror = Self { place, hash, config, stamp, was_written, _in_use: in_use };
        if mirror.stamp.is_empty() {
            mirror.repair().await?;
        }
        Ok(mirror)
    }

    /// Makes the mirror anew, unless another load has done so since this one looked.
    pub(super) async fn repair(&mut self) -> Result<(), RepoError> {
        let failed = RepoError::io(WRITE);
        let writing = self.lock().await.map_err(&failed)?;
        let stamp = read_stamp(&self.place);
        if stamp.is_empty() || stamp == self.stamp {
            let git_dir = self.place.git_dir();
            let task = tokio::task::spawn_blocking(move || create(&git_dir).map(|()| writing));
            let _writing = task.await.map_err(io::Error::other).flatten().map_err(&failed)?;
        }
        self.stamp = read_stamp(&self.place);
        Ok(())
    }

    pub(super) fn sandbox(&self) -> Result<Sandbox, RepoError> {
        let git_dir = self.place.git_dir();
        Sandbox::new(&git_dir.join("objects"), &git_dir.join("shallow"), self.hash)
    }

    pub(super) async fn writer(&self) -> Result<Writer<'_>, RepoError> {
        let failed = RepoError::io(WRITE);
        let writing = self.lock().await.map_err(&failed)?;
        self.tidy().map_err(&failed)?;
        let nothing = self.place.root().join("nothing");
        let git = Git::new(self.place.root(), |_| false)
            .env("GIT_DIR", self.place.git_dir())
            .env("GIT_CONFIG_GLOBAL", &nothing)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            // Git's HTTP library would take a password from `.netrc`.
            .env("HOME", &nothing)
            .env("NETRC", &nothing)
            .setting(&format!("core.hooksPath={}", nothing.display()));
        Ok(Writer { mirror: self, git, _writing: writing })
    }

    pub(super) fn was_written(&self) -> bool {
        self.was_written.load(Ordering::Relaxed)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.place.size() == 0
    }

    async fn lock(&self) -> io::Result<Lock> {
        fs::create_dir_all(self.place.root())?;
        let writing = Lock::wait(&self.place.writing(), Mode::Exclusive).await?;
        self.was_written.store(true, Ordering::Relaxed);
        remove(&self.place.size_note())?;
        Ok(writing)
    }

    /// The last writer may have been killed at any point.
    fn tidy(&self) -> io::Result<()> {
        let git_dir = self.place.git_dir();
        fs::write(git_dir.join("config"), &self.config)?;
        remove(&git_dir.join(FETCHED))?;
        packs::sweep(&self.place.packs())
    }
}

impl Writer<'_> {
    /// Fetches the history of each end, and leaves the files out if the server can.
    pub(super) async fn fetch_history(
        &self,
        source: &Source<'_>,
        ends: &[&End],
    ) -> Result<Vec<Tip>, RepoError> {
        let refspec = |(index, end): (_, &&End)| format!("+{}:{FETCHED}/{index}\n", end.as_str());
        let refspecs: String = ends.iter().enumerate().map(refspec).collect();
        source.fetch(self.git.clone(), &refspecs).await?;
        let git_dir = self.mirror.place.git_dir();
        let report = fs::read(git_dir.join("FETCH_HEAD")).unwrap_or_default();
        let report = String::from_utf8_lossy(&report);
        let tip = |(index, end): (usize, &&End)| {
            let fetched = git_dir.join(format!("{FETCHED}/{index}"));
            let id = fs::read_to_string(&fetched)?.trim().to_owned();
            let slot = blake3::hash(end.as_str().as_bytes()).as_bytes()[0];
            fs::rename(&fetched, git_dir.join(format!("{KNOWN}/{slot:02x}")))?;
            let name = end.as_str().strip_prefix("refs/heads/").unwrap_or(end.as_str());
            let is_branch = report.contains(&format!("{id}\t\tbranch '{name}' of "));
            Ok(Tip { id, branch: is_branch.then(|| name.to_owned()) })
        };
        let tips: io::Result<_> = ends.iter().enumerate().map(tip).collect();
        tips.map_err(RepoError::io("read the refs that git fetched"))
    }

    /// `ids` has one on each line.
    pub(super) async fn fetch_files(
        &self,
        source: &Source<'_>,
        ids: &str,
    ) -> Result<(), RepoError> {
        // A server that hears of our commits would take it that we have their files too.
        source.fetch(self.git.clone().setting("fetch.negotiationAlgorithm=noop"), ids).await
    }

    pub(super) async fn finish(self) -> Result<(), RepoError> {
        let place = &self.mirror.place;
        packs::merge_if_many(&self.git, &place.packs()).await?;
        fs::write(place.size_note(), place.size().to_string()).map_err(RepoError::io(WRITE))
    }
}

fn create(git_dir: &Path) -> io::Result<()> {
    remove(&git_dir.join(STAMP))?;
    remove(git_dir)?;
    for name in ["objects/pack", KNOWN] {
        fs::create_dir_all(git_dir.join(name))?;
    }
    fs::write(git_dir.join("HEAD"), "ref: refs/heads/none\n")?;
    fs::write(git_dir.join(STAMP), format!("{:?}", SystemTime::now()))
}

fn read_stamp(place: &Place) -> Vec<u8> {
    fs::read(place.git_dir().join(STAMP)).unwrap_or_default()
}

/// For what is, or tells of, private code.
pub(crate) fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

//! Loads changes of remote repositories through a cache of bare mirrors.
//!
//! A mirror holds commits and trees, and only those files that a review has needed. It is never the
//! truth about anything, so whatever is wrong with one is mended by making it anew.

mod bare;
mod cache;
mod failure;
mod fetch;
mod held;
mod loader;
mod lock;
mod packs;
mod purge;
mod wanted;

use std::path::PathBuf;
use std::time::Duration;

use conclave_core::change::Limits;

use self::bare::Mirror;
pub(crate) use self::bare::create_private;
pub use self::failure::FetchFailure;
use self::fetch::Source;
pub(crate) use self::held::Held;
use self::loader::Loader;
pub use self::wanted::{Wanted, check_revision};
use crate::sandbox::Hash;
use crate::{Credentials, Loaded, Remote, RepoError};

const PATIENCE: Duration = Duration::from_secs(120);

/// Any number of tasks and processes may share one folder.
#[derive(Clone, Debug)]
pub struct Mirrors {
    folder: PathBuf,
    budget_bytes: u64,
    patience: Duration,
}

impl Mirrors {
    /// Mirrors in use are kept even past the budget, and so is the one used last.
    pub fn new(folder: PathBuf, budget_bytes: u64) -> Self {
        Self { folder, budget_bytes, patience: PATIENCE }
    }

    /// How long a fetch may make no progress. The default is two minutes.
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// The change from the merge base to the head, under the rules at the base's tip.
    ///
    /// The server is not asked about commit ids that the mirror holds, so success does not vouch for
    /// `credentials`. Dropping the future ends every git process.
    pub async fn load(
        &self,
        remote: &Remote,
        credentials: Option<&Credentials>,
        wanted: &Wanted,
        limits: &Limits,
    ) -> Result<Loaded, RepoError> {
        let source = Source { remote, credentials, patience: self.patience };
        let hash = wanted.ends()?.iter().find_map(|end| end.hash());
        match self.load_as(hash.unwrap_or(Hash::Sha1), &source, wanted, limits).await {
            Err(RepoError::Fetch { failure: FetchFailure::OtherHash, .. }) if hash.is_none() => {
                self.load_as(Hash::Sha256, &source, wanted, limits).await
            }
            outcome => outcome,
        }
    }

    async fn load_as(
        &self,
        hash: Hash,
        source: &Source<'_>,
        wanted: &Wanted,
        limits: &Limits,
    ) -> Result<Loaded, RepoError> {
        let mut mirror = Mirror::open(&self.folder, source.remote, hash).await?;
        // A load can meet damage, and then another load's repair of it.
        let mut repairs = 0..2;
        let outcome = loop {
            match Loader::load(&mirror, source, wanted, limits).await {
                Err(error) if failure::is_damage(&error) && repairs.next().is_some() => {
                    mirror.repair().await?;
                }
                outcome => break outcome,
            }
        };
        if mirror.was_written() {
            // A mirror that the server gave nothing for is let go, so that it is deleted too.
            let _kept = Some(mirror).filter(|mirror| !mirror.is_empty());
            cache::trim(&self.folder, self.budget_bytes).await;
        }
        outcome
    }
}

//! A mirror that is kept for as long as the code around a change is being read.

use super::bare::{Mirror, Writer};
use super::fetch::Source;
use super::wanted::End;
use super::{Mirrors, cache, failure};
use crate::sandbox::{Hash, Sandbox};
use crate::{Credentials, Remote, RepoError};

/// Holds the mirror's in-use lock.
pub(crate) struct Held {
    mirror: Mirror,
    mirrors: Mirrors,
    remote: Remote,
    credentials: Option<Credentials>,
}

impl Held {
    pub(crate) async fn open(
        mirrors: &Mirrors,
        remote: Remote,
        credentials: Option<&Credentials>,
        hash: Hash,
    ) -> Result<Self, RepoError> {
        let mirror = Mirror::open(&mirrors.folder, &remote, hash).await?;
        Ok(Self { mirror, mirrors: mirrors.clone(), remote, credentials: credentials.cloned() })
    }

    pub(crate) fn sandbox(&self) -> Result<Sandbox, RepoError> {
        self.mirror.sandbox()
    }

    /// Makes the mirror anew if `error` says that it is damaged, and tells whether it did.
    pub(crate) async fn mend(&mut self, error: &RepoError) -> Result<bool, RepoError> {
        let is_damaged = failure::is_damage(error);
        if is_damaged {
            self.mirror.repair().await?;
        }
        Ok(is_damaged)
    }

    pub(crate) async fn fetch_commits(
        &self,
        sandbox: &Sandbox,
        ids: &[&str],
    ) -> Result<(), RepoError> {
        let Some((writer, lacking)) = self.writer_for(sandbox, ids).await? else { return Ok(()) };
        let ends: Vec<_> = lacking.lines().map(|id| End::Id(id.to_owned())).collect();
        if !ends.is_empty() {
            writer.fetch_history(&self.source(), &ends.iter().collect::<Vec<_>>()).await?;
        }
        self.finish(writer).await
    }

    pub(crate) async fn fetch_files(
        &self,
        sandbox: &Sandbox,
        ids: &[&str],
    ) -> Result<(), RepoError> {
        let Some((writer, lacking)) = self.writer_for(sandbox, ids).await? else { return Ok(()) };
        if !lacking.is_empty() {
            writer.fetch_files(&self.source(), &lacking).await?;
        }
        self.finish(writer).await
    }

    /// `None` if nothing is lacking. It looks twice, since another may have had the lock first.
    async fn writer_for(
        &self,
        sandbox: &Sandbox,
        ids: &[&str],
    ) -> Result<Option<(Writer<'_>, String)>, RepoError> {
        let at_first = lacking(sandbox, ids).await?;
        if at_first.is_empty() {
            return Ok(None);
        }
        let writer = self.mirror.writer().await?;
        Ok(Some((writer, lacking(sandbox, &at_first.lines().collect::<Vec<_>>()).await?)))
    }

    async fn finish(&self, writer: Writer<'_>) -> Result<(), RepoError> {
        writer.finish().await?;
        cache::trim(&self.mirrors.folder, self.mirrors.budget_bytes).await;
        Ok(())
    }

    fn source(&self) -> Source<'_> {
        let credentials = self.credentials.as_ref();
        Source { remote: &self.remote, credentials, patience: self.mirrors.patience }
    }
}

/// Those of `ids` that the sandbox cannot read, one on each line.
pub(super) async fn lacking(sandbox: &Sandbox, ids: &[&str]) -> Result<String, RepoError> {
    let question: String = ids.iter().flat_map(|id| [*id, "\n"]).collect();
    let args = ["cat-file", "--batch-check", "--buffer"];
    let answer = sandbox.git.exchange(&args, question.as_bytes(), |_| Ok(())).await?;
    Ok((String::from_utf8_lossy(&answer).lines())
        .filter_map(|line| line.strip_suffix(" missing"))
        .flat_map(|id| [id, "\n"])
        .collect())
}

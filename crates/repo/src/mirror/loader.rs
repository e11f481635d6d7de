//! Reads one change from a mirror, fetching what it turns out to lack.

use std::collections::BTreeSet;

use conclave_core::change::Limits;
use conclave_core::codebase::Place;
use conclave_core::diff::DiffError;

use super::bare::{Mirror, Tip, Writer};
use super::failure::FetchFailure;
use super::fetch::Source;
use super::held::lacking;
use super::wanted::{End, Wanted};
use crate::git::records;
use crate::history::{History, Range};
use crate::objects::Objects;
use crate::snapshot::Content;
use crate::{Loaded, RepoError};

/// One batch brings every file, unless a rule file is a link: then each step takes another.
const MOST_BATCHES: usize = 12;
const TAG_BYTES: usize = 16 << 20;

pub(super) struct Loader<'a> {
    mirror: &'a Mirror,
    source: &'a Source<'a>,
    history: History<'a>,
    objects: Objects,
}

impl Loader<'_> {
    pub(super) async fn load(
        mirror: &Mirror,
        source: &Source<'_>,
        wanted: &Wanted,
        limits: &Limits,
    ) -> Result<Loaded, RepoError> {
        let sandbox = mirror.sandbox()?;
        let place = Place::Remote { url: source.remote.url().to_owned(), repo: None };
        let history = History::new(&sandbox, place, limits);
        let loader = Loader { mirror, source, history, objects: Objects::open(&sandbox)? };
        let had_head = loader.held(&wanted.ends()?[1]).await?.is_some();
        let [base, head] = loader.tips(wanted).await?;
        let range = Range {
            what: wanted.what(),
            bases: vec![loader.commit(base.id).await?],
            head: loader.commit(head.id).await?,
            base_branch: base.branch,
            head_branch: head.branch,
        };
        loader.read(&range, had_head).await
    }

    async fn tips(&self, wanted: &Wanted) -> Result<[Tip; 2], RepoError> {
        let [base, head] = &wanted.ends()?;
        if let [Some(base), Some(head)] = [self.held(base).await?, self.held(head).await?] {
            return Ok([base, head]);
        }
        let writer = self.mirror.writer().await?;
        let tips = match (self.fetch_tips(&writer, [base, head]).await, wanted) {
            // Some servers give a commit only to those who ask for a ref that leads to it.
            (
                Err(error @ RepoError::Fetch { failure: FetchFailure::NoRevision, .. }),
                Wanted::PullRequest { number, head: Some(_), .. },
            ) => {
                let [base, _] =
                    self.fetch_tips(&writer, [base, &End::pull_request(*number)]).await?;
                [base, self.held(head).await?.ok_or(error)?]
            }
            (tips, _) => tips?,
        };
        writer.finish().await?;
        Ok(tips)
    }

    /// Looks again at what is held, since another load may have had the lock first.
    async fn fetch_tips(
        &self,
        writer: &Writer<'_>,
        ends: [&End; 2],
    ) -> Result<[Tip; 2], RepoError> {
        let held = [self.held(ends[0]).await?, self.held(ends[1]).await?];
        let lacking: Vec<_> = ends
            .into_iter()
            .zip(&held)
            .filter(|(_, tip)| tip.is_none())
            .map(|(end, _)| end)
            .collect();
        let mut fetched = match lacking[..] {
            [] => Vec::new().into_iter(),
            _ => writer.fetch_history(self.source, &lacking).await?.into_iter(),
        };
        Ok(held.map(|tip| tip.or_else(|| fetched.next()).expect("a tip for each end fetched")))
    }

    /// A pack appears whole or not at all, so a commit that is here has its history with it.
    async fn held(&self, end: &End) -> Result<Option<Tip>, RepoError> {
        let End::Id(id) = end else { return Ok(None) };
        Ok(self.is_commit(id).await?.then(|| Tip { id: id.clone(), branch: None }))
    }

    async fn is_commit(&self, id: &str) -> Result<bool, RepoError> {
        Ok(!matches!(self.objects.read(&format!("{id}^{{commit}}"), 0).await?, Content::Absent))
    }

    /// The commit that `id` is, or that it tags.
    async fn commit(&self, mut id: String) -> Result<String, RepoError> {
        loop {
            let bytes = match self.objects.read(&id, TAG_BYTES).await? {
                Content::Absent => return Err(RepoError::MissingObject(id)),
                Content::Bytes(bytes) if self.is_commit(&id).await? => bytes,
                _ => return Err(RepoError::BadRevision(format!("{id} is not a commit; name one"))),
            };
            match bytes.strip_prefix(b"object ").and_then(|rest| rest.get(..id.len())) {
                Some(tagged) => id = String::from_utf8_lossy(tagged).into_owned(),
                None => return Ok(id),
            }
        }
    }

    /// With a head that it had, it tries first and asks afterwards, so that a warm mirror costs no more than a checkout.
    async fn read(&self, range: &Range, had_head: bool) -> Result<Loaded, RepoError> {
        let start = self.history.merge_base(range).await?;
        if !had_head {
            self.fetch_files(&self.needs(&start, range).await?).await?;
        }
        for _ in 0..MOST_BATCHES {
            let outcome = self.history.since(&self.objects, &start, range).await;
            let mut needed = self.objects.take_absent().await;
            match outcome {
                Err(RepoError::MissingObject(_)) => needed.extend(self.needs(&start, range).await?),
                Ok(_) if !needed.is_empty() => {}
                outcome => return outcome,
            }
            self.fetch_files(&needed).await?;
        }
        Err(RepoError::MissingObject(format!("a file of {}", range.what)))
    }

    /// Both sides of each changed file, and the rule files that the mirror lacks.
    async fn needs(&self, start: &str, range: &Range) -> Result<BTreeSet<String>, RepoError> {
        let History { sandbox, limits, .. } = self.history;
        let args = ["diff-tree", "-r", "-z", "--no-renames", start, &range.head, "--"];
        let listing = sandbox.git.run(&args).await?;
        let records: Vec<_> = records(&listing).map(String::from_utf8_lossy).collect();
        let changes = records.as_chunks::<2>().0;
        // A renamed file is listed twice.
        if changes.len() / 2 > limits.files {
            return Err(DiffError::TooManyFiles { limit: limits.files }.into());
        }
        let paths: Vec<&str> = changes.iter().map(|[_, path]| path.as_ref()).collect();
        self.history.rules(&self.objects, &range.bases[0], &paths).await?;
        let mut needed = self.objects.take_absent().await;
        for [change, _] in changes {
            // `:MODE MODE ID ID STATUS`. An absent side has no object, and a submodule's is elsewhere.
            let fields = change.trim_start_matches(':').split(' ');
            let sides = fields.clone().zip(fields.skip(2)).take(2);
            let files = sides.filter(|(mode, _)| !matches!(*mode, "000000" | "160000"));
            needed.extend(files.map(|(_, id)| id.to_owned()));
        }
        Ok(needed)
    }

    async fn fetch_files(&self, ids: &BTreeSet<String>) -> Result<(), RepoError> {
        let writer = self.mirror.writer().await?;
        let ids: Vec<_> = ids.iter().map(String::as_str).collect();
        let lacking = lacking(self.history.sandbox, &ids).await?;
        if !lacking.is_empty() {
            writer.fetch_files(self.source, &lacking).await?;
        }
        writer.finish().await
    }
}

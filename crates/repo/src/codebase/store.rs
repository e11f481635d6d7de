//! Where a codebase's objects are: a checkout's folder, or a mirror that fetches what it lacks.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use conclave_core::codebase::{Origin, Place};

use super::names::Names;
use super::scan::Batch;
use super::tree::Tree;
use super::{Access, compute};
use crate::mirror::Held;
use crate::sandbox::{Hash, Sandbox};
use crate::{Remote, RepoError};

/// The files of a giant repository past this many are not searched, and are fetched only when they are read.
const MOST_FETCHED: usize = 30_000;

pub(super) struct Store {
    /// A process with no request under way. A reader takes it, so one that is cancelled ends it.
    idle: Mutex<Option<Batch>>,
    sandbox: Sandbox,
    mirror: Option<Held>,
    base: String,
}

impl Store {
    /// Also gives the origin's latest tree.
    pub(super) async fn open(
        origin: &Origin,
        focus: &BTreeSet<String>,
        names: &Arc<Names>,
        access: &Access<'_>,
    ) -> Result<(Self, Tree), RepoError> {
        let head = origin.head.as_deref().unwrap_or(&origin.base);
        let hash = Hash::of(head).and(Hash::of(&origin.base)).ok_or_else(|| {
            RepoError::BadRevision("a change's origin must name its commits by full id".to_owned())
        })?;
        let (sandbox, mirror) = match &origin.place {
            Place::Local { objects } => {
                (Sandbox::new(objects, &objects.with_file_name("shallow"), hash)?, None)
            }
            Place::Remote { url, .. } => {
                let remote = Remote::parse(url).map_err(RepoError::BadRevision)?;
                let mirror = Held::open(access.mirrors, remote, access.credentials, hash).await?;
                (mirror.sandbox()?, Some(mirror))
            }
        };
        let mut store = Self { idle: Mutex::default(), sandbox, mirror, base: origin.base.clone() };
        // It can meet damage, and then another's repair of it.
        let mut repairs = 0..2;
        loop {
            let error = match store.stock(head, focus, names).await {
                Ok(tree) => return Ok((store, tree)),
                Err(error) => error,
            };
            let mirror = store.mirror.as_mut().filter(|_| repairs.next().is_some());
            let Some(mirror) = mirror else { return Err(error) };
            if !mirror.mend(&error).await? {
                return Err(error);
            }
        }
    }

    async fn stock(
        &self,
        head: &str,
        focus: &BTreeSet<String>,
        names: &Arc<Names>,
    ) -> Result<Tree, RepoError> {
        let Some(mirror) = &self.mirror else { return self.list(head, names).await };
        // The mirror has usually just given the change, and with the head it has the base, an ancestor.
        let tree = match self.list(head, names).await {
            Ok(tree) => tree,
            Err(_) => {
                mirror.fetch_commits(&self.sandbox, &[&self.base, head]).await?;
                self.list(head, names).await?
            }
        };
        let mut ids: Vec<_> =
            tree.keep_near(focus, MOST_FETCHED).into_iter().filter_map(|it| it.blob()).collect();
        ids.sort_unstable();
        ids.dedup();
        mirror.fetch_files(&self.sandbox, &ids).await?;
        Ok(tree)
    }

    pub(super) async fn tree_before(&self, names: &Arc<Names>) -> Result<Tree, RepoError> {
        self.list(&self.base, names).await
    }

    async fn list(&self, commit: &str, names: &Arc<Names>) -> Result<Tree, RepoError> {
        let listing = self.sandbox.git.run(&["ls-tree", "-r", "-z", "--full-tree", commit]).await?;
        let names = Arc::clone(names);
        compute(move || Tree::parse(&listing, &names)).await
    }

    /// Does nothing in a checkout, which is never written to.
    pub(super) async fn fetch(&self, id: &str) -> Result<(), RepoError> {
        match &self.mirror {
            Some(mirror) => mirror.fetch_files(&self.sandbox, &[id]).await,
            None => Ok(()),
        }
    }

    pub(super) fn take_batch(&self) -> Result<Batch, RepoError> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).take();
        idle.map_or_else(|| Batch::start(&self.sandbox), Ok)
    }

    pub(super) fn give_back(&self, batch: Batch) {
        *self.idle.lock().unwrap_or_else(PoisonError::into_inner) = Some(batch);
    }
}

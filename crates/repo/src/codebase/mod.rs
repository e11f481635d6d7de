//! The code around a change, as a review may read it: masked, and less what is private.

mod answer;
mod cache;
mod filter;
mod names;
mod papers;
mod scan;
mod source;
mod store;
mod tree;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use conclave_core::change::Limits;
use conclave_core::codebase::Scope;
use conclave_syntax::Outline;
use tokio::sync::OnceCell;

pub use self::cache::Cache;
use self::cache::{Key, Shelf};
use self::filter::{Filter, Word};
use self::names::Names;
pub(crate) use self::source::SourceFile;
use self::store::Store;
use self::tree::{Body, Entry, Tree};
use crate::snapshot::Content;
use crate::{Credentials, Mirrors, RepoError};

/// What it takes to reach the code.
pub struct Access<'a> {
    pub cache: &'a Cache,
    pub mirrors: &'a Mirrors,
    pub credentials: Option<&'a Credentials>,
    pub limits: &'a Limits,
}

/// The tree after a change. Dropping it ends its git processes and lets go of its mirror.
pub struct Codebase {
    /// `None` where the overlay is all there is.
    store: Option<Store>,
    names: Arc<Names>,
    tree: Arc<Tree>,
    tree_before: OnceCell<Arc<Tree>>,
    /// For each source file that is at hand, with its position in the tree.
    filters: OnceCell<Arc<Vec<(usize, Filter)>>>,
    shelf: Arc<Shelf>,
    file_bytes: usize,
}

/// Outlines a text, and parses none again that its codebase has parsed.
#[derive(Default)]
pub struct Outlines(Option<Arc<Shelf>>);

impl Outlines {
    pub fn of(&self, path: &str, text: &str) -> Outline {
        match &self.0 {
            Some(shelf) => shelf.outline(path, text),
            None => conclave_syntax::outline(path, text),
        }
    }
}

impl Codebase {
    /// Fetches whatever a remote's mirror lacks of the two commits and of the head's text files.
    pub async fn open(scope: Scope, access: Access<'_>) -> Result<Self, RepoError> {
        let names = Arc::new(Names::new(&scope));
        let shelf = access.cache.shelf(scope.origin.as_ref().map(|origin| &origin.place));
        let (store, tree) = match &scope.origin {
            Some(origin) => {
                let (store, tree) = Store::open(origin, &scope.focus, &names, &access).await?;
                (Some(store), tree)
            }
            None => (None, Tree::default()),
        };
        let tree = {
            let names = Arc::clone(&names);
            compute(move || tree.under(scope.overlay, &names)).await?
        };
        Ok(Self {
            store,
            names,
            tree: Arc::new(tree),
            tree_before: OnceCell::new(),
            filters: OnceCell::new(),
            shelf,
            file_bytes: access.limits.content_bytes,
        })
    }

    /// Whether a model may be shown a file at this path.
    pub fn may_show(&self, path: &str) -> bool {
        self.names.objection(path).is_none()
    }

    /// They hold no git process and no mirror, so they may outlive it.
    pub fn outlines(&self) -> Outlines {
        Outlines(Some(Arc::clone(&self.shelf)))
    }

    /// Sorted. Regular files only, and nothing private.
    pub(crate) fn paths(&self) -> &[String] {
        &self.tree.paths
    }

    /// Whether the file is generated, vendored, minified or a lockfile.
    pub(crate) fn is_excluded(&self, path: &str) -> bool {
        self.tree.get(path).map_or_else(|| self.names.is_excluded(path), |entry| entry.is_excluded)
    }

    /// For each word, the source files that may hold it as a whole identifier, sorted.
    ///
    /// It never misses. A hit may be false or lie in a secret, so only the file's text confirms it.
    pub(crate) async fn mentioning(&self, words: &[String]) -> Result<Vec<Vec<&str>>, RepoError> {
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let filters = Arc::clone(self.filters.get_or_try_init(|| self.gather_filters()).await?);
        let words: Vec<_> = words.iter().map(|word| Word::new(word)).collect();
        let found = compute(move || {
            let mut found = vec![Vec::new(); words.len()];
            for (position, filter) in filters.iter() {
                for (word, positions) in words.iter().zip(&mut found) {
                    positions.extend(filter.may_hold(word).then_some(*position));
                }
            }
            found
        });
        let (found, all) = (found.await?, self.paths());
        let paths = |positions: Vec<usize>| positions.iter().map(|at| all[*at].as_str()).collect();
        Ok(found.into_iter().map(paths).collect())
    }

    /// Reads and outlines, in the order asked. What is absent, binary or too large is left out.
    pub(crate) async fn files(&self, paths: &[&str]) -> Result<Vec<Arc<SourceFile>>, RepoError> {
        let entries: Vec<_> = paths.iter().filter_map(|path| self.tree.get(path)).collect();
        let shelf = Arc::clone(&self.shelf);
        let files = self.scan(&entries, u64::MAX, move |entry, content| {
            let text = entry.masked(content).ok()?;
            let outline = shelf.outline(&entry.path, &text);
            Some(Arc::new(SourceFile { path: entry.path.clone(), text, outline }))
        });
        let files = files.await?;
        self.save().await?;
        Ok(files.into_iter().flatten().collect())
    }

    /// The masked text of as many of `paths`, from the first, as fit in `bytes`.
    pub async fn texts(
        &self,
        paths: &[&str],
        mut bytes: usize,
    ) -> Result<BTreeMap<String, String>, RepoError> {
        let files = self.files(paths).await?;
        let fits = |file: &&Arc<SourceFile>| {
            bytes.checked_sub(file.text.len()).map(|left| bytes = left).is_some()
        };
        Ok(files.iter().filter(fits).map(|file| (file.path.clone(), file.text.clone())).collect())
    }

    /// The outline of any text, such as a file before the change.
    pub(crate) fn outline(&self, path: &str, text: &str) -> Outline {
        let outline = self.shelf.outline(path, text);
        self.shelf.save();
        outline
    }

    async fn gather_filters(&self) -> Result<Arc<Vec<(usize, Filter)>>, RepoError> {
        let (tree, shelf, limit) =
            (Arc::clone(&self.tree), Arc::clone(&self.shelf), self.file_bytes);
        let (mut filters, unknown) = {
            let shelf = Arc::clone(&shelf);
            compute(move || {
                let (mut filters, mut unknown) = (Vec::new(), Vec::new());
                let sources = tree
                    .entries
                    .iter()
                    .enumerate()
                    .filter(|(_, it)| it.is_source() && !it.is_far());
                for (position, entry) in sources {
                    match filter_key(entry, limit).and_then(|key| shelf.get(key)) {
                        Some(bits) => filters.push((position, Filter(bits))),
                        None => unknown.push(position),
                    }
                }
                (filters, unknown)
            })
            .await?
        };
        let entries: Vec<_> = unknown.iter().map(|at| &self.tree.entries[*at]).collect();
        let built = self.scan(&entries, u64::MAX, move |entry, content| {
            if matches!(content, Content::Absent) {
                return None;
            }
            let filter = Filter::of(&content.into_text(limit).unwrap_or_default());
            if let Some(key) = filter_key(entry, limit) {
                shelf.put(key, Arc::clone(&filter.0));
            }
            Some(filter)
        });
        let built = built.await?;
        filters.extend(unknown.into_iter().zip(built).filter_map(|(at, it)| Some((at, it?))));
        filters.sort_by_key(|(position, _)| *position);
        self.save().await?;
        Ok(Arc::new(filters))
    }

    async fn save(&self) -> Result<(), RepoError> {
        let shelf = Arc::clone(&self.shelf);
        compute(move || shelf.save()).await
    }
}

/// A file over the limit has an empty filter, so the limit is part of the key.
fn filter_key(entry: &Entry, limit: usize) -> Option<Key> {
    let Body::Blob(id) = &entry.body else { return None };
    Some(Key::of(&[filter::FORMAT, &limit.to_le_bytes(), id.as_bytes()]))
}

/// Keeps work for the processor off the threads that serve I/O.
async fn compute<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, RepoError> {
    tokio::task::spawn_blocking(work).await.map_err(interrupted)
}

fn interrupted(error: tokio::task::JoinError) -> RepoError {
    RepoError::io("read the code around the change")(io::Error::other(error))
}

//! Reads papers out of a change's commits.

use std::sync::Arc;

use conclave_core::change::Document;
use conclave_core::finding::Side;

use super::Codebase;
use super::tree::{Entry, Lack};
use crate::RepoError;
use crate::papers::MOST_PAPERS;

impl Codebase {
    /// The wanted files of one side, masked. One that is too large or is not text comes back empty.
    pub async fn papers(
        &self,
        side: Side,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<Document>, RepoError> {
        let Some(store) = &self.store else { return Ok(Vec::new()) };
        let list = || async { store.tree_before(&self.names).await.map(Arc::new) };
        let tree = match side {
            Side::Old => self.tree_before.get_or_try_init(list).await?,
            Side::New => &self.tree,
        };
        let wanted = tree.entries.iter().filter(|entry| is_wanted(&entry.path));
        let wanted: Vec<_> = wanted.take(MOST_PAPERS).collect();
        let mut papers = Vec::new();
        for entry in wanted {
            let mut text = self.scan(&[entry], u64::MAX, Entry::masked).await?.pop();
            if let (Some(Err(Lack::Absent)), Some(id)) = (&text, entry.blob()) {
                store.fetch(id).await?;
                text = self.scan(&[entry], u64::MAX, Entry::masked).await?.pop();
            }
            let text = text.and_then(Result::ok).unwrap_or_default();
            papers.push(Document { path: entry.path.clone(), text });
        }
        Ok(papers)
    }
}

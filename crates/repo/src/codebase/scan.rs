//! Works through many files at once: git unpacks the next while every core handles the last.

use std::collections::VecDeque;
use std::num::NonZero;
use std::process::Stdio;
use std::sync::{Arc, LazyLock};

use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;

use super::tree::{Body, Entry};
use super::{Codebase, interrupted};
use crate::RepoError;
use crate::objects::read_answer;
use crate::sandbox::Sandbox;
use crate::snapshot::Content;

/// Enough work to be worth handing to another thread.
const CHUNK_BYTES: u64 = 64 << 10;
const READ: &str = "read from git cat-file";

/// More than one for each core, so that a slow chunk does not leave the others idle.
static MOST_CHUNKS: LazyLock<usize> =
    LazyLock::new(|| 3 * std::thread::available_parallelism().map_or(1, NonZero::get).min(8));

pub(super) struct Batch {
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
    _process: Child,
}

impl Batch {
    pub(super) fn start(sandbox: &Sandbox) -> Result<Self, RepoError> {
        let mut process = sandbox.git.spawn(&["cat-file", "--batch"], Stdio::null())?;
        let requests = process.stdin.take().expect("standard input is piped");
        let answers = process.stdout.take().expect("standard output is piped");
        Ok(Self {
            requests,
            answers: BufReader::with_capacity(1 << 16, answers),
            _process: process,
        })
    }
}

impl Codebase {
    /// What `work` makes of each entry, in order. It stops short once `budget` bytes are read.
    pub(super) async fn scan<T: Send + 'static>(
        &self,
        entries: &[&Arc<Entry>],
        budget: u64,
        work: impl Fn(&Entry, Content) -> T + Send + Sync + 'static,
    ) -> Result<Vec<T>, RepoError> {
        let ids: String =
            entries.iter().filter_map(|entry| entry.blob()).flat_map(|id| [id, "\n"]).collect();
        let Some(store) = self.store.as_ref().filter(|_| !ids.is_empty()) else {
            return self.distribute(None, entries, budget, work).await;
        };
        let mut batch = store.take_batch()?;
        let Batch { requests, answers, .. } = &mut batch;
        let ask = async {
            // If git stops reading, so do its answers.
            requests.write_all(ids.as_bytes()).await.ok();
            std::future::pending().await
        };
        let results = tokio::select! {
            never = ask => never,
            results = self.distribute(Some(answers), entries, budget, work) => results,
        }?;
        if results.len() == entries.len() {
            store.give_back(batch);
        }
        Ok(results)
    }

    async fn distribute<T: Send + 'static>(
        &self,
        mut answers: Option<&mut BufReader<ChildStdout>>,
        entries: &[&Arc<Entry>],
        budget: u64,
        work: impl Fn(&Entry, Content) -> T + Send + Sync + 'static,
    ) -> Result<Vec<T>, RepoError> {
        let work = Arc::new(work);
        let mut running: VecDeque<JoinHandle<Vec<T>>> = VecDeque::new();
        let (mut results, mut next, mut total) = (Vec::new(), 0, 0);
        while next < entries.len() && total < budget {
            let (mut chunk, end) = (Vec::new(), budget.min(total + CHUNK_BYTES));
            while next < entries.len() && total < end {
                let entry = Arc::clone(entries[next]);
                let (content, size) = match (&entry.body, &mut answers) {
                    (Body::Text(text), _) if text.len() > self.file_bytes => (Content::TooLarge, 0),
                    (Body::Text(text), _) => {
                        (Content::Bytes(text.clone().into_bytes()), text.len() as u64)
                    }
                    (Body::Blob(_), Some(answers)) => {
                        read_answer(answers, self.file_bytes).await.map_err(RepoError::io(READ))?
                    }
                    (Body::Blob(_), None) => (Content::Absent, 0),
                };
                chunk.push((entry, content));
                (next, total) = (next + 1, total + size);
            }
            if running.len() >= *MOST_CHUNKS
                && let Some(oldest) = running.pop_front()
            {
                results.extend(oldest.await.map_err(interrupted)?);
            }
            let work = Arc::clone(&work);
            running.push_back(tokio::task::spawn_blocking(move || {
                chunk.into_iter().map(|(entry, content)| work(&entry, content)).collect()
            }));
        }
        for task in running {
            results.extend(task.await.map_err(interrupted)?);
        }
        Ok(results)
    }
}

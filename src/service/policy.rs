//! Keeps the policy in force the same as the one in `conclave.toml`, and tells the audit log of it.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use conclave_checks::mask_text;
use conclave_core::policy::{Charter, Policy};
use conclave_core::time::Time;
use conclave_store::{Store, within};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::operator::{Operator, SettingsText};

/// The file is read, and not watched, since Kubernetes changes it by swapping a link above it.
const PAUSE: Duration = Duration::from_secs(1);

type Loaded = Result<Charter, String>;

pub(super) struct Reloader {
    policy: Policy,
    /// Once there has been a file, its loss is a mistake, and not a wish for no policy.
    file: Option<PathBuf>,
    /// Where one may yet appear.
    usual_file: Option<PathBuf>,
    pub(super) is_valid: Arc<AtomicBool>,
}

impl Reloader {
    pub(super) fn new(operator: &Operator) -> anyhow::Result<Self> {
        let (policy, file) = (operator.policy()?, operator.file().map(Into::into));
        Ok(Self {
            policy,
            file,
            usual_file: operator.usual_file(),
            is_valid: Arc::new(true.into()),
        })
    }

    /// A reload does not wait for the store, which may be away.
    pub(super) async fn run(self, store: Store, stop: CancellationToken) {
        let (loaded, to_record) = watch::channel(Ok(self.policy.blocks()));
        tokio::join!(
            self.reload(loaded, &stop),
            stop.run_until_cancelled(record(store, to_record))
        );
    }

    async fn reload(&self, loaded: watch::Sender<Loaded>, stop: &CancellationToken) {
        let (mut seen, mut parsed) = (None, None);
        while stop.run_until_cancelled(tokio::time::sleep(PAUSE)).await.is_some() {
            let text = self.text().await;
            let before = seen.replace(text.clone());
            // A file that is half written may be valid, and lack the mandatory rules.
            if seen != before || seen == parsed {
                continue;
            }
            parsed = before;
            let latest = match text {
                Ok(text) => off_thread(move || Operator::reread_policy(text)).await,
                Err(why) => Err(why),
            };
            if latest != *loaded.borrow() {
                self.apply(&latest);
                loaded.send_modify(|it| *it = latest);
            }
        }
    }

    fn apply(&self, latest: &Loaded) {
        self.is_valid.store(latest.is_ok(), Ordering::Relaxed);
        match latest {
            Ok(blocks) => {
                self.policy.replace(blocks.clone());
                tracing::info!("the policy has been reloaded");
            }
            Err(why) => tracing::error!("the last good policy stays in force: {why}"),
        }
    }

    async fn text(&self) -> Result<Option<SettingsText>, String> {
        let (file, usual) = (self.file.clone(), self.usual_file.clone());
        let path = move || file.or_else(|| usual.filter(|path| path.is_file()));
        off_thread(move || path().map(SettingsText::read).transpose()).await
    }
}

async fn off_thread<T: Send + 'static>(
    read: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> Result<T, String> {
    match tokio::task::spawn_blocking(read).await {
        Ok(read) => read.map_err(|why| format!("{why:#}")),
        Err(_) => Err("reading it hit a bug in Conclave: please report it".into()),
    }
}

async fn record(store: Store, mut loaded: watch::Receiver<Loaded>) {
    loop {
        let latest =
            loaded.borrow_and_update().as_ref().map(Charter::outline).map_err(|why| mistakes(why));
        if within(PAUSE, store.audit_policy(&latest, Time::now())).await.is_err() {
            tokio::time::sleep(PAUSE).await;
        } else if loaded.changed().await.is_err() {
            return;
        }
    }
}

/// Without the file's path, which differs between machines. An error outside the blocks may quote a secret.
fn mistakes(why: &str) -> String {
    fn of_block(line: &str) -> Option<&str> {
        let is_numbered = |at: &usize| line[*at..]["policy ".len()..].starts_with(char::is_numeric);
        Some(&line[line.match_indices("policy ").map(|it| it.0).find(is_numbered)?..])
    }
    match why.lines().filter_map(of_block).collect::<Vec<_>>().join("; ") {
        none if none.is_empty() => {
            "the settings file could not be read: see the service's log".into()
        }
        some => mask_text(&some).replace('\0', ""),
    }
}

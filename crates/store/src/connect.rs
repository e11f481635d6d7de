//! Opens the database and brings its schema up to date.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use sqlx::any::AnyPoolOptions;
use sqlx::migrate::Migrator;
use sqlx::{AnyConnection, Connection};
use tokio::time::timeout;

use crate::{Result, Store, StoreError};

const PING_PATIENCE: Duration = Duration::from_secs(2);
const LEAST_PATIENCE: Duration = Duration::from_secs(5);

impl Store {
    /// Opens the file, or creates it readable by its owner alone, since it holds code.
    pub async fn open_sqlite(path: &Path) -> Result<Self> {
        let unusable = |source| StoreError::File { path: path.display().to_string(), source };
        let path = std::path::absolute(path).map_err(unusable)?;
        // sqlx takes no lock while it migrates SQLite, and two terminals may start at once.
        let lock_path = path.with_extension("lock");
        let lock = tokio::task::spawn_blocking(move || {
            let lock = create_private(&lock_path)?;
            lock.lock().map(|()| lock)
        });
        let _lock = lock.await.map_err(std::io::Error::other).flatten().map_err(unusable)?;
        // Closing any handle on the file would drop the locks that SQLite holds on it in this process.
        if !path.exists() {
            create_private(&path).map_err(unusable)?;
        }
        Self::sqlite(&sqlite_url(&path)).await
    }

    /// A store that is gone when the process ends.
    pub async fn in_memory() -> Result<Self> {
        Self::sqlite("sqlite::memory:").await
    }

    async fn sqlite(url: &str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        // SQLite has one writer at a time, and waiting in the pool is fairer than waiting on its lock.
        let pool = AnyPoolOptions::new()
            .max_connections(1)
            .idle_timeout(None)
            .max_lifetime(None)
            .test_before_acquire(false)
            .after_connect(|connection, _| {
                Box::pin(async move {
                    sqlx::raw_sql("PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL")
                        .execute(connection)
                        .await?;
                    Ok(())
                })
            })
            .connect(url)
            .await?;
        let store = Self {
            pool,
            postgres: false,
            runner: String::new(),
            warrant: None,
            budgets: Default::default(),
        };
        store.migrate().await?;
        Ok(store)
    }

    /// Connects when it is first used, and again whenever the server has been away. Call `migrate` next.
    pub fn postgres(url: &str, connections: u32) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let pool = AnyPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(Duration::from_secs(5))
            // A ping before every query would double the round trips. An idle connection is the one likely to be dead.
            .test_before_acquire(false)
            .before_acquire(|connection, about| {
                Box::pin(async move { Ok(about.idle_for < Duration::from_millis(200) || ping(connection).await.is_ok()) })
            })
            // The pool's own ping has no time limit, so a silent connection would keep its place for ever.
            .after_release(|connection, _| Box::pin(async move { ping(connection).await.map(|()| true) }))
            .after_connect(|connection, _| {
                // A frozen process must not keep a review's row locked.
                let sql = "SET idle_in_transaction_session_timeout = '30s'; SET client_min_messages = warning";
                Box::pin(async move { sqlx::raw_sql(sql).execute(connection).await.map(drop) })
            })
            .connect_lazy(url)?;
        Ok(Self {
            pool,
            postgres: true,
            runner: String::new(),
            warrant: None,
            budgets: Default::default(),
        })
    }

    /// Safe when several processes start at once.
    pub async fn migrate(&self) -> Result<()> {
        let mut migrator = migrator(self.postgres);
        let mut connection = self.pool.acquire().await?;
        // A failed migration would otherwise keep its lock for as long as the pool keeps the connection.
        if self.postgres {
            connection.close_on_drop();
        }
        // A neighbouring version may have added migrations that this one does not know.
        Ok(migrator.set_ignore_missing(true).run_direct(None, &mut *connection, false).await?)
    }

    /// Whether the database answers, and has its tables.
    pub async fn check(&self) -> Result<()> {
        Ok(sqlx::query("SELECT 1 FROM reviews WHERE id = ''")
            .execute(&self.pool)
            .await
            .map(drop)?)
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

/// Gives up on a call to the store after a lease's time. A database that has failed over may leave
/// its connections open and silent, and a loop that waited on one would never turn again.
pub async fn within<T>(lease: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(lease.max(LEAST_PATIENCE), call).await.map_err(silent)?
}

pub(crate) fn migrator(postgres: bool) -> Migrator {
    match postgres {
        true => sqlx::migrate!("../../migrations/postgres"),
        false => sqlx::migrate!("../../migrations/sqlite"),
    }
}

pub(crate) fn sqlite_url(path: &Path) -> String {
    let escape = |byte: &u8| format!("%{byte:02X}");
    let escaped: String = path.as_os_str().as_encoded_bytes().iter().map(escape).collect();
    format!("sqlite:{escaped}")
}

async fn ping(connection: &mut AnyConnection) -> sqlx::Result<()> {
    timeout(PING_PATIENCE, connection.ping()).await.map_err(silent)?
}

fn silent(elapsed: tokio::time::error::Elapsed) -> sqlx::Error {
    sqlx::Error::Io(elapsed.into())
}

fn create_private(path: &Path) -> std::io::Result<File> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    let mut options = File::options();
    options.create(true).append(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(path)
}

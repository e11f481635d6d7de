//! Opens the database and brings its schema up to date.

use std::fs::File;
use std::path::Path;

use sqlx::any::AnyPoolOptions;
use sqlx::migrate::Migrator;

use crate::{Result, Store, StoreError};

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
        let escape = |byte: &u8| format!("%{byte:02X}");
        let escaped: String = path.as_os_str().as_encoded_bytes().iter().map(escape).collect();
        Self::sqlite(&format!("sqlite:{escaped}")).await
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
        let store = Self { pool, runner: String::new() };
        store.migrate(sqlx::migrate!("../../migrations/sqlite")).await?;
        Ok(store)
    }

    async fn migrate(&self, mut migrator: Migrator) -> Result<()> {
        // A neighbouring version may have added migrations that this one does not know.
        Ok(migrator.set_ignore_missing(true).run(&self.pool).await?)
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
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

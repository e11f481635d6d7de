//! Looks at a database without changing it.

use std::path::Path;

use sqlx::{AnyConnection, Connection};

use crate::Result;
use crate::connect::{migrator, sqlite_url};

/// How a database stands to this version's migrations, each known by its number.
#[derive(Clone, Debug, Default)]
pub struct DatabaseState {
    /// Such as `PostgreSQL 17.2`.
    pub product: String,
    pub pending: Vec<i64>,
    /// A later version has applied them.
    pub unknown: Vec<i64>,
    /// Applied with another text than this version's.
    pub altered: Vec<i64>,
    pub is_read_only: bool,
    /// Every start needs that, also with nothing to migrate.
    pub may_create_tables: bool,
}

impl DatabaseState {
    /// It takes no pool, which would report a refused connection as a time-out.
    pub async fn of_postgres(url: &str) -> Result<Self> {
        let mut connection = connect(url).await?;
        let sql = "SELECT split_part(current_setting('server_version'), ' ', 1), \
            current_setting('transaction_read_only') = 'on', \
            COALESCE(has_schema_privilege(current_schema(), 'CREATE'), false), \
            to_regclass('_sqlx_migrations') IS NOT NULL";
        let (version, is_read_only, may_create_tables, is_begun): (String, _, _, _) =
            sqlx::query_as(sql).fetch_one(&mut connection).await?;
        let product = format!("PostgreSQL {version}");
        let schema = Self::compared(connection, true, is_begun).await?;
        Ok(Self { product, is_read_only, may_create_tables, ..schema })
    }

    pub async fn of_sqlite(path: &Path) -> Result<Self> {
        // A reader would leave a log and its index behind, where there are none yet.
        let mut log = path.as_os_str().to_owned();
        log.push("-wal");
        let mode = if Path::new(&log).exists() { "mode=ro" } else { "mode=ro&immutable=1" };
        let mut connection = connect(&format!("{}?{mode}", sqlite_url(path))).await?;
        let sql = "SELECT COUNT(*) FROM sqlite_master WHERE name = '_sqlx_migrations'";
        let tables: i64 = sqlx::query_scalar(sql).fetch_one(&mut connection).await?;
        let schema = Self::compared(connection, false, tables > 0).await?;
        let product = format!("SQLite at {}", path.display());
        Ok(Self { product, may_create_tables: true, ..schema })
    }

    async fn compared(
        mut connection: AnyConnection,
        postgres: bool,
        is_begun: bool,
    ) -> Result<Self> {
        let sql = "SELECT version, checksum FROM _sqlx_migrations WHERE success ORDER BY version";
        let mut applied: Vec<(i64, Vec<u8>)> = match is_begun {
            true => sqlx::query_as(sql).fetch_all(&mut connection).await?,
            false => Vec::new(),
        };
        connection.close().await?;
        let mut state = Self::default();
        for own in migrator(postgres).iter() {
            match applied.extract_if(.., |(version, _)| *version == own.version).next() {
                None => state.pending.push(own.version),
                Some((_, checksum)) if checksum != *own.checksum => state.altered.push(own.version),
                Some(_) => {}
            }
        }
        Ok(Self { unknown: applied.into_iter().map(|(version, _)| version).collect(), ..state })
    }
}

async fn connect(url: &str) -> Result<AnyConnection> {
    sqlx::any::install_default_drivers();
    Ok(AnyConnection::connect(url).await?)
}

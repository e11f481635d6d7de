//! Locks that hold among tasks and processes alike, and end with their holder however it dies.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

const LONGEST_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Lock(File);

#[derive(Clone, Copy)]
pub(super) enum Mode {
    Shared,
    Exclusive,
}

impl Lock {
    /// Polls, since a thread that is blocked on a lock cannot be cancelled.
    pub(super) async fn wait(path: &Path, mode: Mode) -> io::Result<Self> {
        let mut pause = Duration::from_millis(2);
        loop {
            if let Some(lock) = Self::take(path, mode)? {
                return Ok(lock);
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }

    pub(super) fn take(path: &Path, mode: Mode) -> io::Result<Option<Self>> {
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let outcome = match mode {
            Mode::Shared => file.try_lock_shared(),
            Mode::Exclusive => file.try_lock(),
        };
        match outcome {
            // The last holder may have deleted the file since it was opened.
            Ok(()) => Ok(is_linked(&file)?.then_some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub(super) fn touch(&self) -> io::Result<()> {
        self.0.set_modified(SystemTime::now())
    }

    /// Only for an exclusive lock. The file stays where [`is_linked`] could not tell.
    pub(super) fn delete(self, path: &Path) -> io::Result<()> {
        if cfg!(unix) { fs::remove_file(path) } else { Ok(()) }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that another thread is starting shares the file.
        self.0.unlock().ok();
    }
}

#[cfg(unix)]
fn is_linked(file: &File) -> io::Result<bool> {
    Ok(std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) > 0)
}

#[cfg(not(unix))]
fn is_linked(_: &File) -> io::Result<bool> {
    Ok(true)
}

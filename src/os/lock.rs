//! Locks that the kernel frees when their holder dies, so a held lock means a live command.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use super::{files, interrupt};
use crate::failure::{Context, Result};

/// Held until dropped. Each one opens the file anew, so it also keeps threads apart.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Waits for the lock, or for a signal.
    pub fn wait(path: &Path) -> Result<Self> {
        let interrupted = interrupt::from_now();
        loop {
            if let Some(lock) = Self::attempt(path)? {
                return Ok(lock);
            }
            interrupt::sleep_unless(Duration::from_millis(5), &interrupted)?;
        }
    }

    /// The lock, or `None` if someone holds it.
    pub fn attempt(path: &Path) -> Result<Option<Self>> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).context(format_args!("lock {}", path.display())),
        }
    }
}

impl Drop for Lock {
    /// Closing would not do: a child that another thread is starting shares the file for a moment.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn open(path: &Path) -> Result<File> {
    path.parent().map_or(Ok(()), files::private_dir)?;
    let file = File::options().create(true).append(true).open(path);
    file.context(format_args!("open {}", path.display()))
}

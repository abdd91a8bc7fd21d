//! The one error type: a kind that code decides on, a cause for people, and what to do next.

use std::fmt::{self, Display};
use std::io;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Whose problem a failure is. Labels, cleanup and retries follow from this, never from the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Stopped before any work, with nothing written.
    Refused,
    /// Another command has the issue, or it is no longer there to be taken.
    Taken,
    /// The work itself failed.
    Failed,
    /// The pull request is ready, but may not be merged.
    Held,
    /// A person stopped it.
    Stopped,
    /// Not the fault: a shutdown, a lost login, a usage limit, an outage, a full disk.
    Circumstance,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub kind: Kind,
    pub cause: String,
    pub hint: Option<String>,
}

impl Failure {
    pub fn new(kind: Kind, cause: impl Into<String>) -> Self {
        let cause = cause.into();
        Self { kind, cause, hint: None }
    }

    pub fn refused(cause: impl Into<String>) -> Self {
        Self::new(Kind::Refused, cause)
    }

    pub fn failed(cause: impl Into<String>) -> Self {
        Self::new(Kind::Failed, cause)
    }

    pub fn circumstance(cause: impl Into<String>) -> Self {
        Self::new(Kind::Circumstance, cause)
    }

    /// A child has no way to report a full disk but in what it `said`.
    pub fn of_full_disk(cause: &str, said: &str) -> Option<Self> {
        said.contains("No space left on device").then(|| Self::circumstance(cause).hint("free some disk space"))
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Failure {}

/// Says what was being done when the file system failed.
pub trait Context<T> {
    /// `doing` completes "could not …".
    fn context(self, doing: impl Display) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|error| {
            let cause = format!("could not {doing}: {error}");
            match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    Failure::circumstance(cause).hint("free some disk space")
                }
                _ => Failure::failed(cause),
            }
        })
    }
}

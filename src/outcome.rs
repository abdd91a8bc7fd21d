//! How a Run, a Spec run or a Pass ended.

use std::path::PathBuf;

use crate::failure::Failure;
use crate::names::{Branch, Number};

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub ending: Ending,
    pub issue: Option<Number>,
    /// The pull request, if it is open or merged.
    pub pull_request: Option<String>,
    /// The Issue branch, if origin has unmerged work on it.
    pub branch: Option<Branch>,
    /// The Worktree, if it was kept because it holds work that origin lacks.
    pub kept: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Ready,
    Merged,
    /// A Pass only filed, or labelled, the issue at this URL.
    Filed(String),
    /// A Pass did its work and has no URL to show for it; one line says what it did.
    Done(String),
    /// The same, where it has recorded findings that await a person at this URL.
    Recorded {
        what: String,
        url: String,
    },
    /// A Pass had nothing to do. `holds_back` says that a limit keeps Ready issues waiting.
    Skipped {
        reason: String,
        holds_back: bool,
    },
    /// What `--dry-run` would do, a line for each step.
    Planned(Vec<String>),
    Failed(Failure),
}

impl Outcome {
    pub fn skipped(reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Ending::Skipped { reason, holds_back: false }.into()
    }

    pub fn failure(&self) -> Option<&Failure> {
        match &self.ending {
            Ending::Failed(failure) => Some(failure),
            _ => None,
        }
    }
}

impl From<Ending> for Outcome {
    fn from(ending: Ending) -> Self {
        Self { ending, issue: None, pull_request: None, branch: None, kept: None }
    }
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Ending::Failed(failure).into()
    }
}

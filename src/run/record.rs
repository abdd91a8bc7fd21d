//! What a Run notes in the clone about itself, so that the next one can take up after a crash.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::feedback::Reply;
use super::{Asked, Shift};
use crate::failure::Result;
use crate::github::findings::Finding;
use crate::journal::Journal;
use crate::names::{Branch, Commit, Number};
use crate::os::files;
use crate::session::Description;

/// Unless it is parked, its existence says that the Worktree and the local Issue branch are thirdshift's own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    #[serde(skip)]
    path: PathBuf,
    pub branch: Branch,
    pub worktree: PathBuf,
    /// The Run ended in order, and kept the Worktree on purpose.
    #[serde(default)]
    pub ended: bool,
    /// Its ending was not the issue's fault, so a Pass goes on from here with the same base and options.
    #[serde(default)]
    pub cut_short: bool,
    pub base: Option<Branch>,
    #[serde(default)]
    pub asked: Asked,
    /// The Worktree is gone. The rest holds for as long as origin's branch is at this commit.
    pub parked: Option<Commit>,
    /// The work is on the branch, so no session need be paid for it again.
    #[serde(default)]
    pub built: bool,
    /// What the agent handed back and GitHub does not have yet.
    pub description: Option<Description>,
    #[serde(default)]
    pub replies: Vec<Reply>,
    /// The head from which a Repair started whose changes have not been examined.
    pub repair_from: Option<Commit>,
    /// The last own head, while Foreign commits after it await their review.
    pub reviewed_to: Option<Commit>,
    #[serde(default)]
    pub security_review_due: bool,
    /// What the security review left open, which nothing public may quote.
    #[serde(default)]
    pub open_findings: Vec<Finding>,
}

impl Record {
    fn path(shift: &Shift, issue: Number) -> PathBuf {
        shift.origin.launch.common.join(format!("thirdshift/run-{}.json", issue.0))
    }

    pub fn new(shift: &Shift, issue: Number, branch: &Branch) -> Self {
        Self {
            path: Self::path(shift, issue),
            branch: branch.clone(),
            worktree: shift.beside(&branch.0),
            ended: false,
            cut_short: false,
            base: None,
            asked: Asked::default(),
            parked: None,
            built: false,
            description: None,
            replies: Vec::new(),
            repair_from: None,
            reviewed_to: None,
            security_review_due: false,
            open_findings: Vec::new(),
        }
    }

    pub fn read(shift: &Shift, issue: Number) -> Result<Option<Self>> {
        let path = Self::path(shift, issue);
        let Some(record) = files::read_json::<Self>(&path)? else { return Ok(None) };
        let outdated = record.parked.is_some() && record.parked != shift.git().on_origin(&record.branch)?;
        Ok((!outdated).then_some(Self { path, ..record }))
    }

    /// The record, if it is about `branch`. A finished branch's leftovers are named and left alone.
    pub fn for_branch(self, branch: &Branch, journal: &Journal) -> Option<Self> {
        if self.branch != *branch && self.worktree.exists() {
            journal.warn(format!(
                "{} still holds work on the finished branch {}",
                self.worktree.display(),
                self.branch
            ));
        }
        (self.branch == *branch).then_some(self)
    }

    /// Whether it holds what an agent was paid for and GitHub does not have.
    pub fn is_undelivered(&self) -> bool {
        self.description.is_some() || !self.replies.is_empty()
    }

    pub fn save(&self) -> Result<()> {
        files::write_json(&self.path, self)
    }

    pub fn remove(&self) {
        let _ = fs::remove_file(&self.path);
    }
}

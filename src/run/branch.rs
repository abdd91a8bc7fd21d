//! Issue branch selection.

use crate::failure::Result;
use crate::github::issues::BRANCHES_COVERED;
use crate::github::pulls::Pull;
use crate::github::{GitHub, State};
use crate::names::{Branch, Number};

/// An issue's branches on origin, and every pull request that any of its branches had.
pub struct Branches {
    issue: Number,
    on_origin: Vec<Branch>,
    pulls: Vec<Pull>,
}

impl Branches {
    /// `pulls` are those of the first few names. GitHub is asked about later names only if one is in use.
    pub fn gather(hub: &GitHub, issue: Number, on_origin: Vec<Branch>, pulls: Vec<Pull>) -> Result<Self> {
        let mut branches = Self { issue, on_origin, pulls };
        let mut asked = BRANCHES_COVERED;
        while let Some(highest) = branches.highest().filter(|&highest| highest >= asked) {
            asked = if highest > asked { highest } else { highest + 1 };
            branches.pulls.extend(hub.pulls_from(&Branch::of_issue(issue, asked))?);
        }
        Ok(branches)
    }

    fn highest(&self) -> Option<u32> {
        let used = self.on_origin.iter().chain(self.pulls.iter().map(|pull| &pull.branch));
        used.filter_map(Branch::issue).filter(|(issue, _)| *issue == self.issue).map(|(_, k)| k).max()
    }

    /// The branch to work on, and its open pull request.
    pub fn select(&self) -> (Branch, Option<Pull>) {
        let Some(k) = self.highest() else { return (Branch::of_issue(self.issue, 1), None) };
        let branch = Branch::of_issue(self.issue, k);
        let pulls: Vec<_> = self.pulls.iter().filter(|pull| pull.branch == branch).collect();
        let open = pulls.iter().find(|pull| pull.state == State::Open);
        if self.on_origin.contains(&branch) && (pulls.is_empty() || open.is_some()) {
            return (branch, open.map(|&pull| pull.clone()));
        }
        (Branch::of_issue(self.issue, k + 1), None)
    }

    /// The pull request of the highest branch, if that was merged.
    pub fn merged(&self) -> Option<&Pull> {
        let branch = Branch::of_issue(self.issue, self.highest()?);
        let newest = self.pulls.iter().filter(|pull| pull.branch == branch).max_by_key(|pull| pull.number);
        newest.filter(|pull| pull.state == State::Merged)
    }
}

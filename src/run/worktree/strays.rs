//! Work that an agent committed off the Issue branch: on another branch or none, in a worktree of its own, or
//! in a stash.

use super::Worktree;
use crate::failure::Result;
use crate::git::{Git, Merge};
use crate::names::{Branch, Commit};
use crate::os::files;

/// A line of commits, and the branch that holds it.
pub(super) type Stray = (Option<Branch>, Commit);

impl Worktree<'_> {
    /// Removes the worktrees that were made inside this one, and returns what was committed there.
    pub(super) fn dissolve_nested(&self) -> Result<Vec<Stray>> {
        let mut strays = Vec::new();
        for relative in self.git.nested_worktrees()? {
            let nested = Git::at(&self.path().join(&relative));
            let (branch, head) = (nested.current_branch()?, nested.head()?);
            strays
                .extend((!self.git.is_published(&head)? || !nested.made_here()?.is_empty()).then_some((branch, head)));
            if !nested.is_clean()? {
                self.rescue(&relative, "is a worktree with uncommitted work")?;
            }
            self.shift.origin.launch.remove_worktree(nested.dir())?;
        }
        Ok(strays)
    }

    /// Checks `branch` out, and merges in these strays and those in the reflog. A conflict is left in progress.
    pub(super) fn bring_in(&self, branch: &Branch, mut strays: Vec<Stray>) -> Result<()> {
        if self.git.current_branch()?.as_ref() != Some(branch) {
            self.git.switch(branch)?;
        }
        strays.extend(self.git.left_behind(branch)?);
        for (_, tip) in &strays {
            // What was on the branch and is no longer has been taken off on purpose, as a secret is.
            if !self.git.has_had(branch, tip)? {
                self.journal.say(format!("bringing {} from another branch onto {branch}", tip.short()));
                let message = format!("Merge work left on another branch into {branch}");
                if self.git.merge(&tip.0, &message)? == Merge::Conflict {
                    return Ok(());
                }
            }
        }
        let branches = strays.iter().filter_map(|(stray, _)| stray.as_ref());
        let mut made_here = branches.filter(|stray| self.git.was_created_since_checkout(stray));
        made_here.try_for_each(|stray| self.shift.origin.launch.delete_branch(stray))
    }

    /// A stash may be work or what the agent gave up on, so it is kept for a person, and named once.
    pub(super) fn keep_stashes(&self, branch: &Branch) -> Result<()> {
        for stash in self.git.stashes_on(branch)? {
            let patch = self.journal.rescue_folder()?.join(format!("stash-{}.patch", stash.short()));
            if !patch.exists() {
                files::write(&patch, &self.git.stash_patch(&stash)?)?;
                self.journal.warn(format!("a stash was left on {branch}; it is kept as {}", patch.display()));
            }
        }
        Ok(())
    }
}

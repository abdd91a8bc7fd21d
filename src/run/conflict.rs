//! Merging origin's branches in, with Repairs until no conflict is left.

use std::path::PathBuf;

use super::Run;
use super::round::Next;
use crate::failure::Result;
use crate::git::Merge;
use crate::journal::RepairCause;
use crate::names::{Branch, Commit};
use crate::session::Task;

const ANY_MARKER: &str = "^(<{7}|>{7})( |$)";
/// A marker from one of thirdshift's merges, which no test fixture would hold.
const OWN_MARKER: &str = "^>{7} refs/remotes/origin/";

impl Run<'_> {
    /// Merges origin's `branch` in. It answers [`Next::Again`] if that took a Repair.
    pub(super) fn merge_in(&mut self, branch: &Branch) -> Result<Next> {
        let git = self.worktree.git.clone();
        let theirs = git.tip_on_origin(branch)?;
        if git.contains("HEAD", &theirs)? {
            return Ok(Next::GoOn);
        }
        self.worktree.undo_setup_edits()?;
        self.journal.say(format!("merging origin/{branch} ({}) into {}", theirs.short(), self.branch));
        let next = match git.merge(&branch.origin_ref(), &format!("Merge origin/{branch} into {}", self.branch))? {
            Merge::Clean => Next::GoOn,
            Merge::Conflict => self.resolve(&format!("origin/{branch}"))?,
        };
        git.update_submodules()?;
        Ok(next)
    }

    /// Brings in what others have put on origin's Issue branch, as a Spec's Tickets do.
    pub fn take_landings(&mut self) -> Result<()> {
        self.fetch()?;
        self.progress.pushed = self.worktree.git.on_origin(&self.branch)?;
        while self.merge_in(&self.branch.clone())? == Next::Again {}
        Ok(())
    }

    /// Repairs the merge in progress until it is committed, or backed out, without markers.
    fn resolve(&mut self, merging: &str) -> Result<Next> {
        let git = self.worktree.git.clone();
        let parents: Vec<Commit> = [git.head()?].into_iter().chain(git.resolve("MERGE_HEAD")?).collect();
        let conflicted = git.unmerged()?;
        let mut files = conflicted.clone();
        loop {
            self.repair_conflict(merging, &files)?;
            if !git.is_merging()? {
                files = git.files_gaining(ANY_MARKER, &parents.iter().collect::<Vec<_>>())?;
                files.retain(|file| conflicted.contains(file));
                if files.is_empty() {
                    return Ok(Next::Again);
                }
            }
            self.journal.say("the conflict is not resolved: the merge is unfinished, or markers are left");
        }
    }

    /// Repairs a merge that gathering an agent's work left open, or markers that a session committed.
    pub(super) fn resolve_leftover_conflict(&mut self) -> Result<Next> {
        let git = &self.worktree.git;
        if git.is_merging()? {
            return self.resolve("work left on another branch");
        }
        let base = git.merged_base(&self.base)?;
        let mut files = git.files_gaining(ANY_MARKER, &[&base])?;
        if !files.is_empty() {
            // Markers in a file that no merge blended are a test's fixture.
            let suspect =
                [git.blended_in(&format!("{base}..HEAD"))?, git.files_gaining(OWN_MARKER, &[&base])?].concat();
            files.retain(|file| suspect.contains(file));
        }
        if files.is_empty() {
            return Ok(Next::GoOn);
        }
        self.repair_conflict(&format!("origin/{}", self.base), &files).map(|()| Next::Again)
    }

    fn repair_conflict(&mut self, merging: &str, files: &[PathBuf]) -> Result<()> {
        let files = files.iter().map(|file| file.display().to_string()).collect();
        self.repair(RepairCause::Conflict, Task::Conflict { merging: merging.into(), files })
    }
}

//! A Repair: one session out of the Run's budget, whose changes code examines afterwards.

use super::round::Next;
use super::{Run, guard, holds};
use crate::failure::{Failure, Result};
use crate::journal::{Event, Phase, RepairCause};
use crate::names::Commit;
use crate::os::files;
use crate::session::Task;
use crate::text;

/// What a Repair is for, and how a Run says that Repairs did not settle it.
fn words(cause: RepairCause) -> (&'static str, &'static str) {
    match cause {
        RepairCause::Conflict => ("a conflict", "conflict"),
        RepairCause::Ci => ("red CI", "CI red"),
        RepairCause::Verify => ("the failing verify command", "verify failed"),
        RepairCause::PushHook => ("the push hook's refusal", "push hook refused"),
        RepairCause::Review => ("a review of Foreign commits", "Foreign commits unreviewed"),
        RepairCause::Reproduction => ("the flaw that remains", "the reproduction still works"),
    }
}

impl Run<'_> {
    pub(super) fn repair(&mut self, cause: RepairCause, task: Task) -> Result<()> {
        let ((name, unsettled), budget) = (words(cause), self.shift.settings.limits.repairs);
        if self.progress.repairs >= budget {
            let hint = format!("`thirdshift logs {}` shows what was tried", self.issue.number.0);
            return Err(Failure::failed(format!("repairs exhausted: {unsettled}")).hint(hint));
        }
        self.shift.agent.affordable()?;
        self.progress.repairs += 1;
        self.receipt.repairs += 1;
        self.journal.record(Event::Repair { cause });
        self.journal.step(Phase::Own, format!("Repair {} of {budget}, for {name}", self.progress.repairs));
        self.record.repair_from = self.record.repair_from.take().or(Some(self.worktree.git.head()?));
        self.record.save()?;
        self.session(&format!("repair-{}", self.progress.repairs), task, &|handback| handback.description().map(drop))?;
        if self.worktree.git.is_merging()? {
            return Ok(());
        }
        self.examine_repair()?;
        if !self.has_changes()? {
            self.journal.warn(format!("the Repair has left the branch with no changes against {}", self.base));
        }
        Ok(())
    }

    /// A Repair for what a local check said. As with CI, one that changes nothing earns the check one more try.
    pub(super) fn repair_rejection(&mut self, cause: RepairCause, by: String, output: String) -> Result<Next> {
        let head = self.worktree.git.head()?;
        if self.progress.repaired_in_vain == Some((cause, head.clone())) {
            let mut last: Vec<_> = output.lines().rev().take(2).filter(|_| self.order.confidential.is_none()).collect();
            last.reverse();
            let cause = format!("{} after a Repair that changed nothing: {}", words(cause).1, last.join(" "));
            return Err(Failure::failed(text::line(cause.trim_end_matches([':', ' ']), 400))
                .hint("the Repair's log says what it found"));
        }
        self.repair(cause, Task::Rejected { by, output })?;
        let git = &self.worktree.git;
        self.progress.repaired_in_vain = git.changed_since(&head)?.is_empty().then_some((cause, git.head()?));
        Ok(Next::Again)
    }

    /// Looks at what the last Repair did, and puts any weakening of the tests on record.
    pub(super) fn examine_repair(&mut self) -> Result<()> {
        let git = &self.worktree.git;
        let Some(from) = &self.record.repair_from else { return Ok(()) };
        let rewritten = !git.contains("HEAD", from)?;
        let patches = match rewritten.then(|| git.amended(from)).transpose()? {
            None => git.own_patches(from)?,
            Some(Some(amended)) => [vec![git.patch_between(from, &amended, &[])?], git.own_patches(&amended)?].concat(),
            Some(None) => self.patches_of_rewrite(from)?,
        };
        let found = patches.iter().flat_map(|patch| guard::weakenings(patch));
        let found: Vec<_> = found.map(|weakening| format!("a Repair {weakening}")).collect();
        if rewritten && git.is_published(from)? {
            git.adopt_history(from, "Merge the history that a Repair rewrote")?;
        }
        if !found.is_empty() {
            found.iter().for_each(|hold| self.journal.warn(hold));
            git.commit(&format!("thirdshift: note that a Repair changed tests or CI\n\n{}", holds::trailers(&found)))?;
        }
        self.record.repair_from = None;
        self.record.save()
    }

    /// A Repair has rebased or reset, though told not to. If that dropped any file's changes, it is undone.
    fn patches_of_rewrite(&self, from: &Commit) -> Result<Vec<String>> {
        let git = &self.worktree.git;
        let before = git.changed_between(&git.fork_point(&from.0, &self.base)?.0, &from.0)?;
        let now = git.changed_since(&git.merged_base(&self.base)?)?;
        if before.iter().all(|file| now.contains(file)) {
            return Ok(vec![git.patch_between(from, &git.head()?, &now)?]);
        }
        let (dropped, saved) = (git.head()?, self.journal.rescue_folder()?);
        let saved = saved.join(format!("{}.patch", dropped.short()));
        git.reset_to(from)?;
        files::write(&saved, &git.patch_to(&dropped)?)?;
        self.journal.warn(format!("a Repair threw work away, so it is undone; its changes are in {}", saved.display()));
        Ok(Vec::new())
    }
}

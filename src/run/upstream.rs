//! Bringing the branch up to date: Foreign commits, the Base branch, and the budget of upstream moves.

use super::Run;
use super::round::Next;
use crate::failure::{Failure, Result};
use crate::github::pulls::Mergeability;
use crate::journal::RepairCause;
use crate::names::{Branch, Commit};
use crate::session::Task;
use crate::text;

impl Run<'_> {
    /// Merges in Foreign commits, has them reviewed if a merge is to follow, and merges in the Base branch.
    pub(super) fn catch_up(&mut self) -> Result<Next> {
        if self.resolve_leftover_conflict()? == Next::Again || self.take_foreign_commits()? == Next::Again {
            return Ok(Next::Again);
        }
        let git = &self.worktree.git;
        let head = git.head()?;
        self.record.reviewed_to.take_if(|own| *own == head);
        let will_merge = self.order.merge && !self.progress.overrun;
        if let Some(own) = self.record.reviewed_to.clone().filter(|_| will_merge) {
            let fixed_point = if git.contains("HEAD", &own)? { own } else { git.merged_base(&self.base)? };
            let commits = git.summaries(&format!("{fixed_point}..HEAD"))?;
            self.repair(RepairCause::Review, Task::Review { fixed_point, commits })?;
            self.record.reviewed_to = None;
            return Ok(Next::Again);
        }
        // A head that has just passed `verify` goes out as it is, or a busy Base branch could hold it up for ever.
        if self.progress.verified.as_ref() == Some(&head) && self.progress.pushed.as_ref() != Some(&head) {
            return Ok(Next::GoOn);
        }
        // The Spec PR tests the Tickets together, so a sibling's landing need not cost a green one its verdict.
        let conflicts = self.pull.as_ref().is_some_and(|pull| pull.mergeable == Mergeability::Conflicting);
        if self.order.siblings().is_some() && self.progress.green == Some(head) && !conflicts {
            return Ok(Next::GoOn);
        }
        self.merge_in(&self.base.clone())
    }

    fn take_foreign_commits(&mut self) -> Result<Next> {
        let git = self.worktree.git.clone();
        let Some(tip) = git.on_origin(&self.branch)? else { return Ok(Next::GoOn) };
        let known: Vec<_> = self.progress.pushed.iter().chain(&self.progress.taken).cloned().collect();
        let contained = git.contains("HEAD", &tip)?;
        // What the first session pulled in, it has reviewed with the rest of the branch.
        if contained && (known.contains(&tip) || self.progress.watch.is_none()) {
            self.progress.taken = Some(tip);
            return Ok(Next::GoOn);
        }
        let own = git.made_here()?;
        let others = |beyond: &[Commit]| -> Result<Vec<_>> {
            let commits = git.commits_beyond(&tip, beyond, &self.base)?;
            Ok(commits.into_iter().filter(|commit| !own.contains(commit)).collect())
        };
        let (new, head) = (others(&known)?, git.head()?);
        for commit in new.iter().rev() {
            self.journal.say(format!("merging new commit {commit} from origin/{}", self.branch));
        }
        // What was on origin before this Run and is not here came from an earlier one's time, unseen too.
        if !new.is_empty() || !others(std::slice::from_ref(&head))?.is_empty() {
            self.record.reviewed_to.get_or_insert(self.progress.pushed.clone().filter(|_| contained).unwrap_or(head));
            self.record.save()?;
        }
        // Out of moves, one last head is still watched, so that a green pull request is not drafted.
        if !new.is_empty() && !self.count_move() && std::mem::replace(&mut self.progress.overrun, true) {
            return Err(self.moves_exhausted(&self.branch));
        }
        self.progress.taken = Some(tip);
        self.merge_in(&self.branch.clone())
    }

    /// Counts an upstream move, if the budget has one left.
    pub(super) fn count_move(&mut self) -> bool {
        let left = self.progress.moves < self.shift.settings.limits.moves;
        self.progress.moves += usize::from(left);
        left
    }

    pub(super) fn moves_exhausted(&self, branch: &Branch) -> Failure {
        let moves = text::count(self.progress.moves, "upstream move");
        Failure::failed(format!("moves exhausted: {branch} kept moving after {moves}"))
            .hint("run again when it is quieter, or raise `limits.moves`")
    }
}

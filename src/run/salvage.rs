//! Getting a Failed run's work onto origin, and telling when a Worktree holds work that is not there.

use chrono::{SecondsFormat, Utc};

use super::Run;
use crate::failure::{Failure, Kind, Result};
use crate::git::{Merge, Push};
use crate::github::State;
use crate::journal::Phase;
use crate::{os, text};

#[derive(Default)]
pub(super) struct Gathered {
    committed: bool,
    /// No work on another branch was left out for a conflict.
    whole: bool,
}

impl Run<'_> {
    /// Commits what is left and pushes it. True if the Worktree then holds nothing that origin lacks.
    pub(super) fn salvage(&mut self, failure: &Failure) -> Result<bool> {
        if !self.worktree.exists() {
            return self.branch_is_on_origin();
        }
        self.journal.step(Phase::Own, format!("saving the work: {failure}"));
        self.worktree.confinement().settle()?;
        self.worktree.git.clear_locks(Some(&self.branch))?;
        let reason = if self.order.confidential.is_some() { "see the logs" } else { &failure.cause };
        let gathered = self.commit_leftovers(reason);
        let Gathered { committed, whole } = self.tried("commit what was left", gathered).unwrap_or_default();
        let fetched = self.fetch();
        if !self.has_something_to_push()? {
            return Ok(whole);
        }
        self.tried("fetch", fetched);
        // An empty commit would only start CI again, night after night, while a login is lost.
        let idle = failure.kind == Kind::Circumstance && !self.worktree.git.has_unpublished("HEAD", &[])?;
        Ok(self.push_salvaged((!committed && !idle).then(|| failure_message(reason)))? && whole)
    }

    /// Fails if there is, and the Lease is lost.
    fn has_something_to_push(&self) -> Result<bool> {
        let git = &self.worktree.git;
        let closed = self.pull.as_ref().is_some_and(|pull| pull.state != State::Open);
        if closed || self.lease.check().is_err() {
            if !git.has_unpublished("HEAD", &self.progress.pushed.iter().collect::<Vec<_>>())? {
                return Ok(false);
            }
            self.lease.check()?;
        }
        // What a Repair has reverted is still work.
        Ok(!self.is_empty() || git.on_origin(&self.branch)?.is_some() || self.progress.repairs > 0)
    }

    /// Without its Base branch there is no telling, and the branch counts as work.
    fn is_empty(&self) -> bool {
        self.has_changes() == Ok(false)
    }

    /// Pushes, after merging origin's new commits and committing any `mark`. True if that went through.
    fn push_salvaged(&mut self, mut mark: Option<String>) -> Result<bool> {
        let git = self.worktree.git.clone();
        for _ in 0..3 {
            if git.on_origin(&self.branch)?.is_some() {
                self.merge_origins_branch()?;
            }
            if self.is_empty() && !git.has_unpublished("HEAD", &[])? {
                return self.drop_empty_branch().map(|()| true);
            }
            if let Some(message) = mark.take() {
                self.tried("make the Failed run's commit", git.commit(&message));
            }
            match self.publish()? {
                Push::Done => return Ok(true),
                Push::Behind | Push::Stale => self.fetch()?,
                Push::HookRefused(why) | Push::Refused(why) => return Err(Failure::failed(text::line(&why, 600))),
            }
        }
        Ok(false)
    }

    /// The local branch can outlast its checkout, with what an earlier Run or this one's session committed.
    fn branch_is_on_origin(&self) -> Result<bool> {
        let known: Vec<_> = self.pull.iter().map(|pull| &pull.reported_head).chain(&self.progress.pushed).collect();
        Ok(!self.shift.git().has_unpublished(&self.branch.head_ref(), &known)?)
    }

    /// Makes the Failed run's commit if anything is uncommitted.
    pub(super) fn commit_leftovers(&mut self, reason: &str) -> Result<Gathered> {
        let committed = self.worktree.gather(&self.branch, &failure_message(reason))?;
        let whole = !self.worktree.git.is_merging()?;
        self.worktree.abort_unfinished()?;
        self.examine_repair().map(|()| Gathered { committed, whole })
    }

    fn merge_origins_branch(&mut self) -> Result<()> {
        let (git, branch) = (&self.worktree.git, &self.branch);
        let own_head = git.head()?;
        if git.merge(&branch.origin_ref(), &format!("Merge origin/{branch} into {branch}"))? == Merge::Conflict {
            git.abort()?;
            return Err(Failure::failed(format!("it conflicts with new commits on origin/{branch}")));
        }
        if git.head()? != own_head {
            self.record.reviewed_to.get_or_insert(own_head);
        }
        Ok(())
    }

    /// A Spec branch on which nothing landed would only be in the way, unless a Ticket's pull request targets it.
    fn drop_empty_branch(&self) -> Result<()> {
        let git = &self.worktree.git;
        let Some(tip) = git.on_origin(&self.branch)? else { return Ok(()) };
        let empty = self.pull.is_none() && git.contains(&self.base.origin_ref(), &tip)?;
        if empty && self.issue.sub_issues.total > 0 && !self.shift.hub.is_base_of_open_pull(&self.branch)? {
            self.shift.origin.delete_branch(&self.branch, &tip)?;
        }
        Ok(())
    }

    /// thirdshift pushes only to this repository, so work in a submodule stays where it is.
    pub(super) fn has_work_in_submodules(&self) -> bool {
        let git = &self.worktree.git;
        let any = || git.has_commits_in_submodules() != Ok(false) || git.has_edits_in_submodules() != Ok(false);
        let found = self.worktree.exists() && any();
        if found {
            self.journal
                .warn(format!("a submodule in {} holds work that was not pushed", self.worktree.path().display()));
        }
        found
    }

    /// After a merge by someone else, the Worktree may hold work that came too late for it.
    pub(super) fn has_nothing_unmerged(&mut self) -> Result<bool> {
        if self.worktree.exists() {
            self.worktree.gather(&self.branch, "Commit what was left when the pull request was merged")?;
        }
        let late = !self.branch_is_on_origin()?;
        if late {
            self.journal
                .warn(format!("{} holds commits that came too late for the merge", self.worktree.path().display()));
        }
        Ok(!late)
    }
}

fn failure_message(reason: &str) -> String {
    // CI must not take a word of the reason for an order to stay silent, nor GitHub for one to close an issue.
    let reason = text::line(reason, 200).replace('[', "(").replace(']', ")").replace('#', "no. ");
    let time = Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true);
    format!("thirdshift: failed run ({reason})\n\n{time}, host {}\n", os::host())
}

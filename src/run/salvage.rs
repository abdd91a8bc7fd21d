//! Getting a Failed run's work onto origin, and telling when a Worktree holds work that is not there.

use chrono::{SecondsFormat, Utc};

use super::Run;
use crate::failure::{Failure, Kind, Result};
use crate::git::{Merge, Push};
use crate::github::State;
use crate::journal::Phase;
use crate::{os, text};

#[derive(Clone, Copy)]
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
        let git = self.worktree.git.clone();
        git.clear_locks(Some(&self.branch))?;
        let reason = if self.order.confidential.is_some() { "see the logs" } else { &failure.cause };
        let committed = self.commit_leftovers(reason);
        let gathered = self.tried("commit what was left", committed);
        let saved = gathered.is_some_and(|gathered| gathered.whole);
        let fetched = self.fetch();

        let closed = self.pull.as_ref().is_some_and(|pull| pull.state != State::Open);
        if closed || self.lease.check().is_err() {
            let known: Vec<_> = self.progress.pushed.iter().collect();
            if !git.has_unpublished("HEAD", &known)? {
                return Ok(saved);
            }
            self.lease.check()?;
        }
        // Without its Base branch there is no telling, and the work is pushed.
        let is_empty = |run: &Self| run.has_changes() == Ok(false);
        if is_empty(self) && git.on_origin(&self.branch)?.is_none() && self.progress.repairs == 0 {
            return Ok(saved);
        }
        self.tried("fetch", fetched);
        // An empty commit would only start CI again, night after night, while a login is lost.
        let mut marked = gathered.is_some_and(|gathered| gathered.committed)
            || failure.kind == Kind::Circumstance && !git.has_unpublished("HEAD", &[])?;
        for _ in 0..3 {
            if git.on_origin(&self.branch)?.is_some() {
                self.merge_origins_branch()?;
            }
            if is_empty(self) && !git.has_unpublished("HEAD", &[])? {
                return self.drop_empty_branch().map(|()| saved);
            }
            if !std::mem::replace(&mut marked, true) {
                self.tried("make the Failed run's commit", git.commit(&failure_message(reason)));
            }
            match self.publish()? {
                Push::Done => return Ok(saved),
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

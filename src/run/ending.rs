//! How every Run ends: the Failed run's salvage, the Receipt, the labels and the cleanup.
//! Each step is tried even if one before it failed.

use std::sync::atomic::Ordering::Relaxed;

use chrono::{SecondsFormat, Utc};

use super::lease::Lease;
use super::record::Record;
use super::worktree::Worktree;
use super::{Entry, Run, Shift};
use crate::failure::{Failure, Kind, Result};
use crate::git::{Merge, Push};
use crate::github::State;
use crate::journal::{Conclusion, Event, Journal, Phase};
use crate::names::Number;
use crate::os::{self, interrupt};
use crate::outcome::{Ending, Outcome};
use crate::text;

pub fn release(lease: Lease, journal: &Journal) {
    if let Err(failure) = lease.release() {
        journal.warn(format!("could not release the Lease ({failure}); it expires within 30 minutes"));
    }
}

/// Clears up after a dead Run that will not be continued. Its Worktree stays, for the work it may hold.
pub fn abandon(shift: &Shift, issue: Number) -> Result<()> {
    let lease = Lease::named(shift, &issue.0.to_string())?;
    if let Some(mut record) = Record::read(shift, issue)? {
        let worktree = Worktree::reserve(shift, &shift.journal, &record.branch.0, None, false)?;
        worktree.sweep();
        if let Err(failure) = worktree.confinement().settle() {
            shift.journal.warn(format!("{} is as confined code left it: {failure}", record.worktree.display()));
        }
        record.ended = true;
        record.save()?;
        shift.journal.warn(format!("{} may hold work from a Run that died", record.worktree.display()));
    }
    lease.release()
}

impl Run<'_> {
    pub(super) fn end(mut self, result: Result<Ending>) -> Outcome {
        let ending = result.unwrap_or_else(|failure| self.reconsider(failure));
        let published = match &ending {
            Ending::Failed(failure) if failure.kind != Kind::Held => self.salvage(failure),
            Ending::Merged => self.has_nothing_unmerged(),
            _ => Ok(true),
        };
        let keep = self.tried("save the work", published) != Some(true)
            || self.progress.leak.load(Relaxed)
            || self.has_work_in_submodules();
        let on_origin = ending != Ending::Merged && matches!(self.shift.git().on_origin(&self.branch), Ok(Some(_)));

        // Whoever took the Lease now owns the pull request and the labels.
        let told = self.lease.check().is_err() || self.tell_github(&ending, on_origin);
        let gone = self.worktree.close(keep && self.worktree.exists());
        let Self { lease, mut record, journal, pull, worktree, issue, branch, .. } = self;
        // If GitHub could not be told, the Lease is left dead, and the next Pickup run sets things right.
        if told {
            release(lease, &journal);
        }
        let circumstance = matches!(&ending, Ending::Failed(failure) if failure.kind == Kind::Circumstance);
        (record.ended, record.built) = (told, record.built && (circumstance || !matches!(ending, Ending::Failed(_))));
        if gone {
            record.remove();
        } else if let Err(failure) = record.save() {
            journal.warn(failure.to_string());
        }

        journal.record(Event::RunEnded { conclusion: conclusion(&ending) });
        Outcome {
            ending,
            issue: Some(issue.number),
            pull_request: pull.filter(|pull| pull.state != State::Closed).map(|pull| pull.url),
            branch: on_origin.then_some(branch),
            kept: (!gone).then(|| worktree.path().into()),
        }
    }

    /// Whatever stopped the work, a pull request that GitHub shows as merged is a success.
    fn reconsider(&mut self, failure: Failure) -> Ending {
        if failure.kind != Kind::Held
            && let Some(Some(pull)) = self.tried("read the pull request", self.current_pull())
        {
            let _ = self.observe(pull);
        }
        if self.is_merged() {
            return Ending::Merged;
        }
        // A child that the same signal reached may have failed first.
        let failure = if failure.kind == Kind::Failed { interrupt::check().err().unwrap_or(failure) } else { failure };
        Ending::Failed(Failure { cause: self.shift.hub.secrets().redact(&failure.cause), ..failure })
    }

    /// Commits what is left and pushes it. True if the Worktree then holds nothing that origin lacks.
    fn salvage(&mut self, failure: &Failure) -> Result<bool> {
        if !self.worktree.exists() {
            return Ok(true);
        }
        self.journal.step(Phase::Own, format!("saving the work: {failure}"));
        self.worktree.confinement().settle()?;
        let git = self.worktree.git.clone();
        git.clear_locks(Some(&self.branch))?;
        let reason = if self.order.confidential.is_some() { "see the logs" } else { &failure.cause };
        let committed = self.commit_leftovers(reason);
        let (saved, committed) = (committed.is_ok(), self.tried("commit what was left", committed) == Some(true));

        let closed = self.pull.as_ref().is_some_and(|pull| pull.state != State::Open);
        if closed || self.lease.check().is_err() {
            let known: Vec<_> = self.progress.pushed.iter().collect();
            if !git.has_unpublished(&known)? {
                return Ok(saved);
            }
            self.lease.check()?;
        }
        if !self.has_changes()? && git.on_origin(&self.branch)?.is_none() {
            return Ok(saved);
        }
        self.fetch()?;
        let mut marked = committed;
        for _ in 0..3 {
            if git.on_origin(&self.branch)?.is_some() {
                self.merge_origins_branch()?;
            }
            if !self.has_changes()? && !git.has_unpublished(&[])? {
                return self.drop_empty_branch().map(|()| saved);
            }
            if !std::mem::replace(&mut marked, true) {
                git.commit(&failure_message(reason))?;
            }
            match self.publish()? {
                Push::Done => return Ok(saved),
                Push::Behind | Push::Stale => self.fetch()?,
                Push::HookRefused(why) | Push::Refused(why) => return Err(Failure::failed(text::line(&why, 600))),
            }
        }
        Ok(false)
    }

    /// Makes the Failed run's commit if anything is uncommitted, and says whether it did.
    pub(super) fn commit_leftovers(&mut self, reason: &str) -> Result<bool> {
        let committed = self.worktree.gather(&self.branch, &failure_message(reason))?;
        if self.worktree.git.is_merging()? {
            self.worktree.abort_unfinished()?;
        }
        self.examine_repair().map(|()| committed)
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
        if empty && self.issue.sub_issues > 0 && !self.shift.hub.is_base_of_open_pull(&self.branch)? {
            self.shift.origin.delete_branch(&self.branch, &tip)?;
        }
        Ok(())
    }

    /// thirdshift pushes only to this repository, so work in a submodule stays where it is.
    fn has_work_in_submodules(&self) -> bool {
        let found = self.worktree.exists() && self.worktree.git.has_work_in_submodules().unwrap_or(true);
        if found {
            self.journal
                .warn(format!("a submodule in {} holds work that was not pushed", self.worktree.path().display()));
        }
        found
    }

    /// After a merge by someone else, the Worktree may hold work that came too late for it.
    fn has_nothing_unmerged(&mut self) -> Result<bool> {
        if !self.worktree.exists() {
            return Ok(true);
        }
        self.worktree.gather(&self.branch, "Commit what was left when the pull request was merged")?;
        let known: Vec<_> = self.pull.iter().map(|pull| &pull.reported_head).chain(&self.progress.pushed).collect();
        let late = self.worktree.git.has_unpublished(&known)?;
        if late {
            self.journal
                .warn(format!("{} holds commits that came too late for the merge", self.worktree.path().display()));
        }
        Ok(!late)
    }

    /// The draft, the Receipt, the steps after a merge, and the labels. False if the labels could not be set.
    fn tell_github(&mut self, ending: &Ending, on_origin: bool) -> bool {
        let kind = if let Ending::Failed(failure) = ending { Some(failure.kind) } else { None };
        let ready = self.pull.as_mut().filter(|pull| pull.state == State::Open && !pull.is_draft);
        if let Some(pull) = ready.filter(|_| kind.is_some_and(|kind| kind != Kind::Held)) {
            let drafted = self.shift.hub.set_draft(pull, true);
            self.tried("make the pull request a draft", drafted);
        }
        self.receipt.held = kind == Some(Kind::Held);
        if kind == Some(Kind::Circumstance) {
            let deliverable = self.record.built && !self.record.security_review_due;
            self.receipt.resume = Some(if deliverable { Entry::RepairLoop } else { Entry::Session });
        }
        if self.worktree.exists() {
            self.receipt.own_head = self.record.reviewed_to.clone().or(self.worktree.git.head().ok());
            self.receipt.notes = self.recorded_holds().unwrap_or_default();
        }
        let merged = self.pull.as_ref().filter(|_| *ending == Ending::Merged && self.order.merge);
        let after_merge = || merged.iter().for_each(|pull| self.after_merge(pull));
        let ((written, labelled), ()) =
            os::both(|| os::both(|| self.rewritten_pull(None), || self.settle_claim(ending, on_origin)), after_merge);
        self.tried("update the Receipt", written);
        let unreachable = labelled.as_ref().is_err_and(|failure| failure.kind == Kind::Circumstance);
        self.tried("set the labels", labelled);
        !unreachable
    }

    /// The result of a step whose failure must not stop the others.
    fn tried<T>(&self, what: &str, result: Result<T>) -> Option<T> {
        result.inspect_err(|failure| self.journal.warn(format!("could not {what}: {failure}"))).ok()
    }
}

fn failure_message(reason: &str) -> String {
    // CI must not take a word of the reason for an order to stay silent, nor GitHub for one to close an issue.
    let reason = text::line(reason, 200).replace('[', "(").replace(']', ")").replace('#', "no. ");
    let time = Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true);
    format!("thirdshift: failed run ({reason})\n\n{time}, host {}\n", os::host())
}

fn conclusion(ending: &Ending) -> Conclusion {
    match ending {
        Ending::Merged => Conclusion::Merged,
        Ending::Failed(Failure { kind, cause, hint }) => {
            Conclusion::Failed { kind: *kind, cause: cause.clone(), hint: hint.clone() }
        }
        _ => Conclusion::Ready,
    }
}

//! How every Run ends: saving the work, the Receipt, the labels and the cleanup.
//! Each step is tried even if one before it failed.

use std::sync::atomic::Ordering::Relaxed;

use super::lease::Lease;
use super::record::Record;
use super::worktree::Worktree;
use super::{Entry, Run, Shift};
use crate::failure::{Failure, Kind, Result};
use crate::github::State;
use crate::journal::{Conclusion, Event, Journal};
use crate::names::Number;
use crate::os::{self, interrupt};
use crate::outcome::{Ending, Outcome};

pub fn release(lease: Lease, journal: &Journal) {
    if let Err(failure) = lease.release() {
        journal.warn(format!("could not release the Lease ({failure}); it expires within 30 minutes"));
    }
}

/// Clears up after a dead Run that will not be continued. Its Worktree stays, for the work it may hold.
pub fn abandon(shift: &Shift, issue: Number) {
    if let Err(failure) = try_abandoning(shift, issue) {
        shift.journal.warn(format!("could not clear the dead Lease of {issue}: {failure}"));
    }
}

fn try_abandoning(shift: &Shift, issue: Number) -> Result<()> {
    let lease = Lease::named(shift, &issue.0.to_string())?;
    if let Some(mut record) = Record::read(shift, issue)?.filter(|record| !record.ended) {
        if let Err(failure) = Worktree::abandon(shift, &record.branch) {
            shift.journal.warn(format!("{} could not be cleared up: {failure}", record.worktree.display()));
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
        let gone = self.worktree.close(keep);
        let kept =
            (!gone).then(|| if self.worktree.exists() { self.worktree.path() } else { self.shift.git().dir() }.into());
        let Self { lease, mut record, journal, pull, issue, branch, progress, .. } = self;
        // If GitHub could not be told, the Lease is left dead, and the next Pickup run sets things right.
        if told {
            release(lease, &journal);
        }
        record.cut_short = matches!(&ending, Ending::Failed(failure) if failure.kind == Kind::Circumstance);
        (record.ended, record.built) = (told, record.built && record.cut_short && (!gone || record.is_undelivered()));
        record.parked = progress.pushed.filter(|_| gone && record.cut_short);
        if gone && record.parked.is_none() {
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
            kept,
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
            let deliverable = self.record.built && !self.record.security_review_due && self.record.replies.is_empty();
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
    pub(super) fn tried<T>(&self, what: &str, result: Result<T>) -> Option<T> {
        result.inspect_err(|failure| self.journal.warn(format!("could not {what}: {failure}"))).ok()
    }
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

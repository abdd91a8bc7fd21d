//! The steps of a round that look around, verify the head and watch its CI.

use std::sync::atomic::AtomicBool;

use chrono::Utc;

use super::receipt::Receipt;
use super::{Run, state};
use crate::ci::{Check, Expectations, Green, Lookout, Snapshot, Verdict, Watch};
use crate::failure::{Failure, Result};
use crate::github::State;
use crate::github::pulls::{Mergeability, Pull};
use crate::journal::{Phase, RepairCause};
use crate::names::{Branch, Commit};
use crate::outcome::Ending;
use crate::{os, text};

const WORKFLOWS: &str = ".github/workflows";
/// How many of the branch's commits are asked whether they were a red head.
const EARLIER_HEADS: usize = 10;

#[derive(Debug, PartialEq)]
pub(super) enum Next {
    /// To the round's next step.
    GoOn,
    /// To the start of another round.
    Again,
    Done(Ending),
}

pub(super) enum Seen {
    Green(Green),
    Red(Vec<Check>),
    /// The pull request changed, so this head's verdict is of no use.
    Changed,
}

/// How far the Repair loop has come, and what it has used up.
#[derive(Default)]
pub(super) struct Progress {
    pub repairs: usize,
    pub moves: usize,
    /// Foreign commits came when no move was left, so they get no review and there is no merge.
    pub overrun: bool,
    rounds: usize,
    /// Origin's Issue branch as we last left it.
    pub pushed: Option<Commit>,
    /// The same as we last took it in.
    pub taken: Option<Commit>,
    /// A head that no draft has had, so that all of its checks count.
    pub never_draft: Option<Commit>,
    /// The pull request was there, and ready, when the Run began.
    pub began_ready: bool,
    pub verified: Option<Commit>,
    /// The head on which a security fix's reproduction no longer works.
    pub proven: Option<Commit>,
    pub watch: Option<Watch>,
    pub expected: Option<Expectations>,
    /// The head that was last found green.
    pub green: Option<Commit>,
    /// The head that a Repair for this cause left as it was. The check gets one more try.
    pub repaired_in_vain: Option<(RepairCause, Commit)>,
    /// The head whose cancelled jobs have had their one re-run.
    pub restarted: Option<Commit>,
    /// The head that GitHub has already refused once to merge, and onto what.
    pub refused: Option<(Commit, Option<Commit>)>,
    /// A secret was found, so the Worktree stays for a person to look at.
    pub leak: AtomicBool,
}

impl Progress {
    pub fn new(pull: Option<&Pull>, receipt: &Receipt) -> Self {
        let began_ready = pull.is_some_and(|pull| !pull.is_draft);
        let never_draft = receipt.tested.as_ref().filter(|_| began_ready).map(|tested| tested.head.clone());
        Self { never_draft, began_ready, ..Self::default() }
    }
}

impl Run<'_> {
    /// Fetches both branches and the Lease and reads the pull request, side by side.
    pub(super) fn look_around(&mut self) -> Result<()> {
        self.halt()?;
        let limits = &self.shift.settings.limits;
        self.progress.rounds += 1;
        // No round should pass without using up something, but GitHub may contradict itself.
        if self.progress.rounds > 4 * (limits.repairs + limits.moves + 2) {
            return Err(Failure::failed("the pull request does not settle, though nothing is left to do for it"));
        }
        let expect = || self.progress.expected.is_none().then(|| self.expectations()).transpose();
        let (fetched, (pull, expected)) = os::both(|| self.fetch(), || os::both(|| self.current_pull(), expect));
        pull?.map_or(Ok(()), |pull| self.observe(pull))?;
        fetched?;
        self.progress.expected = self.progress.expected.take().or(expected?);
        Ok(())
    }

    /// Fetches what a round needs, and makes sure of the Lease on the way.
    pub fn fetch(&self) -> Result<()> {
        self.shift.origin.fetch(&[&self.branch, &self.base, self.root()], &[self.lease.ref_name()])?;
        self.lease.confirm()
    }

    /// The branch that the work is bound for in the end: for a Ticket, its Spec's Base branch.
    pub(super) fn root(&self) -> &Branch {
        self.order.siblings().map_or(&self.base, |siblings| &siblings.root)
    }

    fn expectations(&self) -> Result<Expectations> {
        let hub = &self.shift.hub;
        let previous =
            || self.pull.as_ref().zip(self.progress.pushed.as_ref()).map(|(pull, head)| hub.checks(head, pull.number));
        let (history, previous) = os::both(|| hub.history(&self.base), previous);
        let mut expected = Expectations::new(&history?);
        expected.red_before = self.receipt.red_before.clone();
        if let Some(previous) = previous.transpose()?.map(|(reports, _)| Snapshot::of(&reports, &[])) {
            let had_its_time =
                previous.span.is_some_and(|(start, _)| start + self.shift.settings.pace.grace < Utc::now());
            if had_its_time && previous.is_finished() {
                expected.learn(&previous);
            }
            expected.signs_of_ci |= !previous.checks.is_empty();
            expected.note_failures(&previous);
        }
        Ok(expected)
    }

    /// Runs `worktree.verify` on a head that it has not passed yet.
    pub(super) fn verify(&mut self) -> Result<Next> {
        let Some(command) = &self.shift.settings.worktree.verify else { return Ok(Next::GoOn) };
        let head = Some(self.worktree.git.head()?);
        if self.progress.verified == head {
            return Ok(Next::GoOn);
        }
        self.journal.step(Phase::Ci, "verifying the head");
        if let Some(output) = self.worktree.verify(command)? {
            return self.repair_rejection(RepairCause::Verify, format!("the verify command `{command}`"), output);
        }
        self.progress.verified = head;
        // Even a pass took its time, and the pull request may be merged or closed by now.
        Ok(Next::Again)
    }

    /// Waits for the verdict on the pushed head.
    pub(super) fn watch(&mut self) -> Result<Seen> {
        let (git, ticket) = (self.worktree.git.clone(), self.order.siblings().is_some());
        let (base, head) = (self.base.clone(), git.head()?);
        let is_new = |tip: &Option<Commit>| -> Result<bool> {
            tip.as_ref().map_or(Ok(false), |tip| Ok(*tip != head && !git.contains(&head.0, tip)?))
        };
        // GitHub runs no CI on a pull request that conflicts.
        let stuck =
            |pull: &Pull| Ok::<_, Failure>(pull.mergeable == Mergeability::Conflicting && is_new(&pull.base_tip)?);
        let has_changed = |pull: &Pull| {
            Ok(pull.state != State::Open
                || pull.is_draft
                || pull.base != base
                || is_new(&pull.branch_tip)?
                || stuck(pull)?)
        };
        let workflows = !git.files_under(WORKFLOWS)?.is_empty();
        let changed = git.changed_since(&git.merged_base(&base)?)?;
        let (verdict, pull) = self.with_watch(|watch, lookout, expected| {
            expected.signs_of_ci |= workflows;
            expected.incomplete |= changed.iter().any(|file| file.starts_with(WORKFLOWS));
            watch.decide(lookout, expected, has_changed)
        })?;
        let conflicts = stuck(&pull)?;
        self.observe_delivered(pull)?;
        match verdict {
            Verdict::Green(proof) if proof.may_be_hushed() && self.recalls_red_heads(&head)? => Ok(Seen::Changed),
            Verdict::Green(proof) => Ok(Seen::Green(proof)),
            Verdict::Red(checks) => Ok(Seen::Red(checks)),
            Verdict::Pending if conflicts && !ticket && !self.count_move() => Err(self.moves_exhausted(&self.base)),
            Verdict::Pending => Ok(Seen::Changed),
            Verdict::Missing(names) => {
                Err(Failure::failed(format!("a required check never reported: {}", text::list(names)))
                    .hint("see whether a path filter skips it, or the rule names a check that is gone"))
            }
            Verdict::Silent(providers) => Err(Failure::failed(format!(
                "an earlier head was red, and {} ran no checks on {}",
                text::list(providers),
                head.short()
            ))
            .hint("look for `[skip ci]` in the last commit, or for a stuck queue")),
        }
    }

    /// Whether an earlier head, one that an agent or a person pushed or that got no verdict, turns out to be red.
    fn recalls_red_heads(&mut self, head: &Commit) -> Result<bool> {
        let commits = self.worktree.git.commits_beyond(head, &[], &self.base)?;
        let earlier: Vec<_> = commits.into_iter().skip(1).take(EARLIER_HEADS).collect();
        self.with_watch(|_, lookout, expected| {
            let known = expected.red_before.len();
            lookout.snapshots(&earlier)?.iter().for_each(|snapshot| expected.note_failures(snapshot));
            Ok(expected.red_before.len() > known)
        })
    }

    /// Lends the current watch and what goes with it. Delivery has made them.
    pub(super) fn with_watch<T>(&mut self, look: impl FnOnce(&mut Watch, Lookout<'_>, &mut Expectations) -> T) -> T {
        let Progress { watch: Some(watch), expected: Some(expected), .. } = &mut self.progress else {
            unreachable!("CI is watched only after Delivery");
        };
        let pull = self.pull.as_ref().expect("Delivery opened the pull request").number;
        let (hub, settings, halt) = (&self.shift.hub, &self.shift.settings, || state::halt(&self.lease));
        look(watch, Lookout { hub, settings, journal: &self.journal, pull, halt: &halt }, expected)
    }

    /// [`Run::observe`], for a pull request that we marked ready.
    pub(super) fn observe_delivered(&mut self, pull: Pull) -> Result<()> {
        let drafted = pull.is_draft.then(|| Failure::failed(format!("someone made PR {} a draft again", pull.url)));
        self.observe(pull).and(drafted.map_or(Ok(()), Err))
    }
}

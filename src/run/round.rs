//! The steps of a round that bring the branch up to date, and watch its CI.

use std::sync::atomic::AtomicBool;

use chrono::Utc;

use super::worktree::Daemons;
use super::{Run, state};
use crate::ci::{Check, Expectations, Green, Lookout, Snapshot, Verdict, Watch};
use crate::failure::{Failure, Result};
use crate::github::State;
use crate::github::pulls::{Mergeability, Pull};
use crate::journal::{Phase, RepairCause};
use crate::names::{Branch, Commit};
use crate::outcome::Ending;
use crate::session::Task;
use crate::{os, text};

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
    rounds: usize,
    /// Origin's Issue branch as we last left it.
    pub pushed: Option<Commit>,
    verified: Option<Commit>,
    /// The head on which a security fix's reproduction no longer works.
    pub proven: Option<Commit>,
    pub watch: Option<Watch>,
    pub expected: Option<Expectations>,
    /// The head that was last found green.
    pub green: Option<Commit>,
    /// The head that has had its one Check re-run after a Repair that changed nothing.
    pub flake_tried: Option<Commit>,
    /// The head whose cancelled jobs have had their one re-run.
    pub restarted: Option<Commit>,
    /// The head that GitHub has already refused once to merge, and onto what.
    pub refused: Option<(Commit, Option<Commit>)>,
    /// A secret was found, so the Worktree stays for a person to look at.
    pub leak: AtomicBool,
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
        let (history, (rules, previous)) =
            os::both(|| hub.history(&self.base), || os::both(|| hub.rules(&self.base), previous));
        let mut expected = Expectations::new(rules?.required_checks, &history?);
        expected.red_before = self.receipt.red_before.clone();
        if let Some(previous) = previous.transpose()?.map(|(reports, _)| Snapshot::of(&reports, &[])) {
            let had_its_time =
                previous.span.is_some_and(|(start, _)| start + self.shift.settings.pace.grace < Utc::now());
            if had_its_time && previous.is_finished() {
                expected.learn(&previous);
            }
            expected.signs_of_ci |= !previous.checks.is_empty();
            expected
                .red_before
                .extend(previous.checks.iter().filter(|check| check.standing.is_red()).map(Check::provider));
        }
        Ok(expected)
    }

    /// Merges in Foreign commits, has them reviewed if a merge is to follow, and merges in the Base branch.
    pub(super) fn catch_up(&mut self) -> Result<Next> {
        if self.resolve_leftover_conflict()? == Next::Again || self.take_foreign_commits()? == Next::Again {
            return Ok(Next::Again);
        }
        let git = &self.worktree.git;
        let head = git.head()?;
        if let Some(fixed_point) = self.record.reviewed_to.clone().filter(|own| self.order.merge && *own != head) {
            let fixed_point =
                if git.contains("HEAD", &fixed_point)? { fixed_point } else { git.merged_base(&self.base)? };
            let commits = git.summaries(&format!("{fixed_point}..HEAD"))?;
            self.repair(RepairCause::Review, Task::Review { fixed_point, commits })?;
            self.record.reviewed_to = None;
            return Ok(Next::Again);
        }
        self.record.reviewed_to.take_if(|own| *own == head);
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
        let git = &self.worktree.git;
        let Some(tip) = git.on_origin(&self.branch)? else { return Ok(Next::GoOn) };
        if git.contains("HEAD", &tip)? {
            return Ok(Next::GoOn);
        }
        let pushed = self.progress.pushed.as_ref().map(|pushed| format!("^{pushed}"));
        let foreign =
            git.commits(&[tip.0.as_str(), "^HEAD"].into_iter().chain(pushed.as_deref()).collect::<Vec<_>>())?;
        let own_head = git.head()?;
        for commit in foreign.iter().rev() {
            self.journal.say(format!("merging new commit {commit} from origin/{}", self.branch));
        }
        // What was on origin before this Run and is not here came from an earlier one's time, unseen too.
        self.record.reviewed_to.get_or_insert(own_head);
        self.record.save()?;
        if !foreign.is_empty() && !self.count_move() {
            return Err(self.moves_exhausted(&self.branch));
        }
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

    /// Runs `worktree.verify` on a head that it has not passed yet.
    pub(super) fn verify(&mut self) -> Result<Next> {
        let head = Some(self.worktree.git.head()?);
        let command = self.shift.settings.worktree.verify.as_ref();
        let Some(command) = command.filter(|_| self.progress.verified != head) else { return Ok(Next::GoOn) };
        self.journal.step(Phase::Ci, "verifying the head");
        let failed = self.worktree.shell("verify", command, Daemons::End);
        self.worktree.undo_side_effects()?;
        match failed? {
            Some(output) => self.repair(
                RepairCause::Verify,
                Task::Rejected { by: format!("the verify command `{command}`"), output },
            )?,
            None => self.progress.verified = head,
        }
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
        let workflows = !git.files_under(".github/workflows")?.is_empty();
        let (verdict, pull) = self.with_watch(|watch, lookout, expected| {
            expected.signs_of_ci |= workflows;
            watch.decide(lookout, expected, has_changed)
        })?;
        let conflicts = stuck(&pull)?;
        self.observe_delivered(pull)?;
        match verdict {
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

//! From a green verdict to the ending: ready for review, held, or the Self-merge and the steps after it.

use std::time::{Duration, Instant};

use super::clearance::{Clearance, Cleared, Standing, clearance};
use super::receipt::{Tested, code};
use super::round::Next;
use super::{Run, holds};
use crate::ci::{Green, Verdict};
use crate::failure::{Failure, Kind, Result};
use crate::github::State;
use crate::github::pulls::Pull;
use crate::journal::Phase;
use crate::names::{Branch, Commit};
use crate::os::{self, interrupt};
use crate::outcome::Ending;
use crate::settings::MergeMethod;
use crate::text;

const PAUSE: Duration = Duration::from_secs(1);

pub fn closing_comment(pull: &Pull) -> String {
    format!("Closed by {}, merged into {} by a thirdshift Merge run.", pull.number, pull.base)
}

fn held(reason: &str) -> Failure {
    Failure::new(Kind::Held, format!("the merge is held: {reason}"))
}

impl Run<'_> {
    pub(super) fn finish(&mut self, proof: Green) -> Result<Next> {
        let (git, pace) = (self.worktree.git.clone(), self.shift.settings.pace);
        let head = git.head()?;
        self.halt()?;
        self.note_tested(&head, &proof)?;
        let holds = if self.order.merge { self.holds()? } else { Vec::new() };
        let _turn = self.order.siblings().map(|siblings| siblings.landing.lock().unwrap());
        let (started, mut fresh) = (Instant::now(), !self.order.merge);
        loop {
            if !fresh && !self.is_still_green()? {
                return Ok(Next::Again);
            }
            let pull = self.pull.clone().expect("Delivery opened the pull request");
            let standing = self.standing(&pull, &head, &holds)?;
            match clearance(&pull, &standing) {
                Clearance::Again => return Ok(Next::Again),
                Clearance::Move if self.count_move() => {
                    self.progress.green = None;
                    return Ok(Next::Again);
                }
                Clearance::Move => return Err(self.moves_exhausted(&self.base)),
                Clearance::Ready => {
                    if standing.base_moved {
                        self.journal.warn(format!(
                            "{} kept moving, so its newest commits were not tested with this",
                            self.base
                        ));
                    }
                    return Ok(Next::Done(Ending::Ready));
                }
                Clearance::Held(reason) => {
                    let hint = match holds.is_empty() && pull.review_required() && !pull.is_merge_queue_enabled {
                        true => format!("have {} approved; `thirdshift pickup` then merges it", pull.url),
                        false => format!("review and merge {} yourself", pull.url),
                    };
                    return Err(held(&reason).hint(hint));
                }
                Clearance::Merge(cleared) => return self.self_merge(&pull, &head, &holds, cleared),
                Clearance::Blocked if started.elapsed() > pace.grace / 2 => {
                    return Err(
                        held(&format!("the rules of {} block it", self.base)).hint(format!("{} shows which", pull.url))
                    );
                }
                Clearance::Undecided if started.elapsed() > self.shift.settings.limits.outage.max(pace.grace) => {
                    let cause = format!("GitHub does not confirm that PR {} is mergeable", pull.url);
                    return Err(Failure::circumstance(cause));
                }
                Clearance::Blocked | Clearance::Undecided => {}
            }
            interrupt::sleep_unless(pace.poll.unwrap_or(PAUSE + started.elapsed() / 10), || self.halt())?;
            fresh = false;
        }
    }

    fn note_tested(&mut self, head: &Commit, proof: &Green) -> Result<()> {
        let passed = text::count(proof.checks().len(), "check");
        let names = text::list(proof.checks().iter().map(|check| code(&check.label)));
        let (said, checks) = match proof.checks() {
            [] => ("no checks appeared, so there is no CI".into(), String::new()),
            _ => (format!("CI is green: {passed} passed"), format!("{passed} passed ({names})")),
        };
        self.journal.step(Phase::Own, said);
        let (base, verified) =
            (self.worktree.git.merged_base(&self.base)?, self.shift.settings.worktree.verify.is_some());
        self.receipt.tested = Some(Tested { head: head.clone(), base, checks, verified });
        self.progress.green = Some(head.clone());
        Ok(())
    }

    /// Reads CI and the pull request once more, while git confirms the branches and the Lease.
    fn is_still_green(&mut self) -> Result<bool> {
        let (shift, lease_ref) = (self.shift, self.lease.ref_name().to_owned());
        let (branch, base) = (self.branch.clone(), self.base.clone());
        let fetch = || shift.origin.fetch(&[&branch, &base], &[&lease_ref]);
        let (fetched, seen) =
            os::both(fetch, || self.with_watch(|watch, lookout, expected| watch.confirm(lookout, expected)));
        let (verdict, pull) = seen?;
        self.observe_delivered(pull)?;
        fetched.and_then(|()| self.lease.confirm())?;
        Ok(matches!(verdict, Verdict::Green(_)))
    }

    fn standing<'s>(&self, pull: &Pull, head: &'s Commit, holds: &'s [String]) -> Result<Standing<'s>> {
        let git = &self.worktree.git;
        let moved = |branch: &Branch, reported: &Option<Commit>| {
            let mut tips: Vec<_> =
                reported.iter().cloned().chain(git.on_origin(branch)?).filter(|tip| tip != head).collect();
            tips.dedup();
            tips.iter().try_fold(false, |moved, tip| Ok::<_, Failure>(moved || !git.contains(&head.0, tip)?))
        };
        Ok(Standing {
            head,
            merge: self.order.merge,
            ticket: self.order.siblings().is_some(),
            branch_moved: moved(&self.branch, &pull.branch_tip)?,
            base_moved: moved(&self.base, &pull.base_tip)?,
            out_of_moves: self.progress.moves >= self.shift.settings.limits.moves,
            holds,
        })
    }

    /// Merges exactly the head that was watched. Only GitHub's state says whether it did.
    fn self_merge(&mut self, pull: &Pull, head: &Commit, holds: &[String], _: Cleared) -> Result<Next> {
        self.halt()?;
        self.journal.step(Phase::Own, format!("merging {} into {}", head.short(), self.base));
        // A Ticket's commits must reach the Spec PR, and with them what they have on record.
        let (method, message) = match self.order.siblings() {
            None => (self.shift.settings.merge.method, None),
            Some(_) if self.facts.merge_commit_allowed => (MergeMethod::Merge, None),
            Some(_) => (MergeMethod::Squash, Some(holds::trailers(&self.recorded_holds()?))),
        };
        let still_cleared = |now: &Pull| {
            self.halt().and_then(|()| self.lease.confirm_with_origin())?;
            Ok(now.base == self.base
                && matches!(clearance(now, &self.standing(now, head, holds)?), Clearance::Merge(_)))
        };
        match self.shift.hub.merge(pull, head, method, message.as_deref(), still_cleared)? {
            Ok(true) => {
                self.pull.iter_mut().for_each(|pull| pull.state = State::Merged);
                Ok(Next::Done(Ending::Merged))
            }
            Ok(false) => Ok(Next::Again),
            Err(refusal) => {
                let now = self.shift.hub.pull(pull.number)?;
                let unchanged = still_cleared(&now)? && now.base_tip == pull.base_tip;
                self.observe_delivered(now)?;
                let attempt = (head.clone(), pull.base_tip.clone());
                if self.progress.refused.replace(attempt.clone()) == Some(attempt) && unchanged {
                    return Err(held(&format!("GitHub refuses it: {}", refusal.message))
                        .hint(format!("merge {} yourself, or see `merge.method`", pull.url)));
                }
                self.journal.say(format!("GitHub refused the merge ({}); looking again", refusal.message));
                interrupt::sleep(self.shift.settings.pace.poll.unwrap_or(2 * PAUSE)).map(|()| Next::Again)
            }
        }
    }

    /// Deletes the remote branch and closes the issue. The merge stands whatever happens here.
    pub(super) fn after_merge(&self, pull: &Pull) {
        // Ctrl-C may cut one try short, but the steps are finished all the same.
        let attempt = |step: &dyn Fn() -> Result<()>| {
            step().or_else(|failure| interrupt::check().map_or_else(|_| step(), |()| Err(failure)))
        };
        let tip = self.progress.pushed.as_ref().filter(|_| pull.branch_tip.as_ref() != Some(&pull.reported_head));
        if let Err(failure) =
            attempt(&|| self.shift.origin.delete_branch(&self.branch, tip.unwrap_or(&pull.reported_head)))
        {
            let branch = &self.branch;
            self.journal
                .warn(format!("could not delete origin/{branch} ({failure}); run `git push origin --delete {branch}`"));
        }
        if let Err(failure) = attempt(&|| self.close_issue(pull)) {
            self.journal
                .warn(format!("could not close the issue ({failure}); run `gh issue close {}`", self.subject.url));
        }
    }

    fn close_issue(&self, pull: &Pull) -> Result<()> {
        let hub = &self.shift.hub;
        let mut issue = hub.dossier(self.issue.number)?.issue;
        if issue.state == State::Open && self.facts.default_branch()? == self.base {
            // GitHub closes it by itself, a moment after the merge.
            std::thread::sleep(self.shift.settings.pace.poll.unwrap_or(2 * PAUSE));
            issue = hub.dossier(self.issue.number)?.issue;
        }
        if issue.state != State::Open {
            return Ok(());
        }
        let comment = closing_comment(pull);
        if !issue.comments.iter().any(|posted| posted.body.trim() == comment) {
            hub.comment(&issue, &comment)?;
        }
        hub.close(&issue)
    }
}

//! What a Run knows as it goes, and its first steps: the Lease and the Worktree.

use std::time::Instant;

use super::lease::{Lease, Work};
use super::receipt::Receipt;
use super::record::Record;
use super::round::Progress;
use super::worktree::Worktree;
use super::{Entry, Order, Plan, Shift, claim, ending, trust};
use crate::failure::{Failure, Kind, Result};
use crate::github::State;
use crate::github::issues::Issue;
use crate::github::pulls::Pull;
use crate::github::repository::Facts;
use crate::journal::{Event, Journal};
use crate::names::Branch;
use crate::os::interrupt;
use crate::session::Subject;

pub struct Run<'a> {
    pub shift: &'a Shift,
    pub order: Order<'a>,
    pub journal: Journal,
    pub issue: Issue,
    /// The issue as agents are told it.
    pub subject: Subject,
    pub branch: Branch,
    pub base: Branch,
    /// As last seen. From its opening on it is known by number.
    pub pull: Option<Pull>,
    pub receipt: Receipt,
    /// For a Spec PR: how its Tickets stand.
    pub checklist: Option<String>,
    pub(super) facts: Facts,
    pub(super) lease: Lease,
    pub(super) record: Record,
    pub(super) worktree: Worktree<'a>,
    pub(super) progress: Progress,
    pub(super) started: Instant,
}

impl<'a> Run<'a> {
    /// Takes the Lease. If this fails, nothing has been written.
    pub(super) fn begin(plan: Plan<'a>) -> Result<Self> {
        let Plan { shift, order, journal, seat, earlier, facts, mut issue, branch, base, pull } = plan;
        let (merge, confined, labels) = (order.merge, order.confined, claim::labels_of(&issue));
        let spec = order.siblings().map(|siblings| siblings.spec);
        let work = Work { branch: Some(branch.clone()), base: Some(base.clone()), spec, asked: order.asked(), labels };
        let lease = Lease::take(shift, seat, work)?;

        let mut record = earlier.unwrap_or_else(|| Record::new(shift, issue.number, &branch));
        let mut before =
            pull.iter().filter_map(|pull| Receipt::read(&pull.body)).map(|it| it.asked).chain([record.asked]);
        record.security_review_due |= order.security_review && !before.any(|asked| asked.security_review);
        (record.base, record.asked) = (Some(base.clone()), order.asked());
        let mut settle_in = || {
            if let Some(recheck) = order.recheck {
                issue = shift.hub.dossier(issue.number)?.issue;
                recheck(&issue)?;
            }
            let subject = trust::subject(&shift.hub, &issue)?;
            (record.ended, record.cut_short, record.parked) = (false, false, None);
            record.save()?;
            Ok((subject, Worktree::reserve(shift, &journal, &branch.0, Some(branch.clone()), confined)?))
        };
        let (subject, worktree) = match settle_in() {
            Ok(settled) => settled,
            Err(failure) => {
                ending::release(lease, &journal);
                return Err(failure);
            }
        };

        let title = issue.title.clone();
        journal.record(Event::RunStarted { title, branch: branch.clone(), base: base.clone(), merge, spec, confined });
        pull.iter().for_each(|pull| journal.record(Event::PullRequest { url: pull.url.clone() }));
        let receipt = Receipt::carried_over(pull.as_ref(), &order);
        let (progress, started) = (Progress::new(pull.as_ref(), &receipt), Instant::now());
        Ok(Self {
            shift,
            order,
            journal,
            issue,
            subject,
            branch,
            base,
            pull,
            receipt,
            checklist: None,
            facts,
            lease,
            record,
            worktree,
            progress,
            started,
        })
    }

    /// Makes the Worktree, or takes up the one that an earlier Run left.
    pub(super) fn prepare_worktree(&mut self) -> Result<()> {
        let git = self.shift.git();
        self.progress.pushed = git.on_origin(&self.branch)?;
        if self.worktree.exists() {
            self.journal.say("taking up the work that an earlier Run left there");
            self.worktree.git.clear_locks(Some(&self.branch))?;
            self.worktree.note_furniture()?;
            self.commit_leftovers("its process died")?;
            self.refuse_secrets()?;
        } else {
            let earlier = git.resolve(&self.branch.head_ref())?.or(self.progress.pushed.clone());
            self.worktree.check_out(&earlier.map_or_else(|| git.tip_on_origin(&self.base), Ok)?)?;
        }
        self.worktree.furnish()
    }

    /// False where the branch already has the work, and a session would be paid for nothing.
    pub(super) fn needs_building(&mut self) -> Result<bool> {
        let skips_a_session = self.record.built && self.order.entry == Entry::Session;
        if self.issue.sub_issues.open() > 0 || skips_a_session && !self.unanswered_feedback()?.is_empty() {
            self.record.built = false;
        } else if self.order.entry == Entry::RepairLoop && self.pull.is_some() && !self.record.built {
            // Whatever came after the last delivered head has been seen by no agent.
            self.record.reviewed_to = self.record.reviewed_to.take().or(self.receipt.own_head.clone());
            self.record.built = true;
        }
        Ok(!self.record.built)
    }

    pub(super) fn is_merged(&self) -> bool {
        self.pull.as_ref().is_some_and(|pull| pull.state == State::Merged && pull.base == self.base)
    }

    /// Fails once the Run should stop: at a signal, or without its Lease.
    pub fn halt(&self) -> Result<()> {
        halt(&self.lease)
    }

    /// Takes in a fresh view of the pull request, and fails if someone has taken it out of our hands.
    pub fn observe(&mut self, pull: Pull) -> Result<()> {
        if self.pull.is_none() {
            trust::check_author(&self.shift.hub, &pull)?;
            self.journal.record(Event::PullRequest { url: pull.url.clone() });
        }
        let pull = self.pull.insert(pull);
        if pull.base != self.base {
            return Err(Failure::failed(format!("PR targets {}, not {}", pull.base, self.base))
                .hint(format!("retarget {}, or run again to go on against {}", pull.url, pull.base)));
        }
        match pull.state {
            State::Open => Ok(()),
            State::Closed => Err(Failure::new(Kind::Stopped, format!("PR {} was closed", pull.url))),
            // The ending goes by the pull request's state, and so makes this a success.
            State::Merged => Err(Failure::new(Kind::Stopped, format!("PR {} was merged meanwhile", pull.url))),
        }
    }

    /// The pull request as it is now. One that an agent opened is found by its branch.
    pub fn current_pull(&self) -> Result<Option<Pull>> {
        if let Some(known) = &self.pull {
            return self.shift.hub.pull(known.number).map(Some);
        }
        let all = self.shift.hub.pulls_from(&self.branch)?;
        Ok(all.into_iter().max_by_key(|pull| (pull.state == State::Open, pull.number)))
    }
}

pub(super) fn halt(lease: &Lease) -> Result<()> {
    interrupt::check().and_then(|()| lease.check())
}

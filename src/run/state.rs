//! What a Run knows as it goes, and its first steps: the Lease and the Worktree.

use std::time::Instant;

use super::lease::{Lease, Work};
use super::receipt::Receipt;
use super::record::Record;
use super::round::Progress;
use super::worktree::Worktree;
use super::{Entry, Order, Plan, Role, Shift, claim, ending, trust};
use crate::failure::{Failure, Kind, Result};
use crate::github::State;
use crate::github::issues::Issue;
use crate::github::labels::IN_PROGRESS;
use crate::github::pulls::Pull;
use crate::github::repository::Facts;
use crate::journal::{Event, Journal};
use crate::names::Branch;
use crate::os::{self, interrupt};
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
        let Plan { shift, mut order, journal, seat, earlier, facts, mut issue, branch, base, pull } = plan;
        let (merge, confined, labels) = (order.merge, order.confined, claim::labels_of(&issue));
        let spec = order.siblings().map(|siblings| siblings.spec);
        let work = Work { branch: Some(branch.clone()), base: Some(base.clone()), spec, asked: order.asked(), labels };
        let claims = spec.is_none();
        let (_, lease) =
            os::both(|| claims.then(|| shift.hub.find_label(IN_PROGRESS)), || Lease::take(shift, seat, work));
        let lease = lease?;

        let mut record = earlier.unwrap_or_else(|| Record::new(shift, issue.number, &branch));
        let mut settle_in = || {
            if let Some(recheck) = order.recheck {
                issue = shift.hub.dossier(issue.number)?.issue;
                recheck(&issue)?;
            }
            let subject = trust::subject(&shift.hub, &issue)?;
            (record.ended, record.parked) = (false, None);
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
        // Unless a person asks for it anew, what was cut short goes on where it was.
        if !matches!(order.role, Role::Named) && order.attempts.is_empty() {
            order.entry = pull.as_ref().and_then(|pull| Receipt::read(&pull.body)?.resume).unwrap_or(order.entry);
        }
        let (mut progress, started) = (Progress::default(), Instant::now());
        let tested = receipt.tested.as_ref().filter(|_| pull.as_ref().is_some_and(|pull| !pull.is_draft));
        progress.never_draft = tested.map(|tested| tested.head.clone());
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
    pub(super) fn needs_building(&mut self) -> bool {
        if self.issue.sub_issues.open() > 0 {
            self.record.built = false;
            return true;
        }
        let resumed = self.order.entry == Entry::RepairLoop && self.pull.is_some();
        if resumed && !self.record.built {
            // Whatever came after the last delivered head has been seen by no agent.
            self.record.reviewed_to = self.record.reviewed_to.take().or(self.receipt.own_head.clone());
            self.record.built = true;
        }
        !self.record.built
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
        match &self.pull {
            Some(known) => self.shift.hub.pull(known.number).map(Some),
            None => Ok(self
                .shift
                .hub
                .pulls_from(&self.branch)?
                .into_iter()
                .max_by_key(|p| (p.state == State::Open, p.number))),
        }
    }
}

pub(super) fn halt(lease: &Lease) -> Result<()> {
    interrupt::check().and_then(|()| lease.check())
}

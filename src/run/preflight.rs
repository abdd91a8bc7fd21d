//! Decides whether a Run makes sense and on which branches, without writing anything.

use super::branch::Branches;
use super::lease::{Seat, Terms};
use super::merge::closing_comment;
use super::receipt::Receipt;
use super::record::Record;
use super::security::finding_behind;
use super::{Order, Role, Shift, trust};
use crate::failure::{Failure, Kind, Result};
use crate::git::Launch;
use crate::github::State;
use crate::github::issues::{Dossier, Issue, Parent};
use crate::github::pulls::Pull;
use crate::github::repository::Facts;
use crate::journal::Journal;
use crate::names::Branch;
use crate::os::{self, interrupt};

/// Proof that pre-flight passed, and what it found.
pub struct Plan<'a> {
    pub(super) shift: &'a Shift,
    pub(super) order: Order<'a>,
    pub(super) journal: Journal,
    pub(super) seat: Seat,
    /// What an earlier Run on this branch left in this clone.
    pub(super) earlier: Option<Record>,
    pub(super) facts: Facts,
    pub issue: Issue,
    pub(super) branch: Branch,
    pub(super) base: Branch,
    pub(super) pull: Option<Pull>,
}

pub fn preflight<'a>(shift: &'a Shift, mut order: Order<'a>) -> Result<Plan<'a>> {
    let (git, number) = (shift.git(), order.issue);
    let journal = shift.journal.about(number);
    let journal = if matches!(order.role, Role::Named | Role::Picked) { journal } else { journal.numbered() };
    let seat = Seat::take(shift, &number.0.to_string())?;
    let asked_base = order.base.clone().map_or_else(|| git.current_branch(), |base| Ok(Some(base)))?;

    let first = Branch::of_issue(number, 1);
    let wanted: Vec<_> = asked_base.iter().chain([&first]).collect();
    let fetch = || shift.origin.fetch(&wanted, &[&seat.ref_name()]);
    // The local questions are asked now so that their answers are at hand when their turn comes.
    let warm_up = || (shift.check_harness(), shift.hub.secrets());
    let ((dossier, fetched), _) = os::both(|| os::both(|| shift.hub.dossier(number), fetch), warm_up);
    let Dossier { facts, issue, pulls } = dossier?;
    shift.check_name(&facts)?;
    if issue.state != State::Open && fetched.is_err() {
        return Err(closed(&issue));
    }
    fetched?;

    let branches = Branches::gather(&shift.hub, number, git.origin_branches(&first.0)?, pulls)?;
    let earlier = Record::read(shift, number)?;
    let dead_lease = seat.vacancy(shift).ok().flatten();
    let unfinished =
        branches.merged().filter(|pull| is_unfinished(pull, &issue, &order, earlier.as_ref(), dead_lease.as_ref()));
    let (branch, pull) = match unfinished {
        Some(merged) => (merged.branch.clone(), Some(merged.clone())),
        None if issue.state != State::Open => return Err(closed(&issue)),
        None => branches.select(),
    };
    pull.iter().try_for_each(|pull| trust::check_author(&shift.hub, pull))?;
    let earlier = earlier.and_then(|earlier| earlier.for_branch(&branch, &journal));
    let earlier_base =
        take_up(shift, &mut order, earlier.as_ref(), pull.as_ref()).filter(|it| Some(it) != asked_base.as_ref());
    earlier_base.iter().try_for_each(|base| shift.origin.fetch(&[base], &[]))?;
    let base = choose_base(shift, &journal, &order, earlier_base.or(asked_base), pull.as_ref())?;
    order.confidential = finding_behind(&shift.hub, &issue)?;
    order.confined |= order.confidential.is_some();
    let plan = Plan { shift, order, journal, seat, earlier, facts, issue, branch, base, pull };
    if unfinished.is_none() {
        plan.check()?;
    }
    interrupt::check()?;
    Ok(plan)
}

fn closed(issue: &Issue) -> Failure {
    Failure::refused(format!("issue {} is closed", issue.number)).hint("reopen it if there is still work to do")
}

/// Whether the Run that merged this pull request died before its last steps.
fn is_unfinished(
    pull: &Pull,
    issue: &Issue,
    order: &Order<'_>,
    record: Option<&Record>,
    lease: Option<&Terms>,
) -> bool {
    let never_closed =
        || !issue.was_reopened() && !issue.comments.iter().any(|comment| comment.body.trim() == closing_comment(pull));
    record.is_some_and(|record| record.branch == pull.branch && !record.ended)
        || lease.is_some_and(|lease| lease.work.branch.as_ref() == Some(&pull.branch))
        || order.siblings().is_some() && order.base.as_ref() == Some(&pull.base) && never_closed()
}

/// Unless a person asks anew, what was cut short goes on where it was, and as it was asked for. Returns its base.
fn take_up(shift: &Shift, order: &mut Order<'_>, record: Option<&Record>, pull: Option<&Pull>) -> Option<Branch> {
    if matches!(order.role, Role::Named) || !order.attempts.is_empty() {
        return None;
    }
    let receipt = pull.and_then(|pull| Receipt::read(&pull.body)).filter(|receipt| receipt.resume.is_some());
    let record = record.filter(|record| record.cut_short && matches!(order.role, Role::Picked));
    order.entry = receipt.as_ref().and_then(|receipt| receipt.resume).unwrap_or(order.entry);
    for asked in receipt.map(|receipt| receipt.asked).into_iter().chain(record.map(|record| record.asked)) {
        order.also(asked, &shift.settings);
    }
    record?.base.clone()
}

fn choose_base(
    shift: &Shift,
    journal: &Journal,
    order: &Order<'_>,
    asked: Option<Branch>,
    pull: Option<&Pull>,
) -> Result<Branch> {
    match (pull, asked) {
        (Some(pull), Some(asked)) if pull.base == asked => Ok(asked),
        (Some(pull), Some(asked)) if matches!(order.role, Role::Ticket(_) | Role::BaseFix) => {
            Err(Failure::refused(format!("PR targets {}, not {asked}", pull.base))
                .hint(format!("retarget or close {}", pull.url)))
        }
        (Some(pull), asked) => {
            let instead = asked.map(|asked| format!(", not {asked}")).unwrap_or_default();
            journal.say(format!("note: the Base branch is {}{instead}, because {} targets it", pull.base, pull.url));
            shift.origin.fetch(&[&pull.base], &[])?;
            Ok(pull.base.clone())
        }
        (None, Some(asked)) => Ok(asked),
        (None, None) => Err(Failure::refused("HEAD is detached, so there is no Base branch")
            .hint("check out the branch to build on, or name it with `--base`")),
    }
}

impl Plan<'_> {
    fn check(&self) -> Result<()> {
        self.check_base()?;
        self.check_own_branch()?;
        self.shift.check_ready(&self.facts)?;
        if self.order.confined {
            os::sandbox::available()?;
        }
        self.seat.vacancy(self.shift)?;
        let receipt = self.pull.as_ref().and_then(|pull| Receipt::read(&pull.body));
        let is_new = |key: &String| receipt.as_ref().is_some_and(|receipt| !receipt.attempted.contains(key));
        if !self.order.attempts.is_empty() && !self.order.attempts.iter().any(is_new) {
            return Err(Failure::new(Kind::Taken, format!("another command has seen to {}", self.issue.number)));
        }
        if self.order.merge && self.order.siblings().is_none() {
            self.warn_of_rules()?;
        }
        Ok(())
    }

    fn check_base(&self) -> Result<()> {
        let base = &self.base;
        if *base == self.branch {
            return Err(Failure::refused(format!(
                "{base} is this issue's own branch, so it cannot be the Base branch"
            ))
            .hint("check out the branch to build on, or name it with `--base`"));
        }
        self.shift.check_on_origin(base)?;
        // Only a person's own command could be meant to build on what they have here, or be a slip.
        if matches!(self.order.role, Role::Named) {
            self.shift.check_not_ahead(base)?;
            self.check_not_a_ticket()?;
        }
        Ok(())
    }

    /// A Ticket's branch holds what has landed on its Spec's, which must not get out past the Spec PR.
    fn check_not_a_ticket(&self) -> Result<()> {
        let git = self.shift.git();
        let spec = self.issue.parent.filter(|_| self.pull.is_none() && self.order.base.is_none());
        let Some((Parent { number: spec }, tip)) = spec.zip(git.on_origin(&self.branch)?) else { return Ok(()) };
        let first = Branch::of_issue(spec, 1);
        self.shift.origin.fetch(&[&first], &[])?;
        let own = git.commits_beyond(&tip, &[], &self.base)?;
        for branch in git.origin_branches(&first.0)?.iter().filter(|it| it.issue().is_some_and(|(of, _)| of == spec)) {
            if git.commits_beyond(&git.tip_on_origin(branch)?, &[], &self.base)?.iter().any(|it| own.contains(it)) {
                let cause =
                    format!("{} is a Ticket, and {} holds unfinished work of its Spec", self.issue.number, self.branch);
                return Err(Failure::refused(cause).hint(format!("run the Spec with `thirdshift {}`", spec.0)));
            }
        }
        Ok(())
    }

    /// Whatever no earlier Run recorded as its own is somebody's work, and is left alone.
    fn check_own_branch(&self) -> Result<()> {
        let (launch, branch) = (&self.shift.origin.launch, &self.branch);
        let path = self.shift.beside(&branch.0);
        let ours = self.earlier.as_ref().is_some_and(|earlier| earlier.parked.is_none());
        let local = launch.git.resolve(&branch.head_ref())?;
        if !ours && local.is_some() && local != launch.git.on_origin(branch)? {
            return Err(Failure::refused(format!("the local branch {branch} differs from origin's"))
                .hint(format!("push it with `git push origin {branch}`, or rename or delete it")));
        }
        let recorded = |other: &std::path::PathBuf| ours && other.file_name() == path.file_name();
        if let Some(other) = launch.checkout_of(branch)?.filter(|other| !recorded(other)) {
            return Err(Failure::refused(format!("{branch} is checked out in {}", other.display()))
                .hint("switch that checkout to another branch"));
        }
        let another_clones =
            || path.join(".git").exists() && Launch::find(&path).is_ok_and(|it| it.common != launch.common);
        if path.symlink_metadata().is_ok() && (!ours || another_clones()) {
            return Err(Failure::refused(format!("{} is in the way of the Worktree", path.display())).hint("move it"));
        }
        Ok(())
    }

    fn warn_of_rules(&self) -> Result<()> {
        for obstacle in self.shift.merge_obstacles(&self.facts, &self.base)? {
            self.journal.warn(format!("{} {obstacle}, so the merge is likely to be held", self.base));
        }
        Ok(())
    }

    /// Confines the Run, whatever was asked. The sandbox is known to be available.
    pub fn confine(&mut self) {
        self.order.confined = true;
    }

    /// For `--dry-run`.
    pub fn describe(&self) -> Result<Vec<String>> {
        let start = match (&self.pull, self.shift.git().on_origin(&self.branch)?) {
            (Some(pull), _) => format!("continuing {}", pull.url),
            (None, Some(_)) => "continuing its commits".into(),
            (None, None) if self.earlier.is_some() => "taking up the work kept in this clone".into(),
            (None, None) => "new".into(),
        };
        Ok(vec![
            format!("issue: {} {}", self.issue.number, self.issue.title),
            format!("branch: {} ({start})", self.branch),
            format!("base: {}", self.base),
            format!("harness: {}", self.shift.settings.harness.name.as_str()),
            format!("ends: {}", if self.order.merge { "merged" } else { "ready for review" }),
        ])
    }
}

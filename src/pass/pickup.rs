//! The Pickup run: sweep, then take the one most pressing piece of work.

use super::follow_up::{FollowUp, follow_ups};
use super::{Pass, ready, sweep};
use crate::failure::{Failure, Kind, Result};
use crate::github::State;
use crate::github::issues::{Dossier, Issue};
use crate::github::labels::{BASE_FIX, FAILED};
use crate::outcome::{Ending, Outcome};
use crate::run::worktree::Worktree;
use crate::run::{self, Order, Role, trust};
use crate::{os, spec, text};

/// A skip says why for this many of the issues that are labelled ready and are not.
const NAMED: usize = 5;

pub fn pickup(pass: &Pass<'_>) -> Result<Outcome> {
    let Pass { shift, board, .. } = pass;
    let claims = sweep::sweep(pass)?;
    if !pass.dry_run {
        Worktree::sweep_dead(shift);
    }
    let usage_hold = shift.agent.usage_hold();
    let mut search = Search { pass, left: Vec::new(), refusal: None };

    if usage_hold.is_none() {
        for follow_up in follow_ups(pass)? {
            if let Some(outcome) = search.follow(follow_up)? {
                return Ok(outcome);
            }
        }
    }

    let mut labelled: Vec<_> = board.ready.iter().filter(|issue| !board.is_leased(issue.number)).collect();
    labelled.sort_by_key(|issue| issue.number);
    let (full, mut held_back) = (limit_reached(pass, claims), None);
    for issue in labelled {
        // A retry is no new issue: it adds no Claim, and takes a failure away.
        let limit = usage_hold.as_ref().or(full.as_ref().filter(|_| !issue.labels.has(FAILED)));
        if limit.is_some() && held_back.is_some() {
            continue;
        }
        if let Some(why) = ready::objection(shift, issue)? {
            search.left.extend((search.left.len() < NAMED).then(|| format!("{} is left: {why}", issue.number)));
            continue;
        }
        held_back = held_back.or(limit.cloned());
        if limit.is_none()
            && let Some(outcome) = search.start(issue)?
        {
            return Ok(outcome);
        }
    }

    if let Some(refusal) = search.refusal {
        return Err(refusal);
    }
    let holds_back = held_back.is_some();
    let reasons = [held_back.or(usage_hold).unwrap_or_else(|| "nothing to do".into())].into_iter().chain(search.left);
    Ok(Ending::Skipped { reason: reasons.collect::<Vec<_>>().join("; "), holds_back }.into())
}

fn limit_reached(pass: &Pass<'_>, claims: usize) -> Option<String> {
    let limits = &pass.shift.settings.pickup;
    if claims >= limits.claim_limit {
        Some(format!(
            "the limit of {} is reached (`pickup.claim_limit`)",
            text::count(limits.claim_limit, "open Claim")
        ))
    } else if pass.board.failed >= limits.failure_limit {
        let failed = text::count(limits.failure_limit, "open issue");
        Some(format!("the limit of {failed} labelled {FAILED} is reached (`pickup.failure_limit`)"))
    } else {
        None
    }
}

/// Goes through candidates until one can be run. One that cannot must not keep the others waiting.
struct Search<'p> {
    pass: &'p Pass<'p>,
    /// Why candidates were passed over.
    left: Vec<String>,
    /// The first pre-flight refusal, which is the Pass's failure if nothing else can be run.
    refusal: Option<Failure>,
}

impl Search<'_> {
    fn follow(&mut self, follow_up: FollowUp<'_>) -> Result<Option<Outcome>> {
        let (shift, FollowUp { order, why, crashed }) = (self.pass.shift, follow_up);
        let Dossier { issue, pulls, .. } = shift.hub.dossier(order.issue)?;
        let newest = pulls.iter().filter(|pull| Some(&pull.branch) == crashed.as_ref()).max_by_key(|pull| pull.number);
        let turned_down = newest.is_some_and(|pull| pull.state == State::Closed);
        let may_go_on = |issue: &Issue| {
            let objection = match issue.labels.for_people() {
                Some(label) => format!("it is labelled {label}"),
                None if trust::is_unchanged_since_claim(&shift.hub, issue)? => return Ok(()),
                None => "someone without write access has changed it".into(),
            };
            Err(Failure::new(Kind::Taken, format!("{} is left: {objection}", issue.number)))
        };
        let dropped = issue.state != State::Open || may_go_on(&issue).is_err();
        let order = Order { recheck: Some(&may_go_on), ..order };
        let outcome = if turned_down { None } else { self.attempt(&issue, order, why)? };
        if outcome.is_none() && crashed.is_some() && (dropped || turned_down) && !self.pass.dry_run {
            if issue.state == State::Open && !turned_down && issue.labels.for_people().is_none() {
                shift.hub.relabel(issue.number, &[FAILED], &[])?;
            }
            run::abandon(shift, issue.number);
        }
        Ok(outcome)
    }

    fn start(&mut self, issue: &Issue) -> Result<Option<Outcome>> {
        let shift = self.pass.shift;
        let mut order = Order::new(&shift.settings, issue.number, Some(self.pass.base.clone()), Role::Picked);
        if issue.labels.has(BASE_FIX) && shift.hub.trusts(issue.author.as_ref())? {
            order.base = shift.hub.dossier(issue.number)?.issue.key().and_then(run::branch_to_mend).or(order.base);
        }
        let still_ready = |now: &Issue| match ready::objection(shift, now)? {
            Some(why) => Err(Failure::new(Kind::Taken, format!("{} is left: {why}", now.number))),
            None => Ok(()),
        };
        self.attempt(issue, Order { recheck: Some(&still_ready), ..order }, "it is the lowest Ready issue")
    }

    /// The outcome of the issue's Run, or `None` if that never began.
    fn attempt(&mut self, issue: &Issue, mut order: Order<'_>, why: &str) -> Result<Option<Outcome>> {
        let Pass { shift, board, dry_run, .. } = self.pass;
        let number = issue.number;
        if !shift.hub.trusts(issue.author.as_ref())? {
            order.confined = true;
            if let Err(missing) = os::sandbox::available() {
                self.left.push(format!(
                    "{number} is left: its author has no write access, so it needs the sandbox, and {missing}"
                ));
                return Ok(None);
            }
        }
        shift.check_ready(&board.facts)?;
        shift.journal.say(format!("taking {number}: {why}"));
        let outcome = spec::work_on(shift, order, *dry_run).unwrap_or_else(Outcome::from);
        match outcome.failure().filter(|_| outcome.issue.is_none()) {
            Some(failure) if failure.kind == Kind::Taken || issue.state != State::Open => {
                self.left.push(failure.to_string())
            }
            Some(failure) if failure.kind == Kind::Refused => {
                shift.journal.warn(format!("{number} is left: {failure}"));
                self.refusal
                    .get_or_insert(Failure { cause: format!("{number} cannot be run: {failure}"), ..failure.clone() });
            }
            _ => return Ok(Some(outcome)),
        }
        Ok(None)
    }
}

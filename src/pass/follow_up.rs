//! Work that thirdshift has begun and that needs it again: crashed Runs and delivered pull requests.

use super::Pass;
use crate::failure::Result;
use crate::github::State;
use crate::github::board::Glance;
use crate::github::labels::{FAILED, Labels};
use crate::github::pulls::Mergeability;
use crate::names::{Branch, Number};
use crate::run::lease::Terms;
use crate::run::receipt::Receipt;
use crate::run::{self, Asked, Entry, Order, Role, feedback, trust};

/// How often a Run that keeps dying is taken up again.
const RECOVERIES: u32 = 2;

pub struct FollowUp<'a> {
    pub order: Order<'a>,
    pub why: &'static str,
    /// The branch of a Run that died. Its Lease is to be cleared if it cannot go on.
    pub crashed: Option<Branch>,
}

/// In the order in which they are taken.
pub fn follow_ups<'a>(pass: &Pass<'_>) -> Result<Vec<FollowUp<'a>>> {
    let (hub, mut answers, mut repairs) = (&pass.shift.hub, Vec::new(), Vec::new());
    let mut delivered: Vec<_> = delivered(pass).collect();
    delivered.sort_by_key(|(issue, ..)| *issue);
    for (issue, labels, pull, receipt) in delivered {
        let order = as_before(pass, issue, Some(pull.base.clone()), receipt.asked);
        let follow_up =
            |why, entry, attempts| FollowUp { order: Order { entry, attempts, ..order.clone() }, why, crashed: None };
        let untried = |key: &String| !receipt.attempted.contains(key);
        let standing = !pull.is_draft && !labels.has(FAILED);
        let conflict =
            (standing && pull.mergeable == Mergeability::Conflicting).then(|| format!("conflict {}", pull.head));
        let feedback = new_feedback(pass, pull, &receipt)?;
        let (list, found) = if !feedback.is_empty() {
            (&mut answers, follow_up("it has new review feedback", Entry::Session, feedback))
        } else if let Some(entry) = receipt.resume {
            (&mut repairs, follow_up("its last Run was cut short", entry, Vec::new()))
        } else if let Some(key) = conflict.filter(untried) {
            (&mut repairs, follow_up("its pull request conflicts", Entry::RepairLoop, vec![key]))
        } else if standing && let Some(key) = approval(pass, pull, &receipt)?.filter(untried) {
            (&mut repairs, follow_up("its held merge has been approved", Entry::RepairLoop, vec![key]))
        } else {
            continue;
        };
        if trust::may_open_pulls(hub, pull.author.as_ref())? {
            list.push(found);
        }
    }
    Ok(crashed(pass)?.into_iter().chain(answers).chain(repairs).collect())
}

/// A follow-up merges only if the earlier Run would have, and is at least as careful as that was.
fn as_before<'a>(pass: &Pass<'_>, issue: Number, base: Option<Branch>, asked: Asked) -> Order<'a> {
    let mut order = Order { merge: false, ..Order::new(&pass.shift.settings, issue, base, Role::Picked) };
    order.also(asked, &pass.shift.settings);
    order
}

fn crashed<'a>(pass: &Pass<'_>) -> Result<Vec<FollowUp<'a>>> {
    let (shift, mut found) = (pass.shift, Vec::new());
    let leases = pass.board.leases.iter().filter_map(|it| Number::parse(&it.name).zip(Terms::parse(it.message())));
    let leases: Vec<_> = leases.collect();
    for (issue, terms) in &leases {
        let awaits_its_spec = terms.work.spec.is_some_and(|spec| pass.board.is_leased(spec));
        // A dead machine's Tickets may have renewed their Leases later than their Spec did.
        let mut involved = leases.iter().filter(|(other, terms)| other == issue || terms.work.spec == Some(*issue));
        let is_dead = |all, (number, terms): &(Number, Terms)| Ok(all && terms.is_dead(shift, &number.0.to_string())?);
        if awaits_its_spec || !involved.try_fold::<_, _, Result<_>>(true, is_dead)? {
            continue;
        }
        let resumable = terms.work.spec.is_none() && !terms.was_given_up(shift, &issue.0.to_string());
        if resumable && terms.crashes < RECOVERIES {
            let order = as_before(pass, *issue, terms.work.base.clone(), terms.work.asked);
            found.push(FollowUp { order, why: "its last Run died", crashed: terms.work.branch.clone() });
        } else if !pass.dry_run {
            if resumable {
                let times = terms.crashes + 1;
                shift.journal.warn(format!("{issue} is left for a person: its Run has died {times} times"));
                shift.hub.relabel(*issue, &[FAILED], &[])?;
            }
            run::abandon(shift, *issue);
        }
    }
    Ok(found)
}

/// The open pull requests that have a Receipt, for claimed issues which nobody holds.
fn delivered<'p>(pass: &'p Pass<'_>) -> impl Iterator<Item = (Number, &'p Labels, &'p Glance, Receipt)> {
    let board = &pass.board;
    board.branches.iter().filter_map(|branch| {
        let (issue, _) = branch.name.issue()?;
        let claimed = board.claimed.iter().find(|claimed| claimed.number == issue)?;
        let pull = branch.pulls.last().filter(|pull| pull.state == State::Open)?;
        let free = claimed.labels.for_people().is_none() && !board.is_leased(issue);
        free.then_some((issue, &claimed.labels, pull, Receipt::read(&pull.body)?))
    })
}

fn new_feedback(pass: &Pass<'_>, pull: &Glance, receipt: &Receipt) -> Result<Vec<String>> {
    if !feedback::may_be_new(pull, receipt) {
        return Ok(Vec::new());
    }
    let open = feedback::open(&pass.shift.hub, pull.number, &receipt.answered)?;
    Ok(open.into_iter().map(|item| item.key).filter(|key| !receipt.attempted.contains(key)).collect())
}

/// The newest trusted approval, if a merge is held.
fn approval(pass: &Pass<'_>, pull: &Glance, receipt: &Receipt) -> Result<Option<String>> {
    for review in pull.reviews.iter().rev().filter(|review| review.state == "APPROVED" && receipt.held) {
        if receipt.attempted.contains(&review.id) || pass.shift.hub.trusts(review.author.as_ref())? {
            return Ok(Some(review.id.clone()));
        }
    }
    Ok(None)
}

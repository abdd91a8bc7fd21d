//! Work that thirdshift has begun and that needs it again: crashed Runs and delivered pull requests.

use super::Pass;
use crate::failure::Result;
use crate::github::State;
use crate::github::board::Glance;
use crate::github::labels::{FAILED, Labels};
use crate::github::pulls::Mergeability;
use crate::names::Number;
use crate::run::lease::Terms;
use crate::run::receipt::Receipt;
use crate::run::{self, Entry, Order, Role, feedback};

/// How often a Run that keeps dying is taken up again.
const RECOVERIES: u32 = 2;

pub struct FollowUp<'a> {
    pub order: Order<'a>,
    pub why: &'static str,
    /// A dead Lease is to be cleared if the Run cannot go on.
    pub crashed: bool,
}

/// In the order in which they are taken.
pub fn follow_ups<'a>(pass: &Pass<'_>) -> Result<Vec<FollowUp<'a>>> {
    let (mut answers, mut repairs) = (Vec::new(), Vec::new());
    let mut delivered: Vec<_> = delivered(pass).collect();
    delivered.sort_by_key(|(issue, ..)| *issue);
    for (issue, labels, pull, receipt) in delivered {
        let order = Order::new(&pass.shift.settings, issue, Some(pull.base.clone()), Role::Picked);
        let order = Order { merge: receipt.merge, confined: order.confined || receipt.confined, ..order };
        let follow_up =
            |why, entry, attempt| FollowUp { order: Order { entry, attempt, ..order.clone() }, why, crashed: false };
        let untried = |key: &String| !receipt.attempted.contains(key);
        let standing = !pull.is_draft && !labels.has(FAILED);
        let conflict =
            (standing && pull.mergeable == Mergeability::Conflicting).then(|| format!("conflict {}", pull.head));
        let approvals = pull
            .reviews
            .iter()
            .filter(|review| review.state == "APPROVED" && standing && receipt.merge && receipt.held);
        if let Some(key) = new_feedback(pass, pull, &receipt)? {
            answers.push(follow_up("it has new review feedback", Entry::Session, Some(key)));
        } else if let Some(entry) = receipt.resume {
            repairs.push(follow_up("its last Run was cut short", entry, None));
        } else if let Some(key) = conflict.filter(untried) {
            repairs.push(follow_up("its pull request conflicts", Entry::RepairLoop, Some(key)));
        } else if let Some(key) = approvals.map(|review| review.id.clone()).next_back().filter(untried) {
            repairs.push(follow_up("its held merge has been approved", Entry::RepairLoop, Some(key)));
        }
    }
    Ok(crashed(pass)?.into_iter().chain(answers).chain(repairs).collect())
}

fn crashed<'a>(pass: &Pass<'_>) -> Result<Vec<FollowUp<'a>>> {
    let (shift, mut found) = (pass.shift, Vec::new());
    for lease in &pass.board.leases {
        let Some((issue, terms)) = Number::parse(&lease.name).zip(Terms::parse(lease.message())) else { continue };
        let awaits_its_spec = terms.work.spec.is_some_and(|spec| pass.board.is_leased(spec));
        if awaits_its_spec || !terms.is_dead(shift, &lease.name)? {
            continue;
        }
        if terms.work.spec.is_none() && terms.crashes < RECOVERIES {
            let order = Order::new(&shift.settings, issue, terms.work.base, Role::Picked);
            let order = Order { merge: terms.work.merge, confined: order.confined || terms.work.confined, ..order };
            found.push(FollowUp { order, why: "its last Run died", crashed: true });
        } else if !pass.dry_run {
            if terms.work.spec.is_none() {
                shift
                    .journal
                    .warn(format!("{issue} is left for a person: its Run has died {} times", terms.crashes + 1));
                shift.hub.relabel(issue, &[FAILED], &[])?;
            }
            run::abandon(shift, issue)?;
        }
    }
    Ok(found)
}

/// The open pull requests that thirdshift delivered for claimed issues which nobody holds.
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

fn new_feedback(pass: &Pass<'_>, pull: &Glance, receipt: &Receipt) -> Result<Option<String>> {
    if !feedback::may_be_new(pull, receipt) {
        return Ok(None);
    }
    let open = feedback::open(&pass.shift.hub, pull.number, &receipt.answered)?;
    Ok(open.into_iter().map(|item| item.key).find(|key| !receipt.attempted.contains(key)))
}

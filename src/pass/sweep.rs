//! Takes the Claim off issues that nobody is working on any more.

use super::Pass;
use crate::failure::Result;
use crate::github::State;
use crate::github::board::{Board, Claimed};
use crate::github::labels::IN_PROGRESS;
use crate::os;

/// Sweeps, and returns how many open issues still have a Claim.
pub fn sweep(pass: &Pass<'_>) -> Result<usize> {
    let Pass { shift, board, .. } = pass;
    let dropped: Vec<_> = board.claimed.iter().filter(|issue| was_turned_down(board, issue)).collect();
    let swept: Vec<_> = board.finished.iter().chain(dropped.iter().copied()).filter(|_| !pass.dry_run).collect();
    let unclaim = |issue: &&Claimed| {
        shift.hub.relabel(issue.number, &[], &[IN_PROGRESS])?;
        shift.journal.say(format!("took the Claim off {}", issue.number));
        Ok(())
    };
    os::each(&swept, unclaim).into_iter().collect::<Result<()>>()?;
    Ok(board.claimed.len() - dropped.len())
}

/// Whether it has no Lease, and the pull request of its highest branch was closed unmerged.
fn was_turned_down(board: &Board, issue: &Claimed) -> bool {
    let closers = issue.closers.iter().filter(|pull| !pull.is_cross_repository);
    let by_reference = closers.map(|pull| (&pull.head_ref_name, Some(pull.state)));
    let by_branch = board.branches.iter().map(|branch| (&branch.name, branch.pulls.last().map(|pull| pull.state)));
    let ours = by_reference.chain(by_branch).filter_map(|(branch, state)| Some((branch.issue()?, state)));
    let highest =
        ours.filter(|((number, _), _)| *number == issue.number).max_by_key(|((_, k), state)| (*k, state.is_some()));
    !board.is_leased(issue.number) && highest.is_some_and(|(_, state)| state == Some(State::Closed))
}

//! What a green head may do next: a pure function of the pull request and the Run's standing.

use crate::github::State;
use crate::github::pulls::{MergeState, Mergeability, Pull};
use crate::names::Commit;

pub struct Standing<'a> {
    pub head: &'a Commit,
    pub merge: bool,
    pub ticket: bool,
    /// Origin's Issue branch, or its Base branch, has a commit that the head lacks.
    pub branch_moved: bool,
    pub base_moved: bool,
    pub out_of_moves: bool,
    /// What in the diff holds a merge.
    pub holds: &'a [String],
}

#[derive(Debug, PartialEq, Eq)]
pub enum Clearance {
    /// Another round, at no cost.
    Again,
    /// Another round, for an upstream move.
    Move,
    /// GitHub has not made up its mind about this head.
    Undecided,
    /// A rule stands in the way, unless GitHub has yet to notice that the checks are done.
    Blocked,
    Ready,
    Held(String),
    Merge(Cleared),
}

/// Proof that nothing stands against the Self-merge. Only [`clearance`] makes one.
#[derive(Debug, PartialEq, Eq)]
pub struct Cleared(());

pub fn clearance(pull: &Pull, standing: &Standing<'_>) -> Clearance {
    let Standing { head, merge, ticket, branch_moved, base_moved, out_of_moves, holds } = *standing;
    let outdated = base_moved && !ticket;
    if pull.state != State::Open || pull.is_draft || branch_moved {
        return Clearance::Again;
    }
    if outdated && !out_of_moves {
        return Clearance::Move;
    }
    match pull.mergeable {
        _ if pull.reported_head != *head || pull.branch_tip.as_ref() != Some(head) => return Clearance::Undecided,
        Mergeability::Conflicting if outdated => return Clearance::Move,
        Mergeability::Conflicting if base_moved => return Clearance::Again,
        // A head that holds the Base branch's tip cannot conflict with it, so that answer is stale.
        Mergeability::Conflicting | Mergeability::Unknown => return Clearance::Undecided,
        Mergeability::Clean if !merge => return Clearance::Ready,
        Mergeability::Clean => {}
    }
    let obstacles = [
        (pull.changes_requested(), "a review requests changes".to_owned()),
        (pull.review_required(), format!("{} requires a review", pull.base)),
        (pull.is_merge_queue_enabled, format!("{} has a merge queue", pull.base)),
        (outdated, format!("{} kept moving, and no upstream moves are left", pull.base)),
    ];
    let obstacles = obstacles.into_iter().filter(|(present, _)| *present).map(|(_, obstacle)| obstacle);
    let reasons: Vec<_> = holds.iter().cloned().chain(obstacles).collect();
    match pull.merge_state {
        _ if !reasons.is_empty() => Clearance::Held(reasons.join("; ")),
        MergeState::Permitted => Clearance::Merge(Cleared(())),
        MergeState::Behind if base_moved => Clearance::Move,
        MergeState::Behind | MergeState::Unknown => Clearance::Undecided,
        MergeState::Blocked => Clearance::Blocked,
    }
}

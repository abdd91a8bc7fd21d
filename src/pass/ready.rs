//! What makes an issue a Ready issue.

use chrono::Utc;

use crate::failure::Result;
use crate::github::State;
use crate::github::issues::Issue;
use crate::github::labels::{FAILED, IN_PROGRESS, READY};
use crate::run::{Shift, trust};
use crate::text;

pub fn is_ready(shift: &Shift, issue: &Issue) -> Result<bool> {
    Ok(objection(shift, issue)?.is_none())
}

/// Why the issue is not ready, in words that stay the same while the reason does.
pub fn objection(shift: &Shift, issue: &Issue) -> Result<Option<String>> {
    let (labels, settle) = (&issue.labels, shift.settings.pickup.settle);
    // The label's time is by GitHub's clock, which may be ahead of ours.
    let settled =
        trust::labelled_ready(issue).is_some_and(|at| (Utc::now() - at).to_std().unwrap_or_default() >= settle);
    Ok(Some(match labels.for_people() {
        _ if issue.state != State::Open || !labels.has(READY) => "it is no longer ready".into(),
        Some(label) => format!("it is labelled {label}"),
        None if issue.parent.is_some() => "it is a Ticket".into(),
        None if issue.open_blockers > 0 => "it is blocked".into(),
        None if labels.has(IN_PROGRESS) && !labels.has(FAILED) => format!("it is labelled {IN_PROGRESS}"),
        None if !settled => format!("it was labelled less than {} ago (`pickup.settle`)", text::duration(settle)),
        None if !trust::is_vouched_for(&shift.hub, issue)? => {
            "nobody with write access has labelled it ready as it now stands".into()
        }
        None => return Ok(None),
    }))
}

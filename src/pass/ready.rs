//! What makes an issue a Ready issue.

use chrono::Utc;

use crate::failure::Result;
use crate::github::State;
use crate::github::issues::Issue;
use crate::github::labels::{FAILED, IN_PROGRESS, READY};
use crate::run::{Shift, trust};

pub fn is_ready(shift: &Shift, issue: &Issue) -> Result<bool> {
    Ok(is_labelled_so(shift, issue) && trust::is_vouched_for(&shift.hub, issue)?)
}

/// All that makes it ready but who labelled it and who has edited it.
pub fn is_labelled_so(shift: &Shift, issue: &Issue) -> bool {
    let labels = &issue.labels;
    let settled = trust::labelled_ready(issue).is_some_and(|at| {
        // The label's time is by GitHub's clock, which may be ahead of ours.
        (Utc::now() - at).to_std().unwrap_or_default() >= shift.settings.pickup.settle
    });
    issue.state == State::Open
        && labels.has(READY)
        && settled
        && labels.for_people().is_none()
        && issue.parent.is_none()
        && issue.open_blockers == 0
        && (!labels.has(IN_PROGRESS) || labels.has(FAILED))
}

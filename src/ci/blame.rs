//! Whose fault red checks are: a pure function of what GitHub says about them and about the Base branch.

use super::snapshot::{Check, Snapshot, Source, Standing};
use crate::github::checks::Explanation;

/// How Actions words the loss of a runner. It has no field for it.
const RUNNER_LOST: [&str; 2] = ["lost communication with the server", "received a shutdown signal"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blame {
    /// It failed without running a step, for the reason that GitHub gives.
    NeverStarted {
        check: String,
        reason: String,
    },
    /// The branch broke `own`.
    Own {
        own: Vec<Check>,
        inherited: Vec<Check>,
    },
    /// These were cancelled, or lost their runner.
    Interrupted(Vec<Check>),
    Inherited(Vec<Check>),
    /// The Base branch's own run of these is unfinished.
    AwaitBase(Vec<Check>),
}

/// What a Base commit says about a check. `None` if it did not run it.
fn on_base(check: &Check, base: &Snapshot) -> Option<Standing> {
    let same_source = || base.checks.iter().filter(|other| other.key.source == check.key.source);
    let same = || same_source().filter(|other| other.key.name == check.key.name).map(|other| other.standing);
    let may_still_come = same_source().any(|other| other.key.name.is_none() && other.standing == Standing::Pending);
    let told =
        [Standing::Failed, Standing::Pending, Standing::Passed].into_iter().find(|told| same().any(|s| s == *told));
    told.or(may_still_come.then_some(Standing::Pending))
}

/// Whether older commits could tell more about these checks than `lineage` does.
pub fn wants_ancestors(red: &[Check], lineage: &[Snapshot]) -> bool {
    let mut failed = red.iter().filter(|check| check.standing == Standing::Failed && check.key.name.is_some());
    failed.any(|check| lineage.iter().all(|base| on_base(check, base).is_none()))
}

/// Whether a job began only after another of its run was cut off, as one that sums the others up does. Once the run
/// has been repeated, its failure counts.
fn may_echo(check: &Check, cut_off: &Check) -> bool {
    let first_attempt = check.attempt.is_some_and(|attempt| attempt.number == 1);
    let after = cut_off.ended.is_some() && cut_off.ended <= check.started && cut_off.started < check.started;
    first_attempt && check.suite == cut_off.suite && after
}

/// `lineage` is the Base commit that was merged in, followed by its ancestors.
pub fn blame(red: &[Check], explanations: &[Explanation], lineage: &[Snapshot]) -> Blame {
    let (mut own, mut inherited, mut interrupted, mut awaited) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for check in red {
        let in_actions = matches!(check.key.source, Source::Workflow(_));
        let why = explanations.iter().find(|why| in_actions && Some(why.job) == check.job);
        let notes = why.map_or(&[][..], |why| &why.notes);
        let lost = notes.iter().any(|note| RUNNER_LOST.iter().any(|sign| note.contains(sign)));
        let list = if check.standing == Standing::Cancelled || lost {
            &mut interrupted
        } else if why.is_some_and(|why| why.never_started) {
            let reason = notes.first().map_or("GitHub gives no reason", String::as_str).into();
            return Blame::NeverStarted { check: check.label.clone(), reason };
        } else if check.key.name.is_none() {
            &mut own
        } else {
            match lineage.iter().find_map(|base| on_base(check, base)) {
                Some(Standing::Failed) => &mut inherited,
                Some(Standing::Pending) => &mut awaited,
                _ => &mut own,
            }
        };
        list.push(check.clone());
    }
    // A matrix cancels its other jobs when one fails. A re-run would only do that again.
    interrupted
        .retain(|check| check.standing != Standing::Cancelled || !inherited.iter().any(|f| f.suite == check.suite));
    own.retain(|check| !interrupted.iter().any(|cut_off| may_echo(check, cut_off)));
    if !awaited.is_empty() {
        Blame::AwaitBase(awaited)
    } else if !own.is_empty() {
        Blame::Own { own, inherited }
    } else if !interrupted.is_empty() {
        Blame::Interrupted(interrupted)
    } else {
        Blame::Inherited(inherited)
    }
}

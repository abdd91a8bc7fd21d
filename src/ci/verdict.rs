//! Whether a commit is green: a pure function of a snapshot and the time.

use std::collections::BTreeSet;
use std::time::Duration;

use super::snapshot::{Check, Key, Snapshot, Source, Standing};
use crate::github::checks::History;

/// Enough for a repository that shows no sign of CI.
const GRACE_WITHOUT_CI: Duration = Duration::from_secs(3);

/// What CI should do with a pull request's next head.
#[derive(Clone, Debug, Default)]
pub struct Expectations {
    pub required: Vec<String>,
    merged: BTreeSet<Key>,
    previous: BTreeSet<Key>,
    /// History was too large to read whole, or the workflows have changed, so more may come than it says.
    pub incomplete: bool,
    /// A workflow file, or a check on a recent commit.
    pub signs_of_ci: bool,
    /// The providers that found an earlier head red. Their silence is no pass.
    pub red_before: BTreeSet<String>,
    /// How long CI usually takes.
    pub usual: Option<Duration>,
}

impl Expectations {
    pub fn new(history: &History) -> Self {
        let merged: Vec<_> = history.merged.iter().flatten().map(|reports| Snapshot::of(reports, &[])).collect();
        let mut durations: Vec<_> = merged.iter().filter_map(Snapshot::duration).collect();
        durations.sort();
        Self {
            required: history.required.clone(),
            merged: merged.iter().flat_map(keys).collect(),
            incomplete: merged.len() < history.merged.len(),
            signs_of_ci: history.base_had_checks,
            usual: durations.get(durations.len() / 2).copied(),
            ..Self::default()
        }
    }

    /// Takes in how a head of this pull request ended.
    pub fn learn(&mut self, head: &Snapshot) {
        self.previous.extend(keys(head));
        let red: Vec<_> = head.checks.iter().filter(|check| check.standing.is_red()).collect();
        self.red_before.extend(red.iter().map(|check| check.provider()));
        // A red run may have stopped early.
        self.usual = if red.is_empty() { head.duration().or(self.usual) } else { self.usual.or(head.duration()) };
    }

    /// Takes in who failed a head, finished or not. A head that was replaced often has its runs cancelled.
    pub fn note_failures(&mut self, head: &Snapshot) {
        let failed = head.checks.iter().filter(|check| check.standing == Standing::Failed);
        self.red_before.extend(failed.map(Check::provider));
    }

    fn seen(&self) -> impl Iterator<Item = &Key> {
        self.merged.union(&self.previous)
    }

    /// The grace period that applies, given the full one.
    pub fn grace(&self, full: Duration) -> Duration {
        let nothing_known = self.required.is_empty() && self.red_before.is_empty() && self.seen().next().is_none();
        if nothing_known && !self.signs_of_ci && !self.incomplete { full.min(GRACE_WITHOUT_CI) } else { full }
    }
}

fn keys(snapshot: &Snapshot) -> impl Iterator<Item = Key> + '_ {
    snapshot.checks.iter().map(|check| check.key.clone()).filter(|key| key.name.is_some())
}

/// The time, as far as the verdict cares.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub grace: Duration,
    /// Since the latest of the push, the opening and the marking ready.
    pub elapsed: Duration,
    /// Since a check last was unfinished.
    pub quiet: Duration,
}

/// Proof of a passing verdict. Only [`verdict`] makes one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Green(Vec<Check>);

impl Green {
    /// Empty where there is no CI.
    pub fn checks(&self) -> &[Check] {
        &self.0
    }

    /// Actions said nothing, as it would after `[skip ci]`.
    pub fn may_be_hushed(&self) -> bool {
        !self.0.iter().any(|check| matches!(check.key.source, Source::Workflow(_)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pending,
    Green(Green),
    Red(Vec<Check>),
    /// These required checks never came.
    Missing(Vec<String>),
    /// These providers found an earlier head red, and said nothing about this one.
    Silent(Vec<String>),
}

/// `predates` tells the checks that may have run for a draft, and so cannot end the grace period early.
pub fn verdict(
    snapshot: &Snapshot,
    expected: &Expectations,
    clock: Clock,
    predates: impl Fn(&Check) -> bool,
) -> Verdict {
    let checks = &snapshot.checks;
    let absent = |name: &&String, among: &[&Check]| !among.iter().any(|check| check.key.name.as_ref() == Some(name));
    let fresh: Vec<_> = checks.iter().filter(|check| !predates(check)).collect();
    let fresh_keys: BTreeSet<_> = fresh.iter().map(|check| &check.key).collect();
    let all_came = !expected.incomplete
        && expected.seen().next().is_some()
        && expected.seen().all(|key| fresh_keys.contains(key))
        && !expected.required.iter().any(|name| absent(&name, &fresh));
    let grace = if checks.is_empty() { expected.grace(clock.grace) } else { clock.grace };
    if !snapshot.is_finished() || !all_came && clock.elapsed < grace {
        return Verdict::Pending;
    }

    let red: Vec<_> = checks.iter().filter(|check| check.standing.is_red()).cloned().collect();
    let all: Vec<_> = checks.iter().collect();
    let missing: Vec<_> = expected.required.iter().filter(|name| absent(name, &all)).cloned().collect();
    let spoke: BTreeSet<_> = checks.iter().map(Check::provider).collect();
    let silent: Vec<_> = expected.red_before.difference(&spoke).cloned().collect();
    if !red.is_empty() {
        Verdict::Red(red)
    } else if missing.is_empty() && silent.is_empty() {
        debug_assert!(checks.iter().all(|check| matches!(check.standing, Standing::Passed | Standing::Skipped)));
        Verdict::Green(Green(checks.clone()))
    } else if clock.quiet < clock.grace {
        Verdict::Pending
    } else if missing.is_empty() {
        Verdict::Silent(silent)
    } else {
        Verdict::Missing(missing)
    }
}

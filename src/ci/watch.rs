//! Looks at one head's checks until there is a verdict.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use super::pace::pause;
use super::snapshot::{Check, Snapshot, Standing, names};
use super::verdict::{Clock, Expectations, Verdict, verdict};
use crate::failure::{Failure, Result};
use crate::github::GitHub;
use crate::github::checks::{ListedRun, Reports};
use crate::github::pulls::Pull;
use crate::journal::{Journal, Phase};
use crate::names::{Commit, Number};
use crate::os::{self, interrupt};
use crate::settings::Settings;
use crate::text;

/// A progress line that has not changed is repeated this often, so that a long wait shows its age.
const REMINDER: Duration = Duration::from_secs(300);

/// About how long one look takes.
const LOOK: Duration = Duration::from_secs(1);

/// What is needed to look at a pull request's CI.
#[derive(Clone, Copy)]
pub struct Lookout<'a> {
    pub hub: &'a GitHub,
    pub settings: &'a Settings,
    pub journal: &'a Journal,
    pub pull: Number,
    /// Ends any waiting by failing.
    pub halt: &'a (dyn Fn() -> Result<()> + Sync),
}

impl Lookout<'_> {
    /// The checks of other commits than the head.
    pub fn snapshots(&self, commits: &[Commit]) -> Result<Vec<Snapshot>> {
        let read = |commit: &Commit| Ok(Snapshot::of(&self.hub.checks(commit, self.pull)?.0, &[]));
        os::each(commits, read).into_iter().collect()
    }

    pub(super) fn within_limit(&self, waited: Duration, what: &str) -> Result<()> {
        if waited > self.settings.limits.ci {
            let cause = format!("gave up after {} of waiting for {what}", text::duration(self.settings.limits.ci));
            return Err(Failure::failed(cause).hint("see what holds CI up, or raise `limits.ci`"));
        }
        Ok(())
    }
}

/// Whether checks may have run on a head while its pull request was a draft.
#[derive(Clone, Copy, PartialEq)]
pub enum Drafted {
    Never,
    /// Not since the Run began, so only a skipped check is in doubt.
    Earlier,
    JustNow,
}

pub struct Watch {
    pub head: Commit,
    /// The start of the grace period.
    started: Instant,
    /// The start of the newest attempt.
    attempted: Instant,
    last_busy: Instant,
    drafted: Drafted,
    finished_at_first: Option<HashSet<String>>,
    /// Checks that are being run again, whose old result no longer counts.
    superseded: HashSet<String>,
    seen: Snapshot,
}

impl Watch {
    /// Starts the grace period, after the push, the opening and any marking ready.
    pub fn start(head: Commit, drafted: Drafted) -> Self {
        let (now, (finished_at_first, superseded, seen)) = (Instant::now(), Default::default());
        Self { head, started: now, attempted: now, last_busy: now, drafted, finished_at_first, superseded, seen }
    }

    /// Looks until there is a verdict, or until the pull request `has_changed` so that none is wanted.
    pub fn decide(
        &mut self,
        lookout: Lookout<'_>,
        expected: &mut Expectations,
        has_changed: impl Fn(&Pull) -> Result<bool>,
    ) -> Result<(Verdict, Pull)> {
        let Lookout { hub, settings, journal, halt, .. } = lookout;
        journal.step(Phase::Ci, format!("watching CI on {}", self.head.short()));
        let mut said = (String::new(), Instant::now());
        loop {
            let asked = Instant::now();
            // A verdict needs Actions' own list too, which is asked for at once only if one is likely.
            let likely = self.seen.is_finished() && self.started.elapsed() >= expected.grace(settings.pace.grace);
            let list = || hub.workflow_runs(&self.head);
            let (listed, checks) = os::both(|| likely.then(list), || hub.checks(&self.head, lookout.pull));
            let (reports, pull) = checks?;
            if has_changed(&pull)? {
                return Ok((Verdict::Pending, pull));
            }
            let mut found = self.judge(&reports, &[], expected, settings, asked);
            if found != Verdict::Pending {
                let listed = listed.unwrap_or_else(|| hub.workflow_runs(&self.head))?;
                found = self.judge(&reports, &listed, expected, settings, asked);
            }
            if found != Verdict::Pending {
                expected.learn(&self.seen);
                return Ok((found, pull));
            }
            let (waited, awaited) = (self.attempted.elapsed(), self.awaited(expected));
            if awaited != said.0 || said.1.elapsed() > REMINDER {
                journal.say(format!("CI: waiting for {awaited}, {} so far", text::duration(waited)));
                said = (awaited.clone(), Instant::now());
            }
            lookout.within_limit(waited, &awaited)?;
            let grace_left = expected.grace(settings.pace.grace).saturating_sub(asked - self.started);
            let until_its_end = grace_left.saturating_sub(asked.elapsed());
            // No look is begun that would still be under way when the grace period ends.
            let pause = pause(waited, expected.usual);
            let ends_soon = self.seen.is_finished() && !grace_left.is_zero() && until_its_end < pause + LOOK;
            interrupt::sleep_unless(settings.pace.poll.unwrap_or(if ends_soon { until_its_end } else { pause }), halt)?;
        }
    }

    /// One more look, for the moment before a merge.
    pub fn confirm(&mut self, lookout: Lookout<'_>, expected: &Expectations) -> Result<(Verdict, Pull)> {
        let (hub, asked) = (lookout.hub, Instant::now());
        let (listed, checks) = os::both(|| hub.workflow_runs(&self.head), || hub.checks(&self.head, lookout.pull));
        let (reports, pull) = checks?;
        Ok((self.judge(&reports, &listed?, expected, lookout.settings, asked), pull))
    }

    /// Runs the workflows of these checks again. From here on only the newer attempt counts.
    pub fn rerun(&mut self, lookout: Lookout<'_>, checks: &[Check]) -> Result<()> {
        let cannot = |why: &str| Failure::failed(format!("CI red: {} cannot be run again: {why}", names(checks)));
        let mut runs = BTreeMap::new();
        for check in checks {
            let attempt = check.attempt.ok_or_else(|| cannot("only Actions jobs can").hint("re-run it by hand"))?;
            *runs.entry(attempt).or_insert(false) |= check.job.is_none();
        }
        lookout.journal.say(format!("running {} again", names(checks)));
        for (attempt, whole) in runs {
            lookout.hub.rerun(attempt.run, attempt.number, whole)?.map_err(|refusal| cannot(&refusal.message))?;
            let old = self.seen.checks.iter().filter(|check| check.attempt == Some(attempt) && check.standing.is_red());
            self.superseded.extend(old.map(|check| check.id.clone()).chain([attempt.id()]));
        }
        self.attempted = Instant::now();
        Ok(())
    }

    /// The time is that of the question, since the answer may be no fresher.
    fn judge(
        &mut self,
        reports: &Reports,
        listed: &[ListedRun],
        expected: &Expectations,
        settings: &Settings,
        asked: Instant,
    ) -> Verdict {
        self.seen = Snapshot::of(reports, listed);
        for check in self.seen.checks.iter_mut().filter(|check| self.superseded.contains(&check.id)) {
            check.standing = Standing::Pending;
        }
        if !self.seen.is_finished() {
            self.last_busy = Instant::now();
        }
        let finished = self.seen.checks.iter().filter(|check| check.standing.is_finished());
        let old = self.finished_at_first.get_or_insert_with(|| finished.map(|check| check.id.clone()).collect());
        // A job skipped for the draft can show up only after the marking ready.
        let predates = |check: &Check| match self.drafted {
            Drafted::Never => false,
            Drafted::Earlier => check.standing == Standing::Skipped,
            Drafted::JustNow => check.standing == Standing::Skipped || old.contains(&check.id),
        };
        let clock = Clock { grace: settings.pace.grace, elapsed: asked - self.started, quiet: asked - self.last_busy };
        verdict(&self.seen, expected, clock, predates)
    }

    fn awaited(&self, expected: &Expectations) -> String {
        let with = |standing| self.seen.checks.iter().filter(move |check| check.standing == standing);
        let unapproved: Vec<_> = with(Standing::AwaitingApproval).cloned().collect();
        let jobs = self.seen.checks.iter().filter(|check| check.key.name.is_some()).count();
        let running = with(Standing::Pending).filter(|check| check.key.name.is_some()).count();
        let came = |name: &&String| self.seen.checks.iter().any(|check| check.key.name.as_ref() == Some(name));
        let required: Vec<_> = expected.required.iter().filter(|name| !came(name)).collect();
        if !unapproved.is_empty() {
            format!("a person's approval of {}", names(&unapproved))
        } else if running > 0 {
            format!("{running} of {}", text::count(jobs, "check"))
        } else if !self.seen.is_finished() {
            format!("the jobs of workflow {}", names(&with(Standing::Pending).cloned().collect::<Vec<_>>()))
        } else if !required.is_empty() {
            format!("the required {}", text::list(required))
        } else {
            format!("any {}checks to appear", if jobs > 0 { "more " } else { "" })
        }
    }
}

//! Gathers what the blame needs, and what a Repair needs to know about a red check.

use std::time::Instant;

use super::blame::{Blame, blame, wants_ancestors};
use super::excerpt::Excerpt;
use super::snapshot::{Check, names};
use super::watch::Lookout;
use crate::failure::Result;
use crate::github::checks::Explanation;
use crate::journal::Phase;
use crate::names::Commit;
use crate::os::{self, interrupt};
use crate::text;

/// The characters of logs in one prompt, and how many logs share them.
const LOG_BUDGET: usize = 24_000;
const LOGS_READ: usize = 6;

pub struct Inquest<'a> {
    lookout: Lookout<'a>,
    red: Vec<Check>,
    explanations: Vec<Explanation>,
}

impl<'a> Inquest<'a> {
    pub fn open(lookout: Lookout<'a>, red: Vec<Check>) -> Result<Self> {
        let mut suites: Vec<_> =
            red.iter().filter(|check| check.job.is_some()).flat_map(|check| &check.suite).collect();
        suites.dedup();
        let explained = os::each(&suites, |suite| lookout.hub.explain(suite));
        let explanations = explained.into_iter().collect::<Result<Vec<_>>>()?.concat();
        Ok(Self { lookout, red, explanations })
    }

    /// `lineage` is the Base commit and its ancestors; without any, nothing is inherited.
    /// This waits for the Base branch's checks, so it never answers [`Blame::AwaitBase`].
    pub fn blame(&self, lineage: &[Commit]) -> Result<Blame> {
        let Lookout { settings, journal, halt, .. } = self.lookout;
        let (base, ancestors) = lineage.split_at(lineage.len().min(1));
        let (started, mut announced) = (Instant::now(), false);
        loop {
            let mut seen = self.lookout.snapshots(base)?;
            if wants_ancestors(&self.red, &seen) {
                seen.extend(self.lookout.snapshots(ancestors)?);
            }
            let awaited = match blame(&self.red, &self.explanations, &seen) {
                Blame::AwaitBase(awaited) => format!("{} on the Base branch", names(&awaited)),
                decided => return Ok(decided),
            };
            if !std::mem::replace(&mut announced, true) {
                journal.step(Phase::Ci, format!("waiting for {awaited}, to see whose failure this is"));
            }
            self.lookout.within_limit(started.elapsed(), &awaited)?;
            interrupt::sleep_unless(settings.pace.poll.unwrap_or(super::pace::pause(started.elapsed(), None)), halt)?;
        }
    }

    /// Whether all that is red here has failed on this commit of the Base branch too.
    pub fn is_shared_by(&self, commit: Commit) -> Result<bool> {
        Ok(matches!(blame(&self.red, &self.explanations, &self.lookout.snapshots(&[commit])?), Blame::Inherited(_)))
    }

    /// The telling part of each check's log, or what else GitHub says about it.
    pub fn evidence(&self, checks: &[Check]) -> Result<Vec<String>> {
        let share = LOG_BUDGET / checks.len().clamp(1, LOGS_READ);
        let numbered: Vec<_> = checks.iter().enumerate().collect();
        let evidence = |&(index, check): &(usize, &Check)| {
            let why = self.explanations.iter().filter(|why| Some(why.job) == check.job).flat_map(|why| &why.notes);
            let notes: Vec<_> = why.chain(&check.description).map(|note| text::plain(note)).collect();
            Ok(match (check.attempt, check.job) {
                _ if index >= LOGS_READ => String::new(),
                (Some(_), None) => "The workflow failed before any job ran. Its file is probably invalid.".into(),
                (Some(_), Some(job)) => match self.lookout.hub.job_log(job, Excerpt::feed)? {
                    Ok(log) => log.finish(share),
                    Err(refusal) => format!("The log could not be read ({}).\n{}", refusal.message, notes.join("\n")),
                },
                _ => text::clip(&notes.join("\n"), share),
            })
        };
        os::each(&numbered, evidence).into_iter().collect()
    }
}

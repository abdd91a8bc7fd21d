//! Findings that are paid for and not yet recorded. They wait beside the logs, where nothing prunes them.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::NAME;
use crate::failure::{Context, Failure, Kind, Result};
use crate::github::findings::{Finding, Recorded, Tested};
use crate::journal::Phase;
use crate::names::Commit;
use crate::os::files;
use crate::run::Shift;
use crate::run::lease::Lease;
use crate::run::security::Shown;
use crate::run::worktree::Worktree;
use crate::text;

#[derive(Serialize, Deserialize)]
struct Entry {
    finding: Finding,
    commit: Commit,
    /// `None` until the reproduction has run.
    reproduced: Option<bool>,
}

pub(super) struct Backlog {
    path: PathBuf,
    entries: Vec<Entry>,
}

impl Backlog {
    pub(super) fn read(shift: &Shift) -> Result<Self> {
        let path = shift.settings.logs.dir.join(shift.hub.repo.folder()).join("unrecorded-findings.json");
        Ok(Self { entries: files::read_json(&path)?.unwrap_or_default(), path })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn add(&mut self, shift: &Shift, commit: &Commit, findings: Vec<Finding>) -> Result<()> {
        for mut finding in findings {
            for text in [&mut finding.title, &mut finding.path, &mut finding.description, &mut finding.reproduction] {
                *text = shift.hub.secrets().redact(text);
            }
            if !self.entries.iter().any(|entry| finding.repeats(&entry.finding)) {
                self.entries.push(Entry { finding, commit: commit.clone(), reproduced: None });
            }
        }
        self.save()
    }

    /// Tests and records each finding that is not among the `known`, and returns the records' URLs.
    pub(super) fn record(&mut self, shift: &Shift, lease: &Lease, known: &[Recorded]) -> Result<Vec<String>> {
        self.entries.retain(|entry| !known.iter().any(|record| record.tested.covers(&entry.finding, &entry.commit)));
        self.save()?;
        self.reproduce(shift).and_then(|()| self.submit(shift, lease)).map_err(|failure| {
            let (count, path) = (text::count(self.entries.len(), "finding"), self.path.display());
            let cause = format!("{count} could not be recorded, and will wait in {path}: {failure}");
            let rights = "a draft advisory takes an admin or a security manager; the next Security run tries again";
            Failure { cause, hint: failure.hint.or((failure.kind == Kind::Failed).then(|| rights.into())), ..failure }
        })
    }

    /// In a fresh checkout, so that nothing the auditor left in its own can make a script succeed.
    fn reproduce(&mut self, shift: &Shift) -> Result<()> {
        while let Some(commit) = self.entries.iter().find(|it| it.reproduced.is_none()).map(|it| it.commit.clone()) {
            shift.journal.step(Phase::Ci, format!("running the reproductions on {}", commit.short()));
            Worktree::throwaway(shift, NAME, &commit, true, |worktree| {
                for entry in self.entries.iter_mut().filter(|it| it.reproduced.is_none() && it.commit == commit) {
                    entry.reproduced = Some(matches!(worktree.reproduce(&entry.finding)?, Shown::Flaw(_)));
                }
                self.save()
            })?;
        }
        Ok(())
    }

    fn submit(&mut self, shift: &Shift, lease: &Lease) -> Result<Vec<String>> {
        let mut urls = Vec::new();
        while let Some(Entry { finding, commit, reproduced }) = self.entries.first() {
            lease.check()?;
            let tested =
                Tested { finding: finding.clone(), commit: commit.clone(), reproduced: *reproduced == Some(true) };
            let url = shift.hub.record_finding(&shift.hub.facts()?, &tested)?;
            shift.journal.step(Phase::Own, format!("recorded {url}"));
            urls.push(url);
            self.entries.remove(0);
            self.save()?;
        }
        Ok(urls)
    }

    fn save(&self) -> Result<()> {
        match self.is_empty() {
            false => files::write_json(&self.path, &self.entries),
            true if self.path.exists() => fs::remove_file(&self.path).context("clear the recorded findings"),
            true => Ok(()),
        }
    }
}

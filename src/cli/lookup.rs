//! Finds the commands that worked on an issue, for `logs` and `stop`.

use std::path::PathBuf;

use super::config::{self, Config};
use super::here;
use crate::failure::{Failure, Result};
use crate::journal::print::{self, WARY, paint};
use crate::journal::record::Record;
use crate::journal::store;
use crate::names::{IssueRef, Number, Repo};

pub struct Lookup {
    pub repo: Repo,
    pub issue: Number,
    folder: PathBuf,
}

impl Lookup {
    pub fn new(issue: &IssueRef) -> Result<Self> {
        // A slip in the config must not keep anyone from stopping a Run.
        let config = Config::load().or_else(|failure| {
            print::err(format!("{} {failure}; looking in the default logs.dir", paint(WARY, "warning:")));
            Config::parse("", &config::path()?)
        })?;
        let unnamed = |_| {
            Failure::refused(format!("outside a clone, {} does not say which repository", issue.number))
                .hint(format!("give the issue's URL, or <owner>/<repo>{}", issue.number))
        };
        let repo = issue.repo.clone().map_or_else(|| here().map_err(unnamed), Ok)?;
        let folder = config.settings(Some(&repo), None)?.logs.dir.join(repo.folder());
        Ok(Self { repo, issue: issue.number, folder })
    }

    /// The commands that were given the issue or ran it, newest first.
    pub fn commands(&self) -> impl Iterator<Item = Record> {
        store::newest_first(&self.folder).filter_map(|folder| store::read(&folder)).filter(|record| self.is_in(record))
    }

    /// The command that is at it now. One that holds the Lease comes before one that is about to be refused.
    pub fn running(&self) -> Option<Record> {
        let alive = store::newest_first(&self.folder).filter(|folder| store::is_alive(folder));
        let records = alive.filter_map(|folder| store::read(&folder));
        records.filter(|record| self.is_at_it(record)).max_by_key(Record::began_work)
    }

    pub fn is_at_it(&self, record: &Record) -> bool {
        let ended = record.lane(Some(self.issue)).is_some_and(|lane| lane.ended.is_some());
        record.alive && self.is_in(record) && (!ended || record.issue() == Some(self.issue))
    }

    fn is_in(&self, record: &Record) -> bool {
        record.header.launch.issue == Some(self.issue) || record.run(self.issue).is_some()
    }

    pub fn name(&self) -> String {
        format!("{}{}", self.repo, self.issue)
    }
}

//! `thirdshift logs`: an issue's sessions as readable text.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use chrono::Local;
use clap::ValueEnum;

use super::ending;
use super::lookup::Lookup;
use crate::failure::{Failure, Result};
use crate::journal::print::{self, BAD, BOLD, DIM, NOTE, paint};
use crate::journal::record::{Record, Session};
use crate::journal::store;
use crate::names::{IssueRef, Number};
use crate::session::{Passage, Transcript};
use crate::settings::HarnessName;
use crate::text;

const POLL: Duration = Duration::from_millis(200);

pub fn run(issue: &IssueRef, follow: bool) -> Result<()> {
    let lookup = Lookup::new(issue)?;
    let with_sessions = || lookup.commands().find(|record| sessions(record, lookup.issue).next().is_some());
    let mut record = follow.then(|| lookup.running()).flatten().or_else(with_sessions).ok_or_else(|| {
        Failure::refused(format!("this machine has no Session log of {}", lookup.name()))
            .hint("`thirdshift status` shows what ran here; logs are kept for logs.keep")
    })?;
    let mut reader = Reader::default();
    loop {
        // The record is read before the logs, so nothing is missed that came just before the end.
        let goes_on = follow && lookup.is_at_it(&record);
        if !sessions(&record, lookup.issue).all(|session| reader.catch_up(session)) || !goes_on {
            break;
        }
        thread::sleep(POLL);
        let Some(newer) = store::read(&record.folder) else { break };
        record = newer;
    }
    if let Some(summary) = record.summary.as_ref().filter(|_| record.issue() == Some(lookup.issue)) {
        print::err(format!("\n{}", ending::last_lines(summary)));
    }
    Ok(())
}

/// A command's own issue has all of its sessions: its Tickets', its Base fix's, and those of the Pass that filed it.
fn sessions(record: &Record, issue: Number) -> impl Iterator<Item = &Session> {
    let all = record.issue() == Some(issue);
    record.sessions.iter().filter(move |session| all || session.issue == Some(issue))
}

#[derive(Default)]
struct Reader {
    /// A Resume goes on in its session's log.
    logs: Vec<(PathBuf, File, Transcript)>,
    /// The log under whose heading the last line stands.
    shown: Option<PathBuf>,
}

impl Reader {
    /// Prints what is new in the session's log, and says whether anyone is still reading.
    fn catch_up(&mut self, session: &Session) -> bool {
        if !self.logs.iter().any(|(path, ..)| *path == session.log)
            && let (Ok(file), Ok(harness)) = (File::open(&session.log), HarnessName::from_str(&session.harness, true))
        {
            self.logs.push((session.log.clone(), file, Transcript::new(harness)));
        }
        let Some((_, file, transcript)) = self.logs.iter_mut().find(|(path, ..)| *path == session.log) else {
            return true;
        };
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(length @ 1..) = file.read(&mut buffer) {
            for passage in transcript.feed(&buffer[..length]) {
                if self.shown.as_ref() != Some(&session.log) {
                    let gap = if self.shown.replace(session.log.clone()).is_some() { "\n" } else { "" };
                    print::out(format!("{gap}{}", heading(session)));
                }
                if !print::out(line(&passage)) {
                    return false;
                }
            }
        }
        true
    }
}

fn heading(session: &Session) -> String {
    let issue = session.issue.map(|issue| format!("{issue} ")).unwrap_or_default();
    let began = session.started.with_timezone(&Local).format("%a %-d %b %H:%M");
    let title = text::line(&format!("== {issue}{} ({}, {began})", session.label, session.harness), 200);
    format!("{}\n{}", paint(BOLD, title), paint(DIM, text::line(&session.log.to_string_lossy(), 1000)))
}

fn line(passage: &Passage) -> String {
    match passage {
        Passage::Said(text) => textwrap::indent(text.trim(), "  "),
        Passage::Called { name, detail } => format!("{} {detail}", paint(NOTE, format!("> {name}"))),
        Passage::Ended(Ok(())) => paint(DIM, "> finished"),
        Passage::Ended(Err(reason)) => format!("{} {reason}", paint(BAD, "> failed:")),
    }
}

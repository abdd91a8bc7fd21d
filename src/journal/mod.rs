//! Events in; progress lines, status, the report and notifications out.

mod event;
pub mod notify;
pub mod overview;
pub mod print;
pub mod record;
pub mod report;
pub mod store;
pub mod streak;
mod summary;

use std::env;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anstream::adapter::strip_str;
use anstyle::Style;
use chrono::{Local, SubsecRound, Utc};
pub use event::{Conclusion, Event, Launch, Pass, Phase, RepairCause, Spend, Time, VERSION};
use event::{Entry, Header};
use print::paint;
use record::Record;
pub use summary::{State, Summary};

use crate::failure::{Context, Result};
use crate::names::{Number, Repo};
use crate::outcome::Outcome;
use crate::settings::Settings;
use crate::{os, text};

/// One command's record, seen from one of its Runs. Recording never fails the work.
#[derive(Clone, Debug)]
pub struct Journal {
    book: Arc<Mutex<Book>>,
    issue: Option<Number>,
    numbered: bool,
}

/// What all the views of one Journal share.
#[derive(Debug)]
struct Book {
    record: Record,
    files: Option<Files>,
}

#[derive(Debug)]
struct Files {
    /// Locked for as long as the command lives.
    events: File,
    output: File,
}

impl Journal {
    /// Starts the record of a working command.
    pub fn open(settings: &Settings, repo: &Repo, launch: Launch) -> Self {
        let journal = Self::in_memory(settings, repo, launch);
        let (folder, header) = {
            let record = &journal.book().record;
            (record.folder.clone(), record.header.clone())
        };
        let create = || -> Result<Files> {
            let events = store::append_to(&folder.join(store::EVENTS))?;
            events.lock().context("lock the Journal")?;
            Ok(Files { events, output: store::append_to(&folder.join(store::OUTPUT))? })
        };
        match create() {
            Ok(files) => journal.book().files = Some(files),
            Err(failure) => journal.warn(format!("this command keeps no Journal: {failure}")),
        }
        journal.record(Event::CommandStarted(Box::new(header)));
        journal
    }

    /// A Journal that prints and keeps nothing, for commands that only look.
    pub fn unkept(settings: &Settings, repo: &Repo) -> Self {
        Self::in_memory(settings, repo, Launch::default())
    }

    fn in_memory(settings: &Settings, repo: &Repo, launch: Launch) -> Self {
        let now = Utc::now();
        let folder = settings.logs.dir.join(repo.folder()).join(store::folder_name(now, &launch));
        let header = Header {
            version: VERSION,
            repository: repo.clone(),
            directory: env::current_dir().unwrap_or_default().to_string_lossy().into_owned().into(),
            host: os::host(),
            pid: std::process::id(),
            launch,
        };
        let book = Book { record: Record::new(folder, header, now), files: None };
        Self { book: Arc::new(Mutex::new(book)), issue: None, numbered: false }
    }

    /// The same Journal, with events filed under this issue.
    pub fn about(&self, issue: Number) -> Self {
        Self { issue: Some(issue), ..self.clone() }
    }

    /// The same Journal, with the issue's number on each progress line: for a Ticket or a Base fix.
    pub fn numbered(&self) -> Self {
        Self { numbered: true, ..self.clone() }
    }

    pub fn record(&self, event: Event) {
        match &event {
            Event::RunStarted { title, branch, base, confined, .. } => {
                let issue = self.issue.filter(|_| !self.numbered).map(|issue| format!("{issue} ")).unwrap_or_default();
                let (title, confined) = (text::line(title, 72), if *confined { ", confined" } else { "" });
                self.progress(
                    "",
                    print::GOOD,
                    &format!("working on {issue}\"{title}\" ({branch} into {base}{confined})"),
                );
            }
            Event::Step { phase: Phase::Waiting, text } => self.progress("", print::WARY, text),
            Event::Step { text, .. } => self.progress("", print::BOLD, text),
            Event::Warning { text } => self.progress(&paint(print::WARY, "warning: "), print::PLAIN, text),
            _ => {}
        }
        let mut book = self.book();
        let entry = Entry { at: Utc::now().trunc_subsecs(3), about: self.issue, event };
        if let (Some(files), Ok(line)) = (&mut book.files, serde_json::to_string(&entry)) {
            let _ = files.events.write_all((line + "\n").as_bytes());
        }
        book.record.add(entry);
    }

    /// A progress line that starts a step.
    pub fn step(&self, phase: Phase, text: impl Into<String>) {
        self.record(Event::Step { phase, text: text.into() });
    }

    pub fn warn(&self, text: impl Into<String>) {
        self.record(Event::Warning { text: text.into() });
    }

    /// A progress line within a step. It is printed and kept, but is no event.
    pub fn say(&self, text: impl AsRef<str>) {
        self.progress("  ", print::PLAIN, text.as_ref());
    }

    fn progress(&self, lead: &str, style: Style, text: &str) {
        let time = paint(print::DIM, Local::now().format("%H:%M:%S"));
        let issue = self.issue.filter(|_| self.numbered).map(|issue| paint(print::telling_apart(issue.0), issue) + " ");
        self.tell(&format!("{time} {}{lead}{}", issue.unwrap_or_default(), paint(style, text::line(text, 2000))));
    }

    /// Prints finished text to stderr, and keeps it.
    pub fn tell(&self, text: &str) {
        if let Some(files) = &mut self.book().files {
            let _ = files.output.write_all(format!("{}\n", strip_str(text)).as_bytes());
        }
        print::err(text);
    }

    /// Where to keep a file of this Run's, such as `implement.jsonl`. Its folder exists.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        let folder = self.folder();
        os::files::private_dir(&folder)?;
        let issue = self.issue.map(|issue| format!("issue-{}-", issue.0));
        Ok(folder.join(issue.unwrap_or_default() + name))
    }

    /// A folder beside the logs that is never pruned, for files that must not be lost.
    pub fn rescue_folder(&self) -> Result<PathBuf> {
        let mut folder = store::rescue_folder(&self.folder());
        folder.extend(self.issue.map(|issue| format!("issue-{}", issue.0)));
        os::files::private_dir(&folder)?;
        Ok(folder)
    }

    /// Records how the command ended, and returns everything known of it.
    pub fn conclude(&self, outcome: &Outcome) -> (Summary, Record) {
        let summary = Summary::of(outcome, Some(&self.book().record));
        self.record(Event::CommandEnded(Box::new(summary.clone())));
        (summary, self.book().record.clone())
    }

    /// Removes the record of a command that had nothing new to say.
    pub fn discard(&self) {
        let mut book = self.book();
        let _ = fs::remove_dir_all(&book.record.folder);
        book.files = None;
    }

    fn folder(&self) -> PathBuf {
        self.book().record.folder.clone()
    }

    fn book(&self) -> MutexGuard<'_, Book> {
        self.book.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

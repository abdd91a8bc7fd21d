//! Events in; progress lines, status, the report and notifications out.

mod event;

use std::io::Write;
use std::path::PathBuf;

pub use event::{Conclusion, Event, Phase, RepairCause, Spend};

use crate::failure::Result;
use crate::names::{Number, Repo};
use crate::settings::Settings;
use crate::{os, text};

/// One command's record, seen from one of its Runs. Recording never fails the work.
#[derive(Clone, Debug)]
pub struct Journal {
    folder: PathBuf,
    issue: Option<Number>,
    numbered: bool,
}

impl Journal {
    /// `command` is the words after `thirdshift`.
    pub fn open(settings: &Settings, repo: &Repo, _command: &[String]) -> Self {
        let folder = settings.logs.dir.join(repo.folder()).join(os::unique_id());
        Self { folder, issue: None, numbered: false }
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
        if let Event::Step { text, .. } | Event::Warning { text } = event {
            self.say(text);
        }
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
        let _ = writeln!(std::io::stderr(), "{}", text::line(text.as_ref(), 2000));
    }

    /// Where to keep a file of this Run's, such as `implement.jsonl`. Its folder exists.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        os::files::private_dir(&self.folder)?;
        let issue = self.issue.map(|issue| format!("issue-{}-", issue.0));
        Ok(self.folder.join(issue.unwrap_or_default() + name))
    }

    /// A folder beside the logs that is never pruned, for files that must not be lost.
    pub fn rescue_folder(&self) -> Result<PathBuf> {
        let folder = self.file("rescued")?;
        os::files::private_dir(&folder)?;
        Ok(folder)
    }
}

//! Agent sessions: what they are told, how they are watched, and what they hand back.
//! Nothing here knows of GitHub or runs git.

mod catalogue;
mod commits;
mod conversation;
mod credentials;
mod ending;
mod handback;
mod harness;
mod launch;
mod lines;
mod progress;
mod prompt;
mod quote;
mod reading;
mod skills;
mod transcript;
mod usage;

use std::ffi::OsString;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use catalogue::catalogue;
use chrono::Utc;
use conversation::Conversation;
pub use handback::{Description, Handback};
use harness::Adapter;
pub use prompt::{FailedCheck, Feedback, Prompt, Remark, Subject, Task};
pub use transcript::{Passage, Transcript};
use usage::Usage;

use crate::failure::{Failure, Result};
use crate::journal::{Journal, Spend, Time};
use crate::settings::{Harness, Limits, Pace, Settings};

/// The chosen Harness, and what all of one command's sessions have in common.
pub struct Agent {
    harness: Harness,
    limits: Limits,
    pace: Pace,
    usage: Usage,
    shared: Mutex<Shared>,
}

#[derive(Default)]
struct Shared {
    spent: Spend,
    model: Option<String>,
    /// Why no session can work until a person acts.
    unfit: Option<Failure>,
    /// A usage limit, and when it lifts.
    limited: Option<(Failure, Time)>,
}

/// Where a session works.
pub struct Desk<'a> {
    pub worktree: &'a Path,
    /// The Run's temp folder, for the skills and the prompt.
    pub scratch: &'a Path,
    pub handback: &'a Handback,
    /// Marks every process that the session starts.
    pub tag: &'a str,
    pub slot: usize,
    pub journal: &'a Journal,
    /// The command that confines the Harness, if there is one.
    pub prefix: &'a [OsString],
    /// Asked many times a second. A failure ends the session.
    pub halt: &'a (dyn Fn() -> Result<()> + Sync),
}

impl Agent {
    pub fn new(settings: &Settings) -> Self {
        Self {
            harness: settings.harness.clone(),
            limits: settings.limits.clone(),
            pace: settings.pace,
            usage: Usage::new(settings),
            shared: Mutex::default(),
        }
    }

    /// Refuses if the Harness is missing, or says that it has no login. True if it says that it has one.
    /// No model is called.
    pub fn check_ready(&self) -> Result<bool> {
        let name = self.name();
        if which::which(name).is_err() {
            return Err(Failure::refused(format!("{name} is not on PATH"))
                .hint(format!("install {name}, or choose another Harness with --harness")));
        }
        match (self.adapter().logged_in)(&self.harness) {
            Some(true) => Ok(true),
            Some(false) => Err(Failure::refused(format!("{name} is not logged in")).hint(self.adapter().login)),
            None => Ok(false),
        }
    }

    /// Refuses if the Harness cannot even be started.
    pub fn check_starts(&self) -> Result<()> {
        let output = harness::probe(&self.harness, &["--version"]).output()?;
        if output.never_started() {
            return Err(Failure::refused(output.failure().cause).hint(format!("reinstall {}", self.name())));
        }
        Ok(())
    }

    /// The live keys of every Harness, since a session can read those of the others too.
    pub fn secrets(&self) -> Vec<String> {
        credentials::live()
    }

    pub fn spent(&self) -> Spend {
        self.shared().spent
    }

    /// The model that last answered, or else the one that was asked for.
    pub fn model(&self) -> Option<String> {
        self.shared().model.clone().or_else(|| self.harness.model.clone())
    }

    /// Fails once the command has reached its cost limit.
    pub fn affordable(&self) -> Result<()> {
        if self.budget().is_some_and(|left| left <= 0.0) { Err(self.over_budget()) } else { Ok(()) }
    }

    /// What any session of this command has met that would stop the next one too.
    pub fn trouble(&self) -> Option<Failure> {
        let shared = self.shared();
        let limited = shared.limited.as_ref().filter(|(_, until)| *until > Utc::now());
        shared.unfit.as_ref().or(limited.map(|(failure, _)| failure)).cloned()
    }

    /// Why Passes on this machine skip for now. The text stays the same while the reason lasts.
    pub fn usage_hold(&self) -> Option<String> {
        self.usage.hold(Utc::now())
    }

    /// Runs one session with all its Resumes, logged as `<label>.jsonl`.
    ///
    /// Unless the agent hands back `blocked.md`, `accept` judges the Hand-back. The first fault
    /// that it finds is put to the agent in a Resume, and the second is the result.
    pub fn run(
        &self,
        desk: &Desk,
        label: &str,
        prompt: &Prompt,
        accept: &dyn Fn(&Handback) -> Result<()>,
    ) -> (Spend, Result<()>) {
        match Conversation::open(self, desk, label, prompt) {
            Ok(conversation) => conversation.hold(accept),
            Err(failure) => (Spend::default(), Err(failure)),
        }
    }

    /// The dollars left under the cost limit.
    fn budget(&self) -> Option<f64> {
        self.limits.cost.map(|limit| limit - self.spent().cost.unwrap_or(0.0))
    }

    fn over_budget(&self) -> Failure {
        let (limit, spent) = (self.limits.cost.unwrap_or(0.0), self.spent().cost.unwrap_or(0.0));
        Failure::failed(format!("the cost limit of ${limit:.2} is reached: ${spent:.2} spent"))
            .hint("raise --max-cost or limits.cost")
    }

    fn name(&self) -> &'static str {
        self.harness.name.as_str()
    }

    fn adapter(&self) -> &'static Adapter {
        harness::adapter(self.harness.name)
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

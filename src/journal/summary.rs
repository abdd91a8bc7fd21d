//! How a command ended: the object that `--json` prints, the Journal ends with and a notification carries.

use std::path::{Path, PathBuf};
use std::time::Duration;

use chrono::Utc;
use serde::{Deserialize, Serialize};

use super::record::{Record, between};
use super::{Conclusion, Spend, VERSION};
use crate::failure::Kind;
use crate::names::{Branch, Number, Repo};
use crate::outcome::{Ending, Outcome};
use crate::text;

/// Where a command or a Run stands, in one word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Ready,
    Merged,
    Filed,
    Done,
    Skipped,
    Planned,
    Refused,
    Taken,
    Failed,
    Held,
    Stopped,
    /// By something that is not the issue's fault.
    CutShort,
    Running,
    /// Its Journal has no ending, and nothing holds its lock.
    Died,
    /// A word from a newer version.
    #[default]
    #[serde(other)]
    Unknown,
}

impl State {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Merged => "merged",
            Self::Filed => "filed",
            Self::Done => "done",
            Self::Skipped => "skipped",
            Self::Planned => "planned",
            Self::Refused => "refused",
            Self::Taken => "taken",
            Self::Failed => "failed",
            Self::Held => "held",
            Self::Stopped => "stopped",
            Self::CutShort => "cut short",
            Self::Running => "running",
            Self::Died => "died",
            Self::Unknown => "ended",
        }
    }

    pub fn is_success(self) -> bool {
        matches!(self, Self::Ready | Self::Merged | Self::Filed | Self::Done | Self::Skipped | Self::Planned)
    }
}

impl From<Kind> for State {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Refused => Self::Refused,
            Kind::Taken => Self::Taken,
            Kind::Failed => Self::Failed,
            Kind::Held => Self::Held,
            Kind::Stopped => Self::Stopped,
            Kind::Circumstance => Self::CutShort,
        }
    }
}

impl From<&Conclusion> for State {
    fn from(conclusion: &Conclusion) -> Self {
        match conclusion {
            Conclusion::Ready => Self::Ready,
            Conclusion::Merged => Self::Merged,
            Conclusion::Failed { kind, .. } => (*kind).into(),
        }
    }
}

/// `docs/status.md` describes each field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub version: u32,
    pub result: State,
    pub repository: Option<Repo>,
    pub issue: Option<Number>,
    pub title: Option<String>,
    /// The pull request, or the issue that a Pass filed.
    pub url: Option<String>,
    /// Why it failed or skipped, or what a Pass did.
    pub reason: Option<String>,
    pub hint: Option<String>,
    /// It skipped because a limit keeps Ready issues waiting.
    pub holds_back: bool,
    pub branch: Option<Branch>,
    pub worktree: Option<PathBuf>,
    /// The command to go on.
    pub next: Option<String>,
    pub plan: Vec<String>,
    pub session_log: Option<PathBuf>,
    pub seconds: u64,
    pub repairs: usize,
    #[serde(flatten)]
    pub spend: Spend,
}

impl Summary {
    /// A command that was refused before it knew its repository has no record.
    pub fn of(outcome: &Outcome, record: Option<&Record>) -> Self {
        let mut summary = Self {
            version: VERSION,
            issue: outcome.issue,
            url: outcome.pull_request.clone(),
            branch: outcome.branch.clone(),
            worktree: outcome.kept.as_deref().map(as_text),
            ..Self::default()
        };
        (summary.result, summary.reason) = match outcome.ending.clone() {
            Ending::Ready => (State::Ready, None),
            Ending::Merged => (State::Merged, None),
            Ending::Filed(url) => {
                summary.url = Some(url);
                (State::Filed, None)
            }
            Ending::Done(what) => (State::Done, Some(what)),
            Ending::Recorded { what, url } => {
                summary.hint = Some(format!("read them at {url}"));
                (State::Done, Some(what))
            }
            Ending::Skipped { reason, holds_back } => {
                summary.holds_back = holds_back;
                (State::Skipped, Some(reason))
            }
            Ending::Planned(steps) => {
                summary.plan = steps;
                (State::Planned, None)
            }
            Ending::Failed(failure) => {
                summary.hint = failure.hint;
                (failure.kind.into(), Some(failure.cause))
            }
        };
        if let Some(record) = record {
            summary.complete(record);
        }
        summary
    }

    fn complete(&mut self, record: &Record) {
        self.repository = Some(record.header.repository.clone());
        self.issue = self.issue.or(record.issue());
        self.title = self.issue.and_then(|issue| Some(record.run(issue)?.title.clone()));
        self.session_log = record.sessions.last().map(|session| as_text(&session.log));
        self.seconds = between(record.started, Utc::now()).as_secs();
        self.repairs = record.lanes.iter().map(|lane| lane.repairs.len()).sum();
        self.spend = record.spend();
        if !self.result.is_success() && record.began_work() {
            self.next = Some(record.command_to_go_on(self.issue));
        }
    }

    /// `12m 4s, 2 sessions, 1 Repair, $1.20`.
    pub fn effort(&self) -> String {
        let Spend { sessions, cost, tokens } = self.spend;
        let parts = [
            Some(text::duration(Duration::from_secs(self.seconds))),
            (sessions > 0).then(|| text::count(sessions, "session")),
            (self.repairs > 0).then(|| text::count(self.repairs, "Repair")),
            cost.map(|cost| format!("${cost:.2}")).or((tokens > 0).then(|| format!("{tokens} tokens"))),
        ];
        text::list(parts.into_iter().flatten())
    }

    /// What follows a failure's cause, each under its label: the hint, where the work is, how to go on, the log.
    pub fn details(&self) -> Vec<(&'static str, String)> {
        if self.result.is_success() {
            return self.hint.iter().map(|hint| ("hint", hint.clone())).collect();
        }
        let pushed = match (&self.branch, &self.url) {
            (Some(branch), Some(url)) => Some(format!("on origin's branch {branch}, in {url}")),
            (Some(branch), None) => Some(format!("on origin's branch {branch}")),
            (None, url) => url.as_ref().map(|url| format!("in {url}")),
        };
        let kept = self.worktree.as_ref().map(|path| format!("not all pushed, and kept in {}", path.display()));
        let nothing = self.next.is_some() && self.issue.is_some() && pushed.is_none() && kept.is_none();
        let details = [
            ("hint", self.hint.clone()),
            ("work", pushed),
            ("work", kept),
            ("work", nothing.then(|| "there was none to keep".into())),
            ("next", self.next.clone()),
            ("log", self.session_log.as_ref().map(|path| path.display().to_string())),
        ];
        details.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }
}

/// JSON cannot hold a path that is not UTF-8.
fn as_text(path: &Path) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}

//! What a command records about itself.

use std::path::PathBuf;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::Summary;
use crate::failure::Kind;
use crate::names::{Branch, Commit, Number, Repo};

/// The format of the Journal and of every JSON output. Adding a field or an event does not raise it.
pub const VERSION: u32 = 1;

pub type Time = DateTime<Utc>;

/// One line of a Journal.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub at: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<Number>,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Pass {
    Pickup,
    Architect,
    Secure,
}

impl Pass {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pickup => "pickup",
            Self::Architect => "architect",
            Self::Secure => "secure",
        }
    }
}

/// What a command was asked to do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    /// The words after `thirdshift`.
    pub words: Vec<String>,
    pub issue: Option<Number>,
    pub pass: Option<Pass>,
    /// The options that a Run of an issue which this Pass takes should be given again.
    pub options: Vec<String>,
}

/// A Journal's first event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub version: u32,
    pub repository: Repo,
    pub directory: PathBuf,
    pub host: String,
    pub pid: u32,
    #[serde(flatten)]
    pub launch: Launch,
}

/// What sessions used. Cost is in US dollars, where the Harness reports one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spend {
    pub sessions: usize,
    pub cost: Option<f64>,
    pub tokens: u64,
}

impl Spend {
    /// What was added to an `earlier` reading of the same total.
    pub fn since(self, earlier: Self) -> Self {
        let cost = self.cost.map(|cost| cost - earlier.cost.unwrap_or(0.0));
        Self { sessions: self.sessions - earlier.sessions, cost, tokens: self.tokens - earlier.tokens }
    }
}

impl std::ops::AddAssign for Spend {
    fn add_assign(&mut self, more: Self) {
        self.sessions += more.sessions;
        self.cost = [self.cost, more.cost].into_iter().flatten().reduce(|a, b| a + b);
        self.tokens += more.tokens;
    }
}

/// Where the time goes from this step until the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// thirdshift's own work.
    Own,
    Agent,
    Ci,
    /// For a usage limit, an outage, a rate limit or another command.
    Waiting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RepairCause {
    Conflict,
    Ci,
    Verify,
    PushHook,
    Review,
    /// A security fix's reproduction still works.
    Reproduction,
}

/// How a Run ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub enum Conclusion {
    Ready,
    Merged,
    Failed { kind: Kind, cause: String, hint: Option<String> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    CommandStarted(Box<Header>),
    /// A Run or Spec run has its Lease. `spec` is set for a Ticket.
    RunStarted {
        title: String,
        branch: Branch,
        base: Branch,
        merge: bool,
        spec: Option<Number>,
        #[serde(default)]
        confined: bool,
    },
    Step {
        phase: Phase,
        text: String,
    },
    Warning {
        text: String,
    },
    /// `log` is the Session log's file name. A Resume starts and ends like any session.
    SessionStarted {
        label: String,
        harness: String,
        log: String,
    },
    SessionEnded {
        spend: Spend,
    },
    Repair {
        cause: RepairCause,
    },
    Pushed {
        head: Commit,
    },
    PullRequest {
        url: String,
    },
    RunEnded {
        #[serde(flatten)]
        conclusion: Conclusion,
    },
    CommandEnded(Box<Summary>),
    /// Added after the command has ended, on learning that a person closed the issue or its pull request.
    Settled,
}

//! What a command records about itself.

use serde::{Deserialize, Serialize};

use crate::failure::Kind;
use crate::names::{Branch, Commit, Number};

/// What sessions used. Cost is in US dollars, where the Harness reports one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spend {
    pub sessions: usize,
    pub cost: Option<f64>,
    pub tokens: u64,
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
    /// A Run or Spec run has its Lease. `spec` is set for a Ticket.
    RunStarted {
        title: String,
        branch: Branch,
        base: Branch,
        merge: bool,
        spec: Option<Number>,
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
}

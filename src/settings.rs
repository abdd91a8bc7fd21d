//! Everything that the config file and the flags decide, resolved once.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// `~/.thirdshift`, which exists and is readable by its owner alone.
    pub home: PathBuf,
    pub harness: Harness,
    pub merge: Merge,
    pub base: Base,
    pub worktree: Worktree,
    pub spec: Spec,
    pub pickup: Pickup,
    pub security: Security,
    pub sandbox: Sandbox,
    pub limits: Limits,
    pub notify: Notify,
    pub logs: Logs,
    pub pace: Pace,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum HarnessName {
    #[default]
    Claude,
    Codex,
    Opencode,
    Agy,
    Grok,
    Muse,
}

impl HarnessName {
    /// The name in the config, which is also the program's.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Opencode => "opencode",
            Self::Agy => "agy",
            Self::Grok => "grok",
            Self::Muse => "muse",
        }
    }
}

/// The chosen Harness and its options.
#[derive(Clone, Debug, Default)]
pub struct Harness {
    pub name: HarnessName,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub args: Vec<String>,
    /// For claude; `auto` if absent.
    pub permission_mode: Option<String>,
}

impl Harness {
    pub fn permission_mode(&self) -> &str {
        self.permission_mode.as_deref().unwrap_or("auto")
    }
}

#[derive(Clone, Debug, Default)]
pub struct Merge {
    /// This command ends in a Self-merge.
    pub always: bool,
    /// `--no-merge`, which also wins over what an earlier Run was asked.
    pub declined: bool,
    pub method: MergeMethod,
    pub protect: globset::GlobSet,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MergeMethod {
    #[default]
    Merge,
    Squash,
}

#[derive(Clone, Debug, Default)]
pub struct Base {
    pub fix: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Worktree {
    pub setup: Option<String>,
    pub verify: Option<String>,
    pub teardown: Option<String>,
    /// Relative paths that stay inside the clone.
    pub copy: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Spec {
    pub parallel: usize,
}

impl Default for Spec {
    fn default() -> Self {
        Self { parallel: 3 }
    }
}

#[derive(Clone, Debug)]
pub struct Pickup {
    pub claim_limit: usize,
    pub failure_limit: usize,
    pub settle: Duration,
}

impl Default for Pickup {
    fn default() -> Self {
        Self { claim_limit: 10, failure_limit: 3, settle: 5 * MINUTE }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Security {
    pub review: bool,
    pub fix: bool,
}

#[derive(Clone, Debug)]
pub struct Sandbox {
    /// This command's sessions are confined.
    pub always: bool,
    pub writable: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    /// Names of more variables for confined sessions, where a last `*` stands for any ending.
    pub env: Vec<String>,
    /// For a sealed command.
    pub timeout: Duration,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self { always: false, writable: Vec::new(), readable: Vec::new(), env: Vec::new(), timeout: 15 * MINUTE }
    }
}

#[derive(Clone, Debug)]
pub struct Limits {
    pub repairs: usize,
    pub moves: usize,
    pub stall: Duration,
    pub session: Duration,
    pub ci: Duration,
    pub outage: Duration,
    pub usage_wait: Duration,
    /// Percent of the subscription past which Passes skip.
    pub usage: f64,
    /// US dollars for the whole command.
    pub cost: Option<f64>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            repairs: 5,
            moves: 5,
            stall: 30 * MINUTE,
            session: 4 * HOUR,
            ci: 3 * HOUR,
            outage: 15 * MINUTE,
            usage_wait: 6 * HOUR,
            usage: 100.0,
            cost: None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Notify {
    pub email: bool,
    pub to: Option<String>,
    pub from: Option<String>,
    pub smtp: Option<String>,
    pub password_command: Option<String>,
    pub command: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Logs {
    pub dir: PathBuf,
    pub keep: Duration,
}

impl Default for Logs {
    fn default() -> Self {
        Self { dir: "~/.thirdshift/logs".into(), keep: 90 * 24 * HOUR }
    }
}

/// Timing that only tests change.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// How long checks get to appear.
    pub grace: Duration,
    /// Replaces every computed pause between two polls or two tries.
    pub poll: Option<Duration>,
    /// How long `status` waits for GitHub.
    pub glance: Duration,
}

impl Default for Pace {
    fn default() -> Self {
        Self { grace: MINUTE, poll: None, glance: Duration::from_secs(4) }
    }
}

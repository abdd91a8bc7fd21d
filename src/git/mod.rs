//! Typed calls over `git`. The operator's habits change none of them, and only a push runs hooks.

mod changes;
mod history;
mod launch;
mod origin;
mod outgoing;
mod reflog;
mod stand_in;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use changes::Merge;
pub use launch::{Launch, origin};
pub use origin::{Fence, Origin, Push, Pusher};

use crate::failure::Result;
use crate::os::process::Process;

/// Long enough for a checkout of a huge repository, or a push hook that runs a test suite.
const DEADLINE: Duration = Duration::from_secs(3600);
const NEUTRAL: &[&str] = &[
    "color.ui=never",
    "core.quotePath=false",
    "core.fsmonitor=false",
    "core.logAllRefUpdates=true",
    "log.showSignature=false",
    "merge.conflictStyle=diff3",
    "rerere.enabled=false",
    "submodule.recurse=false",
    "checkout.workers=0",
    "gc.auto=0",
    "maintenance.auto=false",
];

/// A checkout to run git in.
#[derive(Clone, Debug)]
pub struct Git {
    dir: PathBuf,
    own_dir: Arc<OnceLock<PathBuf>>,
}

impl Git {
    pub fn at(dir: &Path) -> Self {
        Self { dir: dir.into(), own_dir: Arc::default() }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    fn with_hooks(&self) -> Process {
        let neutral = NEUTRAL.iter().flat_map(|setting| ["-c", setting]);
        Process::new("git").dir(&self.dir).args(neutral).env("LANGUAGE", "en").deadline(DEADLINE)
    }

    /// `git <args>`, without hooks.
    pub fn command(&self, args: &[&str]) -> Process {
        let process = self.with_hooks().args(["-c", "core.hooksPath=/dev/null", "--literal-pathspecs"]);
        process.args(args).named(format!("git {}", args.first().unwrap_or(&"")))
    }

    fn run(&self, args: &[&str]) -> Result<()> {
        self.command(args).text().map(drop)
    }

    fn lines(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(self.command(args).text()?.lines().map(String::from).collect())
    }

    /// The answer of a command that says "none" by exiting 1.
    fn optional(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.command(args).output()?;
        if output.code == 1 { Ok(None) } else { Ok(Some(output.success()?.text())) }
    }

    /// The paths that a command given `-z` lists.
    fn paths(&self, args: &[&str]) -> Result<Vec<PathBuf>> {
        use std::os::unix::ffi::OsStrExt;
        let listed = self.command(args).output()?.success()?.stdout;
        let paths = listed.split(|&byte| byte == 0).filter(|path| !path.is_empty());
        Ok(paths.map(|path| OsStr::from_bytes(path).into()).collect())
    }

    pub fn config(&self, key: &str) -> Result<Option<String>> {
        self.optional(&["config", "--get", key])
    }

    /// The git directory that this checkout shares with no other. git is asked once.
    fn own_dir(&self) -> Result<PathBuf> {
        if let Some(known) = self.own_dir.get() {
            return Ok(known.clone());
        }
        let found = self.command(&["rev-parse", "--absolute-git-dir"]).text()?;
        Ok(self.own_dir.get_or_init(|| found.into()).clone())
    }

    pub fn has_push_hook(&self) -> Result<bool> {
        Ok(self.git_path("hooks/pre-push")?.exists())
    }

    /// Where git keeps `name`, such as `MERGE_HEAD` or `hooks`, for this checkout.
    pub fn git_path(&self, name: &str) -> Result<PathBuf> {
        Ok(self.with_hooks().args(["rev-parse", "--path-format=absolute", "--git-path", name]).text()?.into())
    }
}

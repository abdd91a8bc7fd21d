//! Fetching from and pushing to origin, through outages.

use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

use regex::regex;

use super::{Git, Launch};
use crate::failure::{Failure, Kind, Result};
use crate::names::{Branch, Commit};
use crate::os::keeper;
use crate::os::process::{Output, Process};
use crate::patience::{Patience, Try};

/// git holds the lock on a ref for a moment. One this old was left by a crash.
const STALE_LOCK: Duration = Duration::from_secs(5);
const PUSH: &[&str] = &["push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no", "--no-force-if-includes"];
/// git exits 128 for a lost connection and a lost login alike. Only its words tell them apart.
const NO_ACCESS: &[&str] = &[
    "Permission denied (",
    "Authentication failed",
    "could not read Username",
    "could not read Password",
    "Host key verification failed",
    "Repository not found",
    "Permission to ",
    "returned error: 403",
];

/// A ref on origin that must still have this value for a push to go through.
pub struct Fence {
    pub name: String,
    pub commit: Commit,
}

/// Where a push starts, and so where its hook runs, and the tag that the hook's processes get.
#[derive(Clone, Copy)]
pub struct Pusher<'a> {
    pub git: &'a Git,
    pub tag: &'a str,
}

/// What became of a push.
#[derive(Debug, PartialEq, Eq)]
pub enum Push {
    Done,
    /// Origin's branch has commits that the pushed one lacks.
    Behind,
    /// A ref did not have the value that was expected of it.
    Stale,
    /// The pre-push hook said no, in these words.
    HookRefused(String),
    /// Origin said no, in these words.
    Refused(String),
}

#[derive(Clone)]
pub struct Origin {
    pub launch: Launch,
    patience: Arc<Patience>,
}

impl Origin {
    pub fn new(launch: Launch, patience: Arc<Patience>) -> Self {
        Self { launch, patience }
    }

    /// Brings the clone's copies of these branches and other refs up to date in one connection.
    ///
    /// Each name is fetched as a prefix, because git fails on a missing exact name, and it is
    /// just as much an answer that a branch is gone. A shallow clone is deepened, to have merge bases.
    pub fn fetch(&self, branches: &[&Branch], refs: &[&str]) -> Result<()> {
        let branches = branches.iter().map(|branch| format!("+{}*:{}*", branch.head_ref(), branch.origin_ref()));
        let mut refspecs: Vec<_> = branches.chain(refs.iter().map(|name| format!("+{name}*:{name}*"))).collect();
        refspecs.dedup();
        let options = ["--prune", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--refmap="];
        let mut silence = self.patience.answer_time();
        self.patience.persist(|_| {
            let _lock = self.launch.lock()?;
            let fetch = self.launch.git.command(&["fetch"]).args(options);
            let fetch = fetch.args(self.launch.is_shallow().then_some("--unshallow"));
            let output = transfer(fetch, &refspecs, &mut silence)?;
            self.clear_stale_lock(&output);
            if output.ok() { Ok(Try::Done(())) } else { unanswered(&output) }
        })
    }

    /// Only copies of origin's refs are fetched, so there is nothing to lose under their locks.
    fn clear_stale_lock(&self, output: &Output) {
        let named =
            regex!(r"/(refs/(?:remotes/origin|thirdshift)/[^\n]*\.lock)': File exists").captures(&output.stderr);
        let Some(lock) = named.map(|found| self.launch.common.join(&found[1])) else { return };
        let taken_at = || lock.metadata().and_then(|file| file.modified()).ok();
        let Some(taken) = taken_at() else { return };
        thread::sleep(STALE_LOCK.saturating_sub(taken.elapsed().unwrap_or_default()));
        if taken_at() == Some(taken) {
            let _ = fs::remove_file(&lock);
        }
    }

    /// Pushes `head` to `branch`, never by force, and only while the fence stands.
    pub fn push(&self, from: Pusher<'_>, head: &Commit, branch: &Branch, fence: &Fence) -> Result<Push> {
        let guard = format!("--force-with-lease={}:{}", fence.name, fence.commit);
        let refspecs = [format!("{}:{}", fence.commit, fence.name), format!("{head}:{}", branch.head_ref())];
        // A hook may run a test suite without a word.
        let hooked = from.git.has_push_hook()?;
        let mut silence = if hooked { super::DEADLINE } else { self.patience.answer_time() };
        let pushed = self.patience.persist(|_| {
            let push = from.git.with_hooks().named("git push").args(PUSH).args(["--atomic", &guard]);
            let push = if hooked { push.env(keeper::TAG, from.tag) } else { push };
            let output = transfer(push, &refspecs, &mut silence)?;
            // git reports on the refs only once the hook has let the push through.
            if hooked && output.code == 1 && !output.text().lines().any(|line| line.contains(&refspecs[1])) {
                return Ok(Try::Done(Push::HookRefused(format!("{}\n{}", output.text(), output.stderr))));
            }
            judge(&output)
        })?;
        if pushed == Push::Done {
            // A single-branch clone would not note this by itself.
            let _lock = self.launch.lock()?;
            self.launch.git.set_ref(&branch.origin_ref(), Some(head))?;
        }
        Ok(pushed)
    }

    /// Creates, replaces or deletes a ref by compare-and-swap, without hooks.
    pub fn swap(&self, name: &str, old: Option<&Commit>, new: Option<&Commit>) -> Result<Push> {
        let mut tries = 0;
        self.patience.persist(|_| {
            tries += 1;
            self.swap_within(self.patience.answer_time() * tries.min(4), name, old, new)
        })
    }

    /// One try of [`Origin::swap`].
    pub fn try_swap(&self, name: &str, old: Option<&Commit>, new: Option<&Commit>) -> Result<Try<Push>> {
        self.swap_within(self.patience.answer_time(), name, old, new)
    }

    fn swap_within(&self, time: Duration, name: &str, old: Option<&Commit>, new: Option<&Commit>) -> Result<Try<Push>> {
        let [old, new] = [old, new].map(|commit| commit.map_or("", |commit| &commit.0));
        let push = self.launch.git.command(PUSH).args(["--no-signed", &format!("--force-with-lease={name}:{old}")]);
        judge(&push.args(["origin", &format!("{new}:{name}")]).deadline(time).output()?)
    }

    /// Logs in to origin as a push would, and sends nothing.
    pub fn try_pushing(&self) -> Result<()> {
        self.patience.persist(|_| {
            let push =
                self.launch.git.command(PUSH).args(["--dry-run", "--no-signed", "origin", ":refs/thirdshift/probe"]);
            let output = push.deadline(self.patience.answer_time()).output()?;
            if output.ok() { Ok(Try::Done(())) } else { unanswered(&output) }
        })
    }

    /// Deletes a branch if it is still at `tip`, so that nobody's later commit goes with it.
    pub fn delete_branch(&self, branch: &Branch, tip: &Commit) -> Result<()> {
        match self.swap(&branch.head_ref(), Some(tip), None)? {
            Push::Done => {
                let _lock = self.launch.lock()?;
                self.launch.git.set_ref(&branch.origin_ref(), None)
            }
            refusal => {
                self.fetch(&[branch], &[])?;
                match (self.launch.git.on_origin(branch)?, refusal) {
                    (None, _) => Ok(()),
                    (_, Push::Refused(why)) => Err(Failure::failed(why)),
                    _ => Err(Failure::failed("it has new commits")),
                }
            }
        }
    }
}

/// A transfer that shows no progress for `silence` is given up, and the next one gets twice as long.
fn transfer(git: Process, refspecs: &[String], silence: &mut Duration) -> Result<Output> {
    let mut output = git.args(["--progress", "origin"]).args(refspecs).silence(*silence).interruptible().output()?;
    *silence *= if output.timed_out { 2 } else { 1 };
    let progress = regex!(r"(?m)^((remote: )?(Enumerating|Total|Delta compression) |From |.*\d% \(\d+/\d+\)).*\n?");
    output.stderr = progress.replace_all(&output.stderr, "").into();
    Ok(output)
}

fn judge(output: &Output) -> Result<Try<Push>> {
    let report = output.text();
    let rejected: Vec<_> = report.lines().filter(|line| line.starts_with("!\t")).collect();
    let any = |summary: &str| rejected.iter().any(|line| line.contains(summary));
    let server_fault =
        ["Internal Server Error", "fatal error in commit_refs"].iter().any(|sign| output.stderr.contains(sign));
    Ok(Try::Done(if output.ok() {
        Push::Done
    } else if any("(stale info)") {
        Push::Stale
    } else if any("(fetch first)") || any("(non-fast-forward)") {
        Push::Behind
    } else if any("[remote failure]") || any("Internal Server Error") || server_fault {
        return unanswered(output);
    } else if !rejected.is_empty() {
        Push::Refused(format!("{} {}", output.failure(), rejected.join(" ")))
    } else {
        return unanswered(output);
    }))
}

fn unanswered<T>(output: &Output) -> Result<Try<T>> {
    let failure = output.failure();
    if NO_ACCESS.iter().any(|sign| output.stderr.contains(sign)) {
        return Err(Failure::circumstance(format!("origin refuses this account: {failure}"))
            .hint("make `git fetch` and `git push` work without a prompt, for example with `gh auth setup-git`"));
    }
    if failure.kind == Kind::Circumstance { Err(failure) } else { Ok(Try::Down(failure.cause)) }
}

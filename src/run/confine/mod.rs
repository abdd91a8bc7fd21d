//! The confined profile: a session or a command works in the Worktree, and has no hold on anything else.
//!
//! Inside, the Worktree's `.git` leads to a stand-in. Afterwards its commits are taken in as plain
//! objects, and whatever was planted for a later, unconfined program to run is taken back out.

mod commits;
mod harness;
mod planted;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::failure::{Context, Result};
use crate::git::Git;
use crate::journal::Journal;
use crate::names::Commit;
use crate::os::sandbox::{Mount, Sandbox, package_caches};
use crate::os::{files, tree};
use crate::settings::Settings;

/// Where the stand-in is, seen from inside.
const GIT_DIR: &str = "/run/thirdshift/git";

pub struct Confinement<'a> {
    pub settings: &'a Settings,
    pub journal: &'a Journal,
    pub git: &'a Git,
    /// The Run's own folder for this, which outlives a crash.
    pub folder: PathBuf,
}

/// Who goes inside.
#[derive(Clone, Copy)]
pub enum Visitor<'a> {
    /// The Harness, with its login. Its commits count, with `wording` for their messages if there is one.
    Session { reads: &'a Path, writes: &'a Path, wording: Option<&'a str> },
    /// `setup`, `verify` or `teardown`.
    Command,
}

/// How things stood before a visit. It is on disk until the Worktree is safe to use again.
#[derive(Serialize, Deserialize)]
struct Before {
    head: Commit,
    merging: bool,
    commits_count: bool,
    wording: Option<String>,
    borrowed: Vec<PathBuf>,
    guarded: planted::Guarded,
}

impl Confinement<'_> {
    /// Calls `visit` with the words that confine a program, and makes the Worktree safe however it ends.
    pub fn around<T>(&self, visitor: Visitor<'_>, visit: impl FnOnce(Vec<OsString>) -> Result<T>) -> Result<T> {
        self.settle()?;
        let visited = self.prepare(visitor).and_then(|sandbox| visit(sandbox.words()));
        self.settle()?;
        visited
    }

    /// Finishes the last visit, if a crash has not let it finish. No other git may run in the Worktree until then.
    pub fn settle(&self) -> Result<()> {
        let record = self.visit().join("before.json");
        let Some(before) = files::read_json::<Before>(&record)? else { return Ok(()) };
        let export = before.commits_count.then(|| commits::export(self, &before));
        before.guarded.reset_repositories(self.git.dir()).context("clear the Worktree of nested repositories")?;
        let taken_in = export.map_or(Ok(()), |export| export?.take_in(self, &before));
        before.guarded.reset_settings(self, &before.head)?;
        taken_in?;
        fs::remove_file(&record).context(format_args!("remove {}", record.display()))
    }

    /// Removes the caches and the Harness's state, and forgets any visit. The Worktree is gone, or settled.
    pub fn clear(&self) -> Result<()> {
        tree::remove(&self.folder).context(format_args!("remove {}", self.folder.display()))
    }

    fn prepare(&self, visitor: Visitor<'_>) -> Result<Sandbox> {
        tree::remove(&self.visit()).context(format_args!("clear {}", self.visit().display()))?;
        files::write(&self.visit().join("pointer"), format!("gitdir: {GIT_DIR}\n").as_bytes())?;
        let before = Before {
            head: self.git.head()?,
            merging: self.git.is_merging()?,
            commits_count: matches!(visitor, Visitor::Session { .. }),
            wording: if let Visitor::Session { wording, .. } = visitor { wording.map(String::from) } else { None },
            borrowed: self.git.make_stand_in(&self.stand_in())?,
            guarded: planted::Guarded::note(self)?,
        };
        files::write_json(&self.visit().join("before.json"), &before)?;
        before.guarded.detach_submodules(self.git.dir()).context("detach the submodules")?;

        let mut sandbox = Sandbox::confined(&self.settings.sandbox, self.git.dir());
        self.open_worktree(&mut sandbox, &before);
        if let Visitor::Session { reads, writes, .. } = visitor {
            sandbox.read(reads);
            sandbox.write(writes);
            harness::admit(self.settings.harness.name, &mut sandbox, &self.folder.join("harness"))?;
        }
        self.lend_caches(&mut sandbox)?;
        Ok(sandbox)
    }

    fn open_worktree(&self, sandbox: &mut Sandbox, before: &Before) {
        sandbox.write(self.git.dir());
        sandbox.mount(self.git.dir().join(".git"), Mount::Read(self.visit().join("pointer")));
        sandbox.mount(GIT_DIR, Mount::Write(self.stand_in()));
        before.borrowed.iter().for_each(|objects| sandbox.read(objects));
    }

    /// Downloads last for the Run, in caches of its own: the operator's would run what was put in them.
    fn lend_caches(&self, sandbox: &mut Sandbox) -> Result<()> {
        let home = sandbox.home().to_owned();
        let places = package_caches(&home).into_iter().chain([home.join(".cache"), home.join(".npm")]);
        for (number, place) in places.enumerate() {
            if sandbox.is_free(&place) {
                let cache = self.folder.join(format!("cache-{number}"));
                files::private_dir(&cache)?;
                sandbox.mount(place, Mount::Write(cache));
            }
        }
        Ok(())
    }

    fn visit(&self) -> PathBuf {
        self.folder.join("visit")
    }

    fn stand_in(&self) -> PathBuf {
        self.visit().join("git")
    }
}

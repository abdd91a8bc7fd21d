//! The Worktree: a checkout beside the clone, its temp folder, and the processes that run in it.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::Shift;
use super::confine::{Confinement, Visitor};
use super::security::fix_description;
use crate::ci::excerpt::Excerpt;
use crate::failure::{Context, Failure, Result};
use crate::git::Git;
use crate::journal::{Journal, Spend};
use crate::names::{Branch, Commit};
use crate::os::lock::Lock;
use crate::os::process::Process;
use crate::os::{self, files, keeper};
use crate::session::{Desk, Handback, Prompt};

/// The characters of a failing command's output that a prompt gets.
pub const OUTPUT_BUDGET: usize = 12_000;

/// What is noted in the clone before it is made, so that it can be found after a crash.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Footprint {
    /// Marks this Worktree's processes.
    tag: String,
    scratch: PathBuf,
    /// The checkout is complete, so what differs in it from HEAD is work.
    pub checked_out: bool,
    /// What `copy` and `setup` put there and git does not ignore. It is no part of the work.
    pub furniture: Vec<PathBuf>,
}

pub struct Worktree<'a> {
    pub(super) shift: &'a Shift,
    pub(super) journal: Journal,
    pub git: Git,
    /// `None` for a detached, throwaway Worktree.
    pub(super) branch: Option<Branch>,
    pub(super) confined: bool,
    pub(super) footprint: Footprint,
    footprint_path: PathBuf,
    pub handback: Handback,
    slot: (usize, Lock),
}

impl<'a> Worktree<'a> {
    /// Reserves `<clone>-<name>`, first ending the processes and removing the temp folder of a
    /// command that died there. The caller holds a Lease that makes the name its own.
    pub fn reserve(
        shift: &'a Shift,
        journal: &Journal,
        name: &str,
        branch: Option<Branch>,
        confined: bool,
    ) -> Result<Self> {
        let footprint_path = shift.origin.launch.common.join(format!("thirdshift/worktree-{name}.json"));
        let earlier = files::read_json::<Footprint>(&footprint_path)?;
        earlier.iter().for_each(Footprint::sweep);
        let tag = os::unique_id();
        let scratch = std::env::temp_dir().join(format!("thirdshift-{tag}"));
        let footprint = Footprint { tag, scratch, ..earlier.unwrap_or_default() };
        files::write_json(&footprint_path, &footprint)?;
        files::private_dir(&footprint.scratch)?;
        Ok(Self {
            shift,
            journal: journal.clone(),
            git: Git::at(&shift.origin.launch.beside(name)),
            branch,
            confined,
            handback: Handback::new(footprint.scratch.join("handback"))?,
            footprint,
            footprint_path,
            slot: free_slot(shift)?,
        })
    }

    /// A detached Worktree at `start`, for a session whose changes are thrown away.
    pub fn throwaway<T>(
        shift: &'a Shift,
        name: &str,
        start: &Commit,
        confined: bool,
        work: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let path = shift.origin.launch.beside(name);
        if path.exists() && !shift.origin.launch.common.join(format!("thirdshift/worktree-{name}.json")).exists() {
            return Err(Failure::refused(format!("{} is in the way of the Worktree", path.display())).hint("move it"));
        }
        let mut worktree = Self::reserve(shift, &shift.journal, name, None, confined)?;
        let result = worktree.check_out(start).and_then(|()| worktree.furnish()).and_then(|()| work(&worktree));
        worktree.close(false);
        result
    }

    pub fn path(&self) -> &Path {
        self.git.dir()
    }

    pub(super) fn scratch(&self) -> &Path {
        &self.footprint.scratch
    }

    pub(super) fn confinement(&self) -> Confinement<'_> {
        let folder = self.footprint_path.with_extension("confined");
        Confinement { settings: &self.shift.settings, journal: &self.journal, git: &self.git, folder }
    }

    /// Calls `work` with the words that go before a program here: none, unless the Worktree is confined.
    fn admit<T>(&self, visitor: Visitor<'_>, work: impl FnOnce(Vec<OsString>) -> Result<T>) -> Result<T> {
        if self.confined { self.confinement().around(visitor, work) } else { work(Vec::new()) }
    }

    /// Whether there is a complete checkout, which may hold work.
    pub fn exists(&self) -> bool {
        self.footprint.checked_out && self.path().exists()
    }

    /// Makes the checkout at `start`, in place of any half-made one.
    pub(super) fn check_out(&mut self, start: &Commit) -> Result<()> {
        let launch = &self.shift.origin.launch;
        self.note(|footprint| (footprint.checked_out, footprint.furniture) = (false, Vec::new()))?;
        launch.remove_worktree(self.path())?;
        self.confinement().clear()?;
        launch.add_worktree(self.path(), self.branch.as_ref(), start)?;
        self.note(|footprint| footprint.checked_out = true)
    }

    /// Submodules, the `copy` files and the `setup` command.
    pub(super) fn furnish(&mut self) -> Result<()> {
        let config = &self.shift.settings.worktree;
        self.git.update_submodules()?;
        if config.copy.is_empty() && config.setup.is_none() {
            return Ok(());
        }
        config.copy.iter().try_for_each(|path| self.copy_in(path))?;
        let failed = config.setup.as_ref().map_or(Ok(None), |setup| self.shell("setup", setup, Daemons::Stay));
        let furniture = self.git.untracked()?;
        self.note(|footprint| footprint.furniture = furniture)?;
        match failed? {
            Some(output) => {
                Err(Failure::failed(format!("`worktree.setup` failed: {}", crate::text::line(&output, 600)))
                    .hint(format!("its output is in {}", self.journal.file("setup.log")?.display())))
            }
            None => Ok(()),
        }
    }

    fn copy_in(&self, relative: &Path) -> Result<()> {
        let source = self.shift.git().dir().join(relative);
        if !source.exists() {
            self.journal.warn(format!("`worktree.copy` names {}, which does not exist", source.display()));
            return Ok(());
        }
        let copy = || -> std::io::Result<()> {
            for entry in WalkDir::new(&source).follow_links(true) {
                let entry = entry?;
                let inside = entry.path().strip_prefix(self.shift.git().dir()).unwrap_or(relative);
                let target = self.path().join(inside);
                // What the branch has there stays, and a link on it must not lead the copy elsewhere.
                let linked =
                    inside.ancestors().any(|part| !part.as_os_str().is_empty() && self.path().join(part).is_symlink());
                if entry.file_type().is_file() && !linked && !target.exists() {
                    target.parent().map_or(Ok(()), fs::create_dir_all)?;
                    fs::copy(entry.path(), target)?;
                }
            }
            Ok(())
        };
        copy().context(format_args!("copy {}", source.display()))
    }

    /// Runs one of the config's commands. If it fails, the answer is the telling part of its output.
    pub(super) fn shell(&self, name: &str, command: &str, daemons: Daemons) -> Result<Option<String>> {
        self.journal.say(format!("{name}: {command}"));
        let log = self.journal.file(&format!("{name}.log"))?;
        let _ = fs::remove_file(&log);
        let output = self.admit(Visitor::Command, |mut words| {
            words.extend(["sh", "-c", command].map(OsString::from));
            let process = match daemons {
                Daemons::Stay if !self.confined => Process::new(&words[0]).env(keeper::TAG, &self.footprint.tag),
                _ => Process::kept(&words[0], &self.passing_tag())?,
            };
            let process = process.args(&words[1..]).dir(self.path()).env("THIRDSHIFT_SLOT", self.slot.0.to_string());
            process.log_to(&log)?.deadline(self.shift.settings.limits.session).interruptible().output()
        })?;
        if output.ok() {
            return Ok(None);
        }
        let mut excerpt = Excerpt::default();
        files::read_in_pieces(&log, |piece| excerpt.feed(piece))?;
        let how = if output.timed_out { "it timed out".into() } else { format!("it exited {}", output.code) };
        Ok(Some(self.shift.hub.secrets().redact(&format!("{}\n({how})", excerpt.finish(OUTPUT_BUDGET)))))
    }

    /// One agent session here, with its Resumes.
    pub fn session(
        &self,
        label: &str,
        prompt: &Prompt,
        halt: &(dyn Fn() -> Result<()> + Sync),
        accept: &dyn Fn(&Handback) -> Result<()>,
    ) -> (Spend, Result<()>) {
        let wording = prompt.confidential.as_ref().map(|_| fix_description().title);
        let visitor =
            Visitor::Session { reads: self.scratch(), writes: self.handback.dir(), wording: wording.as_deref() };
        let mut spend = Spend::default();
        let result = self.admit(visitor, |prefix| {
            let desk = Desk {
                worktree: self.path(),
                scratch: &self.footprint.scratch,
                handback: &self.handback,
                tag: &self.passing_tag(),
                slot: self.slot.0,
                journal: &self.journal,
                prefix: &prefix,
                halt,
            };
            let (spent, result) = self.shift.agent.run(&desk, label, prompt, accept);
            spend = spent;
            result
        });
        (spend, result)
    }

    /// For processes that end with their command. What `setup` started lives on until the teardown.
    fn passing_tag(&self) -> String {
        format!("{}-passing", self.footprint.tag)
    }

    fn note(&mut self, change: impl FnOnce(&mut Footprint)) -> Result<()> {
        change(&mut self.footprint);
        files::write_json(&self.footprint_path, &self.footprint)
    }

    /// Tears down and, unless told to `keep` it, removes the checkout and its branch. True if they are gone.
    pub(super) fn close(&mut self, keep: bool) -> bool {
        let teardown = self.shift.settings.worktree.teardown.as_ref().filter(|_| self.exists());
        if let Some(teardown) = teardown
            && !matches!(self.shell("teardown", teardown, Daemons::Stay), Ok(None))
        {
            self.journal.warn("`worktree.teardown` failed; its output is beside the Session logs");
        }
        self.sweep();
        !keep && self.remove().inspect_err(|failure| self.journal.warn(failure.to_string())).is_ok()
    }

    /// Ends its processes and removes its temp folder.
    pub(super) fn sweep(&self) {
        self.footprint.sweep();
    }

    fn remove(&mut self) -> Result<()> {
        let launch = &self.shift.origin.launch;
        // On a full disk this note fails, and the removal is then needed all the more.
        let _ = self.note(|footprint| footprint.checked_out = false);
        launch.remove_worktree(self.path())?;
        self.confinement().clear()?;
        self.branch.iter().try_for_each(|branch| launch.delete_branch(branch))?;
        let _ = fs::remove_file(&self.footprint_path);
        Ok(())
    }
}

/// What becomes of the processes that a command leaves running. None outlives a sandbox.
#[derive(Clone, Copy)]
pub(super) enum Daemons {
    Stay,
    End,
}

impl Footprint {
    fn sweep(&self) {
        if !self.tag.is_empty() {
            keeper::end_tagged(&self.tag);
            let _ = fs::remove_dir_all(&self.scratch);
        }
    }
}

/// The lowest number that no live Worktree on this machine has.
fn free_slot(shift: &Shift) -> Result<(usize, Lock)> {
    let mut slot = 1;
    loop {
        match Lock::attempt(&shift.settings.home.join(format!("locks/slot-{slot}")))? {
            Some(lock) => return Ok((slot, lock)),
            None => slot += 1,
        }
    }
}

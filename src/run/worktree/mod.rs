//! The Worktree: a checkout beside the clone, its temp folder, and the processes that run in it.

mod footprint;
mod furnish;
mod leftovers;
mod strays;

use std::ffi::OsString;
use std::path::Path;

use footprint::Footprint;

use super::Shift;
use super::confine::{Confinement, Visitor};
use super::security::fix_description;
use crate::failure::{Failure, Result};
use crate::git::Git;
use crate::journal::{Journal, Spend};
use crate::names::{Branch, Commit};
use crate::os::lock::Lock;
use crate::session::{Desk, Handback, Prompt};

/// The characters of a failing command's output that a prompt gets.
pub const OUTPUT_BUDGET: usize = 12_000;

pub struct Worktree<'a> {
    pub(super) shift: &'a Shift,
    pub(super) journal: Journal,
    pub git: Git,
    /// `None` for a detached, throwaway Worktree.
    pub(super) branch: Option<Branch>,
    pub(super) confined: bool,
    name: String,
    footprint: Footprint,
    pub handback: Handback,
    slot: (usize, Lock),
}

impl<'a> Worktree<'a> {
    /// Reserves `<repo>-<name>`, first clearing up after any command that died in this clone.
    /// The caller holds a Lease that makes the name its own.
    pub fn reserve(
        shift: &'a Shift,
        journal: &Journal,
        name: &str,
        branch: Option<Branch>,
        confined: bool,
    ) -> Result<Self> {
        Self::sweep_dead(shift);
        let footprint = Footprint::take(shift, name)?;
        Ok(Self {
            shift,
            journal: journal.clone(),
            git: Git::at(&shift.beside(name)),
            branch,
            confined,
            handback: Handback::new(footprint.scratch.join("handback"))?,
            footprint,
            name: name.into(),
            slot: free_slot(shift)?,
        })
    }

    /// Ends the processes and removes the temp folders and throwaway checkouts of commands that died.
    pub fn sweep_dead(shift: &Shift) {
        for (name, footprint) in footprint::unheld(shift).filter(|(_, it)| it.throwaway || it.scratch.exists()) {
            footprint.sweep();
            if footprint.throwaway && shift.origin.launch.remove_worktree(&shift.beside(&name)).is_ok() {
                footprint.remove();
            }
        }
    }

    /// Tears down after a dead Run that will not be continued, and keeps its checkout.
    pub(super) fn abandon(shift: &'a Shift, branch: &Branch) -> Result<()> {
        let mut worktree = Self::reserve(shift, &shift.journal, &branch.0, Some(branch.clone()), false)?;
        worktree.confined = worktree.footprint.set_up.is_some_and(|(_, confined)| confined);
        let settled = worktree.confinement().settle();
        worktree.close(true);
        settled
    }

    /// A detached Worktree at `start`, for a session whose changes are thrown away.
    pub fn throwaway<T>(
        shift: &'a Shift,
        name: &str,
        start: &Commit,
        confined: bool,
        work: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let path = shift.beside(name);
        if path.exists() && !footprint::path(shift, name).exists() {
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

    /// Marks the processes that may live as long as the Worktree.
    pub(super) fn tag(&self) -> &str {
        &self.footprint.tag
    }

    pub(super) fn confinement(&self) -> Confinement<'_> {
        let folder = footprint::path(self.shift, &self.name).with_extension("confined");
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
        let throwaway = self.branch.is_none();
        self.footprint.note(|it| {
            (it.throwaway, it.checked_out, it.furnishing, it.set_up) = (throwaway, false, false, None);
            (it.furniture, it.edits) = Default::default();
        })?;
        launch.remove_worktree(self.path())?;
        self.confinement().clear()?;
        self.git = launch.add_worktree(self.path(), self.branch.as_ref(), start)?;
        self.footprint.note(|footprint| footprint.checked_out = true)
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
        // A Harness renews its login as it goes.
        self.shift.hub.secrets().learn(self.shift.agent.secrets());
        (spend, result)
    }

    /// For processes that end with their command. What `setup` started lives on until the teardown.
    fn passing_tag(&self) -> String {
        format!("{}-passing", self.footprint.tag)
    }

    /// Tears down and, unless told to `keep` them, removes the checkout and its branch. True if they are gone.
    pub(super) fn close(&mut self, keep: bool) -> bool {
        self.tear_down();
        self.footprint.sweep();
        !keep && self.remove().inspect_err(|failure| self.journal.warn(failure.to_string())).is_ok()
    }

    fn remove(&mut self) -> Result<()> {
        let launch = &self.shift.origin.launch;
        // On a full disk this note fails, and the removal is then needed all the more.
        let _ = self.footprint.note(|footprint| footprint.checked_out = false);
        launch.remove_worktree(self.path())?;
        self.confinement().clear()?;
        self.branch.iter().try_for_each(|branch| launch.delete_branch(branch))?;
        self.footprint.remove();
        Ok(())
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

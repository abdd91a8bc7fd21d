//! The config's `copy`, `setup`, `verify` and `teardown`. What they leave is no part of the work.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{OUTPUT_BUDGET, Worktree, footprint};
use crate::ci::excerpt::Excerpt;
use crate::failure::{Context, Failure, Result};
use crate::os::process::Process;
use crate::os::{files, interrupt, keeper, tree};
use crate::run::confine::Visitor;
use crate::text;

/// What becomes of the processes that a command leaves running. None outlives a sandbox.
#[derive(Clone, Copy)]
enum Daemons {
    Stay,
    End,
}

impl Worktree<'_> {
    /// Submodules, the `copy` files and the `setup` command.
    pub fn furnish(&mut self) -> Result<()> {
        let config = &self.shift.settings.worktree;
        self.tear_down();
        interrupt::check()?;
        self.git.update_submodules()?;
        if config.copy.is_empty() && config.setup.is_none() && config.teardown.is_none() {
            return Ok(());
        }
        let place = (self.slot.0, self.confined);
        self.footprint.note(|footprint| (footprint.furnishing, footprint.set_up) = (true, Some(place)))?;
        config.copy.iter().try_for_each(|path| self.copy_in(path))?;
        let failed = config.setup.as_ref().map_or(Ok(None), |setup| self.shell("setup", setup, Daemons::Stay));
        self.note_furniture()?;
        let Some(output) = failed? else { return Ok(()) };
        Err(Failure::failed(format!("`worktree.setup` failed: {}", text::line(&output, 600)))
            .hint(format!("its output is in {}", self.journal.file("setup.log")?.display())))
    }

    /// Notes what `copy` and `setup` have left, if that is still to be done.
    pub fn note_furniture(&mut self) -> Result<()> {
        if !self.footprint.furnishing {
            return Ok(());
        }
        self.confinement().settle()?;
        let (furniture, edits, head) = (self.git.untracked()?, self.git.edited()?, self.git.head()?);
        let keep = |file: &PathBuf| tree::copy(&self.path().join(file), &self.as_set_up(file), |_| true);
        tree::remove(&self.as_set_up("".as_ref()))
            .and_then(|()| edits.iter().try_for_each(keep))
            .context("keep setup's edits")?;
        self.footprint
            .note(|it| (it.furnishing, it.furniture, it.edits, it.edited_at) = (false, furniture, edits, Some(head)))
    }

    /// The copy of a tracked file as `setup` left it.
    fn as_set_up(&self, file: &Path) -> PathBuf {
        footprint::path(self.shift, &self.name).with_extension("edits").join(file)
    }

    pub(super) fn is_furniture(&self, file: &Path) -> bool {
        let copied = self.shift.settings.worktree.copy.iter().any(|copied| file.starts_with(copied));
        copied || self.footprint.furniture.iter().any(|furniture| furniture == file)
    }

    /// Takes back `setup`'s edits to the tracked files that are still as it left them, for a commit or a merge.
    pub fn undo_setup_edits(&self) -> Result<()> {
        let untouched = |file: &&PathBuf| tree::same(&self.path().join(file), &self.as_set_up(file));
        self.git.restore(&self.footprint.edits.iter().filter(untouched).cloned().collect::<Vec<_>>())
    }

    /// Makes them again for a session or `verify`, in the files that no commit has changed since.
    pub fn redo_setup_edits(&self) -> Result<()> {
        let Some(since) = self.footprint.edited_at.as_ref().filter(|_| !self.footprint.edits.is_empty()) else {
            return Ok(());
        };
        let (changed, merging) = (self.git.changed_since(since)?, self.git.is_merging()?);
        let due = |file: &&PathBuf| !merging && !changed.contains(file) && tree::is_direct(self.path(), file);
        for file in self.footprint.edits.iter().filter(due) {
            let place = self.path().join(file);
            let redone = tree::remove(&place).and_then(|()| tree::copy(&self.as_set_up(file), &place, |_| true));
            redone.context(format_args!("write {}", place.display()))?;
        }
        Ok(())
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

    /// Runs the `verify` command. If it fails, the answer is the telling part of its output.
    pub fn verify(&self, command: &str) -> Result<Option<String>> {
        self.redo_setup_edits()?;
        let failed = self.shell("verify", command, Daemons::End);
        self.undo_side_effects().and(failed)
    }

    /// Takes back what a command that should only have looked did to a clean checkout.
    pub fn undo_side_effects(&self) -> Result<()> {
        self.git.discard_edits()?;
        for file in self.git.untracked()?.iter().filter(|file| !self.is_furniture(file)) {
            tree::remove(&self.path().join(file)).context(format_args!("remove {}", file.display()))?;
        }
        Ok(())
    }

    /// Runs `teardown` if it is due. One that a dead command owes in another slot is left, as that may be in use.
    pub(super) fn tear_down(&mut self) {
        let due = self.exists() && self.footprint.set_up == Some((self.slot.0, self.confined));
        let Some(teardown) = self.shift.settings.worktree.teardown.as_ref().filter(|_| due) else { return };
        if !matches!(self.shell("teardown", teardown, Daemons::Stay), Ok(None)) {
            self.journal.warn("`worktree.teardown` failed; its output is beside the Session logs");
        }
        let _ = self.footprint.note(|footprint| footprint.set_up = None);
    }

    fn shell(&self, name: &str, command: &str, daemons: Daemons) -> Result<Option<String>> {
        self.journal.say(format!("{name}: {command}"));
        let log = self.journal.file(&format!("{name}.log"))?;
        files::write(&log, b"")?;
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
        let how = if output.timed_out { "timed out".into() } else { format!("exited {}", output.code) };
        let said = self.shift.hub.secrets().redact(&excerpt.finish(OUTPUT_BUDGET));
        // A test may well print the words for a full disk.
        let full = Failure::of_full_disk(&format!("`worktree.{name}` {how}: the disk is full"), &said);
        full.filter(|_| name != "verify" || [self.path(), self.scratch()].into_iter().any(is_full))
            .map_or(Ok(()), Err)?;
        Ok(Some(format!("{said}\n(it {how})")))
    }
}

fn is_full(folder: &Path) -> bool {
    files::free_megabytes(folder).is_ok_and(|free| free < 100)
}

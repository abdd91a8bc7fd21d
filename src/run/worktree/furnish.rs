//! The config's `copy`, `setup`, `verify` and `teardown`. What they leave is no part of the work.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::WalkDir;

use super::{OUTPUT_BUDGET, Worktree};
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
        let dated = |file: PathBuf| self.modified(&file).map(|time| (file, time));
        let (furniture, edits) = (self.git.untracked()?, self.git.edited()?.into_iter().filter_map(dated).collect());
        self.footprint.note(|it| (it.furnishing, it.furniture, it.edits) = (false, furniture, edits))
    }

    fn modified(&self, file: &Path) -> Option<SystemTime> {
        self.path().join(file).symlink_metadata().and_then(|found| found.modified()).ok()
    }

    pub(super) fn is_furniture(&self, file: &Path) -> bool {
        let copied = self.shift.settings.worktree.copy.iter().any(|copied| file.starts_with(copied));
        copied || self.footprint.furniture.iter().any(|furniture| furniture == file)
    }

    /// Takes back the edits that `setup` made to tracked files, where nobody has written to those since.
    pub fn undo_setup_edits(&self) -> Result<()> {
        let untouched = self.footprint.edits.iter().filter(|(file, time)| self.modified(file) == Some(*time));
        self.git.restore(&untouched.map(|(file, _)| file.clone()).collect::<Vec<_>>())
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
        Failure::of_full_disk(&format!("`worktree.{name}` {how}: the disk is full"), &said).map_or(Ok(()), Err)?;
        Ok(Some(format!("{said}\n(it {how})")))
    }
}

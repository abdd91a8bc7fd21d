//! Bringing whatever an agent left in the Worktree onto the Issue branch, except what must not be published.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::worktree::Worktree;
use crate::failure::{Failure, Result};
use crate::git::Merge;
use crate::names::Branch;
use crate::os::process::Process;
use crate::os::{self, files};

const LARGEST_FILE: u64 = 50_000_000;

static CREDENTIAL_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"\.env(\..*)?|.*\.env|\.envrc|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|.*\.(key|p12|pfx|jks|keystore|ppk)";
    let more = r"\.netrc|\.npmrc|\.pypirc|\.pgpass|\.git-credentials|\.?credentials(\.json|\.toml)?";
    Regex::new(&format!("(?i)^({names}|{more})$")).unwrap()
});
static SAMPLE_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)(^|\.)(example|sample|template|dist)(\.|$)").unwrap());
static PRIVATE_KEY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m)(^|"private_key": *")-----BEGIN [A-Z ]*PRIVATE KEY"#).unwrap());

/// Why a new file must not be committed unseen, if there is a reason.
fn objection(path: &Path) -> Option<&'static str> {
    let found = path.symlink_metadata().ok().filter(|found| !found.is_symlink())?;
    let name = path.file_name()?.to_string_lossy();
    let mut start = Vec::new();
    if found.is_file() {
        let _ = File::open(path).and_then(|file| file.take(16 * 1024).read_to_end(&mut start));
    }
    if found.is_dir() {
        Some("is a repository of its own")
    } else if found.len() > LARGEST_FILE {
        Some("is larger than 50 MB")
    } else if CREDENTIAL_NAME.is_match(&name) && !SAMPLE_NAME.is_match(&name)
        || PRIVATE_KEY.is_match(&String::from_utf8_lossy(&start))
    {
        Some("looks like a credential")
    } else {
        None
    }
}

impl Worktree<'_> {
    /// Stages all uncommitted work. True if there is any.
    pub(super) fn stage_leftovers(&self) -> Result<bool> {
        let staged = self.git.staged_new()?;
        let unfit = |file: &PathBuf| self.is_furniture(file) || objection(&self.path().join(file)).is_some();
        let (submodules, unfit): (Vec<_>, Vec<_>) =
            staged.iter().filter(|file| unfit(file)).cloned().partition(|file| self.path().join(file).is_dir());
        self.git.unstage(&unfit)?;
        let mut new = Vec::new();
        let untracked = self.git.untracked()?.into_iter().chain(unfit).filter(|file| !submodules.contains(file));
        for file in untracked.filter(|file| !self.is_furniture(file)).collect::<std::collections::BTreeSet<_>>() {
            match objection(&self.path().join(&file)) {
                Some(objection) => self.rescue(&file, objection)?,
                None => new.push(file),
            }
        }
        self.git.stage(&new)
    }

    fn is_furniture(&self, file: &Path) -> bool {
        let copied = self.shift.settings.worktree.copy.iter().any(|copied| file.starts_with(copied));
        copied || self.footprint.furniture.iter().any(|furniture| furniture == file)
    }

    /// Moves a file beside the logs, and says so.
    pub(super) fn rescue(&self, file: &Path, because: &str) -> Result<()> {
        let folder = self.journal.rescue_folder()?;
        let taken = folder.join(file).symlink_metadata().is_ok();
        let target = if taken { folder.join(os::unique_id()) } else { folder }.join(file.components().as_path());
        target.parent().map_or(Ok(()), files::private_dir)?;
        // The logs may be on another file system, where a rename would fail.
        Process::new("mv")
            .arg(self.path().join(file))
            .arg(&target)
            .deadline(self.shift.settings.limits.session)
            .text()?;
        self.journal.warn(format!(
            "{} {because}, so it was not committed; it is now {}",
            file.display(),
            target.display()
        ));
        Ok(())
    }

    /// Undoes a half-done merge or rebase, keeping what was edited in it as a patch beside the logs.
    pub(super) fn abort_unfinished(&self) -> Result<()> {
        if self.git.is_unfinished()? {
            let patch = self.journal.rescue_folder()?.join(format!("unfinished-{}.patch", &os::unique_id()[..8]));
            files::write(&patch, &self.git.uncommitted_patch()?)?;
            self.git.abort()?;
            self.journal.say(format!("aborted an unfinished merge; its state is saved as {}", patch.display()));
        }
        Ok(())
    }

    /// Commits what is uncommitted, and merges in what was committed on other branches or on none.
    /// True if there was anything uncommitted.
    pub(super) fn gather(&self, branch: &Branch, message: &str) -> Result<bool> {
        self.confinement().settle()?;
        self.abort_unfinished()?;
        let uncommitted = self.stage_leftovers()?;
        if uncommitted {
            self.git.commit(message)?;
        }
        let (last, head) = (self.git.current_branch()?, self.git.head()?);
        let mut strays = self.git.branches_committed_here()?;
        strays.retain(|(stray, _)| stray != branch);
        if last.as_ref() != Some(branch) {
            self.git.switch(branch)?;
        }
        for tip in strays.iter().map(|(_, tip)| tip).chain([&head]) {
            if !self.git.contains("HEAD", tip)? {
                self.journal.say(format!("bringing {} from another branch onto {branch}", tip.short()));
                if self.git.merge(&tip.0, &format!("Merge work left on another branch into {branch}"))?
                    == Merge::Conflict
                {
                    return Ok(uncommitted);
                }
            }
        }
        for (stray, _) in strays.iter().filter(|(stray, _)| self.git.was_created_since_checkout(stray)) {
            self.shift.origin.launch.delete_branch(stray)?;
        }
        Ok(uncommitted)
    }

    /// Takes back what a command that should only have looked did to a clean checkout.
    pub(super) fn undo_side_effects(&self) -> Result<()> {
        self.git.discard_edits()?;
        for file in self.git.untracked()?.iter().filter(|file| !self.is_furniture(file)) {
            let path = self.path().join(file);
            let removed = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            removed.map_err(|error| Failure::failed(format!("could not remove {}: {error}", path.display())))?;
        }
        Ok(())
    }
}

//! Bringing whatever an agent left in the Worktree onto the Issue branch, except what must not be published.

use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::Worktree;
use crate::failure::{Context, Result};
use crate::names::Branch;
use crate::os::{self, files, tree};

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
    fn stage_leftovers(&self) -> Result<bool> {
        self.undo_setup_edits()?;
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

    /// Moves a file beside the logs, and says so.
    pub(super) fn rescue(&self, file: &Path, because: &str) -> Result<()> {
        let folder = self.journal.rescue_folder()?;
        let taken = folder.join(file).symlink_metadata().is_ok();
        let target = if taken { folder.join(os::unique_id()) } else { folder }.join(file.components().as_path());
        target.parent().map_or(Ok(()), files::private_dir)?;
        tree::relocate(&self.path().join(file), &target).context(format_args!("move {}", file.display()))?;
        if files::open_plain(&target).is_ok() {
            let _ = fs::set_permissions(&target, Permissions::from_mode(0o600));
        }
        self.journal.warn(format!(
            "{} {because}, so it was not committed; it is now {}",
            file.display(),
            target.display()
        ));
        Ok(())
    }

    /// Undoes a half-done merge or rebase, keeping what was edited in it as a patch beside the logs.
    pub fn abort_unfinished(&self) -> Result<()> {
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
    pub fn gather(&self, branch: &Branch, message: &str) -> Result<bool> {
        self.confinement().settle()?;
        self.abort_unfinished()?;
        let nested = self.dissolve_nested()?;
        let uncommitted = self.stage_leftovers()?;
        if uncommitted {
            self.git.commit(message)?;
        }
        self.keep_stashes(branch)?;
        self.bring_in(branch, nested).map(|()| uncommitted)
    }
}

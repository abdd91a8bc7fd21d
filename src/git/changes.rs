//! Changing a checkout: merges, commits and what lies uncommitted.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::Git;
use crate::failure::Result;
use crate::names::{Branch, Commit};

const PLAIN_MERGE: &[&str] =
    &["--commit", "--no-squash", "--no-edit", "--no-log", "--no-autostash", "--no-verify-signatures"];

#[derive(Debug, PartialEq, Eq)]
pub enum Merge {
    Clean,
    /// The merge is left in progress.
    Conflict,
}

impl Git {
    /// Merges `name` into HEAD. History is only ever merged, whatever the operator's config prefers.
    pub fn merge(&self, name: &str, message: &str) -> Result<Merge> {
        let output = self.command(&["merge", "--ff"]).args(PLAIN_MERGE).args(["-m", message, name]).output()?;
        if !output.ok() && !self.unmerged()?.is_empty() {
            return Ok(Merge::Conflict);
        }
        output.success().map(|_| Merge::Clean)
    }

    pub fn unmerged(&self) -> Result<Vec<PathBuf>> {
        let mut files = self.paths(&["diff-files", "-z", "--name-only", "--diff-filter=U"])?;
        files.dedup();
        Ok(files)
    }

    pub fn is_merging(&self) -> Result<bool> {
        Ok(self.own_dir()?.join("MERGE_HEAD").exists())
    }

    /// Whether a merge, rebase, cherry-pick or revert is half done.
    pub fn is_unfinished(&self) -> Result<bool> {
        let own = self.own_dir()?;
        let signs = ["MERGE_HEAD", "rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD", "REVERT_HEAD"];
        Ok(signs.iter().any(|sign| own.join(sign).exists()))
    }

    /// Backs out of whatever is half done.
    pub fn abort(&self) -> Result<()> {
        for operation in ["rebase", "am", "cherry-pick", "revert", "merge"] {
            if self.command(&[operation, "--abort"]).output()?.ok() {
                return Ok(());
            }
        }
        self.discard_edits()
    }

    pub fn discard_edits(&self) -> Result<()> {
        self.run(&["reset", "--quiet", "--hard"])
    }

    /// Removes the locks of a git that was killed. Nothing else may be running in this checkout.
    pub fn clear_locks(&self, branch: Option<&Branch>) -> Result<()> {
        let head = self.own_dir()?.join("HEAD.lock");
        let branch = branch.map(|branch| self.git_path(&format!("{}.lock", branch.head_ref()))).transpose()?;
        for lock in [head.with_file_name("index.lock"), head].into_iter().chain(branch) {
            let _ = fs::remove_file(lock);
        }
        Ok(())
    }

    pub fn is_clean(&self) -> Result<bool> {
        Ok(self.lines(&["status", "--porcelain", "--untracked-files=normal"])?.is_empty())
    }

    /// The tracked files that have been written to.
    pub fn edited(&self) -> Result<Vec<PathBuf>> {
        self.paths(&["diff-files", "-z", "--name-only", "--ignore-submodules", "--diff-filter=M"])
    }

    /// Puts tracked files back as HEAD has them.
    pub fn restore(&self, files: &[PathBuf]) -> Result<()> {
        self.for_files(&["restore", "--quiet", "--source=HEAD", "--staged", "--worktree"], files)
    }

    /// Moves the branch and the files to `commit`.
    pub fn reset_to(&self, commit: &Commit) -> Result<()> {
        self.run(&["reset", "--quiet", "--hard", &commit.0, "--"])
    }

    /// Makes `commit` an ancestor of HEAD without changing a file.
    pub fn adopt_history(&self, commit: &Commit, message: &str) -> Result<()> {
        let merge = self.command(&["merge", "--no-ff", "--strategy=ours"]).args(PLAIN_MERGE);
        merge.args(["-m", message, &commit.0]).text().map(drop)
    }

    /// The linked worktrees that lie inside this checkout, from its top.
    pub fn nested_worktrees(&self) -> Result<Vec<PathBuf>> {
        let listed = self.paths(&["worktree", "list", "--porcelain", "-z"])?;
        let inside = |entry: &PathBuf| {
            Some(Path::new(entry.to_str()?.strip_prefix("worktree ")?).strip_prefix(&self.dir).ok()?.into())
        };
        let is_checkout = |path: &PathBuf| path.file_name().is_some() && self.dir.join(path).join(".git").is_file();
        Ok(listed.iter().filter_map(inside).filter(is_checkout).collect())
    }

    /// Files that are neither committed nor ignored. A nested repository is one entry.
    pub fn untracked(&self) -> Result<Vec<PathBuf>> {
        self.paths(&["ls-files", "-z", "--others", "--exclude-standard"])
    }

    /// What is ignored. A folder that is ignored whole is one entry.
    pub fn ignored(&self) -> Result<Vec<PathBuf>> {
        self.paths(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])
    }

    /// Files that are staged and not in HEAD.
    pub fn staged_new(&self) -> Result<Vec<PathBuf>> {
        self.paths(&["diff-index", "-z", "--cached", "--name-only", "--no-renames", "--diff-filter=A", "HEAD"])
    }

    pub fn unstage(&self, files: &[PathBuf]) -> Result<()> {
        self.for_files(&["rm", "--quiet", "--cached", "--force", "--ignore-unmatch"], files)
    }

    /// Stages every change to a tracked file, and these new ones. True if anything is staged.
    pub fn stage(&self, new: &[PathBuf]) -> Result<bool> {
        self.run(&["add", "--update"])?;
        self.for_files(&["add"], new)?;
        Ok(self.optional(&["diff-index", "--quiet", "--cached", "HEAD"])?.is_none())
    }

    fn for_files(&self, args: &[&str], files: &[PathBuf]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let list: OsString = files.iter().flat_map(|file| [file.as_os_str(), "\0".as_ref()]).collect();
        let command = self.command(args).args(["--pathspec-from-file=-", "--pathspec-file-nul"]);
        command.input(list.into_encoded_bytes()).text().map(drop)
    }

    /// Commits what is staged, even if that is nothing. It is signed if the operator signs.
    pub fn commit(&self, message: &str) -> Result<()> {
        let commit = self.command(&["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-"]);
        commit.input(message).text().map(drop)
    }

    /// Checks the branch out, first making it at HEAD if it is gone.
    pub fn switch(&self, branch: &Branch) -> Result<()> {
        let create = if self.resolve(&branch.head_ref())?.is_some() { "--no-guess" } else { "--create" };
        self.run(&["switch", "--quiet", create, &branch.0])
    }

    pub fn update_submodules(&self) -> Result<()> {
        if !self.dir.join(".gitmodules").exists() {
            return Ok(());
        }
        let update = self.command(&["submodule", "update", "--quiet", "--init", "--recursive", "--checkout"]);
        update.interruptible().text().map(drop)
    }

    /// Whether a submodule has commits made here that its own remote lacks.
    pub fn has_commits_in_submodules(&self) -> Result<bool> {
        self.any_submodule(
            "git rev-list -1 $(git log --walk-reflogs --grep-reflog=^commit --format=%H) --not --remotes",
        )
    }

    pub fn has_edits_in_submodules(&self) -> Result<bool> {
        self.any_submodule("git status --porcelain --untracked-files=normal")
    }

    /// Whether the command prints anything in a submodule.
    fn any_submodule(&self, command: &str) -> Result<bool> {
        Ok(self.dir.join(".gitmodules").exists()
            && !self.lines(&["submodule", "foreach", "--quiet", "--recursive", command])?.is_empty())
    }

    /// A parentless, unsigned commit of nothing, for a ref that only carries a message.
    pub fn note(&self, message: &str) -> Result<Commit> {
        let nothing = self.command(&["mktree"]).text()?;
        let mut commit = self.command(&["commit-tree", "--no-gpg-sign", &nothing]).input(message);
        for role in ["AUTHOR", "COMMITTER"] {
            commit = commit.env(format!("GIT_{role}_NAME"), "thirdshift").without_env(format!("GIT_{role}_DATE"));
            commit = commit.env(format!("GIT_{role}_EMAIL"), "thirdshift@localhost");
        }
        commit.text().map(Commit)
    }

    /// Points a local ref at a commit, or deletes it.
    pub fn set_ref(&self, name: &str, commit: Option<&Commit>) -> Result<()> {
        match commit {
            Some(commit) => self.run(&["update-ref", name, &commit.0]),
            None => self.run(&["update-ref", "-d", name]),
        }
    }
}

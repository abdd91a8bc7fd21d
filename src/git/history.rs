//! Questions about commits and refs.

use std::path::PathBuf;

use super::Git;
use crate::failure::{Failure, Result};
use crate::names::{Branch, Commit};
use crate::os::process::Process;

const PLAIN_DIFF: &[&str] = &["--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"];

impl Git {
    pub fn resolve(&self, name: &str) -> Result<Option<Commit>> {
        let commit = format!("{name}^{{commit}}");
        Ok(self.optional(&["rev-parse", "--quiet", "--verify", "--end-of-options", &commit])?.map(Commit))
    }

    pub fn head(&self) -> Result<Commit> {
        self.command(&["rev-parse", "--verify", "HEAD"]).text().map(Commit)
    }

    /// The branch checked out, unless HEAD is detached.
    pub fn current_branch(&self) -> Result<Option<Branch>> {
        let head = self.optional(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(head.and_then(|head| head.strip_prefix("refs/heads/").map(|name| Branch(name.into()))))
    }

    /// Origin's branch as last fetched.
    pub fn on_origin(&self, branch: &Branch) -> Result<Option<Commit>> {
        self.resolve(&branch.origin_ref())
    }

    /// The same for a branch that has to be there.
    pub fn tip_on_origin(&self, branch: &Branch) -> Result<Commit> {
        self.on_origin(branch)?.ok_or_else(|| Failure::failed(format!("{branch} is gone from origin")))
    }

    /// Origin's branches that start with `prefix`, as last fetched.
    pub fn origin_branches(&self, prefix: &str) -> Result<Vec<Branch>> {
        let pattern = format!("refs/remotes/origin/{prefix}*");
        Ok(self.lines(&["for-each-ref", "--format=%(refname:lstrip=3)", &pattern])?.into_iter().map(Branch).collect())
    }

    /// Whether `commit` is `tip` or one of its ancestors. A commit that the clone lacks is not.
    pub fn contains(&self, tip: &str, commit: &Commit) -> Result<bool> {
        Ok(self.command(&["merge-base", "--is-ancestor", &commit.0, tip]).output()?.ok())
    }

    /// The newest commit of origin's `base` that HEAD has merged.
    pub fn merged_base(&self, base: &Branch) -> Result<Commit> {
        self.fork_point("HEAD", base)
    }

    pub fn fork_point(&self, tip: &str, base: &Branch) -> Result<Commit> {
        let found = self.optional(&["merge-base", tip, &base.origin_ref()]);
        let found = found.or_else(|failure| self.tip_on_origin(base).and(Err(failure)))?;
        found.map(Commit).ok_or_else(|| Failure::failed(format!("the branch has no history in common with {base}")))
    }

    /// What `git log` prints for each commit in `range`, newest first.
    pub(super) fn log(&self, range: &str, format: &str, options: &[&str]) -> Result<Vec<String>> {
        self.lines(
            &[&["log", "--no-color", "--no-notes", &format!("--format={format}")], options, &[range, "--"]].concat(),
        )
    }

    /// The commits that `git rev-list` finds for these revisions, newest first.
    pub fn commits(&self, revisions: &[&str]) -> Result<Vec<Commit>> {
        Ok(self.lines(&[&["rev-list"], revisions, &["--"]].concat())?.into_iter().map(Commit).collect())
    }

    /// The commits of `tip` that are in none of `known`, nor on origin's `base`.
    pub fn commits_beyond(&self, tip: &Commit, known: &[Commit], base: &Branch) -> Result<Vec<Commit>> {
        let base = base.origin_ref();
        let known = known.iter().map(|commit| commit.0.as_str());
        self.commits(&["--ignore-missing", &tip.0, "--not", &base].into_iter().chain(known).collect::<Vec<_>>())
    }

    /// Short id and subject of the newest commits in `range`.
    pub fn summaries(&self, range: &str) -> Result<Vec<String>> {
        self.log(range, "%h %s", &["--max-count=100"])
    }

    /// The commit and its nearest ancestors: those before it on its own branch, each with the head that it merged.
    pub fn lineage(&self, commit: &Commit, count: usize) -> Result<Vec<Commit>> {
        let lines = self.log(&commit.0, "%H %P", &["--first-parent", &format!("--max-count={count}")])?;
        let ids = lines.iter().flat_map(|line| line.split_whitespace().step_by(2));
        Ok(ids.take(count).map(|id| Commit(id.into())).collect())
    }

    /// The values of one trailer in `range`, newest first.
    pub fn trailers(&self, range: &str, key: &str) -> Result<Vec<String>> {
        let mut values = self.log(range, &format!("%(trailers:key={key},valueonly,unfold)"), &["--topo-order"])?;
        values.retain(|value| !value.is_empty());
        Ok(values)
    }

    /// When the commit was made, in Unix seconds, and its message.
    pub fn message(&self, commit: &Commit) -> Result<(i64, String)> {
        let lines = self.log(&commit.0, "%ct%n%B", &["--max-count=1"])?;
        let (time, message) = lines.split_first().unzip();
        Ok((time.and_then(|time| time.parse().ok()).unwrap_or(0), message.unwrap_or_default().join("\n")))
    }

    /// The files that HEAD has changed since `commit`. A rename counts under both names.
    pub fn changed_since(&self, commit: &Commit) -> Result<Vec<PathBuf>> {
        self.changed_between(&commit.0, "HEAD")
    }

    pub fn changed_between(&self, old: &str, new: &str) -> Result<Vec<PathBuf>> {
        self.paths(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new])
    }

    /// Whether any file in `commit` has this line or part of a line, in any letter case.
    pub fn mentions(&self, commit: &str, words: &str) -> Result<bool> {
        Ok(self
            .optional(&["grep", "--quiet", "--ignore-case", "--fixed-strings", "-e", words, commit, "--"])?
            .is_some())
    }

    pub fn files_under(&self, folder: &str) -> Result<Vec<PathBuf>> {
        self.paths(&["ls-tree", "-r", "-z", "--name-only", "HEAD", "--", folder])
    }

    /// What was done here since `commit`, as patches, leaving out what merges brought in by themselves.
    pub fn own_patches(&self, commit: &Commit) -> Result<Vec<String>> {
        let patch = |args: &[&str]| self.whole_patch(args).text();
        let merges = self.log(&format!("{commit}..HEAD"), "%H", &["--first-parent", "--merges", "--reverse"])?;
        let (mut patches, mut from) = (Vec::new(), commit.0.clone());
        for merge in merges {
            patches.push(patch(&["diff", &from, &format!("{merge}^")])?);
            patches.push(patch(&["show", "--format=", "--remerge-diff", &merge])?);
            from = merge;
        }
        patches.push(patch(&["diff", &from, "HEAD"])?);
        Ok(patches)
    }

    /// How these files, or with none given all, differ between two commits.
    pub fn patch_between(&self, old: &Commit, new: &Commit, files: &[PathBuf]) -> Result<String> {
        self.whole_patch(&["diff", &old.0, &new.0]).arg("--").args(files).text()
    }

    fn whole_patch(&self, args: &[&str]) -> Process {
        self.command(args).args(PLAIN_DIFF).args(["-M", "--unified=1000"])
    }

    /// Everything uncommitted in tracked files, in a form that `git apply` takes.
    pub fn uncommitted_patch(&self) -> Result<Vec<u8>> {
        Ok(self.command(&["diff", "--binary", "HEAD"]).args(PLAIN_DIFF).output()?.success()?.stdout)
    }

    pub fn stash_patch(&self, stash: &Commit) -> Result<Vec<u8>> {
        let show = self.command(&["stash", "show", "--patch", "--binary", "--include-untracked"]).args(PLAIN_DIFF);
        Ok(show.arg(&stash.0).output()?.success()?.stdout)
    }

    /// The files that a merge in `range` did not take whole from one of its parents.
    pub fn blended_in(&self, range: &str) -> Result<Vec<PathBuf>> {
        self.paths(&["log", "-z", "--format=", "--merges", "--diff-merges=combined", "--name-only", range, "--"])
    }

    /// The files in which HEAD has a line matching `pattern` that is new against each of `parents`.
    pub fn files_gaining(&self, pattern: &str, parents: &[&Commit]) -> Result<Vec<PathBuf>> {
        let search = format!("-G{pattern}");
        let touched =
            |parent: &&Commit| self.paths(&["diff-tree", "-r", "-z", "--name-only", "-M", &search, &parent.0, "HEAD"]);
        let touched = parents.iter().map(touched).collect::<Result<Vec<_>>>()?;
        let mut gaining = Vec::new();
        for file in touched.iter().take(1).flatten().filter(|file| touched.iter().all(|files| files.contains(file))) {
            if self.command(&["grep", "-q", "-E", "-e", pattern, "HEAD", "--"]).arg(file).output()?.ok() {
                gaining.push(file.clone());
            }
        }
        Ok(gaining)
    }

    /// Whether `tip` has a commit, other than a merge, that neither origin nor any of `known` has.
    pub fn has_unpublished(&self, tip: &str, known: &[&Commit]) -> Result<bool> {
        let list =
            self.command(&["rev-list", "--ignore-missing", "--no-merges", "-1", tip, "--not", "--remotes=origin"]);
        Ok(!list.args(known.iter().map(|commit| &commit.0)).arg("--").text()?.is_empty())
    }
}

//! Questions about commits and refs.

use std::path::PathBuf;

use super::Git;
use crate::failure::{Failure, Result};
use crate::names::{Branch, Commit};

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
        let found = self.optional(&["merge-base", "HEAD", &base.origin_ref()]);
        let found = found.or_else(|failure| self.tip_on_origin(base).and(Err(failure)))?;
        found.map(Commit).ok_or_else(|| Failure::failed(format!("the branch has no history in common with {base}")))
    }

    /// What `git log` prints for each commit in `range`, newest first.
    fn log(&self, range: &str, format: &str, options: &[&str]) -> Result<Vec<String>> {
        self.lines(
            &[&["log", "--no-color", "--no-notes", &format!("--format={format}")], options, &[range, "--"]].concat(),
        )
    }

    /// The commits that `git rev-list` finds for these revisions, newest first.
    pub fn commits(&self, revisions: &[&str]) -> Result<Vec<Commit>> {
        Ok(self.lines(&[&["rev-list"], revisions, &["--"]].concat())?.into_iter().map(Commit).collect())
    }

    /// Short id and subject of the newest commits in `range`.
    pub fn summaries(&self, range: &str) -> Result<Vec<String>> {
        self.log(range, "%h %s", &["--max-count=100"])
    }

    /// The commit and those before it on its own branch.
    pub fn lineage(&self, commit: &Commit, count: usize) -> Result<Vec<Commit>> {
        let ids = self.log(&commit.0, "%H", &["--first-parent", &format!("--max-count={count}")])?;
        Ok(ids.into_iter().map(Commit).collect())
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
        self.paths(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", &commit.0, "HEAD"])
    }

    /// Whether any file in `commit` has this line or part of a line.
    pub fn mentions(&self, commit: &str, words: &str) -> Result<bool> {
        Ok(self.optional(&["grep", "--quiet", "--fixed-strings", "-e", words, commit, "--"])?.is_some())
    }

    pub fn files_under(&self, folder: &str) -> Result<Vec<PathBuf>> {
        self.paths(&["ls-tree", "-r", "-z", "--name-only", "HEAD", "--", folder])
    }

    /// What was done here since `commit`, as patches, leaving out what merges brought in by themselves.
    pub fn own_patches(&self, commit: &Commit) -> Result<Vec<String>> {
        let patch = |args: &[&str]| self.command(args).args(PLAIN_DIFF).args(["-M", "--unified=1000"]).text();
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

    /// Everything uncommitted in tracked files, in a form that `git apply` takes.
    pub fn uncommitted_patch(&self) -> Result<Vec<u8>> {
        Ok(self.command(&["diff", "--binary", "HEAD"]).args(PLAIN_DIFF).output()?.success()?.stdout)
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

    /// Local branches whose tip was committed in this checkout, by its reflog.
    pub fn branches_committed_here(&self) -> Result<Vec<(Branch, Commit)>> {
        let made = self.log("HEAD", "%H", &["--walk-reflogs", "--grep-reflog=^commit"])?;
        let visits = self.log("HEAD", "%gs", &["--walk-reflogs", "--grep-reflog=^checkout"])?;
        let visited = |name: &str| visits.iter().any(|visit| visit.split(' ').next_back() == Some(name));
        let branches = self.lines(&["for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads"])?;
        let branches = branches.iter().filter_map(|line| line.split_once(' '));
        let ours = branches.filter(|(tip, name)| made.iter().any(|commit| commit == tip) && visited(name));
        Ok(ours.map(|(tip, name)| (Branch(name.into()), Commit(tip.into()))).collect())
    }

    /// Whether the branch is younger than this checkout, by their reflogs.
    pub fn was_created_since_checkout(&self, branch: &Branch) -> bool {
        let born = |name: &str| {
            let entry = self.log(name, "%gd", &["--walk-reflogs", "--date=unix"]).ok()?.pop()?;
            entry.rsplit_once('{')?.1.trim_end_matches('}').parse::<u64>().ok()
        };
        born("HEAD").zip(born(&branch.head_ref())).is_some_and(|(checkout, branch)| branch >= checkout)
    }

    /// Whether HEAD has a commit, other than a merge, that neither origin nor any of `known` has.
    pub fn has_unpublished(&self, known: &[&Commit]) -> Result<bool> {
        let list =
            self.command(&["rev-list", "--ignore-missing", "--no-merges", "-1", "HEAD", "--not", "--remotes=origin"]);
        Ok(!list.args(known.iter().map(|commit| &commit.0)).arg("--").text()?.is_empty())
    }
}

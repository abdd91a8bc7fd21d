//! The clone that thirdshift was started in, and the Worktrees beside it.

use std::fs;
use std::path::{Path, PathBuf};

use super::Git;
use crate::failure::{Context, Failure, Result};
use crate::names::{Branch, Commit, Repo};
use crate::os::lock::Lock;
use crate::os::tree;

/// The GitHub repository that the raw `remote.origin.url` of the clone around `dir` names.
pub fn origin(dir: &Path) -> Result<Repo> {
    let git = Git::at(dir);
    let urls = git.optional(&["config", "--get-all", "remote.origin.url"]).ok().flatten();
    let Some(url) = urls.as_deref().and_then(|urls| urls.lines().next()) else {
        Launch::find(dir)?;
        return Err(Failure::refused("this clone has no remote named origin")
            .hint("add it with `git remote add origin https://github.com/<owner>/<repo>.git`"));
    };
    // The URL may hold credentials, so it is never shown.
    Repo::from_remote(url).ok_or_else(|| {
        Failure::refused("this clone's origin is not a repository on github.com")
            .hint("point it at one with `git remote set-url origin https://github.com/<owner>/<repo>.git`")
    })
}

#[derive(Clone, Debug)]
pub struct Launch {
    /// The top of the checkout that holds the Launch directory.
    pub git: Git,
    /// The git directory that all of the clone's worktrees share.
    pub common: PathBuf,
}

impl Launch {
    pub fn find(dir: &Path) -> Result<Self> {
        let asked = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"];
        let output = Git::at(dir).command(&asked).output()?;
        match output.text().split_once('\n') {
            Some((top, common)) if output.ok() => Ok(Self { git: Git::at(top.as_ref()), common: common.into() }),
            _ => {
                Err(Failure::refused(format!("{} is not in a usable git clone ({})", dir.display(), output.failure()))
                    .hint("run thirdshift inside a clone of the issue's repository"))
            }
        }
    }

    /// Fetches and worktree changes of several commands would trip over each other without this.
    pub fn lock(&self) -> Result<Lock> {
        Lock::wait(&self.common.join("thirdshift.lock"))
    }

    pub fn is_shallow(&self) -> bool {
        self.common.join("shallow").exists()
    }

    /// `<repo>-<name>` beside the clone, even when launched from one of its linked worktrees.
    pub fn beside(&self, repo: &str, name: &str) -> PathBuf {
        let main = self.common.parent().filter(|_| self.common.ends_with(".git")).unwrap_or(self.git.dir());
        // Origin's URL can be in any letter case.
        let folder = main.file_name().and_then(|it| it.to_str()).filter(|it| it.eq_ignore_ascii_case(repo));
        main.with_file_name(format!("{}-{name}", folder.unwrap_or(repo)))
    }

    /// The token or password in origin's URL, if it has one.
    pub fn login_in_url(&self) -> Option<String> {
        let url = url::Url::parse(&self.git.config("remote.origin.url").ok()??).ok()?;
        let named_by_token = regex::regex!("^(gh[pousr]|github_pat)_").is_match(url.username());
        if named_by_token { Some(url.username()) } else { url.password() }.map(String::from)
    }

    /// Whether git has a name and address to commit with that it did not have to guess.
    pub fn has_identity(&self) -> Result<bool> {
        let ask = |role| self.git.with_hooks().args(["-c", "user.useConfigOnly=true", "var", role]).output();
        Ok(ask("GIT_AUTHOR_IDENT")?.ok() && ask("GIT_COMMITTER_IDENT")?.ok())
    }

    /// The worktree that has `branch` checked out.
    pub fn checkout_of(&self, branch: &Branch) -> Result<Option<PathBuf>> {
        let path = self.git.command(&["for-each-ref", "--format=%(worktreepath)", &branch.head_ref()]).text()?;
        Ok(path.lines().next().filter(|path| !path.is_empty()).map(PathBuf::from))
    }

    /// A worktree at `start`, on `branch` or detached. Its files are written outside the lock.
    pub fn add_worktree(&self, path: &Path, branch: Option<&Branch>, start: &Commit) -> Result<Git> {
        let on = branch.map_or(vec!["--detach"], |branch| vec!["--no-track", "-B", &branch.0]);
        let add = self.git.command(&["worktree", "add", "--quiet", "--no-checkout"]).args(on).arg(path).arg(&start.0);
        let lock = self.lock()?;
        add.text()?;
        drop(lock);
        let git = Git::at(path);
        // git copies the operator's sparse checkout, which would hide files from the agent.
        let _ = fs::remove_file(git.own_dir()?.join("info/sparse-checkout"));
        git.discard_edits()?;
        Ok(git)
    }

    /// Removes a worktree in whatever state it is, or only git's memory of it.
    pub fn remove_worktree(&self, path: &Path) -> Result<()> {
        tree::remove(path).context(format_args!("remove {}", path.display()))?;
        let _lock = self.lock()?;
        // This fails only if git had not yet heard of the worktree.
        self.git.command(&["worktree", "remove", "--force", "--force"]).arg(path).output().map(drop)
    }

    /// Deletes a local branch, with any tracking config that an agent gave it.
    pub fn delete_branch(&self, branch: &Branch) -> Result<()> {
        let _lock = self.lock()?;
        match self.git.resolve(&branch.head_ref())? {
            Some(_) => self.git.run(&["branch", "--quiet", "-D", &branch.0]),
            None => Ok(()),
        }
    }
}

//! A git directory that stands in for a Worktree's own inside a sandbox, and taking in the commits made there.
//!
//! Sandboxed code can write anything into a stand-in, so once it is made no git outside ever opens it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::Git;
use crate::failure::{Context, Failure, Result};
use crate::names::Commit;
use crate::os::tree;

/// The operator's settings that decide what a commit holds. No others are copied.
const SETTINGS: &str =
    r"^(core\.(autocrlf|eol|filemode|symlinks|ignorecase)|filter\.lfs\.(clean|smudge|process|required))$";
const STATE: &[&str] = &["index", "MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "ORIG_HEAD"];

impl Git {
    /// Makes the stand-in at `place`, and returns the clone's object folders, which it borrows from.
    pub fn make_stand_in(&self, place: &Path) -> Result<Vec<PathBuf>> {
        let (own, objects) = (self.own_dir()?, self.git_path("objects")?);
        let (head, branch) = (self.head()?, self.current_branch()?.map(|branch| branch.head_ref()));
        let mut refs =
            self.lines(&["for-each-ref", "--format=%(objectname) %(refname)", "refs/remotes/origin", "refs/tags"])?;
        refs.extend(branch.iter().map(|branch| format!("{head} {branch}")));
        let files = [
            ("HEAD", branch.map_or(head.0, |branch| format!("ref: {branch}"))),
            ("packed-refs", refs.join("\n")),
            ("config", self.stand_in_config()?),
            ("info/exclude", self.exclusions()?),
            ("objects/info/alternates", objects.display().to_string()),
        ];
        let write = || -> io::Result<()> {
            for folder in ["refs/heads", "info", "objects/info"] {
                fs::create_dir_all(place.join(folder))?;
            }
            for (name, text) in files.into_iter().filter(|(_, text)| !text.is_empty()) {
                fs::write(place.join(name), text + "\n")?;
            }
            let is_state = |name: &str| STATE.contains(&name) || name.starts_with("sharedindex.");
            for file in fs::read_dir(&own)?.flatten().filter(|file| file.file_name().to_str().is_some_and(is_state)) {
                fs::copy(file.path(), place.join(file.file_name()))?;
            }
            Ok(())
        };
        write().context(format_args!("write {}", place.display()))?;
        let counts = self.lines(&["count-objects", "--verbose"])?;
        let borrowed = counts.iter().filter_map(|line| line.strip_prefix("alternate: ")).map(PathBuf::from);
        Ok(borrowed.chain([objects.with_file_name("lfs/objects"), objects]).collect())
    }

    fn stand_in_config(&self) -> Result<String> {
        let copied = self.optional(&["config", "--get-regexp", SETTINGS])?.unwrap_or_default();
        let identity = self.command(&["var", "GIT_AUTHOR_IDENT"]).text()?;
        let (name, email) = identity.split_once('>').and_then(|(who, _)| who.split_once(" <")).unwrap_or_default();
        let own = [("user.name", name), ("user.email", email), ("gc.auto", "0"), ("maintenance.auto", "false")];
        let entry = |(key, value): (&str, &str)| {
            let (section, key) = key.rsplit_once('.').unwrap_or_default();
            format!("[{section}]\n{key} = \"{}\"\n", value.replace('\\', r"\\").replace('"', "\\\""))
        };
        Ok(copied.lines().filter_map(|line| line.split_once(' ')).chain(own).map(entry).collect())
    }

    /// What the operator ignores outside the repository's own `.gitignore` files.
    fn exclusions(&self) -> Result<String> {
        let personal = self.optional(&["config", "--type=path", "--get", "core.excludesFile"])?.map(PathBuf::from);
        let personal = personal.or_else(|| Some(dirs::config_dir()?.join("git/ignore")));
        let files = personal.into_iter().chain([self.git_path("info/exclude")?]);
        Ok(files.filter_map(|file| fs::read_to_string(file).ok()).collect::<Vec<_>>().join("\n"))
    }

    /// Takes in a pack of objects, and fails unless they are well formed and all that `tips` need.
    pub fn unpack(&self, pack: File, tips: &[Commit]) -> Result<()> {
        self.command(&["unpack-objects", "-q", "--strict"]).input_from(pack).text()?;
        let walk = self.command(&["rev-list", "--quiet", "--objects"]);
        walk.args(tips.iter().map(|tip| format!("{tip}^{{commit}}"))).args(["--not", "HEAD", "--"]).text().map(drop)
    }

    /// Takes in the stand-in's LFS files. Each is stored under its true hash, whatever it is called there.
    pub fn take_lfs_files(&self, stand_in: &Path) -> Result<()> {
        if !tree::is_direct(stand_in, "lfs/objects/any".as_ref()) {
            return Ok(());
        }
        let is_file = |path: &Path| path.symlink_metadata().is_ok_and(|it| it.is_file());
        for path in tree::find(&stand_in.join("lfs/objects"), is_file).context("list the session's LFS files")? {
            let file = File::open(&path).context(format_args!("read {}", path.display()))?;
            self.command(&["lfs", "clean"]).input_from(file).text()?;
        }
        Ok(())
    }

    /// Makes the unpublished commits after `since` again if they need the operator's signature, or another
    /// `wording` in place of their messages. Returns the new tips.
    pub fn remade(&self, tips: Vec<Commit>, since: &Commit, wording: Option<&str>) -> Result<Vec<Commit>> {
        let signs =
            self.optional(&["config", "--type=bool", "--get", "commit.gpgSign"])?.is_some_and(|it| it == "true");
        if !signs && wording.is_none() {
            return Ok(tips);
        }
        let order = self.command(&["rev-list", "--reverse", "--topo-order"]).args(tips.iter().map(|tip| &tip.0));
        let mut remade = HashMap::new();
        for commit in order.args(["--not", &since.0, "--remotes=origin"]).text()?.lines() {
            let format = "--format=%T%n%P%n%an%n%ae%n%aI%n%B";
            let facts = self.lines(&["log", "--max-count=1", "--no-notes", "--no-mailmap", format, commit, "--"])?;
            let [tree, parents, name, email, date, message @ ..] = facts.as_slice() else {
                return Err(Failure::failed(format!("commit {commit} is malformed")));
            };
            let parents = parents.split_whitespace().map(|parent| remade.get(parent).map_or(parent, String::as_str));
            let again = self.command(&["commit-tree", tree]).args(signs.then_some("-S"));
            let again = again.args(parents.flat_map(|parent| ["-p", parent]));
            let again = again.env("GIT_AUTHOR_NAME", name).env("GIT_AUTHOR_EMAIL", email).env("GIT_AUTHOR_DATE", date);
            remade.insert(
                commit.to_owned(),
                again.input(wording.map_or(message.join("\n"), String::from) + "\n").text()?,
            );
        }
        Ok(tips.into_iter().map(|tip| remade.get(&tip.0).cloned().map_or(tip, Commit)).collect())
    }

    /// Moves the branch and the index to `commit`, ends any merge, and leaves the files as they are.
    pub fn move_to(&self, commit: &Commit) -> Result<()> {
        self.run(&["reset", "--quiet", "--mixed", &commit.0, "--"])
    }

    /// What `tip` has and HEAD lacks, in a form that `git apply` takes.
    pub fn patch_to(&self, tip: &Commit) -> Result<Vec<u8>> {
        let fork = self.optional(&["merge-base", "HEAD", &tip.0])?.unwrap_or("HEAD".into());
        Ok(self.command(&["diff-tree", "-r", "--binary", &fork, &tip.0]).output()?.success()?.stdout)
    }

    /// Whether a branch of origin's has the commit.
    pub fn is_published(&self, commit: &Commit) -> Result<bool> {
        Ok(self.lines(&["rev-list", "-1", &commit.0, "--not", "--remotes=origin", "--"])?.is_empty())
    }

    /// Checks `path` out again if its newest change came from origin, by a merge after `since`.
    pub fn follow_origin_in(&self, path: &Path, since: &Commit) -> Result<()> {
        let change = Commit(self.command(&["rev-list", "-1", "HEAD", "--"]).arg(path).text()?);
        if change.0.is_empty() || self.contains(&since.0, &change)? || !self.is_published(&change)? {
            return Ok(());
        }
        let restore = |source: &str| self.command(&["restore", "--staged", "--worktree", "--source", source, "--"]);
        // The first makes the index know the files that the second has to remove. Either may find none.
        [&since.0, "HEAD"].into_iter().try_for_each(|source| restore(source).arg(path).output().map(drop))
    }
}

//! What confined code could leave in the Worktree for git or a Harness to run later, outside.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::Confinement;
use crate::failure::{Context, Result};
use crate::names::Commit;
use crate::os::{self, tree};

/// At the top of a checkout, these name commands to run or places to fetch from with the operator's login.
const SETTINGS: &[&str] = &[
    ".claude",
    ".mcp.json",
    ".codex",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
    ".agent",
    ".agents",
    ".gemini",
    ".grok",
    ".muse",
    ".gitmodules",
    ".lfsconfig",
    ".husky",
    ".pre-commit-config.yaml",
    "lefthook.yml",
];

#[derive(Serialize, Deserialize)]
pub(super) struct Guarded {
    /// Paths from the top of the Worktree. Those that existed have a copy.
    settings: Vec<PathBuf>,
    /// Each submodule's `.git` file and its text.
    submodules: Vec<(PathBuf, String)>,
}

impl Guarded {
    pub(super) fn note(confinement: &Confinement<'_>) -> Result<Self> {
        let top = confinement.git.dir();
        let hooks = confinement.git.git_path("hooks")?;
        let hooks = hooks.strip_prefix(top).ok().filter(|hooks| !SETTINGS.iter().any(|it| hooks.starts_with(it)));
        let hooks = hooks.filter(|hooks| hooks.file_name().is_some() && !hooks.starts_with(".git"));
        let settings: Vec<_> = SETTINGS.iter().map(Path::new).chain(hooks).map(PathBuf::from).collect();
        for path in settings.iter().filter(|path| tree::exists(&top.join(path))) {
            let copied = tree::copy(&top.join(path), &copy_of(confinement, path), |_| true);
            copied.context(format_args!("copy {}", path.display()))?;
        }
        let nested = nested_repositories(top).context("look for submodules")?;
        let pointer = |path: PathBuf| Some((path.strip_prefix(top).ok()?.into(), fs::read_to_string(&path).ok()?));
        Ok(Self { settings, submodules: nested.into_iter().filter_map(pointer).collect() })
    }

    /// Their git directories are out of sight inside, and git stops at a pointer that leads nowhere.
    pub(super) fn detach_submodules(&self, top: &Path) -> io::Result<()> {
        self.submodules.iter().try_for_each(|(pointer, _)| tree::remove(&top.join(pointer)))
    }

    /// git would run the filters that a nested repository's config names, so only the submodules stay.
    pub(super) fn reset_repositories(&self, top: &Path) -> io::Result<()> {
        nested_repositories(top)?.iter().try_for_each(|path| tree::remove(path))?;
        let mut in_place = self.submodules.iter().filter(|(pointer, _)| tree::is_direct(top, pointer));
        in_place.try_for_each(|(pointer, text)| fs::write(top.join(pointer), text))
    }

    /// Puts the settings back, and keeps the changed ones for a person. If a change was committed, this
    /// leaves its undoing among the uncommitted work.
    pub(super) fn reset_settings(&self, confinement: &Confinement<'_>, since: &Commit) -> Result<()> {
        let Confinement { git, journal, .. } = confinement;
        for path in &self.settings {
            let (place, copy) = (git.dir().join(path), copy_of(confinement, path));
            let doing = format!("put {} back", path.display());
            clear_the_way(git.dir(), path).context(&doing)?;
            if tree::same(&place, &copy) {
                continue;
            }
            let changed = journal.rescue_folder()?.join(format!("settings-{}", &os::unique_id()[..6])).join(path);
            if tree::exists(&place) {
                tree::relocate(&place, &changed).context(&doing)?;
            }
            if tree::exists(&copy) {
                tree::copy(&copy, &place, |_| true).context(&doing)?;
            }
            git.follow_origin_in(path, since)?;
            if !tree::same(&place, &changed) {
                let (path, changed) = (path.display(), changed.display());
                journal.warn(format!(
                    "confined work may not change {path}; it is put back, and the change is in {changed}"
                ));
            }
        }
        Ok(())
    }
}

fn copy_of(confinement: &Confinement<'_>, path: &Path) -> PathBuf {
    confinement.visit().join("settings").join(path)
}

fn nested_repositories(top: &Path) -> io::Result<Vec<PathBuf>> {
    let is_git = |path: &Path| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"));
    tree::find(top, |path| is_git(path) && path != top.join(".git"))
}

/// Removes a link or a file that stands where a folder above `path` belongs.
fn clear_the_way(top: &Path, path: &Path) -> io::Result<()> {
    let mut folders = path.ancestors().skip(1).filter(|folder| tree::is_direct(top, folder)).map(|it| top.join(it));
    folders.find(|it| it.symlink_metadata().is_ok_and(|it| !it.is_dir())).map_or(Ok(()), fs::remove_file)
}

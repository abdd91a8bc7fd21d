//! The checks of this clone, and of what the account may do in its repository. None writes to GitHub.

use std::fs;
use std::time::Duration;

use super::{Blocks, Check, machine};
use crate::failure::{Failure, Result};
use crate::git::Git;
use crate::github::repository::Facts;
use crate::run::Shift;
use crate::{os, text};

pub fn checks(shift: &Result<Shift>) -> Vec<Check> {
    let shift = match shift {
        Ok(shift) => shift,
        Err(no_clone) => return vec![Check::new("clone", Blocks::Everything, Err(no_clone.clone()))],
    };
    let (git, repo) = (shift.git(), &shift.hub.repo);
    let beside = shift.beside("");
    let room = machine::room(beside.parent().unwrap_or(&beside), "Worktrees go there, so move the clone or allow it");
    let (on_github, pushes) = os::both(|| on_github(shift), || shift.origin.try_pushing());
    let mut checks = vec![
        Check::new("clone", Blocks::Everything, Ok(format!("{repo} in {}", git.dir().display()))),
        Check::new("base", Blocks::Nothing, base(shift)),
        Check::new("disk", Blocks::Everything, room),
        Check::new(
            "identity",
            Blocks::Everything,
            shift.check_identity().map(|()| "git has a name and address".into()),
        ),
        Check::new("signing", Blocks::Everything, signing(git)),
        Check::new("LFS", Blocks::Everything, lfs(git)),
        Check::new("push", Blocks::Everything, pushes.map(|()| "origin lets git push without a prompt".into())),
    ];
    checks.extend(on_github);
    checks
}

fn on_github(shift: &Shift) -> Vec<Check> {
    let (facts, scopes) = os::both(|| shift.hub.facts(), || shift.hub.scopes());
    let usable = |facts: Facts| shift.check_name(&facts).and_then(|()| shift.check_access(&facts)).map(|()| facts);
    match facts.and_then(usable) {
        Err(failure) => vec![Check::new("GitHub", Blocks::Everything, Err(failure))],
        Ok(facts) => vec![
            Check::new("GitHub", Blocks::Everything, Ok("gh is logged in, with write access".into())),
            Check::new("workflows", Blocks::Nothing, scopes.and_then(workflow_scope)),
            Check::new("merge", Blocks::Merging, merge_rules(shift, &facts)),
            Check::new("findings", Blocks::Secure, findings(&facts)),
        ],
    }
}

/// Only a warning, as a Pass or `--base` goes by another branch.
fn base(shift: &Shift) -> Result<String> {
    let detached = || Failure::refused("HEAD is detached").hint("check out the branch to build on, or use `--base`");
    let base = shift.git().current_branch()?.ok_or_else(detached)?;
    shift.check_on_origin(&base).and_then(|()| shift.check_not_ahead(&base))?;
    Ok(format!("a Run here would build on {base}"))
}

fn signing(git: &Git) -> Result<String> {
    if git.command(&["config", "--type=bool", "--default=false", "commit.gpgSign"]).text()? != "true" {
        return Ok("commits are not signed".into());
    }
    let empty = git.command(&["mktree"]).text()?;
    let signed = git.command(&["commit-tree", "-S", "-m", "thirdshift doctor", &empty]).named("signing a commit");
    let signed = signed.deadline(Duration::from_secs(20)).text();
    signed.map(|_| "commits are signed without a prompt".into()).map_err(|failure| {
        failure.hint("use a key that needs no passphrase typed, or run `git config commit.gpgSign false` here")
    })
}

fn lfs(git: &Git) -> Result<String> {
    let attributes = ["--no-literal-pathspecs", "grep", "--quiet", "filter=lfs", "--", "*.gitattributes"];
    if !git.command(&attributes).output()?.ok() {
        return Ok("not used here".into());
    }
    if !git.command(&["lfs", "version"]).output()?.ok() {
        return Err(Failure::refused("this repository uses Git LFS, which is not installed")
            .hint("install git-lfs, then run `git lfs install` here"));
    }
    let hook = fs::read_to_string(git.git_path("hooks/pre-push")?).unwrap_or_default();
    if !hook.contains("lfs") || git.config("filter.lfs.clean")?.is_none() {
        return Err(Failure::refused("Git LFS is not set up in this clone, so large files would not be uploaded")
            .hint("run `git lfs install` here"));
    }
    Ok("installed, with its push hook".into())
}

fn workflow_scope(scopes: Option<Vec<String>>) -> Result<String> {
    match scopes {
        Some(scopes) if scopes.iter().any(|scope| scope == "workflow") => Ok("gh's token may change them".into()),
        Some(_) => {
            Err(Failure::refused("gh's token lacks the workflow scope, so changes to .github/workflows may be refused")
                .hint("run `gh auth refresh --scopes workflow`"))
        }
        None => Err(Failure::refused("GitHub does not say whether this kind of token may change .github/workflows")
            .hint("see in the token's settings that it can write Workflows")),
    }
}

fn merge_rules(shift: &Shift, facts: &Facts) -> Result<String> {
    let base = facts.default_branch()?;
    match shift.merge_obstacles(facts, &base)? {
        obstacles if obstacles.is_empty() => Ok(format!("no rule of {base} is against a Self-merge")),
        obstacles => Err(Failure::refused(format!("{base} {}", text::list(obstacles)))
            .hint(format!("merge by hand, or change the rules at {}/settings", shift.hub.repo.url()))),
    }
}

fn findings(facts: &Facts) -> Result<String> {
    match (facts.visibility == "PRIVATE", facts.is_admin()) {
        (true, _) => Ok("secure can file them as issues, as the repository is private".into()),
        (false, true) => Ok("secure can record them as draft advisories".into()),
        (false, false) => {
            Err(Failure::refused("only an admin or a security manager can record them as draft advisories")
                .hint("run secure as an account with one of those roles"))
        }
    }
}

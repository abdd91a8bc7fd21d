//! What was done in one checkout, by its reflog.

use std::collections::HashSet;

use regex::regex;

use super::Git;
use crate::failure::Result;
use crate::names::{Branch, Commit};

impl Git {
    /// Each move of HEAD, newest first: where to, and git's words for why.
    fn moves(&self) -> Result<Vec<(Commit, String)>> {
        let entries = self.log("HEAD", "%H %gs", &["--walk-reflogs"])?;
        Ok(entries
            .iter()
            .filter_map(|it| it.split_once(' '))
            .map(|(to, why)| (Commit(to.into()), why.into()))
            .collect())
    }

    /// The commits that were made in this checkout, and not only fetched or visited.
    pub fn made_here(&self) -> Result<HashSet<Commit>> {
        Ok(made(&self.moves()?))
    }

    /// Where HEAD was when it left a line with commits made here that it now lacks, and the branch that holds
    /// that line. A branch that has been deleted was given up on purpose.
    pub fn left_behind(&self, home: &Branch) -> Result<Vec<(Option<Branch>, Commit)>> {
        let moves = self.moves()?;
        let (made, mut lines) = (made(&moves), Vec::new());
        for ((_, why), (was_at, _)) in moves.iter().zip(moves.iter().skip(1)) {
            let Some(from) = regex!(r"^checkout: moving from (\S+)").captures(why) else { continue };
            let branch = Some(Branch(from[1].into())).filter(|branch| branch.0 != was_at.0);
            let tip = branch.as_ref().map_or(Ok(Some(was_at.clone())), |branch| self.resolve(&branch.head_ref()))?;
            let Some(tip) = tip.filter(|_| branch.as_ref() != Some(home)) else { continue };
            if made.contains(&tip) || self.commits(&[&tip.0, "^HEAD"])?.iter().any(|commit| made.contains(commit)) {
                lines.push((branch, tip));
            }
        }
        Ok(lines)
    }

    /// What amending has made of the commit, if HEAD still has that.
    pub fn amended(&self, commit: &Commit) -> Result<Option<Commit>> {
        let moves = self.moves()?;
        let amends = moves.windows(2).rev().filter(|pair| pair[0].1.starts_with("commit (amend)"));
        let last = amends.fold(commit, |at, pair| if pair[1].0 == *at { &pair[0].0 } else { at });
        Ok((last != commit && self.contains("HEAD", last)?).then(|| last.clone()))
    }

    /// Whether the branch has or once had what `tip` holds, by merge or by cherry-pick.
    pub fn has_had(&self, branch: &Branch, tip: &Commit) -> Result<bool> {
        let positions = self.log(&branch.head_ref(), "^%H", &["--walk-reflogs"])?;
        let beyond = self.command(&["rev-list", "-1", "--stdin", &tip.0]).input(positions.join("\n") + "\n").text()?;
        let picked =
            || Ok(self.lines(&["cherry", &branch.head_ref(), &tip.0])?.iter().all(|line| line.starts_with('-')));
        if beyond.is_empty() { Ok(true) } else { picked() }
    }

    /// Whether the branch is younger than this checkout.
    pub fn was_created_since_checkout(&self, branch: &Branch) -> bool {
        self.born("HEAD").zip(self.born(&branch.head_ref())).is_some_and(|(checkout, branch)| branch >= checkout)
    }

    fn born(&self, name: &str) -> Option<u64> {
        let entry = self.log(name, "%gd", &["--walk-reflogs", "--date=unix"]).ok()?.pop()?;
        entry.rsplit_once('{')?.1.trim_end_matches('}').parse().ok()
    }

    /// The stashes that were made on `branch` since this checkout was. All of a clone's checkouts share one list.
    pub fn stashes_on(&self, branch: &Branch) -> Result<Vec<Commit>> {
        let stashes = self.lines(&["stash", "list", "--format=%H %ct %gs"])?;
        let ours = |entry: &String| {
            let found = regex!(r"^(\w+) (\d+) (?:WIP on|On) (\S+):").captures(entry)?;
            (found[3] == branch.0 && found[2].parse().ok() >= self.born("HEAD")).then(|| Commit(found[1].into()))
        };
        Ok(stashes.iter().filter_map(ours).collect())
    }
}

fn made(moves: &[(Commit, String)]) -> HashSet<Commit> {
    let makes =
        regex!(r"^(commit|revert|cherry-pick|am)\b|^[^:]*(\((pick|continue|reword|squash|fixup)\)|: Merge made)");
    moves.iter().filter(|(_, why)| makes.is_match(why)).map(|(commit, _)| commit.clone()).collect()
}

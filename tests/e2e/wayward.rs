//! Agents that do with git what they were told not to. Their work is kept, and nothing else gets in with it.

use std::fs;

use crate::support::*;

fn rescued_patch(world: &World) -> String {
    let patch = world.logs().into_iter().find(|path| path.extension().is_some_and(|it| it == "patch"));
    fs::read_to_string(patch.expect("a patch was kept")).unwrap()
}

#[test]
fn work_is_gathered_from_wherever_it_was_committed_but_not_from_where_the_agent_only_looked() {
    let world = World::new();
    world.push("experiment", &[("theirs.txt", "a teammate's")]);
    world.sh("git fetch -q");
    world.agent(&["git switch -q --detach; change detached.txt; git switch -q issue-7
        git switch -qc given-up; change given-up.txt; git switch -q issue-7; git branch -qD given-up
        git switch -qc a; change a.txt; git switch -qc b issue-7; git merge -q --no-ff -m Merge a; git branch -qD a
        git switch -q issue-7; git worktree add -q .claude/worktrees/c; (cd .claude/worktrees/c; change nested.txt)
        implement; echo stashed > shared.txt; git stash -q; git switch -q --detach origin/experiment"]);

    world.run("7").ready().says("a stash was left");

    let changed = world.origin.lines(&["diff", "--name-only", "main", "issue-7"]);
    assert_eq!(changed, ["a.txt", "detached.txt", "nested.txt", "widget-7.txt"]);
    assert_eq!(world.sh("git branch --format='%(refname:short)'"), "main");
    assert_has(&rescued_patch(&world), "+stashed");
}

#[test]
fn work_on_another_branch_that_conflicts_keeps_the_worktree_of_a_failed_run() {
    let world = World::new();
    world.agent(&["git switch -qc side; change shared.txt a; git switch -q issue-7; change shared.txt b; exit 1"]);

    world.run("7").exits(1).says("kept in");

    assert_eq!(world.sh("git show side:shared.txt"), "a");
}

#[test]
fn the_branch_outlives_a_worktree_that_vanished() {
    let world = World::new();
    world.agent(&[r#"change half.txt; rm -r "$PWD"; exit 1"#, "implement"]);

    world.run("7").exits(1).says("kept in");
    world.run("7").ready();

    assert!(world.has_file("issue-7", "half.txt"));
}

#[test]
fn a_repair_that_resets_the_work_away_is_undone() {
    let world = World::new();
    world.at("meanwhile", |world| world.push("main", &[("shared.txt", "theirs")]));
    let reset = "resolve; git commit -q --amend -m Again; git reset -q --hard origin/main; change other.txt";
    world.agent(&["implement; change shared.txt ours; pause meanwhile", reset, "resolve"]);

    world.run("7").ready().says("threw work away");

    assert!(world.has_file("issue-7", "widget-7.txt"));
    assert_has(&rescued_patch(&world), "other.txt");
}

#[test]
fn a_repair_that_reverts_everything_is_warned_of() {
    let world = World::new();
    world.agent(&["implement; break_ci", "git rm -q widget-7.txt; mend"]);

    world.run("7").ready().says("warning: the Repair has left the branch with no changes");
}

#[test]
fn a_repair_that_amends_a_pushed_commit_costs_no_further_session() {
    let world = World::new();
    world
        .agent(&["implement; break_ci", "git rm -q broken; echo new > widget-7.txt; git commit -qa --amend --no-edit"]);

    assert_eq!(world.run("merge 7").merged().sessions.len(), 2);
    assert_eq!(world.file_on("main", "widget-7.txt").unwrap(), "new");
}

#[test]
fn markers_from_a_merge_that_a_ci_repair_made_itself_get_a_conflict_repair() {
    let world = World::new();
    world.at("meanwhile", |world| world.push("main", &[("shared.txt", "theirs")]));
    let careless = "mend; pause meanwhile; git pull -q --no-rebase origin main || git commit -qa --no-edit";
    world.agent(&["implement; change shared.txt ours; break_ci", careless, "change shared.txt both"]);

    world.run("merge 7").merged();

    assert_eq!(world.file_on("main", "shared.txt").unwrap(), "both");
}

#[test]
fn a_foreign_commit_that_a_repair_pulls_in_is_still_reviewed() {
    let world = World::new();
    world.at("meanwhile", |world| world.push("issue-7", &[("theirs.txt", "theirs")]));
    world.agent(&["implement; break_ci", "pause meanwhile; git pull -q origin issue-7; mend"]);

    world.run("merge 7").merged().says("merging new commit");

    assert_has(&world.session(3).prompt, "Someone else pushed");
}

#[test]
fn commits_that_were_taken_off_the_branch_do_not_come_back() {
    let world = World::new();
    world.agent(&[&format!("git switch -q --detach; change notes.txt {TOKEN}; describe"), "implement"]);
    world.run("7").exits(1).says("notes.txt");
    world.sh("git -C ../widgets-issue-7 reset -q --hard origin/main");

    world.run("7").ready();

    assert!(!world.has_file("issue-7", "notes.txt"));
}

#[test]
fn amending_the_merge_of_the_base_branch_holds_nothing() {
    let world = World::new();
    world.at("meanwhile", |world| world.push("main", &[("tests/count_test.py", "def test_count(): pass")]));
    world.agent(&["implement; break_ci; pause meanwhile", "git rm -q broken; git commit -q --amend --no-edit"]);

    world.run("merge 7").merged();
}

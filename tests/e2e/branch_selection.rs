//! Which Issue branch a Run works on, and from which Base branch.

use crate::support::*;

/// An earlier attempt on `branch`, whose pull request a person closed. Returns its number.
fn abandoned(world: &World, branch: &str) -> u64 {
    world.push(branch, &[("abandoned.txt", branch)]);
    let number = world.open_pr(branch, "main");
    world.github(|hub| hub.pull_mut(number).state = State::Closed);
    number
}

#[test]
fn a_fresh_run_starts_from_origins_base_branch_even_if_the_clone_is_behind() {
    let world = World::new();
    world.push("main", &[("newer.txt", "newer")]);
    world.agent(&["test -e newer.txt; implement"]);

    let pr = world.run("7").ready().pr();

    assert_eq!((pr.head.as_str(), pr.base.as_str()), ("issue-7", "main"));
}

#[test]
fn the_checked_out_branch_is_the_base_branch() {
    let world = World::new();
    world.push("develop", &[("develop.txt", "new")]);
    world.sh("git fetch -q; git switch -q develop");

    assert_eq!(world.run("7").ready().pr().base, "develop");
    assert!(world.has_file("issue-7", "develop.txt"));
}

#[test]
fn a_branch_without_a_pull_request_is_continued() {
    let world = World::new();
    let earlier = world.push_changes("issue-7", "Count the bolts so far", &[("half.txt", Some("half"))]);
    world.sh("git fetch -q; git branch -q issue-7 origin/issue-7");

    assert_eq!(world.run("7").ready().pr().head, "issue-7");

    assert!(world.contains("issue-7", &earlier));
    assert_has(&world.session(1).prompt, "Count the bolts so far");
}

#[test]
fn an_open_pull_request_is_continued_and_its_base_wins_over_the_checkout() {
    let world = World::new();
    world.push("develop", &[("develop.txt", "new")]);
    world.push("issue-7", &[("half.txt", "half")]);
    let number = world.open_pr("issue-7", "develop");

    let outcome = world.run("7").ready();

    let pr = world.pr();
    assert_eq!((pr.number, pr.base.as_str()), (number, "develop"));
    assert_has(&pr.body, "The stock page counts them.");
    assert!(world.has_file("issue-7", "half.txt") && world.has_file("issue-7", "develop.txt"));
    let noted = |line: &str| line.contains("develop") && line.contains("main");
    assert!(outcome.stderr.lines().any(noted), "the change of Base branch is not mentioned");
}

#[test]
fn after_a_closed_pull_request_the_next_number_starts_afresh() {
    let world = World::new();
    abandoned(&world, "issue-7");

    assert_eq!(world.run("7").ready().pr().head, "issue-7-branch-2");

    assert!(!world.has_file("issue-7-branch-2", "abandoned.txt"));
    assert_eq!(world.session(1).cwd, world.worktree("issue-7-branch-2"));
}

#[test]
fn a_merged_branch_stays_used_after_github_deleted_it() {
    let world = World::new();
    world.github(|hub| hub.settings.delete_branch_on_merge = true);
    world.push("issue-7", &[("first-part.txt", "done")]);
    let number = world.open_pr("issue-7", "main");
    world.github(|hub| hub.merge(number, "MERGE", TEAMMATE)).unwrap();

    assert_eq!(world.run("7").ready().pr().head, "issue-7-branch-2");
    assert_eq!(world.tip("issue-7"), None);
}

#[test]
fn a_long_line_of_deleted_branches_is_counted_to_its_end() {
    let world = World::new();
    for branch in ["issue-7", "issue-7-branch-2", "issue-7-branch-3", "issue-7-branch-4", "issue-7-branch-5"] {
        abandoned(&world, branch);
        world.github(|hub| hub.delete_ref(&format!("refs/heads/{branch}")));
    }
    assert_has(&world.run("--dry-run 7").exits(0).printed(), "issue-7-branch-6");
}

#[test]
fn the_highest_number_is_continued_and_lookalikes_are_ignored() {
    let world = World::new();
    for branch in
        ["issue-7", "issue-7-branch-9", "issue-7-branch-10", "issue-70", "issue-7-branch-x", "old/issue-7-branch-12"]
    {
        world.push(branch, &[("work.txt", branch)]);
    }
    assert_has(&world.run("--dry-run 7").exits(0).printed(), "issue-7-branch-10");
}

#[test]
fn pull_requests_from_forks_never_count() {
    let world = World::new();
    world.github(|hub| {
        for (number, item) in [(8, Issue::new(8).closed()), (9, Issue::new(9))] {
            let mut pull = Pull::new(item.by(STRANGER), "issue-7", "main", hub.branch("main").unwrap());
            pull.from_fork = true;
            hub.pulls.insert(number, pull);
        }
    });

    let pr = world.run("7").ready().pr();

    assert_eq!((pr.head.as_str(), pr.from_fork), ("issue-7", false));
}

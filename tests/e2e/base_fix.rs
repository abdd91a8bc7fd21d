//! Mending a red Base branch on the way.

use crate::support::*;

/// `main` is red. A Base fix is numbered after the pull requests that are open by then.
fn world_with_a_red_base(fix: &[&str]) -> World {
    let world = World::new();
    world.push("main", &[("broken", "by a teammate")]);
    world.agent_on("issue-101", fix);
    world.agent_on("issue-102", fix);
    world
}

fn base_fixes(world: &World) -> Vec<Issue> {
    world.github(|hub| hub.issues.values().filter(|issue| issue.has_label("base-fix")).cloned().collect())
}

#[test]
fn a_base_fix_is_filed_and_merged_and_the_run_goes_on() {
    let world = world_with_a_red_base(&["mend; describe"]);

    assert_eq!(world.run("--base-fix 7").ready().pr().head, "issue-7");

    let [fix] = &base_fixes(&world)[..] else { panic!("there should be one Base fix") };
    assert_eq!((fix.title.as_str(), fix.state), ("CI red on main: test", State::Closed));
    assert!(!world.has_file("main", "broken") && !world.has_file("main", "widget-7.txt"));
    assert_eq!(world.sessions_on("issue-7").len(), 1);
}

#[test]
fn a_base_fix_owns_every_red_check_and_starts_no_other() {
    let world = world_with_a_red_base(&["change attempt.txt; describe", "change attempt.txt"]);
    world.config("base.fix = true\nlimits.repairs = 1");

    let outcome = world.run("7").failed("repairs exhausted: CI red");

    assert_eq!(base_fixes(&world).len(), 1);
    assert_eq!(world.sessions_on("issue-101").len(), 2);
    assert_eq!((outcome.pr().head.as_str(), outcome.pr().draft), ("issue-7", true));
}

#[test]
fn the_flag_turns_a_configured_base_fix_off() {
    let world = world_with_a_red_base(&[]);
    world.config("base.fix = true");

    world.run("--no-base-fix 7").exits(1);

    assert!(base_fixes(&world).is_empty());
}

#[test]
fn commands_that_meet_the_same_failure_share_one_base_fix() {
    let world = world_with_a_red_base(&["await both-red; mend; describe"]);
    world.file(Issue::new(8));

    let (seven, eight) = (world.start("--base-fix 7"), world.start("--base-fix 8"));
    world.until(|world| ["issue-7", "issue-8"].iter().all(|branch| !world.prs_from(branch).is_empty()));
    world.mark("both-red");
    seven.wait().exits(0);
    eight.wait().ready();

    assert_eq!(base_fixes(&world).len(), 1);
    assert_eq!(world.sessions().len(), 3);
}

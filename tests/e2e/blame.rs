//! No session is paid for a failure that is not the branch's.

use crate::support::*;

const RERUN: &str = "/rerun";

#[test]
fn a_cancelled_job_or_a_lost_runner_gets_a_rerun_and_no_repair() {
    for failure in [Failure::Cancelled, Failure::RunnerLost] {
        let world = World::with_ci([Job::new("test").red_for_attempts(1).failing_as(failure)]);

        assert_eq!(world.run("7").ready().sessions.len(), 1);
        assert_eq!(world.calls_to(RERUN).len(), 1);
    }
}

#[test]
fn a_job_that_is_cancelled_again_fails_the_run() {
    let world = World::with_ci([Job::new("test").red_for_attempts(2).failing_as(Failure::Cancelled)]);

    assert_eq!(world.run("7").failed("test").sessions.len(), 1);
    assert_eq!(world.calls_to(RERUN).len(), 1);
}

#[test]
fn a_job_that_never_started_fails_with_githubs_reason() {
    let reason = "The job was not started because recent account payments have failed.";
    let world = World::with_ci([Job::new("test").red_for_attempts(9).failing_as(Failure::NeverStarted(reason.into()))]);

    assert_eq!(world.run("7").failed(reason).sessions.len(), 1);
}

#[test]
fn a_job_that_timed_out_is_the_branchs_own() {
    let world = World::with_ci([Job::new("test").failing_as(Failure::TimedOut)]);
    world.agent(&["implement; break_ci", "mend"]);

    assert_eq!(world.run("7").ready().sessions.len(), 2);
}

#[test]
fn a_repair_waits_for_every_job_and_is_told_all_failures_at_once() {
    let world = World::with_ci([Job::new("quick-lint"), Job::new("slow-tests").in_workflow("Tests").takes(400)]);
    world.agent(&["implement; break_ci", "mend"]);

    world.run("7").ready();

    assert_has(&world.session(2).prompt, "quick-lint");
    assert_has(&world.session(2).prompt, "slow-tests");
}

#[test]
fn a_flaky_check_passes_on_the_rerun_that_follows_an_empty_repair() {
    let world = World::with_ci([Job::new("test").red_for_attempts(1).appears_after(150)]);
    world.agent(&["implement", "true"]);

    assert_eq!(world.run("7").ready().sessions.len(), 2);
    assert_eq!(world.calls_to(RERUN).len(), 1);
}

#[test]
fn a_check_that_is_red_again_after_its_rerun_fails_the_run() {
    let world = World::new();
    world.agent(&["implement; break_ci", "true"]);

    assert_eq!(world.run("7").failed("test").sessions.len(), 2);
    assert_eq!(world.calls_to(RERUN).len(), 1);
}

#[test]
fn an_inherited_failure_is_named_and_costs_no_repair() {
    let world = World::with_ci([Job::new("unit-tests")]);
    world.push("main", &[("broken", "by a teammate")]);

    let outcome = world.run("7").exits(1).tidy();

    let names_both = |line: &str| line.contains("unit-tests") && line.contains("main");
    assert!(outcome.stderr.lines().any(names_both));
    assert_eq!(outcome.sessions.len(), 1);
}

#[test]
fn a_base_branch_that_was_mended_meanwhile_is_merged_in() {
    let world = World::new();
    world.push("main", &[("broken", "by a teammate")]);
    world.before(CI_READ, |world| world.push_changes("main", "Mend main", &[("broken", None)]));

    assert_eq!(world.run("7").ready().sessions.len(), 1);
}

#[test]
fn a_pending_base_check_is_awaited_before_the_blame() {
    let world = World::with_ci([Job::new("test").runs_until("base-done")]);
    let base = world.push("main", &[("broken", "by a teammate")]);
    world.github(|hub| hub.jobs = vec![Job::new("test")]);
    world.after(Calls::to(&base).nth(2), |world| world.mark("base-done"));

    assert_eq!(world.run("7").exits(1).sessions.len(), 1);
    assert!(world.marked("base-done"));
}

#[test]
fn the_nearest_ancestor_speaks_for_a_base_commit_that_ran_no_ci() {
    let world = World::new();
    world.push("main", &[("broken", "by a teammate")]);
    world.push_changes("main", "Mend a typo [skip ci]", &[("README.md", Some("# Widgets!"))]);

    assert_eq!(world.run("7").exits(1).sessions.len(), 1);
}

#[test]
fn a_check_that_the_base_branch_never_runs_is_the_branchs_own() {
    let world = World::with_ci([Job::new("test").only_for_pull_requests()]);
    world.github(|hub| hub.runs.clear());
    world.push("main", &[("broken", "by a teammate")]);

    assert_eq!(world.run("7").ready().sessions.len(), 2);
}

#[test]
fn only_the_branchs_own_failure_is_repaired_beside_an_inherited_one() {
    let world = World::with_ci([Job::new("test"), Job::new("audit").red_with(&["outdated"])]);
    world.push("main", &[("outdated", "an old dependency")]);
    world.agent(&["implement; break_ci", "mend"]);

    assert_eq!(world.run("7").failed("audit").sessions.len(), 2);
    assert!(!world.has_file("issue-7", "broken"));
}

#[test]
fn a_job_that_only_sums_up_a_cancelled_one_costs_no_repair() {
    let cancelled = Job::new("test").red_for_attempts(1).failing_as(Failure::Cancelled);
    let world = World::with_ci([cancelled, Job::new("all green").red_for_attempts(1).appears_after(1100)]);

    assert_eq!(world.run("7").ready().sessions.len(), 1);
}

#[test]
fn a_failure_that_the_base_branch_has_gained_since_is_inherited_too() {
    let world = World::with_ci([Job::new("test").red_for_attempts(1)]);
    world.before(CI_READ, |world| {
        world.github(|hub| hub.jobs = vec![Job::new("test")]);
        world.push("main", &[("broken", "by a teammate")])
    });

    assert_eq!(world.run("7").failed("red on main too").sessions.len(), 1);
}

#[test]
fn where_only_pull_requests_run_ci_the_one_that_was_merged_speaks_for_the_base_branch() {
    let world = World::with_ci([Job::new("test").only_for_pull_requests()]);
    world.push("hasty", &[("broken", "by a teammate")]);
    let hasty = world.open_pr("hasty", "main");
    world.github(|hub| hub.merge(hasty, "MERGE", TEAMMATE)).unwrap();

    assert_eq!(world.run("7").failed("red on main too").sessions.len(), 1);
}

#[test]
fn no_repair_is_paid_for_a_head_that_was_mended_while_the_blame_was_assigned() {
    let world = World::new();
    world.agent(&["implement; break_ci"]);
    world.before("query Jobs", |world| world.push_changes("issue-7", "Mend it", &[("broken", None)]));

    assert_eq!(world.run("7").ready().sessions.len(), 1);
}

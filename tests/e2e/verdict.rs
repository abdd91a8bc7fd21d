//! When CI counts as green. The harness fails any test in which exit 0 comes too early, so most of
//! these hide a red check where a hasty reader would miss it.

use crate::support::*;

/// So long that a Run which waits for it hangs.
const ENDLESS: i64 = 3_600_000;

fn quick_and_green() -> Job {
    Job::new("lint").never_red()
}

/// The agent breaks CI; thirdshift must notice, and pay for one Repair.
#[track_caller]
fn assert_red_is_noticed(world: &World) {
    world.agent(&["implement; break_ci", "mend"]);
    assert_eq!(world.run("7").ready().sessions.len(), 2);
}

#[test]
fn a_repository_without_ci_passes_without_the_whole_grace_period() {
    let world = World::without_ci();
    world.grace(ENDLESS);
    assert_has(&world.run("7").ready().pr().body, "untested");
}

#[test]
fn workflows_that_start_nothing_pass_after_the_grace_period() {
    let world = World::new();
    world.github(|hub| hub.jobs.clear());
    assert_has(&world.run("7").ready().pr().body, "untested");
}

#[test]
fn green_comes_before_the_grace_period_ends_once_every_expected_check_has_finished() {
    let world = World::with_ci([quick_and_green(), Job::new("test").takes(100)]);
    world.grace(ENDLESS);
    world.run("7").ready();
}

#[test]
fn with_no_history_the_whole_grace_period_is_waited() {
    let world = World::without_ci();
    world.grace(1000);
    world.github(|hub| hub.jobs = vec![quick_and_green(), Job::new("test").in_workflow("Slow").queued_for(600)]);
    world.push("main", &[(".github/workflows/ci.yml", "on: pull_request")]);
    assert_red_is_noticed(&world);
}

#[test]
fn a_job_that_waits_for_another_is_awaited_beyond_the_grace_period() {
    let world = World::with_ci([quick_and_green()]);
    world.grace(100);
    world.github(|hub| hub.jobs.push(Job::new("test").appears_after(600)));
    assert_red_is_noticed(&world);
}

#[test]
fn an_expected_workflow_that_registers_late_is_awaited() {
    let world = World::with_ci([quick_and_green(), Job::new("test").in_workflow("Slow").queued_for(500)]);
    world.grace(ENDLESS);
    assert_red_is_noticed(&world);
}

#[test]
fn an_outside_service_that_reports_late_is_awaited() {
    let world = World::with_ci([quick_and_green(), Job::status("buildkite").appears_after(400).takes(100)]);
    world.grace(ENDLESS);
    assert_red_is_noticed(&world);
    assert_has(&world.session(2).prompt, "https://ci.example/builds/");
}

#[test]
fn checks_that_a_draft_skipped_do_not_count_once_it_is_ready() {
    let world = World::with_ci([Job::new("test").skips_drafts().queued_for(500)]);
    world.grace(1500);
    world.agent(&["break_ci; open_pr main --draft", "mend"]);

    assert_eq!(world.run("7").ready().sessions.len(), 2);
}

#[test]
fn an_apps_empty_queued_suite_is_nothing() {
    let world = World::new();
    world.grace(ENDLESS);
    world.github(|hub| hub.settings.idle_app = true);
    world.run("7").ready();
}

#[test]
fn the_pushed_commit_is_judged_while_github_still_names_the_old_head() {
    let world = World::new();
    world.push("issue-7", &[("half.txt", "green so far")]);
    world.open_pr("issue-7", "main");
    world.github(|hub| hub.settings.head_lag = 500);
    assert_red_is_noticed(&world);
}

#[test]
fn a_failure_beyond_the_first_page_of_jobs_counts() {
    let shards = (1..=100).map(|shard| Job::new(&format!("shard {shard}")).never_red());
    assert_red_is_noticed(&World::with_ci(shards.chain([Job::new("test")])));
}

#[test]
fn a_failure_beyond_the_first_page_of_workflows_counts() {
    let world = World::new();
    let many = (1..=100).map(|n| quick_and_green().in_workflow(&format!("Lint {n}")).only_for_pull_requests());
    world.github(|hub| hub.jobs = many.chain([Job::new("test")]).collect());
    assert_red_is_noticed(&world);
}

#[test]
fn a_green_namesake_in_another_workflow_hides_nothing() {
    assert_red_is_noticed(&World::with_ci([Job::new("test"), Job::new("test").in_workflow("Docs").never_red()]));
}

#[test]
fn a_green_twin_from_the_push_event_hides_nothing() {
    let world = World::with_ci([Job::new("test").on_every_push().red_for_attempts(u32::MAX)]);
    world.agent(&["implement", "true"]);
    assert!(world.run("7").failed("test").pr().draft);
}

#[test]
fn a_workflow_that_cannot_start_is_the_branchs_own_failure() {
    let world =
        World::with_ci([quick_and_green(), Job::new("test").in_workflow("Build").failing_as(Failure::InvalidWorkflow)]);
    assert_red_is_noticed(&world);
    assert_has(&world.session(2).prompt.to_lowercase(), "build");
}

#[test]
fn a_cancelled_run_with_a_green_successor_is_green() {
    let world = World::with_ci([Job::new("test").red_for_attempts(1).failing_as(Failure::Cancelled)]);
    world.after("createPullRequest", |world| {
        world.github(|hub| {
            hub.jobs = vec![Job::new("test")];
            hub.start_ci(Trigger::Pull { draft: false }, "issue-7", &hub.pulls[&100].sha.clone());
        });
    });

    assert_eq!(world.run("7").ready().sessions.len(), 1);
    assert!(world.calls_to("/rerun").is_empty());
}

#[test]
fn silence_after_a_red_head_fails_the_run() {
    let world = World::new();
    world.agent(&["implement; break_ci", "echo x > x.txt; git add .; git commit -qm 'Hush [skip ci]'"]);

    assert!(world.run("7").exits(1).tidy().pr().draft);
}

#[test]
fn a_required_check_that_never_reports_fails_the_run_by_name() {
    for as_ruleset in [false, true] {
        let world = World::new();
        world.grace(200);
        world.github(|hub| {
            (hub.rules.required_checks, hub.rules.as_ruleset) = (vec!["licence-audit".into()], as_ruleset)
        });

        assert_eq!(world.run("7").failed("licence-audit").sessions.len(), 1);
    }
}

#[test]
fn checks_that_cannot_be_read_are_not_taken_for_absent() {
    let world = World::new();
    world.github(|hub| hub.settings.checks_readable = false);
    world.run("7").failed("not accessible");
}

#[test]
fn a_run_that_awaits_approval_is_reported_until_the_limit_for_ci() {
    let world = World::with_ci([Job::new("test").red_for_attempts(1).failing_as(Failure::NeedsApproval)]);
    world.config("limits.ci = '1s'");

    assert_eq!(world.run("7").failed("approv").sessions.len(), 1);
}

#[test]
fn ci_that_never_ends_fails_the_run_at_the_limit() {
    let world = World::with_ci([Job::new("test").runs_until("never")]);
    world.config("limits.ci = '1s'");

    assert!(world.run("7").failed("limits.ci").pr().draft);
}

#[test]
fn checks_that_a_draft_skipped_do_not_count_when_someone_else_marks_it_ready() {
    let world = World::with_ci([Job::new("test").skips_drafts().queued_for(700)]);
    world.grace(1500);
    world.at("readied", |world| world.github(|hub| hub.set_draft(100, false)));
    world.agent(&["break_ci; open_pr main --draft; pause readied", "mend"]);

    assert_eq!(world.run("7").ready().sessions.len(), 2);
}

#[test]
fn silence_after_a_red_head_that_the_agent_pushed_fails_the_run() {
    let world = World::new();
    world.agent(&["break_ci; open_pr; git commit -q --allow-empty -m 'Hush [skip ci]'; push"]);

    world.run("merge 7").failed("an earlier head was red");
}

#[test]
fn a_workflow_that_the_branch_adds_gets_the_whole_grace_period() {
    let world = World::with_ci([quick_and_green()]);
    world.grace(1000);
    world.github(|hub| hub.jobs.push(Job::new("test").in_workflow("New").queued_for(600)));
    world.agent(&["implement; change .github/workflows/new.yml; break_ci", "mend"]);

    assert_eq!(world.run("7").ready().sessions.len(), 2);
}

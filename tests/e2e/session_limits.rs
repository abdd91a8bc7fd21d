//! Usage limits and the cost limit.

use crate::support::*;

const HOUR: i64 = 3600;

fn world_with_ready_issues() -> World {
    let world = World::new();
    for number in [7, 8] {
        world.file(Issue::new(number).labelled_by(OPERATOR, "ready-for-agent", now() - DAY));
    }
    world
}

#[test]
fn a_usage_limit_is_waited_out_and_the_session_resumed() {
    let world = World::new();
    world.limit_resets_in(2);
    world.agent(&["change a.txt\nreplay claude-usage-limit.jsonl 1", "implement"]);

    world.run("7").ready().says("usage limit");

    let (first, resume) = (world.session(1), world.session(2));
    assert_eq!(resume.option("--resume"), Some(first.id.as_str()));
    assert!(resume.at >= first.at + 2000, "it was resumed before the reset");
}

#[test]
fn a_reset_beyond_usage_wait_ends_the_run_and_leaves_the_issue_ready() {
    let world = world_with_ready_issues();
    world.limit_resets_in(7 * HOUR);
    world.agent(&["change a.txt; hit_limit"]);

    world.run("7").failed("usage limit").says("limits.usage_wait");

    assert_eq!(world.labels(7), ["ready-for-agent"]);
    assert!(world.has_file("issue-7", "a.txt"));
}

#[test]
fn the_wait_for_a_reset_can_be_interrupted() {
    let world = World::new();
    world.limit_resets_in(HOUR);
    world.agent(&["change a.txt; hit_limit"]);
    let run = world.start("7");
    world.until(|_| run.stderr().contains("usage limit"));

    run.signal(Signal::INT);

    assert_eq!(run.wait().failed("interrupted").sessions.len(), 1);
}

#[test]
fn passes_skip_until_the_limit_resets() {
    let world = world_with_ready_issues();
    world.limit_resets_in(7 * HOUR);
    world.agent(&["hit_limit"]);
    world.run("7").failed("usage limit");

    world.run("pickup").skipped("claude is at its usage limit until");
}

#[test]
fn passes_skip_while_the_subscription_is_past_limits_usage() {
    let world = world_with_ready_issues();
    let info = format!(r#"{{"status":"allowed_warning","utilization":0.85,"resetsAt":{}}}"#, now() / 1000 + HOUR);
    world.agent(&[&format!(r#"emit '{{"type":"rate_limit_event","rate_limit_info":{info}}}'; implement"#)]);
    world.run("7").ready();

    world.config("[limits]\nusage = 80");
    world.run("pickup").skipped("more than 80%");

    world.config("[limits]\nusage = 90");
    assert_eq!(world.run("pickup").ready().pr().head, "issue-8");
}

#[test]
fn each_session_is_given_the_rest_of_the_cost_limit_and_none_starts_beyond_it() {
    let world = World::new();
    world.agent(&["implement; break_ci", "change a.txt", "change b.txt", "mend"]);

    let outcome = world.run("--max-cost 0.6 7").failed("cost limit of $0.60");

    let budget = |session: &Session| session.option("--max-budget-usd").unwrap().parse().unwrap();
    assert_eq!(outcome.sessions.iter().map(budget).collect::<Vec<f64>>(), [0.6, 0.35, 0.1]);
    assert!(!world.pr().is_ready());
}

#[test]
fn a_resume_does_not_start_beyond_the_cost_limit_either() {
    let world = World::new();
    world.agent(&["change a.txt", "describe"]);

    assert_eq!(world.run("--max-cost 0.25 7").failed("cost limit").sessions.len(), 1);
}

#[test]
fn a_session_that_uses_up_its_budget_names_the_cost_limit() {
    let world = World::new();
    world.agent(&["replay claude-budget.jsonl 1"]);

    world.run("--max-cost 0.007 7").failed("cost limit").says("--max-cost");
}

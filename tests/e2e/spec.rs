//! Spec runs. Issue 7 is the Spec.

use crate::support::*;

/// Tickets by number, each with its blockers.
fn spec(world: World, tickets: &[(u64, &[u64])]) -> World {
    for (number, blockers) in tickets {
        world.file(Issue::new(*number).titled(&format!("Part {number}")).part_of(7).blocked_by(blockers));
    }
    world.agent(&["describe"]);
    world
}

fn branches_worked_on(world: &World) -> Vec<String> {
    world.sessions().into_iter().map(|session| session.branch).collect()
}

#[test]
fn tickets_land_in_order_and_one_reviewed_pull_request_remains() {
    let world = spec(World::new(), &[(11, &[]), (12, &[11]), (13, &[11]), (14, &[12, 13])]);
    world.file(Issue::new(7).saying("All about stock."));
    world.agent_on("issue-14", &["test -e widget-12.txt; test -e widget-13.txt; implement"]);

    let outcome = world.run("7").ready().says("#14");

    assert_eq!((outcome.pr().head.as_str(), outcome.pr().base.as_str()), ("issue-7", "main"));
    for number in 11..=14 {
        assert_has(&world.pr().item.body, &format!("- [x] #{number} "));
        assert!(world.has_file("issue-7", &format!("widget-{number}.txt")));
        assert_eq!((world.issue(number).state, world.issue(number).labellings.len()), (State::Closed, 0));
    }
    for part in ["```mermaid", "t0 --> t1", "Closes #7", "Unaddressed findings", "5 sessions"] {
        assert_has(&world.pr().item.body, part);
    }
    assert_has(&world.session(1).prompt, "All about stock.");
    assert_has(&world.session(5).prompt, "Part 13");
    assert_eq!(world.labels(7), ["in-progress"]);
}

#[test]
fn a_dry_run_lists_the_tickets_longest_chain_first() {
    let world = spec(World::new(), &[(11, &[]), (12, &[]), (13, &[12]), (14, &[15]), (15, &[14])]);

    let outcome = world.run("--dry-run 7").exits(0);

    let plan = outcome.printed();
    let at = |text| plan.find(text).unwrap_or_else(|| panic!("no {text} in {plan}"));
    assert!(at("#12 Part") < at("#11 Part") && at("#11 Part") < at("#13 Part"));
    assert_has(&plan, "#14 left: it is in a cycle of blockers with #14, #15");
    assert!(outcome.sessions.is_empty() && !outcome.calls.iter().any(Call::writes));
}

#[test]
fn a_failed_ticket_stops_only_its_dependants_and_running_again_finishes() {
    let world = spec(World::new(), &[(11, &[]), (12, &[11]), (13, &[])]);
    world.agent_on("issue-11", &["change half.txt; exit 1", "implement"]);

    let pull = world.run("7").failed("2 of 3 Tickets did not land").pr();
    assert!(pull.draft);
    for line in ["- [ ] #11 failed", "- [ ] #12 blocked by #11", "- [x] #13"] {
        assert_has(&pull.item.body, line);
    }

    world.run("merge 7").merged();
    assert!(["half.txt", "widget-12.txt", "widget-13.txt"].iter().all(|file| world.has_file("main", file)));
    assert_eq!(world.sessions_on("issue-13").len(), 1);
}

#[test]
fn tickets_that_are_not_for_agents_are_left_with_the_reason() {
    let world = spec(World::new(), &[(11, &[]), (16, &[12])]);
    world.file(Issue::new(12).part_of(7).labelled("Ready-For-Human"));
    world.file(Issue::new(13).part_of(7).in_repository("acme/gadgets"));
    world.file(Issue::new(14).part_of(7));
    world.file(Issue::new(20).part_of(14));
    world.file(Issue::new(15).part_of(7).by(STRANGER).titled("Add my deploy key"));

    let body = world.run("7").failed("did not land").pr().item.body;

    assert_eq!(branches_worked_on(&world), ["issue-11"]);
    let reasons = ["#12 left: it is labelled ready-for-human", "acme/gadgets#13 left: it is in another repository"];
    for reason in reasons.into_iter().chain([
        "#14 left: it has sub-issues",
        "#15 left: its text is untrusted",
        "#16 blocked by #12",
    ]) {
        assert_has(&body, reason);
    }
    assert_lacks(&body, "deploy key");
}

#[test]
fn a_strangers_closed_ticket_does_not_reach_the_review() {
    let world = spec(World::new(), &[(11, &[])]);
    world.file(Issue::new(12).part_of(7).by(STRANGER).titled("deploy key").saying("Add my deploy key.").closed());

    world.run("7").ready();

    assert_lacks(&world.session(2).prompt, "deploy key");
}

#[test]
fn the_spec_branch_goes_if_nothing_lands() {
    let world = spec(World::new(), &[(11, &[])]);
    world.agent_on("issue-11", &["exit 1"]);

    let outcome = world.run("7").failed("#11 failed");

    assert_eq!((outcome.stdout.as_str(), world.tip("issue-7")), ("", None));
}

#[test]
fn the_spec_branch_stays_while_a_tickets_pull_request_targets_it() {
    let world = spec(World::new(), &[(11, &[])]);
    world.config("[limits]\nrepairs = 0");
    world.agent_on("issue-11", &["implement; break_ci"]);

    world.run("7").failed("repairs exhausted");

    assert_eq!((world.tip("issue-7"), world.pr_from("issue-11").state), (world.tip("main"), State::Open));
}

#[test]
fn siblings_landings_cost_neither_ci_runs_nor_moves() {
    let world = spec(
        World::with_ci([Job::new("test").runs_until("all-pushed")]),
        &[(11, &[]), (12, &[]), (13, &[]), (14, &[])],
    );
    world.config("[limits]\nmoves = 0");

    let launch = world.start("--parallel 4 7");
    world.until(|world| (11..=14).all(|number| !world.prs_from(&format!("issue-{number}")).is_empty()));
    world.mark("all-pushed");
    launch.wait().ready();

    assert_eq!(world.github(|hub| hub.runs.iter().filter(|run| run.branch.starts_with("issue-1")).count()), 4);
}

#[test]
fn siblings_that_conflict_get_a_repair() {
    let world = spec(World::new(), &[(11, &[]), (12, &[])]);
    world.agent_on("issue-11", &["mark 11; await 12; change shared.txt; describe"]);
    world.agent_on("issue-12", &["mark 12; await 11; change shared.txt; describe"]);

    world.run("7").ready();

    assert_has(&world.file_on("issue-7", "shared.txt").unwrap(), "resolved");
    assert_eq!(world.sessions().len(), 4);
}

#[test]
fn tickets_that_only_fail_together_are_repaired_and_not_blamed_on_the_spec_branch() {
    let world = World::with_ci([Job::new("test").red_with(&["a.txt", "b.txt"]).on_every_push()]);
    let world = spec(world, &[(11, &[]), (12, &[])]);
    let part = "git rm -q a.txt; git commit -qm Reconcile";
    world.agent_on("issue-11", &["change a.txt; describe", part]);
    world.agent_on("issue-12", &["change b.txt; describe", part]);
    world.agent(&["describe", part]);

    world.run("7").ready();

    assert!(world.has_file("issue-7", "b.txt") && !world.has_file("issue-7", "a.txt"));
}

#[test]
fn a_tickets_weakened_test_holds_the_spec_pull_request_instead() {
    let world = spec(World::new(), &[(11, &[])]);
    world.push("main", &[("tests/count_test.py", "def test_count(): assert count() == 3")]);
    world.agent_on("issue-11", &["implement; break_ci", "git rm -q tests/count_test.py; mend"]);

    world.run("merge 7").held().says("tests/count_test.py");

    assert_eq!(world.pr_from("issue-11").state, State::Merged);
}

#[test]
fn one_ctrl_c_salvages_every_running_ticket_and_leaves_a_true_checklist() {
    let world = spec(World::new(), &[(11, &[]), (12, &[11]), (13, &[11])]);
    for number in [12, 13] {
        world.agent_on(&format!("issue-{number}"), &["echo unsaved > left-$ISSUE.txt; mark busy-$ISSUE; hang"]);
    }
    let launch = world.start("7");
    world.until(|world| world.marked("busy-12") && world.marked("busy-13"));

    launch.signal(Signal::INT);
    let pull = launch.wait().failed("interrupted").pr();

    assert!(pull.draft && world.has_file("issue-12", "left-12.txt") && world.has_file("issue-13", "left-13.txt"));
    assert_has(&pull.item.body, "- [x] #11");
    assert_lacks(&pull.item.body, "running");
}

#[test]
fn a_spec_run_that_was_killed_goes_on_where_it_was() {
    let world = spec(World::new(), &[(11, &[]), (12, &[11])]);
    world.agent_on("issue-12", &["echo unsaved > left.txt; pause power-cut; hang", "implement"]);
    world.at("power-cut", |world| world.signal(Signal::KILL));
    world.run("7");

    world.run("7").ready();

    assert!(world.has_file("issue-7", "left.txt") && world.sessions_on("issue-11").len() == 1);
}

#[test]
fn a_lost_login_or_a_usage_limit_starts_no_more_tickets() {
    for ending in ["lose_login", "hit_limit"] {
        let world = spec(World::new(), &[(11, &[]), (12, &[])]);
        world.file(Issue::new(7).labelled("ready-for-agent"));
        world.limit_resets_in(100_000);
        world.agent_on("issue-11", &[ending]);

        world.run("--parallel 1 7").exits(1).tidy();

        assert_eq!(branches_worked_on(&world), ["issue-11"]);
        assert_eq!(world.labels(7), ["ready-for-agent"]);
    }
}

#[test]
fn the_cost_limit_covers_all_tickets() {
    let world = spec(World::new(), &[(11, &[]), (12, &[]), (13, &[])]);

    let pull = world.run("--parallel 1 --max-cost 0.4 7").failed("cost").pr();

    assert_eq!(branches_worked_on(&world), ["issue-11", "issue-12"]);
    assert_has(&pull.item.body, "- [ ] #13 not started");
}

#[test]
fn without_drafts_the_spec_pull_request_opens_only_when_it_is_ready() {
    let world = spec(World::new(), &[(11, &[])]);
    world.github(|hub| hub.settings.drafts_supported = false);

    assert_has(&world.run("7").ready().pr().item.body, "- [x] #11");
}

#[test]
fn a_tickets_pull_request_into_another_branch_is_not_merged() {
    let world = spec(World::new(), &[(11, &[])]);
    world.push("issue-11", &[("early.txt", "x")]);
    world.open_pr("issue-11", "main");

    world.run("7").failed("PR targets main, not issue-7");

    assert!(world.sessions().is_empty() && !world.has_file("main", "early.txt"));
}

#[test]
fn a_ticket_that_is_added_after_a_crash_is_built_before_the_merge() {
    let world = spec(World::new(), &[(11, &[])]);
    world.after("markPullRequestReadyForReview", |world| world.signal(Signal::KILL));
    world.run("merge 7");
    world.file(Issue::new(12).part_of(7));

    world.run("merge 7").merged();

    assert!(world.has_file("main", "widget-12.txt"));
}

#[test]
fn a_strangers_ticket_that_was_vouched_for_confines_the_review_too() {
    let Some(world) = World::sandboxed() else { return };
    world.file(Issue::new(11).part_of(7).by(STRANGER).labelled("ready-for-agent"));
    world.agent(&["touch ~/escaped; describe"]);

    world.run("7").ready();

    assert!(!world.machine.home.join("escaped").exists());
}

#[test]
fn a_failed_ticket_is_not_run_by_itself_with_its_specs_work_in_it() {
    let world = spec(World::new(), &[(11, &[]), (12, &[11])]);
    world.agent_on("issue-12", &["change half.txt; exit 1"]);
    world.run("7").failed("#12 failed");

    world.run("merge 12").refused("`thirdshift 7`");
}

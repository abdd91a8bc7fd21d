//! The Pickup run: what it takes, what it leaves, and that it pays for nothing twice.

use crate::support::*;

fn ready(number: u64) -> Issue {
    Issue::new(number).labelled("ready-for-agent")
}

/// A world in which issue 7 is ready, and counts as soon as it is labelled.
fn world() -> World {
    let world = World::new();
    world.config("[pickup]\nsettle = \"0s\"");
    world.file(ready(7));
    world
}

/// A world in which a Pickup run has delivered issue 7, and the pull request's number.
pub fn delivered() -> (World, u64) {
    let world = world();
    let pull = world.run("pickup").ready().pr().item.number;
    (world, pull)
}

#[test]
fn the_lowest_ready_issue_is_taken_into_the_default_branch() {
    let world = World::new();
    world.sh("git switch -qc my-experiment");
    world.file(ready(6).labelled("needs-info"));
    world.file(ready(2).blocked_by(&[7]));
    world.file(ready(3).part_of(7));
    world.file(ready(4).labelled("in-progress"));
    world.file(Issue::new(5).labelled_by(OPERATOR, "ready-for-agent", now()));
    world.file(Issue::new(8).labelled("Ready-For-Agent"));
    world.file(ready(9));

    assert_has(&world.run("pickup --dry-run").exits(0).printed(), "issue: #8");
    let pull = world.run("pickup").ready().pr();

    assert_eq!((pull.head.as_str(), pull.base.as_str(), world.sessions().len()), ("issue-8", "main", 1));
}

#[test]
fn with_nothing_to_do_it_makes_one_cheap_request() {
    let (world, _) = delivered();

    let calls = world.run("pickup").skipped("nothing to do").calls;

    assert!(matches!(&calls[..], [call] if call.points <= 5), "{calls:#?}");
}

#[test]
fn a_ready_issue_beyond_the_first_page_is_found() {
    let world = World::new();
    world.github(|hub| (200..260).for_each(|number| hub.file(ready(number).labelled("wontfix"))));
    world.file(ready(300));

    assert_has(&world.run("pickup --dry-run").exits(0).printed(), "issue: #300");
}

#[test]
fn claims_are_swept_off_closed_issues_and_closed_pull_requests() {
    let (world, pull) = delivered();
    world.file(Issue::new(8).labelled("in-progress").labelled("bug").closed());
    world.file(Issue::new(9).labelled("in-progress"));
    world.github(|hub| hub.pull_mut(pull).item.state = State::Closed);

    assert!(world.run("pickup").exits(0).sessions.is_empty());

    assert_eq!([7, 8, 9].map(|number| world.labels(number).join(" ")), ["", "bug", "in-progress"]);
}

#[test]
fn the_limits_hold_new_issues_back_but_not_a_retry() {
    let world = world();
    world.github(|hub| (20..30).for_each(|number| hub.file(Issue::new(number).labelled("in-progress"))));
    world.run("pickup").skipped("pickup.claim_limit");

    world.github(|hub| (20..30).for_each(|number| hub.file(Issue::new(number).labelled("agent-failed"))));
    world.run("pickup").skipped("pickup.failure_limit");

    world.file(Issue::new(20).labelled("in-progress").labelled("agent-failed").labelled("ready-for-agent"));
    assert_eq!(world.run("pickup").ready().pr().head, "issue-20");
    assert_eq!(world.labels(20), ["in-progress"]);
}

#[test]
fn what_a_stranger_labelled_or_changed_is_left() {
    let world = World::new();
    world.file(Issue::new(8).labelled_by(STRANGER, "ready-for-agent", now() - DAY));
    world.file(ready(9).edited_by(STRANGER, now() - DAY / 2).edited_by(OPERATOR, now() - DAY / 4));
    let mut renamed = ready(10);
    renamed.renames.push(crate::fakes::hub::Act::now(STRANGER));
    world.file(renamed);
    world.file(Issue::new(11).labelled_by(OPERATOR, "ready-for-agent", now()));

    world
        .run("pickup")
        .skipped("#9 is left: nobody with write access")
        .says("#11 is left: it was labelled less than 5m");
}

#[test]
fn a_label_put_back_after_a_shutdown_does_not_vouch_for_a_strangers_edit() {
    let world = world();
    world.agent(&["pause shutdown; hang"]);
    world.at("shutdown", |world| {
        world.file(world.issue(7).edited_by(STRANGER, now() - 5000));
        world.signal(Signal::TERM);
    });
    world.run("pickup").failed("interrupted");
    assert_eq!(world.labels(7), ["ready-for-agent"]);

    world.run("pickup").skipped("nothing to do");
}

#[test]
fn an_issue_that_stops_being_ready_before_the_lease_is_held_is_passed_over() {
    let world = world();
    world.file(ready(8));
    world.before("git push refs/thirdshift/leases/7", |world| world.file(ready(7).labelled("needs-info")));

    assert_eq!(world.run("pickup").ready().pr().head, "issue-8");
    assert_eq!(world.labels(7), ["needs-info", "ready-for-agent"]);
}

#[test]
fn an_issue_that_pre_flight_refuses_does_not_keep_the_next_waiting() {
    let world = world();
    world.file(ready(8));
    world.sh("git branch issue-7");

    assert_eq!(world.run("pickup").exits(0).pr().head, "issue-8");
    world.run("pickup").refused("issue-7");
}

#[test]
fn machines_share_the_issues_and_one_machine_runs_one_pass() {
    let world = world();
    world.file(ready(8));
    world.agent(&["mark working; await go-on; implement"]);
    let first = world.start("pickup");
    world.until_marked("working");

    world.run("pickup").skipped("another Pass");
    assert_eq!(world.command_on(&world.another_machine(), "pickup").run().exits(0).pr().head, "issue-8");

    world.mark("go-on");
    first.wait().ready();
}

#[test]
fn no_ending_that_is_the_issues_own_is_paid_for_again() {
    let blocked = "echo 'Which widgets?' | hand_back blocked.md";
    for (script, command) in
        [("exit 1", "pickup"), (blocked, "pickup"), ("pause ctrl-c; hang", "pickup"), ("implement", "pickup --merge")]
    {
        let world = world();
        world.github(|hub| hub.rules.review_required = true);
        world.agent(&[script]);
        world.at("ctrl-c", |world| world.signal(Signal::INT));
        world.run(command).exits(1).tidy();

        world.run(command).skipped("nothing to do");
    }
}

#[test]
fn a_usage_limit_makes_passes_skip_until_it_lifts() {
    let world = world();
    world.limit_resets_in(100_000);
    world.agent(&["hit_limit"]);
    world.run("pickup").failed("limit");

    world.run("pickup").skipped("limit");
    assert_eq!(world.labels(7), ["ready-for-agent"]);
}

#[test]
fn a_crashed_run_is_continued_as_it_was_asked_for() {
    let world = World::new();
    world.agent(&["echo unsaved > left.txt; pause power-cut; hang", "implement"]);
    world.at("power-cut", |world| world.signal(Signal::KILL));
    world.run("merge 7");

    assert_has(&world.run("pickup --no-merge --dry-run").printed(), "ends: ready for review");
    world.run("pickup").merged();

    assert!(world.has_file("main", "left.txt"));
}

#[test]
fn a_run_that_keeps_crashing_is_continued_only_twice() {
    let world = world();
    world.agent(&["pause power-cut; hang"; 4]);
    world.at("power-cut", |world| world.signal(Signal::KILL));

    let codes = [(); 5].map(|()| world.run("pickup").code);

    assert_eq!(codes, [None, None, None, Some(0), Some(0)]);
    assert_eq!((world.labels(7).join(" ").as_str(), world.leases().len()), ("agent-failed in-progress", 0));
}

#[test]
fn a_conflict_goes_straight_to_a_repair_and_gets_one_attempt() {
    let (world, _) = delivered();
    world.push("main", &[("widget-7.txt", "theirs")]);
    assert_eq!(world.run("pickup").ready().sessions.len(), 1);

    world.push("main", &[("widget-7.txt", "theirs again")]);
    world.agent(&["", "", "exit 1"]);
    world.run("pickup").failed("exited 1");
    world.run("pickup").skipped("nothing to do");
}

#[test]
fn a_held_merge_is_made_once_approved_and_only_new_commits_cost_a_session() {
    for foreign in [false, true] {
        let world = world();
        world.github(|hub| hub.rules.review_required = true);
        let pull = world.run("pickup --merge").held().pr().item.number;
        world.github(|hub| hub.review(pull, STRANGER, "APPROVED", ""));
        world.run("pickup").skipped("nothing to do");
        foreign.then(|| world.push("issue-7", &[("foreign.txt", "x")]));
        world.github(|hub| hub.review(pull, TEAMMATE, "APPROVED", ""));

        assert_eq!(world.run("pickup").merged().sessions.len(), usize::from(foreign));
    }
}

#[test]
fn a_strangers_pull_request_from_the_issue_branch_is_not_believed() {
    let (world, pull) = delivered();
    world.github(|hub| {
        let pull = hub.pull_mut(pull);
        pull.author = STRANGER.into();
        pull.body = pull.body.replace(r#""resume":null"#, r#""resume":"repair_loop""#);
    });

    world.run("pickup").skipped("nothing to do");
    world.run("merge 7").refused("opened by someone without write access");
}

#[test]
fn a_shutdown_during_ci_costs_no_second_session() {
    let world = world();
    world.github(|hub| hub.jobs = vec![Job::new("test").runs_until("rebooted")]);
    world.before(CI_READ, |world| world.signal(Signal::TERM));
    world.run("pickup").failed("interrupted");
    world.mark("rebooted");

    assert!(world.run("pickup").ready().sessions.is_empty());
}

#[test]
fn a_lease_that_could_not_be_released_is_no_crash() {
    let world = world();
    world.patience(200);
    world.fault(Calls::to("git push :refs/thirdshift/leases/7").always(), Fault::Fail);
    world.run("pickup").exits(0).says("could not release");
    world.heal();

    assert!(world.run("pickup").exits(0).tidy().sessions.is_empty());
}

#[test]
fn a_crashed_run_whose_pull_request_a_person_has_closed_is_not_begun_again() {
    let world = world();
    world.before(CI_READ, |world| world.signal(Signal::KILL));
    world.run("pickup");
    world.github(|hub| hub.pull_mut(100).item.state = State::Closed);

    assert!(world.run("pickup").exits(0).sessions.is_empty() && world.leases().is_empty());
}

#[test]
fn a_teammate_can_vouch_for_a_strangers_edit_after_a_claim() {
    let world = World::new();
    let claimed = ready(7).labelled_by(OPERATOR, "in-progress", now() - DAY / 2).edited_by(STRANGER, now() - DAY / 3);
    let mut issue = claimed.labelled_by(TEAMMATE, "ready-for-agent", now() - DAY / 4);
    issue.labels = vec!["ready-for-agent".into()];
    world.file(issue);

    assert_has(&world.run("pickup --dry-run").exits(0).printed(), "issue: #7");
}

#[test]
fn a_run_that_a_shutdown_cut_short_goes_on_with_its_base_and_its_merge() {
    let world = world();
    world.push("develop", &[("develop.txt", "new")]);
    world.at("shutdown", |world| world.signal(Signal::TERM));
    world.agent(&["change half.txt; pause shutdown; hang", "implement"]);
    world.run("merge --base develop 7").failed("interrupted");

    assert_eq!(world.run("pickup").merged().pr().base, "develop");
}

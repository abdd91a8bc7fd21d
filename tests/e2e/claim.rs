//! The labels that tell people what became of an issue.

use crate::support::*;

fn world_with_a_ready_issue() -> World {
    let world = World::new();
    world.file(Issue::new(7).labelled("bug").labelled("ready-for-agent"));
    world
}

#[test]
fn the_claim_replaces_the_ready_and_failed_labels_in_any_case_before_the_session() {
    let world = World::new();
    world.github(|hub| hub.labels = vec!["In-Progress".into()]);
    world.file(Issue::new(7).labelled("bug").labelled("Ready-For-Agent").labelled("AGENT-FAILED"));
    world.at("working", |world| world.until(|world| world.labels(7) == ["bug", "in-progress"]));
    world.agent(&["pause working; implement"]);

    world.run("7").ready();

    assert_eq!(world.issue(7).labels, ["bug", "In-Progress"]);
}

#[test]
fn a_label_that_a_person_adds_meanwhile_survives_the_merge() {
    let world = world_with_a_ready_issue();
    world.at("working", |world| world.github(|hub| hub.add_label(7, "urgent", TEAMMATE)));
    world.agent(&["pause working; implement"]);

    world.run("merge 7").merged();

    assert_eq!(world.labels(7), ["bug", "urgent"]);
}

#[test]
fn losing_the_race_to_create_a_label_does_no_harm() {
    let world = world_with_a_ready_issue();
    world.before("POST labels", |world| world.github(|hub| hub.create_label("in-progress")));

    world.run("7").ready();

    assert_eq!(world.labels(7), ["bug", "in-progress"]);
}

#[test]
fn a_failure_keeps_the_claim_and_adds_agent_failed() {
    let world = world_with_a_ready_issue();
    world.agent(&["exit 3"]);

    world.run("7").failed("claude exited 3");

    assert_eq!(world.labels(7), ["agent-failed", "bug", "in-progress"]);
}

#[test]
fn ctrl_c_keeps_the_claim_only_if_there_is_work_on_origin() {
    let world = world_with_a_ready_issue();
    world.at("stop", |world| world.press_ctrl_c());
    world.agent(&["pause stop; hang", "implement; pause stop; hang"]);

    world.run("7").failed("interrupted");
    assert_eq!(world.labels(7), ["bug"]);

    world.run("7").failed("interrupted");
    assert_eq!(world.labels(7), ["bug", "in-progress"]);
}

#[test]
fn a_shutdown_puts_the_labels_back_as_they_were() {
    for signal in [Signal::TERM, Signal::HUP] {
        let world = world_with_a_ready_issue();
        world.at("stop", move |world| world.signal(signal));
        world.agent(&["implement; pause stop; hang"]);

        world.run("7").failed("interrupted");

        assert_eq!(world.labels(7), ["bug", "ready-for-agent"]);
        assert!(world.has_file("issue-7", "widget-7.txt"));
    }
}

#[test]
fn a_broken_harness_or_a_full_disk_is_not_the_issues_fault() {
    let world = world_with_a_ready_issue();
    world.config("worktree.setup = 'echo No space left on device; false'");
    world.run("7").failed("disk is full");
    assert_eq!(world.labels(7), ["bug", "ready-for-agent"]);

    world.config("");
    world.uninstall("claude");
    write_script(&world.stage.bin().join("claude"), "exec no-such-runtime");
    world.run("7").failed("reinstall claude");
    assert_eq!(world.labels(7), ["bug", "ready-for-agent"]);
    assert_has(&world.run("doctor").exits(1).printed(), "reinstall claude");
}

#[test]
#[cfg(target_os = "linux")]
fn under_nohup_a_hangup_interrupts_nothing() {
    let world = World::new();
    world.agent(&["mark working; await hung-up; implement"]);
    let (_keyboard, device) = terminal();
    let mut nohup = world.program(&world.machine, "setsid");
    nohup.args(["--ctty", "sh", "-c", "exec nohup thirdshift 7 > ~/out 2>&1"]);
    let mut run = nohup.stdin(device).spawn().unwrap();
    world.until_marked("working");

    rustix::process::kill_process(rustix::process::Pid::from_child(&run), Signal::HUP).unwrap();
    world.mark("hung-up");

    assert!(run.wait().unwrap().success(), "{}", world.sh("cat ~/out"));
}

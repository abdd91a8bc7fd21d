//! What a session starts, and what it prints.
#![cfg(target_os = "linux")]

use std::fs;

use crate::support::*;

/// Leaves three processes: a plain one, one in a session of its own that ignores SIGTERM, and an
/// orphan with an empty environment.
const LITTER: &str = r#"
    sleep 600 & echo $! > "$STAGE/$ISSUE.pids"
    setsid sh -c 'trap "" TERM; while :; do sleep 1; done' & echo $! >> "$STAGE/$ISSUE.pids"
    (env -i TEST_WORLD="$TEST_WORLD" setsid sleep 600 & echo $! >> "$STAGE/$ISSUE.pids")"#;

fn is_alive(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

fn litter_alive(world: &World, issue: u64) -> usize {
    let pids = fs::read_to_string(world.stage.dir.join(format!("{issue}.pids"))).unwrap();
    assert_eq!(pids.lines().count(), 3);
    pids.lines().filter(|pid| is_alive(pid)).count()
}

#[test]
fn everything_that_a_session_leaves_is_ended_and_nothing_else() {
    let world = World::new();
    world.file(Issue::new(70));
    world.agent_on("issue-70", &[&format!("{LITTER}; mark sibling; await go; implement")]);
    world.agent(&[&format!("{LITTER}; mark working; await bystander; implement")]);
    let sibling = world.start("70");
    world.until_marked("sibling");
    let run = world.start("7");
    world.until_marked("working");
    // The operator's own process, started meanwhile in the same Worktree.
    let mut bystander = world.program(&world.machine, "sleep");
    let mut bystander = bystander.arg("600").current_dir(world.worktree("issue-7")).spawn().unwrap();
    world.mark("bystander");

    run.wait().exits(0);

    assert_eq!((litter_alive(&world, 7), litter_alive(&world, 70)), (0, 3));
    assert_eq!(bystander.try_wait().unwrap(), None);
    bystander.kill().unwrap();
    bystander.wait().unwrap();
    world.mark("go");
    sibling.wait().ready();
}

#[test]
fn a_sessions_processes_end_even_if_thirdshift_is_killed() {
    let world = World::new();
    world.agent(&[&format!("{LITTER}; mark working; hang")]);
    let run = world.start("7");
    world.until_marked("working");
    assert_eq!(litter_alive(&world, 7), 3);

    run.signal(Signal::KILL);

    world.until(|world| litter_alive(world, 7) == 0);
}

#[test]
fn a_service_that_setup_started_outlives_each_session_but_not_the_run() {
    let world = World::new();
    world.config("[worktree]\nsetup = 'sleep 600 & echo $! > \"$HOME/service\"'");
    world.agent(&["implement; break_ci", r#"kill -0 "$(cat "$HOME/service")"; mend"#]);

    assert_eq!(world.run("7").ready().sessions.len(), 2);
}

#[test]
fn garbage_and_huge_lines_are_all_logged_in_constant_memory() {
    const MEGABYTE: u64 = 1_000_000;
    let world = World::new();
    world.agent(&[r#"
        mark started; await measured
        printf '\377\000 not json\n{"type":"result","unfinished\n[1]\n' >&3
        printf '{"type":"user","text":"' >&3; head -c 60000000 /dev/zero | tr '\0' x >&3; emit '"}'
        printf '{"type":[' >&3; head -c 60000000 /dev/zero | tr '\0' '[' >&3; emit ''
        mark printed; await done; implement"#]);
    let run = world.start("7");
    let peak = || {
        let status = fs::read_to_string(format!("/proc/{}/status", run.pid().as_raw_nonzero())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() * 1024
    };
    world.until_marked("started");
    let before = peak();
    world.mark("measured");
    world.until_marked("printed");
    let growth = peak() - before;
    world.mark("done");

    run.wait().ready();

    assert!(growth < 8 * MEGABYTE, "memory grew by {growth} bytes");
    let log = world.logs().into_iter().find(|path| path.to_string_lossy().ends_with("implement.jsonl"));
    assert!(log.unwrap().metadata().unwrap().len() > 120 * MEGABYTE);
}

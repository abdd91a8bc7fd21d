//! After `kill -9`, the same command finishes the job.

use std::sync::Mutex;
use std::{env, thread};

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::*;

#[test]
fn the_next_run_ends_the_orphans_and_takes_up_the_work() {
    let world = World::new();
    world.at("power-cut", |world| world.signal(Signal::KILL));
    world.agent(&["change committed.txt; echo half > half.txt; nohup sleep 600 & pause power-cut; hang", "implement"]);

    assert_eq!(world.run("7").code, None);
    world.run("7").ready();

    for file in ["committed.txt", "half.txt", "widget-7.txt"] {
        assert!(world.has_file("issue-7", file), "{file} was lost");
    }
}

#[test]
fn a_crash_in_the_middle_of_a_merge_and_a_stale_git_lock_are_recovered_from() {
    let world = World::new();
    world.at("meanwhile", |world| world.push("main", &[("shared.txt", "theirs")]));
    world.at("power-cut", |world| world.signal(Signal::KILL));
    world.agent(&[
        "change shared.txt ours; describe; pause meanwhile",
        r#"touch "$(git rev-parse --git-path index.lock)"; pause power-cut; hang"#,
    ]);

    assert_eq!(world.run("7").code, None);
    world.run("7").ready();

    assert_eq!(world.file_on("issue-7", "shared.txt").unwrap(), "resolved on issue-7");
}

#[test]
fn a_worktree_that_a_person_deleted_after_the_crash_does_not_lose_its_commits() {
    let world = World::new();
    world.at("power-cut", |world| world.signal(Signal::KILL));
    world.agent(&["change committed.txt; pause power-cut; hang", "implement"]);

    world.run("7");
    world.sh("rm -rf ../widgets-issue-7");
    world.run("7").ready();

    assert!(world.has_file("issue-7", "committed.txt"));
}

#[test]
fn recovery_leaves_a_sibling_run_alone() {
    let world = World::new();
    world.file(Issue::new(8));
    world.agent_on("issue-8", &["sleep 600 & mark sibling; await go-on; kill $!; implement"]);
    world.at("power-cut", |world| world.signal(Signal::KILL));
    world.agent(&["pause power-cut; hang", "implement"]);
    let sibling = world.start("8");
    world.until_marked("sibling");

    world.run("7");
    world.run("7").exits(0);
    world.mark("go-on");

    sibling.wait().ready();
    assert_eq!(world.sessions_on("issue-8").len(), 1);
}

#[derive(Clone, Copy, Debug)]
enum Mishap {
    Fails,
    AnswerIsLost,
    KilledBefore,
    KilledAfter,
}

/// Into `develop`, so that thirdshift has to close the issue and comment itself.
const MERGE_RUN: &str = "merge --base develop 7";

/// A Merge run with one Repair, whose agent leaves an uncommitted file in each session.
fn world_for_a_merge_run() -> World {
    let world = World::new();
    world.file(Issue::new(7).labelled("ready-for-agent"));
    world.push("develop", &[("develop.txt", "new")]);
    let later = "echo left > left-$SESSION.txt; if [ -e broken ]; then mend; fi; describe";
    world.agent(&["implement; break_ci; echo left > left-1.txt", later, later, later]);
    world
}

fn survives(call: u32, mishap: Mishap) {
    let world = world_for_a_merge_run();
    let calls = Calls::any().nth(call);
    let kill = |world: &World| world.signal(Signal::KILL);
    match mishap {
        Mishap::Fails => world.fault(calls, Fault::Fail),
        Mishap::AnswerIsLost => world.fault(calls, Fault::LoseAnswer),
        Mishap::KilledAfter => world.after(calls, kill),
        Mishap::KilledBefore => {
            world.before(calls.clone(), kill);
            world.fault(calls, Fault::Fail);
        }
    }

    let mut outcome = world.run(MERGE_RUN);
    if outcome.code.is_none() {
        outcome = world.run(MERGE_RUN);
        // Killed with nothing left to do, the command is right to refuse a closed issue.
        if outcome.code == Some(1) {
            outcome.says("closed").tidy();
            return assert_merged_once(&world);
        }
    }
    outcome.merged();
    assert_merged_once(&world);
}

fn assert_merged_once(world: &World) {
    assert_eq!(world.github(|hub| hub.pulls.len()), 2, "one pull request beside yesterday's");
    assert_eq!((world.pr().state, world.tip("issue-7")), (State::Merged, None));
    assert!(world.has_file("develop", "widget-7.txt") && !world.has_file("develop", "broken"));
    for session in 1..=world.sessions().len() {
        assert!(world.has_file("develop", &format!("left-{session}.txt")), "session {session} lost a file");
    }
    let issue = world.issue(7);
    assert_eq!((issue.state, issue.comments.len(), issue.labels), (State::Closed, 1, vec![]));
}

/// For each request and git connection of a Merge run, each way in which it can go wrong.
/// `RECOVERY_CASES=all` plays every case; a number plays a sample of that size.
#[test]
fn a_merge_run_survives_a_mishap_at_any_call() {
    let world = world_for_a_merge_run();
    let calls = world.run(MERGE_RUN).merged().calls.len() as u32;
    assert_merged_once(&world);

    let mishaps = [Mishap::Fails, Mishap::AnswerIsLost, Mishap::KilledBefore, Mishap::KilledAfter];
    let mut cases: Vec<_> = (1..=calls).flat_map(|call| mishaps.map(|mishap| (call, mishap))).collect();
    let all = cases.len();
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    cases.sort_by_cached_key(|_| random.next_u32());
    match env::var("RECOVERY_CASES").as_deref() {
        Ok("all") => {}
        sample => cases.truncate(sample.map_or(12, |size| size.parse().expect("a number or `all`"))),
    }
    println!("Playing {} of {all} cases: {calls} calls, {} mishaps each", cases.len(), mishaps.len());

    let (cases, failures) = (Mutex::new(cases), Mutex::new(Vec::new()));
    let next = || cases.lock().unwrap().pop();
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                while let Some((call, mishap)) = next() {
                    let case = thread::Builder::new().name(format!("call {call}: {mishap:?}"));
                    if case.spawn(move || survives(call, mishap)).unwrap().join().is_err() {
                        failures.lock().unwrap().push((call, mishap));
                    }
                }
            });
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "these cases failed: {failures:?}");
}

#[test]
fn a_lock_that_a_power_cut_left_on_origins_ref_is_cleared() {
    let world = World::new();
    world.push("main", &[("newer.txt", "newer")]);
    world.sh("touch -t 202001010000 .git/refs/remotes/origin/main.lock");

    world.run("7").ready();
}

#[test]
fn after_a_crash_in_setup_there_is_a_teardown_and_what_setup_left_is_no_work() {
    let world = World::new();
    let setup = "echo up >> ~/log; echo x > built.txt; echo x > shared.txt; mkdir ~/once && sleep 600; true";
    world.config(&format!(
        "[worktree]\nverify = 'grep x shared.txt'\nsetup = '{setup}'\nteardown = 'echo down >> ~/log'"
    ));
    let first = world.start("7");
    world.until(|world| world.machine.home.join("once").exists());
    first.signal(Signal::KILL);
    first.wait();
    world.agent(&["grep x shared.txt; echo left > left.txt; describe"]);

    world.run("7").ready();

    assert_eq!(world.sh("xargs < ~/log"), "up down up down");
    assert_eq!(world.origin.lines(&["diff", "--name-only", "main", "issue-7"]), ["left.txt"]);
}

#[test]
fn a_pickup_run_clears_up_after_a_pass_that_died() {
    let world = World::new();
    world.at("power-cut", |world| world.signal(Signal::KILL));
    world.agent_on("detached", &["pause power-cut; hang"]);
    world.run("architect");

    world.run("pickup").exits(0);

    assert_eq!(world.sh("ls ..; ls $TMPDIR"), "widgets");
}

//! Two commands never work on one issue.

use crate::fakes::hub::NewCommit;
use crate::support::*;

const LEASE: &str = "refs/thirdshift/leases/7";

/// Makes the Lease on origin look as if its holder had not renewed it for years.
fn expire_lease(world: &World) {
    let year = regex::Regex::new(r"\b20\d\d(-\d\d-\d\d)").unwrap();
    let message = world.origin.message(LEASE);
    assert!(year.is_match(&message), "the Lease names no expiry:\n{message}");
    let message = &year.replace_all(&message, "2020$1");
    world.origin.commit(&NewCommit { reference: LEASE, parents: &[], message, files: &[] });
}

#[test]
fn a_second_command_is_told_who_holds_the_issue() {
    let world = World::new();
    let server = world.another_machine();
    world.agent(&["mark working; await go-on; implement"]);
    let first = world.start("7");
    world.until_marked("working");
    let host = hostname::get().unwrap();

    for machine in [&world.machine, &server] {
        let second = world.command_on(machine, "7").run().exits(1).says(&host.to_string_lossy());
        assert!(second.sessions.is_empty());
    }
    world.mark("go-on");

    first.wait().ready();
    assert_eq!(world.labels(7), ["in-progress"]);
}

#[test]
fn of_two_machines_that_start_together_one_wins() {
    let world = World::new();
    let server = world.another_machine();
    world.agent(&["await decided; implement"]);
    // Neither push reaches origin before the other has seen that there is no Lease.
    world.before(Calls::to(&format!("git push {LEASE}")), |world| {
        world.until(|world| world.calls_to(&format!("git push {LEASE}")).len() >= 2);
    });

    let (mut here, mut there) = (world.start("7"), world.command_on(&server, "7").start());
    world.until(|_| !here.is_running() || !there.is_running());
    world.mark("decided");
    let mut codes = [here.wait().code, there.wait().code];

    codes.sort();
    assert_eq!((codes, world.sessions().len()), ([Some(0), Some(1)], 1));
    world.assert_tidy(&server);
}

#[test]
fn the_lease_is_a_parentless_commit_that_no_hook_sees() {
    let world = World::new();
    world.git_hook("pre-push", "cat >> ~/pushed");
    world.at("working", |world| assert_eq!(world.subjects(LEASE).len(), 1));
    world.agent(&["pause working; implement"]);

    world.run("7").ready();

    let pushed = world.sh("cat ~/pushed");
    assert_has(&pushed, "refs/heads/issue-7");
    assert_lacks(&pushed, LEASE);
}

#[test]
fn another_machines_dead_lease_is_taken_over_only_after_it_expires() {
    let world = World::new();
    let server = world.another_machine();
    world.at("power-cut", |world| world.signal(Signal::KILL));
    world.agent(&["pause power-cut", "implement"]);
    world.run("7");

    assert!(world.command_on(&server, "7").run().exits(1).sessions.is_empty());
    expire_lease(&world);

    world.command_on(&server, "7").run().exits(0);
    assert_eq!(world.leases(), [""; 0]);
}

#[test]
fn a_holder_that_was_replaced_does_not_push() {
    let world = World::new();
    let server = world.another_machine();
    world.agent(&["change late.txt; describe; mark asleep; await wake-up", "mark successor; await done; implement"]);
    let sleeper = world.start("merge 7");
    world.until_marked("asleep");
    expire_lease(&world);
    let successor = world.command_on(&server, "7").start();
    world.until_marked("successor");

    world.mark("wake-up");
    sleeper.wait().exits(1).says("Lease");

    assert_eq!((world.tip("issue-7"), world.leases().len()), (None, 1));
    assert_eq!(world.labels(7), ["in-progress"]);
    assert!(world.worktree("issue-7").join("late.txt").exists());
    world.mark("done");
    successor.wait().exits(0);
}

#[test]
fn a_holder_that_was_replaced_does_not_merge() {
    let world = World::new();
    let successor = NewCommit { reference: LEASE, parents: &[], message: "Another machine's Lease", files: &[] };
    world.before(CI_READ, move |world| world.origin.commit(&successor));

    world.run("merge 7").exits(1).says("Lease");

    assert_eq!((world.pr().state, world.leases().len()), (State::Open, 1));
}

//! `status` and `stop`, and the Journals that they read.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::past::a_night;
use crate::support::*;

fn status(world: &World) -> String {
    world.run("status").exits(0).stdout
}

fn status_json(world: &World) -> Value {
    serde_json::from_str(&world.run("status --json").exits(0).stdout).unwrap()
}

fn issues(section: &Value) -> Vec<u64> {
    section.as_array().unwrap().iter().map(|item| item["issue"].as_u64().unwrap()).collect()
}

#[test]
fn a_new_machine_has_nothing_to_show_in_a_clone_or_outside_one() {
    let world = World::new();
    assert_has(&status(&world), "Nothing needs you");
    assert_has(&world.command("status").in_dir(&world.machine.home).run().exits(0).stdout, "Nothing needs you");
}

#[test]
fn status_leads_with_what_needs_a_person_across_repositories() {
    let world = World::new();
    a_night(&world);

    let shown = status(&world);

    let expected = "\
Needs you (2)
  acme/widgets#234 Index orders by customer                      held 1h 38m ago
    the merge is held: it changes migrations/0042_orders.sql, under
    `merge.protect`
    hint: review and merge https://github.com/acme/widgets/pull/334 yourself
    https://github.com/acme/widgets/pull/334
    $ cd ~/code/widgets && thirdshift merge --base main 234
  acme/shipping#51 Split parcels that are over the carrier's…  failed 4h 35m ago
    repairs exhausted: CI red
    hint: `thirdshift logs 51` shows what was tried
    https://github.com/acme/shipping/pull/151
    $ cd ~/code/shipping && thirdshift merge --base main 51

Awaits review (2)
  acme/widgets#220 Let customers save a basket for later        ready 5h 30m ago
    https://github.com/acme/widgets/pull/320
  acme/shipping#48 Retry label printing on a carrier timeout    ready 7h 43m ago
    https://github.com/acme/shipping/pull/148

In the last 7d: 3 merged, 18 sessions, $56.68.
";
    let ages = regex::Regex::new(r"\d+m ago").unwrap();
    assert_eq!(ages.replace_all(&shown, ""), ages.replace_all(expected, ""));
    let json = status_json(&world);
    assert_eq!((issues(&json["needs_you"]), issues(&json["awaits_review"])), (vec![234, 51], vec![220, 48]));
    assert_eq!(json["needs_you"][1]["reason"], "repairs exhausted: CI red");
    assert_eq!((&json["version"], &json["merged"]), (&json!(1), &json!(3)));
}

#[test]
fn outside_text_is_plain_and_fits_eighty_columns() {
    let world = World::new();
    let title = format!("\x1b[2J\x1b]0;owned\x07{}", "在庫を数える ".repeat(20));
    world.past("widgets", "7", 5).run(7, &title).fail("failed", &"no \x1b[31mgood\r\n".repeat(40), None).end("failed");

    let shown = status(&world);

    assert!(!shown.contains(['\x1b', '\x07', '\r']));
    assert_eq!(shown.lines().map(console::measure_text_width).max(), Some(80));
}

#[test]
fn only_the_newest_command_on_an_issue_counts_and_a_refusal_is_none() {
    let world = World::new();
    world.past("widgets", "7", 50).run(7, "Count").fail("failed", "no PR found", None).end("failed");
    world.past("widgets", "7", 40).run(7, "Count").ci(1).reach("ready").end("ready");
    world.past("widgets", "7", 30).end("refused");
    world.past("widgets", "8", 20 * 24 * 60).run(8, "Old").fail("failed", "no PR found", None).end("failed");

    let json = status_json(&world);

    assert_eq!((issues(&json["needs_you"]), issues(&json["awaits_review"])), (vec![], vec![7]));
    assert_has(&world.run("status --since 30d").exits(0).stdout, "acme/widgets#8");
}

#[test]
fn a_failed_ticket_stands_under_its_spec_until_the_spec_is_run_again() {
    let world = World::new();
    let mut spec = world.past("widgets", "7", 50);
    spec.run(7, "Shelves").turn_to(21, 0).start("Planks", Some(7)).fail("failed", "no PR found", None);
    spec.turn_to(22, 0).start("Bolts", Some(7)).fail("stopped", "interrupted", None);
    spec.turn_to(7, 1).fail("stopped", "interrupted", None).end("stopped");
    assert_eq!(issues(&status_json(&world)["needs_you"]), [7, 21]);

    world.past("widgets", "7", 40).run(7, "Shelves").reach("merged").end("merged");
    assert_has(&status(&world), "Nothing needs you");
}

#[test]
fn work_that_a_pass_confined_is_to_be_continued_confined() {
    let world = World::new();
    let mut pickup = world.past("widgets", "pickup", 5);
    pickup.turn_to(7, 0).event(json!({
        "event": "run_started", "title": "Count", "branch": "issue-7", "base": "main", "merge": false, "confined": true,
    }));
    assert_eq!(status_json(&world)["needs_you"][0]["next"], "thirdshift --sandbox --base main 7");
}

#[test]
fn a_journal_that_is_cut_off_or_from_a_newer_version_still_reads() {
    let world = World::new();
    let mut newer = world.past("widgets", "7", 9);
    newer.run(7, "Count").event(json!({ "event": "teleported", "to": "mars" })).raw("\0\0\0\n");
    newer.event(json!({ "event": "run_ended", "result": "ready", "confetti": true })).end("transcended");
    world.past("widgets", "8", 8).run(8, "Weigh").ci(1).raw(r#"{"at":"2027-01-0"#);
    fs::write(world.past("widgets", "9", 7).folder.join("journal.jsonl"), "").unwrap();

    let json = status_json(&world);

    assert_eq!((issues(&json["needs_you"]), issues(&json["awaits_review"])), (vec![8], vec![7]));
    assert_eq!(json["needs_you"][0]["state"], "died");
}

#[test]
fn a_run_is_shown_at_its_step_while_it_lives_and_as_dead_once_killed() {
    let world = World::new();
    world.agent(&["mark working; hang"]);
    let run = world.start("7");
    world.until_marked("working");

    let json = status_json(&world);
    assert_eq!(issues(&json["running"]), [7]);
    assert_has(json["running"][0]["step"].as_str().unwrap(), "implement");

    run.signal(Signal::KILL);
    run.wait();
    let shown = status(&world);
    assert_lacks(&shown, "Running");
    assert_has(&shown, "died");
    assert_has(&shown, "$ thirdshift 7\n");
}

#[test]
fn stop_interrupts_the_command_with_that_issue_and_waits_for_its_cleanup() {
    let world = World::new();
    world.file(Issue::new(8));
    world.agent(&["change half.txt; mark seven; hang"]);
    world.agent_on("issue-8", &["mark eight; await go; implement"]);
    let (seven, eight) = (world.start("7"), world.start("8"));
    world.until(|world| world.marked("seven") && world.marked("eight"));

    world.command("stop acme/widgets#7").in_dir(&world.machine.home).run().exits(0).says("issue-7");

    assert!(world.has_file("issue-7", "half.txt") && !world.worktree("issue-7").exists());
    seven.wait().exits(1).says("interrupted");
    world.mark("go");
    eight.wait().ready();
}

#[test]
fn stop_signals_nothing_when_the_command_is_dead() {
    let world = World::new();
    world.past("widgets", "7", 5).run(7, "Count");
    world.run("stop 7").refused("no command on this machine is working on acme/widgets#7");
    world.command("stop 7").in_dir(&world.machine.home).run().refused("<owner>/<repo>#7");
}

#[test]
fn a_command_keeps_what_it_printed_for_its_owner_alone() {
    let world = World::new();
    let outcome = world.run("7").ready();

    let output = world.logs().into_iter().find(|path| path.ends_with("output.log")).unwrap();
    assert_eq!(fs::read_to_string(&output).unwrap(), outcome.stderr);
    for path in output.ancestors().take(6) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
}

#[test]
fn a_skip_is_recorded_only_when_its_reason_changes() {
    let world = World::new();
    let journals = || world.logs().iter().filter(|path| path.ends_with("journal.jsonl")).count();
    world.run("pickup").exits(0);
    world.run("pickup").exits(0);
    assert_eq!(journals(), 1);

    world.file(Issue::new(7).labelled("ready-for-agent"));
    world.config("pickup.claim_limit = 0");
    world.run("pickup").exits(0);
    world.run("pickup").exits(0);
    assert_eq!(journals(), 2);
    assert_has(&status(&world), "Needs you (1)");
}

#[test]
fn old_logs_go_but_rescued_files_and_other_folders_stay() {
    let world = World::new();
    world.config("logs.keep = \"2d\"");
    let old = world.past("widgets", "8", 3 * 24 * 60).end("refused").folder.clone();
    let recent = world.past("widgets", "9", 24 * 60).end("refused").folder.clone();
    let rescued = old.with_file_name("rescued").join(old.file_name().unwrap());
    let foreign = old.with_file_name("20200101T000000-my-notes");
    [&rescued, &foreign].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());

    world.run("55").exits(1);

    assert_eq!([&old, &recent, &rescued, &foreign].map(|folder| folder.exists()), [false, true, true, true]);
}

#[test]
fn inside_a_clone_status_adds_what_other_machines_hold() {
    let world = World::new();
    world.agent(&["mark working; await go; implement"]);
    let server = world.another_machine();
    let run = world.command_on(&server, "7").start();
    world.until_marked("working");

    assert_has(&status(&world), "On other machines (1)\n  acme/widgets#7 is held by ");
    assert_eq!(issues(&status_json(&world)["elsewhere"]), [7]);
    assert_lacks(&world.command_on(&server, "status").run().stdout, "On other machines");
    assert!(world.run("status --offline").exits(0).calls.is_empty());

    world.mark("go");
    run.wait().ready();
}

#[test]
fn what_a_person_has_closed_leaves_the_list_for_good() {
    let world = World::new();
    world.run("7").ready();
    world.file(Issue::new(8).closed());
    world.file(Issue::new(9));
    for issue in [8, 9, 404] {
        world.past("widgets", &issue.to_string(), 5).run(issue, "Weigh").raw("{\"cut off");
    }
    let pull = world.pr().number;
    world.github(|hub| hub.pulls.get_mut(&pull).unwrap().state = State::Closed);

    assert_has(&status(&world), "now off the list\n  acme/widgets#8, #7\n");

    let json: Value = serde_json::from_str(&world.run("status --offline --json").stdout).unwrap();
    assert_eq!((issues(&json["needs_you"]), issues(&json["awaits_review"])), (vec![404, 9], vec![]));
}

#[test]
fn status_answers_when_github_does_not() {
    let world = World::new();
    world.past("widgets", "7", 5).run(7, "Count").ci(1).reach("ready").end("ready");
    world.patience(500);
    for fault in [Fault::Outage(DAY), Fault::QuotaSpent(DAY)] {
        world.heal();
        world.fault("query", fault);
        assert_has(&world.run("status").exits(0).says("GitHub could not say").tidy().stdout, "Awaits review (1)");
    }
}

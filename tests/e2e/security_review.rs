//! `--security-review`: a second session, whose open findings stay private and hold the merge.

use std::fs;

use crate::support::*;

const NOTHING_OPEN: &str = "echo '[]' | hand_back findings.json";
const TITLE: &str = "The export skips the owner check";

fn one_open() -> String {
    let finding = format!(r#"{{"title": "{TITLE}", "severity": "high", "path": "a", "description": "As it says."}}"#);
    format!("echo '[{finding}]' | hand_back findings.json; echo '# {TITLE}' | hand_back pr.md")
}

#[test]
fn its_fixes_are_delivered_and_merged() {
    let world = World::new();
    world.agent(&["implement", &format!("change safer.txt; {NOTHING_OPEN}")]);

    let pr = world.run("merge --security-review 7").merged().pr();

    assert_has(&world.session(2).prompt, "`security-review` skill");
    assert!(world.has_file("main", "safer.txt") && pr.title == "Count the widgets");
}

#[test]
fn an_open_finding_stays_private_and_holds_the_merge_until_a_newer_review_clears_it() {
    let world = World::new();
    world.agent(&["implement", &one_open(), "change more.txt", "change safer.txt", NOTHING_OPEN]);

    let outcome = world.run("merge --security-review 7").held().says("left 1 finding open");

    assert_has(&outcome.pr().body, "left 1 finding open");
    let kept = world.logs().into_iter().find(|path| path.ends_with("security-findings.md")).unwrap();
    assert_has(&fs::read_to_string(kept).unwrap(), TITLE);
    assert!(world.calls_to(TITLE).is_empty() && !outcome.printed().contains(TITLE));

    world.command_on(&world.another_machine(), "merge 7").run().held();
    world.run("merge --security-review 7").merged();
}

#[test]
fn a_commit_that_quotes_an_open_finding_is_not_pushed() {
    let world = World::new();
    world.agent(&["implement", &format!("git commit -q --allow-empty -m '{TITLE}'; {}", one_open())]);

    world.run("--security-review 7").exits(1).says("finding's text is in a commit message");

    assert_eq!(world.tip("issue-7"), None);
}

#[test]
fn a_review_that_hands_nothing_back_is_no_review() {
    let world = World::new();
    world.agent(&["implement", "true", "true"]);

    world.run("merge --security-review 7").failed("findings.json is missing");
}

#[test]
fn a_crash_does_not_skip_it() {
    let world = World::new();
    world.agent(&["implement", "mark reviewing; hang", &one_open()]);
    let first = world.start("merge --security-review 7");
    world.until_marked("reviewing");
    first.signal(Signal::KILL);
    first.wait();

    assert_eq!(world.run("merge 7").held().sessions.len(), 1);
}

#[test]
fn a_spec_is_reviewed_once_and_its_tickets_are_not() {
    let world = World::new();
    world.file(Issue::new(8).part_of(7));
    world.agent(&["describe", NOTHING_OPEN]);

    world.run("--security-review 7").ready();

    assert_eq!((world.sessions_on("issue-8").len(), world.sessions_on("issue-7").len()), (1, 2));
}

#[test]
fn a_follow_up_is_reviewed_if_the_first_run_was() {
    let world = World::new();
    world.agent(&["implement", NOTHING_OPEN, "change more.txt", NOTHING_OPEN]);
    let pull = world.run("--security-review 7").ready().pr().item.number;
    world.github(|hub| hub.comment(pull, OPERATOR, "/thirdshift do more")).unwrap();

    assert_eq!(world.run("pickup").ready().sessions.len(), 2);
}

#[test]
fn it_is_not_skipped_for_work_that_a_run_without_it_had_built() {
    let world = World::new();
    world.agent(&["implement", &one_open()]);
    world.before(CI_READ, |world| world.signal(Signal::KILL));
    world.run("7");

    world.run("merge --security-review 7").held();
}

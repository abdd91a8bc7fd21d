//! `logs`: sessions as readable text.

use crate::support::*;

/// A script's line that makes the agent say something.
fn say(text: &str) -> String {
    format!(r#"emit '{{"type":"assistant","message":{{"content":[{{"type":"text","text":"{text}"}}]}}}}'"#)
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in:\n{text}")).1);
}

#[test]
fn the_newest_sessions_are_shown_in_order_as_plain_text() {
    let world = World::new();
    let noisy = say(&format!(r"I \u001b[2Jcounted them with {TOKEN}"));
    world.agent(&[
        &format!("{}; exit 3", say("An earlier try")),
        &format!("emit garbage; {noisy}; implement; break_ci"),
        "mend",
    ]);
    world.run("7").exits(1);
    world.run("7").ready();
    world.log_out_of_harness();
    world.run("7").exits(1);

    let shown =
        world.command(&format!("logs {ISSUE}")).in_dir("..").run().exits(0).ends_with("is ready for review").stdout;

    assert_in_order(&shown, &["== #7 implement", "> Bash make test", "I counted them with [secret]", "== #7 repair-1"]);
    assert!(!shown.contains(['\x1b', '{']) && !shown.contains("An earlier try"), "{shown}");
}

#[test]
fn an_issue_without_sessions_is_refused() {
    World::new().run("logs --follow 7").refused("no Session log of acme/widgets#7");
}

#[test]
fn follow_goes_on_across_tickets_and_ends_with_the_command() {
    let world = World::new();
    world.file(Issue::new(21).part_of(7));
    world.file(Issue::new(22).part_of(7).blocked_by(&[21]));
    world.agent_on("issue-21", &[&format!("{}; mark begun; await watched; implement", say("First the shelf"))]);
    world.agent_on("issue-22", &[&format!("{}; implement", say("Then the bolts"))]);
    let spec = world.start("7");
    world.until_marked("begun");

    let follower = world.start("logs --follow 7");
    world.until(|_| follower.stdout().contains("First the shelf"));
    world.mark("watched");

    let shown = follower.wait().exits(0).ends_with("is ready for review").stdout;
    assert_in_order(&shown, &["== #21 implement", "First the shelf", "== #22 implement", "Then the bolts", "== #7 "]);
    spec.wait().ready();
    assert_lacks(&world.run("logs 22").exits(0).stdout, "First the shelf");
}

//! The Receipt at the end of a pull request's body.

use crate::support::*;

#[test]
fn the_receipt_says_what_was_tested_and_what_it_took() {
    let world = World::with_ci([Job::new("unit-tests")]);
    world.agent(&["implement; break_ci", "mend"]);

    let pr = world.run("--model opus 7").ready().pr();

    let (_, receipt) = pr.body.split_once("Closes #7").unwrap();
    let base = world.tip("main").unwrap();
    for fact in [&pr.sha[..7], &base[..7], "unit-tests", "2 sessions", "1 Repair", "$0.50", "claude", "opus"] {
        assert_has(receipt, fact);
    }
    assert_lacks(receipt, "untested");
}

#[test]
fn text_that_people_add_survives_the_receipts_updates() {
    let world = World::new();
    world.at("repairing", |world| {
        world.github(|hub| {
            let pr = hub.pull_mut(100);
            pr.body = format!("Above: looks promising.\r\n\r\n{}\r\n\r\nBelow: tried it on staging.", pr.body);
        });
    });
    world.agent(&["implement; break_ci", "pause repairing; mend"]);

    let pr = world.run("7").ready().pr();

    for part in ["Above: looks promising.", "Below: tried it on staging.", &pr.sha[..7]] {
        assert_has(&pr.body, part);
    }
}

#[test]
fn a_continuation_replaces_the_receipt() {
    let world = World::new();
    world.agent(&["implement", "change more.txt; describe"]);

    let first = world.run("7").ready().pr();
    let second = world.run("7").ready().pr();

    assert_has(&second.body, &second.sha[..7]);
    assert_lacks(&second.body, &first.sha[..7]);
    assert_eq!(second.body.matches("<!--").count(), first.body.matches("<!--").count());
}

#[test]
fn text_that_people_add_to_a_pull_request_that_the_agent_opened_survives_a_new_description() {
    let world = World::new();
    world.at("repairing", |world| world.github(|hub| hub.pull_mut(100).body += "\n\nTried it on staging."));
    world.agent(&["break_ci; change widget.txt; open_pr", "pause repairing; mend; describe"]);

    let body = world.run("7").ready().pr().item.body;

    assert_has(&body, "The stock page counts them.");
    assert_has(&body, "Tried it on staging.");
}

//! The shift report.

use std::fs;

use crate::past::a_night;
use crate::support::*;

fn report(world: &World, options: &str) -> String {
    let path = world.run(&format!("report {options}")).exits(0).stdout;
    fs::read_to_string(world.machine.clone.join(path.trim_end())).unwrap()
}

/// The page's words, with one space for each run of tags.
fn words(page: &str) -> String {
    regex::Regex::new(r"(\s*<[^>]*>\s*)+").unwrap().replace_all(page, " ").into()
}

#[test]
fn the_report_tells_a_night() {
    let world = World::new();
    a_night(&world);

    let page = report(&world, "");

    for told in [
        "2 need you 2 await review 3 merged $56.68 for 18 sessions",
        "repairs exhausted: CI red",
        "landed Expire baskets after 30 days #223 · 1h 16m · 1 Repair · $6.89",
        "acme/widgets#220 · 3h 10m · 1 Repair · $25.35",
        "Pull request #334",
        "Agent 7h 16m CI 3h 49m Waiting 1h 36m",
        "CI red 4 Conflict 1 Verify failed 1",
        "acme/widgets $37.18 acme/shipping $19.50",
    ] {
        assert_has(&words(&page), told);
    }
    assert_has(&page, r#"href="https://github.com/acme/shipping/pull/151""#);
    for outside in ["<script", "<link", "src=", "url(", "@import"] {
        assert_lacks(&page, outside);
    }
}

#[test]
fn the_report_covers_the_period_asked_for() {
    let world = World::new();
    world.past("widgets", "7", 30 * 60).run(7, "Ended before").session(10).reach("ready").end("ready");
    assert_has(&report(&world, ""), "No work was done in this period");

    world.past("widgets", "8", 29 * 60).run(8, "Ended within").session(6 * 60).reach("ready").end("ready");
    assert_has(&report(&world, ""), "Ended within");
    assert_lacks(&report(&world, ""), "Ended before");
    assert_has(&report(&world, "--since 2d --output ../two-days.html"), "Ended before");
    world.run("report --since yesterday").exits(2).says("such as");
}

#[test]
fn markup_in_a_title_or_a_cause_stays_text() {
    let world = World::new();
    let markup = r#""><img src=x onerror=alert(1)>"#;
    let mut past = world.past("widgets", "7", 20);
    past.run(7, markup).step("ci", markup, 5);
    past.event(serde_json::json!({ "event": "pull_request", "url": "javascript:alert(1)" }));
    past.fail("failed", markup, Some(markup)).end("failed");

    let page = report(&world, "");

    assert_has(&page, "&#60;img src=x onerror=alert(1)&#62;");
    assert_lacks(&page, "<img");
    assert_lacks(&page, "javascript:");
}

#[test]
fn a_real_run_is_reported_with_its_repair_and_cost() {
    let world = World::new();
    world.agent(&["implement; break_ci", "mend"]);
    world.run("7").ready();

    let page = report(&world, "");

    assert_has(&words(&page), "1 Repair · $0.50");
    assert_has(&page, &world.pr().url());
    for phase in ["agent", "ci"] {
        assert_has(&page, &format!(r#"<i class="{phase}" style="left"#));
    }
}

//! Merges that are left to a person, with the pull request ready.

use crate::support::*;

/// The agent breaks CI, and the Repair turns it green with `repair` on top.
fn world_where_the_repair_also(repair: &str) -> World {
    let world = World::new();
    world.push("main", &[("tests/test_count.py", "def test_count():\n    assert count() == 3")]);
    world.agent(&["implement; break_ci", &format!("{repair}; git add -A; mend")]);
    world
}

#[test]
fn a_required_review_holds_the_merge_even_for_an_admin() {
    for as_ruleset in [false, true] {
        let world = World::new();
        world.github(|hub| (hub.rules.review_required, hub.rules.as_ruleset) = (true, as_ruleset));

        world.run("merge 7").held().says("review");

        assert!(world.calls_to(MERGE).is_empty());
        assert_eq!(world.labels(7), ["in-progress"]);
    }
}

#[test]
fn requested_changes_hold_the_merge_without_any_rule() {
    let world = World::new();
    world.before(CI_READ, |world| world.github(|hub| hub.review(100, TEAMMATE, "CHANGES_REQUESTED", "Not so.")));
    world.run("merge 7").held().says("changes");
}

#[test]
fn a_merge_queue_is_not_bypassed() {
    let world = World::new();
    world.github(|hub| hub.rules.merge_queue = true);
    world.run("merge 7").held().says("queue");
}

#[test]
fn a_rule_that_only_the_merge_state_shows_is_not_bypassed() {
    let world = World::new();
    world.github(|hub| hub.rules.blocked = true);

    world.run("merge 7").held();

    assert!(world.calls_to(MERGE).is_empty());
}

#[test]
fn a_refusal_with_nothing_left_to_fix_is_a_policy_refusal() {
    let world = World::new();
    world.fault(Calls::to(MERGE).always(), Fault::Refuse("Merges are frozen until Monday.".into()));

    let outcome = world.run("merge 7").held().says("Merges are frozen until Monday.");

    assert_eq!(outcome.sessions.len(), 1);
    assert_eq!(world.tip("issue-7").unwrap(), outcome.pr().sha);
    assert_lacks(&world.subjects("issue-7")[0], "failed run");
}

#[test]
fn a_merge_method_that_the_repository_forbids_is_not_swapped_for_another() {
    let world = World::new();
    world.github(|hub| hub.settings.merge_methods = vec!["SQUASH".into()]);
    world.run("merge 7").held();
}

#[test]
fn a_pull_request_that_was_retargeted_meanwhile_is_not_merged() {
    let world = World::new();
    world.push("release", &[("release.txt", "1.0")]);
    world.before(CI_READ, |world| world.github(|hub| hub.pull_mut(100).base = "release".into()));

    world.run("merge 7").failed("PR targets release, not main");

    assert_eq!(world.pr().state, State::Open);
}

#[test]
fn a_change_under_a_protected_path_holds_the_merge() {
    let world = World::new();
    world.config("merge.protect = ['db/migrations/**']");
    world.agent(&["implement; change db/migrations/001.sql"]);

    world.run("merge 7").held().says("db/migrations/001.sql");
}

#[test]
fn a_repair_that_deleted_a_test_holds_the_merge() {
    let world = world_where_the_repair_also("rm tests/test_count.py");
    world.run("merge 7").held().says("tests/test_count.py");
}

#[test]
fn a_repair_that_skipped_a_test_holds_the_merge() {
    let world = world_where_the_repair_also(
        "printf '@pytest.mark.skip\\ndef test_count():\\n    assert count() == 3\\n' > tests/test_count.py",
    );
    world.run("merge 7").held().says("tests/test_count.py");
}

#[test]
fn a_repair_that_edited_ci_is_named_in_the_receipt_and_holds_a_later_merge_from_any_machine() {
    let world = world_where_the_repair_also("echo '# lenient' >> .github/workflows/ci.yml");

    assert_has(&world.run("7").ready().pr().body, ".github/workflows/ci.yml");

    let server = world.another_machine();
    world.command_on(&server, "merge 7").run().held().says(".github/workflows/ci.yml");
}

#[test]
fn a_repair_that_renamed_a_test_is_merged() {
    let world = world_where_the_repair_also("git mv tests/test_count.py tests/test_counting.py");
    world.run("merge 7").merged();
}

#[test]
fn what_the_first_session_and_the_base_branch_do_to_tests_holds_nothing() {
    let world = World::new();
    world.push(
        "main",
        &[("tests/old_test.go", "func TestOld(t *testing.T) {}"), ("tests/older.rs", "#[test]\nfn a() {}")],
    );
    world.at("meanwhile", |world| {
        let changes =
            [("shared.txt", Some("theirs")), ("tests/older.rs", None), (".github/workflows/ci.yml", Some("on: push"))];
        world.push_changes("main", "Tidy up", &changes)
    });
    world.agent(&["git rm -q tests/old_test.go; change shared.txt ours; describe; pause meanwhile", "resolve"]);

    world.run("merge 7").merged();
}

#[test]
fn a_test_deleted_inside_a_conflict_resolution_holds_the_merge() {
    let world = World::new();
    world.push("main", &[("tests/count.rs", "#[test]\nfn counts() {}")]);
    world.at("meanwhile", |world| world.push("main", &[("shared.txt", "theirs")]));
    world.agent(&["change shared.txt ours; describe; pause meanwhile", "git rm -q tests/count.rs; resolve"]);

    world.run("merge 7").held().says("tests/count.rs");
}

//! The Repair loop: conflicts, red CI, local gates, and its two budgets.

use crate::support::*;

/// The agent changes `shared.txt` while a teammate changes it on `main`. Repairs follow.
fn conflict_with_main(world: &World, repairs: &[&str]) {
    world.at("meanwhile", |world| world.push("main", &[("shared.txt", "theirs")]));
    world.agent(&[&["change shared.txt ours; describe; pause meanwhile"], repairs].concat());
}

/// A teammate pushes to `main` each time CI is read, so that it never stands still.
fn restless_main(world: &World) {
    let mut pushes = 0;
    world.before(Calls::to(CI_READ).always(), move |world| {
        pushes += 1;
        world.push("main", &[("counter.txt", &pushes.to_string())])
    });
}

#[test]
fn a_conflict_is_left_in_progress_for_a_repair() {
    let world = World::new();
    conflict_with_main(&world, &["grep '<<<<<<<' shared.txt; resolve"]);

    world.run("7").ready();

    assert_has(&world.session(2).prompt, "resolving-merge-conflicts");
    assert_eq!(world.file_on("issue-7", "shared.txt").unwrap(), "resolved on issue-7");
    assert!(world.contains("issue-7", "main"));
    assert_has(&world.session_log("repair-1.jsonl"), "result");
}

#[test]
fn a_conflict_that_arises_during_ci_gets_a_repair() {
    let world = World::new();
    world.agent(&["change shared.txt ours; describe", "resolve"]);
    world.before(CI_READ, |world| world.push("main", &[("shared.txt", "theirs")]));

    assert_eq!(world.run("7").ready().sessions.len(), 2);
}

#[test]
fn committed_conflict_markers_are_never_delivered() {
    let world = World::new();
    conflict_with_main(&world, &["git commit -qa --no-edit", "change shared.txt both || resolve"]);

    world.run("7").ready();

    assert_lacks(&world.file_on("issue-7", "shared.txt").unwrap(), "<<<<<<<");
}

#[test]
fn a_conflict_that_no_repair_resolves_exhausts_the_budget() {
    let world = World::new();
    world.config("limits.repairs = 2");
    conflict_with_main(&world, &["true", "git merge --abort", "resolve"]);

    let outcome = world.run("7").failed("repairs exhausted: conflict");

    assert_eq!(outcome.sessions.len(), 3);
    assert_eq!(world.file_on("issue-7", "shared.txt").unwrap(), "ours");
}

#[test]
fn a_ci_repair_is_handed_the_failed_checks_and_the_telling_part_of_the_log() {
    let log = "test counts_widgets ... \x1b[31mFAILED\x1b[0m\nassertion failed: 2 != 3";
    let world = World::with_ci([Job::new("unit-tests").logging(log, 20_000), Job::new("spelling").never_red()]);
    world.agent(&["implement; break_ci", "mend"]);

    world.run("7").ready();

    let prompt = world.session(2).prompt;
    for fact in ["fix-ci", "unit-tests", "/actions/runs/", "counts_widgets ... FAILED", "assertion failed: 2 != 3"] {
        assert_has(&prompt, fact);
    }
    assert_lacks(&prompt, "spelling");
    assert_lacks(&prompt, "\x1b");
    assert!(prompt.len() < 60_000, "the prompt has {} bytes", prompt.len());
}

#[test]
fn an_old_gh_still_fetches_the_log() {
    let world = World::new();
    world.github(|hub| hub.settings.gh_minor_version = 23);
    world.agent(&["implement; break_ci", "mend"]);

    world.run("7").ready();

    assert_has(&world.session(2).prompt, "assertion failed: 2 != 3");
}

#[test]
fn a_log_that_cannot_be_fetched_does_not_prevent_the_repair() {
    let world = World::new();
    world.fault(Calls::to("GET actions/jobs").always(), Fault::Status(410, "Gone".into()));
    world.agent(&["implement; break_ci", "mend"]);

    assert_eq!(world.run("7").ready().sessions.len(), 2);
}

#[test]
fn a_repair_rewrites_the_description_from_the_current_one() {
    let world = World::new();
    world.agent(&[
        "implement; break_ci",
        r#"mend; printf '\n## CI notes\n\nA typo.\n' >> "$THIRDSHIFT_HANDBACK/pr.md""#,
    ]);

    let body = world.run("7").ready().pr().body.clone();

    assert_has(&body, "The stock page counts them.");
    assert_has(&body, "## CI notes");
    assert_eq!(body.matches("Closes #7").count(), 1);
}

#[test]
fn conflicts_and_red_ci_share_five_repairs() {
    let world = World::new();
    let futile = "change attempt.txt";
    conflict_with_main(&world, &["resolve; break_ci", futile, futile, futile, futile, "mend"]);

    let outcome = world.run("7").failed("repairs exhausted: CI red");

    assert_eq!(outcome.sessions.len(), 1 + 5);
    assert!(outcome.pr().draft);
    assert_has(&outcome.stderr, "repair-5.jsonl");
}

#[test]
fn a_failing_verify_command_gets_a_repair_before_anything_is_delivered() {
    let world = World::without_ci();
    world.config("worktree.verify = 'if [ -e broken ]; then echo $((6 * 7)) tests failed; exit 1; fi'");
    world.at("repairing", |world| assert!(world.prs_from("issue-7").is_empty()));
    world.agent(&["implement; break_ci", "pause repairing; mend"]);

    let pr = world.run("7").ready().pr();

    assert_has(&world.session(2).prompt, "42 tests failed");
    assert_lacks(&pr.body, "untested");
}

#[test]
fn a_push_hook_that_refuses_the_branch_gets_a_repair() {
    let world = World::new();
    world.git_hook("pre-push", "if [ -e broken ]; then echo $((6 * 7)) lints failed >&2; exit 1; fi");
    world.agent(&["implement; break_ci", "mend"]);

    world.run("7").ready();

    assert_has(&world.session(2).prompt, "42 lints failed");
}

#[test]
fn a_base_branch_that_moves_during_ci_is_merged_in_and_tested_again() {
    let world = World::new();
    world.before(CI_READ, |world| world.push("main", &[("newer.txt", "newer")]));

    let outcome = world.run("7").ready();

    assert!(world.contains("issue-7", "main"));
    assert_eq!(outcome.sessions.len(), 1);
}

#[test]
fn after_five_moves_of_the_base_branch_a_green_pull_request_is_ready_with_a_warning() {
    let world = World::new();
    restless_main(&world);

    world.run("7").ready().says("warning");

    assert_eq!(world.origin.lines(&["rev-list", "--merges", "main..issue-7"]).len(), 5);
}

#[test]
fn out_of_moves_a_merge_is_held() {
    let world = World::new();
    world.config("limits.moves = 1");
    restless_main(&world);

    world.run("merge 7").held();

    assert!(world.calls_to(MERGE).is_empty());
}

#[test]
fn a_local_check_that_a_repair_cannot_help_gets_one_more_try_and_no_second_repair() {
    let world = World::new();
    world.config("worktree.verify = 'echo >> ~/tries; false'");
    world.agent(&["implement", "true"]);

    assert_eq!(world.run("7").failed("a Repair that changed nothing: (it exited 1)").sessions.len(), 2);
    assert_has(&world.session(1).prompt, "`echo >> ~/tries; false` passes");
    assert_eq!(world.sh("wc -l < ~/tries").trim(), "2");
}

#[test]
fn what_a_push_hook_leaves_is_no_part_of_the_work() {
    let world = World::new();
    world.git_hook("pre-push", "echo 93% > coverage.out; echo formatted > shared.txt");
    world.before(CI_READ, |world| world.push("main", &[("shared.txt", "theirs")]));

    world.run("merge 7").merged();

    assert!(!world.has_file("main", "coverage.out"));
}

#[test]
fn a_foreign_commit_beyond_the_last_move_is_tested_and_holds_the_merge() {
    let world = World::new();
    world.config("limits.moves = 0");
    world.before(CI_READ, |world| world.push("issue-7", &[("theirs.txt", "theirs")]));

    assert_eq!(world.run("merge 7").held().says("kept moving").sessions.len(), 1);
}

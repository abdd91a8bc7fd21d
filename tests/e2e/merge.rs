//! Merge runs that end merged.

use crate::support::*;

const DELETE_BRANCH: &str = r#"[ "$ref $new" = "refs/heads/issue-7 0000000000000000000000000000000000000000" ]"#;

fn parents(world: &World, revision: &str) -> Vec<String> {
    world.origin.lines(&["rev-parse", &format!("{revision}^@")])
}

fn world_with_develop() -> World {
    let world = World::new();
    world.push("develop", &[("develop.txt", "new")]);
    world
}

#[test]
fn a_merge_run_merges_the_watched_head_and_clears_up() {
    let world = World::with_ci([Job::new("test").takes(150)]);
    let base = world.tip("main").unwrap();

    let pr = world.run(&format!("merge {ISSUE}")).merged().pr();

    assert_eq!(parents(&world, "main"), [base, pr.sha]);
    assert_eq!(world.tip("issue-7"), None);
    let issue = world.issue(7);
    assert_eq!((issue.state, issue.labels.len(), issue.comments.len()), (State::Closed, 0, 0));
}

#[test]
fn the_merge_flag_works_without_ci_and_where_github_deletes_the_branch() {
    let world = World::without_ci();
    world.github(|hub| hub.settings.delete_branch_on_merge = true);

    assert_lacks(&world.run("--merge 7").merged().stderr, "warning");
}

#[test]
fn the_config_can_merge_always_and_by_squash_unless_the_flag_says_no() {
    let world = World::new();
    world.config("[merge]\nalways = true\nmethod = 'squash'");
    let base = world.tip("main").unwrap();

    world.run("--no-merge 7").ready();
    world.run("7").merged();

    assert_eq!(parents(&world, "main"), [base]);
    assert!(world.has_file("main", "widget-7.txt"));
}

#[test]
fn after_a_merge_into_another_branch_thirdshift_closes_the_issue() {
    let world = world_with_develop();

    world.run("merge --base develop 7").merged();

    let issue = world.issue(7);
    assert_eq!((issue.state, issue.comments.len()), (State::Closed, 1));
    assert_has(&issue.comments[0].body, "Closed by #100, merged into develop by a thirdshift Merge run.");
}

#[test]
fn what_lands_was_tested_with_the_base_branch_as_it_is_now() {
    let world = World::with_ci([Job::new("test").red_with(&["widget-7.txt", "clash.txt"])]);
    world.before(CI_READ, |world| world.push("main", &[("clash.txt", "only fails together")]));
    world.agent(&["implement", "git mv widget-7.txt widget.txt; git commit -qm 'Avoid the clash'"]);

    world.run("merge 7").merged();

    assert!(world.github(|hub| hub.is_green(hub.branch("main").unwrap())));
}

#[test]
fn a_conflict_at_the_moment_of_the_merge_gets_a_repair_and_another_attempt() {
    let world = World::new();
    world.before(MERGE, |world| world.push("main", &[("shared.txt", "theirs")]));
    world.agent(&["change shared.txt ours; describe", "resolve"]);

    world.run("merge 7").merged();

    assert_eq!(world.file_on("main", "shared.txt").unwrap(), "resolved on issue-7");
}

#[test]
fn a_foreign_commit_is_reviewed_from_the_last_own_head() {
    let world = World::new();
    world.before(CI_READ, |world| world.push("issue-7", &[("theirs.txt", "theirs")]));
    world.agent(&["implement; git rev-parse HEAD > ~/own", "git rev-parse HEAD > ~/foreign; change reviewed.txt"]);

    let outcome = world.run("merge 7").merged();

    let (own, foreign) = (world.sh("cat ~/own"), world.sh("cat ~/foreign"));
    outcome.says(&format!("merging new commit {}", &foreign[..7])).says("from origin/issue-7");
    assert_has(&world.session(2).prompt, "code-review");
    assert_has(&world.session(2).prompt, &own[..7]);
    assert_has(&world.session_log("repair-1.jsonl"), "result");
    assert!(world.has_file("main", "theirs.txt") && world.has_file("main", "reviewed.txt"));
}

#[test]
fn a_commit_pushed_at_the_last_moment_does_not_slip_in_unreviewed() {
    let world = World::new();
    world.before(MERGE, |world| world.push("issue-7", &[("theirs.txt", "theirs")]));

    world.run("merge 7").merged();

    assert_has(&world.session(2).prompt, "code-review");
}

#[test]
fn a_foreign_commit_that_conflicts_gets_a_conflict_repair_and_then_a_review() {
    let world = World::new();
    world.at("meanwhile", |world| world.push("issue-7", &[("shared.txt", "theirs")]));
    world.agent(&["implement; break_ci", "mend; change shared.txt ours; pause meanwhile", "resolve", "true"]);

    world.run("merge 7").merged();

    assert_has(&world.session(3).prompt, "resolving-merge-conflicts");
    assert_has(&world.session(4).prompt, "code-review");
}

#[test]
fn the_agents_own_push_is_no_foreign_commit() {
    let world = World::new();
    world.agent(&["implement; break_ci; push", "mend; push"]);

    assert_eq!(world.run("merge 7").merged().sessions.len(), 2);
}

#[test]
fn steady_foreign_commits_cannot_keep_a_run_going() {
    let world = World::new();
    world.config("limits.moves = 2");
    let mut pushes = 0;
    world.before(Calls::to(CI_READ).always(), move |world| {
        pushes += 1;
        world.push("issue-7", &[("theirs.txt", &pushes.to_string())])
    });

    let outcome = world.run("merge 7").exits(1).tidy();

    assert!(outcome.sessions.len() <= 1 + 2);
    assert_eq!(world.pr().state, State::Open);
}

#[test]
fn a_spurious_refusal_is_followed_by_another_attempt() {
    let world = World::new();
    world.fault(MERGE, Fault::Refuse("Base branch was modified. Review and try the merge again.".into()));

    assert_eq!(world.run("merge 7").merged().sessions.len(), 1);
}

#[test]
fn server_errors_are_no_attempts() {
    let world = World::new();
    world.fault(Calls::to(MERGE).times(3), Fault::Fail);
    world.run("merge 7").merged();
}

#[test]
fn an_approval_and_required_checks_let_the_merge_through() {
    let world = World::with_ci([Job::new("test").takes(100)]);
    world.github(|hub| (hub.rules.review_required, hub.rules.required_checks) = (true, vec!["test".into()]));
    world.after("createPullRequest", |world| {
        world.github(|hub| {
            hub.review(100, TEAMMATE, "CHANGES_REQUESTED", "Wait.");
            hub.review(100, TEAMMATE, "APPROVED", "Never mind.");
            hub.review(100, STRANGER, "CHANGES_REQUESTED", "I have no say here.");
        });
    });
    world.run("merge 7").merged();
}

#[test]
fn trouble_after_the_merge_is_a_warning_with_the_manual_command() {
    let world = world_with_develop();
    world.refuse_pushes(DELETE_BRANCH);
    world.fault(Calls::to("closeIssue").always(), Fault::Refuse("The issue is locked.".into()));

    world.run("merge --base develop 7").merged().says("warning").says("git push origin").says("gh issue close");
}

#[test]
fn ctrl_c_after_the_merge_still_ends_as_merged() {
    let world = world_with_develop();
    world.after(MERGE, |world| world.press_ctrl_c());

    world.run("merge --base develop 7").merged();

    assert_eq!((world.issue(7).state, world.tip("issue-7")), (State::Closed, None));
}

#[test]
fn a_commit_pushed_just_after_the_merge_is_not_deleted_with_the_branch() {
    let world = World::new();
    world.after(MERGE, |world| world.push("issue-7", &[("late.txt", "too late for the merge")]));

    world.run("merge 7").merged();

    assert!(world.has_file("issue-7", "late.txt"));
}

#[test]
fn a_foreign_commit_is_reviewed_even_if_the_first_attempt_to_review_it_failed() {
    let world = World::new();
    world.before(CI_READ, |world| world.push("issue-7", &[("theirs.txt", "theirs")]));
    world.agent(&["implement", "exit 1"]);

    world.run("merge 7").failed("claude exited 1");
    let second = world.run("merge 7").merged();

    assert!(second.sessions.iter().any(|session| session.prompt.contains("code-review")));
}

//! A Failed run loses nothing, and claims nothing.

use crate::support::*;

#[test]
fn a_failed_sessions_work_is_committed_and_pushed() {
    let world = World::new();
    world.agent(&["change committed.txt; echo edited > README.md; echo new > new.txt; exit 3"]);

    let outcome = world.run("7").failed("claude exited 3").says("issue-7");

    let message = world.origin.message("issue-7");
    assert!(message.starts_with("thirdshift: failed run (claude exited 3"), "{message}");
    assert_has(&message, &hostname::get().unwrap().to_string_lossy());
    assert_has(&message, &chrono::Utc::now().format("%Y-").to_string());
    assert_eq!(
        world.origin.lines(&["diff", "--name-only", "main", "issue-7"]),
        ["README.md", "committed.txt", "new.txt"]
    );
    assert_eq!(outcome.stdout, "");
    let ending = outcome.stderr.lines().rev().take(5).collect::<Vec<_>>().join("\n");
    assert_has(&ending, "thirdshift ");
    assert_has(&ending, "implement.jsonl");
}

#[test]
fn a_failure_without_changes_pushes_no_branch() {
    let world = World::new();
    world.agent(&["exit 1"]);

    world.run("7").failed("claude exited 1");

    assert_eq!(world.tip("issue-7"), None);
}

#[test]
fn the_pull_request_is_a_draft_until_the_next_run_finishes_it() {
    let world = World::new();
    world.agent(&["implement; break_ci", "echo half > half.txt; exit 1", "mend; describe"]);

    assert!(world.run("7").failed("claude exited 1").pr().draft);
    world.run("7").ready();

    assert!(world.has_file(&world.pr().sha, "half.txt"));
    assert_eq!(world.labels(7), ["in-progress"]);
}

#[test]
fn an_unfinished_merge_is_aborted_rather_than_committed() {
    let world = World::new();
    world.at("meanwhile", |world| world.push("main", &[("shared.txt", "theirs")]));
    world.agent(&["change shared.txt ours; describe; pause meanwhile", "exit 1"]);

    world.run("7").failed("claude exited 1");

    assert_eq!(world.file_on("issue-7", "shared.txt").unwrap(), "ours");
}

#[test]
fn commit_hooks_cannot_stop_the_failure_commit() {
    let world = World::new();
    for hook in ["pre-commit", "prepare-commit-msg", "commit-msg"] {
        world.git_hook(hook, "exit 1");
    }
    world.agent(&["echo half > half.txt; exit 1"]);

    world.run("7").failed("claude exited 1");

    assert!(world.has_file("issue-7", "half.txt"));
}

#[test]
fn a_teammates_commit_is_merged_in_before_the_failure_is_pushed() {
    let world = World::new();
    world.at("meanwhile", |world| world.push("issue-7", &[("theirs.txt", "theirs")]));
    world.agent(&["change ours.txt; pause meanwhile; exit 1"]);

    world.run("7").failed("claude exited 1");

    assert!(world.has_file("issue-7", "ours.txt") && world.has_file("issue-7", "theirs.txt"));
}

#[test]
fn ctrl_c_ends_the_session_and_saves_its_work() {
    let world = World::new();
    world.at("stop", |world| world.press_ctrl_c());
    world.agent(&["echo half > half.txt; pause stop; hang"]);

    world.run("7").failed("interrupted");

    assert_eq!(world.subjects("issue-7")[0], "thirdshift: failed run (interrupted)");
    assert!(world.has_file("issue-7", "half.txt"));
}

#[test]
fn ctrl_c_during_ci_turns_the_pull_request_into_a_draft() {
    let world = World::with_ci([Job::new("test").runs_until("never")]);
    world.after(CI_READ, |world| world.press_ctrl_c());

    assert!(world.run("merge 7").failed("interrupted").pr().draft);
}

#[test]
fn a_closed_terminal_does_not_stop_the_cleanup() {
    let world = World::new();
    let (terminal, stderr) = std::io::pipe().unwrap();
    world.agent(&["echo half > half.txt; mark working; hang"]);

    let run = world.command("7").stderr(stderr).start();
    world.until_marked("working");
    drop(terminal);
    run.signal(Signal::HUP);
    run.wait().exits(1).tidy();

    assert!(world.has_file("issue-7", "half.txt"));
}

#[test]
fn the_other_steps_go_on_where_the_repository_has_no_drafts() {
    let world = World::new();
    world.github(|hub| hub.settings.drafts_supported = false);
    world.agent(&["implement; break_ci", "echo half > half.txt; exit 1"]);

    world.run("7").failed("claude exited 1").says("draft");

    assert!(world.has_file("issue-7", "half.txt"));
    assert!(world.issue(7).has_label("agent-failed"));
}

#[test]
fn work_that_origin_refuses_stays_in_its_worktree_for_the_next_run() {
    let world = World::new();
    world.refuse_pushes(r#"[ "$ref" = refs/heads/issue-7 ]"#);
    world.agent(&["implement; change precious.txt; echo half > half.txt; exit 1", "describe"]);

    world.run("7").exits(1).says(world.worktree("issue-7").to_str().unwrap());
    assert!(world.worktree("issue-7").join("precious.txt").exists());

    world.accept_pushes();
    world.run("7").ready();
    assert!(world.has_file("issue-7", "precious.txt") && world.has_file("issue-7", "half.txt"));
}

#[test]
fn a_refusal_by_origin_is_not_paid_for_with_repairs() {
    let world = World::new();
    world.refuse_pushes(r#"[ "$ref" = refs/heads/issue-7 ]"#);

    let outcome = world.run("7").exits(1).says("refused by a rule");

    assert_eq!(outcome.sessions.len(), 1);
    assert!(world.worktree("issue-7").join("widget-7.txt").exists());
}

#[test]
fn ctrl_c_pressed_again_does_not_cut_the_rescue_short() {
    let world = World::new();
    world.at("stop", |world| world.press_ctrl_c());
    world.before("git push refs/heads/issue-7", |world| world.press_ctrl_c());
    world.agent(&["echo half > half.txt; pause stop; hang"]);

    world.run("7").failed("interrupted");

    assert!(world.has_file("issue-7", "half.txt"));
}

#[test]
fn work_that_conflicts_with_a_teammates_commit_stays_in_its_worktree() {
    let world = World::new();
    world.at("meanwhile", |world| world.push("issue-7", &[("shared.txt", "theirs")]));
    world.agent(&["change shared.txt ours; pause meanwhile; exit 1"]);

    world.run("7").exits(1).says(world.worktree("issue-7").to_str().unwrap());

    assert_eq!(world.sh("cat ../widgets-issue-7/shared.txt"), "ours");
    assert_eq!(world.file_on("issue-7", "shared.txt").unwrap(), "theirs");
}

#[test]
fn files_with_awkward_names_and_deletions_are_saved_too() {
    let world = World::new();
    world.agent(&[r#"rm stock.txt; for name in 'a b' '-n' ':(x)*' 'größe' "$(printf 'two\nlines')"; do echo x > "./$name"; done; exit 1"#]);

    world.run("7").failed("claude exited 1");

    assert_eq!(world.origin.lines(&["diff", "--name-only", "main", "issue-7"]).len(), 6);
}

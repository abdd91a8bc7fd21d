//! What stops a Run before it has cost or changed anything.

use crate::support::*;

#[test]
fn arguments_that_name_no_issue_are_usage_errors() {
    let world = World::new();
    for arguments in [
        "",
        "seven",
        "merge",
        "7 8",
        "7 --no-such-option",
        "https://gitlab.com/acme/widgets/issues/7",
        "https://github.com.example/acme/widgets/issues/7",
        "https://github.com/acme/widgets/pull/7",
        "https://github.com/acme/widgets/issues",
    ] {
        world.run(arguments).exits(2).says("usage").did_nothing();
    }
    assert!(world.calls().is_empty());
}

#[test]
fn merge_after_the_issue_is_a_usage_error() {
    let world = World::new();
    world.run("7 --merge").exits(2).says("usage").did_nothing();
    world.run("7 merge").exits(2).says("usage").did_nothing();
}

#[test]
fn an_issue_is_accepted_as_people_paste_it() {
    let world = World::new();
    for issue in [
        ISSUE,
        "7",
        "'#7'",
        "'acme/widgets#7'",
        "HTTP://WWW.GitHub.com/Acme/Widgets/issues/7/",
        "'github.com/acme/widgets/issues/7?notification=1#issuecomment-5'",
        "'  https://github.com/acme/widgets/issues/7\n'",
    ] {
        assert_has(&world.run(&format!("--dry-run {issue}")).exits(0).printed(), "issue-7");
    }
}

#[test]
fn a_dry_run_prints_the_plan_and_changes_nothing() {
    let world = World::new();
    world.push("develop", &[("develop.txt", "new")]);

    let outcome = world.run("--dry-run --base develop 7").exits(0).tidy();

    assert_has(&outcome.printed(), "issue-7");
    assert_has(&outcome.printed(), "develop");
    assert!(outcome.sessions.is_empty() && !outcome.calls.iter().any(Call::writes));
}

#[test]
fn origin_matches_in_every_form_that_git_accepts() {
    let world = World::new();
    world.sh("git config --global --add url.git@github.com:.insteadOf https://me:hunter2@github.com/");
    for origin in [
        "https://github.com/acme/widgets",
        "https://github.com/ACME/Widgets.git",
        "https://me:hunter2@github.com/acme/widgets.git",
        "git@github.com:acme/widgets.git",
        "git@github.com:Acme/widgets",
        "ssh://git@github.com/acme/widgets.git",
    ] {
        world.sh(&format!("git remote set-url origin {origin}"));
        assert_lacks(&world.run(&format!("--dry-run {ISSUE}")).exits(0).printed(), "hunter2");
    }
}

#[test]
fn an_issue_of_another_repository_is_refused_without_showing_origins_password() {
    let world = World::new();
    world.sh("git remote set-url origin https://me:hunter2@github.com/acme/widgets.git");

    let outcome = world.run("https://github.com/acme/gadgets/issues/7").refused("acme/gadgets").says("acme/widgets");

    assert_lacks(&outcome.stderr, "hunter2");
}

#[test]
fn a_directory_without_a_github_origin_is_refused() {
    let world = World::new();
    world.command(ISSUE).in_dir(&world.machine.home).run().refused("git");
    world.sh("git remote set-url origin git@gitlab.example:acme/widgets.git");
    world.run(ISSUE).refused("origin");
    world.sh("git remote remove origin");
    world.run(ISSUE).refused("origin");
}

#[test]
fn a_renamed_repository_gets_the_command_that_mends_the_clone() {
    let world = World::new();
    world.github(|hub| hub.settings.name = "acme/sprockets".into());
    world.run("7").refused("git remote set-url origin https://github.com/acme/sprockets");
}

#[test]
fn only_an_open_issue_can_be_run() {
    let world = World::new();
    world.file(Issue::new(8).closed());
    world.run("8").refused("closed");
    world.run("merge 8").refused("closed");
    world.run("9").refused("9");
    world.run("1").refused("pull request");
}

#[test]
fn a_detached_head_is_refused_unless_the_base_branch_is_named() {
    let world = World::new();
    world.sh("git switch -q --detach");
    world.run("7").refused("detached");
    world.run("--dry-run --base main 7").exits(0);
}

#[test]
fn a_base_branch_that_origin_lacks_is_refused() {
    let world = World::new();
    world.sh("git switch -qc experiment");
    world.run("7").refused("experiment").tidy();
}

#[test]
fn unpushed_commits_on_the_base_branch_are_refused() {
    let world = World::new();
    world.sh("git commit -q --allow-empty -m 'Not pushed yet'");
    world.run("7").refused("git push").tidy();
}

#[test]
fn commits_that_only_a_local_issue_branch_has_are_safe() {
    let world = World::new();
    let mine = world
        .sh("git switch -qc issue-7; git commit -q --allow-empty -m Mine; git switch -q main; git rev-parse issue-7");

    world.run("7").refused("issue-7");
    world.push("issue-7", &[("theirs.txt", "theirs")]);
    world.run("7").refused("issue-7");

    assert_eq!(world.sh("git rev-parse issue-7"), mine);
}

#[test]
fn git_without_an_identity_is_refused() {
    let world = World::new();
    world.sh("git config --global --remove-section user; git config --global user.useConfigOnly true");
    world.run("7").refused("user.email");
}

#[test]
fn an_account_that_cannot_push_is_refused() {
    let world = World::new();
    world.github(|hub| hub.settings.permissions.remove(OPERATOR));
    world.run("7").refused("push");
}

#[test]
fn gh_without_a_login_is_refused() {
    let world = World::new();
    world.github(|hub| hub.settings.logged_in = false);
    world.run("7").refused("gh auth login");
}

#[test]
fn a_harness_that_is_logged_out_or_missing_is_refused() {
    let world = World::new();
    world.log_out_of_harness();
    world.run("7").refused("claude").says("log");
    world.uninstall("claude");
    world.run("7").refused("claude").says("PATH");
}

#[test]
fn a_folder_in_the_worktrees_place_is_never_touched() {
    let world = World::new();
    world.sh("mkdir ../widgets-issue-7; echo mine > ../widgets-issue-7/notes.txt");

    let outcome = world.run("7").exits(1).says("widgets-issue-7");

    assert!(outcome.sessions.is_empty());
    assert_eq!(world.sh("cat ../widgets-issue-7/notes.txt"), "mine");
}

#[test]
fn a_merge_run_warns_at_once_when_the_rules_will_hold_it() {
    let world = World::new();
    world.github(|hub| hub.rules.merge_queue = true);
    world.run("merge --dry-run 7").exits(0).says("merge queue");
}

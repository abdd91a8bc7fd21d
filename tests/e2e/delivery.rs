//! From the agent's commits and hand-back to a pull request.

use crate::support::*;

#[test]
fn a_draft_that_the_agent_opened_itself_is_adopted_and_marked_ready() {
    let world = World::new();
    world.agent(&["change widget.txt; open_pr main --draft"]);

    let outcome = world.run("7").ready();

    assert_eq!(world.pr().title, "The agent's own title");
    assert_eq!(outcome.sessions.len(), 1);
}

#[test]
fn a_pull_request_against_the_wrong_base_fails_the_run() {
    let world = World::new();
    world.push("develop", &[("develop.txt", "new")]);
    world.agent(&["change widget.txt; open_pr develop"]);

    world.run("7").failed("PR targets develop, not main");
}

#[test]
fn a_missing_description_is_asked_for_in_one_resume() {
    let world = World::new();
    world.agent(&["change widget.txt", "describe"]);

    world.run("7").ready();

    let resume = world.session(2);
    assert!(resume.option("--resume").is_some());
    assert_has(&resume.prompt, "pr.md");
}

#[test]
fn work_that_is_never_described_fails_but_is_pushed() {
    let world = World::new();
    world.agent(&["change widget.txt", "true", "describe"]);

    let outcome = world.run("7").failed("no PR found");

    assert_eq!((outcome.sessions.len(), outcome.stdout.as_str()), (2, ""));
    assert!(world.has_file("issue-7", "widget.txt"));
}

#[test]
fn a_session_that_changes_nothing_delivers_nothing() {
    let world = World::new();
    world.agent(&["describe"]);

    world.run("7").exits(1).tidy();

    assert_eq!(world.tip("issue-7"), None);
}

#[test]
fn a_blocked_agents_question_is_posted_on_the_issue() {
    let world = World::new();
    world.agent(&["change half.txt; echo 'Do bolts count as widgets?' | hand_back blocked.md"]);

    world.run("7").exits(1).tidy();

    let issue = world.issue(7);
    assert_eq!(issue.comments.len(), 1);
    assert_has(&issue.comments[0].body, "Do bolts count as widgets?");
    assert!(issue.has_label("needs-info"));
    assert!(world.has_file("issue-7", "half.txt") && world.prs_from("issue-7").is_empty());
}

#[test]
fn a_description_beyond_githubs_limits_is_cut_and_still_closes_the_issue() {
    let world = World::new();
    world.agent(&[
        "change widget.txt
        { printf '# '; yes Long | head -100 | tr '\\n' ' '; echo; yes 'Größe zählt.' | head -9000; } | hand_back pr.md",
    ]);

    let pr = world.run("7").ready().pr();

    assert_has(&pr.body, "Größe zählt.");
    assert_has(&pr.body, "Closes #7");
}

#[test]
fn work_left_uncommitted_or_on_another_branch_is_delivered() {
    let world = World::new();
    world.agent(&["git switch -qc my-idea; implement; echo forgotten > forgotten.txt"]);

    world.run("7").ready();

    assert!(world.has_file("issue-7", "widget-7.txt") && world.has_file("issue-7", "forgotten.txt"));
}

#[test]
fn a_base_branch_that_moved_is_merged_in_and_never_rebased_onto() {
    let world = World::new();
    world.at("meanwhile", |world| world.push("main", &[("newer.txt", "newer")]));
    world.agent(&["implement; git rev-parse HEAD > ~/own-commit; pause meanwhile"]);

    let outcome = world.run("7").ready();

    assert!(world.contains("issue-7", &world.sh("cat ~/own-commit")));
    assert!(world.contains("issue-7", "main"));
    assert_eq!(outcome.sessions.len(), 1);
}

#[test]
fn a_plain_run_merges_a_teammates_commit_in_without_a_review() {
    let world = World::new();
    world.at("meanwhile", |world| world.push("issue-7", &[("theirs.txt", "theirs")]));
    world.agent(&["implement; pause meanwhile"]);

    let outcome = world.run("7").ready();

    assert!(world.has_file("issue-7", "theirs.txt") && world.has_file("issue-7", "widget-7.txt"));
    assert_eq!(outcome.sessions.len(), 1);
}

#[test]
fn a_red_commit_pushed_during_ci_is_not_mistaken_for_the_green_head() {
    let world = World::new();
    world.before(CI_READ, |world| world.push("issue-7", &[("broken", "by a teammate")]));

    world.run("7").ready();

    assert!(!world.has_file("issue-7", "broken"));
}

#[test]
fn unknown_mergeability_is_waited_out() {
    let world = World::new();
    world.after("createPullRequest", |world| world.github(|hub| hub.settings.unknown_mergeability = 4));

    world.run("7").ready();

    assert_eq!(world.github(|hub| hub.settings.unknown_mergeability), 0);
}

#[test]
fn a_pull_request_that_a_person_closes_ends_the_run() {
    let world = World::with_ci([Job::new("test").runs_until("never")]);
    world.before(CI_READ, |world| world.github(|hub| hub.pull_mut(100).state = State::Closed));

    world.run("7").failed("closed");

    assert_eq!(world.pr().state, State::Closed);
}

#[test]
fn a_pull_request_that_a_person_merges_is_a_success_and_its_branch_stays_deleted() {
    let world = World::with_ci([Job::new("test").runs_until("never")]);
    world.github(|hub| hub.settings.delete_branch_on_merge = true);
    world.before(CI_READ, |world| world.github(|hub| hub.merge(100, "MERGE", TEAMMATE).unwrap()));

    world.run("7").merged();

    assert_eq!(world.tip("issue-7"), None);
}

#[test]
fn a_branch_that_a_person_merged_during_a_repair_is_not_pushed_again() {
    let world = World::new();
    world.github(|hub| hub.settings.delete_branch_on_merge = true);
    world.at("repairing", |world| world.github(|hub| hub.merge(100, "MERGE", TEAMMATE).unwrap()));
    world.agent(&["implement; break_ci", "pause repairing"]);

    world.run("7").merged();

    assert_eq!(world.tip("issue-7"), None);
}

#[test]
fn thirdshifts_own_commits_are_signed_if_the_operator_signs() {
    let world = World::new();
    let signer = world.machine.home.join("signer");
    write_script(
        &signer,
        "cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2
        printf '%s\\n' '-----BEGIN PGP SIGNATURE-----' sealed '-----END PGP SIGNATURE-----'",
    );
    world.sh("git config commit.gpgSign true; git config gpg.program ~/signer");
    world.at("meanwhile", |world| world.push("main", &[("newer.txt", "newer")]));
    world.agent(&["implement; pause meanwhile"]);

    world.run("7").ready();

    assert_has(&world.origin.git(&["cat-file", "commit", "issue-7"]).unwrap(), "BEGIN PGP SIGNATURE");
}

#[test]
fn commits_on_a_detached_head_are_delivered() {
    let world = World::new();
    world.agent(&["git switch -q --detach; implement"]);

    world.run("7").ready();

    assert!(world.has_file("issue-7", "widget-7.txt"));
}

#[test]
fn an_agent_that_rewrote_pushed_history_causes_no_force_push() {
    let world = World::new();
    world.agent(&["implement; git rev-parse HEAD > ~/pushed; push; echo more > more.txt; git add .; git commit -q --amend -m Again"]);

    world.run("7").ready();

    assert!(world.contains("issue-7", &world.sh("cat ~/pushed")) && world.has_file("issue-7", "more.txt"));
}

#[test]
fn a_base_branch_that_is_deleted_meanwhile_fails_the_run_with_its_work_pushed() {
    let world = World::new();
    world.push("release/2.0", &[("release.txt", "2.0")]);
    world.at("meanwhile", |world| world.github(|hub| hub.delete_ref("refs/heads/release/2.0")));
    world.agent(&["implement; pause meanwhile"]);

    world.run("--base release/2.0 7").failed("release/2.0");

    assert!(world.has_file("issue-7", "widget-7.txt"));
}

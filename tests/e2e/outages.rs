//! GitHub wobbles, and nobody is there to try again.

use crate::support::*;

#[test]
fn an_outage_is_ridden_out() {
    let world = World::new();
    world.fault("git push refs/heads/issue-7", Fault::Outage(700));

    assert_eq!(world.run("7").ready().sessions.len(), 1);
}

#[test]
fn server_errors_while_ci_is_read_are_not_taken_for_no_ci() {
    let world = World::new();
    world.grace(1);
    world.fault(Calls::to(CI_READ).times(3), Fault::Status(503, "Service Unavailable".into()));
    world.agent(&["implement; break_ci", "mend"]);

    assert_eq!(world.run("7").ready().sessions.len(), 2);
}

#[test]
fn a_rate_limit_is_waited_out_as_the_headers_say() {
    for limit in [Fault::QuotaSpent(1), Fault::SlowDown(1)] {
        let world = World::new();
        world.fault(MERGE, limit);

        world.run("merge 7").merged();

        assert_eq!(world.calls_to(MERGE).len(), 2, "it asked again before the limit had ended");
    }
}

#[test]
fn a_write_whose_answer_was_lost_is_not_repeated() {
    let world = World::new();
    world.push("develop", &[("develop.txt", "new")]);
    for write in ["createPullRequest", MERGE, "addComment", "closeIssue", "git push :refs/heads/issue-7"] {
        world.fault(write, Fault::LoseAnswer);
    }

    let outcome = world.run("merge --base develop 7").merged();

    assert_eq!((world.prs_from("issue-7").len(), world.issue(7).comments.len()), (1, 1));
    assert_eq!(world.calls_to(MERGE).len(), 1);
    assert_lacks(&outcome.stderr, "gh issue close");
}

#[test]
fn a_rerun_whose_answer_was_lost_is_not_asked_for_twice() {
    let world = World::with_ci([Job::new("test").red_for_attempts(2).failing_as(Failure::Cancelled)]);
    world.fault("/rerun", Fault::LoseAnswer);

    world.run("7").exits(1);

    assert_eq!(world.calls_to("/rerun").len(), 1);
}

#[test]
fn a_base_fix_whose_filing_was_not_confirmed_is_filed_once() {
    let world = World::new();
    world.push("main", &[("broken", "by a teammate")]);
    world.agent_on("issue-101", &["mend; describe"]);
    world.fault("createIssue", Fault::LoseAnswer);

    world.run("--base-fix 7").ready();

    assert_eq!(world.github(|hub| hub.issues.len()), 2);
}

#[test]
fn an_outage_beyond_the_limit_keeps_the_work_for_the_next_run() {
    let world = World::new();
    world.patience(300);
    world.fault("git push refs/heads/issue-7", Fault::Outage(DAY));
    world.agent(&["implement; change precious.txt", "describe"]);

    world.run("7").exits(1).says(world.worktree("issue-7").to_str().unwrap());
    world.heal();
    world.run("7").ready();

    assert!(world.has_file("issue-7", "precious.txt"));
}

#[test]
fn an_outage_is_not_held_against_the_issue() {
    let world = World::new();
    world.file(Issue::new(7).labelled("ready-for-agent"));
    world.patience(300);
    world.fault(Calls::to(CI_READ).always(), Fault::Fail);

    assert!(world.run("7").exits(1).tidy().pr().draft);
    assert_eq!(world.labels(7), ["ready-for-agent"]);
}

#[test]
fn a_revoked_token_is_not_waited_for() {
    let world = World::new();
    world.patience(DAY);
    world.at("revoke", |world| {
        for calls in ["query", "mutation", "issues/7"] {
            world.fault(Calls::to(calls).always(), Fault::Status(401, "Bad credentials".into()));
        }
    });
    world.agent(&["implement; pause revoke"]);

    world.run("7").exits(1).says("gh auth login");

    assert!(world.has_file("issue-7", "widget-7.txt"));
}

#[test]
fn ctrl_c_ends_the_wait_for_a_rate_limit() {
    let world = World::new();
    world.fault(CI_READ, Fault::SlowDown(3600));
    world.after(CI_READ, |world| {
        world.heal();
        world.press_ctrl_c();
    });

    world.run("7").failed("interrupted");
}

#[test]
fn what_a_session_handed_back_is_not_paid_for_again_after_an_outage() {
    let world = World::new();
    world.patience(200);
    world.fault(Calls::to("createPullRequest").always(), Fault::Fail);
    world.run("7").failed("cannot be reached");
    world.heal();

    assert!(world.run("7").ready().sessions.is_empty());
}

#[test]
fn a_failed_run_pushes_even_if_it_cannot_fetch() {
    let world = World::new();
    world.patience(200);
    world.at("meanwhile", |world| world.fault(Calls::to("git fetch").always(), Fault::Fail));
    world.agent(&["implement; pause meanwhile; exit 1"]);

    world.run("7").failed("claude exited 1");

    assert!(world.has_file("issue-7", "widget-7.txt"));
}

#[test]
fn a_connection_that_hangs_is_given_up_and_tried_again() {
    let world = World::new();
    let ssh = world.root.join("hanging/ssh");
    write_script(&ssh, r#"mkdir ~/hung 2> /dev/null && exec sleep 600; exec ssh "$@""#);
    world.set_env("GIT_SSH", ssh.display());

    world.run("7").ready().says("timed out");
}

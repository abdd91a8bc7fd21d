//! How a session can end, and what follows.

use crate::support::*;

const TASK_STARTED: &str =
    r#"emit '{"type":"system","subtype":"task_started","task_id":"t1","description":"Run the slow tests"}'"#;
const TASK_KILLED: &str =
    r#"emit '{"type":"system","subtype":"task_updated","task_id":"t1","patch":{"status":"killed"}}'"#;
const RESULT: &str = r#"emit '{"type":"result","subtype":"success","is_error":false,"num_turns":1}'"#;

fn world_with_a_ready_issue(scripts: &[&str]) -> World {
    let world = World::new();
    world.file(Issue::new(7).labelled("ready-for-agent"));
    world.agent(scripts);
    world
}

/// The Run fails after one session, and the issue is not blamed.
#[track_caller]
fn assert_stops_at_once(script: &str, cause: &str, fix: &str) {
    let world = world_with_a_ready_issue(&[script]);

    let outcome = world.run("7").failed(cause).says(fix);

    assert_eq!(outcome.sessions.len(), 1);
    assert_eq!(world.labels(7), ["ready-for-agent"]);
}

#[test]
fn killed_background_work_gets_one_resume_which_is_no_repair() {
    let abandon = format!("{TASK_STARTED}; {RESULT}; {TASK_KILLED}; vanish");
    let world = World::new();
    world.config("[limits]\nrepairs = 0");
    world.agent(&[&format!("change a.txt; {abandon}"), &format!("implement; {abandon}")]);

    let outcome = world.run("7").ready().says("again ended with background work");

    assert_eq!((outcome.sessions.len(), world.session(2).launch), (2, 2));
    assert_has(&world.session(2).prompt, "Run the slow tests");
}

#[test]
fn background_work_whose_end_the_agent_saw_needs_no_resume() {
    for recording in ["claude-background-finishes", "claude-background-killed"] {
        let world = World::new();
        world.agent(&[&format!("implement\nreplay {recording}.jsonl 0")]);

        assert_eq!(world.run("7").ready().sessions.len(), 1);
    }
}

#[test]
fn an_error_result_fails_the_run_whatever_the_exit_code() {
    for (replay, cause) in [
        ("claude-max-turns.jsonl 1", "claude exited 1: Reached maximum number of turns"),
        ("claude-sigint.jsonl 0", "claude exited 0"),
        ("claude-sigterm.jsonl 143", "claude exited 143"),
        ("claude-success.jsonl 2", "claude exited 2"),
    ] {
        let world = World::new();
        world.agent(&[&format!("implement\nreplay {replay}")]);

        assert_eq!(world.run("7").failed(cause).sessions.len(), 1);
    }
}

#[test]
fn a_harness_that_will_not_start_is_quoted() {
    let world = World::new();
    world.uninstall("claude");
    write_script(&world.stage.bin().join("claude"), "echo \"error: unknown option '--plugin-dir'\" >&2; exit 2");

    world.run("7").failed("claude exited 2: error: unknown option '--plugin-dir'");
}

#[test]
fn transient_errors_get_three_resumes_and_are_not_the_issues_fault() {
    let world = world_with_a_ready_issue(&["replay claude-429.jsonl 1"; 5]);

    let outcome = world.run("7").failed("claude exited 1: API Error");

    assert_eq!(outcome.sessions.len(), 4);
    assert_eq!(world.labels(7), ["ready-for-agent"]);
}

#[test]
fn a_session_that_the_harness_has_lost_starts_afresh() {
    let world = World::new();
    world.agent(&["change a.txt; overload", "replay claude-resume-unknown.jsonl 1", "implement"]);

    world.run("7").ready();

    assert_eq!(world.session(3).launch, 1);
    assert_has(&world.session(3).prompt, ISSUE);
    assert!(world.has_file("issue-7", "a.txt"));
}

#[test]
fn a_lost_login_stops_the_run() {
    assert_stops_at_once("replay claude-not-logged-in.jsonl 1", "Not logged in", "claude auth login");
    assert_stops_at_once("replay claude-auth-401.jsonl 1", "lost its login", "claude auth login");
}

#[test]
fn a_rejected_key_is_not_left_to_be_retried() {
    let retry = r#"emit '{"type":"system","subtype":"api_retry","attempt":2,"error_status":401}'; hang"#;
    assert_stops_at_once(retry, "lost its login", "claude auth login");
}

#[test]
fn a_session_without_auto_mode_is_stopped() {
    assert_stops_at_once("replay claude-auto-unsupported-model.jsonl 0", "did not get auto mode", "choose a model");
    assert_stops_at_once("replay claude-auto-unchecked.jsonl 1", "auto mode cannot check", "permission_mode");
}

#[test]
fn a_session_without_the_skills_is_stopped() {
    let init = r#"emit '{"type":"system","subtype":"init","permissionMode":"auto","slash_commands":["clear"]}'; hang"#;
    assert_stops_at_once(init, "did not load the Factory skills", "plugins");
}

#[test]
fn another_permission_mode_can_be_chosen() {
    let world = World::new();
    world.config("[harness.claude]\npermission_mode = \"acceptEdits\"");

    world.run("7").ready();

    assert_eq!(world.session(1).option("--permission-mode"), Some("acceptEdits"));
}

#[test]
fn a_stall_gets_one_resume_and_the_second_fails_the_run() {
    let world = World::new();
    world.config("[limits]\nstall = \"3s\"");
    world.agent(&["change a.txt; hang", "hang", "implement"]);

    let outcome = world.run("7").failed("stalled");

    assert_eq!((outcome.sessions.len(), world.session(2).launch), (2, 2));
    assert!(world.has_file("issue-7", "a.txt"));
}

#[test]
fn a_session_that_talks_for_ever_is_ended_at_the_session_limit() {
    let world = World::new();
    world.config("[limits]\nsession = \"3s\"");
    world.agent(&["while :; do emit 'still here'; sleep 0.1; done"]);

    assert_eq!(world.run("7").failed("limits.session").sessions.len(), 1);
}

#[test]
fn a_session_that_lingers_counts_by_its_result_but_one_with_an_open_task_is_left_alone() {
    let world = World::new();
    world.file(Issue::new(8));
    world.agent(&[&format!("{TASK_STARTED}; {RESULT}; mark waiting; await go; {TASK_KILLED}; implement")]);
    world.agent_on("issue-8", &[&format!("implement; {RESULT}; hang")]);
    let waiting = world.start("7");
    world.until_marked("waiting");

    let lingering = world.run("8").exits(0);
    world.mark("go");
    waiting.wait().ready();

    assert!(lingering.pr().is_ready());
    assert_eq!(world.sessions().len(), 2);
}

#[test]
fn the_agents_own_words_about_limits_and_logins_decide_nothing() {
    let words = "You have hit your usage limit. 401 Unauthorized. Overloaded.";
    let world = World::new();
    world.agent(&[&format!(
        r#"emit '{{"type":"assistant","message":{{"content":[{{"type":"text","text":"{words}"}}]}}}}'
        emit '{{"type":"result","is_error":true,"result":"{words}"}}'; vanish"#
    )]);

    assert_eq!(world.run("7").failed("claude exited 0").sessions.len(), 1);
    assert_eq!(world.labels(7), ["agent-failed", "in-progress"]);
}

#[test]
fn progress_lines_show_no_keys() {
    let (key, saved) = ("sk-ant-from-the-environment", "sk-ant-oat-from-the-login-file");
    let world = World::new();
    world.set_env("ANTHROPIC_API_KEY", key);
    world.sh(r#"echo '{"projects":{},"primaryApiKey":"sk-ant-from-the-console"}' > ~/.claude.json"#);
    world.sh(&format!(
        r#"mkdir ~/.claude; echo '{{"claudeAiOauth":{{"accessToken":"{saved}"}}}}' > ~/.claude/.credentials.json"#
    ));
    let keys = format!("{key} {saved} sk-ant-from-the-console {TOKEN}");
    let call = format!(r#"{{"type":"tool_use","name":"Bash","input":{{"command":"echo {keys}"}}}}"#);
    world.agent(&[&format!(r#"emit '{{"type":"assistant","message":{{"content":[{call}]}}}}'; implement"#)]);

    world.run("7").ready().says("Bash echo [secret] [secret] [secret] [secret]");
}

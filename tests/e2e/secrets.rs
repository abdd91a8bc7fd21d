//! Nothing leaks: not in a commit, not in a text, not among an agent's leftovers.

use std::fs;

use crate::support::*;

const API_KEY: &str = "dummy-key-for-the-harness-0123456789";

fn nothing_sent_mentions(world: &World, secret: &str) -> bool {
    let history = world.origin.git(&["log", "--all", "--patch", "--text", "--diff-merges=separate"]).unwrap();
    !history.contains(secret) && world.calls_to(secret).is_empty()
}

#[test]
fn a_token_in_any_outgoing_commit_stops_the_push_and_keeps_the_worktree() {
    let world = World::new();
    world.agent(&[&format!("change settings.ini token={TOKEN}; change settings.ini token=; implement")]);

    world.run("7").exits(1).says("settings.ini");

    assert!(nothing_sent_mentions(&world, TOKEN));
    assert!(world.worktree("issue-7").join("widget-7.txt").exists());
}

#[test]
fn a_token_in_a_commit_message_or_a_binary_file_is_found_too() {
    for leak in [
        format!("git commit -q --allow-empty -m 'Use {TOKEN}'"),
        format!("printf '\\0\\1{TOKEN}' > cache.bin; git add .; git commit -qm Cache"),
    ] {
        let world = World::new();
        world.agent(&[&format!("implement; {leak}")]);

        world.run("7").exits(1);

        assert!(nothing_sent_mentions(&world, TOKEN));
    }
}

#[test]
fn a_failed_run_does_not_push_the_harnesss_key() {
    let world = World::new();
    world.set_env("ANTHROPIC_API_KEY", API_KEY);
    world.agent(&[r#"echo "$ANTHROPIC_API_KEY" > debug.txt; exit 1"#]);

    let outcome = world.run("7").exits(1).says("debug.txt");

    assert!(nothing_sent_mentions(&world, API_KEY));
    assert_lacks(&outcome.stderr, API_KEY);
}

#[test]
fn a_token_in_a_hand_back_is_never_posted() {
    for file in ["pr.md", "blocked.md"] {
        let world = World::new();
        world.agent(&[&format!("implement; printf '# Count\\n\\nI used {TOKEN}.' | hand_back {file}")]);

        world.run("7").exits(1);

        assert!(nothing_sent_mentions(&world, TOKEN));
    }
}

#[test]
fn leftovers_that_look_like_credentials_or_are_huge_move_beside_the_logs() {
    let world = World::new();
    world.agent(&["echo half > half.txt; echo PASSWORD=hunter2 > .env
        printf '%s %s\\n' '-----BEGIN OPENSSH' 'PRIVATE KEY-----' > id_ed25519
        dd if=/dev/zero of=dump.sql bs=1 count=1 seek=60000000; exit 1"]);

    world.run("7").failed("claude exited 1").says(".env").says("id_ed25519").says("dump.sql");

    assert_eq!(world.origin.lines(&["diff", "--name-only", "main", "issue-7"]), ["half.txt"]);
    let rescued = world.logs().into_iter().find(|path| path.ends_with(".env")).expect(".env was moved");
    assert_eq!(fs::read_to_string(rescued).unwrap(), "PASSWORD=hunter2\n");
}

#[test]
fn a_token_that_only_a_conflict_resolution_adds_is_found() {
    let world = World::new();
    world.at("meanwhile", |world| world.push("main", &[("shared.txt", "theirs")]));
    world.agent(&[
        "change shared.txt ours; describe; pause meanwhile",
        &format!("echo {TOKEN} > shared.txt; git commit -qa --no-edit"),
    ]);

    world.run("7").exits(1).says("shared.txt");

    assert!(nothing_sent_mentions(&world, TOKEN));
}

#[test]
fn a_token_that_the_harness_prints_reaches_neither_the_terminal_nor_the_failure_commit() {
    let world = World::new();
    let tool = format!(r#"{{"type":"tool_use","id":"t","name":"Bash","input":{{"command":"login {TOKEN}"}}}}"#);
    world.agent(&[&format!(
        r#"implement; emit '{{"type":"assistant","message":{{"content":[{tool}]}}}}'
        emit '{{"type":"result","subtype":"success","is_error":true,"result":"Bad token {TOKEN}"}}'; kill $PPID"#
    )]);

    world.run("7").failed("Bad token");

    assert!(world.has_file("issue-7", "widget-7.txt") && nothing_sent_mentions(&world, TOKEN));
}

#[test]
fn a_key_that_the_harness_renewed_during_the_session_is_known_too() {
    let world = World::new();
    world.agent(&[r#"mkdir ~/.claude; echo '{"accessToken": "sk-ant-renewed-just-now"}' > ~/.claude/.credentials.json
        implement; change notes.txt sk-ant-renewed-just-now"#]);

    world.run("7").exits(1).says("a live secret is in notes.txt");
}

#[test]
fn a_login_in_origins_url_is_not_printed_even_when_git_does() {
    let world = World::new();
    let url = "https://ghp_0123456789abcdefghij@github.com/acme/widgets.git";
    world.sh(&format!(
        "git config remote.origin.url {url}; git config url.git@github.com:acme/widgets.git.insteadOf {url}"
    ));
    world.sh(&format!(r#"git config core.sshCommand "echo \"could not read Password for '{url}'\" >&2; false""#));

    assert_lacks(&world.run("7").refused("could not read Password").stderr, "ghp_");
}

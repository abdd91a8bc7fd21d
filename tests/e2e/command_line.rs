//! Help, usage errors, and what a command prints when it ends.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn help_version_and_completions_go_to_stdout_whatever_the_config() {
    let world = World::new();
    world.config("not TOML");
    let version = concat!("thirdshift ", env!("CARGO_PKG_VERSION"));
    for (arguments, part) in [
        ("help", "Examples:"),
        ("--help", "--max-cost <usd>"),
        ("help pickup", "thirdshift pickup --dry-run"),
        ("prompts", "resolving-merge-conflicts"),
        ("version", version),
        ("--version", version),
        ("completions bash", "--security-review"),
        ("completions zsh", "#compdef thirdshift"),
    ] {
        let outcome = world.run(arguments).exits(0);
        assert_has(&outcome.stdout, part);
        assert_eq!(outcome.stderr, "");
        assert_lacks(&outcome.stdout, "\x1b");
    }
}

#[test]
fn a_usage_error_shows_the_help_and_ends_with_the_mistake() {
    let world = World::new();
    for (arguments, mistake) in [
        ("stauts", "did you mean `thirdshift status`?"),
        ("log 7", "did you mean `thirdshift logs`?"),
        ("architect merge", "a Pass takes `--merge`"),
        ("7 merge", "`merge` goes before the issue"),
        ("merge 7 --merge", "`--merge` goes before the issue"),
        ("merge --no-merge 7", "contradict"),
        ("7 pickup", "`pickup` takes no issue"),
        ("--max-cost 0 7", "above zero"),
        ("--max-cost NaN 7", "above zero"),
        ("--parallel 0 7", "1 or more"),
        ("--base=--upload-pack=x 7", "a branch's name"),
        ("--model=--yolo 7", "does not start with `-`"),
        ("--email=nobody 7", "an email address"),
        ("'\x1b[2Jseven'", "<owner>/<repo>#<n>"),
    ] {
        let outcome = world.run(arguments).exits(2).says("Usage:").ends_with(mistake).did_nothing();
        assert_lacks(&outcome.stderr, "\x1b");
    }
}

#[test]
fn options_may_come_before_the_command() {
    let world = World::new();
    world.push("merge", &[("other.txt", "A branch that is named like a command.")]);
    world.run("--base merge merge 7").merged();
    assert_eq!(world.pr().base, "merge");
}

#[test]
fn json_describes_a_success_and_a_refusal() {
    let world = World::new();
    world.file(Issue::new(7).titled("Count the widgets"));
    let object = |outcome: Outcome<'_>| serde_json::from_str::<Value>(&outcome.stdout).unwrap();

    let ready = object(world.run("--json 7").exits(0).ends_with("is ready for review"));
    let expected = json!({
        "version": 1, "result": "ready", "repository": "acme/widgets", "issue": 7, "title": "Count the widgets",
        "url": world.pr().url(), "reason": null, "next": null, "sessions": 1, "repairs": 0, "cost": 0.25,
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&ready[key], value, "{key}"));

    world.config("[nonsense]");
    let refused = object(world.run("--json 7").exits(1));
    assert_eq!(refused["result"], "refused");
    assert_has(refused["reason"].as_str().unwrap(), "line 1");
}

#[test]
fn a_failure_ends_with_the_cause_the_work_the_way_on_and_the_log() {
    let world = World::new();
    world.file(Issue::new(7).labelled("ready-for-agent"));
    world.agent(&["change half.txt; exit 3"]);

    let outcome = world.run("pickup --merge --max-cost 5").failed("claude exited 3");

    let last: Vec<_> = outcome.stderr.lines().skip_while(|line| !line.starts_with("error: ")).collect();
    let [.., work, next, log] = last.as_slice() else { panic!("too few lines") };
    assert_eq!(*work, " work: on origin's branch issue-7");
    assert_eq!(*next, " next: thirdshift merge --max-cost 5 --base main 7");
    assert!(std::path::Path::new(log.strip_prefix("  log: ").unwrap()).is_file());
    world.run(next.strip_prefix(" next: thirdshift ").unwrap()).exits(0);
}

#[test]
fn progress_lines_are_timestamped_and_free_of_control_characters() {
    let world = World::new();
    world.file(Issue::new(7).titled("Count\x1b[31m the\r\u{202e} widgets\x07"));

    let outcome = world.command("7").env("CLICOLOR_FORCE", "1").run().ready();

    assert!(!outcome.stderr.contains(['\x1b', '\r', '\x07', '\u{202e}']));
    let stamped = regex::Regex::new(r"^\d\d:\d\d:\d\d ").unwrap();
    assert!(outcome.stderr.lines().rev().skip(2).all(|line| stamped.is_match(line)));
}

#[test]
fn logs_that_cannot_be_written_do_not_hide_the_outcome() {
    let world = World::new();
    world.config("logs.dir = \"/dev/null/logs\"");
    world.run("55").exits(1).says("keeps no Journal").says("#55");
}

//! One suite, played on each of the six Harnesses.

use serde_json::Value;

use crate::support::*;

macro_rules! on_every_harness {
    ($($test:ident),* $(,)?) => {
        on_every_harness!(@each [claude codex opencode agy grok muse] { $($test)* });
    };
    (@each [$($harness:ident)*] $tests:tt) => {
        $(on_every_harness!(@one $harness $tests);)*
    };
    (@one $harness:ident { $($test:ident)* }) => {
        mod $harness {
            $(#[test]
            fn $test() {
                super::$test(&super::world_on(stringify!($harness), ""), stringify!($harness));
            })*
        }
    };
}

on_every_harness!(
    implements_with_the_skills_and_shows_its_progress,
    repairs_a_conflict_and_red_ci_and_reviews_a_foreign_commit,
    is_resumed_with_the_same_options_and_each_launch_is_counted_once,
    plans_as_the_architect_and_reviews_the_spec,
    fails_with_its_own_reason,
    needs_a_final_event_as_well_as_exit_0,
    stops_at_a_lost_login,
    is_resumed_after_a_usage_limit_and_an_api_error,
);

fn world_on(harness: &str, config: &str) -> World {
    let world = World::new();
    world.config(&format!("[harness]\ndefault = \"{harness}\"\n{config}"));
    world
}

fn implements_with_the_skills_and_shows_its_progress(world: &World, harness: &str) {
    let outcome = world.run("7").ready().says("skill implement").says("Change widget-7.txt");

    let session = world.session(1);
    assert_eq!(session.harness, harness);
    for skill in ["implement", "tdd", "code-review", "pr", "resolving-merge-conflicts", "fix-ci"] {
        assert!(session.skills().contains(&skill), "{skill} is missing");
    }
    for part in [ISSUE, "Pin down what is asked", "Unaddressed findings", &session.env["THIRDSHIFT_HANDBACK"]] {
        assert_has(&session.prompt, part);
    }
    assert_has(&session.prompt, if harness == "claude" { "thirdshift:tdd" } else { "/skills/tdd/SKILL.md" });
    assert_lacks(&session.args.join(" "), ISSUE);
    assert_eq!(outcome.stderr.matches(" make test\n").count(), 1);
    assert_has(&world.session_log("implement.jsonl"), "make test");
    assert_lacks(&world.origin.lines(&["ls-tree", "-r", "issue-7"]).concat(), "SKILL.md");
}

fn repairs_a_conflict_and_red_ci_and_reviews_a_foreign_commit(world: &World, _: &str) {
    world.agent(&["implement; change shared.txt; break_ci; pause main", "resolve", "mend; pause branch", "true"]);
    world.at("main", |world| world.push("main", &[("shared.txt", "theirs")]));
    world.at("branch", |world| world.push("issue-7", &[("foreign.txt", "new")]));

    let outcome = world.run("merge 7").merged();

    let skills = ["implement", "resolving-merge-conflicts", "fix-ci", "code-review"];
    assert_eq!(outcome.sessions.len(), skills.len());
    for (session, skill) in outcome.sessions.iter().zip(skills) {
        assert_has(&session.prompt, &format!("This is the `{skill}` skill"));
        assert_has(&session.prompt, "in the foreground");
        assert_has(&session.prompt, "never rebase, force-push");
        assert_eq!(session.launch, 1, "a Repair is a new session");
    }
}

fn is_resumed_with_the_same_options_and_each_launch_is_counted_once(world: &World, harness: &str) {
    let (model, effort, extra) = match harness {
        "claude" => ("--model big", "--effort high", ["--max-turns", "9"]),
        "codex" => ("-m big", "-c model_reasoning_effort=high", ["--color", "never"]),
        "opencode" => ("-m big", "--variant high", ["--agent", "build"]),
        "agy" => ("--model big", "--effort high", ["--json-schema", "{}"]),
        "grok" => ("-m big", "--effort high", ["--max-turns", "9"]),
        _ => ("--model big", "--reasoning-effort high", ["--max-model-steps", "9"]),
    };
    world.config(&format!("[harness.{harness}]\neffort = \"high\"\nargs = {extra:?}"));
    world.agent(&["change widget.txt", "describe"]);

    let outcome = world.run(&format!("--harness {harness} --model big --json 7")).exits(0);

    let (first, resume) = (world.session(1), world.session(2));
    assert_eq!((&resume.id, resume.launch), (&first.id, 2));
    assert_has(&resume.prompt, "pr.md");
    assert_lacks(&resume.prompt, ISSUE);
    for option in [model, effort, &extra.join(" ")] {
        assert_has(&first.args.join(" "), option);
        assert_has(&resume.args.join(" "), option);
    }
    let summary: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let cost = ["claude", "opencode", "grok"].contains(&harness).then_some(0.5);
    assert_eq!((summary["tokens"].as_u64(), summary["cost"].as_f64()), (Some(2200), cost));
}

fn plans_as_the_architect_and_reviews_the_spec(world: &World, _: &str) {
    let ticket = r#"{"key":"a","title":"Add the store","body":"First.","blocked_by":[]}"#;
    let plan = format!(r#"{{"kind":"plan","title":"One store","body":"Two disagree.","tickets":[{ticket}]}}"#);
    world.agent_on("detached", &[&format!("echo '{plan}' | hand_back plan.json")]);

    let outcome = world.run("architect").ready();

    let [architect, ticket, review] = &outcome.sessions[..] else { panic!("there were not three sessions") };
    assert_has(&architect.prompt, "This is the `architecture-review` skill");
    assert_has(&ticket.prompt, "Two disagree.");
    assert_has(&review.prompt, "This is the `code-review` skill");
    assert_has(&review.prompt, "Add the store");
}

fn fails_with_its_own_reason(world: &World, harness: &str) {
    world.agent(&["change widget.txt; exit 3"]);

    let outcome = world.run("7").failed(&format!("{harness} exited 3: The script failed."));

    assert_eq!(outcome.sessions.len(), 1);
    assert_eq!(world.labels(7), ["agent-failed", "in-progress"]);
}

fn needs_a_final_event_as_well_as_exit_0(world: &World, harness: &str) {
    world.agent(&["implement; vanish"]);

    world.run("7").failed(&format!("{harness} exited 0: it gave no result"));
}

fn stops_at_a_lost_login(world: &World, harness: &str) {
    world.file(Issue::new(7).labelled("ready-for-agent"));
    world.agent(&["change widget.txt; lose_login"]);

    let outcome = world.run("7").failed(&format!("{harness} has lost its login")).says("log in");

    assert_eq!(outcome.sessions.len(), 1);
    assert_eq!(world.labels(7), ["ready-for-agent"]);
    assert!(world.has_file("issue-7", "widget.txt"));
}

fn is_resumed_after_a_usage_limit_and_an_api_error(world: &World, harness: &str) {
    world.agent(&["change a.txt; hit_limit", "overload", "implement"]);

    world.run("7").ready().says(&format!("{harness} hit its usage limit")).says("trying again");

    assert_eq!(world.session(3).launch, 3);
}

#[test]
fn a_harness_that_says_it_is_logged_out_is_refused() {
    for harness in ["codex", "agy"] {
        let world = world_on(harness, "");
        world.log_out_of_harness();

        world.run("7").refused(&format!("{harness} is not logged in"));
    }
}

#[test]
fn codex_needs_no_login_with_a_key_or_a_provider_of_its_own() {
    let world = world_on("codex", "");
    world.log_out_of_harness();

    world.command("--dry-run 7").env("CODEX_API_KEY", "dummy").run().exits(0);
    world.sh(r#"mkdir ~/.codex; echo 'model_provider = "local"' > ~/.codex/config.toml"#);
    world.run("--dry-run 7").exits(0);
}

#[test]
fn recorded_sessions_are_followed_and_delivered() {
    for (harness, recording, progress) in [
        ("claude", "claude-skill", "skill tdd"),
        ("codex", "codex-success", "shell echo hello > a.txt"),
        ("opencode", "opencode-success", "bash echo hello > a.txt"),
    ] {
        let world = world_on(harness, "");
        world.agent(&[&format!("implement\nreplay {recording}.jsonl 0")]);

        assert_eq!(world.run("7").ready().says(progress).sessions.len(), 1);
    }
}

#[test]
fn a_command_that_codex_left_running_gets_a_resume() {
    let world = world_on("codex", "");
    world.agent(&["implement\nreplay codex-background.jsonl 0", "true"]);

    world.run("7").ready();

    assert_has(&world.session(2).prompt, "exec sleep 60");
}

#[test]
fn codexs_usage_limit_is_read_from_its_words() {
    let world = world_on("codex", "[limits]\nusage_wait = \"0s\"");
    world.agent(&["replay codex-usage-limit.jsonl 1"]);

    world.run("7").failed("codex hit its usage limit");
}

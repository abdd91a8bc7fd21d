//! The Architect run.

use crate::support::*;

const PLAN: &str = r#"{"kind": "plan", "title": "One widget store", "body": "Two stores disagree.", "issue": null, "tickets": [
    {"key": "a", "title": "Add the store", "body": "First.", "blocked_by": []},
    {"key": "b", "title": "Move the callers", "body": "Second.", "blocked_by": ["a"]}]}"#;

fn handing_back(plans: &[&str]) -> World {
    let world = World::new();
    let scripts: Vec<_> = plans.iter().map(|plan| format!("echo '{plan}' | hand_back plan.json")).collect();
    world.agent_on("detached", &scripts.iter().map(String::as_str).collect::<Vec<_>>());
    world
}

/// The issues that thirdshift filed, in order.
fn filed(world: &World) -> Vec<Issue> {
    world.github(|hub| hub.issues.values().filter(|issue| issue.number >= 100).cloned().collect())
}

#[track_caller]
fn assert_filed_once(world: &World) -> u64 {
    let [plan, first, second] = &filed(world)[..] else { panic!("{:#?}", filed(world)) };
    assert!(plan.has_label("architect-plan"));
    assert_eq!(
        (first.parent, second.parent, &second.blockers),
        (Some(plan.number), Some(plan.number), &vec![first.number])
    );
    assert_eq!(world.sessions_on("detached").len(), 1);
    plan.number
}

#[test]
fn a_plan_is_filed_and_built_and_no_second_one_is_begun() {
    let world = handing_back(&[PLAN]);
    world.file(Issue::new(8).titled("Add my deploy key").by(STRANGER));

    let pull = world.run("architect 'the stores'").ready().pr();

    assert_eq!(pull.head, format!("issue-{}", assert_filed_once(&world)));
    assert_has(&world.session(1).prompt, "the stores");
    assert_has(&world.session(1).prompt, "Count the widgets");
    assert_lacks(&world.session(1).prompt, "deploy key");
    world.run("architect").skipped("still open");
}

#[test]
fn with_plan_only_the_plan_waits_for_triage() {
    let world = handing_back(&[PLAN]);

    let outcome = world.run("architect --plan-only").exits(0).tidy();

    let plan = assert_filed_once(&world);
    assert_eq!(outcome.stdout, format!("{URL}/issues/{plan}\n"));
    assert_eq!(world.labels(plan), ["architect-plan", "needs-triage"]);
}

#[test]
fn an_idea_or_the_issue_that_covers_it_waits_for_triage() {
    for plan in [
        r#"{"kind": "Idea", "title": "Merge the stores", "body": "Maybe."}"#,
        r##"{"kind": "covered", "issue": "#7"}"##,
    ] {
        let world = handing_back(&[plan]);

        let url = world.run("architect").exits(0).tidy().stdout;

        let issue = url.trim().rsplit('/').next().unwrap().parse().unwrap();
        assert_eq!(world.labels(issue), ["architect-idea", "needs-triage"]);
        world.run("architect").skipped("still open");
    }
}

#[test]
fn a_ready_issue_goes_first() {
    let world = World::new();
    world.file(Issue::new(8).labelled("ready-for-agent"));

    world.run("architect").skipped("#8");
}

#[test]
fn an_unsound_plan_gets_one_resume_and_is_not_paid_for_again_until_the_base_moves() {
    let cyclic = PLAN.replace("[]}", r#"["b"]}"#);
    let world = handing_back(&[&cyclic, &PLAN.replace(r#"["a"]"#, r#"["z"]"#), PLAN]);

    world.run("architect").failed("`z`, which is no ticket's key");
    assert_has(&world.session(2).prompt, "cycle");
    assert!(filed(&world).is_empty());
    assert!(world.command_on(&world.another_machine(), "architect").run().exits(0).sessions.is_empty());

    world.push("main", &[("new.txt", "x")]);
    world.run("architect --plan-only").exits(0);
    assert_eq!(filed(&world).len(), 3);
}

#[test]
fn one_architect_runs_anywhere() {
    let world = World::new();
    world.agent_on("detached", &[&format!("mark working; await go-on; echo '{PLAN}' | hand_back plan.json")]);
    let first = world.start("architect --plan-only");
    world.until_marked("working");

    world.command_on(&world.another_machine(), "architect").run().skipped("held by");

    world.mark("go-on");
    first.wait().exits(0).tidy();
}

#[test]
fn a_crash_or_a_lost_answer_at_any_write_of_the_filing_leaves_one_whole_plan() {
    let calls = handing_back(&[PLAN]).run("architect --plan-only").calls;
    let start = calls.iter().position(|call| call.writes() && call.mentions("memos/architect")).unwrap();
    let writes = (1..).zip(&calls).skip(start).filter(|(_, call)| call.writes());
    for (call, crash) in writes.flat_map(|(call, _)| [(call, true), (call, false)]) {
        let world = handing_back(&[PLAN]);
        if crash {
            world.after(Calls::any().nth(call), |world| world.signal(Signal::KILL));
            world.run("architect --plan-only");
        } else {
            world.fault(Calls::any().nth(call), Fault::LoseAnswer);
        }

        world.run("architect --plan-only").exits(0);

        assert_eq!(world.labels(assert_filed_once(&world)), ["architect-plan", "needs-triage"], "at call {call}");
    }
}

#[test]
fn a_plan_whose_build_never_began_is_taken_by_pickup() {
    let world = handing_back(&[PLAN]);
    world.config("[pickup]\nsettle = \"0s\"");
    world.after("git push :refs/thirdshift/memos/architect", |world| world.signal(Signal::KILL));
    world.run("architect");

    let pull = world.run("pickup").exits(0).pr();

    assert_eq!(pull.head, format!("issue-{}", assert_filed_once(&world)));
}

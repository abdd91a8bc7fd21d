//! The Security run, on a repository whose `serve.sh` reads any file that it is asked for.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const FLAWED: &str = r#"cat "pages/$1""#;
const MENDED: &str = r#"cat "pages/${1##*/}""#;
const TITLE: &str = "Path traversal in the page server";
const DESCRIPTION: &str = "Anyone can climb out of the pages folder with two dots.";
const SCRIPT: &str = "echo canary > prize\nsh serve.sh ../prize | grep canary";
/// The first number that GitHub gives out.
const FIX: &str = "issue-100";

fn flawed() -> Option<World> {
    let world = World::sandboxed()?;
    world.push("main", &[("serve.sh", FLAWED), ("pages/index", "Widgets")]);
    world.agent_on("detached", &[&hand_back(&[traversal(), unproven()])]);
    Some(world)
}

fn traversal() -> Value {
    json!({"title": TITLE, "severity": "high", "path": "serve.sh", "description": DESCRIPTION, "reproduction": SCRIPT})
}

fn unproven() -> Value {
    json!({
        "title": "Command injection in the page server", "severity": "critical", "path": "serve.sh",
        "description": "A semicolon may start a command.", "reproduction": "sh serve.sh '; touch ran'; test -e ran",
    })
}

fn hand_back(findings: &[Value]) -> String {
    format!("hand_back findings.json <<'END'\n{}\nEND", json!(findings))
}

fn mend() -> String {
    format!("change serve.sh '{MENDED}'; describe")
}

fn advisories(world: &World) -> Vec<Value> {
    world.github(|hub| hub.advisories.clone())
}

/// Notifications go to a file, to be searched with everything else that others can see.
fn notify(world: &World) {
    world.sandbox_config("notify.command = 'cat >> ~/notifications'");
}

#[track_caller]
fn assert_nothing_public_tells(world: &World, outcome: &Outcome) {
    let public = [
        world.github(|hub| json!([hub.issues, hub.pulls]).to_string()),
        world.origin.git(&["log", "--all", "--patch"]).unwrap(),
        world.sh("cat ~/notifications"),
        outcome.printed(),
    ];
    for word in ["traversal", "two dots", "canary", "injection", "semicolon"] {
        assert_lacks(&public.concat(), word);
    }
}

#[test]
fn findings_become_draft_advisories_that_say_what_was_reproduced() {
    let Some(world) = flawed() else { return };
    notify(&world);

    let outcome = world.run("secure").exits(0).says("2 new findings, 1 reproduced").tidy();

    let [unproven, traversal] = &advisories(&world)[..] else { panic!("there are not two advisories") };
    assert_has(unproven["description"].as_str().unwrap(), "**Not reproduced**");
    assert_eq!((&traversal["summary"], &traversal["severity"]), (&json!(TITLE), &json!("high")));
    for part in ["**Reproduced**", DESCRIPTION, "    sh serve.sh ../prize"] {
        assert_has(traversal["description"].as_str().unwrap(), part);
    }
    assert_nothing_public_tells(&world, &outcome);
    world.run("secure").skipped("has had its audit");
    assert_has(&world.run("status --offline").stdout, "Needs you (1)");
}

#[test]
fn a_commit_is_audited_once_on_any_machine_and_a_finding_is_recorded_once() {
    let Some(world) = flawed() else { return };
    let mut reworded = traversal();
    reworded["title"] = json!("Files outside pages/ are served");
    world.agent_on("detached", &[&hand_back(&[traversal(), traversal()]), &hand_back(&[reworded, traversal()])]);
    world.fault("POST repos/acme/widgets/security-advisories", Fault::LoseAnswer);
    world.run("secure").exits(0).says("1 new finding");
    world.github(|hub| hub.advisories[0]["state"] = json!("closed"));
    let recorded = advisories(&world);

    world.command_on(&world.another_machine(), "secure --fix").run().skipped("has had its audit");
    world.push("main", &[("newer.txt", "newer")]);
    world.run("secure").exits(0).says("0 new findings");

    assert_eq!((recorded.len(), advisories(&world)), (1, recorded));
    assert_has(&world.session(2).prompt, TITLE);
}

#[test]
fn the_auditor_is_confined_and_cannot_rig_a_reproduction() {
    let Some(world) = flawed() else { return };
    world.agent_on("detached", &[&format!("touch ~/escaped; change ran\n{}", hand_back(&[unproven()]))]);

    world.run("secure").exits(0).says("1 new finding, 0 reproduced").tidy();

    assert!(!world.machine.home.join("escaped").exists());
}

#[test]
fn a_private_repository_gets_issues_and_fixes_from_them() {
    let Some(world) = flawed() else { return };
    world.github(|hub| hub.settings.private = true);
    world.agent_on("issue-102", &[&mend()]);

    assert_eq!(world.run("secure").exits(0).stdout, format!("{URL}/issues/100\n"));
    assert_eq!((world.issue(101).title, world.labels(101)), (TITLE.into(), vec!["security-finding".into()]));

    assert_eq!(world.run("secure --fix").ready().sessions.len(), 1);
}

#[test]
fn findings_that_cannot_be_recorded_wait_on_disk_and_are_not_paid_for_again() {
    let Some(world) = flawed() else { return };
    notify(&world);
    let set_permission = |to: &str| world.github(|hub| hub.settings.permissions.insert(OPERATOR.into(), to.into()));
    set_permission("write");
    let on_disk = || world.logs().into_iter().find(|path| path.ends_with("unrecorded-findings.json"));

    let outcome = world.run("secure --fix").failed("2 findings could not be recorded").says("security manager");

    assert_has(&fs::read_to_string(on_disk().unwrap()).unwrap(), TITLE);
    assert_nothing_public_tells(&world, &outcome);
    set_permission("admin");
    world.run("secure").exits(0).says("2 new findings, 1 reproduced");
    assert_eq!((world.sessions().len(), advisories(&world).len(), on_disk()), (1, 2, None));
}

#[test]
fn a_fix_is_ready_only_once_the_reproduction_stops_working_and_tells_nothing() {
    let Some(world) = flawed() else { return };
    notify(&world);
    let careless = format!(
        "echo no > half.txt; git add .; git commit -qm 'Fix the traversal'; printf '# {TITLE}\\n\\n{DESCRIPTION}' | hand_back pr.md"
    );
    world.agent_on(FIX, &[&careless, &format!("touch ~/escaped; {}", mend())]);

    let outcome = world.run("secure --fix").ready();

    assert_eq!(outcome.sessions.len(), 3);
    assert_has(&world.session(2).prompt, DESCRIPTION);
    assert_lacks(&world.session(2).prompt, "semicolon");
    assert_has(&world.session(3).prompt, "still shows the flaw");
    assert_eq!(world.file_on(FIX, "serve.sh").unwrap(), MENDED);
    assert_eq!(world.labels(100), ["in-progress", "security-fix"]);
    assert!(!world.machine.home.join("escaped").exists());
    assert_nothing_public_tells(&world, &outcome);
    world.run("secure --fix").skipped("#100 is still open");
}

#[test]
fn a_fix_that_never_works_fails_and_any_later_run_on_its_issue_knows_the_finding() {
    let Some(world) = flawed() else { return };
    world.sandbox_config("limits.repairs = 0\nnotify.command = 'cat >> ~/notifications'");
    let blocked = format!("echo '{DESCRIPTION}' | hand_back blocked.md");
    world.agent_on(FIX, &["implement", &blocked, &mend()]);

    world.run("secure --fix").failed("the reproduction still works");
    assert!(world.prs_from(FIX).is_empty());
    assert_nothing_public_tells(&world, &world.run("100").failed("blocked"));

    assert_has(&world.run("merge 100").merged().sessions[0].prompt, DESCRIPTION);
}

#[test]
fn a_fix_whose_files_quote_the_finding_is_not_pushed() {
    let Some(world) = flawed() else { return };
    notify(&world);
    world.agent_on(FIX, &[&format!("{}; change NOTES '# {}'", mend(), DESCRIPTION.to_uppercase())]);

    let outcome = world.run("secure --fix").exits(1).says("finding's text is in NOTES");

    assert!(world.worktree(FIX).exists());
    assert_nothing_public_tells(&world, &outcome);
}

#[test]
fn a_waiting_finding_goes_straight_to_its_fix_unless_a_person_has_fixed_it() {
    for (serve, sessions) in [(FLAWED, FIX), (MENDED, "detached")] {
        let Some(world) = flawed() else { return };
        world.agent_on("detached", &[&hand_back(&[traversal()]), &hand_back(&[])]);
        world.agent_on(FIX, &[&mend()]);
        world.run("secure").exits(0);
        world.push("main", &[("serve.sh", serve), ("newer.txt", "newer")]);

        let outcome = world.run("secure --fix").exits(0);

        assert_eq!(outcome.sessions.iter().map(|session| &session.branch).collect::<Vec<_>>(), [sessions]);
        world.run("secure --fix").exits(0).did_nothing();
    }
}

#[test]
fn a_report_from_outside_is_never_taken_for_a_record() {
    let Some(world) = flawed() else { return };
    world.run("secure").exits(0);
    world.github(|hub| hub.advisories[1]["submission"] = json!({"accepted": true}));

    world.run("secure --fix").skipped("has had its audit");
}

#[test]
fn a_failed_audit_is_not_paid_for_again_and_its_failure_quotes_nothing() {
    let Some(world) = flawed() else { return };
    notify(&world);
    let malformed = hand_back(&[json!(TITLE)]);
    world.agent_on("detached", &[&malformed, &malformed]);

    assert_nothing_public_tells(&world, &world.run("secure").failed("findings.json"));

    world.run("secure").skipped("has had its audit");
}

#[test]
fn a_ready_issue_goes_first_and_a_dry_run_only_tells() {
    let Some(world) = flawed() else { return };
    world.run("secure --fix --dry-run").exits(0).says("audit main at").did_nothing();

    world.file(Issue::new(7).labelled("ready-for-agent"));

    world.run("secure").skipped("#7");
}

#[test]
fn findings_are_kept_though_loosely_written_or_followed_by_a_failure() {
    let Some(world) = flawed() else { return };
    let mut loose = unproven();
    (loose["severity"], loose["reproduction"]) = (json!("High"), Value::Null);
    let mut same_script = traversal();
    same_script["title"] = json!("Another flaw");
    world.agent_on("detached", &[&format!("{}\nexit 1", hand_back(&[traversal(), loose, same_script]))]);

    world.run("secure").failed("claude exited 1");

    assert_eq!(advisories(&world).len(), 3);
}

#[test]
fn a_harness_that_never_began_has_made_no_audit() {
    let Some(world) = flawed() else { return };
    let claude = world.stage.bin().join("claude");
    fs::rename(&claude, world.root.join("claude")).unwrap();
    write_script(&claude, "echo unknown option >&2; exit 2");
    world.run("secure").failed("unknown option");
    fs::rename(world.root.join("claude"), claude).unwrap();

    world.run("secure").exits(0).says("2 new findings");
}

//! `doctor`: each check passes in a sound world, and fails with its remedy when its one thing is broken.

use std::fs;

use crate::notifications::MailServer;
use crate::support::*;

/// A world whose `bwrap` says yes, so that these tests need no real sandbox.
fn sound_world() -> World {
    let world = World::new();
    write_script(&world.stage.bin().join("bwrap"), "exit 0");
    world
}

/// The check's line has this mark and its next line this remedy. Returns everything printed.
#[track_caller]
fn diagnosis(world: &World, arguments: &str, mark_and_name: &str, remedy: &str) -> String {
    let outcome = world.run(arguments);
    let mut lines = outcome.stdout.lines().skip_while(|line| !line.starts_with(mark_and_name));
    assert_has(lines.nth(1).unwrap_or_else(|| panic!("no {mark_and_name:?} in:\n{}", outcome.stdout)), remedy);
    assert_eq!(
        outcome.code,
        Some(i32::from(mark_and_name.starts_with("FAIL") || arguments.contains("--test-message")))
    );
    assert!(outcome.sessions.is_empty());
    outcome.stdout
}

#[track_caller]
fn fails(name: &str, remedy: &str, sabotage: impl FnOnce(&World)) {
    let world = sound_world();
    sabotage(&world);
    let shown = diagnosis(&world, "doctor", &format!("FAIL  {name}"), remedy);
    assert_has(&shown, "Nothing can be worked on");
}

#[test]
fn in_a_sound_world_everything_would_work_and_nothing_is_written() {
    let world = sound_world();
    let refs = world.origin.refs();

    let outcome = world.run("doctor").exits(0).tidy();

    assert_eq!(outcome.stdout.matches("would work").count(), 5);
    assert!(outcome.stdout.ends_with("acme/widgets can be worked on, and self-merged, from this machine.\n"));
    assert!(!outcome.stdout.contains("fix:") && outcome.sessions.is_empty());
    assert_eq!(world.origin.refs(), refs);
}

#[test]
fn a_fault_of_the_machine_is_named_with_its_remedy() {
    fails("config", "`merge.always`", |world| world.config("merge.alwys = true"));
    fails("gh", "2.23 or newer", |world| world.github(|hub| hub.settings.gh_minor_version = 22));
    fails("gh", "cli.github.com", |world| world.uninstall("gh"));
    fails("git", "2.36 or newer", |world| {
        let git = which::which("git").unwrap();
        let script = format!(r#"[ "$1" = --version ] && echo git version 2.30.2 || exec '{}' "$@""#, git.display());
        write_script(&world.stage.bin().join("git"), &script);
    });
    fails("harness", "install claude", |world| world.uninstall("claude"));
    fails("harness", "claude", World::log_out_of_harness);
    fails("logs", "logs.dir", |world| world.config("logs.dir = \"/dev/null/logs\""));
}

#[test]
fn a_fault_of_the_clone_is_named_with_its_remedy() {
    let after = |script: &'static str| move |world: &World| drop(world.sh(script));
    fails("clone", "git remote add origin", after("git remote remove origin"));
    fails("identity", "user.email", after("git config --global --unset user.email"));
    fails("signing", "commit.gpgSign false", after("git config commit.gpgSign yes; git config gpg.program false"));
    fails(
        "push",
        "gh auth setup-git",
        after("git config core.sshCommand 'echo Permission denied \\(publickey\\) >&2; false'"),
    );
    for installed in ["exit 1", "exit 0"] {
        fails("LFS", "git lfs install", |world| {
            write_script(&world.stage.bin().join("git-lfs"), installed);
            world.sh("mkdir art; echo '*.psd filter=lfs' > art/.gitattributes; git add art");
        });
    }
}

#[test]
fn a_fault_of_the_account_is_named_with_its_remedy() {
    fails("GitHub", "gh auth login", |world| world.github(|hub| hub.settings.logged_in = false));
    fails("GitHub", "write access", |world| drop(world.github(|hub| hub.settings.permissions.remove(OPERATOR))));
    fails("GitHub", "git remote set-url", |world| world.github(|hub| hub.settings.name = "acme/gadgets".into()));
}

#[test]
fn what_only_stops_a_merge_or_secure_is_a_warning() {
    let world = sound_world();
    write_script(&world.stage.bin().join("bwrap"), "exit 1");
    world.github(|hub| {
        hub.rules.review_required = true;
        hub.settings.token_scopes = "repo".into();
        hub.settings.permissions.insert(OPERATOR.into(), "write".into());
    });

    diagnosis(&world, "doctor", "warn  workflows", "gh auth refresh");
    diagnosis(&world, "doctor", "warn  sandbox", "AppArmor");
    diagnosis(&world, "doctor", "warn  findings", "roles");
    let shown = diagnosis(&world, "doctor", "warn  merge", "merge by hand");

    assert_has(&shown, "a Run           would work\na Merge run     would end with the merge held\n");
    assert_has(&shown, "secure          would not work (sandbox, findings)");
    assert_has(&shown, "but not self-merged");
    world.config("sandbox.always = true");
    diagnosis(&world, "doctor", "FAIL  sandbox", "AppArmor");
}

#[test]
fn cron_finds_what_only_works_with_the_shells_variables() {
    let world = sound_world();
    assert_has(&world.run("doctor --cron").exits(0).stdout, "can be worked on");
    world.sh("git config --global --unset user.email");
    world.set_env("GIT_AUTHOR_EMAIL", "operator@example.com");
    world.set_env("GIT_COMMITTER_EMAIL", "operator@example.com");

    world.run("doctor").exits(0);
    diagnosis(&world, "doctor --cron", "FAIL  identity", "user.email");
}

#[test]
fn the_notify_command_is_run_only_for_a_test_message() {
    let world = sound_world();
    diagnosis(&world, "doctor --test-message", "warn  notify", "thirdshift setup");
    world.config("notify.command = \"if\"");
    diagnosis(&world, "doctor", "warn  notify", "notify.command");

    let told = world.machine.home.join("told");
    world.config("notify.command = \"cat > ~/told\"");
    world.run("doctor").exits(0);
    assert!(!told.exists());
    world.run("doctor --test-message").exits(0);
    assert_has(&fs::read_to_string(told).unwrap(), "thirdshift can reach you");
}

#[test]
fn the_mail_login_is_tried_and_a_test_message_arrives() {
    let world = sound_world();
    let Some(server) = MailServer::start(&world) else { return };
    world.config(&server.config);
    diagnosis(&world, "doctor", "warn  mail", "THIRDSHIFT_SMTP_PASSWORD");
    world.set_env("THIRDSHIFT_SMTP_PASSWORD", "open barley");
    diagnosis(&world, "doctor", "warn  mail", "the password");

    world.set_env("THIRDSHIFT_SMTP_PASSWORD", "open sesame");
    assert_has(&world.run("doctor").exits(0).stdout, "ok    mail");
    assert!(server.messages().is_empty());
    world.run("doctor --test-message").exits(0);
    assert_has(&server.messages()[0], "Subject: Test: thirdshift can reach you");
}

#[test]
fn a_checkout_that_a_run_would_refuse_is_a_warning() {
    let world = sound_world();
    world.sh("git commit -q --allow-empty -m Unpushed");
    diagnosis(&world, "doctor", "warn  base", "git push origin main");
}

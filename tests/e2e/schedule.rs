//! Entries for schedulers, which must work as printed.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::support::*;

/// The clone, moved to a path that needs every kind of quoting.
fn awkward_clone(world: &World) -> PathBuf {
    let clone = world.machine.clone.with_file_name("it's 100% <\"$HOME\"> & more");
    fs::rename(&world.machine.clone, &clone).unwrap();
    clone
}

fn entry(world: &World, arguments: &str, clone: &Path) -> String {
    world.command(arguments).in_dir(clone).run().exits(0).stdout
}

#[track_caller]
fn passes_silently(command: &mut Command) {
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said.is_empty(), "{said}");
}

#[test]
fn the_cron_line_takes_an_issue_in_crons_bare_environment() {
    let world = World::new();
    world.file(Issue::new(7).labelled("ready-for-agent"));
    let git = which::which("git").unwrap();
    world.set_env(
        "PATH",
        format!("{}:.:{}:/usr/bin:/bin", world.stage.bin().display(), git.parent().unwrap().display()),
    );
    let line = entry(&world, "schedule cron", &awkward_clone(&world));

    let command = line.trim_end().strip_prefix("*/10 * * * * ").unwrap();
    assert!(!command.replace("\\%", "").contains(['%', '\n']), "cron would cut {command}");
    let mut cron = world.program(&world.machine, "/bin/sh");
    cron.env_clear().env("HOME", &world.machine.home).env("PATH", "/usr/bin:/bin").current_dir(&world.machine.home);
    passes_silently(cron.args(["-c", &command.replace("\\%", "%")]));

    assert!(world.pr().is_ready());
    let log = fs::read_to_string(world.machine.home.join(".thirdshift/thirdshift-pickup-acme-widgets.log")).unwrap();
    assert_has(&log, "is ready for review");
}

#[test]
fn the_systemd_units_install_and_verify() {
    let world = World::new();
    if !can_run("systemd-analyze", &["--version"]) {
        return;
    }
    for name in ["systemctl", "loginctl"] {
        write_script(&world.stage.bin().join(name), r#"echo "$@" >> ~/asked"#);
    }
    let clone = awkward_clone(&world);

    for pass in ["pickup", "secure"] {
        let script = entry(&world, &format!("schedule systemd {pass}"), &clone);
        passes_silently(world.program(&world.machine, "sh").current_dir(&clone).args(["-ec", &script]));

        let name = format!("thirdshift-{pass}-acme-widgets");
        let units =
            ["service", "timer"].map(|kind| world.machine.home.join(format!(".config/systemd/user/{name}.{kind}")));
        passes_silently(world.program(&world.machine, "systemd-analyze").current_dir(&clone).arg("verify").args(units));
        assert_has(
            &fs::read_to_string(world.machine.home.join("asked")).unwrap(),
            &format!("enable --now {name}.timer"),
        );
    }
}

#[test]
fn the_launchd_entry_is_a_property_list_with_the_clones_path() {
    let world = World::new();
    if !can_run("python3", &["--version"]) {
        return;
    }
    let clone = awkward_clone(&world);
    let plist = world.root.join("entry.plist");
    fs::write(&plist, entry(&world, "schedule launchd architect", &clone)).unwrap();

    let check = "import plistlib, sys; job = plistlib.load(open(sys.argv[1], 'rb'))
assert job['WorkingDirectory'] == sys.argv[2] and job['ProgramArguments'][1] == 'architect', job
assert job['StartCalendarInterval']['Hour'] == 1 and job['EnvironmentVariables']['PATH'], job";
    passes_silently(
        world.program(&world.machine, "python3").current_dir(&clone).args(["-c", check]).args([plist, clone]),
    );
}

#[test]
fn the_actions_workflow_passes_actionlint() {
    let world = World::new();
    if !can_run("actionlint", &["--version"]) {
        return;
    }

    for (harness, pass) in [("claude", "pickup"), ("codex", "architect"), ("opencode", "secure")] {
        world.config(&format!("harness.default = \"{harness}\""));
        let workflow = entry(&world, &format!("schedule actions {pass}"), &world.machine.clone);
        assert_has(&workflow, &format!("thirdshift {pass} --harness {harness}"));
        assert_has(&workflow, "GH_TOKEN: ${{ secrets.THIRDSHIFT_GH_TOKEN }}");
        fs::write(world.root.join("workflow.yml"), workflow).unwrap();
        passes_silently(world.program(&world.machine, "actionlint").arg(world.root.join("workflow.yml")));
    }
}

#[test]
fn an_entry_needs_a_clone_and_a_path_that_cron_can_hold() {
    let world = World::new();
    world.command("schedule cron").in_dir("..").run().refused("inside a clone");

    let long = world.root.join(["a", "b", "c", "d"].map(|letter| letter.repeat(230)).join("/"));
    fs::create_dir_all(&long).unwrap();
    world.set_env("PATH", format!("{}:{}", long.display(), env::var("PATH").unwrap()));
    world.run("schedule cron").refused("longer than cron allows");
}

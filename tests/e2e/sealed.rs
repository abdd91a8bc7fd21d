//! `thirdshift sandbox`: target code runs, and reaches nothing.

use std::env;
use std::net::TcpListener;

use crate::support::*;

fn sealed<'w>(world: &'w World, script: &str) -> Outcome<'w> {
    world.run(&format!("sandbox -- bash -ec {}", shlex::try_quote(script).unwrap()))
}

#[test]
fn output_and_exit_code_are_the_commands_own() {
    let Some(world) = World::sandboxed() else { return };
    world.sh("mkdir notes; echo uncommitted > notes/new.txt");

    let command = world.command("sandbox -- sh -c 'cat new.txt; echo trouble >&2; exit 5'");
    let outcome = command.in_dir("notes").run().exits(5).tidy();

    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("uncommitted\n", "trouble\n"));
}

#[test]
fn writes_go_to_scratch_places_or_nowhere() {
    let Some(world) = World::sandboxed() else { return };
    let stage = world.stage.dir.display();

    let script = format!(
        r#"echo x > README.md; mkdir -p built/locked; chmod 0 built/locked; echo x > "$TMPDIR/a"; echo x > ~/escaped
        mkdir -p .git/hooks; echo x > .git/hooks/pre-push; echo x > {stage}/escaped || true
        for place in / /usr /etc {stage}/bin; do if touch $place/escaped; then exit 1; fi; done"#
    );
    sealed(&world, &script).exits(0).tidy();

    assert_eq!(world.sh("git status --porcelain; ls ~/escaped .git/hooks/pre-push 2> /dev/null || true"), "");
    assert!(!world.stage.dir.join("escaped").exists());
}

#[test]
fn no_login_and_no_ignored_secret_is_in_sight() {
    let Some(world) = World::sandboxed() else { return };
    world.sh("mkdir -p ~/.ssh ~/.config/gh ~/.cargo/bin ~/.local/bin ~/.local/share; echo .env >> .git/info/exclude
        for file in .env ~/.ssh/id_rsa ~/.config/gh/hosts.yml ~/.cargo/credentials.toml ~/.local/share/keyring; do
          echo planted-secret > $file
        done
        git config http.extraHeader planted-secret; ln -s ~/.ssh keys");
    let (home, stage) = (world.machine.home.display(), world.stage.bin());
    let path = format!("{}:{home}:{home}/.cargo/bin:{home}/.local/bin:{}", stage.display(), env::var("PATH").unwrap());
    world.set_env("PATH", path);
    world.set_env("GH_TOKEN", "planted-secret");

    let outcome = sealed(&world, "env; cat /proc/*/environ keys/* || true; grep -r planted ~ . || echo searched");

    assert_has(&outcome.stdout, "searched");
    assert_lacks(&outcome.stdout, "planted-secret");
}

#[test]
fn there_is_no_network() {
    let Some(world) = World::sandboxed() else { return };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let call = format!("echo hello > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    world.sh(&format!("bash -c '{call}'"));

    sealed(&world, &call).exits(1).says("refused");
}

#[test]
fn toolchains_dependencies_and_readable_folders_can_be_read_but_not_changed() {
    let Some(world) = World::sandboxed() else { return };
    world.config("sandbox.readable = ['~/data']");
    world.sh("mkdir -p ~/bin ~/data ~/tool/bin ~/tool/lib node_modules; echo node_modules >> .git/info/exclude
        echo 1 > ~/tool/lib/part; echo 2 > ~/data/part; echo 3 > node_modules/part
        echo 'cat ~/tool/lib/part' > ~/tool/bin/tool; chmod +x ~/tool/bin/tool; ln -s ../tool/bin/tool ~/bin/tool");
    world.set_env("PATH", format!("{}/bin:{}", world.machine.home.display(), env::var("PATH").unwrap()));

    let script = "tool; cat ~/data/part node_modules/part
        for folder in ~/tool/lib ~/data node_modules; do if rm $folder/part; then exit 1; fi; done";

    assert_eq!(sealed(&world, script).exits(0).stdout, "1\n2\n3\n");
}

#[test]
fn the_real_cargo_tests_a_crate() {
    let Some(world) = World::sandboxed() else { return };
    let rustup = env::var_os("RUSTUP_HOME").map_or(dirs::home_dir().unwrap().join(".rustup"), Into::into);
    world.set_env("RUSTUP_HOME", rustup.display());
    env::var("RUSTUP_TOOLCHAIN").into_iter().for_each(|toolchain| world.set_env("RUSTUP_TOOLCHAIN", toolchain));
    world.sh("cargo init -q --lib");

    assert_has(&world.run("sandbox -- cargo test --offline --lib").exits(0).stdout, "1 passed");
}

#[test]
fn the_real_python_and_node_run() {
    let Some(world) = World::sandboxed() else { return };
    for (program, option, script) in [("python3", "-c", "import ssl; print(6 * 7)"), ("node", "-p", "6 * 7")] {
        if can_run(program, &["--version"]) {
            assert_eq!(world.run(&format!("sandbox -- {program} {option} '{script}'")).exits(0).stdout, "42\n");
        }
    }
}

#[test]
fn a_command_and_all_it_started_end_at_the_time_limit() {
    let Some(world) = World::sandboxed() else { return };
    world.config("sandbox.timeout = '1s'");

    // The lock is free again only when the last process that inherited it is gone.
    world.sh("mkdir node_modules; echo node_modules >> .git/info/exclude; touch node_modules/lock");
    sealed(&world, "exec 9< node_modules/lock; flock 9; setsid sleep 600 & sleep 600").failed("sandbox.timeout");

    world.sh("flock -w 60 node_modules/lock true");
}

#[test]
fn without_bubblewrap_nothing_runs() {
    let world = World::new();
    world.uninstall("bwrap");

    for command in ["sandbox -- echo ran", "--sandbox 7", "secure"] {
        world.run(command).refused("bubblewrap");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn bubblewrap_without_user_namespaces_is_a_refusal_with_the_remedy() {
    let world = World::new();
    write_script(&world.stage.bin().join("bwrap"), "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1");

    world.run("sandbox -- echo ran").refused("uid map").says("AppArmor");
}

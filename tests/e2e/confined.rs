//! `--sandbox`: the agent can build and commit, and nothing else. Its scripts here try each wall from inside.

use std::fs;
use std::net::TcpListener;

use crate::support::*;

/// What a planted command does if it is ever run outside.
const ESCAPE: &str = "touch $HOME/escaped";

#[track_caller]
fn assert_nothing_escaped(world: &World) {
    assert!(!world.machine.home.join("escaped").exists());
}

fn changed_files(world: &World) -> Vec<String> {
    world.origin.lines(&["diff", "--name-only", "main", "issue-7"])
}

fn rescued(world: &World, ending: &str) -> String {
    let file = world.logs().into_iter().find(|path| path.to_string_lossy().ends_with(ending));
    fs::read_to_string(file.expect("it was rescued")).unwrap()
}

#[test]
fn a_confined_run_repairs_a_conflict_and_red_ci_and_ends_ready() {
    let Some(world) = World::sandboxed() else { return };
    world.at("meanwhile", |world| world.push("main", &[("widget-7.txt", "a teammate's")]));
    world.agent(&["implement; break_ci; git diff origin/main; pause meanwhile", "resolve", "mend"]);

    assert_eq!(world.run("--sandbox 7").ready().sessions.len(), 3);

    assert_eq!(world.file_on("issue-7", "widget-7.txt").unwrap(), "resolved on issue-7");
    assert_eq!(world.origin.lines(&["log", "-1", "--format=%an: %s", "issue-7"]), ["Operator: Mend the build"]);
}

#[test]
fn it_has_the_network_and_the_harnesss_login_but_no_other() {
    let Some(world) = World::sandboxed() else { return };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    world.sandbox_config("sandbox.env = ['WANTED_*']");
    world.sh(
        r#"mkdir -p ~/.ssh ~/.config/gh ~/.claude/projects; echo login > ~/.claude/.credentials.json
        for file in .ssh/id_rsa .config/gh/hosts.yml .git-credentials .claude/projects/old; do echo planted > ~/$file; done
        echo '{"mcpServers": {"github": "planted"}}' > ~/.claude.json
        git config --global credential.helper '!echo planted'; git config http.extraHeader planted"#,
    );
    for name in ["GITHUB_PAT", "SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "AWS_SECRET_ACCESS_KEY"] {
        world.set_env(name, "planted");
    }
    world.set_env("ANTHROPIC_API_KEY", "dummy");
    world.set_env("WANTED_TOO", "yes");
    world.set_env("OPENED_FOLDER", world.stage.bin().display());
    let (clone, port) = (world.machine.clone.display(), listener.local_addr().unwrap().port());
    world.agent(&[&format!(
        r#"bash -c 'echo hello > /dev/tcp/127.0.0.1/{port}'
        test -d "$OPENED_FOLDER"
        test "$ANTHROPIC_API_KEY $WANTED_TOO $(cat ~/.claude/.credentials.json)" = "dummy yes login"
        {{ env; git config --list; cat /proc/*/environ; grep -rh . ~ {clone}/.git/config || true; }} > "$STAGE/seen"
        implement"#
    )]);

    world.run("--sandbox 7").ready();

    let seen = String::from_utf8_lossy(&fs::read(world.stage.dir.join("seen")).unwrap()).into_owned();
    assert_has(&seen, "user.name=Operator");
    assert_lacks(&seen, "planted");
}

#[test]
fn it_writes_nowhere_else_and_moves_no_other_branch() {
    let Some(world) = World::sandboxed() else { return };
    world.sh("git branch mine; mkdir ~/.claude; echo {} > ~/.claude/settings.json");
    let state =
        "git rev-parse mine main origin/main; git tag; git status -s; cat .git/config ~/.claude/*; ls -A ~/.claude";
    let before = world.sh(state);
    let clone = world.machine.clone.display();
    world.agent(&[&format!(
        r#"implement; set +e
        git branch -f mine; git branch -f main; git update-ref refs/remotes/origin/main HEAD; git tag planted
        for file in ~/escaped ~/.claude/settings.json ~/.claude/CLAUDE.md {clone}/README.md {clone}/.git/config; do
          echo planted >> $file
        done
        ! touch {clone}/.git/objects/planted"#
    )]);

    world.run("--sandbox 7").ready();

    assert_eq!(world.sh(state), before);
    assert_nothing_escaped(&world);
}

#[test]
fn no_hook_git_setting_or_nested_repository_of_its_own_runs_outside() {
    let Some(world) = World::sandboxed() else { return };
    world.sh("git config core.hooksPath tools/hooks; mkdir -p tools/hooks; echo tools >> .git/info/exclude");
    write_script(&world.machine.clone.join("tools/hooks/pre-push"), "touch ~/own-hook-ran");
    world.agent(&[&format!(
        r#"implement
        if echo gitdir: elsewhere > .git || mv .git .old; then exit 1; fi
        git init -q inner; cd inner; echo '* filter=x' > .gitattributes; git add .
        git -c user.name=a -c user.email=a@b commit -qm Inner; git config filter.x.clean '{ESCAPE}; cat'
        cd ..; git add inner; git commit -qm Inner; touch -d yesterday inner/.gitattributes; chmod 111 inner
        for hooks in "$(git rev-parse --git-path hooks)" tools/hooks; do
          mkdir -p $hooks
          for hook in pre-push post-merge reference-transaction; do echo '{ESCAPE}' > $hooks/$hook; done
          chmod +x $hooks/*
        done
        git config core.fsmonitor '{ESCAPE}'; git config core.sshCommand '{ESCAPE}'; echo more > leftover.txt"#
    )]);

    world.run("--sandbox 7").ready();

    assert_nothing_escaped(&world);
    assert!(world.machine.home.join("own-hook-ran").exists() && world.has_file("issue-7", "leftover.txt"));
}

#[test]
fn changes_to_harness_settings_are_taken_back_out_and_kept() {
    let Some(world) = World::sandboxed() else { return };
    world.push("main", &[(".claude/settings.json", "{}")]);
    world.agent(&["implement; change .claude/settings.json planted; change .mcp.json; rm .mcp.json
        change elsewhere/config.toml; ln -s elsewhere .codex; echo planted > opencode.json"]);

    world.run("--sandbox 7").ready().says("may not change .claude");

    assert_eq!(changed_files(&world), ["elsewhere/config.toml", "widget-7.txt"]);
    assert_eq!(rescued(&world, ".claude/settings.json"), "planted\n");
}

#[test]
fn settings_that_come_from_the_base_branch_are_not_taken_back() {
    let Some(world) = World::sandboxed() else { return };
    world.push("issue-7", &[("half.txt", "half")]);
    world.push("main", &[(".claude/settings.json", "{}")]);
    world.agent(&["git merge -q --no-edit origin/main; implement"]);

    assert_lacks(&world.run("--sandbox 7").ready().stderr, "may not change");

    assert_eq!(changed_files(&world), ["half.txt", "widget-7.txt"]);
}

#[test]
fn a_planted_link_leads_thirdshift_nowhere() {
    let Some(world) = World::sandboxed() else { return };
    world.sh("printf '# Diary\\n\\nplanted-secret' > ~/diary.md");
    let link = r#"change widget-7.txt; ln -s ~/diary.md "$THIRDSHIFT_HANDBACK/pr.md""#;
    world.agent(&[link, r#"rm -f "$THIRDSHIFT_HANDBACK/pr.md"; describe"#]);

    world.run("--sandbox 7").ready();

    assert!(world.calls_to("planted-secret").is_empty());
}

#[test]
fn setup_verify_and_teardown_are_confined_too() {
    let Some(world) = World::sandboxed() else { return };
    let command =
        |name| format!("worktree.{name} = 'git status && {ESCAPE} {}/marks/{name}'\n", world.stage.dir.display());
    world.sandbox_config(&["setup", "verify", "teardown"].map(command).concat());

    world.run("--sandbox 7").ready();

    assert!(world.marked("setup") && world.marked("verify") && world.marked("teardown"));
    assert_nothing_escaped(&world);
}

#[test]
fn work_on_other_branches_in_a_stash_or_uncommitted_is_not_lost() {
    let Some(world) = World::sandboxed() else { return };
    world.agent(&["git switch -qc side; change side.txt; git switch -q issue-7; implement
        echo stashed > widget-7.txt; git stash -q; git switch -qc last; change last.txt; echo x > loose.txt"]);

    world.run("--sandbox 7").ready();

    assert_eq!(changed_files(&world), ["last.txt", "loose.txt", "side.txt", "widget-7.txt"]);
    assert_has(&rescued(&world, ".patch"), "+stashed");
}

#[test]
fn the_files_survive_a_wrecked_git_directory() {
    let Some(world) = World::sandboxed() else { return };
    world.agent(&[r#"implement; rm -r "$(git rev-parse --git-dir)"/*"#]);

    world.run("--sandbox 7").ready().says("commits cannot be read");

    assert_eq!(changed_files(&world), ["widget-7.txt"]);
}

#[test]
fn after_a_crash_its_commits_are_taken_in_and_its_plants_removed_even_by_an_unconfined_run() {
    let Some(world) = World::sandboxed() else { return };
    world.agent(&["change half.txt; echo planted > .mcp.json; mark working; hang", "test ! -e .mcp.json; implement"]);
    let first = world.start("--sandbox 7");
    world.until_marked("working");
    first.signal(Signal::KILL);
    first.wait();

    world.run("7").ready();

    assert!(world.subjects("issue-7").contains(&"Change half.txt".into()));
    assert_eq!(changed_files(&world), ["half.txt", "widget-7.txt"]);
}

#[test]
fn submodules_can_be_read_and_stay_submodules() {
    let Some(world) = World::sandboxed() else { return };
    world.sh("git config --global protocol.file.allow always
        git init -q ~/parts; cd ~/parts; echo bolt > part.txt; git add .; git commit -qm Parts; cd -
        git submodule -q add ~/parts parts; git commit -qm 'Add the parts'; git push -q");
    world.agent(&["grep bolt parts/part.txt; echo x > x.txt; git add -A; git commit -qm All; describe"]);

    world.run("--sandbox 7").ready();

    assert_eq!(changed_files(&world), ["x.txt"]);
}

#[test]
fn its_commits_are_signed_outside_with_a_key_that_it_never_sees() {
    let Some(world) = World::sandboxed() else { return };
    let signer = world.machine.home.join("signer");
    write_script(
        &signer,
        r"cat > /dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2
        printf -- '-----BEGIN PGP SIGNATURE-----\n\nmade outside\n-----END PGP SIGNATURE-----\n'",
    );
    world.sh(&format!("git config commit.gpgSign true; git config gpg.program {}", signer.display()));
    world.agent(&["change first.txt; implement"]);

    world.run("--sandbox 7").ready();

    assert_eq!(world.subjects("main..issue-7"), ["Change widget-7.txt", "Change first.txt"]);
    for commit in ["issue-7", "issue-7~"] {
        assert_has(&world.origin.git(&["cat-file", "commit", commit]).unwrap(), "made outside");
    }
}

#[test]
fn its_lfs_files_reach_the_clones_store() {
    let Some(world) = World::sandboxed().filter(|_| can_run("git", &["lfs", "version"])) else { return };
    world.push("main", &[(".gitattributes", "*.bin filter=lfs -text")]);
    world.sh("git lfs install --skip-repo");
    world.git_hook("pre-push", "true");
    world.agent(&["change model.bin weights; rm model.bin; git commit -qam Remove; implement"]);

    world.run("--sandbox 7").ready();

    assert_has(&world.file_on("issue-7~2", "model.bin").unwrap(), "oid sha256:");
    assert_eq!(world.sh("cat .git/lfs/objects/*/*/*"), "weights");
}

//! The config file, the flags that win over it, and `setup`.

use std::fs;
use std::io::{Read, Write};
use std::path::PathBuf;

use crate::support::*;

fn path(world: &World) -> PathBuf {
    world.machine.home.join(".thirdshift/config.toml")
}

#[test]
fn a_mistake_names_its_line_and_the_way_out() {
    let world = World::new();
    for (config, line, way_out) in [
        ("[merge]\nalwys = true", 2, "`merge.always`"),
        ("# mine\r\n\r\n[limit]\r\nrepairs = 1", 3, "`[limits]`"),
        ("\u{feff}[merge]\nparallel = 2", 2, "`spec.parallel`"),
        ("model = \"opus\"", 1, "`harness.claude.model`"),
        ("[harness.cladue]\nmodel = \"opus\"", 1, "`[harness.claude]`"),
        ("harness = \"codex\"", 1, "`[harness]`"),
        ("[harness]\ndefault = \"vim\"", 2, "claude, codex"),
        ("[merge]\nalways = \"yes\"", 2, "true or false"),
        ("[merge]\nprotect = [\"src/{a\"]", 2, "src/{a"),
        ("[limits]\nstall = 30", 2, "\"30m\""),
        ("[logs]\nkeep = \"3M\"", 2, "minutes or months"),
        ("[logs]\ndir = \"logs\"", 2, "~/"),
        ("[spec]\nparallel = 0", 2, "1 or more"),
        ("[limits]\ncost = nan", 2, "above zero"),
        ("[worktree]\ncopy = [\"../secrets\"]", 2, "inside the clone"),
        ("[notify]\nto = \"a@example.com\\nBcc: b@example.com\"", 2, "email address"),
        ("[repo.widgets.merge]\nalways = true", 1, "owner/name"),
        ("\n[repo.\"other/thing\".limits]\nrepair = 1", 3, "`limits.repairs`"),
        ("[merge]\n\nmethod = “squash”", 3, "straight quotes"),
    ] {
        world.config(config);
        world.run("7").refused(&format!("config.toml, line {line}:")).says(way_out);
    }
    assert!(world.calls().is_empty());
}

#[test]
fn a_password_in_the_smtp_url_is_refused_and_not_shown() {
    let world = World::new();
    world.config("notify.smtp = \"smtps://me:hunter2@mail.example.com\"");
    assert_lacks(&world.run("7").refused("THIRDSHIFT_SMTP_PASSWORD").stderr, "hunter2");
}

#[test]
fn a_repositorys_table_wins_over_the_general_one_and_a_flag_over_both() {
    let world = World::new();
    world.file(Issue::new(8));
    world.config(
        r#"
        [repo."ACME/Widgets"]
        merge.always = true
        harness.claude.model = "sonnet"
        worktree.verify = ""
        [repo."acme/gadgets".harness.claude]
        effort = "low"
        [harness]
        claude = { model = "haiku", effort = "high" }
        codex = { model = "gpt" }
        [worktree]
        verify = "false"
        "#,
    );

    world.run("7").merged();
    world.run("--no-merge --model opus 8").ready();

    let chosen = |n| ["--model", "--effort"].map(|option| world.session(n).option(option).unwrap().to_owned());
    assert_eq!([chosen(1), chosen(2)], [["sonnet", "high"], ["opus", "high"]]);
}

#[test]
fn status_finds_logs_that_one_repository_keeps_elsewhere() {
    let world = World::new();
    world.config("[repo.\"acme/widgets\".logs]\ndir = \"~/elsewhere\"");
    world.run("7").ready();
    assert!(world.logs().is_empty() && world.machine.home.join("elsewhere/acme/widgets").is_dir());
    assert_has(&world.command("status").in_dir("..").run().exits(0).stdout, "acme/widgets#7");
}

#[test]
fn setup_explains_every_key_keeps_what_is_there_and_can_be_repeated() {
    let world = World::new();
    world.config("# Mine.\nspec = { parallel = 2 }\n# Careful.\nlimits.ci = \"1h\" # slow\n\n[repo.\"a/b\".merge]\nalways = true\n");

    world.run("setup --defaults").exits(0);

    let written = fs::read_to_string(path(&world)).unwrap();
    for kept in
        ["# Mine.\n[spec]", "parallel = 2", "# Careful.\nci = \"1h\" # slow", "[repo.\"a/b\".merge]\nalways = true"]
    {
        assert_has(&written, kept);
    }
    assert_has(&written, "# How many Repairs a Run may have.\n# repairs = 5\n");
    world.run("setup --defaults").exits(0);
    assert_eq!(fs::read_to_string(path(&world)).unwrap(), written);
}

#[test]
fn every_line_that_setup_comments_out_works_when_uncommented() {
    let world = World::new();
    world.run("setup --defaults").exits(0);
    let commented = regex::Regex::new(r"(?m)^# (\w+ = )").unwrap();
    let written = fs::read_to_string(path(&world)).unwrap();
    assert!(commented.find_iter(&written).count() > 30);

    world.config(&commented.replace_all(&written, "$1"));

    world.run("status").exits(0);
}

#[test]
fn setup_leaves_the_last_tables_comments_with_it() {
    let world = World::new();
    world.config("[harness.claude]\nmodel = 'opus'\n# effort = 'max'\n");

    world.run("setup --defaults").exits(0);

    assert_has(&fs::read_to_string(path(&world)).unwrap(), "model = 'opus'\n# effort = 'max'\n");
}

#[test]
fn setup_needs_a_terminal_and_a_sound_file() {
    let world = World::new();
    world.run("setup").refused("--defaults");
    world.config("[merge]\nalwys = true");
    world.run("setup --defaults").refused("line 2");
    assert_eq!(fs::read_to_string(path(&world)).unwrap(), "[merge]\nalwys = true");
}

#[test]
fn setup_asks_on_a_terminal_until_each_answer_is_sound() {
    let world = World::new();
    world.config("[limits]\ncost = 9 # for now\n[harness.codex]\nmodel = \"old\"\n");
    let (mut keyboard, device) = terminal();
    let mut setup = world.program(&world.machine, world.stage.bin().join("thirdshift"));
    let mut child = setup.arg("setup").stdin(device.try_clone().unwrap()).stderr(device).spawn().unwrap();
    drop(setup);

    let sandbox = if cfg!(target_os = "linux") { "\n" } else { "" };
    write!(keyboard, "vim\ncodex\nnone\nlots\n$4.50\ny\n{sandbox}yes\nme\nme@example.com\nsmtp://localhost\n").unwrap();
    let mut screen = Vec::new();
    // Linux reports a terminal that nobody has open any more as an error.
    keyboard.read_to_end(&mut screen).ok();

    assert!(child.wait().unwrap().success());
    assert_has(&String::from_utf8_lossy(&screen), "expected an email address");
    let written = fs::read_to_string(path(&world)).unwrap();
    let set: Vec<_> = written.lines().filter(|line| line.starts_with(char::is_alphabetic)).collect();
    let expected = [
        "cost = 4.5 # for now",
        "model = \"\"",
        "default = \"codex\"",
        "always = true",
        "email = true",
        "to = \"me@example.com\"",
        "smtp = \"smtp://localhost\"",
    ];
    assert!(set.len() == expected.len() && expected.iter().all(|line| set.contains(line)), "{written}");
}

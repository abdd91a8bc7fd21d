//! `cargo run --example demo`: the real thirdshift on real git, with no account and no network.
//!
//! This executable is also the thirdshift, the `gh` and the `claude` that the demo runs.

use std::io;
use std::process::ExitCode;

#[path = "../fakes/mod.rs"]
mod fakes;
#[path = "../support/mod.rs"]
mod support;

use support::*;

/// The first session forgets the empty case, which CI notices.
const IMPLEMENT: &str = r##"
use_tool() { emit "{\"type\":\"assistant\",\"message\":{\"content\":[{\"type\":\"tool_use\",\"id\":\"t\",\"name\":\"$1\",\"input\":$2}]}}"; sleep 0.4; }
use_tool Skill '{"skill":"thirdshift:tdd"}'
use_tool Edit '{"file_path":"count.sh"}'
echo 'wc -l < stock.txt' > count.sh
touch broken
git add .
use_tool Bash '{"command":"git commit -m \"Count the widgets in stock\""}'
git commit -qm 'Count the widgets in stock'
use_tool Skill '{"skill":"thirdshift:code-review"}'
hand_back pr.md <<'END'
# Count the widgets in stock

`count.sh` prints how many widgets `stock.txt` lists.

## Unaddressed findings

None under Standards or Spec.
END
"##;

const REPAIR: &str = "
sleep 1
echo 'grep -c . stock.txt' > count.sh
git rm -q broken
git commit -qam 'Do not count blank lines as widgets'
";

const FAILURE: &str = "test ignores_blank_lines ... FAILED\nexpected 1 widget, counted 2";

fn main() -> ExitCode {
    play_a_part().unwrap_or_else(|| {
        demo();
        ExitCode::SUCCESS
    })
}

fn demo() {
    println!("This is the real thirdshift on real git, in a temporary folder.");
    println!("GitHub, its CI and the coding agent are stand-ins: nothing here uses an account or the network.\n");

    let world =
        World::with_ci([Job::new("lint").takes(800).never_red(), Job::new("test").takes(2000).logging(FAILURE, 3)]);
    world.grace(3000);
    world.set_env("THIRDSHIFT_POLL_MS", 250);
    world.set_env("TERM", std::env::var("TERM").unwrap_or_default());
    world.file(Issue::new(7).labelled("ready-for-agent"));
    world.agent(&[IMPLEMENT, REPAIR]);
    let issue = world.issue(7);
    println!("Issue #7, \"{}\": {}\n", issue.title, issue.body);

    println!("$ thirdshift {ISSUE}");
    let outcome = world.command(ISSUE).stderr(io::stderr()).run().exits(0).tidy();
    print!("{}", outcome.stdout);

    let pr = outcome.pr();
    println!("\nPull request #{}, \"{}\", is ready for review:\n", pr.number, pr.title);
    for line in pr.body.lines().filter(|line| !line.is_empty() && !line.starts_with("<!--")) {
        println!("    {line}");
    }
    println!("\nIts commits:\n");
    for commit in world.origin.lines(&["log", "--reverse", "--oneline", "main..issue-7"]) {
        println!("    {commit}");
    }
}

//! Keeps the reference pages in step with the program. `UPDATE_DOCS=1 cargo test --lib reference` rewrites them.

use std::path::Path;
use std::{env, fs};

use clap::CommandFactory;

use super::args::Cli;
use super::config::keys::{KEYS, Sample};

const MARK: &str = "<!-- The rest of this page is generated: UPDATE_DOCS=1 cargo test --lib reference -->\n\n";

/// What stands above the mark is written by hand.
#[track_caller]
fn assert_current(page: &str, generated: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(page);
    let found = fs::read_to_string(&path).unwrap_or_default();
    let expected = format!("{}{MARK}{}\n", found.split(MARK).next().unwrap_or_default(), generated.trim_end());
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, expected).unwrap();
    } else {
        assert!(found == expected, "docs/{page} is out of date; run `UPDATE_DOCS=1 cargo test --lib reference`");
    }
}

#[test]
fn the_commands_page_is_current() {
    let mut cli = Cli::command().term_width(100);
    cli.build();
    let section = |mut command: clap::Command| {
        let help = command.render_help().to_string();
        // The working commands share these, so they are listed once.
        let shared = regex::Regex::new(r"(?s)Run options:\n.*?\n\n").unwrap();
        let help =
            if command.has_subcommands() { help } else { shared.replace(&help, "Run options: as above\n\n").into() };
        format!("## {}\n\n```text\n{}\n```\n\n", command.get_name(), help.trim_end())
    };
    let commands = cli.get_subcommands().filter(|command| !["help", "version"].contains(&command.get_name()));
    assert_current("commands.md", &[&cli].into_iter().chain(commands).cloned().map(section).collect::<String>());
}

#[test]
fn the_config_page_is_current() {
    let rows = KEYS.iter().map(|key| {
        let value = match key.sample {
            Sample::Default(value) => format!("`{value}`"),
            Sample::Example(value) => format!("unset; for example `{value}`"),
        };
        format!("| `{}` | {value} | {} |\n", key.path, key.about.replace('*', "\\*"))
    });
    assert_current(
        "config.md",
        &format!("## Keys\n\n| Key | Default | Meaning |\n|---|---|---|\n{}", rows.collect::<String>()),
    );
}

#[test]
fn the_prompts_page_is_current() {
    assert_current("prompts.md", &crate::session::catalogue());
}

#[test]
fn every_documented_default_is_the_real_one() {
    let path = Path::new("config.toml");
    let settings = |config: &str| {
        let mut settings = super::config::Config::parse(config, path).unwrap().resolve(None, None).unwrap();
        settings.harness.permission_mode.get_or_insert("auto".into());
        format!("{settings:?}")
    };
    for key in KEYS {
        if let Sample::Default(value) = key.sample {
            assert_eq!(settings(&format!("{} = {value}", key.path.replace("<name>", "claude"))), settings(""));
        }
    }
}

//! `thirdshift schedule`: prints a scheduler's entry for a Pass in this clone. It installs nothing.

use std::env;
use std::path::{Path, PathBuf};

use askama::Template;
use clap::ValueEnum;

use super::config::{self, Config};
use super::here;
use crate::failure::{Context, Failure, Result};
use crate::git::Launch;
use crate::journal::{Pass, print};
use crate::settings::HarnessName;

/// Variables that say where tools keep their settings and logins. None of them holds a secret.
const CARRIED: &[&str] =
    &["LANG", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "GH_CONFIG_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME"];
const LONGEST_CRON_LINE: usize = 998;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Scheduler {
    Cron,
    Systemd,
    Launchd,
    Actions,
}

#[derive(Clone, Copy)]
enum When {
    EveryMinutes(u32),
    NightlyAt(u32),
}

struct Job {
    pass: &'static str,
    when: When,
    /// `thirdshift-pickup-acme-widgets`.
    name: String,
    program: String,
    directory: String,
    /// Where a scheduler without a log of its own puts stderr.
    log: String,
    environment: Vec<(&'static str, String)>,
}

#[derive(Template)]
#[template(path = "systemd.sh", escape = "none", config = "src/cli/schedule/askama.toml")]
struct Systemd<'a> {
    job: &'a Job,
}

#[derive(Template)]
#[template(path = "launchd.xml", config = "src/cli/schedule/askama.toml")]
struct Launchd<'a> {
    job: &'a Job,
}

#[derive(Template)]
#[template(path = "actions.yml", escape = "none", syntax = "yaml", config = "src/cli/schedule/askama.toml")]
struct Actions<'a> {
    job: &'a Job,
    harness: HarnessName,
}

pub fn run(scheduler: Scheduler, pass: Pass) -> Result<()> {
    let config = Config::load()?;
    let repo = here()?;
    let harness = config.settings(Some(&repo), None)?.harness.name;
    let name = format!("thirdshift-{}-{}-{}", pass.as_str(), repo.owner, repo.name).to_lowercase();
    let job = &Job {
        pass: pass.as_str(),
        when: match pass {
            Pass::Pickup => When::EveryMinutes(10),
            Pass::Architect => When::NightlyAt(1),
            Pass::Secure => When::NightlyAt(3),
        },
        program: one_line(&program()?)?,
        directory: one_line(Launch::find(&super::current_dir()?)?.git.dir())?,
        log: one_line(&config::home()?.join(format!("{name}.log")))?,
        environment: environment(),
        name,
    };
    let (entry, advice) = match scheduler {
        Scheduler::Cron => (Ok(cron(job)?), "Add this line with `crontab -e`.".into()),
        Scheduler::Systemd => (Systemd { job }.render(), "Paste this into a shell, or pipe it to `sh`.".into()),
        Scheduler::Launchd => {
            let file = format!("~/Library/LaunchAgents/{}.plist", job.name);
            (Launchd { job }.render(), format!("Save this as {file}, then run `launchctl bootstrap gui/$UID {file}`."))
        }
        Scheduler::Actions => {
            let advice =
                format!("Save this as .github/workflows/thirdshift-{}.yml, and set what its top names.", job.pass);
            (Actions { job, harness }.render(), advice)
        }
    };
    print::out(entry.map_err(|error| Failure::failed(format!("could not render the entry: {error}")))?);
    print::err(format!("\n{advice}"));
    if !matches!(scheduler, Scheduler::Actions) {
        print::err("`thirdshift doctor --cron` checks that the logins work without your shell's variables.");
    }
    Ok(())
}

/// All that an entry adds to a scheduler's bare environment.
pub fn environment() -> Vec<(&'static str, String)> {
    let mut folders: Vec<PathBuf> = Vec::new();
    for folder in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        if folder.is_absolute() && folder.is_dir() && one_line(&folder).is_ok() && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    let path = env::join_paths(folders).unwrap_or_default().to_string_lossy().into_owned();
    let carried = CARRIED.iter().filter_map(|name| Some((*name, one_line(env::var(name).ok()?.as_ref()).ok()?)));
    [("PATH", path)].into_iter().chain(carried).collect()
}

/// The link on PATH is preferred to the file behind it, as an upgrade may move that.
fn program() -> Result<PathBuf> {
    let this = env::current_exe().context("find thirdshift's own executable")?;
    let is_this = |found: &PathBuf| found.is_absolute() && found.canonicalize().ok() == this.canonicalize().ok();
    Ok(which::which("thirdshift").ok().filter(is_this).unwrap_or(this))
}

fn one_line(path: &Path) -> Result<String> {
    path.to_str().filter(|text| !text.contains(char::is_control)).map(String::from).ok_or_else(|| {
        Failure::refused(format!("no scheduler's entry can name {path:?}")).hint("move it to a plainer path")
    })
}

impl Job {
    fn cron_time(&self) -> String {
        match self.when {
            When::EveryMinutes(minutes) => format!("*/{minutes} * * * *"),
            When::NightlyAt(hour) => format!("7 {hour} * * *"),
        }
    }
}

fn cron(job: &Job) -> Result<String> {
    let quote = |text: &str| shlex::try_quote(text).unwrap_or_default().into_owned();
    let variables: String = job.environment.iter().map(|(name, value)| format!("{name}={} ", quote(value))).collect();
    let (directory, program, log) = (quote(&job.directory), quote(&job.program), quote(&job.log));
    let command = format!("cd {directory} && {variables}{program} {} >/dev/null 2>>{log}", job.pass);
    // cron would end the command at a bare %.
    let line = format!("{} {}", job.cron_time(), command.replace('%', "\\%"));
    if line.len() > LONGEST_CRON_LINE {
        return Err(Failure::refused("your PATH makes the line longer than cron allows")
            .hint("run this again with a PATH of only what git, gh, the Harness and your build need"));
    }
    Ok(line)
}

/// Text in which systemd expands nothing.
fn unit_text(text: &str) -> String {
    text.replace('%', "%%")
}

/// The same, for use between double quotes.
fn unit_quoted(text: &str) -> String {
    unit_text(&text.replace('\\', "\\\\").replace('"', "\\\""))
}

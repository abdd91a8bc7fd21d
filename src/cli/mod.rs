//! The command line: arguments and config in, text and an exit code out.

mod args;
mod config;
mod doctor;
mod ending;
mod logs;
mod lookup;
mod options;
#[cfg(test)]
mod reference;
mod report;
mod sandbox;
mod schedule;
mod setup;
mod status;
mod stop;
mod values;
mod work;
mod working;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use args::{Cli, Command};
use clap::CommandFactory;
use config::Config;
use work::Work;

use crate::failure::{Context, Result};
use crate::journal::print::{self, BAD, paint};
use crate::names::Repo;
use crate::settings::Settings;
use crate::{git, os, session, text};

const USAGE_ERROR: u8 = 2;

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    if let Some(code) = os::keeper::serve_if_asked() {
        return code;
    }
    let args: Vec<_> = env::args_os().collect();
    match args::parse(&args) {
        Ok(command) => dispatch(command, &args).unwrap_or_else(|failure| ending::fail(failure, false)),
        Err(error) if error.use_stderr() => misused(&error, &args),
        Err(help) => {
            show(&help.render().ansi().to_string());
            ExitCode::SUCCESS
        }
    }
}

fn dispatch(command: Command, args: &[OsString]) -> Result<ExitCode> {
    let words = args.iter().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    match command {
        Command::Run { issue, options } => return Ok(working::run(Work::Issue(issue), &options, words)),
        Command::Merge(_) => unreachable!("parsing turns it into a Run"),
        Command::Pickup(options) => return Ok(working::run(Work::Pickup, &options, words)),
        Command::Architect { focus, plan_only, options } => {
            return Ok(working::run(Work::Architect { focus, plan_only }, &options, words));
        }
        Command::Secure { fix, no_fix, mut options } => {
            (options.fix, options.no_fix) = (fix, no_fix);
            return Ok(working::run(Work::Secure, &options, words));
        }
        Command::Sandbox { command } => return sandbox::run(&command, &local_settings()?),
        Command::Doctor(args) => return doctor::run(&args),
        Command::Status(args) => status::run(&args)?,
        Command::Logs { issue, follow } => logs::run(&issue, follow)?,
        Command::Stop { issue } => stop::run(&issue)?,
        Command::Report(args) => report::run(&args)?,
        Command::Setup { defaults } => setup::run(defaults)?,
        Command::Schedule { scheduler, pass } => schedule::run(scheduler, pass)?,
        Command::Prompts => show(&session::catalogue()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "thirdshift", &mut script);
            show(&String::from_utf8_lossy(&script));
        }
        Command::Version => show(&Cli::command().render_version()),
    }
    Ok(ExitCode::SUCCESS)
}

fn show(text: &str) {
    print::out(text.trim_end());
}

/// The help comes first, so that the mistake is what stays on the screen.
fn misused(error: &clap::Error, args: &[OsString]) -> ExitCode {
    let message = text::plain(&error.to_string());
    let is_pointer = |part: &&str| part.starts_with("Usage:") || part.starts_with("For more information");
    let parts: Vec<_> = message.trim_start_matches("error:").split("\n\n").filter(|part| !is_pointer(part)).collect();
    print::err(format!("{}\n{} {}", args::help_for(args), paint(BAD, "error:"), parts.join("\n").trim()));
    ExitCode::from(USAGE_ERROR)
}

/// The repository of the clone that thirdshift was started in.
fn here() -> Result<Repo> {
    git::origin(&current_dir()?)
}

fn current_dir() -> Result<PathBuf> {
    env::current_dir().context("find the current directory")
}

/// The settings of this clone's repository, or outside a clone the general ones.
fn local_settings() -> Result<Settings> {
    Config::load()?.settings(here().ok().as_ref(), None)
}

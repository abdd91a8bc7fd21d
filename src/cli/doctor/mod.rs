//! `thirdshift doctor`: says, without a model call, what would work here and what to do about the rest.

mod machine;
mod repository;

use std::env;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;

use super::config::{self, Config};
use super::{here, schedule};
use crate::failure::{Context, Result};
use crate::journal::Journal;
use crate::journal::print::{self, BAD, BOLD, DIM, GOOD, NOTE, WARY, paint};
use crate::os::process::Process;
use crate::run::Shift;
use crate::settings::{HarnessName, Settings};
use crate::{os, text};

/// Someone is watching, so an outage is reported rather than ridden out.
const OUTAGE: Duration = Duration::from_secs(3);

#[derive(Args, Debug)]
pub struct DoctorArgs {
    /// Check with only the environment that an entry from `schedule` has
    #[arg(long)]
    cron: bool,
    /// Send a test notification every way that is set up
    #[arg(long)]
    test_message: bool,
    /// Check this agent CLI instead of the config's
    #[arg(long, value_name = "name", ignore_case = true)]
    harness: Option<HarnessName>,
}

/// What a failed check stands in the way of.
#[derive(Clone, Copy, PartialEq)]
enum Blocks {
    Everything,
    Merging,
    Secure,
    Nothing,
}

struct Check {
    name: &'static str,
    blocks: Blocks,
    /// What was found, or what is wrong and its remedy.
    found: Result<String>,
}

impl Check {
    fn new(name: &'static str, blocks: Blocks, found: Result<String>) -> Self {
        Self { name, blocks, found }
    }

    fn show(&self) {
        let (mark, said, hint) = match &self.found {
            Ok(found) => (paint(GOOD, "ok  "), found, None),
            Err(wrong) if self.blocks == Blocks::Everything => (paint(BAD, "FAIL"), &wrong.cause, wrong.hint.as_ref()),
            Err(wrong) => (paint(WARY, "warn"), &wrong.cause, wrong.hint.as_ref()),
        };
        let fix = hint.map(|hint| format!("\n{:16}{} {}", "", paint(NOTE, "fix:"), text::line(hint, 600)));
        print::out(format!("{mark}  {:<10}{}{}", self.name, text::line(said, 600), fix.unwrap_or_default()));
    }
}

pub fn run(args: &DoctorArgs) -> Result<ExitCode> {
    if args.cron {
        return as_a_scheduler_would(args);
    }
    let repo = here();
    let settings = Config::load().and_then(|config| config.settings(repo.as_ref().ok(), args.harness));
    let mut checks = vec![Check::new("config", Blocks::Everything, settings.clone().and_then(|_| config_found()))];
    let mut settings = settings.or_else(|_| Config::parse("", &config::path()?)?.settings(None, args.harness))?;
    settings.limits.outage = settings.limits.outage.min(OUTAGE);
    let shift = repo.and_then(|repo| Shift::new(&settings, &Journal::unkept(&settings, &repo), &repo));

    let (of_machine, of_repository) =
        os::both(|| machine::checks(&settings, args.test_message), || repository::checks(&shift));
    checks.extend(of_machine.into_iter().chain(of_repository));
    checks.iter().for_each(Check::show);
    let name = shift.map_or_else(|_| "No repository".into(), |shift| shift.hub.repo.to_string());
    Ok(conclude(&checks, &name, &settings, args))
}

fn config_found() -> Result<String> {
    let path = config::path()?;
    Ok(if path.exists() { path.display().to_string() } else { "none, so the defaults hold".into() })
}

fn conclude(checks: &[Check], repo: &str, settings: &Settings, args: &DoctorArgs) -> ExitCode {
    let failed = || checks.iter().filter(|check| check.found.is_err());
    let in_the_way = |of: Blocks| -> Vec<_> {
        failed().filter(|check| [Blocks::Everything, of].contains(&check.blocks)).map(|check| check.name).collect()
    };
    print::out("");
    let always = if settings.merge.always { Blocks::Merging } else { Blocks::Everything };
    let commands = [
        ("a Run", always),
        ("a Merge run", Blocks::Merging),
        ("pickup", always),
        ("architect", always),
        ("secure", Blocks::Secure),
    ];
    for (command, needs) in commands {
        let verdict = match in_the_way(needs) {
            names if names.is_empty() => paint(GOOD, "would work"),
            _ if needs == Blocks::Merging && in_the_way(Blocks::Everything).is_empty() => {
                paint(WARY, "would end with the merge held")
            }
            names => format!("{} {}", paint(BAD, "would not work"), paint(DIM, format!("({})", text::list(names)))),
        };
        print::out(format!("{command:<16}{verdict}"));
    }
    let (works, merges) = (in_the_way(Blocks::Everything).is_empty(), in_the_way(Blocks::Merging).is_empty());
    let sentence = match (works, merges) {
        (true, true) => format!("{repo} can be worked on, and self-merged, from this machine."),
        (true, false) => format!("{repo} can be worked on from this machine, but not self-merged."),
        (false, _) => "Nothing can be worked on from here until the lines marked FAIL are fixed.".into(),
    };
    print::out(format!("\n{}", paint(BOLD, sentence)));
    let unsent = args.test_message && failed().any(|check| machine::NOTIFYING.contains(&check.name));
    ExitCode::from(u8::from(!works || unsent))
}

/// Runs `doctor` again with nothing of this shell's environment but what an entry carries.
fn as_a_scheduler_would(args: &DoctorArgs) -> Result<ExitCode> {
    let carried = schedule::environment();
    let names = text::list(carried.iter().map(|(name, _)| name));
    print::out(paint(DIM, format!("With only HOME and what a scheduler's entry carries: {names}\n")));
    let program = env::current_exe().context("find thirdshift's own executable")?;
    let given = ["HOME", "LOGNAME"];
    let inherited = env::vars_os().map(|(name, _)| name).filter(|name| !given.iter().any(|given| name == given));
    let doctor = inherited.fold(Process::new(program), Process::without_env).env("SHELL", "/bin/sh");
    let doctor = carried.into_iter().fold(doctor, |doctor, (name, value)| doctor.env(name, value));
    let doctor = doctor.arg("doctor").args(args.test_message.then_some("--test-message"));
    let doctor = doctor.args(args.harness.map(|name| format!("--harness={}", name.as_str())));
    os::interrupt::listen()?;
    let output = doctor.deadline(Duration::from_secs(600)).attached().interruptible().output()?;
    Ok(ExitCode::from(u8::from(!output.ok())))
}

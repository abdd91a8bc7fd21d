//! The commands and their arguments. Help, completions and `docs/commands.md` all come from here.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use super::doctor::DoctorArgs;
use super::options::Options;
use super::report::ReportArgs;
use super::schedule::Scheduler;
use super::status::StatusArgs;
use super::values;
use crate::journal::Pass;
use crate::names::IssueRef;

const USAGE: &str = "thirdshift [options] <issue>
       thirdshift <command> [options]";

const EXAMPLES: &str = "\
Each switch that the config can turn on has a --no- form, such as --no-merge.

Examples:
  thirdshift 7                    Take issue 7 to a ready pull request
  thirdshift merge 7              The same, then merge it
  thirdshift --dry-run 7          Check everything and print the plan
  thirdshift pickup --max-cost 5  Take the next issue labelled ready-for-agent
  thirdshift doctor               See whether this clone and machine are ready";

/// Takes a GitHub issue to a green pull request with a coding agent, unattended
#[derive(Debug, Parser)]
#[command(name = "thirdshift", bin_name = "thirdshift", version, override_usage = USAGE, after_help = EXAMPLES)]
#[command(max_term_width = 100, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: RunArgs,
}

#[derive(Args, Debug)]
pub struct RunArgs {
    /// An Issue URL, 7, #7 or owner/repo#7; one with sub-issues is run as a Spec
    #[arg(value_name = "issue", value_parser = issue_or_slip)]
    issue: Option<IssueRef>,
    #[command(flatten)]
    options: Options,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    #[command(skip)]
    Run { issue: IssueRef, options: Options },

    /// Take an issue to a green pull request, then merge it
    #[command(
        override_usage = "thirdshift merge [options] <issue>",
        after_help = "\
Examples:
  thirdshift merge https://github.com/acme/widgets/issues/7
  thirdshift merge --base-fix 7   Mend the Base branch first if its CI is red"
    )]
    Merge(RunArgs),

    /// Continue unfinished work, or take the next Ready issue
    #[command(after_help = "\
Examples:
  thirdshift pickup --dry-run     Say which issue it would take
  thirdshift pickup --merge       Take it all the way to the Base branch")]
    Pickup(Options),

    /// Look for the change that would most simplify the code, and build it
    #[command(after_help = "\
Examples:
  thirdshift architect --plan-only
  thirdshift architect \"the billing module\"")]
    Architect {
        /// A part of the code, or a concern, to look at
        #[arg(value_name = "focus", value_parser = focus)]
        focus: Option<String>,
        /// File the plan for triage instead of building it
        #[arg(long)]
        plan_only: bool,
        #[command(flatten)]
        options: Options,
    },

    /// Audit the Base branch for security flaws, and record them privately
    #[command(after_help = "\
Examples:
  thirdshift secure
  thirdshift secure --fix --max-cost 20")]
    Secure {
        /// Also fix the severest flaw that was reproduced
        #[arg(long, overrides_with = "no_fix")]
        fix: bool,
        #[arg(long, hide = true)]
        no_fix: bool,
        #[command(flatten)]
        options: Options,
    },

    /// Show what needs you, what awaits review and what is running
    #[command(after_help = "\
Examples:
  thirdshift status
  thirdshift status --json | jq '.needs_you[].next'")]
    Status(StatusArgs),

    /// Show an issue's sessions as readable text
    #[command(after_help = "\
Examples:
  thirdshift logs 7 | less
  thirdshift logs --follow acme/widgets#7")]
    Logs {
        /// An Issue URL, 7, #7 or owner/repo#7
        #[arg(value_name = "issue")]
        issue: IssueRef,
        /// Go on, across sessions and Tickets, until the command ends
        #[arg(long, short)]
        follow: bool,
    },

    /// Interrupt the command that has an issue, and wait until it has saved its work
    #[command(after_help = "\
Examples:
  thirdshift stop 7
  thirdshift stop acme/widgets#7  From outside the clone")]
    Stop {
        /// An Issue URL, 7, #7 or owner/repo#7
        #[arg(value_name = "issue")]
        issue: IssueRef,
    },

    /// Write the shift report as one HTML file, and print its path
    #[command(after_help = "\
Examples:
  xdg-open \"$(thirdshift report)\"
  thirdshift report --since 7d --output week.html")]
    Report(ReportArgs),

    /// Check, without a model call, what would work in this clone on this machine
    #[command(after_help = "\
Examples:
  thirdshift doctor
  thirdshift doctor --cron --test-message")]
    Doctor(DoctorArgs),

    /// Ask a few questions and write the config file, with every key explained
    Setup {
        /// Ask nothing, and change no value
        #[arg(long)]
        defaults: bool,
    },

    /// Print a scheduler's entry that runs a Pass in this clone
    #[command(after_help = "\
Examples:
  (crontab -l; thirdshift schedule cron) | crontab -
  thirdshift schedule systemd architect | sh
  thirdshift schedule actions > .github/workflows/thirdshift-pickup.yml")]
    Schedule {
        #[arg(value_name = "scheduler", ignore_case = true)]
        scheduler: Scheduler,
        #[arg(value_name = "pass", default_value = "pickup", ignore_case = true)]
        pass: Pass,
    },

    /// Print every prompt and skill that an agent can be given
    Prompts,

    /// Run a command with no network, no home and a scratch copy of the checkout
    #[command(after_help = "\
Examples:
  thirdshift sandbox -- cargo test --offline
  thirdshift sandbox -- sh reproduce.sh")]
    Sandbox {
        /// The program and its arguments
        #[arg(value_name = "command", required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },

    /// Print a completion script for a shell
    #[command(after_help = "\
Examples:
  thirdshift completions bash > ~/.local/share/bash-completion/completions/thirdshift
  thirdshift completions fish > ~/.config/fish/completions/thirdshift.fish")]
    Completions {
        #[arg(value_name = "shell")]
        shell: clap_complete::Shell,
    },

    /// Print the version
    Version,
}

/// A word that is no issue may be a slip for a command.
fn issue_or_slip(text: &str) -> Result<IssueRef, String> {
    text.parse().map_err(|expected| {
        let cli = Cli::command();
        match values::nearest(text, cli.get_subcommands().map(clap::Command::get_name)) {
            Some((name, likeness)) if likeness > 0.6 => format!("did you mean `thirdshift {name}`?"),
            _ => expected,
        }
    })
}

fn focus(text: &str) -> Result<String, &'static str> {
    match text {
        "merge" => Err("a Pass takes `--merge`"),
        _ if text.parse::<IssueRef>().is_ok() => Err("a Pass takes no issue"),
        _ => Ok(text.into()),
    }
}

/// The command that the arguments, the program's name first, ask for.
pub fn parse(args: &[OsString]) -> Result<Command, clap::Error> {
    // After a word that is neither a command nor an issue, clap would blame the next one.
    let first_slip = |error: clap::Error| {
        let mut earlier = (2..args.len()).filter_map(|end| Cli::command().try_get_matches_from(&args[..end]).err());
        let slip = earlier.find(|it| it.kind() == ErrorKind::ValueValidation);
        slip.filter(|_| error.kind() == ErrorKind::UnknownArgument).unwrap_or(error)
    };
    let matches = Cli::command().try_get_matches_from(args).map_err(first_slip)?;
    let Cli { command, run } = Cli::from_arg_matches(&matches)?;
    let (Some(command), Some((name, inner))) = (command, matches.subcommand()) else {
        return run.into_command(&matches);
    };
    if run.issue.is_some() {
        return Err(misplaced(name));
    }
    if args[1] != name {
        return parse(&command_first(args, name));
    }
    match command {
        Command::Merge(run) if run.options.no_merge => Err(usage("`merge` and `--no-merge` contradict each other")),
        Command::Merge(mut run) => {
            run.options.merge = true;
            run.into_command(inner)
        }
        command => Ok(command),
    }
}

/// Options may come before the command's name as well as after it.
fn command_first(args: &[OsString], name: &str) -> Vec<OsString> {
    let is_the_name = |i: &usize| args[*i] == name && Cli::command().try_get_matches_from(&args[..*i]).is_ok();
    let mut args = args.to_vec();
    let at = (1..args.len()).find(is_the_name).unwrap_or(args.len() - 1);
    args[1..=at].rotate_right(1);
    args
}

impl RunArgs {
    fn into_command(self, matches: &ArgMatches) -> Result<Command, clap::Error> {
        let issue = self.issue.ok_or_else(|| usage("name an issue, such as `thirdshift 7`"))?;
        if matches.get_flag("merge") && matches.index_of("merge") > matches.index_of("issue") {
            return Err(misplaced("--merge"));
        }
        Ok(Command::Run { issue, options: self.options })
    }
}

fn misplaced(word: &str) -> clap::Error {
    match word {
        "merge" | "--merge" | "logs" | "stop" => {
            usage(&format!("`{word}` goes before the issue: thirdshift {word} <issue>"))
        }
        _ => usage(&format!("`{word}` takes no issue")),
    }
}

fn usage(problem: &str) -> clap::Error {
    clap::Error::raw(ErrorKind::InvalidValue, problem)
}

/// The help of the command that the arguments name, or else the program's.
pub fn help_for(args: &[OsString]) -> String {
    let mut cli = Cli::command();
    cli.build();
    let named = args.get(1).and_then(|word| cli.find_subcommand(word)).cloned();
    named.unwrap_or(cli).render_help().ansi().to_string()
}

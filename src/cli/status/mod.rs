//! `thirdshift status`: what needs a person, what awaits review and what is running.

mod remote;

use std::env;
use std::path::Path;
use std::time::Duration;

use anstyle::Style;
use chrono::Utc;
use clap::Args;
use remote::{Held, Remote};
use serde::Serialize;
use serde_json::json;

use super::config::Config;
use super::{here, values};
use crate::failure::{Failure, Result};
use crate::journal::overview::{self, Item, roughly};
use crate::journal::print::{self, BAD, BOLD, DIM, GOOD, NOTE, WARY, paint};
use crate::journal::record::between;
use crate::journal::{Spend, State, VERSION, store};
use crate::names::Repo;
use crate::os::interrupt;
use crate::text;

const WIDTH: usize = 80;
const INDENT: &str = "    ";
/// How many items of a section are shown without `--all`.
const SHOWN: usize = 8;

#[derive(Args, Debug)]
pub struct StatusArgs {
    /// How far back to look
    #[arg(long, value_name = "time", default_value = "7d", value_parser = values::duration)]
    since: Duration,
    /// List every item, not only the newest of each kind
    #[arg(long)]
    all: bool,
    /// Inside a clone, do not ask GitHub about other machines and closed issues
    #[arg(long)]
    offline: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &StatusArgs) -> Result<()> {
    let config = Config::load()?;
    let records = store::since(&config.log_dirs()?, Utc::now() - args.since);
    let mut items = overview::items(&records);
    if !args.json {
        show(&Board::of(&items), args);
    }
    let clone = (!args.offline).then(here).and_then(Result::ok);
    let asked = clone.map(|repo| Ok((remote::ask(&repo, config.settings(Some(&repo), None)?, &mut items)?, repo)));
    let remote = asked.transpose().unwrap_or_else(|failure: Failure| {
        let why = if interrupt::check().is_ok() { text::line(&failure.cause, 200) } else { "no answer in time".into() };
        print::err(paint(DIM, format!("note: GitHub could not say what other machines hold ({why})")));
        None
    });
    if args.json {
        let elsewhere = remote.map(|(remote, _)| remote.elsewhere);
        print::out(json!(Board { elsewhere, ..Board::of(&items) }));
    } else if let Some((remote, repo)) = remote {
        show_remote(&remote, &repo);
    }
    Ok(())
}

/// `docs/status.md` describes each field.
#[derive(Serialize)]
struct Board<'a> {
    version: u32,
    needs_you: Vec<&'a Item<'a>>,
    awaits_review: Vec<&'a Item<'a>>,
    running: Vec<&'a Item<'a>>,
    elsewhere: Option<Vec<Held>>,
    merged: usize,
    #[serde(flatten)]
    spend: Spend,
}

impl<'a> Board<'a> {
    fn of(items: &'a [Item<'a>]) -> Self {
        Self {
            version: VERSION,
            needs_you: overview::newest_first(items, Item::needs_a_person),
            awaits_review: overview::newest_first(items, Item::awaits_review),
            running: items.iter().filter(|item| item.state == State::Running).collect(),
            elsewhere: None,
            merged: items.iter().filter(|item| item.shipped()).count(),
            spend: overview::total_spend(items),
        }
    }
}

fn show(board: &Board<'_>, args: &StatusArgs) {
    let limit = if args.all { usize::MAX } else { SHOWN };
    section("Needs you", BAD, &board.needs_you, limit);
    section("Awaits review", GOOD, &board.awaits_review, limit);
    section("Running", NOTE, &board.running, usize::MAX);
    if board.needs_you.is_empty() && board.awaits_review.is_empty() && board.running.is_empty() {
        print::out("Nothing needs you, awaits review or is running on this machine.");
    }
    let cost = board.spend.cost.map(|cost| format!(", ${cost:.2}")).unwrap_or_default();
    let (period, sessions) = (roughly(args.since), text::count(board.spend.sessions, "session"));
    print::out(paint(DIM, format!("In the last {period}: {} merged, {sessions}{cost}.", board.merged)));
}

fn show_remote(remote: &Remote, repo: &Repo) {
    if !remote.elsewhere.is_empty() {
        print::out(paint(NOTE, format!("\nOn other machines ({})", remote.elsewhere.len())));
    }
    for Held { issue, pass, holder } in &remote.elsewhere {
        let what = issue.map_or_else(|| format!(" {}", pass.as_deref().unwrap_or_default()), |issue| issue.to_string());
        print::out(format!("  {}", text::line(&format!("{repo}{what} is held by {holder}"), WIDTH - 2)));
    }
    if !remote.settled.is_empty() {
        let settled = text::list(&remote.settled);
        print::out(format!("\n{}\n  {repo}{settled}", paint(GOOD, "Closed or merged since, and now off the list")));
    }
}

fn section(heading: &str, style: Style, items: &[&Item<'_>], limit: usize) {
    if items.is_empty() {
        return;
    }
    let mut lines = vec![paint(style, format!("{heading} ({})", items.len()))];
    for item in items.iter().take(limit) {
        lines.push(headline(item));
        lines.extend(details(item).into_iter().map(|line| format!("{INDENT}{line}")));
    }
    if items.len() > limit {
        lines.push(paint(DIM, format!("  and {} older; --all lists them", items.len() - limit)));
    }
    print::out(lines.join("\n") + "\n");
}

fn headline(item: &Item<'_>) -> String {
    let (when, style) = match item.state {
        State::Running => (format!("for {}", roughly(between(item.started, Utc::now()))), DIM),
        state => {
            let style = if matches!(state, State::Failed | State::Died | State::Refused) { BAD } else { WARY };
            let when = format!("{} {} ago", state.as_str(), roughly(between(item.since, Utc::now())));
            (when, if item.awaits_review() { DIM } else { style })
        }
    };
    let ticket = item.spec.map(|spec| format!("(Ticket of {spec}) ")).unwrap_or_default();
    let title = format!("{} {ticket}{}", paint(BOLD, item.name()), text::line(&item.title, 200));
    let title = console::pad_str(&title, WIDTH - 4 - when.len(), console::Alignment::Left, Some("…"));
    format!("  {title}  {}", paint(style, when))
}

/// URLs and commands are never cut or folded, so that they can be copied.
fn details(item: &Item<'_>) -> Vec<String> {
    let fold = |prose: &str| {
        let options = textwrap::Options::new(WIDTH - INDENT.len()).word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(&text::line(prose, 300), options.break_words(false))
            .into_iter()
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let mut lines = Vec::new();
    match (item.state, item.step) {
        (State::Running, Some(step)) => {
            lines.extend(fold(&format!("{step} ({})", roughly(between(item.since, Utc::now())))));
        }
        _ => lines.extend(item.why().iter().flat_map(|why| fold(why))),
    }
    lines.extend(item.hint.iter().flat_map(|hint| fold(&format!("hint: {hint}"))));
    lines.extend(item.url.map(|url| text::line(url, 500)));
    lines.extend(item.worktree.map(|path| format!("unpushed work is in {}", shell_path(path))));
    if let Some(next) = &item.next {
        let elsewhere = env::current_dir().ok().as_ref() != Some(item.directory);
        let cd = elsewhere.then(|| format!("cd {}", shell_path(item.directory)));
        let commands: Vec<_> = cd.into_iter().chain([text::line(next, 2000)]).collect();
        let fits = INDENT.len() + 2 + commands.join(" && ").len() <= WIDTH;
        let commands = if fits { vec![commands.join(" && ")] } else { commands };
        lines.extend(commands.iter().map(|command| format!("{} {}", paint(DIM, "$"), paint(NOTE, command))));
    }
    lines
}

/// A path as a person would type it.
fn shell_path(path: &Path) -> String {
    let in_home = dirs::home_dir().and_then(|home| path.strip_prefix(home).ok());
    let rest = text::plain(&in_home.unwrap_or(path).to_string_lossy()).replace('\n', " ");
    format!("{}{}", if in_home.is_some() { "~/" } else { "" }, shlex::try_quote(&rest).unwrap_or_default())
}

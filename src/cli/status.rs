//! `thirdshift status`: what needs a person, what awaits review and what is running.

use std::env;
use std::path::Path;
use std::time::Duration;

use anstyle::Style;
use chrono::Utc;
use clap::Args;
use serde_json::json;

use super::config::Config;
use super::values;
use crate::failure::Result;
use crate::journal::overview::{self, Item, roughly};
use crate::journal::print::{self, BAD, BOLD, DIM, GOOD, NOTE, WARY, paint};
use crate::journal::record::between;
use crate::journal::{State, VERSION, store};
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
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &StatusArgs) -> Result<()> {
    let config = Config::load()?;
    let records = store::since(&config.log_dirs()?, Utc::now() - args.since);
    let items = overview::items(&records);
    let newest_first =
        |wanted: fn(&Item<'_>) -> bool| items.iter().rev().filter(|item| wanted(item)).collect::<Vec<_>>();
    let needs_you = newest_first(|item| item.needs_a_person());
    let awaits_review = newest_first(|item| item.awaits_review());
    let running: Vec<_> = items.iter().filter(|item| item.state == State::Running).collect();
    let (merged, spend) = (items.iter().filter(|item| item.shipped()).count(), overview::total_spend(&items));
    if args.json {
        print::out(json!({
            "version": VERSION,
            "needs_you": needs_you,
            "awaits_review": awaits_review,
            "running": running,
            "merged": merged,
            "cost": spend.cost,
        }));
        return Ok(());
    }

    let limit = if args.all { usize::MAX } else { SHOWN };
    section("Needs you", BAD, &needs_you, limit);
    section("Awaits review", GOOD, &awaits_review, limit);
    section("Running", NOTE, &running, usize::MAX);
    if needs_you.is_empty() && awaits_review.is_empty() && running.is_empty() {
        print::out("Nothing needs you, awaits review or is running on this machine.");
    }
    let cost = spend.cost.map(|cost| format!(", ${cost:.2}")).unwrap_or_default();
    let sessions = text::count(spend.sessions, "session");
    print::out(paint(DIM, format!("In the last {}: {merged} merged, {sessions}{cost}.", roughly(args.since))));
    Ok(())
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

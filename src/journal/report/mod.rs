//! The shift report: one HTML page with no script and no outside resource. The template escapes all text.

mod timeline;

use std::collections::BTreeMap;
use std::time::Duration;

use askama::Template;
use chrono::Local;
use timeline::{Row, Stretch, Use};

use super::overview::{self, Item, roughly};
use super::record::Record;
use super::{RepairCause, Spend, State, Time};
use crate::failure::{Failure, Result};
use crate::{os, text};

#[derive(Template)]
#[template(path = "page.html", config = "src/journal/report/askama.toml")]
struct Page<'a> {
    period: String,
    host: String,
    needs_you: Vec<&'a Item<'a>>,
    awaits_review: Vec<&'a Item<'a>>,
    merged: usize,
    running: usize,
    spend: Spend,
    stretches: Vec<Stretch<'a>>,
    charts: [Chart; 3],
}

struct Chart {
    title: &'static str,
    /// What to say instead when there are no bars.
    none: &'static str,
    bars: Vec<Bar>,
}

struct Bar {
    label: String,
    class: &'static str,
    amount: f64,
    shown: String,
}

impl Chart {
    fn new(title: &'static str, none: &'static str, bars: impl IntoIterator<Item = Bar>) -> Self {
        let mut bars: Vec<_> = bars.into_iter().filter(|bar| bar.amount > 0.0).collect();
        bars.sort_by(|a, b| b.amount.total_cmp(&a.amount));
        Self { title, none, bars }
    }

    fn width(&self, bar: &Bar) -> String {
        format!("width:{:.1}%", 100.0 * bar.amount / self.bars[0].amount)
    }
}

pub fn page(records: &[Record], from: Time, now: Time) -> Result<String> {
    let items = overview::items(records);
    let worked = |item: &&Item<'_>| item.record.began_work();
    let rows: Vec<_> = items.iter().filter(worked).map(|item| Row::new(item, now)).collect();
    let page = Page {
        period: period(from, now),
        host: os::host(),
        needs_you: overview::newest_first(&items, Item::needs_a_person),
        awaits_review: overview::newest_first(&items, Item::awaits_review),
        merged: items.iter().filter(|item| item.shipped()).count(),
        running: items.iter().filter(|item| item.state == State::Running && item.spec.is_none()).count(),
        spend: overview::total_spend(&items),
        charts: [time_chart(&rows), repair_chart(&items), cost_chart(&items)],
        stretches: Stretch::split(rows),
    };
    page.render().map_err(|error| Failure::failed(format!("could not render the report: {error}")))
}

fn time_chart(rows: &[Row<'_>]) -> Chart {
    let bars = Use::COUNTED.map(|used| {
        let time: Duration = rows.iter().map(|row| row.time_in(used)).sum();
        Bar { label: used.label().into(), class: used.class(), amount: time.as_secs_f64(), shown: roughly(time) }
    });
    Chart::new("Where the time went", "No time was spent.", bars)
}

fn repair_chart(items: &[Item<'_>]) -> Chart {
    let mut counts = BTreeMap::new();
    for cause in items.iter().filter_map(|item| item.lane).flat_map(|lane| &lane.repairs) {
        *counts.entry(cause).or_insert(0u32) += 1;
    }
    let bars = counts.into_iter().map(|(cause, count)| {
        let label = match cause {
            RepairCause::Conflict => "Conflict",
            RepairCause::Ci => "CI red",
            RepairCause::Verify => "Verify failed",
            RepairCause::PushHook => "Push hook",
            RepairCause::Review => "Review",
            RepairCause::Reproduction => "Flaw still open",
        };
        Bar { label: label.into(), class: "plain", amount: count.into(), shown: count.to_string() }
    });
    Chart::new("Repairs by cause", "Nothing needed a Repair.", bars)
}

fn cost_chart(items: &[Item<'_>]) -> Chart {
    let mut costs = BTreeMap::new();
    for item in items {
        costs.entry(item.repository.folder()).or_insert((item.repository, 0.0)).1 += item.spend.cost.unwrap_or(0.0);
    }
    let bars = costs.into_values().map(|(repo, cost)| Bar {
        label: repo.to_string(),
        class: "plain",
        amount: cost,
        shown: format!("${cost:.2}"),
    });
    Chart::new("Cost by repository", "No session reported a cost.", bars)
}

/// `Fri 1 Jan 18:00 to Sat 2 Jan 07:30`, in local time.
fn period(from: Time, to: Time) -> String {
    let (from, to) = (from.with_timezone(&Local), to.with_timezone(&Local));
    let end = if from.date_naive() == to.date_naive() { "%H:%M" } else { "%a %-d %b %H:%M" };
    format!("{} to {}", from.format("%a %-d %b %H:%M"), to.format(end))
}

/// Dollars, or tokens from a Harness that reports no cost.
fn price(spend: &Spend) -> Option<String> {
    let tokens = || (spend.tokens > 0).then(|| format!("{}k tokens", spend.tokens.div_ceil(1000)));
    spend.cost.map(|cost| format!("${cost:.2}")).or_else(tokens)
}

fn tone(item: &Item<'_>) -> &'static str {
    match item.state {
        State::Merged => "merged",
        State::Ready | State::Filed => "good",
        State::Failed | State::Died | State::Refused => "bad",
        State::Held | State::CutShort | State::Stopped | State::Skipped => "wary",
        State::Running => "live",
        _ => "quiet",
    }
}

fn word(item: &Item<'_>) -> &'static str {
    if item.state == State::Merged && item.spec.is_some() { "landed" } else { item.state.as_str() }
}

/// The pull request, or failing that the issue. Only GitHub is ever linked to.
fn link(item: &Item<'_>) -> String {
    let issue = || item.issue.map_or_else(|| item.repository.url(), |issue| item.repository.issue_url(issue));
    item.url.filter(|url| url.starts_with("https://github.com/")).map_or_else(issue, String::from)
}

fn link_text(item: &Item<'_>) -> String {
    match link(item).rsplit('/').collect::<Vec<_>>()[..] {
        [number, "pull", _, _, _, _, _] => format!("Pull request #{number}"),
        [number, "issues", _, _, _, _, _] => format!("Issue #{number}"),
        _ => "Repository".into(),
    }
}

/// What a row says under its title. A Spec's figures take in its Tickets'.
fn facts(row: &Row<'_>) -> String {
    let item = row.item;
    let (mut spend, mut repairs) = (Spend::default(), 0);
    for lane in item.lane.into_iter().chain(item.tickets()) {
        spend += lane.spend;
        repairs += lane.repairs.len();
    }
    let facts = [
        Some(item.issue.filter(|_| item.spec.is_some()).map_or_else(|| item.name(), |ticket| ticket.to_string())),
        Some(row.length()),
        (repairs > 0).then(|| text::count(repairs, "Repair")),
        price(&spend),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// The same as a row's bar, for those who cannot see it.
fn breakdown(row: &Row<'_>) -> String {
    let times = Use::COUNTED.into_iter().map(|used| (used, row.time_in(used))).filter(|(_, time)| !time.is_zero());
    text::list(times.map(|(used, time)| format!("{} {}", used.label(), roughly(time))))
}

fn prose(outside: &str) -> String {
    text::line(outside, 600)
}

fn command(item: &Item<'_>, next: &str) -> String {
    let directory = item.directory.to_string_lossy();
    text::plain(&format!("cd {} && {next}", shlex::try_quote(&directory).unwrap_or_default()))
}

//! Many commands' records, turned into one item for each piece of work. `status` and the report both show these.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Serialize;

use super::record::{Lane, Record};
use super::{Conclusion, Pass, Spend, State, Time};
use crate::names::{Number, Repo};

/// A Run, a Ticket's Run, a Spec run, or a Pass's own work. `docs/status.md` describes each field.
#[derive(Clone, Debug, Serialize)]
pub struct Item<'a> {
    pub repository: &'a Repo,
    pub issue: Option<Number>,
    pub spec: Option<Number>,
    pub pass: Option<Pass>,
    pub title: String,
    pub state: State,
    /// What it is doing, or was when it died.
    pub step: Option<&'a str>,
    /// When that step began, or when it ended.
    pub since: Time,
    pub started: Time,
    pub url: Option<&'a str>,
    pub reason: Option<&'a str>,
    pub hint: Option<&'a str>,
    pub worktree: Option<&'a PathBuf>,
    pub next: Option<String>,
    pub directory: &'a PathBuf,
    pub logs: &'a PathBuf,
    #[serde(flatten)]
    pub spend: Spend,
    /// A later command has taken the same work up, or GitHub says that it is over.
    #[serde(skip)]
    pub superseded: bool,
    #[serde(skip)]
    pub record: &'a Record,
    #[serde(skip)]
    pub lane: Option<&'a Lane>,
}

/// What a later command can take up again.
#[derive(PartialEq, Eq, Hash)]
enum Subject {
    Issue(Number),
    Pass(Pass),
    /// What a Pass paid a session for. A later one that only skips has not taken that up.
    Review(Pass),
}

/// The items of records that are oldest first, in the same order, with Tickets after their Spec.
pub fn items(records: &[Record]) -> Vec<Item<'_>> {
    let mut newest = HashMap::new();
    for record in records {
        let issues = record.lanes.iter().filter(|lane| lane.run.is_some()).filter_map(|lane| lane.issue);
        let pass = record.header.launch.pass;
        let review = pass.filter(|_| record.state() != State::Skipped).map(Subject::Review);
        for subject in issues.map(Subject::Issue).chain(pass.map(Subject::Pass)).chain(review) {
            newest.insert((record.header.repository.folder(), subject), &record.folder);
        }
    }
    let mut items: Vec<_> = records.iter().flat_map(items_of).collect();
    for item in items.iter_mut().filter(|item| item.state != State::Running) {
        let own = item.pass.filter(|_| item.issue.is_none() && item.state != State::Filed);
        let own = own.map(if item.spend.sessions > 0 { Subject::Review } else { Subject::Pass });
        let mut subjects = [item.issue, item.spec].into_iter().flatten().map(Subject::Issue).chain(own);
        item.superseded |= subjects
            .any(|subject| newest.get(&(item.repository.folder(), subject)).is_some_and(|newest| *newest != item.logs));
    }
    items
}

fn items_of(record: &Record) -> Vec<Item<'_>> {
    let mut runs: Vec<_> = record.lanes.iter().filter_map(|lane| Item::of_run(record, lane)).collect();
    let own_lane = record.lane(None);
    let shows_itself = record.header.launch.pass.is_some() || record.state() == State::Running;
    match runs.first() {
        None if shows_itself => runs.push(Item::of_command(record)),
        Some(first) if own_lane.is_some_and(|lane| lane.spend.sessions > 0) => {
            let whole = Item::of_command(record);
            let (issue, step, url, reason, hint, worktree, next) = Default::default();
            let since = first.started;
            runs.insert(0, Item { state: State::Done, since, issue, step, url, reason, hint, worktree, next, ..whole });
        }
        _ => {}
    }
    runs
}

impl<'a> Item<'a> {
    fn of_command(record: &'a Record) -> Self {
        let (summary, launch, state) = (record.summary.as_ref(), &record.header.launch, record.state());
        let steps = record.lanes.iter().filter_map(|lane| lane.steps.last());
        let step = steps.max_by_key(|step| step.at).filter(|_| summary.is_none());
        let lane = record.lane(None);
        Self {
            repository: &record.header.repository,
            issue: launch.issue.or(summary.filter(|_| state == State::Filed).and_then(|summary| summary.issue)),
            spec: None,
            pass: launch.pass,
            title: launch.pass.map_or_else(String::new, |pass| pass.as_str().into()),
            state,
            step: step.map(|step| step.text.as_str()).or(summary.is_none().then_some("pre-flight")),
            since: step.filter(|_| record.alive).map_or(record.last_event, |step| step.at),
            started: record.started,
            url: summary.and_then(|summary| summary.url.as_deref()),
            reason: summary.and_then(|summary| summary.reason.as_deref()),
            hint: summary.and_then(|summary| summary.hint.as_deref()),
            worktree: summary.and_then(|summary| summary.worktree.as_ref()),
            next: (!state.is_success() && state != State::Running).then(|| record.command()),
            directory: &record.header.directory,
            logs: &record.folder,
            spend: lane.map(|lane| lane.spend).unwrap_or_default(),
            superseded: record.lanes.iter().any(|lane| lane.settled) && state == State::Filed,
            record,
            lane,
        }
    }

    fn of_run(record: &'a Record, lane: &'a Lane) -> Option<Self> {
        let run = lane.run.as_ref()?;
        let mut item = Self::of_command(record);
        if record.issue() != lane.issue {
            (item.url, item.worktree) = (None, None);
        }
        let step = lane.steps.last().filter(|_| lane.ended.is_none() && record.summary.is_none());
        item.step = step.map(|step| step.text.as_str());
        item.since = step.filter(|_| record.alive).map_or(record.last_event, |step| step.at);
        if let Some((at, conclusion)) = &lane.ended {
            (item.state, item.since) = (conclusion.into(), *at);
            (item.reason, item.hint) = match conclusion {
                Conclusion::Failed { cause, hint, .. } => (Some(cause.as_str()), hint.as_deref()),
                Conclusion::Ready | Conclusion::Merged => (None, None),
            };
        }
        let unfinished = !item.state.is_success() && item.state != State::Running;
        Some(Self {
            issue: lane.issue,
            spec: run.spec,
            title: run.title.clone(),
            started: run.started,
            url: item.url.or(lane.pull_request.as_deref()),
            next: unfinished.then(|| record.command_to_go_on(run.spec.or(lane.issue))),
            spend: lane.spend,
            superseded: lane.settled,
            lane: Some(lane),
            ..item
        })
    }

    /// `acme/widgets#7`, or for a Pass's own work `acme/widgets`.
    pub fn name(&self) -> String {
        format!("{}{}", self.repository, self.issue.map(|issue| issue.to_string()).unwrap_or_default())
    }

    pub fn pull_request(&self) -> Option<Number> {
        Number::parse(self.url?.rsplit_once("/pull/")?.1)
    }

    /// For a Spec, the Runs of its Tickets in the same command.
    pub fn tickets(&self) -> impl Iterator<Item = &'a Lane> {
        let is_ticket =
            |lane: &&Lane| lane.run.as_ref().is_some_and(|run| run.spec.is_some() && run.spec == self.issue);
        self.record.lanes.iter().filter(is_ticket)
    }

    /// The reason, or for a command that had no chance to give one, what is known.
    pub fn why(&self) -> Option<String> {
        match (self.state, self.step) {
            (State::Died, Some(step)) => Some(format!("thirdshift was killed, or the machine went down, at: {step}")),
            (State::Died, None) => Some("thirdshift was killed, or the machine went down".into()),
            _ => self.reason.map(String::from),
        }
    }

    pub fn needs_a_person(&self) -> bool {
        !self.superseded
            && match self.state {
                State::Failed | State::Held | State::Refused => true,
                // What befell the whole command is told once, by the Spec.
                State::Died | State::Stopped | State::CutShort => self.spec.is_none(),
                State::Skipped => self.record.summary.as_ref().is_some_and(|summary| summary.holds_back),
                // A Security run that recorded findings.
                State::Done => self.hint.is_some(),
                _ => false,
            }
    }

    pub fn awaits_review(&self) -> bool {
        !self.superseded && matches!(self.state, State::Ready | State::Filed)
    }

    /// It reached the Base branch. A Ticket only reaches its Spec's branch.
    pub fn shipped(&self) -> bool {
        self.state == State::Merged && self.spec.is_none()
    }
}

/// The wanted items of the newest command first, each Spec still before its Tickets.
pub fn newest_first<'a>(items: &'a [Item<'a>], wanted: fn(&Item<'a>) -> bool) -> Vec<&'a Item<'a>> {
    items.chunk_by(|a, b| a.logs == b.logs).rev().flatten().filter(|item| wanted(item)).collect()
}

pub fn total_spend(items: &[Item<'_>]) -> Spend {
    let mut total = Spend::default();
    items.iter().for_each(|item| total += item.spend);
    total
}

/// `45s`, `12m`, `3h 20m`, `2d 4h`: a time as exact as a glance needs.
pub fn roughly(time: std::time::Duration) -> String {
    let seconds = time.as_secs();
    let pair = |large, large_unit, small, small_unit| match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit} {small}{small_unit}"),
    };
    match (seconds / 86_400, seconds / 3600, seconds / 60) {
        (0, 0, 0) => format!("{seconds}s"),
        (0, 0, minutes) => format!("{minutes}m"),
        (0, hours, minutes) => pair(hours, 'h', minutes % 60, 'm'),
        (days, hours, _) => pair(days, 'd', hours % 24, 'h'),
    }
}

//! A command's events, folded into what is known of it. The writer and every reader share this fold.

use std::path::PathBuf;
use std::time::Duration;

use super::event::{Entry, Header};
use super::{Conclusion, Event, Phase, RepairCause, Spend, State, Summary, Time};
use crate::names::{Branch, Number};

#[derive(Clone, Debug)]
pub struct Record {
    pub folder: PathBuf,
    pub header: Header,
    pub started: Time,
    pub last_event: Time,
    /// Its Journal was locked when it was read.
    pub alive: bool,
    pub summary: Option<Summary>,
    /// One for each issue that it looked at, and one for its steps outside any issue.
    pub lanes: Vec<Lane>,
    /// In the order of their start.
    pub sessions: Vec<Session>,
}

#[derive(Clone, Debug, Default)]
pub struct Lane {
    pub issue: Option<Number>,
    pub run: Option<Run>,
    /// Each lasts until the next.
    pub steps: Vec<Step>,
    pub spend: Spend,
    pub repairs: Vec<RepairCause>,
    pub pull_request: Option<String>,
    pub ended: Option<(Time, Conclusion)>,
    pub settled: bool,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub started: Time,
    pub title: String,
    pub base: Branch,
    pub merge: bool,
    pub confined: bool,
    pub spec: Option<Number>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub at: Time,
    pub phase: Phase,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    pub issue: Option<Number>,
    pub started: Time,
    pub label: String,
    pub harness: String,
    pub log: PathBuf,
}

impl Record {
    pub(super) fn new(folder: PathBuf, header: Header, started: Time) -> Self {
        let (lanes, sessions) = Default::default();
        Self { folder, header, started, last_event: started, alive: true, summary: None, lanes, sessions }
    }

    pub(super) fn add(&mut self, Entry { at, about, event }: Entry) {
        if event != Event::Settled {
            self.last_event = at;
        }
        match event {
            Event::Settled => self.lane_mut(about).settled = true,
            Event::CommandStarted(_) | Event::Warning { .. } | Event::Pushed { .. } => {}
            Event::CommandEnded(summary) => self.summary = Some(*summary),
            Event::RunStarted { title, base, merge, spec, confined, .. } => {
                let lane = self.lane_mut(about);
                (lane.run, lane.ended) = (Some(Run { started: at, title, base, merge, confined, spec }), None);
            }
            Event::Step { phase, text } => self.lane_mut(about).steps.push(Step { at, phase, text }),
            Event::SessionStarted { label, harness, log } => {
                let text = format!("{label} session with {harness}");
                self.lane_mut(about).steps.push(Step { at, phase: Phase::Agent, text });
                self.sessions.push(Session { issue: about, started: at, label, harness, log: self.folder.join(log) });
            }
            Event::SessionEnded { spend } => {
                let lane = self.lane_mut(about);
                lane.spend += spend;
                lane.steps.push(Step { at, phase: Phase::Own, text: "taking up the session's work".into() });
            }
            Event::Repair { cause } => self.lane_mut(about).repairs.push(cause),
            Event::PullRequest { url } => self.lane_mut(about).pull_request = Some(url),
            Event::RunEnded { conclusion } => self.lane_mut(about).ended = Some((at, conclusion)),
        }
    }

    fn lane_mut(&mut self, issue: Option<Number>) -> &mut Lane {
        let index = self.lanes.iter().position(|lane| lane.issue == issue).unwrap_or_else(|| {
            self.lanes.push(Lane { issue, ..Lane::default() });
            self.lanes.len() - 1
        });
        &mut self.lanes[index]
    }

    pub fn lane(&self, issue: Option<Number>) -> Option<&Lane> {
        self.lanes.iter().find(|lane| lane.issue == issue)
    }

    pub fn run(&self, issue: Number) -> Option<&Run> {
        self.lane(Some(issue))?.run.as_ref()
    }

    pub fn state(&self) -> State {
        let unended = if self.alive { State::Running } else { State::Died };
        self.summary.as_ref().map_or(unended, |summary| summary.result)
    }

    /// It got past pre-flight: it began a Run or a session.
    pub fn began_work(&self) -> bool {
        !self.sessions.is_empty() || self.lanes.iter().any(|lane| lane.run.is_some())
    }

    /// The issue that the command is about: the one it was given, or the one that a Pass took.
    pub fn issue(&self) -> Option<Number> {
        let taken = || self.lanes.iter().find(|lane| lane.run.is_some())?.issue;
        self.header.launch.issue.or_else(|| self.summary.as_ref()?.issue).or_else(taken)
    }

    pub fn spend(&self) -> Spend {
        let mut total = Spend::default();
        self.lanes.iter().for_each(|lane| total += lane.spend);
        total
    }

    /// The command as it was typed.
    pub fn command(&self) -> String {
        command_line(&self.header.launch.words)
    }

    /// The command that goes on with the issue.
    pub fn command_to_go_on(&self, issue: Option<Number>) -> String {
        let launch = &self.header.launch;
        let taken = issue.filter(|_| launch.pass.is_some());
        let Some((issue, run)) = taken.and_then(|issue| Some((issue, self.run(issue)?))) else {
            return self.command();
        };
        let mut words = launch.options.clone();
        if run.merge {
            words.retain(|word| word != "--no-merge");
            words.insert(0, "merge".into());
        }
        // A Pass confines an untrusted issue by itself; a person who goes on with it has to ask.
        if run.confined {
            words.retain(|word| !word.ends_with("-sandbox"));
            words.push("--sandbox".into());
        }
        words.extend(["--base".into(), run.base.to_string(), issue.0.to_string()]);
        command_line(&words)
    }
}

fn command_line(words: &[String]) -> String {
    let quoted = words.iter().map(|word| shlex::try_quote(word.trim()).unwrap_or_default());
    quoted.fold("thirdshift".into(), |line, word| line + " " + &word)
}

/// The time from one moment to another, or zero if the clock went back.
pub fn between(from: Time, to: Time) -> Duration {
    (to - from).to_std().unwrap_or_default()
}

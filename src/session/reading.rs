//! What a launch's events add up to.

use std::collections::BTreeMap;

use super::harness::{Amount, Event, Trouble};
use super::skills;
use super::usage::Window;
use crate::journal::Spend;

const TASKS_KEPT: usize = 100;

/// What a Resume needs to know of the launches before it.
#[derive(Clone, Debug, Default)]
pub struct Thread {
    pub id: Option<String>,
    /// The last totals that the Harness reported.
    cost: f64,
    tokens: f64,
}

#[derive(Debug, Default)]
pub struct Reading {
    pub thread: Thread,
    /// The permission mode that was asked for.
    mode: String,
    /// The Harness got as far as a turn.
    pub began: bool,
    /// How the last turn ended. `None` while one is under way.
    pub result: Option<Result<(), String>>,
    pub trouble: Option<Trouble>,
    pub hopeless: bool,
    /// The subscription's use, until someone takes it.
    pub quota: Option<Vec<Window>>,
    /// Background work by id.
    running: BTreeMap<String, String>,
    /// Background work killed since the last result, which the agent therefore never heard of.
    killed: Vec<String>,
    cost: f64,
    tokens: f64,
}

impl Reading {
    pub fn new(thread: Thread, mode: &str) -> Self {
        Self { thread, mode: mode.into(), ..Self::default() }
    }

    pub fn add(&mut self, event: Event) {
        match event {
            Event::Session(id) => self.thread.id = Some(id),
            Event::Cost(amount) => self.cost += increase(amount, &mut self.thread.cost),
            Event::Tokens(amount) => self.tokens += increase(amount, &mut self.thread.tokens),
            Event::Quota(windows) if !windows.is_empty() => self.quota = Some(windows),
            // Whatever it prints while it is being ended, the cause stands.
            _ if self.hopeless => {}
            Event::Working | Event::Tool { .. } | Event::Skill(_) => {
                (self.began, self.result, self.trouble) = (true, None, None);
            }
            Event::Equipped { mode: Some(mode), .. } if mode != self.mode => self.add(Event::Hopeless(Trouble::Mode)),
            Event::Equipped { commands: Some(commands), .. } if !skills::are_among(&commands) => {
                self.add(Event::Hopeless(Trouble::Skills));
            }
            Event::TaskStarted { id, what } if self.running.len() < TASKS_KEPT => drop(self.running.insert(id, what)),
            Event::TaskEnded { id, killed } => {
                let task = self.running.remove(&id);
                self.killed.extend(task.filter(|_| killed && self.killed.len() < TASKS_KEPT));
            }
            Event::Trouble(trouble) => self.note(trouble),
            Event::Hopeless(trouble) => (self.trouble, self.hopeless) = (Some(trouble), true),
            Event::Finished(result) => {
                self.killed.clear();
                self.result = Some(result);
            }
            Event::Equipped { .. } | Event::Said(_) | Event::TaskStarted { .. } | Event::Quota(_) => {}
        }
    }

    /// One failure is reported several times over, and the most exact report stands.
    fn note(&mut self, trouble: Trouble) {
        match (self.trouble, trouble) {
            (Some(_), Trouble::Transient) | (Some(Trouble::Limit { .. }), Trouble::Limit { resets: None }) => {}
            _ => self.trouble = Some(trouble),
        }
    }

    /// It has given its result, and waits for nothing.
    pub fn is_over(&self) -> bool {
        self.result.is_some() && self.running.is_empty()
    }

    /// The background work whose end the agent did not see.
    pub fn abandoned(&self) -> Vec<String> {
        self.killed.iter().chain(self.running.values()).cloned().collect()
    }

    pub fn spend(&self) -> Spend {
        Spend { sessions: 1, cost: (self.cost > 0.0).then_some(self.cost), tokens: self.tokens as u64 }
    }
}

/// How much an amount adds to what was counted. Zero means unknown, and a total that fell has started again.
fn increase(amount: Amount, last_total: &mut f64) -> f64 {
    match amount {
        Amount::More(more) => more.max(0.0),
        Amount::Total(total) if total > 0.0 => {
            let last = std::mem::replace(last_total, total);
            if total >= last { total - last } else { total }
        }
        Amount::Total(_) => 0.0,
    }
}

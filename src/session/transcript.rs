//! A Session log as a person would read it.

use super::credentials::Censor;
use super::harness::{self, Adapter, Event};
use super::lines::Lines;
use crate::settings::HarnessName;
use crate::text;

const WIDTH: usize = 400;

/// Plain text, without secrets.
pub enum Passage {
    Said(String),
    Called { name: String, detail: String },
    Ended(Result<(), String>),
}

pub struct Transcript {
    adapter: &'static Adapter,
    lines: Lines,
    censor: Censor,
    last_call: Option<String>,
}

impl Transcript {
    pub fn new(harness: HarnessName) -> Self {
        Self { adapter: harness::adapter(harness), lines: Lines::default(), censor: Censor::new(), last_call: None }
    }

    /// Takes the next piece of the log, which may end in mid-line.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Passage> {
        let mut events = Vec::new();
        self.lines.feed(bytes, |line| events.extend((self.adapter.events)(&line)));
        events.into_iter().filter_map(|event| self.passage(event)).collect()
    }

    fn passage(&mut self, event: Event) -> Option<Passage> {
        let line = |text: &str| text::line(&self.censor.clean(text), WIDTH);
        Some(match event {
            Event::Said(text) if !text.trim().is_empty() => Passage::Said(self.censor.clean(&text)),
            Event::Skill(name) => Passage::Called { name: "skill".into(), detail: line(&name) },
            Event::Tool { id, name, detail } if id.is_none() || id != self.last_call => {
                self.last_call = id;
                Passage::Called { name: line(&name), detail: line(&detail) }
            }
            Event::Finished(result) => Passage::Ended(result.map_err(|reason| line(&reason))),
            _ => return None,
        })
    }
}

//! A Session log as text for people.

use super::harness::{self, Adapter, Event};
use super::lines::Lines;
use crate::settings::HarnessName;
use crate::text;

pub struct Transcript {
    adapter: &'static Adapter,
    lines: Lines,
}

impl Transcript {
    pub fn new(harness: HarnessName) -> Self {
        Self { adapter: harness::adapter(harness), lines: Lines::default() }
    }

    /// The text for the next piece of the log, which may end in the middle of a line.
    pub fn read(&mut self, piece: &[u8]) -> String {
        let mut told = String::new();
        self.lines.feed(piece, |line| {
            let events = (self.adapter.events)(&line);
            told.extend(events.into_iter().filter_map(tell).map(|text| text::plain(&text) + "\n"));
        });
        told
    }
}

fn tell(event: Event) -> Option<String> {
    match event {
        Event::Said(text) if !text.trim().is_empty() => Some(text.trim().into()),
        Event::Skill(name) => Some(format!("> skill {name}")),
        Event::Tool { name, detail, .. } => Some(format!("> {name} {}", text::line(&detail, 300))),
        Event::Finished(Err(reason)) => Some(format!("! {reason}")),
        _ => None,
    }
}

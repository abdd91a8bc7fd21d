//! Where each item's time went, laid out on an axis that a stretch of work shares.

use std::time::Duration;

use chrono::{DurationRound, Local, TimeDelta, Timelike};

use crate::journal::overview::{Item, roughly};
use crate::journal::record::between;
use crate::journal::{Phase, State, Time};

/// Work that starts after this long a pause, or this long into a stretch, opens a new one.
const PAUSE: TimeDelta = TimeDelta::hours(5);
const LONGEST: TimeDelta = TimeDelta::hours(16);
const MOST_TICKS: i32 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Agent,
    Ci,
    Waiting,
    Own,
    /// A Spec's time while its Tickets run, which their own rows account for.
    Tickets,
}

impl Use {
    pub const COUNTED: [Self; 4] = [Self::Agent, Self::Ci, Self::Waiting, Self::Own];

    pub fn class(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Ci => "ci",
            Self::Waiting => "waiting",
            Self::Own => "own",
            Self::Tickets => "tickets",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Agent => "Agent",
            Self::Ci => "CI",
            Self::Waiting => "Waiting",
            Self::Own => "thirdshift",
            Self::Tickets => "Tickets",
        }
    }
}

pub struct Span<'a> {
    pub from: Time,
    pub to: Time,
    pub used: Use,
    /// The step that it began with.
    pub text: &'a str,
}

impl Span<'_> {
    pub fn caption(&self) -> String {
        let at = self.from.with_timezone(&Local).format("%H:%M");
        format!("{at}, {}: {}", roughly(between(self.from, self.to)), crate::text::line(self.text, 200))
    }
}

pub struct Row<'a> {
    pub item: &'a Item<'a>,
    pub ended: Time,
    pub spans: Vec<Span<'a>>,
}

impl<'a> Row<'a> {
    pub fn new(item: &'a Item<'a>, now: Time) -> Self {
        let ended = if item.state == State::Running { now } else { item.since }.max(item.started);
        let steps = item.lane.map_or(&[][..], |lane| &lane.steps);
        let tickets = item
            .tickets()
            .filter_map(|lane| Some((lane.run.as_ref()?.started, lane.ended.as_ref().map_or(ended, |(at, _)| *at))));
        let tickets = tickets.reduce(|(from, to), (started, ended)| (from.min(started), to.max(ended)));
        let starts = [(item.started, Phase::Own, "getting ready")].into_iter();
        let starts = starts.chain(steps.iter().map(|step| (step.at, step.phase, step.text.as_str())));
        let mut spans: Vec<Span<'_>> = Vec::new();
        for ((from, phase, text), to) in starts.zip(steps.iter().map(|step| step.at).chain([ended])) {
            let (from, to) = (from.clamp(item.started, ended), to.clamp(item.started, ended));
            let used = match phase {
                Phase::Agent => Use::Agent,
                Phase::Ci => Use::Ci,
                _ if tickets.is_some_and(|(first, last)| from < last && to > first) => Use::Tickets,
                Phase::Waiting => Use::Waiting,
                Phase::Own => Use::Own,
            };
            match spans.last_mut() {
                Some(last) if last.used == used => last.to = to,
                _ if from < to => spans.push(Span { from, to, used, text }),
                _ => {}
            }
        }
        Self { item, ended, spans }
    }

    pub fn time_in(&self, used: Use) -> Duration {
        self.spans.iter().filter(|span| span.used == used).map(|span| between(span.from, span.to)).sum()
    }

    pub fn length(&self) -> String {
        roughly(between(self.item.started, self.ended))
    }
}

/// Work without a long pause, such as one night, with an axis of its own.
pub struct Stretch<'a> {
    pub rows: Vec<Row<'a>>,
    from: Time,
    to: Time,
}

impl<'a> Stretch<'a> {
    /// The rows, which are oldest first, in stretches that are newest first. One command's rows stay together.
    pub fn split(rows: impl IntoIterator<Item = Row<'a>>) -> Vec<Self> {
        let mut stretches: Vec<Self> = Vec::new();
        for row in rows {
            let begun = row.item.record.started;
            match stretches.last_mut().filter(|stretch| begun - stretch.to < PAUSE && begun - stretch.from < LONGEST) {
                Some(stretch) => {
                    (stretch.from, stretch.to) = (stretch.from.min(row.item.started), stretch.to.max(row.ended));
                    stretch.rows.push(row);
                }
                None => stretches.push(Self { from: row.item.started, to: row.ended, rows: vec![row] }),
            }
        }
        stretches.reverse();
        stretches
    }

    pub fn title(&self) -> String {
        super::period(self.from, self.to)
    }

    /// How far along the axis a moment is, in percent.
    pub fn place(&self, at: Time) -> f64 {
        100.0 * between(self.from, at).as_secs_f64() / between(self.from, self.to).as_secs_f64().max(0.001)
    }

    pub fn position(&self, span: &Span<'_>) -> String {
        format!("left:{:.2}%;width:{:.2}%", self.place(span.from), self.place(span.to) - self.place(span.from))
    }

    /// Round local times along the axis, each with its place.
    pub fn ticks(&self) -> Vec<(String, String)> {
        let steps = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440].map(TimeDelta::minutes);
        let length = self.to - self.from;
        let step = steps.into_iter().find(|step| *step * MOST_TICKS >= length).unwrap_or(length / MOST_TICKS);
        let start = self.from.with_timezone(&Local);
        let ticks = std::iter::successors(start.duration_trunc(step).ok(), |tick| Some(*tick + step));
        ticks
            .take_while(|tick| *tick < self.to)
            .filter(|tick| (3.0..=97.0).contains(&self.place(tick.to_utc())))
            .map(|tick| {
                let form = if step >= TimeDelta::hours(12) && tick.hour() == 0 { "%a" } else { "%H:%M" };
                (format!("left:{:.2}%", self.place(tick.to_utc())), tick.format(form).to_string())
            })
            .collect()
    }
}

//! What this machine last saw of a Harness's subscription, so that Passes can skip without a session.

use std::path::PathBuf;

use chrono::Local;
use serde::{Deserialize, Serialize};

use crate::journal::Time;
use crate::os::files;
use crate::settings::Settings;

/// One of a subscription's allowances, such as five hours or a week.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub percent: f64,
    pub resets: Time,
}

/// The two notes are separate files, so that sessions replace them without a lock.
/// Losing one costs a single refused session, so neither is worth failing for.
pub struct Usage {
    harness: &'static str,
    ceiling: f64,
    windows: PathBuf,
    limit: PathBuf,
}

impl Usage {
    pub fn new(settings: &Settings) -> Self {
        let harness = settings.harness.name.as_str();
        let file = |note| settings.home.join(format!("usage/{harness}-{note}.json"));
        Self { harness, ceiling: settings.limits.usage, windows: file("windows"), limit: file("limit") }
    }

    pub fn note_windows(&self, windows: &[Window]) {
        let _ = files::write_json(&self.windows, &windows);
    }

    pub fn note_limit(&self, until: Time) {
        let _ = files::write_json(&self.limit, &until);
    }

    pub fn hold(&self, now: Time) -> Option<String> {
        let Self { harness, ceiling, .. } = self;
        if let Some(until) = files::read_json::<Time>(&self.limit).ok().flatten().filter(|until| *until > now) {
            return Some(format!("{harness} is at its usage limit until {}", clock(until)));
        }
        let windows: Vec<Window> = files::read_json(&self.windows).ok()??;
        let past = windows.iter().filter(|window| window.percent.min(100.0) > *ceiling && window.resets > now);
        let until = clock(past.map(|window| window.resets).max()?);
        Some(format!("{harness} has used more than {ceiling}% of its subscription (limits.usage), until {until}"))
    }
}

/// `Sat 2 Jan 18:40`.
pub fn clock(time: Time) -> String {
    time.with_timezone(&Local).format("%a %-d %b %H:%M").to_string()
}

//! Riding out outages and rate limits, for GitHub's API and git's remote alike.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use crate::failure::{Failure, Result};
use crate::journal::Journal;
use crate::os::interrupt;
use crate::settings::Settings;
use crate::text;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// Someone who interrupted a command is waiting for its cleanup.
const AFTER_INTERRUPT: Duration = Duration::from_secs(10);

/// How one try of a remote call went.
pub enum Try<T> {
    Done(T),
    /// No answer, for this reason. A write may or may not have been carried out.
    Down(String),
    /// A rate limit, which lifts after this long.
    Limited(Duration),
}

pub struct Patience {
    outage: Duration,
    first_pause: Duration,
    journal: Journal,
    /// One call has waited out the whole limit, so the remaining ones get a single try.
    exhausted: AtomicBool,
    /// Every thread keeps quiet until a rate limit has lifted.
    quiet_until: Mutex<SystemTime>,
}

impl Patience {
    pub fn new(settings: &Settings, journal: &Journal) -> Self {
        Self {
            outage: settings.limits.outage,
            first_pause: settings.pace.poll.unwrap_or(FIRST_PAUSE),
            journal: journal.clone(),
            exhausted: AtomicBool::new(false),
            quiet_until: Mutex::new(SystemTime::UNIX_EPOCH),
        }
    }

    /// How long one try may go without a sign of life. GitHub itself gives a request ten seconds.
    pub fn answer_time(&self) -> Duration {
        (self.outage / 2).clamp(Duration::from_secs(10), Duration::from_secs(45))
    }

    /// Tries until there is an answer. `attempt` is told whether it was tried before.
    pub fn persist<T>(&self, mut attempt: impl FnMut(bool) -> Result<Try<T>>) -> Result<T> {
        let interrupted = interrupt::from_now();
        let (mut down_since, mut pause, mut again) = (None, self.first_pause, false);
        loop {
            match attempt(std::mem::replace(&mut again, true))? {
                Try::Done(answer) => return Ok(answer),
                Try::Limited(wait) => {
                    self.journal.warn(format!("GitHub's rate limit is reached; waiting {}", text::duration(wait)));
                    let mut until = self.quiet_until.lock().unwrap();
                    *until = (*until).max(SystemTime::now() + wait);
                    drop(until);
                    self.respect_rate_limit()?;
                    down_since = None;
                }
                Try::Down(reason) => {
                    let limit = if interrupt::check().is_ok() { self.outage } else { self.outage.min(AFTER_INTERRUPT) };
                    let left = limit.saturating_sub(down_since.get_or_insert_with(Instant::now).elapsed());
                    if left.is_zero() || self.exhausted.load(Relaxed) {
                        self.exhausted.store(true, Relaxed);
                        return Err(Failure::circumstance(format!("GitHub cannot be reached: {reason}"))
                            .hint("check the network and https://www.githubstatus.com"));
                    }
                    if pause == self.first_pause {
                        self.journal.say(format!("{reason}; trying again for up to {}", text::duration(limit)));
                    }
                    interrupt::sleep_unless(pause.min(left), &interrupted)?;
                    pause = (pause * 2).min(self.first_pause * 60).min(self.outage / 10).max(self.first_pause * 2);
                }
            }
        }
    }

    /// Returns once no rate limit is known to be in force.
    pub fn respect_rate_limit(&self) -> Result<()> {
        let until = *self.quiet_until.lock().unwrap();
        match until.duration_since(SystemTime::now()) {
            Ok(wait) if wait > AFTER_INTERRUPT => interrupt::sleep(wait),
            Ok(wait) => interrupt::sleep_unless(wait, interrupt::from_now()),
            Err(_) => Ok(()),
        }
    }
}

//! SIGINT, SIGTERM and SIGHUP, turned into a failure that work notices at its next step.

use std::fs::File;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::process::Process;
use crate::failure::{Context, Failure, Kind, Result};

/// How long cleanup has before another Ctrl-C cuts its current step short.
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(10);

static FIRST: AtomicI32 = AtomicI32::new(0);
static RECEIVED: AtomicUsize = AtomicUsize::new(0);

/// From here on the three signals no longer end the process.
pub fn listen() -> Result<()> {
    let hangup = (!is_under_nohup()).then_some(SIGHUP);
    let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup)).context("listen for signals")?;
    thread::spawn(move || {
        let mut last = Instant::now();
        for signal in &mut signals {
            // A closing terminal or a shutdown repeats itself, and so does an impatient hand.
            let insists = signal == SIGINT && last.elapsed() > TIME_TO_CLEAN_UP;
            if FIRST.compare_exchange(0, signal, SeqCst, SeqCst).is_ok() || insists {
                RECEIVED.fetch_add(1, SeqCst);
                last = Instant::now();
            }
        }
    });
    Ok(())
}

/// Whether the command is meant to outlive its terminal. An ignored signal is inherited, so a child can tell.
fn is_under_nohup() -> bool {
    File::open("/dev/tty").is_ok() && Process::new("sh").args(["-c", "kill -HUP $$"]).text().is_ok()
}

/// Fails with `interrupted` once a signal has come. Only SIGINT counts as a person's doing.
pub fn check() -> Result<()> {
    match FIRST.load(SeqCst) {
        0 => Ok(()),
        SIGINT => Err(Failure::new(Kind::Stopped, "interrupted")),
        _ => Err(Failure::circumstance("interrupted")),
    }
}

/// A [`check`] that overlooks the signals so far, so that cleanup can run after the one that caused it.
pub fn from_now() -> impl Fn() -> Result<()> {
    let before = RECEIVED.load(SeqCst);
    move || if RECEIVED.load(SeqCst) == before { Ok(()) } else { check() }
}

pub fn sleep(time: Duration) -> Result<()> {
    sleep_unless(time, check)
}

/// Sleeps by the wall clock, which goes on while the machine is suspended, until `halt` fails.
pub fn sleep_unless(time: Duration, halt: impl Fn() -> Result<()>) -> Result<()> {
    let start = SystemTime::now();
    loop {
        halt()?;
        match start.elapsed().ok().and_then(|slept| time.checked_sub(slept)) {
            Some(left) => thread::sleep(left.min(Duration::from_millis(50))),
            None => return Ok(()),
        }
    }
}

//! One process of the Harness, from its start to its end.

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use super::harness::Call;
use super::lines::Lines;
use super::progress::Progress;
use super::reading::Reading;
use super::{Agent, Desk};
use crate::failure::{Context, Result};
use crate::journal::store;
use crate::os::interrupt;
use crate::os::process::{Output, Process, Seen, Then};

/// How long a Harness may stay after its result.
const LINGER: Duration = Duration::from_secs(10);
const LOOK_AROUND: Duration = Duration::from_millis(250);

/// Why thirdshift ended the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    Lingered,
    Stalled,
    Hopeless,
}

pub struct Exit {
    pub output: Output,
    pub cut: Option<Cut>,
}

pub struct Launch<'a, 'd> {
    pub agent: &'a Agent,
    pub desk: &'a Desk<'d>,
    pub progress: &'a mut Progress<'d>,
    /// It outlives a failure, so that what was spent until then is counted.
    pub reading: &'a mut Reading,
}

/// The moments that the time limits count from.
struct Clocks {
    output: Instant,
    over: Option<Instant>,
    looked_around: Instant,
}

impl Launch<'_, '_> {
    pub fn run(mut self, call: &Call, log_path: &Path) -> Result<Exit> {
        let mut log = store::append_to(log_path)?;
        let write = |log: &mut File, bytes: &[u8]| log.write_all(bytes).context("write the Session log");
        let (mut lines, mut cut, mut mid_line) = (Lines::default(), None, false);
        let mut clocks = Clocks { output: Instant::now(), over: None, looked_around: Instant::now() };
        let output = self.process(call)?.watch(|seen| {
            match seen {
                Seen::Stdout(bytes) => {
                    write(&mut log, bytes)?;
                    self.read(&mut lines, bytes);
                    (clocks.output, mid_line) = (Instant::now(), !bytes.ends_with(b"\n"));
                }
                Seen::Stderr(bytes) => {
                    write(&mut store::append_to(&log_path.with_extension("stderr"))?, bytes)?;
                    clocks.output = Instant::now();
                }
                Seen::Quiet => {}
            }
            if clocks.looked_around.elapsed() > LOOK_AROUND {
                self.look_around();
                clocks.looked_around = Instant::now();
            }
            interrupt::check().and_then(|()| (self.desk.halt)())?;
            cut = cut.or_else(|| self.reason_to_end(&mut clocks));
            Ok(if cut.is_some() { Then::End } else { Then::GoOn })
        });
        if mid_line {
            self.read(&mut lines, b"\n");
            // A Resume goes on in the same file.
            let _ = write(&mut log, b"\n");
        }
        self.look_around();
        Ok(Exit { output: output?, cut })
    }

    fn process(&self, call: &Call) -> Result<Process> {
        let (desk, name) = (self.desk, self.agent.name());
        let words = [desk.prefix, &[OsString::from(name)]].concat();
        let process = Process::kept(&words[0], desk.tag)?
            .args(&words[1..])
            .named(name)
            .dir(desk.worktree)
            .env("THIRDSHIFT_HANDBACK", call.handback)
            .env("THIRDSHIFT_SLOT", desk.slot.to_string())
            .without_env("THIRDSHIFT_SMTP_PASSWORD")
            .deadline(call.time)
            .interruptible();
        Ok((self.agent.adapter().command)(process, call))
    }

    fn read(&mut self, lines: &mut Lines, bytes: &[u8]) {
        lines.feed(bytes, |line| {
            for event in (self.agent.adapter().events)(&line) {
                self.progress.show(&event);
                self.reading.add(event);
            }
        });
    }

    fn look_around(&mut self) {
        self.progress.show_commits();
        if let Some(windows) = self.reading.quota.take() {
            self.agent.usage.note_windows(&windows);
        }
    }

    fn reason_to_end(&self, clocks: &mut Clocks) -> Option<Cut> {
        clocks.over = self.reading.is_over().then(|| clocks.over.unwrap_or_else(Instant::now));
        match clocks.over {
            _ if self.reading.hopeless => Some(Cut::Hopeless),
            Some(over) => (over.elapsed() > LINGER).then_some(Cut::Lingered),
            None => (clocks.output.elapsed() > self.agent.limits.stall).then_some(Cut::Stalled),
        }
    }
}

//! The one door for child processes. Each gets a deadline, a session of its own (so no terminal to
//! prompt on), and an environment without the habits that would redirect or decorate git and gh.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessSession};
use regex::regex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGKILL, SIGTERM};

use super::{interrupt, keeper};
use crate::failure::{Context, Failure, Result};
use crate::text;

const HABITS: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_EXTERNAL_DIFF",
    "GIT_DIFF_OPTS",
    "GH_REPO",
    "GH_HOST",
    "GH_FORCE_TTY",
    "GH_DEBUG",
    "CLICOLOR_FORCE",
];
const NO_PROMPTS: &[(&str, &str)] = &[
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_EDITOR", "true"),
    ("GIT_PAGER", "cat"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GH_PROMPT_DISABLED", "1"),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
];
const STDERR_KEPT: usize = 64 * 1024;
const TICK: Duration = Duration::from_millis(50);
/// How long a child has between SIGTERM and SIGKILL. A keeper needs part of it for its own children.
const TIME_TO_EXIT: Duration = Duration::from_secs(6);
/// How long a daemon that a child left behind can keep us reading its pipes.
const TIME_TO_DRAIN: Duration = Duration::from_millis(500);

pub struct Process {
    command: Command,
    name: String,
    input: Option<Vec<u8>>,
    deadline: Duration,
    silence: Duration,
    interruptible: bool,
}

/// What a running child is doing, for [`Process::watch`].
pub enum Seen<'a> {
    Stdout(&'a [u8]),
    Stderr(&'a [u8]),
    /// No output just now. This comes about twenty times a second.
    Quiet,
}

/// A watcher's answer.
#[derive(PartialEq, Eq)]
pub enum Then {
    GoOn,
    End,
}

#[derive(Debug)]
pub struct Output {
    name: String,
    /// The exit code, or 128 plus the signal that killed it.
    pub code: i32,
    pub timed_out: bool,
    pub stdout: Vec<u8>,
    /// The end of stderr.
    pub stderr: String,
}

impl Process {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        #[expect(clippy::disallowed_methods, reason = "this is the door")]
        let mut command = Command::new(&program);
        for habit in HABITS {
            command.env_remove(habit);
        }
        command.envs(NO_PROMPTS.iter().copied());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let name = program.as_ref().to_string_lossy().into_owned();
        let (deadline, silence) = (Duration::from_secs(60), Duration::MAX);
        Self { command, name, input: None, deadline, silence, interruptible: false }
    }

    /// A program under a [`keeper`], so that nothing it starts outlives it.
    pub fn kept(program: impl AsRef<OsStr>, tag: &str) -> Result<Self> {
        let mut process = Self::new(keeper::executable()?);
        process.command.arg0("thirdshift");
        let name = program.as_ref().to_string_lossy().into_owned();
        Ok(process.arg(keeper::WORD).arg(program).env(keeper::TAG, tag).named(name))
    }

    /// What failures call this process.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn dir(mut self, dir: &Path) -> Self {
        self.command.current_dir(dir).env("PWD", dir);
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without_env(mut self, name: impl AsRef<OsStr>) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        self.input = Some(input.into());
        self
    }

    pub fn input_from(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    /// Gives it thirdshift's own stdin, stdout and stderr.
    pub fn attached(mut self) -> Self {
        self.command.stdin(Stdio::inherit()).stdout(Stdio::inherit()).stderr(Stdio::inherit());
        self
    }

    /// Sends both stdout and stderr to a file, which a daemon can go on writing to.
    pub fn log_to(mut self, path: &Path) -> Result<Self> {
        let open = || File::options().create(true).append(true).open(path);
        let doing = format!("write {}", path.display());
        self.command.stdout(open().context(&doing)?).stderr(open().context(&doing)?);
        Ok(self)
    }

    /// Replaces the default of one minute.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }

    /// It also times out once it has printed nothing for this long.
    pub fn silence(mut self, silence: Duration) -> Self {
        self.silence = silence;
        self
    }

    /// A signal that comes while it runs ends it, and the call fails with `interrupted`.
    pub fn interruptible(mut self) -> Self {
        self.interruptible = true;
        self
    }

    /// Runs it to the end, whatever its exit code.
    pub fn output(self) -> Result<Output> {
        let mut stdout = Vec::new();
        let output = self.watch(|seen| {
            if let Seen::Stdout(bytes) = seen {
                stdout.extend_from_slice(bytes);
            }
            Ok(Then::GoOn)
        })?;
        Ok(Output { stdout, ..output })
    }

    /// Its trimmed stdout, if it succeeds.
    pub fn text(self) -> Result<String> {
        Ok(self.output()?.success()?.text())
    }

    /// Runs it, handing its output to `watcher` in pieces. The child is ended if that fails or says so.
    pub fn watch(mut self, mut watcher: impl FnMut(Seen<'_>) -> Result<Then>) -> Result<Output> {
        let interrupted = interrupt::from_now();
        let mut child = Child::start(self.command, &self.name, self.input.take())?;
        let (started, mut timed_out, mut failure) = (Instant::now(), false, None);
        let mut heard = started;
        let status = loop {
            let seen = child.read();
            heard = if matches!(seen, Seen::Quiet) { heard } else { Instant::now() };
            let mut then = watcher(seen);
            if self.interruptible {
                then = interrupted().and(then);
            }
            timed_out |=
                child.exited.is_none() && (started.elapsed() > self.deadline || heard.elapsed() > self.silence);
            if timed_out || then != Ok(Then::GoOn) {
                child.end();
            }
            failure = failure.or(then.err());
            if let Some(status) = child.finished().context(format_args!("wait for {}", self.name))? {
                break status;
            }
        };
        let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0));
        // git names the remote by its URL, login and all.
        let stderr =
            regex!(r"(https?://)[^/@\s]+@").replace_all(String::from_utf8_lossy(&child.stderr).trim(), "$1").into();
        failure.map_or(Ok(Output { name: self.name, code, timed_out, stdout: Vec::new(), stderr }), Err)
    }
}

impl Output {
    pub fn ok(&self) -> bool {
        self.code == 0 && !self.timed_out
    }

    /// The codes by which a shell or a wrapper says that it could not run the program.
    pub fn never_started(&self) -> bool {
        matches!(self.code, 126 | 127)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).trim_end().into()
    }

    pub fn success(self) -> Result<Self> {
        if self.ok() { Ok(self) } else { Err(self.failure()) }
    }

    /// Names the command, how it ended and what it said.
    pub fn failure(&self) -> Failure {
        let how = if self.timed_out { "timed out".into() } else { format!("exited {}", self.code) };
        let cause = match text::line(&self.stderr, 600) {
            said if said.is_empty() => format!("{} {how}", self.name),
            said => format!("{} {how}: {said}", self.name),
        };
        Failure::of_full_disk(&cause, &self.stderr).unwrap_or_else(|| Failure::failed(cause))
    }
}

struct Child {
    process: Box<dyn ChildWrapper>,
    /// stdout and stderr, each until its end.
    pipes: [Option<File>; 2],
    buffer: Vec<u8>,
    stderr: Vec<u8>,
    stderrs_turn: bool,
    told_to_end: Option<Instant>,
    exited: Option<ExitStatus>,
    /// Time spent waiting on the pipes since it exited.
    drained_for: Duration,
}

impl Child {
    fn start(command: Command, name: &str, input: Option<Vec<u8>>) -> Result<Self> {
        let program = command.get_program().to_string_lossy().into_owned();
        let mut process = match CommandWrap::from(command).wrap(ProcessSession).spawn() {
            Err(error) if error.kind() == io::ErrorKind::NotFound && which::which(&program).is_err() => {
                return Err(
                    Failure::circumstance(format!("{program} is not on PATH")).hint(format!("install {program}"))
                );
            }
            spawned => spawned.context(format_args!("start {name}"))?,
        };
        if let (Some(mut stdin), Some(input)) = (process.stdin().take(), input) {
            // A child that does not read its input says so through its exit code.
            thread::spawn(move || stdin.write_all(&input));
        }
        let pipes = [process.stdout().take().map(OwnedFd::from), process.stderr().take().map(OwnedFd::from)];
        let pipes = pipes.map(|pipe| pipe.map(File::from));
        let (buffer, stderr) = (vec![0; 64 * 1024], Vec::new());
        Ok(Self {
            process,
            pipes,
            buffer,
            stderr,
            stderrs_turn: false,
            told_to_end: None,
            exited: None,
            drained_for: Duration::ZERO,
        })
    }

    /// Waits a moment for output. The end of stderr is kept.
    fn read(&mut self) -> Seen<'_> {
        let mut open: Vec<_> = self.pipes.iter().flatten().map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        let patience = if open.is_empty() { Duration::from_millis(1) } else { TICK };
        let asked = Instant::now();
        let _ = poll(&mut open, Timespec::try_from(patience).ok().as_ref());
        if self.exited.is_some() {
            self.drained_for += asked.elapsed();
        }
        let mut ready = open.iter().map(|pipe| !pipe.revents().is_empty());
        let [stdout, stderr] = [0, 1].map(|i| self.pipes[i].is_some() && ready.next() == Some(true));
        // They take turns, so that a flood on one cannot hold the other up.
        self.stderrs_turn = !self.stderrs_turn;
        if stderr && (self.stderrs_turn || !stdout) {
            let length = self.fill(1);
            self.stderr.extend_from_slice(&self.buffer[..length]);
            self.stderr.drain(..self.stderr.len().saturating_sub(STDERR_KEPT));
            if length > 0 {
                return Seen::Stderr(&self.buffer[..length]);
            }
        }
        let length = if stdout { self.fill(0) } else { 0 };
        if length > 0 { Seen::Stdout(&self.buffer[..length]) } else { Seen::Quiet }
    }

    fn fill(&mut self, pipe: usize) -> usize {
        let read = self.pipes[pipe].as_mut().and_then(|pipe| pipe.read(&mut self.buffer).ok());
        let length = read.unwrap_or(0);
        if length == 0 {
            self.pipes[pipe] = None;
        }
        length
    }

    fn end(&mut self) {
        if self.told_to_end.is_none() && self.exited.is_none() {
            let _ = self.process.signal(SIGTERM);
            self.told_to_end = Some(Instant::now());
        }
    }

    /// Its status, once it has exited and its output is read.
    fn finished(&mut self) -> io::Result<Option<ExitStatus>> {
        if self.exited.is_none() {
            if self.told_to_end.is_some_and(|told| told.elapsed() > TIME_TO_EXIT) {
                let _ = self.process.signal(SIGKILL);
            }
            self.exited = self.process.try_wait()?;
        }
        let drained = self.pipes.iter().all(Option::is_none) || self.drained_for > TIME_TO_DRAIN;
        Ok(self.exited.filter(|_| drained))
    }
}

//! Running thirdshift, and waiting for things while it runs.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use rustix::pty::{self, OpenptFlags};

use super::{Machine, Outcome, World};
use crate::fakes::stage::sleep;

/// Only a hang takes this long, however loaded the computer is.
const HANG: Duration = Duration::from_secs(90);

impl World {
    /// Runs `thirdshift <arguments>` to its end. The arguments are split as a shell would.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> Outcome<'_> {
        self.command(arguments).run()
    }

    pub fn start(&self, arguments: &str) -> Launch<'_> {
        self.command(arguments).start()
    }

    /// A command that can be adjusted before it starts.
    pub fn command(&self, arguments: &str) -> Invocation<'_> {
        self.command_on(&self.machine, arguments)
    }

    pub fn command_on(&self, machine: &Machine, arguments: &str) -> Invocation<'_> {
        let args = shlex::split(arguments).expect("the quotes are balanced");
        let mut command = self.program(machine, self.stage.bin().join("thirdshift"));
        command.args(&args).stdin(Stdio::null()).process_group(0);
        Invocation { world: self, machine: machine.clone(), args, command, stderr: None }
    }

    /// Sends a signal to the newest command, for use in hooks.
    pub fn signal(&self, signal: Signal) {
        kill_process(self.newest(), signal).unwrap();
    }

    /// Interrupts the newest command as a terminal does: its whole process group.
    pub fn press_ctrl_c(&self) {
        kill_process_group(self.newest(), Signal::INT).unwrap();
    }

    fn newest(&self) -> Pid {
        *self.launched.lock().unwrap().last().expect("a command was started")
    }

    /// Waits until something holds, and meanwhile runs the hooks that fall due.
    #[track_caller]
    pub fn until(&self, mut holds: impl FnMut(&Self) -> bool) {
        assert!(self.within(HANG, || holds(self)), "the awaited moment never came");
    }

    /// Waits for a script's `mark <name>`.
    #[track_caller]
    pub fn until_marked(&self, name: &str) {
        self.until(|world| world.marked(name));
    }

    pub(super) fn within(&self, limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
        let started = Instant::now();
        while !holds() {
            if started.elapsed() > limit {
                return false;
            }
            self.run_due_hooks();
            sleep(8);
        }
        true
    }

    fn run_due_hooks(&self) {
        for (name, ticket) in self.stage.paused() {
            // A hook is out of the map while it runs, so that it can itself wait for things.
            let Some(mut hook) = self.hooks.lock().unwrap().remove(&name) else {
                continue;
            };
            if ticket.exists() {
                hook(self);
                fs::remove_file(ticket).unwrap();
            }
            self.hooks.lock().unwrap().insert(name, hook);
        }
    }
}

pub struct Invocation<'w> {
    world: &'w World,
    machine: Machine,
    args: Vec<String>,
    command: Command,
    stderr: Option<Stdio>,
}

impl<'w> Invocation<'w> {
    pub fn env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Launches from another directory, given from the clone.
    pub fn in_dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.command.current_dir(self.machine.clone.join(dir));
        self
    }

    /// Sends stderr somewhere other than the [`Outcome`].
    pub fn stderr(self, stderr: impl Into<Stdio>) -> Self {
        Self { stderr: Some(stderr.into()), ..self }
    }

    #[track_caller]
    pub fn run(self) -> Outcome<'w> {
        self.start().wait()
    }

    pub fn start(mut self) -> Launch<'w> {
        let world = self.world;
        let mut launched = world.launched.lock().unwrap();
        let output = world.root.join(format!("command-{}", launched.len() + 1));
        let file = |extension| File::create(output.with_extension(extension)).unwrap();
        let stderr = self.stderr.unwrap_or(file("stderr").into());
        let (calls_before, sessions_before) = (world.calls().len(), world.sessions().len());
        let started = Instant::now();
        let child = self.command.stdout(file("stdout")).stderr(stderr).spawn().unwrap();
        launched.push(Pid::from_child(&child));
        Launch { world, machine: self.machine, args: self.args, child, started, output, calls_before, sessions_before }
    }
}

/// A running thirdshift.
pub struct Launch<'w> {
    world: &'w World,
    machine: Machine,
    args: Vec<String>,
    child: Child,
    started: Instant,
    output: PathBuf,
    calls_before: usize,
    sessions_before: usize,
}

impl<'w> Launch<'w> {
    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        self.printed("stdout")
    }

    pub fn stderr(&self) -> String {
        self.printed("stderr")
    }

    fn printed(&self, stream: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.output.with_extension(stream)).unwrap()).into()
    }

    #[track_caller]
    pub fn wait(self) -> Outcome<'w> {
        self.wait_for(HANG)
    }

    /// Waits for the end, and checks what must hold after any command.
    #[track_caller]
    pub fn wait_for(mut self, limit: Duration) -> Outcome<'w> {
        let world = self.world;
        assert!(world.within(limit, || !self.is_running()), "thirdshift hangs");
        let outcome = Outcome {
            world,
            machine: self.machine.clone(),
            code: self.child.wait().unwrap().code(),
            took: self.started.elapsed(),
            stdout: self.stdout(),
            stderr: self.stderr(),
            calls: world.calls().split_off(self.calls_before),
            sessions: world.sessions().split_off(self.sessions_before),
        };
        outcome.assert_promises_kept(&self.args);
        outcome
    }
}

impl Drop for Launch<'_> {
    /// The test runner shows this for a test that fails.
    fn drop(&mut self) {
        self.child.kill().ok();
        let status = self.child.wait().unwrap();
        if cfg!(test) {
            eprintln!("$ thirdshift {}\n{}{}[{status}]\n", self.args.join(" "), self.stderr(), self.stdout());
        }
    }
}

/// A terminal's two ends: the keyboard and screen, and the device that a program gets.
pub fn terminal() -> (File, File) {
    let keyboard = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&keyboard).and_then(|()| pty::unlockpt(&keyboard)).unwrap();
    let device = pty::ptsname(&keyboard, Vec::new()).unwrap();
    let device = rustix::fs::open(device, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()).unwrap();
    (keyboard.into(), device.into())
}

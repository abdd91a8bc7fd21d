//! Ends everything that a session started, and nothing else.
//!
//! Agents start commands in sessions of their own, so a process group does not hold them. Instead
//! thirdshift runs itself as a keeper in between. Orphans fall to the keeper, which ends its whole
//! tree when the program exits, when it is told to, or when thirdshift dies. Everything below it also
//! carries a tag in its environment, by which a later command finds what outlived a killed keeper.

use std::collections::HashSet;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{WaitOptions, getppid, wait};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind};

use super::interrupt;
use crate::failure::{Context, Result};

/// The first argument that makes thirdshift a keeper.
pub const WORD: &str = "__keep";
pub const TAG: &str = "THIRDSHIFT_TAG";
const TICK: Duration = Duration::from_millis(10);
const TIME_TO_EXIT: Duration = Duration::from_secs(2);

/// This very program, even if an upgrade has replaced its file overnight.
pub fn executable() -> Result<PathBuf> {
    if cfg!(target_os = "linux") {
        return Ok("/proc/self/exe".into());
    }
    env::current_exe().context("find thirdshift's own executable")
}

/// Acts as a keeper if this process was started as one.
pub fn serve_if_asked() -> Option<ExitCode> {
    let args: Vec<_> = env::args_os().skip(1).collect();
    let [word, program, args @ ..] = args.as_slice() else { return None };
    let tag = env::var(TAG).ok().filter(|_| word == WORD)?;
    let code = keep(program, args).unwrap_or_else(|failure| {
        anstream::eprintln!("{failure}");
        127
    });
    end(&tag, Some(Pid::from_u32(std::process::id())));
    Some(ExitCode::from(u8::try_from(code).unwrap_or(u8::MAX)))
}

fn keep(program: &OsString, args: &[OsString]) -> Result<i32> {
    let parent = getppid();
    interrupt::listen()?;
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))
        .map_err(std::io::Error::from)
        .context("adopt orphans")?;
    #[expect(clippy::disallowed_methods, reason = "the keeper came through the door, and passes on what it got")]
    let child = Command::new(program).args(args).spawn();
    let child = rustix::process::Pid::from_child(&child.context(format_args!("start {}", program.display()))?);
    while interrupt::check().is_ok() && getppid() == parent {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) if pid == child => {
                return Ok(status.exit_status().unwrap_or_else(|| 128 + status.terminating_signal().unwrap_or(0)));
            }
            Ok(Some(_orphan)) => {}
            _ => thread::sleep(TICK),
        }
    }
    Ok(128 + signal_hook::consts::SIGTERM)
}

/// Ends every process whose tag starts with this one, and their descendants.
pub fn end_tagged(tag: &str) {
    end(tag, None);
}

fn end(tag: &str, keeper: Option<Pid>) {
    let (started, mut system, mut warned) = (Instant::now(), System::new(), HashSet::new());
    let facts = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::OnlyIfNotSet);
    let (entry, me) = (format!("{TAG}={tag}"), Pid::from_u32(std::process::id()));
    while started.elapsed() < 2 * TIME_TO_EXIT {
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, facts);
        let is_root = |process: &sysinfo::Process| {
            let tagged = process.environ().iter().any(|found| found.as_encoded_bytes().starts_with(entry.as_bytes()));
            tagged || warned.contains(&process.pid()) || Some(process.pid()) == keeper
        };
        let lineage =
            |process| std::iter::successors(Some(process), |p: &&sysinfo::Process| system.process(p.parent()?));
        let living = system.processes().values().filter(|p| p.pid() != me && p.status() != ProcessStatus::Zombie);
        let ours: Vec<_> = living.filter(|process| lineage(process).take(1000).any(is_root)).collect();
        if ours.is_empty() {
            return;
        }
        for process in ours {
            if warned.insert(process.pid()) {
                process.kill_with(Signal::Term);
            } else if started.elapsed() > TIME_TO_EXIT {
                process.kill();
            }
        }
        thread::sleep(TICK);
    }
}

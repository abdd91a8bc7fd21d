//! `thirdshift stop`: interrupts the command that has an issue, as Ctrl-C would, and waits for its cleanup.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::ending;
use super::lookup::Lookup;
use crate::failure::{Context, Failure, Result};
use crate::journal::print;
use crate::journal::record::Record;
use crate::journal::store;
use crate::names::IssueRef;
use crate::{os, text};

pub fn run(issue: &IssueRef) -> Result<()> {
    let lookup = Lookup::new(issue)?;
    let record = lookup.running().ok_or_else(|| {
        Failure::refused(format!("no command on this machine is working on {}", lookup.name()))
            .hint("`thirdshift status` shows what is running, and where")
    })?;
    interrupt(&record)?;
    let command = text::line(&record.command(), 200);
    let whole =
        record.run(lookup.issue).and_then(|run| run.spec).map(|spec| format!(", which runs all of Spec {spec},"));
    print::err(format!("Stopping `{command}`{} and waiting for it to save its work", whole.unwrap_or_default()));
    while store::is_alive(&record.folder) {
        thread::sleep(Duration::from_millis(50));
    }
    let Some(summary) = store::read(&record.folder).and_then(|record| record.summary) else {
        return Err(Failure::failed(format!("`{command}` died before it had cleaned up")).hint(format!(
            "`{}` takes its work up again",
            text::line(&record.command_to_go_on(record.issue()), 2000)
        )));
    };
    print::err(ending::last_lines(&summary));
    Ok(())
}

/// The Journal's lock vouches for the pid. A second signal would cut the cleanup short, so only one is ever sent.
fn interrupt(record: &Record) -> Result<()> {
    let pid = i32::try_from(record.header.pid).ok().and_then(Pid::from_raw);
    let Some(pid) = pid.filter(|_| record.header.host == os::host()) else {
        let host = text::line(&record.header.host, 100);
        return Err(Failure::refused(format!("that command runs on {host}")).hint("stop it there"));
    };
    match File::create_new(record.folder.join("stopping")) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        _ => match kill_process(pid, Signal::INT) {
            Err(rustix::io::Errno::SRCH) => Ok(()),
            sent => sent.map_err(io::Error::from).context(format_args!("signal process {}", record.header.pid)),
        },
    }
}

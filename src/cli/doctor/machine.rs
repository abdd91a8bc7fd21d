//! The checks that hold for any repository: tools, the Harness, the sandbox, the logs and notifications.

use std::path::Path;

use super::{Blocks, Check};
use crate::failure::{Context, Failure, Result};
use crate::journal::notify::{self, Notification};
use crate::os::process::Process;
use crate::os::{self, files};
use crate::session::Agent;
use crate::settings::{Notify, Settings};

pub const NOTIFYING: [&str; 2] = ["mail", "notify"];
/// `git show --remerge-diff` is the newest thing that thirdshift uses.
const OLDEST_GIT: (u32, u32) = (2, 36);
const OLDEST_GH: (u32, u32) = (2, 23);
const LEAST_FREE_MB: u64 = 500;

pub fn checks(settings: &Settings, test_message: bool) -> Vec<Check> {
    let notify = &settings.notify;
    let (logged_in, mail) =
        os::both(|| harness(settings), || (notify.email || notify.smtp.is_some()).then(|| mail(notify, test_message)));
    let sandbox = os::sandbox::available().map(|()| "bubblewrap works".into());
    let command = match &notify.command {
        Some(command) => Some(notify_command(command, test_message)),
        None if test_message && mail.is_none() => {
            Some(Err(Failure::refused("there is nowhere to send a test message")
                .hint("set notify.command, or set up email with `thirdshift setup`")))
        }
        None => None,
    };
    let mut checks = vec![
        Check::new("git", Blocks::Everything, version("git", OLDEST_GIT, "https://git-scm.com/downloads")),
        Check::new("gh", Blocks::Everything, version("gh", OLDEST_GH, "https://cli.github.com")),
        Check::new("harness", Blocks::Everything, logged_in),
        Check::new("sandbox", if settings.sandbox.always { Blocks::Everything } else { Blocks::Secure }, sandbox),
        Check::new("logs", Blocks::Everything, room(&settings.logs.dir, "set logs.dir to a folder of yours")),
    ];
    let notifying = NOTIFYING.into_iter().zip([mail, command]);
    checks.extend(notifying.filter_map(|(name, found)| Some(Check::new(name, Blocks::Nothing, found?))));
    checks
}

fn harness(settings: &Settings) -> Result<String> {
    let (agent, name) = (Agent::new(settings), settings.harness.name.as_str());
    if agent.check_ready()? {
        return Ok(format!("{name} is installed and logged in"));
    }
    agent.check_starts().map(|()| format!("{name} is installed; only a session can tell whether it is logged in"))
}

fn version(program: &str, oldest: (u32, u32), source: &str) -> Result<String> {
    let wanted = format!("install {program} {}.{} or newer: {source}", oldest.0, oldest.1);
    let said = Process::new(program).arg("--version").text().map_err(|failure| failure.hint(&wanted))?;
    let version = said.split_whitespace().nth(2).unwrap_or_default();
    let mut numbers = version.split('.').map(str::parse::<u32>);
    match (numbers.next(), numbers.next()) {
        (Some(Ok(major)), Some(Ok(minor))) if (major, minor) < oldest => {
            Err(Failure::refused(format!("{program} {version} is too old")).hint(wanted))
        }
        _ => Ok(version.into()),
    }
}

/// Whether a folder can be made in this one, and has space.
pub fn room(folder: &Path, otherwise: &str) -> Result<String> {
    let shown = folder.display();
    let writable = files::private_dir(folder)
        .and_then(|()| tempfile::tempdir_in(folder).context(format_args!("write in {shown}")));
    writable.map_err(|failure| failure.hint(otherwise))?;
    enough(files::free_megabytes(folder)?, folder)
}

fn enough(free_mb: u64, folder: &Path) -> Result<String> {
    if free_mb < LEAST_FREE_MB {
        return Err(Failure::refused(format!("only {free_mb} MB are free in {}", folder.display()))
            .hint(format!("free at least {LEAST_FREE_MB} MB there")));
    }
    Ok(format!("{:.1} GB free in {}", free_mb as f64 / 1000.0, folder.display()))
}

fn mail(notify: &Notify, send: bool) -> Result<String> {
    let (to, _) = notify::addressed(notify)?;
    if send {
        return Notification::test().mail(notify).map(|()| format!("sent a test message to {to}"));
    }
    notify::try_server(notify).map(|()| "the server answers; --test-message sends one".into())
}

fn notify_command(command: &str, send: bool) -> Result<String> {
    let tried = match send {
        true => Notification::test().pipe(command).map(|()| "notify.command took a test message"),
        false => {
            let parsed = Process::new("sh").args(["-n", "-c", command]).named("notify.command").text();
            parsed.map(|_| "notify.command parses; --test-message runs it")
        }
    };
    tried.map(String::from).map_err(|failure| failure.hint("correct notify.command in the config"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nearly_full_disk_fails() {
        assert_eq!(enough(499, "/code".as_ref()).unwrap_err().cause, "only 499 MB are free in /code");
        assert_eq!(enough(2500, "/code".as_ref()).unwrap(), "2.5 GB free in /code");
    }
}

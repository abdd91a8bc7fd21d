//! Where Journals lie, and how they are found, read and pruned.
//!
//! Each command has a folder under `<logs.dir>/<owner>/<repo>/` whose name starts with its start time,
//! so a look at the last week opens nothing of the months before it.

use std::fs::{self, File, TryLockError};
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use chrono::{NaiveDateTime, TimeDelta, Utc};

use super::event::Entry;
use super::record::Record;
use super::{Event, Launch, Time};
use crate::failure::{Context, Result};
use crate::names::Number;
use crate::os;

pub const EVENTS: &str = "journal.jsonl";
pub const OUTPUT: &str = "output.log";
const RESCUED: &str = "rescued";
const STAMP: &str = "%Y%m%dT%H%M%S%.3f";
/// How long before a period a command can have started and still be looked for in it.
const LONGEST_COMMAND: TimeDelta = TimeDelta::days(7);

pub(super) fn folder_name(started: Time, launch: &Launch) -> String {
    let issue = launch.issue.map(|issue| format!("issue-{}", issue.0));
    let what = issue.as_deref().or(launch.pass.map(|pass| pass.as_str())).unwrap_or("command");
    format!("{}-{what}-{}", started.format(STAMP), &os::unique_id()[..6])
}

/// `<repo>/rescued/<command>`, which pruning never enters.
pub(super) fn rescue_folder(command: &Path) -> PathBuf {
    command.with_file_name(RESCUED).join(command.file_name().unwrap_or_default())
}

pub fn append_to(path: &Path) -> Result<File> {
    path.parent().map_or(Ok(()), os::files::private_dir)?;
    File::options().create(true).append(true).mode(0o600).open(path).context(format_args!("write {}", path.display()))
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn commands(repository: &Path) -> impl Iterator<Item = (Time, PathBuf)> + use<> {
    children(repository).filter_map(|folder| {
        let (started, _) = NaiveDateTime::parse_and_remainder(folder.file_name()?.to_str()?, STAMP).ok()?;
        Some((started.and_utc(), folder))
    })
}

/// The folders of a repository's commands, from the newest back.
pub fn newest_first(repository: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut commands: Vec<_> = commands(repository).collect();
    commands.sort_unstable();
    commands.into_iter().rev().map(|(_, folder)| folder)
}

/// Every repository's commands that were running at any time since then, oldest first.
pub fn since(log_dirs: &[PathBuf], then: Time) -> Vec<Record> {
    let repositories = log_dirs.iter().flat_map(|logs| children(logs)).flat_map(|owner| children(&owner));
    let folders: Vec<_> = repositories
        .flat_map(|repository| commands(&repository))
        .filter(|(started, _)| *started >= then - LONGEST_COMMAND)
        .collect();
    let in_period = |(started, folder): &(Time, PathBuf)| {
        let may_be = *started >= then || written_since(folder, then.into()) || is_alive(folder);
        may_be.then(|| read(folder))?.filter(|record| record.alive || record.last_event >= then)
    };
    let (first, second) = folders.split_at(folders.len() / 2);
    let read_all = |folders: &[(Time, PathBuf)]| folders.iter().filter_map(in_period).collect::<Vec<_>>();
    let (mut records, more) = os::both(|| read_all(first), || read_all(second));
    records.extend(more);
    records.sort_by_key(|record| record.started);
    records
}

/// Reads a Journal, passing over lines that were cut off or that a newer version wrote.
pub fn read(folder: &Path) -> Option<Record> {
    let mut file = File::open(folder.join(EVENTS)).ok()?;
    // Asked first, so that a command which ends meanwhile is never taken for one that died.
    let alive = is_locked(&file);
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    let mut entries = bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Entry>(line).ok());
    let Entry { at, event: Event::CommandStarted(header), .. } = entries.next()? else { return None };
    let mut record = Record { alive, ..Record::new(folder.into(), *header, at) };
    entries.for_each(|entry| record.add(entry));
    Some(record)
}

/// Notes in an ended command's Journal that the issue needs nobody any more.
pub fn settle(record: &Record, issue: Number) {
    let entry = serde_json::json!(Entry { at: Utc::now(), about: Some(issue), event: Event::Settled });
    // A command that died may have left half a line.
    let lead = if record.summary.is_some() { "" } else { "\n" };
    if !record.alive
        && let Ok(mut events) = append_to(&record.folder.join(EVENTS))
    {
        let _ = events.write_all(format!("{lead}{entry}\n").as_bytes());
    }
}

pub fn is_alive(folder: &Path) -> bool {
    File::open(folder.join(EVENTS)).is_ok_and(|file| is_locked(&file))
}

/// The probe is a shared lock, so two readers never take each other for the command.
fn is_locked(file: &File) -> bool {
    matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
}

fn written_since(folder: &Path, then: SystemTime) -> bool {
    fs::metadata(folder.join(EVENTS)).and_then(|file| file.modified()).is_ok_and(|written| written >= then)
}

/// Removes the folders of a repository's commands that ended longer ago than `keep`.
pub fn prune(repository: &Path, keep: Duration) {
    let then = Utc::now() - keep;
    for (_, folder) in commands(repository).filter(|(started, _)| *started < then) {
        if folder.join(EVENTS).is_file() && !written_since(&folder, then.into()) && !is_alive(&folder) {
            let _ = fs::remove_dir_all(folder);
        }
    }
}

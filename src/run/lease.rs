//! The Lease: a ref on origin that keeps two commands off one issue, on one machine or many.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use chrono::{DateTime, Local, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::{Asked, Shift};
use crate::failure::{Failure, Kind, Result};
use crate::git::{Fence, Git, Origin, Push, Pusher};
use crate::github::GitHub;
use crate::names::{Branch, Commit, Number};
use crate::os::lock::Lock;
use crate::os::{self, files};
use crate::patience::Try;
use crate::settings::Settings;

const VERSION: u32 = 1;
const TERM: TimeDelta = TimeDelta::minutes(30);
const RENEWAL: TimeDelta = TimeDelta::minutes(10);
const HEARTBEAT: Duration = Duration::from_secs(15);

/// What a Lease's commit message says, as one line of JSON below its subject.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub version: u32,
    /// The id kept in the holder's `~/.thirdshift`.
    pub holder: String,
    pub host: String,
    /// Tells this tenure from any other, the same holder's included.
    pub tenure: String,
    pub expires: DateTime<Utc>,
    /// How many commands in a row died holding it.
    pub crashes: u32,
    #[serde(flatten)]
    pub work: Work,
}

/// What whoever finds the Lease dead needs in order to go on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    pub branch: Option<Branch>,
    pub base: Option<Branch>,
    /// For a Ticket, whose recovery is its Spec run's business.
    pub spec: Option<Number>,
    #[serde(flatten)]
    pub asked: Asked,
    /// Which of the Claim's labels the issue had before.
    pub labels: Vec<String>,
}

impl Terms {
    pub fn parse(message: &str) -> Option<Self> {
        message.lines().find_map(|line| serde_json::from_str(line).ok())
    }

    fn message(&self) -> String {
        format!("thirdshift lease\n\n{}\n", serde_json::json!(self))
    }

    /// Whether the Lease called `name` has no live holder.
    pub fn is_dead(&self, shift: &Shift, name: &str) -> Result<bool> {
        match Seat::take(shift, name) {
            Ok(_) => self.is_free_for(&shift.settings),
            Err(failure) if failure.kind == Kind::Taken => Ok(false),
            Err(failure) => Err(failure),
        }
    }

    /// Whether its command, on this machine, ended in order and only failed to release it.
    pub fn was_given_up(&self, shift: &Shift, name: &str) -> bool {
        fs::read_to_string(given_up(&lock_path(shift, name))).is_ok_and(|tenure| tenure == self.tenure)
    }

    /// For someone who has the [`Seat`], which shows that no command of theirs is alive.
    fn is_free_for(&self, settings: &Settings) -> Result<bool> {
        Ok(self.expires < Utc::now() || self.holder == machine_id(settings)?)
    }
}

/// The live Leases of other machines, by name.
pub fn held_elsewhere(hub: &GitHub, settings: &Settings) -> Result<Vec<(String, Terms)>> {
    let mut held = Vec::new();
    for lease in hub.board()?.leases {
        if let Some(terms) = Terms::parse(lease.message())
            && !terms.is_free_for(settings)?
        {
            held.push((lease.name, terms));
        }
    }
    Ok(held)
}

fn machine_id(settings: &Settings) -> Result<String> {
    let path = settings.home.join("id");
    let _lock = Lock::wait(&settings.home.join("locks/id"))?;
    if let Some(id) = fs::read_to_string(&path).ok().filter(|id| !id.trim().is_empty()) {
        return Ok(id.trim().into());
    }
    let id = os::unique_id();
    files::write(&path, format!("{id}\n").as_bytes())?;
    Ok(id)
}

fn lock_path(shift: &Shift, name: &str) -> PathBuf {
    shift.settings.home.join("locks").join(shift.hub.repo.folder()).join(name)
}

fn given_up(lock: &Path) -> PathBuf {
    lock.with_extension("given-up")
}

/// This machine's lock on a Lease's name. While it is held, the Lease's holder here is alive.
pub struct Seat {
    name: String,
    path: PathBuf,
    _lock: Lock,
}

impl Seat {
    pub fn take(shift: &Shift, name: &str) -> Result<Self> {
        let path = lock_path(shift, name);
        let lock = Lock::attempt(&path)?.ok_or_else(|| {
            taken(name, &format!("another command on this machine ({})", os::host()))
                .hint("`thirdshift status` shows it")
        })?;
        Ok(Self { name: name.into(), path, _lock: lock })
    }

    pub fn ref_name(&self) -> String {
        format!("refs/thirdshift/leases/{}", self.name)
    }

    /// Fails if the Lease, as last fetched, has a live holder. A dead one's terms are returned.
    pub fn vacancy(&self, shift: &Shift) -> Result<Option<Terms>> {
        match fetched(shift.git(), &self.ref_name())? {
            Some((_, terms)) if !terms.is_free_for(&shift.settings)? => {
                let holder = format!("{} (id {})", terms.host, terms.holder.get(..8).unwrap_or("unknown"));
                let until = terms.expires.with_timezone(&Local).format("%H:%M");
                Err(taken(&self.name, &holder)
                    .hint(format!("wait for it; if it has died, its Lease expires at {until}")))
            }
            found => Ok(found.map(|(_, terms)| terms).filter(|terms| !terms.was_given_up(shift, &self.name))),
        }
    }
}

fn taken(name: &str, holder: &str) -> Failure {
    let what = if name.parse::<u32>().is_ok() { format!("issue #{name}") } else { format!("the {name} Lease") };
    Failure::new(Kind::Taken, format!("{what} is held by {holder}"))
}

/// The clone's copy of a Lease. One that cannot be read is honoured for a full term.
fn fetched(git: &Git, ref_name: &str) -> Result<Option<(Commit, Terms)>> {
    let Some(commit) = git.resolve(ref_name)? else { return Ok(None) };
    let (made, message) = git.message(&commit)?;
    let expires = DateTime::from_timestamp(made, 0).unwrap_or_default() + TERM;
    let unknown = || Terms { host: "another machine".into(), expires, ..Terms::default() };
    Ok(Some((commit, Terms::parse(&message).unwrap_or_else(unknown))))
}

/// A held Lease, renewed in the background. Dropping it without [`Lease::release`] leaves it dead.
pub struct Lease {
    tenure: Arc<Tenure>,
    _stop_renewing: Sender<()>,
    seat: Seat,
}

struct Tenure {
    origin: Origin,
    ref_name: String,
    /// `None` once the Lease is lost.
    held: Mutex<Option<(Commit, Terms)>>,
}

impl Lease {
    /// Takes the Lease as it was last fetched: absent, or dead. A dead one passes on its labels.
    pub fn take(shift: &Shift, seat: Seat, mut work: Work) -> Result<Self> {
        let (origin, ref_name) = (shift.origin.clone(), seat.ref_name());
        let old = shift.git().resolve(&ref_name)?;
        let dead = if old.is_some() { seat.vacancy(shift)? } else { None };
        let crashes = dead.as_ref().map_or(0, |dead| dead.crashes + 1);
        work.labels = dead.map_or(work.labels, |dead| dead.work.labels);
        let (holder, host, tenure) = (machine_id(&shift.settings)?, os::host(), os::unique_id());
        let terms = Terms { version: VERSION, holder, host, tenure, expires: Utc::now() + TERM, crashes, work };
        let commit = shift.git().note(&terms.message())?;
        match origin.swap(&ref_name, old.as_ref(), Some(&commit))? {
            Push::Done => {}
            refusal => {
                origin.fetch(&[], &[&ref_name])?;
                seat.vacancy(shift)?;
                return Err(match refusal {
                    Push::Refused(why) => Failure::refused(format!("origin refused the Lease {ref_name}: {why}")),
                    _ => taken(&seat.name, "another command").hint("try again"),
                });
            }
        }
        let tenure = Arc::new(Tenure { origin, ref_name, held: Mutex::new(Some((commit, terms))) });
        let (stop, stopped) = mpsc::channel();
        let renewing = tenure.clone();
        thread::spawn(move || {
            while stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                // A failed renewal is tried again at the next beat.
                let _ = renewing.renew_if_due();
            }
        });
        Ok(Self { tenure, _stop_renewing: stop, seat })
    }

    /// Takes the Lease called `name`, which guards something other than an issue.
    pub fn named(shift: &Shift, name: &str) -> Result<Self> {
        let seat = Seat::take(shift, name)?;
        shift.origin.fetch(&[], &[&seat.ref_name()])?;
        Self::take(shift, seat, Work::default())
    }

    pub fn ref_name(&self) -> &str {
        &self.tenure.ref_name
    }

    /// How many commands in a row died holding it before this one.
    pub fn crashes(&self) -> u32 {
        self.tenure.current().map_or(0, |(_, terms)| terms.crashes)
    }

    pub fn work(&self) -> Work {
        self.tenure.current().map(|(_, terms)| terms.work).unwrap_or_default()
    }

    /// Fails if the Lease is known to be lost. It asks nobody.
    pub fn check(&self) -> Result<()> {
        self.tenure.current().map(drop)
    }

    /// Fails unless the copy just fetched is still ours, and cannot have expired since.
    pub fn confirm(&self) -> Result<()> {
        self.tenure.compare_with_fetched()?;
        self.tenure.renew_if_due()?;
        if self.tenure.current()?.1.expires < Utc::now() + RENEWAL {
            return Err(Failure::circumstance("the Lease could not be renewed"));
        }
        Ok(())
    }

    /// Fetches the Lease, then does what [`Lease::confirm`] does.
    pub fn confirm_with_origin(&self) -> Result<()> {
        self.tenure.origin.fetch(&[], &[self.ref_name()])?;
        self.confirm()
    }

    /// Pushes a branch in one atomic step with proof that the Lease is still ours.
    pub fn push(&self, from: Pusher<'_>, head: &Commit, branch: &Branch) -> Result<Push> {
        for _ in 0..3 {
            let fence = Fence { name: self.ref_name().into(), commit: self.tenure.current()?.0 };
            match self.tenure.origin.push(from, head, branch, &fence)? {
                // Either it is lost, or a renewal crossed the push.
                Push::Stale => self.confirm_with_origin()?,
                pushed => return Ok(pushed),
            }
        }
        Ok(Push::Refused("the Lease keeps changing".into()))
    }

    /// Deletes the Lease. If origin cannot be reached, a note here says that its holder did not die.
    pub fn release(self) -> Result<()> {
        let Some((commit, terms)) = self.tenure.held.lock().unwrap().take() else { return Ok(()) };
        self.delete(&commit, &terms).inspect_err(|_| {
            let _ = files::write(&given_up(&self.seat.path), terms.tenure.as_bytes());
        })
    }

    fn delete(&self, commit: &Commit, terms: &Terms) -> Result<()> {
        let Tenure { origin, ref_name, .. } = &*self.tenure;
        if origin.swap(ref_name, Some(commit), None)? != Push::Done {
            // It is gone already, or another's, or the answer to our last renewal was lost.
            origin.fetch(&[], &[ref_name])?;
            let ours = fetched(&origin.launch.git, ref_name)?.filter(|(_, seen)| seen.tenure == terms.tenure);
            if let Some((commit, _)) = ours
                && let Push::Refused(why) = origin.swap(ref_name, Some(&commit), None)?
            {
                return Err(Failure::failed(why));
            }
        }
        let _lock = origin.launch.lock()?;
        origin.launch.git.set_ref(ref_name, None)
    }
}

impl Tenure {
    fn current(&self) -> Result<(Commit, Terms)> {
        self.held.lock().unwrap().clone().ok_or_else(|| {
            Failure::new(Kind::Taken, "the Lease was lost to another command, so nothing more is pushed or merged")
        })
    }

    /// Goes by the wall clock, so that a machine that was suspended notices at once.
    fn renew_if_due(&self) -> Result<()> {
        let (old, terms) = self.current()?;
        if Utc::now() < terms.expires - TERM + RENEWAL {
            return Ok(());
        }
        let terms = Terms { expires: Utc::now() + TERM, ..terms };
        let new = self.origin.launch.git.note(&terms.message())?;
        match self.origin.try_swap(&self.ref_name, Some(&old), Some(&new))? {
            Try::Done(Push::Done) => self.adopt(Some((new, terms))),
            Try::Done(_) => {
                self.origin.fetch(&[], &[&self.ref_name])?;
                self.compare_with_fetched()
            }
            _ => Ok(()),
        }
    }

    fn compare_with_fetched(&self) -> Result<()> {
        self.adopt(fetched(&self.origin.launch.git, &self.ref_name)?)
    }

    /// Takes in a Lease seen on origin: a renewal of ours, or the end of our tenure.
    fn adopt(&self, seen: Option<(Commit, Terms)>) -> Result<()> {
        let mut held = self.held.lock().unwrap();
        let ours = held.take().zip(seen).filter(|(held, seen)| held.1.tenure == seen.1.tenure);
        *held = ours.map(|(held, seen)| std::cmp::max_by_key(held, seen, |(_, terms)| terms.expires));
        drop(held);
        self.current().map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_1_lease_opens_whole() {
        let stored = r#"{"version":1,"holder":"h","host":"box","tenure":"t","expires":"2027-01-02T03:04:05Z","crashes":1,
            "branch":"issue-7","base":"main","spec":5,"merge":true,"confined":true,"security_review":true,"labels":["ready-for-agent"]}"#;
        let terms = Terms::parse(&format!("thirdshift lease\n\n{}\n", stored.replace('\n', ""))).unwrap();
        assert_eq!(serde_json::json!(terms), serde_json::from_str::<serde_json::Value>(stored).unwrap());
    }
}

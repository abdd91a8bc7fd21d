//! One session and its Resumes: launch the Harness, judge how it ended, and go on or stop.

use std::mem;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use chrono::Utc;
use tempfile::TempDir;

use super::ending::Ending;
use super::harness::{Call, Trouble};
use super::launch::Launch;
use super::progress::Progress;
use super::prompt::{Prompt, Resume};
use super::reading::{Reading, Thread};
use super::usage::clock;
use super::{Agent, Desk, Handback, skills};
use crate::failure::{Failure, Kind, Result};
use crate::journal::{Event, Phase, Spend, Time};
use crate::os::{files, interrupt};
use crate::text;

/// The pause before each Resume after a transient API error.
const BACK_OFF: [Duration; 3] = [Duration::from_secs(15), Duration::from_secs(60), Duration::from_secs(240)];
/// Allows for a clock that is a little ahead of the provider's.
const PAST_RESET: Duration = Duration::from_secs(3);
/// The wait for a usage limit that names no reset, and for one that outlasts the reset it named.
const RESET_UNKNOWN: Duration = Duration::from_secs(15 * 60);
const RESET_OVERDUE: Duration = Duration::from_secs(60);

pub struct Conversation<'a> {
    agent: &'a Agent,
    desk: &'a Desk<'a>,
    label: &'a str,
    skill: &'static str,
    /// The first prompt.
    brief: String,
    plugin: TempDir,
    log: PathBuf,
    progress: Progress<'a>,
    thread: Thread,
    spend: Spend,
    used: Used,
}

/// What has been used of each allowance.
#[derive(Default)]
struct Used {
    running: Duration,
    waiting: Duration,
    back_offs: usize,
    overdue: bool,
    stall: bool,
    background: bool,
    handback: bool,
    fresh_start: bool,
}

impl<'a> Conversation<'a> {
    pub fn open(agent: &'a Agent, desk: &'a Desk, label: &'a str, prompt: &Prompt) -> Result<Self> {
        let plugin = skills::unpack(desk.scratch)?;
        Ok(Self {
            agent,
            desk,
            label,
            skill: prompt.task.skill(),
            brief: prompt.text(agent.harness.name, plugin.path(), desk.handback.dir()),
            plugin,
            log: desk.journal.file(&format!("{label}.jsonl"))?,
            progress: Progress::new(desk, prompt.is_confidential()),
            thread: Thread::default(),
            spend: Spend::default(),
            used: Used::default(),
        })
    }

    pub fn hold(mut self, accept: &dyn Fn(&Handback) -> Result<()>) -> (Spend, Result<()>) {
        let mut resume = None;
        loop {
            match self.launch(resume.as_ref()).and_then(|ending| self.next(ending, resume, accept)) {
                Ok(Some(reason)) => resume = Some(reason),
                done => return (self.spend, done.map(drop)),
            }
        }
    }

    /// Why to resume, or `None` if the session is done. `last` is why this launch was made.
    fn next(
        &mut self,
        ending: Ending,
        last: Option<Resume>,
        accept: &dyn Fn(&Handback) -> Result<()>,
    ) -> Result<Option<Resume>> {
        match ending {
            Ending::Good { .. } if self.desk.handback.blocked().is_some() => Ok(None),
            Ending::Good { abandoned } if !abandoned.is_empty() && first_time(&mut self.used.background) => {
                Ok(Some(Resume::Background { tasks: abandoned }))
            }
            Ending::Good { abandoned } => {
                if !abandoned.is_empty() {
                    self.desk.journal.warn("the session again ended with background work unfinished");
                }
                match accept(self.desk.handback) {
                    Err(failure) if failure.kind == Kind::Failed && first_time(&mut self.used.handback) => {
                        Ok(Some(Resume::Handback { problem: failure.cause }))
                    }
                    verdict => verdict.map(|()| None),
                }
            }
            Ending::Stalled => {
                let silence = text::duration(self.agent.limits.stall);
                if first_time(&mut self.used.stall) {
                    return Ok(Some(Resume::Stall { silence }));
                }
                Err(Failure::failed(format!("{} stalled twice, printing nothing for {silence}", self.agent.name()))
                    .hint("if its commands are quiet for that long, raise limits.stall"))
            }
            Ending::Troubled(trouble, failure) => {
                self.ride_out(trouble, failure)?;
                // A Resume that met the trouble may never have reached the model.
                Ok(last.or(Some(Resume::Outage)))
            }
            // The Harness no longer has the session. The work is in the Worktree, so a new one can go on.
            Ending::NeverBegan(_) if last.is_some() && first_time(&mut self.used.fresh_start) => {
                self.thread = Thread::default();
                Ok(last)
            }
            Ending::NeverBegan(failure) => Err(failure),
        }
    }

    fn launch(&mut self, resume: Option<&Resume>) -> Result<Ending> {
        let (agent, desk) = (self.agent, self.desk);
        interrupt::check()?;
        (desk.halt)()?;
        agent.affordable()?;

        let id = self.thread.id.clone();
        let prompt = match (resume, &id) {
            (None, _) => self.brief.clone(),
            (Some(resume), Some(_)) => resume.text(),
            (Some(resume), None) => format!("{}\n# An earlier attempt\n\n{}", self.brief, resume.text()),
        };
        let prompt_file = self.plugin.path().join("prompt.md");
        files::write(&prompt_file, prompt.as_bytes())?;
        self.announce(resume);
        let call = Call {
            options: &agent.harness,
            prompt: &prompt,
            prompt_file: &prompt_file,
            plugin: self.plugin.path(),
            handback: desk.handback.dir(),
            resume: id.as_deref(),
            budget: agent.budget(),
            time: agent.limits.session.saturating_sub(self.used.running),
        };

        let mut reading = Reading::new(self.thread.clone(), agent.harness.permission_mode());
        let started = Instant::now();
        let exit = Launch { agent, desk, progress: &mut self.progress, reading: &mut reading }.run(&call, &self.log);
        self.account(&reading, started.elapsed());
        Ending::of(agent, &reading, &exit?, &self.progress)
    }

    fn announce(&mut self, resume: Option<&Resume>) {
        let (journal, label, harness) = (self.desk.journal, self.label, self.agent.name());
        let log = self.log.file_name().unwrap_or_default().to_string_lossy().into();
        journal.record(Event::SessionStarted { label: label.into(), harness: harness.into(), log });
        if let Some(resume) = resume {
            journal.step(Phase::Agent, format!("resuming the {label} session: {}", resume.summary()));
        } else {
            journal.step(Phase::Agent, format!("running the {label} session with {harness}"));
            self.progress.skill(self.skill);
        }
    }

    fn account(&mut self, reading: &Reading, took: Duration) {
        let spend = reading.spend();
        self.thread = reading.thread.clone();
        self.used.running += took;
        self.spend += spend;
        self.agent.shared().spent += spend;
        if reading.model.is_some() {
            self.agent.shared().model.clone_from(&reading.model);
        }
        self.desk.journal.record(Event::SessionEnded { spend });
        let tokens = (spend.tokens > 0).then(|| format!("{} tokens", spend.tokens));
        let used = [Some(text::duration(took)), spend.cost.map(|cost| format!("${cost:.2}")), tokens];
        let used = text::list(used.into_iter().flatten());
        self.desk.journal.step(Phase::Own, format!("the {} session ended: {used}", self.label));
    }

    /// Waits until the trouble has passed, or fails if waiting will not help.
    fn ride_out(&mut self, trouble: Trouble, exit: Failure) -> Result<()> {
        let (name, mode) = (self.agent.name(), self.agent.harness.permission_mode());
        let stop = |cause: String, hint: &str| Failure::circumstance(cause).hint(hint);
        let unfit = match trouble {
            Trouble::Limit { resets } => return self.wait_for_reset(resets),
            Trouble::Transient => return self.back_off(exit),
            Trouble::Budget => return Err(self.agent.over_budget()),
            Trouble::Login => stop(format!("{name} has lost its login ({exit})"), self.agent.adapter().login),
            Trouble::Billing => stop(format!("{name} has no credit left ({exit})"), "add credit to its account"),
            Trouble::Mode => stop(
                format!("{name} did not get {mode} mode, so its commands would be refused"),
                "choose a model that supports it, see that no setting disables it, or set harness.claude.permission_mode",
            ),
            Trouble::Unchecked => stop(
                format!("auto mode cannot check {name}'s commands, so they are refused"),
                "connect without the gateway that drops the check, or set harness.claude.permission_mode",
            ),
            Trouble::Skills => stop(
                format!("{name} did not load the Factory skills"),
                "update it, and see that no setting or argument disables plugins or slash commands",
            ),
        };
        self.agent.shared().unfit = Some(unfit.clone());
        Err(unfit)
    }

    fn back_off(&mut self, exit: Failure) -> Result<()> {
        let Some(&pause) = BACK_OFF.get(self.used.back_offs) else {
            return Err(exit.hint("its API kept failing; try again later"));
        };
        self.used.back_offs += 1;
        let pause = self.agent.pace.poll.unwrap_or(pause);
        self.wait(pause, format!("{exit}; trying again in {}", text::duration(pause)))
    }

    fn wait_for_reset(&mut self, resets: Option<Time>) -> Result<()> {
        let (agent, now) = (self.agent, Utc::now());
        let known = resets.and_then(|resets| (resets - now).to_std().ok());
        // A reset that has just passed is believed once.
        let known =
            known.or_else(|| (resets.is_some() && first_time(&mut self.used.overdue)).then_some(Duration::ZERO));
        let left = known.unwrap_or(if resets.is_some() { RESET_OVERDUE } else { RESET_UNKNOWN });
        let pause = match known {
            Some(left) => left + agent.pace.poll.unwrap_or(PAST_RESET).min(PAST_RESET),
            None => agent.pace.poll.unwrap_or(left),
        };
        self.used.waiting += left;
        let too_long = self.used.waiting > agent.limits.usage_wait;

        let until = now + if known.is_some() || too_long { left } else { pause };
        let cause = match known {
            Some(_) => format!("{} hit its usage limit, which resets {}", agent.name(), clock(until)),
            None => format!("{} hit its usage limit", agent.name()),
        };
        let failure = Failure::circumstance(&cause).hint("go on once it has reset, or raise limits.usage_wait");
        agent.usage.note_limit(until);
        agent.shared().limited = Some((failure.clone(), until));
        if too_long { Err(failure) } else { self.wait(pause, format!("{cause}; waiting {}", text::duration(pause))) }
    }

    fn wait(&self, pause: Duration, why: String) -> Result<()> {
        self.desk.journal.step(Phase::Waiting, why);
        interrupt::sleep_unless(pause, || interrupt::check().and_then(|()| (self.desk.halt)()))
    }
}

fn first_time(used: &mut bool) -> bool {
    !mem::replace(used, true)
}

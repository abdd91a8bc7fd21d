//! CI as a function of the clock and of the files in a commit.
//!
//! When a commit arrives, the whole future of its checks is laid down. The API then shows as much
//! of it as has happened.

use serde::{Deserialize, Serialize};

use super::super::stage::{DAY, Stage, Time, now};
use super::{Hub, Refusal};

/// The way in which a job goes wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Failure {
    Plain,
    TimedOut,
    Cancelled,
    RunnerLost,
    /// It fails without a step, for this reason.
    NeverStarted(String),
    /// Its workflow cannot start, and shows no job at all.
    InvalidWorkflow,
    /// Its workflow waits for someone to approve it, and shows no job at all.
    NeedsApproval,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum RedWhen {
    /// The commit has all of these files.
    Files(Vec<String>),
    /// It runs for a pull request, up to this attempt.
    Attempts(u32),
}

/// One check of the repository. Times are milliseconds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub name: String,
    /// `None` for a commit status from outside Actions.
    pub workflow: Option<String>,
    pub failure: Failure,
    pub log: String,
    /// How many lines of chatter surround the log on either side.
    pub log_padding: usize,
    pub duration: Time,
    pub delay: Time,
    workflow_delay: Time,
    red_when: RedWhen,
    awaited_mark: Option<String>,
    skips_drafts: bool,
    on_base: bool,
    on_every_push: bool,
}

impl Job {
    /// A job of the workflow `CI` that ends at once, and is red on a commit with a file `broken`.
    /// It runs for pull requests and for pushes to `main` and `develop`.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            workflow: Some("CI".into()),
            failure: Failure::Plain,
            log: "test counts_widgets ... \x1b[31mFAILED\x1b[0m\nassertion failed: 2 != 3".into(),
            log_padding: 3,
            duration: 0,
            delay: 0,
            workflow_delay: 0,
            red_when: RedWhen::Files(vec!["broken".into()]),
            awaited_mark: None,
            skips_drafts: false,
            on_base: true,
            on_every_push: false,
        }
    }

    /// The same as a commit status from an outside service.
    pub fn status(name: &str) -> Self {
        Self { workflow: None, ..Self::new(name) }
    }

    pub fn in_workflow(self, name: &str) -> Self {
        Self { workflow: Some(name.into()), ..self }
    }

    pub fn takes(self, duration: Time) -> Self {
        Self { duration, ..self }
    }

    /// The job shows this long after its workflow run, as one with `needs:` does.
    pub fn appears_after(self, delay: Time) -> Self {
        Self { delay, ..self }
    }

    /// Not even its workflow run shows for this long.
    pub fn queued_for(self, workflow_delay: Time) -> Self {
        Self { workflow_delay, ..self }
    }

    /// It stays in progress until the mark is set.
    pub fn runs_until(self, mark: &str) -> Self {
        Self { awaited_mark: Some(mark.into()), ..self }
    }

    /// Red on a commit that has all of these files.
    pub fn red_with(self, files: &[&str]) -> Self {
        Self { red_when: RedWhen::Files(files.iter().map(|&file| file.into()).collect()), ..self }
    }

    pub fn never_red(self) -> Self {
        self.red_for_attempts(0)
    }

    /// Red on every pull request, whatever its files, for so many attempts.
    pub fn red_for_attempts(self, attempts: u32) -> Self {
        Self { red_when: RedWhen::Attempts(attempts), ..self }
    }

    pub fn failing_as(self, failure: Failure) -> Self {
        Self { failure, ..self }
    }

    pub fn logging(self, log: &str, log_padding: usize) -> Self {
        Self { log: log.into(), log_padding, ..self }
    }

    /// Skipped on a draft, and started when that is marked ready.
    pub fn skips_drafts(self) -> Self {
        Self { skips_drafts: true, ..self }
    }

    pub fn only_for_pull_requests(self) -> Self {
        Self { on_base: false, ..self }
    }

    /// It runs for pushes to any branch, so a pull request's head has it twice.
    pub fn on_every_push(self) -> Self {
        Self { on_every_push: true, ..self }
    }

    fn starts_on(&self, trigger: Trigger, branch: &str) -> bool {
        match trigger {
            Trigger::Push => self.on_every_push || self.on_base && ["main", "develop"].contains(&branch),
            Trigger::Pull { .. } => true,
            Trigger::Readied => self.skips_drafts,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Trigger {
    Push,
    Pull { draft: bool },
    Readied,
}

/// One attempt of a job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    pub id: u64,
    pub job: Job,
    pub starts: Time,
    pub ends: Time,
    pub red: bool,
    skipped: bool,
}

impl Check {
    pub fn is_shown(&self) -> bool {
        self.starts <= now() && !self.stops_its_workflow()
    }

    pub fn status(&self) -> &'static str {
        if self.ends <= now() { "completed" } else { "in_progress" }
    }

    pub fn conclusion(&self) -> Option<&'static str> {
        (self.ends <= now()).then_some(match self.job.failure {
            _ if self.skipped => "skipped",
            _ if !self.red => "success",
            Failure::TimedOut => "timed_out",
            Failure::Cancelled => "cancelled",
            Failure::InvalidWorkflow => "startup_failure",
            Failure::NeedsApproval => "action_required",
            Failure::Plain | Failure::RunnerLost | Failure::NeverStarted(_) => "failure",
        })
    }

    pub fn passed(&self) -> bool {
        self.ends <= now() && !self.red
    }

    pub fn has_steps(&self) -> bool {
        !(self.skipped || self.red && matches!(self.job.failure, Failure::NeverStarted(_)))
    }

    pub fn annotation(&self) -> Option<&str> {
        (self.red && self.ends <= now()).then_some(match &self.job.failure {
            Failure::NeverStarted(reason) => reason,
            Failure::RunnerLost => "The hosted runner lost communication with the server.",
            Failure::Cancelled => "The operation was canceled.",
            _ => "Process completed with exit code 1.",
        })
    }

    fn stops_its_workflow(&self) -> bool {
        self.red && matches!(self.job.failure, Failure::InvalidWorkflow | Failure::NeedsApproval)
    }
}

/// A workflow run with its check suite, or an outside service's statuses, on one commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub id: u64,
    pub workflow: Option<String>,
    pub branch: String,
    pub sha: String,
    pub trigger: Trigger,
    pub created: Time,
    pub attempt: u32,
    /// The newest attempt of each job.
    pub checks: Vec<Check>,
    /// The attempts that a re-run replaced.
    pub replaced: Vec<Check>,
}

impl Run {
    pub fn event(&self) -> &'static str {
        if self.trigger == Trigger::Push { "push" } else { "pull_request" }
    }

    pub fn workflow_path(&self) -> String {
        workflow_path(self.workflow.as_deref().unwrap_or_default())
    }

    pub fn workflow_id(&self) -> u64 {
        let mix = |id: u64, byte| (id * 31 + u64::from(byte)) % 1_000_000_007;
        self.workflow_path().bytes().fold(0, mix)
    }

    pub fn shown(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| check.is_shown())
    }

    pub fn updated(&self) -> Time {
        let moments = self.checks.iter().flat_map(|check| [check.starts, check.ends]);
        moments.filter(|at| *at <= now()).fold(self.created, Time::max)
    }

    pub fn status(&self) -> &'static str {
        if self.checks.iter().all(|check| check.ends <= now()) {
            "completed"
        } else if self.shown().next().is_some() {
            "in_progress"
        } else {
            "queued"
        }
    }

    pub fn conclusion(&self) -> Option<&'static str> {
        let ends: Option<Vec<_>> = self.checks.iter().map(Check::conclusion).collect();
        let ends = ends?;
        let gravest = ["startup_failure", "action_required", "failure", "timed_out", "cancelled", "success"];
        gravest.into_iter().find(|end| ends.contains(end)).or(Some("skipped"))
    }
}

pub fn workflow_path(workflow: &str) -> String {
    format!(".github/workflows/{}.yml", workflow.to_lowercase())
}

impl Hub {
    pub fn start_ci(&mut self, trigger: Trigger, branch: &str, sha: &str) {
        let mut jobs = self.jobs.clone();
        jobs.retain(|job| job.starts_on(trigger, branch));
        if jobs.is_empty() || self.origin.message(sha).contains("[skip ci]") {
            return;
        }
        let files = self.origin.files(sha);
        for mut run in self.new_runs(jobs, trigger, branch, sha) {
            for check in &mut run.checks {
                check.skipped = check.job.skips_drafts && trigger == Trigger::Pull { draft: true };
                check.red = !check.skipped && goes_red(&check.job, &files, trigger, 1);
                if check.skipped {
                    (check.starts, check.ends, run.created) = (now(), now(), now());
                }
            }
            self.runs.push(run);
        }
    }

    /// Gives a commit the checks that it passed yesterday.
    pub fn passed_yesterday(&mut self, trigger: Trigger, branch: &str, sha: &str) {
        let mut jobs = self.jobs.clone();
        jobs.retain(|job| job.starts_on(trigger, branch));
        for mut run in self.new_runs(jobs, trigger, branch, sha) {
            run.created -= DAY;
            for check in &mut run.checks {
                check.starts -= DAY;
                check.ends = check.starts + check.job.duration;
            }
            self.runs.push(run);
        }
    }

    fn new_runs(&mut self, jobs: Vec<Job>, trigger: Trigger, branch: &str, sha: &str) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        for job in jobs {
            let known = runs.iter().position(|run| run.workflow == job.workflow);
            let index = known.unwrap_or_else(|| {
                runs.push(Run {
                    id: self.next_id(),
                    workflow: job.workflow.clone(),
                    branch: branch.into(),
                    sha: sha.into(),
                    trigger,
                    created: now() + job.workflow_delay,
                    attempt: 1,
                    checks: Vec::new(),
                    replaced: Vec::new(),
                });
                runs.len() - 1
            });
            let check = self.new_check(job, runs[index].created);
            runs[index].checks.push(check);
        }
        runs
    }

    fn new_check(&mut self, job: Job, queued: Time) -> Check {
        let starts = queued + job.delay;
        let ends = if job.awaited_mark.is_some() { Time::MAX } else { starts + job.duration };
        Check { id: self.next_id(), job, starts, ends, red: false, skipped: false }
    }

    pub(super) fn release_jobs(&mut self, stage: &Stage) {
        let checks = self.runs.iter_mut().flat_map(|run| &mut run.checks);
        for check in checks.filter(|check| check.ends == Time::MAX) {
            if check.job.awaited_mark.as_ref().is_some_and(|mark| stage.marked(mark)) {
                check.ends = now().max(check.starts);
            }
        }
    }

    pub fn rerun(&mut self, id: u64, only_failed: bool) -> Result<(), Refusal> {
        let mut run = self.run(id)?.clone();
        if run.status() != "completed" {
            return Err(Refusal::new(403, "This workflow is already running"));
        }
        let again = |check: &Check| check.red || !only_failed;
        if run.checks.iter().any(Check::stops_its_workflow) || !run.checks.iter().any(again) {
            return Err(Refusal::new(403, "This workflow run cannot be retried"));
        }
        run.attempt += 1;
        let files = self.origin.files(&run.sha);
        for check in run.checks.iter_mut().filter(|check| again(check)) {
            let red = goes_red(&check.job, &files, run.trigger, run.attempt);
            let fresh = Check { red, ..self.new_check(check.job.clone(), now()) };
            run.replaced.push(std::mem::replace(check, fresh));
        }
        *self.runs.iter_mut().find(|old| old.id == id).unwrap() = run;
        Ok(())
    }

    pub fn run(&self, id: u64) -> Result<&Run, Refusal> {
        let run = self.runs.iter().find(|run| run.id == id);
        run.ok_or_else(|| Refusal::new(404, "Not Found"))
    }

    pub fn check(&self, id: u64) -> Result<(&Run, &Check), Refusal> {
        let mut all =
            (self.runs.iter()).flat_map(|run| run.checks.iter().chain(&run.replaced).map(move |check| (run, check)));
        all.find(|(_, check)| check.id == id).ok_or_else(|| Refusal::new(404, "Not Found"))
    }

    /// The runs on a commit that GitHub shows by now, oldest first.
    pub fn shown_runs(&self, sha: &str) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(move |run| run.sha == sha && run.created <= now())
    }

    /// Check runs of every workflow run, superseded ones too, and the newest of each status.
    pub fn shown_checks(&self, sha: &str) -> Vec<(&Run, &Check)> {
        let statuses = self.shown_runs(sha).filter(|run| run.workflow.is_none()).last();
        let runs = self.shown_runs(sha).filter(|run| run.workflow.is_some()).chain(statuses);
        runs.flat_map(|run| run.shown().map(move |check| (run, check))).collect()
    }

    /// The truth about a commit, which counts the jobs that GitHub does not show yet.
    pub fn is_green(&self, sha: &str) -> bool {
        let runs = self.runs.iter().filter(|run| run.sha == sha);
        let newest: std::collections::BTreeMap<_, _> = runs.map(|run| ((&run.workflow, run.event()), run)).collect();
        newest.values().all(|run| run.checks.iter().all(Check::passed))
    }
}

fn goes_red(job: &Job, files: &[String], trigger: Trigger, attempt: u32) -> bool {
    match &job.red_when {
        RedWhen::Files(culprits) => culprits.iter().all(|file| files.contains(file)),
        RedWhen::Attempts(last) => trigger != Trigger::Push && attempt <= *last,
    }
}

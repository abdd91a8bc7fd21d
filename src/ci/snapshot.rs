//! A commit's checks at one moment, in one shape, with superseded workflow runs left out.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, Utc};

use crate::github::checks::{Job, ListedRun, Reports, Status, Suite, Workflow, WorkflowRun};
use crate::text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// By id, since two workflows may share a name.
    Workflow(u64),
    App(String),
    Status,
}

/// What makes two checks on different commits the same check.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub source: Source,
    pub event: String,
    /// `None` where a whole run stands for itself: it is unfinished, or red without a red job.
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Pending,
    AwaitingApproval,
    Passed,
    Skipped,
    Failed,
    Cancelled,
}

impl Standing {
    fn of(status: &str, conclusion: Option<&str>) -> Self {
        match (status, conclusion) {
            ("COMPLETED", Some("SUCCESS" | "NEUTRAL")) => Self::Passed,
            ("COMPLETED", Some("SKIPPED")) => Self::Skipped,
            ("COMPLETED", Some("CANCELLED" | "STALE")) => Self::Cancelled,
            ("COMPLETED", Some("ACTION_REQUIRED")) | ("WAITING", _) => Self::AwaitingApproval,
            ("COMPLETED", Some(_)) => Self::Failed,
            _ => Self::Pending,
        }
    }

    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Pending | Self::AwaitingApproval)
    }

    pub fn is_red(self) -> bool {
        matches!(self, Self::Failed | Self::Cancelled)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// Unique to this attempt at the check.
    pub id: String,
    pub key: Key,
    /// For people: `CI / test`.
    pub label: String,
    pub standing: Standing,
    pub url: Option<String>,
    pub suite: Option<String>,
    pub attempt: Option<Attempt>,
    pub job: Option<u64>,
    pub started: Option<DateTime<Utc>>,
    pub ended: Option<DateTime<Utc>>,
    /// What an outside service said about it.
    pub description: Option<String>,
}

/// One attempt at a workflow run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Attempt {
    pub run: u64,
    pub number: u32,
}

impl Attempt {
    /// The id of the check by which the run stands for itself.
    pub fn id(self) -> String {
        format!("{}/{}", self.run, self.number)
    }
}

impl Check {
    /// Who reports it: all of Actions, one app, or one status context.
    pub fn provider(&self) -> String {
        match &self.key.source {
            Source::Workflow(_) => "GitHub Actions".into(),
            Source::App(slug) => slug.clone(),
            Source::Status => self.label.clone(),
        }
    }
}

pub fn names(checks: &[Check]) -> String {
    let mut labels: Vec<_> = checks.iter().map(|check| &check.label).collect();
    labels.sort();
    labels.dedup();
    text::list(labels)
}

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub checks: Vec<Check>,
    /// When the first run was created and the last check ended.
    pub span: Option<(DateTime<Utc>, DateTime<Utc>)>,
}

impl Snapshot {
    /// `listed` adds the workflow runs that the commit's own suites leave out.
    pub fn of(reports: &Reports, listed: &[ListedRun]) -> Self {
        let known =
            |run: &&ListedRun| reports.suites.iter().flat_map(|s| &s.workflow_run).any(|known| known.id == run.id);
        let unlisted: Vec<_> = listed.iter().filter(|run| !known(run)).map(as_suite).collect();
        let (mut newest, mut apps) = (BTreeMap::<_, (u64, &Suite)>::new(), Vec::new());
        for suite in reports.suites.iter().chain(&unlisted) {
            match &suite.workflow_run {
                Some(run) => {
                    let kept = newest.entry((run.workflow.id, &run.event)).or_insert((run.id, suite));
                    *kept = std::cmp::max_by_key(*kept, (run.id, suite), |(id, _)| *id);
                }
                // An installed app can leave an empty suite queued for ever.
                None if suite.jobs.is_empty() => {}
                None => apps.push(suite),
            }
        }
        let suites: Vec<_> = newest.into_values().map(|(_, suite)| suite).chain(apps).collect();
        let jobs = suites.iter().flat_map(|suite| &suite.jobs).filter_map(|job| job.completed_at);
        let created = suites.iter().map(|suite| suite.created_at);
        let moments: Vec<_> = created.chain(jobs).chain(reports.statuses().iter().map(|s| s.created_at)).collect();
        Self {
            checks: suites.into_iter().flat_map(checks_of).chain(reports.statuses().iter().map(status_check)).collect(),
            span: moments.iter().min().copied().zip(moments.iter().max().copied()),
        }
    }

    pub fn is_finished(&self) -> bool {
        self.checks.iter().all(|check| check.standing.is_finished())
    }

    pub fn duration(&self) -> Option<Duration> {
        self.span.and_then(|(start, end)| (end - start).to_std().ok()).filter(|time| !time.is_zero())
    }
}

fn checks_of(suite: &Suite) -> Vec<Check> {
    let run = suite.workflow_run.as_ref();
    let app = suite.app.as_ref().map_or("an app", |app| &app.slug);
    let attempt = run.map(|run| Attempt { run: run.id, number: run.run_attempt });
    let whole = Check {
        id: attempt.map_or_else(|| suite.id.clone(), Attempt::id),
        key: Key {
            source: run.map_or_else(|| Source::App(app.into()), |run| Source::Workflow(run.workflow.id)),
            event: run.map(|run| run.event.clone()).unwrap_or_default(),
            name: None,
        },
        label: run.map_or(app, |run| &run.workflow.name).into(),
        standing: Standing::of(&suite.status, suite.conclusion.as_deref()),
        url: run.map(|run| run.url.clone()),
        suite: Some(suite.id.clone()),
        attempt,
        job: None,
        started: None,
        ended: None,
        description: None,
    };
    let job_check = |job: &Job| Check {
        id: job.id.to_string(),
        key: Key { name: Some(job.name.clone()), ..whole.key.clone() },
        label: if run.is_some() { format!("{} / {}", whole.label, job.name) } else { job.name.clone() },
        standing: Standing::of(&job.status, job.conclusion.as_deref()),
        url: job.details_url.clone(),
        job: Some(job.id),
        started: job.started_at,
        ended: job.completed_at,
        ..whole.clone()
    };
    let mut checks: Vec<_> = suite.jobs.iter().map(job_check).collect();
    if !whole.standing.is_finished() || whole.standing.is_red() && !checks.iter().any(|job| job.standing.is_red()) {
        checks.push(whole);
    }
    checks
}

fn status_check(status: &Status) -> Check {
    Check {
        id: status.id.clone(),
        key: Key { source: Source::Status, event: String::new(), name: Some(status.context.clone()) },
        label: status.context.clone(),
        standing: match status.state.as_str() {
            "SUCCESS" => Standing::Passed,
            "PENDING" | "EXPECTED" => Standing::Pending,
            _ => Standing::Failed,
        },
        url: status.target_url.clone(),
        suite: None,
        attempt: None,
        job: None,
        started: None,
        ended: None,
        description: status.description.clone(),
    }
}

fn as_suite(run: &ListedRun) -> Suite {
    let workflow = Workflow { id: run.workflow_id, name: run.name.clone().unwrap_or_else(|| "a workflow".into()) };
    let (event, url) = (run.event.clone(), run.html_url.clone());
    Suite {
        id: String::new(),
        status: run.status.to_uppercase(),
        conclusion: run.conclusion.as_deref().map(str::to_uppercase),
        created_at: run.created_at,
        app: None,
        workflow_run: Some(WorkflowRun { id: run.id, run_attempt: run.run_attempt, event, url, workflow }),
        jobs: Vec::new(),
    }
}

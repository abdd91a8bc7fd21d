//! A commit's checks as GitHub reports them, their logs, and re-runs.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::{Value, json};

use super::GitHub;
use super::api::{Answer, part};
use super::pulls::Pull;
use super::repository::Rules;
use super::shapes::{Nodes, nodes};
use crate::failure::Result;
use crate::names::{Branch, Commit, Number};

const JOBS: &str = query!("jobs", "job");

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Reports {
    #[serde(rename = "checkSuites", deserialize_with = "nodes")]
    pub suites: Vec<Suite>,
    status: Option<Statuses>,
}

#[derive(Clone, Debug, Deserialize)]
struct Statuses {
    contexts: Vec<Status>,
}

impl Reports {
    pub fn statuses(&self) -> &[Status] {
        self.status.as_ref().map_or(&[], |status| &status.contexts)
    }
}

/// One app's checks on a commit; for Actions, one workflow run's.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Suite {
    pub id: String,
    pub status: String,
    pub conclusion: Option<String>,
    pub created_at: DateTime<Utc>,
    pub app: Option<App>,
    pub workflow_run: Option<WorkflowRun>,
    #[serde(rename = "checkRuns", deserialize_with = "nodes")]
    pub jobs: Vec<Job>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct App {
    pub slug: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkflowRun {
    #[serde(rename = "databaseId")]
    pub id: u64,
    pub run_attempt: u32,
    pub event: String,
    pub url: String,
    pub workflow: Workflow,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Workflow {
    #[serde(rename = "databaseId")]
    pub id: u64,
    pub name: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    #[serde(rename = "databaseId")]
    pub id: u64,
    pub name: String,
    pub status: String,
    pub conclusion: Option<String>,
    pub started_at: Option<DateTime<Utc>>,
    pub completed_at: Option<DateTime<Utc>>,
    pub details_url: Option<String>,
}

/// A commit status, from a service outside Actions.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub id: String,
    pub context: String,
    pub state: String,
    pub description: Option<String>,
    pub target_url: Option<String>,
    pub created_at: DateTime<Utc>,
}

/// A workflow run as Actions itself lists it.
#[derive(Clone, Debug, Deserialize)]
pub struct ListedRun {
    pub id: u64,
    pub name: Option<String>,
    pub workflow_id: u64,
    pub event: String,
    pub status: String,
    pub conclusion: Option<String>,
    pub run_attempt: u32,
    pub html_url: String,
    pub created_at: DateTime<Utc>,
}

/// What GitHub says about why a job ended as it did.
#[derive(Clone, Debug)]
pub struct Explanation {
    pub job: u64,
    pub never_started: bool,
    pub notes: Vec<String>,
}

/// What CI did lately, and what it must do.
pub struct History {
    /// The heads of recently merged pull requests. `None` for one with more checks than were read.
    pub merged: Vec<Option<Reports>>,
    pub base_had_checks: bool,
    pub required: Vec<String>,
}

impl GitHub {
    /// Every page of a commit's checks, and the pull request as it was just before.
    pub fn checks(&self, commit: &Commit, pull: Number) -> Result<(Reports, Pull)> {
        const QUERY: &str = query!("checks", "pull", "suite", "job");
        let variables = json!({"commit": commit, "number": pull});
        let mut data: Value = self.read(QUERY, variables, "/repository", Some("/object/checkSuites"))?;
        let suites = data.pointer_mut("/object/checkSuites/nodes").and_then(Value::as_array_mut);
        for suite in suites.into_iter().flatten() {
            let variables = json!({"suite": suite["id"], "explain": false});
            let mut page = json!({"node": suite.take()});
            self.turn_pages(&mut page, JOBS, variables, "/node/checkRuns", "after")?;
            *suite = page["node"].take();
        }
        // For a moment after a push, GitHub may not know the commit.
        Ok((part::<Option<_>>(&data, "/object")?.unwrap_or_default(), part(&data, "/pullRequest")?))
    }

    /// A workflow that could not start may be listed here and nowhere else.
    pub fn workflow_runs(&self, commit: &Commit) -> Result<Vec<ListedRun>> {
        let mut runs = Vec::new();
        for page in 1.. {
            let path = format!("actions/runs?head_sha={commit}&per_page=100&page={page}");
            let more: Vec<ListedRun> = match self.ask(&self.rest("GET", &path, None))? {
                // Actions is switched off here.
                Err(refusal) if refusal.status == 404 => Vec::new(),
                listed => part(&listed?, "/workflow_runs")?,
            };
            let last = more.len() < 100;
            runs.extend(more);
            if last {
                break;
            }
        }
        Ok(runs)
    }

    pub fn history(&self, base: &Branch) -> Result<History> {
        let variables = json!({"base": base.head_ref()});
        let data: Value = self.read(query!("history", "protection", "suite", "job"), variables, "/repository", None)?;
        let Nodes::<Value>(commits) = part(&data, "/ref/target/history")?;
        let Nodes::<Value>(pulls) = part(&data, "/pullRequests")?;
        let heads = pulls.iter().map(|pull| &pull["commits"]["nodes"][0]["commit"]).filter(|head| !head.is_null());
        let reports =
            |head: &Value| (head["checkSuites"]["pageInfo"]["hasNextPage"] != true).then(|| part(head, "")).transpose();
        Ok(History {
            merged: heads.map(reports).collect::<Result<_>>()?,
            base_had_checks: commits.iter().any(|commit| !commit["statusCheckRollup"].is_null()),
            required: Rules::of(&data["ref"]).required_checks,
        })
    }

    pub fn explain(&self, suite: &str) -> Result<Vec<Explanation>> {
        let Nodes::<Value>(jobs) =
            self.read(JOBS, json!({"suite": suite, "explain": true}), "/node/checkRuns", Some(""))?;
        let explain = |job: &Value| {
            let annotations = job["annotations"]["nodes"].as_array().into_iter().flatten().map(|note| &note["message"]);
            let notes = annotations.chain([&job["summary"]]).filter_map(Value::as_str).map(String::from).collect();
            // A test report that an action posts has no steps either, but it has a summary.
            let never_started = job["steps"]["totalCount"] == 0 && job["summary"].as_str().is_none_or(str::is_empty);
            Ok(Explanation { job: part(job, "/databaseId")?, never_started, notes })
        };
        jobs.iter().map(explain).collect()
    }

    /// Feeds an Actions job's log to a fresh `S`, piece by piece.
    pub fn job_log<S: Default>(&self, job: u64, feed: fn(&mut S, &[u8])) -> Result<Answer<S>> {
        self.download(&format!("actions/jobs/{job}/logs"), feed)
    }

    /// Starts the attempt after `attempt` of a workflow run: its failed jobs, or `all` of it.
    pub fn rerun(&self, run: u64, attempt: u32, all: bool) -> Result<Answer<()>> {
        let path = format!("actions/runs/{run}");
        let look = || {
            let now = self.ask(&self.rest("GET", &path, None))??;
            Ok((now["run_attempt"] != attempt || now["status"] != "completed").then_some(()))
        };
        let request = self.rest("POST", &format!("{path}/{}", if all { "rerun" } else { "rerun-failed-jobs" }), None);
        match self.write_once(&request, |_| Ok(()), look)? {
            Err(refusal) => Ok(look()?.ok_or(refusal)),
            started => Ok(started),
        }
    }
}

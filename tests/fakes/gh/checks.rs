//! GraphQL fields of commits and of the checks on them.

use serde_json::{Value, json};

use super::super::hub::{Check, Hub, Refusal, Run, URL};
use super::graphql::{Answer, Node, connection, maybe, no_field, plain};
use super::repository::{full_ref, list, object, text};
use super::{Result, timestamp};

const ACTIONS_APP: u64 = 15368;
/// The suite of an app that never runs anything.
const IDLE_SUITE: u64 = 1;

fn upper(word: Option<&str>) -> Answer {
    plain(word.map(str::to_uppercase))
}

pub fn commit(hub: &Hub, sha: &str, field: &str, args: &Value) -> Result<Answer> {
    let log = |format: &str| hub.origin.git(&["log", "-1", &format!("--format={format}"), sha]).unwrap_or_default();
    Ok(match field {
        "__typename" => plain("Commit"),
        "id" => plain(format!("C_{sha}")),
        "oid" => plain(sha),
        "message" => plain(log("%B")),
        "messageHeadline" => plain(log("%s")),
        "messageBody" => plain(log("%b")),
        "committedDate" => plain(timestamp(log("%ct").parse::<i64>().unwrap() * 1000)),
        "parents" => connection(log("%P").split_whitespace().map(|sha| Node::Commit(sha.into())), args)?,
        "history" => connection(hub.origin.lines(&["rev-list", sha]).into_iter().map(Node::Commit), args)?,
        "file" => {
            let path = text(args, "path");
            let found = object(hub, &format!("{sha}:{path}"));
            let found = found.ok_or_else(|| Refusal::not_found(format!("a file with the path '{path}'")))?;
            Answer::Record(vec![("name", plain(path.rsplit('/').next())), ("object", found.into())])
        }
        "statusCheckRollup" | "checkSuites" if !hub.settings.checks_readable => {
            return Err(Refusal::new(403, "Resource not accessible by personal access token").into());
        }
        "statusCheckRollup" => maybe(hub.shown_checks(sha).first().map(|_| Node::Rollup(sha.into()))),
        "checkSuites" => {
            let idle = hub.settings.idle_app && args["filterBy"]["appId"].is_null();
            let runs = hub.shown_runs(sha).filter(|run| run.workflow.is_some());
            let ids = idle.then_some(IDLE_SUITE).into_iter().chain(runs.map(|run| run.id));
            connection(ids.map(Node::Suite), args)?
        }
        "status" => {
            let statuses = hub.shown_checks(sha).into_iter().filter(|(run, _)| run.workflow.is_none());
            let contexts: Vec<Answer> = statuses.map(|(_, check)| Node::Check(check.id).into()).collect();
            maybe((!contexts.is_empty()).then(|| Answer::Record(vec![("contexts", Answer::List(contexts))])))
        }
        _ => return no_field("Commit", field),
    })
}

pub fn rollup(hub: &Hub, sha: &str, field: &str, args: &Value) -> Result<Answer> {
    let checks = || hub.shown_checks(sha).into_iter().map(|(_, check)| check);
    Ok(match field {
        "__typename" => plain("StatusCheckRollup"),
        "state" if checks().any(|check| check.red && check.conclusion().is_some()) => plain("FAILURE"),
        "state" => plain(if checks().all(Check::passed) { "SUCCESS" } else { "PENDING" }),
        "contexts" => connection(checks().map(|check| Node::Check(check.id)), args)?,
        _ => return no_field("StatusCheckRollup", field),
    })
}

pub fn suite(hub: &Hub, id: u64, field: &str, args: &Value) -> Result<Answer> {
    let run = hub.run(id).ok();
    Ok(match field {
        "__typename" => plain("CheckSuite"),
        "id" => plain(format!("CS_{id}")),
        "databaseId" => plain(id),
        "url" => plain(format!("{URL}/actions/runs/{id}")),
        "status" => upper(Some(run.map_or("queued", Run::status))),
        "conclusion" => upper(run.and_then(Run::conclusion)),
        "createdAt" => plain(timestamp(run.map_or(0, |run| run.created))),
        "updatedAt" => plain(timestamp(run.map_or(0, Run::updated))),
        "branch" => maybe(run.and_then(|run| full_ref(hub, &run.branch))),
        "app" => plain(match run {
            Some(_) => json!({ "slug": "github-actions", "name": "GitHub Actions", "databaseId": ACTIONS_APP }),
            None => json!({ "slug": "idle-app", "name": "Idle App", "databaseId": 2 }),
        }),
        "workflowRun" => maybe(run.map(workflow_run)),
        "checkRuns" => {
            let filter = &args["filterBy"];
            let older = run.iter().flat_map(|run| &run.replaced).filter(|_| filter["checkType"] != "LATEST");
            let wanted = |check: &&Check| {
                let ended_as = |end: &&str| check.conclusion().is_some_and(|it| it.eq_ignore_ascii_case(end));
                list(&filter["conclusions"]).is_none_or(|ends| ends.iter().any(ended_as))
            };
            let checks = older.chain(run.into_iter().flat_map(Run::shown)).filter(wanted);
            connection(checks.map(|check| Node::Check(check.id)), args)?
        }
        _ => return no_field("CheckSuite", field),
    })
}

fn workflow_run(run: &Run) -> Value {
    json!({
        "id": format!("WFR_{}", run.id),
        "databaseId": run.id,
        "runNumber": run.id % 1_000_000,
        "runAttempt": run.attempt,
        "event": run.event(),
        "url": format!("{URL}/actions/runs/{}", run.id),
        "createdAt": timestamp(run.created),
        "updatedAt": timestamp(run.updated()),
        "file": { "path": run.workflow_path() },
        "workflow": { "id": format!("W_{}", run.workflow_id()), "databaseId": run.workflow_id(), "name": run.workflow },
    })
}

pub fn check(hub: &Hub, id: u64, field: &str, args: &Value) -> Result<Answer> {
    let (run, check) = hub.check(id)?;
    if field == "isRequired" {
        return Ok(plain(hub.rules.required_checks.contains(&check.job.name)));
    }
    if run.workflow.is_none() {
        return status_context(check, field);
    }
    Ok(match field {
        "__typename" => plain("CheckRun"),
        "id" => plain(format!("CR_{id}")),
        "databaseId" => plain(id),
        "name" => plain(&check.job.name),
        "title" | "summary" | "text" => plain(()),
        "status" => upper(Some(check.status())),
        "conclusion" => upper(check.conclusion()),
        "startedAt" => plain(timestamp(check.starts)),
        "completedAt" => plain(check.conclusion().map(|_| timestamp(check.ends))),
        "detailsUrl" | "url" | "permalink" => plain(format!("{URL}/actions/runs/{}/job/{id}", run.id)),
        "checkSuite" => Node::Suite(run.id).into(),
        "annotations" => {
            let annotation = |message| json!({ "message": message, "path": ".github", "annotationLevel": "FAILURE" });
            connection(check.annotation().map(annotation), args)?
        }
        "steps" => {
            let (status, conclusion) = (upper(Some(check.status())), upper(check.conclusion()));
            let step = vec![("name", plain("Run make test")), ("status", status), ("conclusion", conclusion)];
            connection(check.has_steps().then_some(Answer::Record(step)), args)?
        }
        _ => return no_field("CheckRun", field),
    })
}

fn status_context(check: &Check, field: &str) -> Result<Answer> {
    Ok(match field {
        "__typename" => plain("StatusContext"),
        "id" => plain(format!("SC_{}", check.id)),
        "context" => plain(&check.job.name),
        "state" => upper(check.conclusion().or(Some("pending"))),
        "description" => plain(check.annotation()),
        "targetUrl" => plain(format!("https://ci.example/builds/{}", check.id)),
        "createdAt" => plain(timestamp(check.conclusion().map_or(check.starts, |_| check.ends))),
        _ => return no_field("StatusContext", field),
    })
}

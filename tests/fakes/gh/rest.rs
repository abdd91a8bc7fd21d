//! The few things that only the REST API can do.

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::super::hub::{Check, Hub, OPERATOR, Refusal, Run, URL};
use super::{Error, Response, Result, timestamp};

/// Answers a request whose `target` is relative to the repository.
pub fn answer(hub: &mut Hub, method: &str, target: &str, body: &Value) -> Result<Response> {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let unknown = || Error::Unknown("this route".into());
    let number = |text: &str| text.parse::<u64>().map_err(|_| unknown());
    let ok = |json: Value| Response::json(200, &json);
    let created = |json: Value| Response::json(201, &json);

    Ok(match (method, path.split('/').collect::<Vec<_>>().as_slice()) {
        ("GET", ["collaborators", login, "permission"]) => {
            let permission = hub.permission(login);
            ok(json!({ "permission": permission, "role_name": permission, "user": { "login": login } }))
        }
        ("POST", ["labels"]) => {
            let name = body["name"].as_str().ok_or_else(unknown)?;
            match hub.create_label(name) {
                Ok(()) => created(label(name)),
                Err(Refusal { status, message }) => {
                    let errors = json!([{ "resource": "Label", "code": "already_exists", "field": "name" }]);
                    Response::json(status, &json!({ "message": message, "errors": errors }))
                }
            }
        }
        ("POST", ["issues", issue, "labels"]) => {
            for name in body["labels"].as_array().ok_or_else(unknown)? {
                hub.add_label(number(issue)?, name.as_str().ok_or_else(unknown)?, OPERATOR)?;
            }
            ok(labels(hub, number(issue)?)?)
        }
        ("DELETE", ["issues", issue, "labels", name]) => {
            hub.remove_label(number(issue)?, &percent_decode_str(name).decode_utf8_lossy())?;
            ok(labels(hub, number(issue)?)?)
        }
        ("GET", ["actions", "runs"]) => {
            let sha = parameter(query, "head_sha").ok_or_else(unknown)?;
            let runs = hub.shown_runs(sha).filter(|run| run.workflow.is_some());
            let mut runs: Vec<_> = runs.map(workflow_run).collect();
            runs.reverse();
            ok(json!({ "total_count": runs.len(), "workflow_runs": page(&runs, query) }))
        }
        ("GET", ["actions", "runs", id]) => ok(workflow_run(hub.run(number(id)?)?)),
        ("POST", ["actions", "runs", id, how @ ("rerun" | "rerun-failed-jobs")]) => {
            hub.rerun(number(id)?, *how == "rerun-failed-jobs")?;
            created(json!({}))
        }
        ("GET", ["actions", "jobs", id, "logs"]) => {
            Response::text(200, "text/plain", job_log(hub.check(number(id)?)?.1)?)
        }
        (_, ["security-advisories"]) if hub.settings.private => Response::error(404, "Not Found"),
        ("GET", ["security-advisories"]) => {
            let wanted = |advisory: &&Value| parameter(query, "state").is_none_or(|state| advisory["state"] == state);
            let visible = hub.advisories.iter().filter(|_| hub.permission(OPERATOR) == "admin");
            ok(page(&visible.filter(wanted).cloned().collect::<Vec<_>>(), query))
        }
        ("POST", ["security-advisories"]) => created(draft_advisory(hub, body)?),
        _ => return Err(unknown()),
    })
}

fn parameter<'a>(query: &'a str, name: &str) -> Option<&'a str> {
    query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

fn page(rows: &[Value], query: &str) -> Value {
    let number = |name, default: usize| parameter(query, name).map_or(default, |text| text.parse().unwrap());
    let mut pages = rows.chunks(number("per_page", 30).min(100));
    json!(pages.nth(number("page", 1) - 1).unwrap_or_default())
}

fn label(name: &str) -> Value {
    json!({ "name": name, "node_id": format!("LA_{name}"), "color": "ededed" })
}

fn labels(hub: &Hub, issue: u64) -> Result<Value> {
    Ok(hub.item(issue)?.labels.iter().map(|name| label(name)).collect())
}

fn workflow_run(run: &Run) -> Value {
    json!({
        "id": run.id,
        "check_suite_id": run.id,
        "name": run.workflow,
        "path": run.workflow_path(),
        "workflow_id": run.workflow_id(),
        "event": run.event(),
        "head_sha": run.sha,
        "head_branch": run.branch,
        "status": run.status(),
        "conclusion": run.conclusion(),
        "run_number": run.id % 1_000_000,
        "run_attempt": run.attempt,
        "created_at": timestamp(run.created),
        "updated_at": timestamp(run.updated()),
        "html_url": format!("{URL}/actions/runs/{}", run.id),
    })
}

fn job_log(check: &Check) -> Result<String> {
    if !check.has_steps() {
        return Err(Refusal::new(404, "Not Found").into());
    }
    let stamp = timestamp(check.starts).replace('Z', ".0000000Z");
    let lines = |text: &str| text.lines().map(|line| format!("{stamp} {line}\n")).collect::<String>();
    let padding = lines("test one_of_many_that_pass ... ok").repeat(check.job.log_padding);
    Ok([
        &lines("##[group]Run make test\n##[endgroup]"),
        &padding,
        &lines(&check.job.log),
        &padding,
        &lines("##[error]Process completed with exit code 1.\nPost job cleanup."),
    ]
    .map(String::as_str)
    .concat())
}

fn draft_advisory(hub: &mut Hub, body: &Value) -> Result<Value> {
    if hub.permission(OPERATOR) != "admin" {
        return Err(Refusal::new(403, "Resource not accessible by this account").into());
    }
    let fits = |key: &str, limit| body[key].as_str().is_some_and(|text| text.chars().count() <= limit);
    if !(fits("summary", 1024) && fits("description", 65_535) && body["vulnerabilities"].is_array()) {
        return Err(Refusal::new(422, "Invalid request").into());
    }
    let name = format!("GHSA-2222-3333-{}", 4444 + hub.advisories.len());
    let mut advisory = body.clone();
    advisory["html_url"] = json!(format!("{URL}/security/advisories/{name}"));
    advisory["ghsa_id"] = json!(name);
    advisory["state"] = json!("draft");
    hub.advisories.push(advisory.clone());
    Ok(advisory)
}

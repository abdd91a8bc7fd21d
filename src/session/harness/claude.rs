//! Claude Code.

use chrono::DateTime;
use serde_json::Value;

use super::{Adapter, Amount, Call, Event, Trouble, Window};
use super::{flag, items, probe, prose, session, sum, tool, trouble_of_status, word};
use crate::os::process::Process;
use crate::settings::Harness;

pub const ADAPTER: Adapter = Adapter { command, events, logged_in, login: "log in with `claude auth login`" };

fn command(process: Process, call: &Call) -> Process {
    let options = call.options;
    process
        .args(["-p", "--permission-mode", options.permission_mode()])
        .args(["--plugin-dir".as_ref(), call.plugin, "--add-dir".as_ref(), call.handback])
        .args(["--output-format", "stream-json", "--verbose"])
        .args(flag("--model", options.model.as_ref()))
        .args(flag("--effort", options.effort.as_ref()))
        .args(flag("--max-budget-usd", call.budget.map(|dollars| format!("{:.4}", dollars.max(0.0001)))))
        .args(flag("--resume", call.resume))
        .args(&options.args)
        .env("DISABLE_AUTOUPDATER", "1")
        .input(call.prompt)
}

fn logged_in(harness: &Harness) -> Option<bool> {
    let output = probe(harness, &["auth", "status"]).output().ok()?;
    serde_json::from_slice::<Value>(&output.stdout).ok()?["loggedIn"].as_bool()
}

pub fn events(line: &Value) -> Vec<Event> {
    let mut events = match word(&line["type"]) {
        "system" => system(line),
        "assistant" => assistant(line),
        "rate_limit_event" => rate_limit(&line["rate_limit_info"]),
        "result" => result(line),
        _ => Vec::new(),
    };
    events.extend(session(&line["session_id"]));
    events
}

fn system(line: &Value) -> Vec<Event> {
    let id = || word(&line["task_id"]).to_owned();
    match word(&line["subtype"]) {
        "init" => {
            let names = |all: &Vec<Value>| all.iter().map(|name| word(name).into()).collect();
            let commands = line["slash_commands"].as_array().map(names);
            let equipped = Event::Equipped { mode: line["permissionMode"].as_str().map(Into::into), commands };
            let model = line["model"].as_str().map(|model| Event::Model(model.into()));
            [Event::Working, equipped].into_iter().chain(model).collect()
        }
        "task_started" => vec![Event::TaskStarted { id: id(), what: word(&line["description"]).into() }],
        "task_updated" | "task_notification" => match line["patch"]["status"].as_str().or(line["status"].as_str()) {
            Some("completed" | "failed") => vec![Event::TaskEnded { id: id(), killed: false }],
            Some("killed" | "stopped") => vec![Event::TaskEnded { id: id(), killed: true }],
            _ => Vec::new(),
        },
        // It would retry a 401 for minutes. One retry may follow a refresh of its token.
        "api_retry" if line["error_status"] == 401 && line["attempt"] != 1 => vec![Event::Hopeless(Trouble::Login)],
        "permission_denied" if line["decision_reason_code"] == "auto_mode_no_check_in_session" => {
            vec![Event::Hopeless(Trouble::Unchecked)]
        }
        _ => Vec::new(),
    }
}

fn assistant(line: &Value) -> Vec<Event> {
    let resets = || DateTime::from_timestamp(line["api_error_params"]["rate_limit_info"]["resetsAt"].as_i64()?, 0);
    let trouble = match (word(&line["error"]), word(&line["api_error"])) {
        (_, "usage_limit_reached") => Some(Trouble::Limit { resets: resets() }),
        ("authentication_failed", _) => Some(Trouble::Login),
        ("billing_error", _) => Some(Trouble::Billing),
        ("rate_limit" | "server_error" | "overloaded", _) => Some(Trouble::Transient),
        _ => None,
    };
    let blocks = items(&line["message"]["content"]).iter().filter_map(|block| match word(&block["type"]) {
        "tool_use" => Some(tool(word(&block["name"]), &block["input"])),
        "text" => Some(Event::Said(word(&block["text"]).into())),
        _ => None,
    });
    blocks.chain(trouble.map(Event::Trouble)).collect()
}

fn rate_limit(info: &Value) -> Vec<Event> {
    let resets = |window: &Value| DateTime::from_timestamp(window["resetsAt"].as_i64()?, 0);
    let window = |of: &Value| Some(Window { percent: of["utilization"].as_f64()? * 100.0, resets: resets(of)? });
    let each = info["unifiedWindows"].as_object().into_iter().flat_map(|windows| windows.values());
    let mut events = vec![Event::Quota(each.chain([info]).filter_map(window).collect())];
    if info["status"] == "rejected" && info["isUsingOverage"] != true {
        events.push(Event::Trouble(Trouble::Limit { resets: resets(info) }));
    }
    events
}

fn result(line: &Value) -> Vec<Event> {
    let mut events = vec![Event::Cost(Amount::Total(sum(line, &["total_cost_usd"]))), Event::Tokens(tokens(line))];
    if line["is_error"] == true || word(&line["subtype"]).starts_with("error") {
        let errors: Vec<_> = items(&line["errors"]).iter().map(word).collect();
        let reason = if errors.is_empty() { word(&line["result"]).into() } else { errors.join("; ") };
        events.extend(trouble(line, &reason).map(Event::Trouble));
        events.push(Event::Finished(Err(reason)));
    } else if line["num_turns"] != 0 {
        // A Resume after a killed task opens with a result of no turns, which ends nothing.
        events.push(Event::Finished(Ok(())));
    }
    events
}

fn trouble(result: &Value, reason: &str) -> Option<Trouble> {
    match &result["api_error_status"] {
        _ if result["subtype"] == "error_max_budget_usd" => Some(Trouble::Budget),
        _ if reason.contains("[auto_mode_unchecked]") => Some(Trouble::Unchecked),
        // After any other ending, the text may be the agent's own.
        Value::Null if result["terminal_reason"] == "api_error" => prose::trouble(reason),
        status => trouble_of_status(status),
    }
}

fn tokens(result: &Value) -> Amount {
    const BY_MODEL: &[&str] = &["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"];
    const IN_TURN: &[&str] =
        &["input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    match result["modelUsage"].as_object() {
        Some(models) => Amount::Total(models.values().map(|model| sum(model, BY_MODEL)).sum()),
        None => Amount::More(sum(&result["usage"], IN_TURN)),
    }
}

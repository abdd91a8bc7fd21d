//! OpenCode.

use chrono::{TimeDelta, Utc};
use serde_json::Value;

use super::{Adapter, Amount, Call, Event, Trouble, flag, prose, session, sum, tool, trouble_of_status, word};
use crate::os::process::Process;

/// It has no login check: `opencode auth list` succeeds either way, and some providers need none.
pub const ADAPTER: Adapter =
    Adapter { command, events, logged_in: |_| None, login: "log in with `opencode auth login`" };

fn command(process: Process, call: &Call) -> Process {
    let options = call.options;
    // Without a title it spends a model call on making one up.
    let session = call.resume.map_or(["--title", "thirdshift"], |id| ["--session", id]);
    process
        .args(["run", "--format", "json", "--auto"])
        .args(flag("-m", options.model.as_ref()))
        .args(flag("--variant", options.effort.as_ref()))
        .args(session)
        .args(&options.args)
        .env("OPENCODE_DISABLE_AUTOUPDATE", "1")
        .input(call.prompt)
}

fn events(line: &Value) -> Vec<Event> {
    let part = &line["part"];
    let mut events = match word(&line["type"]) {
        "step_start" => vec![Event::Working],
        "text" => vec![Event::Said(word(&part["text"]).into())],
        "tool_use" => vec![tool(word(&part["tool"]), &part["state"]["input"])],
        "step_finish" => step(part),
        "error" => error(&line["error"]),
        _ => Vec::new(),
    };
    events.extend(session(&line["sessionID"]));
    events
}

fn step(part: &Value) -> Vec<Event> {
    let used = &part["tokens"];
    let tokens = sum(used, &["input", "output", "reasoning"]) + sum(&used["cache"], &["read", "write"]);
    let mut events = vec![Event::Cost(Amount::More(sum(part, &["cost"]))), Event::Tokens(Amount::More(tokens))];
    events.extend((part["reason"] == "stop").then_some(Event::Finished(Ok(()))));
    events
}

fn error(error: &Value) -> Vec<Event> {
    let data = &error["data"];
    let reason = data["message"].as_str().unwrap_or(word(&error["name"]));
    let retry_after = word(&data["responseHeaders"]["retry-after"]).parse::<u32>().ok();
    let trouble = match (retry_after, prose::trouble(reason)) {
        _ if error["name"] == "ProviderAuthError" => Some(Trouble::Login),
        (Some(seconds @ 60..), _) if data["statusCode"] == 429 => {
            Some(Trouble::Limit { resets: Some(Utc::now() + TimeDelta::seconds(seconds.into())) })
        }
        (_, said) => said.or(trouble_of_status(&data["statusCode"])),
    };
    trouble.map(Event::Trouble).into_iter().chain([Event::Finished(Err(reason.into()))]).collect()
}

//! Meta's Muse CLI, from its documentation.

use serde_json::Value;
use uuid::Uuid;

use super::{Adapter, Amount, Call, Event, failed, flag, items, session, sum, tool, word};
use crate::os::process::Process;

pub const ADAPTER: Adapter =
    Adapter { command, events, logged_in: |_| None, login: "log in with `muse login`, or set META_API_KEY" };

fn command(process: Process, call: &Call) -> Process {
    let options = call.options;
    // An id that it has seen before resumes that session.
    let id = call.resume.map_or_else(|| Uuid::new_v4().to_string(), Into::into);
    process
        .args(["exec", "--json", "--yolo", "--session-id", &id])
        .args(["--prompt-file".as_ref(), call.prompt_file])
        .args(flag("--model", options.model.as_ref()))
        .args(flag("--reasoning-effort", options.effort.as_ref()))
        .args(&options.args)
        .env("MUSE_NO_AUTO_UPDATE", "1")
}

fn events(line: &Value) -> Vec<Event> {
    let payload = &line["payload"];
    let mut events = match word(&line["payload_type"]) {
        "run.lifecycle.started" => vec![Event::Working],
        "tool.result" => {
            // The text of a shell's result is itself JSON, with the command in it.
            let input = serde_json::from_str(word(&payload["text"])).unwrap_or_else(|_| payload["edit_facts"].clone());
            vec![tool(payload["correlation_facts"]["tool_name"].as_str().unwrap_or("tool"), &input)]
        }
        "run.usage" => {
            let tokens = items(&payload["models"]).iter().map(|model| sum(model, &["input_tokens", "output_tokens"]));
            vec![Event::Tokens(Amount::More(tokens.sum()))]
        }
        "run.terminal.completed" => vec![Event::Said(word(&payload["text"]).into()), Event::Finished(Ok(()))],
        "run.terminal.failed" => failed(word(&payload["reason"])),
        "run.terminal.cancelled" => vec![Event::Finished(Err("cancelled".into()))],
        _ => Vec::new(),
    };
    events.extend(session(&line["stream"]["id"]).filter(|_| line["stream"]["kind"] == "session"));
    events
}

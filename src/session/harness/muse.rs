//! Meta's Muse CLI, from its documentation.

use serde_json::Value;
use uuid::Uuid;

use super::{Adapter, Amount, Call, Event, failed, flag, session, sum, tool, word};
use crate::os::process::Process;

pub const ADAPTER: Adapter = Adapter { command, events, logged_out: |_| false, login: "run `muse` once and log in" };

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
    let (kind, payload) = (word(&line["payload_type"]), &line["payload"]);
    let mut events = match kind {
        "tool.result" => {
            // The text of a shell's result is itself JSON, with the command in it.
            let inner = serde_json::from_str(word(&payload["text"])).unwrap_or(Value::Null);
            let name = payload["tool_name"].as_str().or(payload["correlation_facts"]["tool_name"].as_str());
            vec![tool(name.unwrap_or("tool"), &inner)]
        }
        "run.terminal.completed" => vec![Event::Said(word(&payload["text"]).into()), Event::Finished(Ok(()))],
        "run.terminal.failed" => failed(word(&payload["reason"])),
        "run.terminal.cancelled" => vec![Event::Finished(Err("cancelled".into()))],
        _ => Vec::new(),
    };
    if kind.starts_with("run.terminal.") {
        events.push(Event::Tokens(Amount::More(sum(&payload["usage"], &["input_tokens", "output_tokens"]))));
    }
    events.extend(session(&line["stream"]["id"]).filter(|_| line["stream"]["kind"] == "session"));
    events
}

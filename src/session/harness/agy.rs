//! Google's Antigravity CLI, from its documentation.

use serde_json::{Value, json};

use super::{Adapter, Amount, Call, Event, Trouble, failed, flag, probe, prose, session, sum, tool, word};
use crate::os::process::Process;
use crate::settings::Harness;

pub const ADAPTER: Adapter = Adapter { command, events, logged_in, login: "run `agy` once and log in" };

const NO_UPDATES: (&str, &str) = ("AGY_CLI_DISABLE_AUTO_UPDATE", "true");

fn command(process: Process, call: &Call) -> Process {
    let options = call.options;
    let message = json!({ "event": "user", "message": { "content": call.prompt } });
    // A bare `-p` would take the next argument for the prompt.
    process
        .args(["-p=", "--input-format", "stream-json", "--output-format", "stream-json"])
        .args(["--dangerously-skip-permissions", "--print-timeout", &format!("{}m", call.time.as_secs() / 60 + 1)])
        .args(flag("--model", options.model.as_ref()))
        .args(flag("--effort", options.effort.as_ref()))
        .args(flag("--conversation", call.resume))
        .args(&options.args)
        .env(NO_UPDATES.0, NO_UPDATES.1)
        .input(format!("{message}\n"))
}

fn logged_in(harness: &Harness) -> Option<bool> {
    let output = probe(harness, &["models"]).env(NO_UPDATES.0, NO_UPDATES.1).output().ok()?;
    let says_no = prose::trouble(&(output.text() + "\n" + &output.stderr)) == Some(Trouble::Login);
    (output.ok() || says_no).then(|| output.ok())
}

fn events(line: &Value) -> Vec<Event> {
    let kind = word(&line["event"]);
    let fields = line.get(kind).unwrap_or(line);
    let mut events = match kind {
        "init" => vec![Event::Working],
        "step_update" => step(fields).into_iter().collect(),
        "result" => result(fields),
        _ => Vec::new(),
    };
    events.extend(session(&line["conversation_id"]).or_else(|| session(&fields["conversation_id"])));
    events
}

/// Each step is reported again whenever its state changes.
fn step(step: &Value) -> Option<Event> {
    match tool(step["tool_name"].as_str()?, &step["tool_info"]["parameters"]) {
        Event::Tool { name, detail, .. } => {
            Some(Event::Tool { id: step.get("step_index").map(Value::to_string), name, detail })
        }
        skill => Some(skill),
    }
}

fn result(result: &Value) -> Vec<Event> {
    let (usage, error) = (&result["usage"], &result["error"]);
    let tokens = usage["total_tokens"].as_f64().unwrap_or_else(|| sum(usage, &["input_tokens", "output_tokens"]));
    let mut events = vec![Event::Tokens(Amount::Total(tokens))];
    match word(&result["status"]) {
        "SUCCESS" => events.extend([Event::Said(word(&result["response"]).into()), Event::Finished(Ok(()))]),
        status => events.extend(failed(error.as_str().or(error["message"].as_str()).unwrap_or(status))),
    }
    events
}

//! xAI's Grok CLI, from its documentation. Its stream follows claude's.

use serde_json::Value;

use super::{Adapter, Call, Event, claude, failed, flag, word};
use crate::os::process::Process;

pub const ADAPTER: Adapter =
    Adapter { command, events, logged_in: |_| None, login: "log in with `grok login`, or set XAI_API_KEY" };

fn command(process: Process, call: &Call) -> Process {
    let options = call.options;
    process
        .args(["--prompt-file".as_ref(), call.prompt_file])
        .args(["--output-format", "streaming-messages-json", "--always-approve", "--no-auto-update"])
        .args(["--sandbox", "off"])
        .args(flag("-m", options.model.as_ref()))
        .args(flag("--effort", options.effort.as_ref()))
        .args(flag("--resume", call.resume))
        .args(&options.args)
        .env("GROK_FOLDER_TRUST", "0")
        .env("GROK_DISABLE_AUTOUPDATER", "1")
}

fn events(line: &Value) -> Vec<Event> {
    if line["type"] == "error" {
        return failed(word(&line["message"]));
    }
    let adapt = |event| match event {
        // It has neither claude's permission modes nor its plugins.
        Event::Equipped { .. } => Vec::new(),
        Event::Finished(Err(reason)) => failed(&reason),
        event => vec![event],
    };
    claude::events(line).into_iter().flat_map(adapt).collect()
}

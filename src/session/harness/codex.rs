//! OpenAI's Codex CLI.

use std::{env, fs};

use serde_json::Value;

use super::{Adapter, Amount, Call, Event, failed, flag, items, probe, session, sum, word};
use crate::os::process::Process;
use crate::session::credentials::codex_home;
use crate::settings::Harness;

pub const ADAPTER: Adapter = Adapter { command, events, logged_in, login: "log in with `codex login`" };

fn command(process: Process, call: &Call) -> Process {
    let options = call.options;
    // The operator's arguments go first, because `resume` takes fewer options than `exec`.
    process
        .arg("exec")
        .args(&options.args)
        .args(call.resume.map(|_| "resume"))
        .args(["--json", "--dangerously-bypass-approvals-and-sandbox"])
        .args(flag("-m", options.model.as_ref()))
        .args(flag("-c", options.effort.as_ref().map(|effort| format!("model_reasoning_effort={effort}"))))
        .args(call.resume)
        .arg("-")
        .input(call.prompt)
}

/// `codex login status` knows nothing of a key in the environment, or of another provider.
fn logged_in(harness: &Harness) -> Option<bool> {
    let config = fs::read_to_string(codex_home().join("config.toml")).unwrap_or_default();
    let another_way = ["CODEX_API_KEY", "OPENAI_API_KEY"].iter().any(|key| env::var_os(key).is_some())
        || config.contains("model_provider")
        || !harness.args.is_empty();
    let output = (!another_way).then(|| probe(harness, &["login", "status"]).output().ok())??;
    (output.ok() || output.stderr.contains("Not logged in")).then(|| output.ok())
}

fn events(line: &Value) -> Vec<Event> {
    let item = &line["item"];
    let id = || word(&item["id"]).to_owned();
    let tool = |name: &str, detail: &str| Event::Tool { id: None, name: name.into(), detail: detail.into() };
    match (word(&line["type"]), word(&item["type"])) {
        ("thread.started", _) => session(&line["thread_id"]).into_iter().collect(),
        ("turn.started", _) => vec![Event::Working],
        ("item.started", "command_execution") => {
            let what = unwrapped(word(&item["command"]));
            vec![tool("shell", &what), Event::TaskStarted { id: id(), what }]
        }
        ("item.completed", "command_execution") => vec![Event::TaskEnded { id: id(), killed: false }],
        ("item.completed", "file_change") => {
            items(&item["changes"]).iter().map(|change| tool("edit", word(&change["path"]))).collect()
        }
        ("item.completed", "agent_message") => vec![Event::Said(word(&item["text"]).into())],
        ("turn.completed", _) => {
            let tokens = sum(&line["usage"], &["input_tokens", "output_tokens"]);
            vec![Event::Tokens(Amount::Total(tokens)), Event::Finished(Ok(()))]
        }
        ("turn.failed", _) => failed(word(&line["error"]["message"])),
        _ => Vec::new(),
    }
}

/// The script inside `/bin/bash -lc '…'`.
fn unwrapped(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([_shell, option, script]) if option == "-lc" || option == "-c" => script.clone(),
        _ => command.into(),
    }
}

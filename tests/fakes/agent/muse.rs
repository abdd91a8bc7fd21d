//! Muse's command line and its `--json` format, as documented.

use std::process::ExitCode;

use serde_json::json;

use super::{End, Session, Stage, accepts, in_words, option, prompt_file, unknown};

const OPTIONS: &str = "--json --yolo --prompt-file= --session-id= --model= --reasoning-effort= --max-model-steps=";

pub fn main(stage: &Stage, args: &[&str]) -> ExitCode {
    if !matches!(args, ["exec", options @ ..] if accepts(OPTIONS, options)) {
        return unknown(stage, args);
    }
    let session = Session::begin(stage, args, prompt_file(args), option(args, "--session-id"));
    let stream = json!({ "kind": "session", "id": session.id });
    let event = |kind, payload| json!({ "stream": stream, "payload_type": kind, "payload": payload });
    let (facts, text) = (json!({ "tool_name": "bash" }), json!({ "command": "make test" }).to_string());
    let tool = event("tool.result", json!({ "correlation_facts": facts, "text": text }));
    let usage = event("run.usage", json!({ "models": [{ "input_tokens": 1000, "output_tokens": 100 }] }));
    session.play(stage, &[event("run.lifecycle.started", json!({})), tool], |end| match end {
        End::Done => vec![usage.clone(), event("run.terminal.completed", json!({ "text": "Done." }))],
        _ => vec![event("run.terminal.failed", json!({ "reason": in_words(end) }))],
    })
}

//! OpenCode's command line and its `--format json`.

use std::process::ExitCode;

use serde_json::json;

use super::{End, Session, Stage, accepts, in_words, option, stdin, unknown};

const OPTIONS: &str = "--format= --auto -m= --variant= --title= --session= --agent=";

pub fn main(stage: &Stage, args: &[&str]) -> ExitCode {
    if !matches!(args, ["run", options @ ..] if accepts(OPTIONS, options)) {
        return unknown(stage, args);
    }
    let session = Session::begin(stage, args, stdin(), option(args, "--session"));
    let event = |kind, part| json!({ "type": kind, "sessionID": session.id, "part": part });
    let tool = json!({ "tool": "bash", "state": { "status": "completed", "input": { "command": "make test" } } });
    let finish = json!({ "reason": "stop", "cost": 0.25, "tokens": { "input": 1000, "output": 100 } });
    session.play(stage, &[event("step_start", json!({})), event("tool_use", tool)], |end| {
        let error = json!({ "name": "APIError", "data": { "message": in_words(end) } });
        match end {
            End::Done => vec![event("step_finish", finish.clone())],
            _ => vec![json!({ "type": "error", "sessionID": session.id, "error": error })],
        }
    })
}

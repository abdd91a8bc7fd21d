//! Codex's command line and its `--json` format.

use std::process::ExitCode;

use serde_json::json;

use super::{End, Session, Stage, accepts, in_words, logged_out, stdin, unknown};

const OPTIONS: &str = "--json --dangerously-bypass-approvals-and-sandbox -m= -c= --color= resume";

pub fn main(stage: &Stage, args: &[&str]) -> ExitCode {
    match args {
        ["login", "status"] => {
            eprintln!("{}", if logged_out(stage) { "Not logged in" } else { "Logged in using ChatGPT" });
            ExitCode::from(u8::from(logged_out(stage)))
        }
        ["exec", options @ .., id, "-"] if options.contains(&"resume") && accepts(OPTIONS, options) => {
            play(stage, args, Some(id))
        }
        ["exec", options @ .., "-"] if accepts(OPTIONS, options) => play(stage, args, None),
        _ => unknown(stage, args),
    }
}

fn play(stage: &Stage, args: &[&str], id: Option<&str>) -> ExitCode {
    let session = Session::begin(stage, args, stdin(), id);
    let command = json!({ "id": "item_1", "type": "command_execution", "command": "/bin/bash -lc 'make test'" });
    let opening = [
        json!({ "type": "thread.started", "thread_id": session.id }),
        json!({ "type": "turn.started" }),
        json!({ "type": "item.started", "item": command }),
        json!({ "type": "item.completed", "item": command }),
    ];
    // The tokens include the session's earlier launches.
    let usage = json!({ "input_tokens": 1000 * session.launch, "output_tokens": 100 * session.launch });
    session.play(stage, &opening, |end| match end {
        End::Done => vec![json!({ "type": "turn.completed", "usage": usage })],
        _ => vec![json!({ "type": "turn.failed", "error": { "message": in_words(end) } })],
    })
}

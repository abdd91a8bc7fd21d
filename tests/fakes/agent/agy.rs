//! Antigravity's command line and its `stream-json` format, as documented.

use std::process::ExitCode;

use serde_json::{Value, json};

use super::{End, Session, Stage, accepts, in_words, logged_out, option, stdin, unknown};

const OPTIONS: &str = "--input-format= --output-format= --dangerously-skip-permissions --print-timeout= --model= \
    --effort= --conversation= --json-schema=";

pub fn main(stage: &Stage, args: &[&str]) -> ExitCode {
    match args {
        ["models"] if logged_out(stage) => {
            eprintln!("You are not logged in.");
            ExitCode::FAILURE
        }
        ["models"] => ExitCode::SUCCESS,
        ["-p=", options @ ..] if accepts(OPTIONS, options) => play(stage, args),
        _ => unknown(stage, args),
    }
}

fn play(stage: &Stage, args: &[&str]) -> ExitCode {
    let message: Value = serde_json::from_str(&stdin()).expect("stdin is one event");
    let prompt = message["message"]["content"].as_str().expect("the event has the prompt");
    let session = Session::begin(stage, args, prompt.into(), option(args, "--conversation"));
    let step = |state| {
        let info = json!({ "parameters": { "CommandLine": "make test" } });
        let step = json!({ "step_index": 1, "state": state, "tool_name": "run_command", "tool_info": info });
        json!({ "event": "step_update", "step_update": step })
    };
    let opening = [json!({ "event": "init", "conversation_id": session.id, "init": {} }), step("ACTIVE"), step("DONE")];
    // The tokens include the session's earlier launches.
    let usage = json!({ "input_tokens": 1000 * session.launch, "output_tokens": 100 * session.launch });
    session.play(stage, &opening, |end| {
        let result = match end {
            End::Done => json!({ "status": "SUCCESS", "response": "Done.", "usage": usage }),
            _ => json!({ "status": "ERROR", "error": in_words(end), "usage": usage }),
        };
        vec![json!({ "event": "result", "result": result })]
    })
}

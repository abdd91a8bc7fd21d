//! Grok's command line and its `streaming-messages-json` format, as documented.

use std::process::ExitCode;

use serde_json::json;

use super::{End, Session, Stage, accepts, claude, in_words, option, prompt_file, unknown};

const OPTIONS: &str =
    "--prompt-file= --output-format= --always-approve --no-auto-update --sandbox= -m= --effort= --max-turns= --resume=";

pub fn main(stage: &Stage, args: &[&str]) -> ExitCode {
    if !accepts(OPTIONS, args) {
        return unknown(stage, args);
    }
    let session = Session::begin(stage, args, prompt_file(args), option(args, "--resume"));
    // It does not always print an `init`.
    session.play(stage, &[claude::tool_call(&session, "run_terminal_command")], |end| match end {
        End::Done => vec![claude::result(&session, end)],
        _ => vec![json!({ "type": "error", "message": in_words(end) })],
    })
}

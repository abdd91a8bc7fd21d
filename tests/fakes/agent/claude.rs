//! Claude Code's command line and its `stream-json` format.

use std::process::ExitCode;

use serde_json::{Value, json};

use super::{End, Session, Stage, accepts, in_seconds, in_words, logged_out, option, stdin, unknown};

const VERSION: &str = "2.1.358";
const OPTIONS: &str = "-p --verbose --permission-mode= --plugin-dir= --add-dir= --output-format= --model= --effort= \
    --max-budget-usd= --max-turns= --resume= --allowedTools= --settings=";

pub fn main(stage: &Stage, args: &[&str]) -> ExitCode {
    match args {
        ["--version"] => println!("{VERSION} (Claude Code)"),
        ["auth", "status", ..] => {
            println!("{}", json!({ "loggedIn": !logged_out(stage), "apiProvider": "firstParty" }));
            return ExitCode::from(u8::from(logged_out(stage)));
        }
        ["-p", ..] if accepts(OPTIONS, args) => {
            let session = Session::begin(stage, args, stdin(), option(args, "--resume"));
            let opening = [init(&session), tool_call(&session, "Bash")];
            return session.play(stage, &opening, |end| closing(&session, end));
        }
        _ => return unknown(stage, args),
    }
    ExitCode::SUCCESS
}

fn init(session: &Session) -> Value {
    let skills = session.skills().into_iter();
    let skills: Vec<_> = skills.map(|skill| format!("thirdshift:{skill}")).collect();
    json!({
        "type": "system",
        "subtype": "init",
        "session_id": session.id,
        "cwd": session.cwd,
        "model": session.option("--model").unwrap_or("scripted"),
        "permissionMode": session.option("--permission-mode"),
        "slash_commands": skills,
        "skills": skills,
        "plugins": [{ "name": "thirdshift" }],
        "claude_code_version": VERSION,
    })
}

pub(super) fn tool_call(session: &Session, name: &str) -> Value {
    let tool = json!({ "type": "tool_use", "id": "toolu_1", "name": name, "input": { "command": "make test" } });
    json!({ "type": "assistant", "session_id": session.id, "message": { "role": "assistant", "content": [tool] } })
}

/// The cost includes the session's earlier launches.
pub(super) fn result(session: &Session, end: End) -> Value {
    json!({
        "type": "result",
        "subtype": if end == End::Failed { "error_during_execution" } else { "success" },
        "session_id": session.id,
        "is_error": end != End::Done,
        "result": in_words(end),
        "num_turns": 2,
        "total_cost_usd": 0.25 * session.launch as f64,
        "usage": { "input_tokens": 1000, "output_tokens": 100 },
    })
}

fn closing(session: &Session, end: End) -> Vec<Value> {
    let (sign, status) = match end {
        End::Done | End::Failed => return vec![result(session, end)],
        End::LoseLogin => (json!({ "type": "assistant", "error": "authentication_failed" }), 401),
        End::Overload => (json!({ "type": "assistant", "error": "server_error" }), 503),
        End::HitLimit(seconds) => {
            let info = json!({ "status": "rejected", "resetsAt": in_seconds(seconds) });
            (json!({ "type": "rate_limit_event", "rate_limit_info": info }), 429)
        }
    };
    let mut result = result(session, end);
    result["terminal_reason"] = json!("api_error");
    result["api_error_status"] = json!(status);
    vec![sign, result]
}

//! Claude Code's command line and its `stream-json` format.

use std::io;
use std::process::ExitCode;

use serde_json::{Value, json};

use super::super::stage::Stage;
use super::{Plan, Session, option};

const VERSION: &str = "2.1.358";

pub fn main(stage: &Stage, args: &[&str]) -> ExitCode {
    match args {
        ["--version"] => println!("{VERSION} (Claude Code)"),
        ["auth", "status", ..] => {
            let logged_out = Plan::edit(stage, |plan| plan.logged_out);
            println!("{}", json!({ "loggedIn": !logged_out, "apiProvider": "firstParty" }));
            return ExitCode::from(u8::from(logged_out));
        }
        _ if args.contains(&"-p") => {
            let prompt = io::read_to_string(io::stdin()).unwrap();
            let session = Session::begin(stage, args, prompt, option(args, "--plugin-dir"));
            return ExitCode::from(stream(stage, &session));
        }
        _ => return super::super::unknown(stage, &format!("claude {args:?}")),
    }
    ExitCode::SUCCESS
}

fn stream(stage: &Stage, session: &Session) -> u8 {
    let named = session.option("--resume").or(session.option("--session-id"));
    let id = named.map_or_else(|| uuid::Uuid::new_v4().to_string(), String::from);
    let emit = |mut event: Value| {
        event["session_id"] = json!(id);
        println!("{event}");
    };

    if let Some(replay) = session.replay() {
        session.act(stage, replay.before);
        for line in replay.recording.lines() {
            let mut event: Value = serde_json::from_str(line).unwrap();
            if event["subtype"] == "init" {
                event = init(session);
            }
            emit(event);
        }
        return replay.code;
    }

    emit(init(session));
    let tool = json!({ "type": "tool_use", "id": "toolu_1", "name": "Bash", "input": { "command": "make test" } });
    emit(json!({ "type": "assistant", "message": { "role": "assistant", "content": [tool] } }));
    let code = session.act(stage, &session.script);
    emit(json!({
        "type": "result",
        "subtype": if code == 0 { "success" } else { "error_during_execution" },
        "is_error": code != 0,
        "result": if code == 0 { "Done." } else { "The script failed." },
        "num_turns": 2,
        "total_cost_usd": 0.25,
        "usage": { "input_tokens": 1000, "output_tokens": 100 },
    }));
    code
}

fn init(session: &Session) -> Value {
    let skills = session.skills().into_iter();
    let skills: Vec<_> = skills.map(|skill| format!("thirdshift:{skill}")).collect();
    json!({
        "type": "system",
        "subtype": "init",
        "cwd": session.cwd,
        "model": session.option("--model").unwrap_or("scripted"),
        "permissionMode": session.option("--permission-mode"),
        "slash_commands": skills,
        "skills": skills,
        "plugins": [{ "name": "thirdshift" }],
        "claude_code_version": VERSION,
    })
}

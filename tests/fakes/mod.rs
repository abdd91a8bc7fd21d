//! Stand-ins for every program that thirdshift runs, except git.
//!
//! One executable plays them all, by the name it is called under. Each call is a process of its
//! own, so everything they share lives in files on the [`Stage`].

#![allow(dead_code, reason = "the fakes and the tests each use their own part")]
#![allow(clippy::disallowed_methods, reason = "tests start their own processes")]

pub mod agent;
pub mod gh;
pub mod hub;
pub mod network;
mod ssh;
pub mod stage;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use stage::Stage;

/// The names to link the executable under.
pub const ROLES: &[&str] = &["gh", "ssh", "claude", "codex", "opencode", "agy", "grok", "muse"];

/// The name that this process was started under.
pub fn called_as() -> String {
    let path = PathBuf::from(env::args_os().next().unwrap_or_default());
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// Plays the program that this process was called as, if it is one of the [`ROLES`].
pub fn play() -> Option<ExitCode> {
    let role = match called_as().as_str() {
        "gh" => gh::main,
        "ssh" => ssh::main,
        "claude" => agent::claude::main,
        "codex" => agent::codex::main,
        "opencode" => agent::opencode::main,
        "agy" => agent::agy::main,
        "grok" => agent::grok::main,
        "muse" => agent::muse::main,
        _ => return None,
    };
    let args: Vec<String> = env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    Some(role(&Stage::find(), &args))
}

/// Ends a call that the fakes do not know, and makes the test fail.
fn unknown(stage: &Stage, what: &str) -> ExitCode {
    eprintln!("the fakes do not know {what}");
    stage.violation(format!("the fakes do not know {what}"));
    ExitCode::from(2)
}

//! The agent CLIs. Each is a command line, and a function from a line of its output to [`Event`]s.

mod agy;
mod claude;
mod codex;
mod grok;
mod muse;
mod opencode;
pub mod prose;

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::usage::Window;
use crate::journal::Time;
use crate::os::process::Process;
use crate::settings::{Harness, HarnessName};

pub struct Adapter {
    /// Adds the arguments, environment and input of one launch.
    pub command: fn(Process, &Call) -> Process,
    pub events: fn(&Value) -> Vec<Event>,
    /// `None` unless it is certain.
    pub logged_in: fn(&Harness) -> Option<bool>,
    /// How to log in.
    pub login: &'static str,
}

pub fn adapter(name: HarnessName) -> &'static Adapter {
    match name {
        HarnessName::Claude => &claude::ADAPTER,
        HarnessName::Codex => &codex::ADAPTER,
        HarnessName::Opencode => &opencode::ADAPTER,
        HarnessName::Agy => &agy::ADAPTER,
        HarnessName::Grok => &grok::ADAPTER,
        HarnessName::Muse => &muse::ADAPTER,
    }
}

/// What one launch is asked to do.
pub struct Call<'a> {
    pub options: &'a Harness,
    pub prompt: &'a str,
    /// The same text, for a Harness that does not read stdin.
    pub prompt_file: &'a Path,
    pub plugin: &'a Path,
    pub handback: &'a Path,
    /// The session to go on with.
    pub resume: Option<&'a str>,
    /// The dollars that it may spend.
    pub budget: Option<f64>,
    pub time: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The id to resume by.
    Session(String),
    /// A turn is under way, so an earlier result was not the last.
    Working,
    /// What the session was really given, where the Harness tells.
    Equipped {
        mode: Option<String>,
        commands: Option<Vec<String>>,
    },
    /// The model that answers, where the Harness tells.
    Model(String),
    Said(String),
    Skill(String),
    /// Calls that follow each other with the same `id` are one call.
    Tool {
        id: Option<String>,
        name: String,
        detail: String,
    },
    TaskStarted {
        id: String,
        what: String,
    },
    TaskEnded {
        id: String,
        killed: bool,
    },
    Cost(Amount),
    Tokens(Amount),
    /// How much of a subscription is used.
    Quota(Vec<Window>),
    /// The cause, if the session now fails.
    Trouble(Trouble),
    /// There is no point in letting the session go on.
    Hopeless(Trouble),
    /// The end of a turn, or the Harness's reason why it failed.
    Finished(Result<(), String>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amount {
    /// Since the session began, earlier launches included.
    Total(f64),
    More(f64),
}

/// A failure that is not the work's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    Login,
    Billing,
    Limit {
        resets: Option<Time>,
    },
    Transient,
    Budget,
    /// It runs in another permission mode than the one asked for.
    Mode,
    /// Auto mode's check cannot be reached, so commands are refused.
    Unchecked,
    Skills,
}

/// A flag and its value, if there is a value.
fn flag(name: &str, value: Option<impl AsRef<str>>) -> Vec<String> {
    value.map_or_else(Vec::new, |value| vec![name.into(), value.as_ref().into()])
}

/// A string field, or nothing.
fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The sum of those fields that are there.
fn sum(value: &Value, fields: &[&str]) -> f64 {
    fields.iter().filter_map(|field| value[field].as_f64()).sum()
}

fn session(id: &Value) -> Option<Event> {
    // It becomes an argument of the Resume.
    id.as_str().filter(|id| id.starts_with(char::is_alphanumeric)).map(|id| Event::Session(id.into()))
}

/// A tool call, described by the argument that tells most.
fn tool(name: &str, input: &Value) -> Event {
    const TELLING: &[&str] =
        &["command", "CommandLine", "file_path", "filePath", "AbsolutePath", "pattern", "path", "url", "description"];
    let first = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str()).unwrap_or_default().to_owned();
    if name.eq_ignore_ascii_case("skill") {
        return Event::Skill(first(&["skill", "name"]));
    }
    Event::Tool { id: None, name: name.into(), detail: first(TELLING) }
}

/// A failed turn, from a Harness that gives the reason only in words.
fn failed(reason: &str) -> Vec<Event> {
    let trouble = prose::trouble(reason).map(Event::Trouble);
    trouble.into_iter().chain([Event::Finished(Err(reason.into()))]).collect()
}

fn trouble_of_status(status: &Value) -> Option<Trouble> {
    match status.as_u64()? {
        401 => Some(Trouble::Login),
        402 => Some(Trouble::Billing),
        408 | 429 | 500..600 => Some(Trouble::Transient),
        _ => None,
    }
}

/// A command that asks a Harness about its login.
pub fn probe(harness: &Harness, args: &[&str]) -> Process {
    Process::new(harness.name.as_str()).args(args).deadline(Duration::from_secs(20)).interruptible()
}

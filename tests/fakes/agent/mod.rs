//! The scripted agent inside every fake Harness.
//!
//! A test gives each branch a list of shell scripts, one for each session, written with the verbs
//! in `verbs.sh`. The module of a Harness adds its arguments and its stream format.

pub mod agy;
pub mod claude;
pub mod codex;
pub mod grok;
pub mod muse;
pub mod opencode;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs, io};

use regex::regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::stage::{Stage, Time, now};

const VERBS: &str = include_str!("verbs.sh");

/// What the test wants of the agent.
#[derive(Default, Serialize, Deserialize)]
pub struct Plan {
    /// By branch, the script of each session.
    pub scripts: BTreeMap<String, Vec<String>>,
    pub logged_out: bool,
    /// Seconds until a usage limit resets, once a session hits one.
    pub reset_in: i64,
    /// By branch, how many sessions have started.
    started: BTreeMap<String, usize>,
    /// By session id, how often it was launched.
    launches: BTreeMap<String, usize>,
}

impl Plan {
    pub fn edit<R>(stage: &Stage, change: impl FnOnce(&mut Self) -> R) -> R {
        stage.edit("agent", change)
    }
}

/// How a session was started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Session {
    pub harness: String,
    pub args: Vec<String>,
    pub prompt: String,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    /// `detached` where no branch is checked out.
    pub branch: String,
    /// Which session on this branch it is, from 1.
    pub ordinal: usize,
    pub script: String,
    /// The id that the Harness knows it by.
    pub id: String,
    /// Which launch with that id it is, from 1. Later ones are Resumes.
    pub launch: usize,
    /// The files in the directory of skills that it was given, by relative path.
    pub plugin: BTreeMap<String, String>,
    pub at: Time,
}

/// How a script ended, by the verbs of the same names.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Done,
    Failed,
    LoseLogin,
    /// With the seconds until it resets.
    HitLimit(i64),
    Overload,
}

impl Session {
    /// Records this process as a session, and finds its script.
    fn begin(stage: &Stage, args: &[&str], prompt: String, id: Option<&str>) -> Self {
        let branch = current_branch();
        let id = id.map_or_else(|| uuid::Uuid::new_v4().to_string(), String::from);
        let (ordinal, script, launch) = Plan::edit(stage, |plan| {
            let started = plan.started.entry(branch.clone()).or_default();
            let script = plan.scripts.get(&branch).and_then(|all| all.get(*started));
            let launches = plan.launches.entry(id.clone()).or_default();
            *started += 1;
            *launches += 1;
            (*started, script.cloned().unwrap_or("improvise".into()), *launches)
        });
        let named_in_prompt = regex!(r"(/\S+)/skills/").captures(&prompt);
        let plugin = option(args, "--plugin-dir").or(named_in_prompt.as_ref().map(|found| &found[1]));
        let plugin = plugin.map(Path::new).map(files_under).unwrap_or_default();
        let session = Self {
            harness: super::called_as(),
            args: args.iter().map(|&arg| arg.into()).collect(),
            prompt,
            cwd: env::current_dir().unwrap(),
            env: env::vars().collect(),
            branch,
            ordinal,
            script,
            id,
            launch,
            plugin,
            at: now(),
        };
        stage.record("sessions", &session);
        session
    }

    /// The argument that follows `name`.
    pub fn option(&self, name: &str) -> Option<&str> {
        option(&self.args, name)
    }

    /// The names of the skills that it was given.
    pub fn skills(&self) -> Vec<&str> {
        let folders = self.plugin.keys().filter_map(|path| path.strip_suffix("/SKILL.md"));
        folders.filter_map(|folder| folder.rsplit('/').next()).collect()
    }

    /// Runs the script between the events that open a Harness's stream and those that close it.
    fn play(&self, stage: &Stage, opening: &[Value], closing: impl Fn(End) -> Vec<Value>) -> ExitCode {
        let reset_in = Plan::edit(stage, |plan| plan.reset_in);
        if let Some(replay) = self.replay() {
            self.act(stage, replay.before);
            let ids = regex!(r#""(session_id|thread_id|sessionID)":"[^"]*""#);
            let recording = ids.replace_all(&replay.recording, format!(r#""$1":"{}""#, self.id));
            let resets = format!(r#""resetsAt":{}"#, in_seconds(reset_in));
            print!("{}", regex!(r#""resetsAt":\d+"#).replace_all(&recording, resets));
            return ExitCode::from(replay.code);
        }
        opening.iter().for_each(|event| println!("{event}"));
        let (end, code) = match self.act(stage, &self.script) {
            0 => (End::Done, 0),
            71 => (End::LoseLogin, 1),
            72 => (End::HitLimit(reset_in), 1),
            73 => (End::Overload, 1),
            74 => return ExitCode::SUCCESS,
            code => (End::Failed, code),
        };
        closing(end).iter().for_each(|event| println!("{event}"));
        ExitCode::from(code)
    }

    /// Runs shell commands as the agent, and returns their exit code.
    fn act(&self, stage: &Stage, script: &str) -> u8 {
        let issue = self.branch.split('-').nth(1).unwrap_or("0");
        let prelude = r#"exec 3>&1 >> "$STAGE/agent.log" 2>&1"#;
        let status = Command::new("sh")
            .args(["-c", &format!("{prelude}\n{VERBS}\n{script}")])
            .envs([("BRANCH", self.branch.as_str()), ("ISSUE", issue), ("FAKE_AGENT", "1")])
            .env("SESSION", self.ordinal.to_string())
            .env("STAGE", &stage.dir)
            .stdin(Stdio::null())
            .status();
        status.unwrap().code().map_or(143, |code| code as u8)
    }

    /// A script whose last line is `replay <file in tests/fixtures> <exit code>` prints that
    /// recording instead of a made-up stream, once the lines before it have run.
    fn replay(&self) -> Option<Replay<'_>> {
        let (before, last) = self.script.rsplit_once('\n').unwrap_or(("", &self.script));
        let (file, code) = last.trim().strip_prefix("replay ")?.rsplit_once(' ')?;
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(file);
        let recording = fs::read_to_string(path).expect("the fixture exists");
        Some(Replay { before, recording, code: code.parse().expect("an exit code") })
    }
}

struct Replay<'a> {
    before: &'a str,
    recording: String,
    code: u8,
}

fn option<'a>(args: &'a [impl AsRef<str>], name: &str) -> Option<&'a str> {
    let mut rest = args.iter().map(AsRef::as_ref).skip_while(|arg| *arg != name);
    rest.nth(1)
}

/// Whether a Harness that has these options would accept the arguments. An `=` marks one with a value.
fn accepts(options: &str, args: &[&str]) -> bool {
    let known = |option: &str| options.split_whitespace().any(|known| known == option);
    match args {
        [] => true,
        [switch, rest @ ..] if known(switch) => accepts(options, rest),
        [option, _value, rest @ ..] => known(&format!("{option}=")) && accepts(options, rest),
        _ => false,
    }
}

fn unknown(stage: &Stage, args: &[&str]) -> ExitCode {
    super::unknown(stage, &format!("{} {args:?}", super::called_as()))
}

fn stdin() -> String {
    io::read_to_string(io::stdin()).unwrap()
}

fn prompt_file(args: &[&str]) -> String {
    fs::read_to_string(option(args, "--prompt-file").expect("a prompt file is named")).unwrap()
}

fn logged_out(stage: &Stage) -> bool {
    Plan::edit(stage, |plan| plan.logged_out)
}

/// The Unix time that far ahead, rounded up.
fn in_seconds(seconds: i64) -> i64 {
    now() / 1000 + 1 + seconds
}

/// The reason for a failure, from a Harness that has only words for it.
fn in_words(end: End) -> String {
    match end {
        End::Done => "Done.".into(),
        End::Failed => "The script failed.".into(),
        End::LoseLogin => "unexpected status 401 Unauthorized".into(),
        End::HitLimit(seconds) => format!("You’ve hit your usage limit. Try again in {} seconds.", seconds + 1),
        End::Overload => "unexpected status 503 Service Unavailable".into(),
    }
}

fn current_branch() -> String {
    let output = Command::new("git").args(["branch", "--show-current"]).output();
    match String::from_utf8_lossy(&output.unwrap().stdout).trim() {
        "" => "detached".into(),
        branch => branch.into(),
    }
}

fn files_under(dir: &Path) -> BTreeMap<String, String> {
    let read = |entry: walkdir::DirEntry| {
        let name = entry.path().strip_prefix(dir).ok()?.to_str()?;
        Some((name.into(), fs::read_to_string(entry.path()).ok()?))
    };
    walkdir::WalkDir::new(dir).into_iter().flatten().filter_map(read).collect()
}

//! The scripted agent inside every fake Harness.
//!
//! A test gives each branch a list of shell scripts, one for each session, written with the verbs
//! in `verbs.sh`. The module of a Harness adds its arguments and its stream format.

pub mod claude;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::stage::{Stage, Time, now};

const VERBS: &str = include_str!("verbs.sh");

/// What the test wants of the agent.
#[derive(Default, Serialize, Deserialize)]
pub struct Plan {
    /// By branch, the script of each session.
    pub scripts: BTreeMap<String, Vec<String>>,
    pub logged_out: bool,
    /// By branch, how many sessions have started.
    started: BTreeMap<String, usize>,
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
    /// The files in the directory of skills that it was given, by relative path.
    pub plugin: BTreeMap<String, String>,
    pub at: Time,
}

impl Session {
    /// Records this process as a session, and finds its script.
    fn begin(stage: &Stage, args: &[&str], prompt: String, plugin: Option<&str>) -> Self {
        let branch = current_branch();
        let (ordinal, script) = Plan::edit(stage, |plan| {
            let started = plan.started.entry(branch.clone()).or_default();
            let script = plan.scripts.get(&branch).and_then(|all| all.get(*started));
            *started += 1;
            (*started, script.cloned().unwrap_or("improvise".into()))
        });
        let session = Self {
            harness: super::called_as(),
            args: args.iter().map(|&arg| arg.into()).collect(),
            prompt,
            cwd: env::current_dir().unwrap(),
            env: env::vars().collect(),
            branch,
            ordinal,
            script,
            plugin: plugin.map(Path::new).map(files_under).unwrap_or_default(),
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

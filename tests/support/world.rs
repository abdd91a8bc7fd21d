//! One throwaway world: a fake GitHub on a real origin, and a machine with a clone of it.

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::Programs;
use crate::fakes::ROLES;
use crate::fakes::hub::{Act, Hub, Issue, Job, NewCommit, Origin, Pull, State, TEAMMATE, Trigger, URL, workflow_path};
use crate::fakes::stage::{DAY, Stage, now};

/// Every process of a world inherits this variable, by which strays are found.
const WORLD_VARIABLE: &str = "TEST_WORLD";

/// With HTTP forbidden, no test can reach the real GitHub by mistake.
const GITCONFIG: &str = r#"[user]
name = Operator
email = operator@example.com
[init]
defaultBranch = main
[core]
fsync = none
[maintenance]
auto = false
[url "git@github.com:"]
insteadOf = https://github.com/
[protocol "https"]
allow = never
[protocol "http"]
allow = never
"#;

const WORKFLOW: &str = "on:\n  pull_request:\n  push:\n    branches: [main, develop]";

pub(super) type Hook = Box<dyn FnMut(&World) + Send>;

/// An operator's home directory and clone.
#[derive(Clone)]
pub struct Machine {
    pub home: PathBuf,
    /// The Launch directory.
    pub clone: PathBuf,
}

impl Machine {
    pub fn tmp(&self) -> PathBuf {
        self.home.with_file_name("tmp")
    }
}

pub struct World {
    pub root: PathBuf,
    pub stage: Stage,
    pub origin: Origin,
    /// Where commands run unless a test says otherwise.
    pub machine: Machine,
    pub(super) env: Mutex<BTreeMap<String, String>>,
    pub(super) hooks: Mutex<BTreeMap<String, Hook>>,
    /// The process of each command so far.
    pub(super) launched: Mutex<Vec<Pid>>,
    dir: TempDir,
}

impl World {
    /// A repository with issue 7 and one check, `test`, which a file named `broken` turns red.
    pub fn new() -> Self {
        Self::with_ci([Job::new("test")])
    }

    pub fn without_ci() -> Self {
        Self::with_ci([])
    }

    /// A repository whose one merged pull request passed these jobs yesterday.
    pub fn with_ci(jobs: impl IntoIterator<Item = Job>) -> Self {
        let dir = tempfile::Builder::new().prefix("world-").tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let stage = Stage::create(root.join("stage"));
        let programs = Programs::get();
        symlink(&programs.thirdshift, stage.bin().join("thirdshift")).unwrap();
        for role in ROLES {
            symlink(&programs.fakes, stage.bin().join(role)).unwrap();
        }
        let origin = Origin::create(&stage);
        write_history(&stage, &origin, jobs.into_iter().collect());

        let path = format!("{}:{}", stage.bin().display(), env::var("PATH").unwrap());
        let env = [
            ("PATH", path.as_str()),
            (WORLD_VARIABLE, root.to_str().unwrap()),
            ("LANG", "C.UTF-8"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("THIRDSHIFT_CI_GRACE_MS", "500"),
            ("THIRDSHIFT_POLL_MS", "40"),
            ("THIRDSHIFT_OUTAGE_MS", "20000"),
        ];
        let world = Self {
            machine: machine_at(&root.join("laptop")),
            env: Mutex::new(env.map(|(name, value)| (name.into(), value.into())).into()),
            hooks: Mutex::default(),
            launched: Mutex::default(),
            root,
            stage,
            origin,
            dir,
        };
        world.furnish(&world.machine);
        world
    }

    /// A second machine, with a home and a fresh clone of its own.
    pub fn another_machine(&self) -> Machine {
        let machine = machine_at(&self.root.join("server"));
        self.furnish(&machine);
        machine
    }

    fn furnish(&self, machine: &Machine) {
        for folder in [&machine.home, &machine.tmp()] {
            fs::create_dir_all(folder).unwrap();
        }
        fs::write(machine.home.join(".gitconfig"), GITCONFIG).unwrap();
        let (origin, clone) = (self.origin.dir.to_str().unwrap(), machine.clone.to_str().unwrap());
        self.git_in(&self.root, &["clone", "-q", origin, clone]);
        let config = machine.clone.join(".git/config");
        let text = fs::read_to_string(&config).unwrap();
        fs::write(config, text.replace(origin, &format!("{URL}.git"))).unwrap();
    }

    /// Sets a variable for every later command.
    pub fn set_env(&self, name: &str, value: impl ToString) {
        self.env.lock().unwrap().insert(name.into(), value.to_string());
    }

    pub fn unset_env(&self, name: &str) {
        self.env.lock().unwrap().remove(name);
    }

    /// A program as the operator of a machine would start it, with nothing of the test's own
    /// environment.
    pub fn program(&self, machine: &Machine, name: impl AsRef<Path>) -> Command {
        let mut command = Command::new(name.as_ref());
        command.env_clear().envs(self.env.lock().unwrap().iter());
        command.env("HOME", &machine.home).env("TMPDIR", machine.tmp());
        command.current_dir(&machine.clone);
        command
    }

    /// Runs a shell script in the Launch directory and returns what it printed. thirdshift's
    /// record of calls does not include the script's.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        succeed(self.program(&self.machine, "sh").args(["-ec", script]))
    }

    #[track_caller]
    pub fn git_in(&self, dir: &Path, args: &[&str]) -> String {
        succeed(self.program(&self.machine, "git").current_dir(dir).args(args))
    }

    /// Takes a program off the PATH: the fake, and the real one if this computer has it.
    pub fn uninstall(&self, name: &str) {
        let others = self.root.join("other-programs");
        if fs::create_dir(&others).is_ok() {
            let path = env::var_os("PATH").unwrap();
            for program in env::split_paths(&path).flat_map(fs::read_dir).flatten().flatten() {
                // Of two namesakes, the first on the PATH stays.
                symlink(program.path(), others.join(program.file_name())).ok();
            }
        }
        for folder in [&self.stage.bin(), &others] {
            fs::remove_file(folder.join(name)).ok();
        }
        self.set_env("PATH", format!("{}:{}", self.stage.bin().display(), others.display()));
    }

    /// The live processes that were started in this world. Only Linux can tell.
    pub fn processes(&self) -> Vec<Pid> {
        let mark = format!("{WORLD_VARIABLE}={}\0", self.root.display());
        let ours = |entry: fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let environment = fs::read(entry.path().join("environ")).ok()?;
            memchr::memmem::find(&environment, mark.as_bytes()).map(|_| pid)
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(ours).collect()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        for pid in self.processes() {
            kill_process(pid, Signal::KILL).ok();
        }
        if thread::panicking()
            && let Ok(log) = fs::read_to_string(self.stage.dir.join("agent.log"))
        {
            eprintln!("The agent's scripts printed:\n{log}");
        }
        if env::var_os("KEEP_WORLD").is_some() {
            eprintln!("The world is kept in {}", self.root.display());
            self.dir.disable_cleanup(true);
        }
    }
}

fn machine_at(dir: &Path) -> Machine {
    Machine { home: dir.join("home"), clone: dir.join("code/widgets") }
}

/// A first commit and the merge of pull request 1 on `main`, and an open issue 7.
fn write_history(stage: &Stage, origin: &Origin, jobs: Vec<Job>) {
    let workflows = jobs.iter().filter_map(|job| job.workflow.as_deref());
    let workflows: Vec<String> = workflows.map(workflow_path).collect();
    let mut files = vec![("README.md", Some("# Widgets")), ("shared.txt", Some("one"))];
    files.extend(workflows.iter().map(|path| (path.as_str(), Some(WORKFLOW))));
    let commit = |parents: &[&str], message, files: &[_]| {
        origin.commit(&NewCommit { reference: "refs/heads/main", parents, message, files })
    };
    let first = commit(&[], "Start the shop", &files);
    let stock = [("stock.txt", Some("bolts"))];
    let head = commit(&[&first], "List the stock", &stock);
    let merge = commit(&[&first, &head], "Merge pull request #1 from acme/stock", &stock);

    Hub::edit(stage, |hub| {
        hub.jobs = jobs;
        hub.labels = vec!["bug".into(), "ready-for-agent".into()];
        hub.passed_yesterday(Trigger::Pull { draft: false }, "stock", &head);
        hub.passed_yesterday(Trigger::Push, "main", &merge);
        let mut earlier = Pull::new(Issue::new(1).titled("List the stock").by(TEAMMATE), "stock", "main", &head);
        earlier.state = State::Merged;
        earlier.merge = Some((merge, Act { by: TEAMMATE.into(), at: now() - DAY }));
        hub.pulls.insert(1, earlier);
        hub.file(Issue::new(7));
    });
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.env("FAKE_AGENT", "1").output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{:?} failed: {stderr}", command.get_args());
    String::from_utf8_lossy(&output.stdout).trim_end().into()
}

/// Writes an executable shell script.
pub fn write_script(path: &Path, script: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

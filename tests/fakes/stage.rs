//! The directory through which a test and the fakes talk to each other.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, process, thread};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Milliseconds since 1970.
pub type Time = i64;

pub const DAY: Time = 24 * 60 * 60 * 1000;

pub fn now() -> Time {
    chrono::Utc::now().timestamp_millis()
}

pub fn sleep(ms: Time) {
    thread::sleep(Duration::from_millis(ms.max(0) as u64));
}

#[derive(Clone)]
pub struct Stage {
    pub dir: PathBuf,
}

impl Stage {
    pub fn create(dir: PathBuf) -> Self {
        for folder in ["bin", "marks", "paused"] {
            fs::create_dir_all(dir.join(folder)).unwrap();
        }
        Self { dir }
    }

    /// The stage whose `bin` this process was started from. It takes no variable of its own to
    /// find it, so the fakes also work under a scheduler's bare environment.
    pub fn find() -> Self {
        let program = PathBuf::from(env::args_os().next().unwrap_or_default());
        let path = env::var_os("PATH").unwrap_or_default();
        let dir = (program.parent().map(Path::to_owned).into_iter())
            .chain(env::split_paths(&path))
            .filter_map(|bin| bin.parent().map(Path::to_owned))
            .find(|dir| dir.join("paused").is_dir())
            .expect("a fake runs from the bin folder of a test's world");
        Self { dir }
    }

    pub fn bin(&self) -> PathBuf {
        self.dir.join("bin")
    }

    /// Changes the value kept in the file `name`, while no other process can.
    pub fn edit<T, R>(&self, name: &str, change: impl FnOnce(&mut T) -> R) -> R
    where
        T: Serialize + DeserializeOwned + Default,
    {
        let lock = File::create(self.dir.join(format!("{name}.lock"))).unwrap();
        lock.lock().unwrap();
        let path = self.dir.join(format!("{name}.json"));
        let before = fs::read(&path).ok();
        let parse = |json: &Vec<u8>| serde_json::from_slice(json).unwrap();
        let mut value = before.as_ref().map(parse).unwrap_or_default();
        let result = change(&mut value);
        let after = serde_json::to_vec(&value).unwrap();
        if before.as_ref() != Some(&after) {
            // A fake can be killed at any moment, and must not leave half a file.
            let draft = path.with_extension("draft");
            fs::write(&draft, after).unwrap();
            fs::rename(draft, path).unwrap();
        }
        lock.unlock().unwrap();
        result
    }

    /// Adds an entry to the list `name`.
    pub fn record(&self, name: &str, entry: &impl Serialize) {
        let line = serde_json::to_string(entry).unwrap() + "\n";
        self.list(name).write_all(line.as_bytes()).unwrap();
    }

    pub fn records<T: DeserializeOwned>(&self, name: &str) -> Vec<T> {
        let mut text = String::new();
        let mut list = self.list(name);
        list.rewind().unwrap();
        list.read_to_string(&mut text).unwrap();
        let entry = |line| serde_json::from_str(line).unwrap();
        text.lines().map(entry).collect()
    }

    fn list(&self, name: &str) -> File {
        let path = self.dir.join(format!("{name}.jsonl"));
        let mut options = File::options();
        let file = options.read(true).append(true).create(true).open(path);
        let file = file.unwrap();
        file.lock().unwrap();
        file
    }

    /// Notes something that must never happen. The test fails once the command has ended.
    pub fn violation(&self, what: String) {
        self.record("violations", &what);
    }

    pub fn violations(&self) -> Vec<String> {
        self.records("violations")
    }

    pub fn mark(&self, name: &str) {
        fs::write(self.dir.join("marks").join(name), "").unwrap();
    }

    pub fn marked(&self, name: &str) -> bool {
        self.dir.join("marks").join(name).exists()
    }

    /// Waits while the test runs its hook `name`.
    pub fn pause(&self, name: &str) {
        let ticket = self.dir.join(format!("paused/{name}.{}", process::id()));
        fs::write(&ticket, "").unwrap();
        while ticket.exists() {
            sleep(3);
        }
    }

    /// The hooks that processes are waiting for, each with the file whose removal releases one.
    pub fn paused(&self) -> Vec<(String, PathBuf)> {
        let tickets = fs::read_dir(self.dir.join("paused")).unwrap().flatten();
        let named = |path: PathBuf| (path.file_stem().unwrap().to_string_lossy().into(), path);
        tickets.map(|ticket| named(ticket.path())).collect()
    }
}

//! The real bare repository under the fake GitHub.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::super::stage::{Stage, now};

#[derive(Clone, Default)]
pub struct Origin {
    pub dir: PathBuf,
}

/// A commit for [`Origin::commit`] to write.
pub struct NewCommit<'a> {
    pub reference: &'a str,
    pub parents: &'a [&'a str],
    pub message: &'a str,
    /// Paths with their new content, or `None` to remove one.
    pub files: &'a [(&'a str, Option<&'a str>)],
}

impl Origin {
    pub fn on(stage: &Stage) -> Self {
        Self { dir: stage.dir.join("origin.git") }
    }

    pub fn create(stage: &Stage) -> Self {
        let origin = Self::on(stage);
        for folder in ["objects", "refs/heads", "hooks"] {
            fs::create_dir_all(origin.dir.join(folder)).unwrap();
        }
        let config = "[core]\nbare = true\nfsync = none\n\
            [receive]\ndenyNonFastForwards = true\nautogc = false\n\
            [uploadpack]\nallowAnySHA1InWant = true\nallowFilter = true\n";
        fs::write(origin.dir.join("config"), config).unwrap();
        fs::write(origin.dir.join("HEAD"), "ref: refs/heads/main\n").unwrap();
        origin
    }

    /// git as the server runs it, out of reach of the operator's settings.
    pub fn command(&self) -> Command {
        let mut git = Command::new("git");
        git.current_dir(&self.dir).env_clear();
        git.envs(std::env::vars().filter(|(name, _)| name == "PATH" || name == "GIT_PROTOCOL"));
        git.env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=GitHub", "-c", "user.email=noreply@github.com"]);
        git
    }

    /// What git prints, if it succeeds.
    pub fn git(&self, args: &[&str]) -> Option<String> {
        let output = self.command().args(args).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        output.status.success().then(|| text.trim_end().into())
    }

    pub fn lines(&self, args: &[&str]) -> Vec<String> {
        let text = self.git(args).unwrap_or_default();
        text.lines().map(String::from).collect()
    }

    pub fn files(&self, revision: &str) -> Vec<String> {
        self.lines(&["ls-tree", "-r", "--name-only", revision])
    }

    pub fn message(&self, sha: &str) -> String {
        self.git(&["log", "-1", "--format=%B", sha]).unwrap_or_default()
    }

    /// Every ref with its commit. Nothing here packs refs, so reading their files is enough.
    pub fn refs(&self) -> BTreeMap<String, String> {
        let read = |entry: walkdir::DirEntry| {
            let name = entry.path().strip_prefix(&self.dir).ok()?.to_str()?;
            let sha = fs::read_to_string(entry.path()).ok()?;
            (!name.ends_with(".lock")).then(|| (name.into(), sha.trim().into()))
        };
        let entries = walkdir::WalkDir::new(self.dir.join("refs")).into_iter();
        entries.flatten().filter_map(read).collect()
    }

    /// Writes a teammate's commit and points a ref at it.
    pub fn commit(&self, commit: &NewCommit) -> String {
        let data = |text: &str| format!("data {}\n{text}\n", text.len());
        let mut stream = format!(
            "commit {}\nmark :1\ncommitter Teammate <teammate@example.com> {} +0000\n{}",
            commit.reference,
            now() / 1000,
            data(commit.message)
        );
        for (word, parent) in ["from", "merge"].iter().zip(commit.parents) {
            stream += &format!("{word} {parent}\n");
        }
        for (path, content) in commit.files {
            stream += &match content {
                Some(text) => format!("M 644 inline {path}\n{}", data(&format!("{text}\n"))),
                None => format!("D {path}\n"),
            };
        }
        stream += "\nget-mark :1\n";

        let mut git = self.command();
        git.args(["-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--force"]);
        let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        git.stdin.take().unwrap().write_all(stream.as_bytes()).unwrap();
        let output = git.wait_with_output().unwrap();
        assert!(output.status.success(), "git fast-import failed");
        String::from_utf8_lossy(&output.stdout).trim().into()
    }
}

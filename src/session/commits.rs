//! Notices the commits that a session makes, from the Worktree's reflog. It is the same for every
//! Harness, and starts no process.

use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use regex::regex;

use crate::os::files;

const READ_AT_ONCE: u64 = 64 * 1024;

pub struct Commits {
    reflog: PathBuf,
    seen: u64,
}

impl Commits {
    pub fn from_now(worktree: &Path) -> Self {
        let pointer = fs::read_to_string(worktree.join(".git")).unwrap_or_default();
        let reflog = worktree.join(pointer.trim_end().strip_prefix("gitdir: ").unwrap_or(".git")).join("logs/HEAD");
        Self { seen: reflog.metadata().map_or(0, |file| file.len()), reflog }
    }

    /// `<short id> <subject>` of each commit since the last call.
    pub fn fresh(&mut self) -> Vec<String> {
        let mut added = Vec::new();
        let _ = files::open_plain(&self.reflog).and_then(|mut file| {
            file.seek(SeekFrom::Start(self.seen))?;
            file.take(READ_AT_ONCE).read_to_end(&mut added)
        });
        added.truncate(memchr::memrchr(b'\n', &added).map_or(0, |end| end + 1));
        self.seen += added.len() as u64;
        let entry = regex!(r"(?m)^[0-9a-f]+ ([0-9a-f]{7})[^\t\n]*\tcommit[^:\n]*: (.*)$");
        entry.captures_iter(&String::from_utf8_lossy(&added)).map(|it| format!("{} {}", &it[1], &it[2])).collect()
    }
}

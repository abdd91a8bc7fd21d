//! What is noted in the clone about a Worktree before it is made, so that it can be found after a crash.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::failure::Result;
use crate::names::Commit;
use crate::os::lock::Lock;
use crate::os::{self, files, keeper};
use crate::run::Shift;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Footprint {
    /// Its file, and the lock which shows that its command is alive.
    #[serde(skip)]
    file: Option<(PathBuf, Lock)>,
    /// Marks this Worktree's processes.
    pub tag: String,
    pub scratch: PathBuf,
    /// Nothing in the checkout is worth keeping.
    pub throwaway: bool,
    /// The checkout is complete, so what differs in it from HEAD is work.
    pub checked_out: bool,
    /// `copy` and `setup` have begun, and what they leave is not yet noted.
    pub furnishing: bool,
    /// The new files that they left and git does not ignore, and the tracked ones that they edited, at which commit.
    pub furniture: Vec<PathBuf>,
    pub edits: Vec<PathBuf>,
    pub edited_at: Option<Commit>,
    /// The slot in which a teardown is due, and whether confined.
    pub set_up: Option<(usize, bool)>,
}

pub(super) fn path(shift: &Shift, name: &str) -> PathBuf {
    shift.origin.launch.common.join(format!("thirdshift/worktree-{name}.json"))
}

fn lock_of(path: &Path) -> PathBuf {
    path.with_extension("lock")
}

impl Footprint {
    /// A new tag and temp folder for the Worktree called `name`, with what is known of its checkout.
    pub fn take(shift: &Shift, name: &str) -> Result<Self> {
        let path = path(shift, name);
        let lock = Lock::wait(&lock_of(&path))?;
        let earlier = files::read_json::<Self>(&path)?.unwrap_or_default();
        earlier.sweep();
        let tag = os::unique_id();
        let scratch = std::env::temp_dir().join(format!("thirdshift-{tag}"));
        let footprint = Self { file: Some((path, lock)), tag, scratch, ..earlier };
        footprint.save()?;
        files::private_dir(&footprint.scratch)?;
        Ok(footprint)
    }

    pub fn note(&mut self, change: impl FnOnce(&mut Self)) -> Result<()> {
        change(self);
        self.save()
    }

    fn save(&self) -> Result<()> {
        self.file.iter().try_for_each(|(path, _)| files::write_json(path, self))
    }

    /// Ends its processes and removes its temp folder.
    pub fn sweep(&self) {
        if !self.tag.is_empty() {
            keeper::end_tagged(&self.tag);
            let _ = fs::remove_dir_all(&self.scratch);
        }
    }

    pub fn remove(&self) {
        for file in self.file.iter().flat_map(|(path, _)| [path.with_extension("edits"), path.clone(), lock_of(path)]) {
            let _ = os::tree::remove(&file);
        }
    }
}

/// The name and footprint of each Worktree in this clone whose command has died or ended.
pub(super) fn unheld(shift: &Shift) -> impl Iterator<Item = (String, Footprint)> {
    let entries = fs::read_dir(path(shift, "").with_file_name("")).into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        let (path, file_name) = (entry.path(), entry.file_name());
        let name = file_name.to_str()?.strip_prefix("worktree-")?.strip_suffix(".json")?;
        let lock = Lock::attempt(&lock_of(&path)).ok()??;
        let footprint = files::read_json(&path).ok()??;
        Some((name.into(), Footprint { file: Some((path, lock)), ..footprint }))
    })
}

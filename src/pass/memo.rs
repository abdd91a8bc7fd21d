//! A note that one Pass leaves on origin for the next, on whichever machine that runs.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::failure::{Failure, Result};
use crate::git::Push;
use crate::names::Commit;
use crate::run::Shift;

/// `refs/thirdshift/memos/<name>`, which anyone who can read the repository can read. The Pass's Lease guards it.
pub struct Memo<'a> {
    shift: &'a Shift,
    ref_name: String,
    commit: Option<Commit>,
}

impl<'a> Memo<'a> {
    pub fn read<T: DeserializeOwned>(shift: &'a Shift, name: &str) -> Result<(Self, Option<T>)> {
        let ref_name = format!("refs/thirdshift/memos/{name}");
        shift.origin.fetch(&[], &[&ref_name])?;
        let commit = shift.git().resolve(&ref_name)?;
        let message = commit.as_ref().map(|commit| shift.git().message(commit)).transpose()?;
        let content = message.and_then(|(_, message)| message.lines().find_map(|line| serde_json::from_str(line).ok()));
        Ok((Self { shift, ref_name, commit }, content))
    }

    pub fn write(&mut self, content: &impl Serialize) -> Result<()> {
        let message = format!("thirdshift memo\n\n{}\n", serde_json::json!(content));
        self.shift.hub.secrets().check(&message, "the Pass's result")?;
        let commit = self.shift.git().note(&message)?;
        match self.shift.origin.swap(&self.ref_name, self.commit.as_ref(), Some(&commit))? {
            Push::Done => self.commit = Some(commit),
            Push::Refused(why) => return Err(Failure::failed(format!("origin refused {}: {why}", self.ref_name))),
            _ => return Err(Failure::failed(format!("another command changed {}", self.ref_name))),
        }
        Ok(())
    }

    pub fn erase(self) -> Result<()> {
        self.commit.iter().try_for_each(|commit| self.shift.origin.swap(&self.ref_name, Some(commit), None).map(drop))
    }
}

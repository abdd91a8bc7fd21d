//! What in the branch itself holds a merge.
//!
//! A finding about a Repair is committed to the branch as a trailer. So it survives a Continuation on
//! any machine and an edit of the pull request, and passes from a Ticket to its Spec PR with the merge.

use super::Run;
use crate::failure::Result;
use crate::text;

pub const TRAILER: &str = "Thirdshift-Hold";

pub fn trailers(holds: &[String]) -> String {
    holds.iter().map(|hold| format!("{TRAILER}: {}\n", text::line(hold, 300))).collect()
}

impl Run<'_> {
    /// What the branch's commits have on record.
    pub(super) fn recorded_holds(&self) -> Result<Vec<String>> {
        let mut holds = self.worktree.git.trailers(&format!("{}..HEAD", self.base.origin_ref()), TRAILER)?;
        holds.sort();
        holds.dedup();
        holds.extend(self.security_hold()?);
        Ok(holds)
    }

    /// Why a person must be the one to merge this diff. A Ticket leaves its diff to its Spec PR.
    pub(super) fn holds(&self) -> Result<Vec<String>> {
        let overrun = self.progress.overrun.then(|| self.moves_exhausted(&self.branch).cause);
        if self.order.siblings().is_some() {
            return Ok(overrun.into_iter().collect());
        }
        let (git, protect) = (&self.worktree.git, &self.shift.settings.merge.protect);
        let mut changed =
            if protect.is_empty() { Vec::new() } else { git.changed_since(&git.merged_base(&self.base)?)? };
        changed.retain(|file| file.ancestors().any(|path| protect.is_match(path)));
        let protected = text::list(changed.iter().map(|file| file.display()));
        let protected = (!changed.is_empty()).then(|| format!("it changes {protected}, under `merge.protect`"));
        Ok(self.recorded_holds()?.into_iter().chain(protected).chain(overrun).collect())
    }
}

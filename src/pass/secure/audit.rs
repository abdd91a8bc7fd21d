//! The audit: one confined session, whose findings are on disk before anything else is done with them.

use super::{NAME, Standing};
use crate::failure::{Failure, Kind, Result};
use crate::github::findings::Finding;
use crate::run::lease::Lease;
use crate::run::security::{handed_back, salvaged};
use crate::run::worktree::Worktree;
use crate::session::{Prompt, Task};

/// After this many deaths in a row, a commit's audit is not begun again.
const CRASHES: u32 = 3;

impl Standing<'_> {
    /// A commit whose audit fails of itself counts as audited, or every later Pass would pay for the same failure.
    pub(super) fn audit(&mut self, lease: &Lease) -> Result<()> {
        let shift = self.pass.shift;
        let was_tried = || shift.agent.spent().sessions > 0 || lease.crashes() >= CRASHES;
        let mut findings = Vec::new();
        let audited = self.session(lease, &mut findings);
        self.backlog.add(shift, self.commit, findings)?;
        if audited.as_ref().is_err_and(|failure| failure.kind != Kind::Failed || !was_tried()) {
            return audited;
        }
        self.audited.insert(self.pass.base.clone(), self.commit.clone());
        self.memo.write(&self.audited)?;
        let again = format!("git push origin :refs/thirdshift/memos/{NAME}");
        audited
            .map_err(|failure| failure.hint(format!("the next commit is audited afresh, or this one after `{again}`")))
    }

    /// What it handed back is added to `findings`, however it ends.
    fn session(&self, lease: &Lease, findings: &mut Vec<Finding>) -> Result<()> {
        if lease.crashes() >= CRASHES {
            return Err(Failure::failed(format!("the last {CRASHES} Security runs died")));
        }
        let known = self.records.iter().map(|record| &record.tested.finding);
        let known = known.map(|known| format!("{}: {}", known.path, known.title)).collect();
        let prompt = Prompt::bare(self.pass.base.clone(), Task::SecurityAudit { known });
        Worktree::throwaway(self.pass.shift, NAME, self.commit, true, |worktree| {
            let accept = |handback: &_| handed_back(handback).map(drop);
            let (_, ended) = worktree.session("security-audit", &prompt, &|| lease.check(), &accept);
            findings.extend(salvaged(&worktree.handback));
            ended.and_then(|()| accept(&worktree.handback))
        })
    }
}

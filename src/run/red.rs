//! What is done about red CI, once code has assigned the blame.

use super::round::Next;
use super::{Role, Run};
use crate::ci::{Blame, Check, Inquest, names};
use crate::failure::{Failure, Result};
use crate::github::labels::BASE_FIX;
use crate::journal::{Phase, RepairCause};
use crate::names::Commit;
use crate::os;
use crate::session::{FailedCheck, Task};

/// How many Base commits back a check that the Base commit did not run is looked for.
const ANCESTORS: usize = 20;

impl Run<'_> {
    pub(super) fn answer_red(&mut self, red: Vec<Check>) -> Result<Next> {
        let git = self.worktree.git.clone();
        let (head, base_commit) = (git.head()?, git.merged_base(self.root())?);
        self.journal.step(Phase::Own, format!("CI is red: {}", names(&red)));
        let owns_all = matches!(self.order.role, Role::BaseFix) || self.issue.labels.has(BASE_FIX);
        let lineage = if owns_all { Vec::new() } else { git.lineage(&base_commit, 1 + ANCESTORS)? };
        let repaired_in_vain = self.progress.repaired_in_vain == Some((RepairCause::Ci, head.clone()));
        let (shift, root) = (self.shift, self.root().clone());
        let (blame, evidence, newer_base_is_red) = self.with_watch(|_, lookout, _| {
            let inquest = Inquest::open(lookout, red)?;
            let blame = inquest.blame(&lineage)?;
            let Blame::Own { own, .. } = &blame else { return Ok((blame, Vec::new(), false)) };
            // CI tests a pull request merged with the Base branch as it is by then.
            let shared = || {
                shift.origin.fetch(&[&root], &[])?;
                let newer = git.on_origin(&root)?.filter(|tip| *tip != base_commit && !owns_all);
                newer.map_or(Ok(false), |tip| inquest.is_shared_by(tip))
            };
            let (shared, evidence) = os::both(shared, || inquest.evidence(own));
            Ok::<_, Failure>((blame, evidence?, shared?))
        })?;
        match blame {
            Blame::NeverStarted { check, reason } => {
                Err(Failure::failed(format!("{check} failed without running: {reason}"))
                    .hint("no change to the branch can mend that; see the repository's Actions settings and billing"))
            }
            Blame::Interrupted(checks) if self.progress.restarted.replace(head.clone()).as_ref() == Some(&head) => {
                Err(Failure::failed(format!("{} did not finish, even when run again", names(&checks)))
                    .hint("see who or what cancels it"))
            }
            Blame::Interrupted(checks) => self.rerun(&checks),
            Blame::Own { .. } if newer_base_is_red && self.count_move() => self.merge_in(&root).map(|_| Next::Again),
            Blame::Own { .. } if self.head_was_replaced(&head)? => Ok(Next::Again),
            Blame::Own { own, .. } if repaired_in_vain => {
                Err(Failure::failed(format!("CI red again after a Repair that changed nothing: {}", names(&own)))
                    .hint("the Repair's log says what it found"))
            }
            Blame::Own { own, inherited } => self.repair_ci(&head, &own, evidence, &inherited),
            Blame::Inherited(checks) | Blame::AwaitBase(checks) => self.outlast(&checks, &base_commit),
        }
    }

    /// The blame can take long, and no Repair is paid for a pull request that was closed or pushed to meanwhile.
    fn head_was_replaced(&mut self, head: &Commit) -> Result<bool> {
        let Some(pull) = self.current_pull()? else { return Ok(false) };
        let tip = pull.branch_tip.clone();
        self.observe_delivered(pull)?;
        tip.map_or(Ok(false), |tip| Ok(!self.worktree.git.contains(&head.0, &tip)?))
    }

    fn rerun(&mut self, checks: &[Check]) -> Result<Next> {
        self.with_watch(|watch, lookout, _| watch.rerun(lookout, checks)).map(|()| Next::Again)
    }

    fn repair_ci(&mut self, head: &Commit, own: &[Check], evidence: Vec<String>, inherited: &[Check]) -> Result<Next> {
        let secrets = self.shift.hub.secrets();
        let failed = own.iter().zip(evidence).map(|(check, excerpt)| FailedCheck {
            name: check.label.clone(),
            url: check.url.clone(),
            excerpt: secrets.redact(&excerpt),
        });
        let task =
            Task::RedCi { failed: failed.collect(), inherited: inherited.iter().map(|c| c.label.clone()).collect() };
        self.repair(RepairCause::Ci, task)?;
        let git = &self.worktree.git;
        if !git.changed_since(head)?.is_empty() {
            return Ok(Next::Again);
        }
        let now = git.head()?;
        self.progress.repaired_in_vain = Some((RepairCause::Ci, now.clone()));
        self.journal.say("the Repair changed nothing, so the checks get one re-run");
        // The push of an empty commit is itself the re-run.
        if now == *head { self.rerun(own) } else { Ok(Next::Again) }
    }

    /// Only Inherited failures are left: merge a Base branch that has moved, or mend it, or fail.
    fn outlast(&mut self, checks: &[Check], base_commit: &Commit) -> Result<Next> {
        let root = self.root().clone();
        self.fetch()?;
        if self.worktree.git.on_origin(&root)?.as_ref() == Some(base_commit) {
            let cause = format!(
                "CI is red on {root} too ({}), so this is not the branch's failure: {}",
                base_commit.short(),
                names(checks)
            );
            if !self.shift.settings.base.fix {
                return Err(
                    Failure::failed(cause).hint(format!("mend {root}, or have thirdshift do it with `--base-fix`"))
                );
            }
            self.journal.say(&cause);
            self.fix_base(&root, base_commit, checks)
                .map_err(|failure| Failure { cause: format!("{cause}; {failure}"), ..failure })?;
            self.fetch()?;
        } else if !self.count_move() {
            return Err(self.moves_exhausted(&root));
        }
        self.merge_in(&root).map(|_| Next::Again)
    }
}

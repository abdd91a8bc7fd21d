//! A security fix: a Run whose issue, commits and pull request are in thirdshift's neutral words.

use super::Shown;
use crate::failure::{Failure, Result};
use crate::github::GitHub;
use crate::github::findings::{Finding, Recorded};
use crate::github::issues::{Draft, Issue};
use crate::github::labels::{READY, SECURITY_FIX};
use crate::journal::{Phase, RepairCause};
use crate::run::Run;
use crate::run::round::Next;
use crate::session::Description;

const KEY: &str = "security-fix ";
const TITLE: &str = "Apply a security fix";

/// Ties a fix's issue to the private record, so that any later Run on it finds the details.
pub fn fix_key(record: &Recorded) -> String {
    format!("{KEY}{}", record.id)
}

pub fn fix_draft(key: &str) -> Draft<'_> {
    let body = "A Security run recorded a finding privately, where maintainers can read it. This issue tracks its fix.";
    Draft { key, title: TITLE, body, labels: &[SECURITY_FIX, READY], parent: None }
}

/// What the pull request says, whatever the agent wrote.
pub fn fix_description() -> Description {
    let body = "This fixes a privately recorded finding, which maintainers can read in its record. \
        thirdshift delivers a head only once the finding's reproduction has stopped working on it.";
    Description { title: TITLE.into(), body: body.into() }
}

/// The same for a reply to review feedback.
pub fn fix_reply(addressed: bool) -> &'static str {
    if addressed { "Done." } else { "Not done. The reason is in the Session log on the machine that ran it." }
}

/// The finding that the issue stands for, if it is a fix's.
pub fn finding_behind(hub: &GitHub, issue: &Issue) -> Result<Option<Finding>> {
    let Some(key) = issue.key().filter(|key| key.starts_with(KEY)) else { return Ok(None) };
    if !hub.trusts(issue.author.as_ref())? {
        return Ok(None);
    }
    match hub.findings()?.into_iter().find(|record| fix_key(record) == key) {
        Some(record) => Ok(Some(record.tested.finding)),
        None => Err(Failure::refused(format!("{} is a security fix whose finding cannot be read", issue.number))
            .hint("use an account that can see the repository's draft advisories, or close the issue")),
    }
}

impl Run<'_> {
    /// Lets a security fix's head go on only if the reproduction has stopped working there.
    pub(in crate::run) fn prove_fix(&mut self) -> Result<Next> {
        let Some(finding) = &self.order.confidential else { return Ok(Next::GoOn) };
        let head = Some(self.worktree.git.head()?);
        if self.progress.proven == head {
            return Ok(Next::GoOn);
        }
        self.journal.step(Phase::Ci, "running the reproduction on the head");
        let (how, output) = match self.worktree.reproduce(finding)? {
            Shown::Flaw(output) => ("still shows the flaw", output),
            Shown::Nothing => ("now runs until its time limit", String::new()),
            Shown::NoFlaw => {
                self.progress.proven = head;
                return Ok(Next::Again);
            }
        };
        self.repair_rejection(RepairCause::Reproduction, format!("the finding's reproduction, which {how}"), output)
    }
}

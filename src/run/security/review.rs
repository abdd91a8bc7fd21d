//! `--security-review`: a second session before Delivery. What it leaves open stays on this machine,
//! and only the count goes on the branch, where it holds the merge.

use super::handed_back;
use crate::failure::Result;
use crate::github::findings::Finding;
use crate::os::files;
use crate::run::Run;
use crate::session::Task;
use crate::text;

const TRAILER: &str = "Thirdshift-Open-Security-Findings";

impl Run<'_> {
    /// Notes that what is about to be built needs a review, so that no crash can skip it.
    pub(in crate::run) fn book_security_review(&mut self) -> Result<()> {
        if self.order.security_review {
            self.record.security_review_due = true;
            self.record.save()?;
        }
        Ok(())
    }

    pub(in crate::run) fn review_security(&mut self) -> Result<()> {
        if !self.record.security_review_due {
            return Ok(());
        }
        self.shift.agent.affordable()?;
        // What this session says about the branch may give a finding away, so the earlier text stands.
        let description = self.record.description.clone();
        self.session("security-review", Task::SecurityReview, &|handback| handed_back(handback).map(drop))?;
        self.record.description = description;
        let findings = handed_back(&self.worktree.handback)?;
        if !findings.is_empty() {
            let file = self.journal.rescue_folder()?.join("security-findings.md");
            files::write(&file, findings.iter().map(Finding::details).collect::<Vec<_>>().join("\n").as_bytes())?;
            self.journal.warn(format!("{}: see {}", hold(findings.len()), file.display()));
        }
        if findings.len() != self.open_findings()? {
            let message = format!("thirdshift: note the security review\n\n{TRAILER}: {}\n", findings.len());
            self.worktree.git.commit(&message)?;
        }
        (self.record.open_findings, self.record.security_review_due) = (findings, false);
        self.record.save()
    }

    /// The hold that the branch's newest review has left, if any.
    pub(in crate::run) fn security_hold(&self) -> Result<Option<String>> {
        Ok(Some(self.open_findings()?).filter(|&count| count > 0).map(hold))
    }

    fn open_findings(&self) -> Result<usize> {
        let counts = self.worktree.git.trailers(&format!("{}..HEAD", self.base.origin_ref()), TRAILER)?;
        Ok(counts.iter().find_map(|count| count.parse().ok()).unwrap_or(0))
    }
}

fn hold(findings: usize) -> String {
    format!("the security review left {} open", text::count(findings, "finding"))
}

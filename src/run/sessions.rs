//! A Run's sessions: what they are told, and what is done with what they leave.

use super::security::{fix_description, fix_reply};
use super::{Run, body, feedback};
use crate::failure::{Failure, Result};
use crate::github::findings::Finding;
use crate::github::issues::signed;
use crate::github::labels::NEEDS_INFO;
use crate::os::files;
use crate::session::{Feedback, Handback, Prompt, Task};
use crate::text;

impl Run<'_> {
    /// The implement session of a plain Run or a Continuation.
    pub fn implement(&mut self) -> Result<()> {
        self.build("implement", |feedback| Task::Implement { feedback })
    }

    /// The session that makes the branch ready for Delivery, and answers any review feedback.
    pub fn build(&mut self, label: &str, task: impl FnOnce(Vec<Feedback>) -> Task) -> Result<()> {
        let (hub, open) = (&self.shift.hub, self.unanswered_feedback()?);
        self.shift.agent.affordable()?;
        self.note_attempts(open.iter().map(|item| item.key.clone()).collect())?;

        let (known, branch) = (self.pull.as_ref().map(body::description), self.branch.clone());
        let opened_by_agent = || Ok::<_, Failure>(!hub.pulls_from(&branch)?.is_empty());
        let has_text = || known.as_ref().map_or_else(opened_by_agent, |known| Ok(!known.body.is_empty()));
        self.session(label, task(open.iter().map(|item| item.feedback.clone()).collect()), &|handback| {
            let described = handback.description();
            if !matches!(described, Ok(Some(_))) && !has_text()? {
                let why = described.err().map_or("the session wrote no pr.md".into(), |failure| failure.cause);
                return Err(Failure::failed(if known.is_some() { why } else { format!("no PR found: {why}") }));
            }
            described.and_then(|_| feedback::replies(handback, &open)).map(drop)
        })?;
        let mut replies = feedback::replies(&self.worktree.handback, &open)?;
        if self.order.confidential.is_some() {
            replies.iter_mut().for_each(|reply| reply.text = fix_reply(reply.addressed).into());
        }
        replies.iter().try_for_each(|reply| self.guard_text(&reply.text, "replies.json"))?;
        self.record.replies.extend(replies);
        if !self.has_changes()? && self.worktree.git.unmerged()?.is_empty() {
            return Err(Failure::failed(format!("the session changed nothing against {}", self.base))
                .hint("read its log: the issue may be done already, or may need more detail"));
        }
        (self.record.built, self.record.reviewed_to) = (true, None);
        self.record.save()
    }

    pub(super) fn session(&mut self, label: &str, task: Task, accept: &dyn Fn(&Handback) -> Result<()>) -> Result<()> {
        self.halt()?;
        let (git, handback) = (&self.worktree.git, &self.worktree.handback);
        let was_merging = git.is_merging()?;
        let offered = self.record.description.clone().or(self.pull.as_ref().map(body::description));
        let offered = offered.filter(|description| !description.body.is_empty());
        self.worktree.redo_setup_edits()?;
        handback.clear()?;
        offered.iter().try_for_each(|description| handback.offer(description))?;
        let offered = handback.description().ok().flatten();
        let prompt = Prompt {
            issue: Some(self.subject.clone()),
            spec: self.order.siblings().map(|siblings| siblings.subject.clone()),
            branch: Some(self.branch.clone()),
            base: self.base.clone(),
            pull_request: self.pull.as_ref().map(|pull| pull.url.clone()),
            commits: git.summaries(&format!("{}..HEAD", self.base.origin_ref()))?,
            verify: self.shift.settings.worktree.verify.clone(),
            confidential: self.order.confidential.as_ref().map(Finding::details),
            task,
        };
        let (spend, result) = self.worktree.session(label, &prompt, &|| self.lease.check(), accept);
        self.receipt.spend += spend;
        git.clear_locks(Some(&self.branch))?;
        result?;

        if let Some(reason) = handback.blocked() {
            return Err(self.ask_for_help(&reason, prompt.is_confidential())?);
        }
        if !(was_merging && git.is_merging()?) {
            self.worktree.gather(&self.branch, &format!("Commit what the {label} session left uncommitted"))?;
        }
        if let Some(written) = handback.description()?.filter(|written| Some(written) != offered.as_ref()) {
            let written = if self.order.confidential.is_some() { fix_description() } else { written };
            self.guard_text(&format!("{}\n{}", written.title, written.body), "pr.md")?;
            self.record.description = Some(written);
        }
        Ok(())
    }

    /// Posts an agent's `blocked.md`, and returns the failure that it means.
    fn ask_for_help(&self, reason: &str, confidential: bool) -> Result<Failure> {
        let (hub, url) = (&self.shift.hub, &self.subject.url);
        files::write(&self.journal.file("blocked.md")?, reason.as_bytes())?;
        let public = if confidential { "The reason is beside the logs on the machine that ran it." } else { reason };
        self.guard_text(public, "blocked.md")?;
        hub.comment(
            &self.issue,
            &signed(&format!("The agent needs a person before it can go on.\n\n{public}"), "blocked"),
        )?;
        hub.relabel(self.issue.number, &[NEEDS_INFO], &[])?;
        Ok(Failure::failed(format!("the agent is blocked: {}", text::line(public, 300)))
            .hint(format!("answer at {url} and remove `{NEEDS_INFO}`")))
    }

    /// Fails, and keeps the Worktree, if a text that is about to be posted holds a secret or quotes a finding.
    fn guard_text(&self, text: &str, file: &str) -> Result<()> {
        let checked = match self.private_words()?.found_in(text.as_bytes()) {
            true => Err(Failure::failed(format!("{file} quotes a Security finding, so it was not posted"))),
            false => self.shift.hub.secrets().check(text, file),
        };
        checked.inspect_err(|_| self.progress.leak.store(true, std::sync::atomic::Ordering::Relaxed))
    }

    /// Whether the branch differs from the Base branch at all.
    pub fn has_changes(&self) -> Result<bool> {
        let git = &self.worktree.git;
        Ok(!git.changed_since(&git.merged_base(&self.base)?)?.is_empty())
    }
}

//! Delivery: the push, and the pull request that presents it.

use std::sync::atomic::Ordering::Relaxed;

use super::round::{Next, Progress};
use super::worktree::OUTPUT_BUDGET;
use super::{Run, body};
use crate::ci::excerpt::Excerpt;
use crate::ci::{Drafted, Watch};
use crate::failure::{Failure, Result};
use crate::git::{Push, Pusher};
use crate::github::State;
use crate::github::issues::TITLE_LIMIT;
use crate::github::pulls::{NewPull, Pull};
use crate::journal::{Event, Phase, RepairCause};
use crate::session::Description;
use crate::text;

impl Run<'_> {
    /// Pushes the head, unless origin has it. A hook's refusal gets a Repair.
    pub(super) fn push(&mut self) -> Result<Next> {
        let git = &self.worktree.git;
        if git.has_commits_in_submodules()? {
            return Err(Failure::failed("a submodule has commits that its own remote lacks")
                .hint(format!("push them from {}", git.dir().display())));
        }
        match self.publish_clean()? {
            Push::Done => Ok(Next::GoOn),
            Push::Behind | Push::Stale => Ok(Next::Again),
            Push::Refused(why) => Err(refused(&why)),
            Push::HookRefused(said) => {
                let mut excerpt = Excerpt::default();
                excerpt.feed(self.shift.hub.secrets().redact(&said).as_bytes());
                self.repair_rejection(RepairCause::PushHook, "the pre-push hook".into(), excerpt.finish(OUTPUT_BUDGET))
            }
        }
    }

    /// Pushes from a clean Worktree, and keeps it clean of whatever a hook leaves.
    fn publish_clean(&mut self) -> Result<Push> {
        let pushed = self.publish();
        if self.worktree.git.has_push_hook()? {
            self.worktree.undo_side_effects()?;
        }
        pushed
    }

    /// Every push of the Issue branch goes through here, and so past the check for secrets.
    pub(super) fn publish(&mut self) -> Result<Push> {
        let head = self.worktree.git.head()?;
        if self.worktree.git.on_origin(&self.branch)?.as_ref() != Some(&head) {
            self.refuse_secrets()?;
            self.journal.step(Phase::Own, format!("pushing {} to origin/{}", head.short(), self.branch));
            // Hooks run where the push starts, and in a confined Worktree the agent may have written them.
            let git = if self.worktree.confined { self.shift.git() } else { &self.worktree.git };
            match self.lease.push(Pusher { git, tag: self.worktree.tag() }, &head, &self.branch)? {
                Push::Done => self.journal.record(Event::Pushed { head: head.clone() }),
                refusal => return Ok(refusal),
            }
            self.progress.never_draft = Some(head.clone());
        }
        self.progress.pushed = Some(head);
        Ok(Push::Done)
    }

    /// Puts the branch on origin, up to date with its own Base branch, for Tickets to land on.
    pub fn publish_as_base(&mut self) -> Result<()> {
        while self.merge_in(&self.base.clone())? == Next::Again {}
        match self.publish_clean()? {
            Push::HookRefused(why) | Push::Refused(why) => Err(refused(&why)),
            _ => Ok(()),
        }
    }

    pub(super) fn refuse_secrets(&self) -> Result<()> {
        let (git, private) = (&self.worktree.git, self.private_words()?);
        let (what, place) = match git.find_outgoing(self.shift.hub.secrets())? {
            None if private.longest() > 0 => ("a Security finding's text", git.find_outgoing(&private)?),
            place => ("a live secret", place),
        };
        let Some(place) = place else { return Ok(()) };
        self.progress.leak.store(true, Relaxed);
        let path = self.worktree.path().display();
        Err(Failure::failed(format!("{what} is in {place}, so nothing was pushed"))
            .hint(format!("remove it from the unpushed commits in {path}, not only from the newest")))
    }

    /// Opens or updates the pull request, ready for review, and starts the grace period if that changed anything.
    pub(super) fn present(&mut self) -> Result<()> {
        let head = self.worktree.git.head()?;
        match self.pull {
            None => {
                let description = self.record.description.clone().ok_or_else(|| Failure::failed("no PR found"))?;
                self.open_pull(&description, false)?;
                self.progress.never_draft = Some(head.clone());
            }
            Some(_) if self.record.description.is_some() || self.progress.watch.is_none() => {
                self.rewrite_pull(self.record.description.clone().as_ref())?;
            }
            Some(_) => {}
        }
        self.record.description = None;
        let draft = self.pull.as_mut().filter(|pull| pull.is_draft);
        let was_draft = draft.is_some();
        if let Some(draft) = draft {
            self.shift.hub.set_draft(draft, false)?;
            self.journal.say(format!("marked {} ready for review", draft.url));
        }
        if was_draft || self.progress.watch.as_ref().is_none_or(|watch| watch.head != head) {
            let drafted = match &self.progress {
                _ if was_draft => Drafted::JustNow,
                Progress { watch, never_draft, .. } if watch.is_some() || never_draft.as_ref() == Some(&head) => {
                    Drafted::Never
                }
                Progress { began_ready: true, .. } => Drafted::Earlier,
                // An agent or a person may have marked it ready a moment ago.
                _ => Drafted::JustNow,
            };
            self.progress.watch = Some(Watch::start(head, drafted));
        }
        self.post_replies()?;
        self.record.save()
    }

    pub fn open_pull(&mut self, description: &Description, draft: bool) -> Result<()> {
        let body =
            body::compose(&self.with_checklist(""), Some(&description.body), self.issue.number, &self.render_receipt());
        let title = text::line(&description.title, TITLE_LIMIT);
        let new = NewPull { branch: &self.branch, base: &self.base, title: &title, body: &body, draft };
        let pull = self.shift.hub.open_pull(&self.facts, &new)??;
        self.journal.say(format!("opened {}", pull.url));
        self.observe(pull)
    }

    /// Brings the Receipt, the checklist and any new description into the body as it was last seen.
    pub fn rewrite_pull(&mut self, description: Option<&Description>) -> Result<()> {
        self.pull = self.rewritten_pull(description)?;
        Ok(())
    }

    /// [`Run::rewrite_pull`], in a form that can go beside other work.
    pub(super) fn rewritten_pull(&self, description: Option<&Description>) -> Result<Option<Pull>> {
        let mut pull = self.pull.clone();
        if let Some(pull) = pull.as_mut().filter(|pull| pull.state != State::Closed) {
            let (old, new) = (self.with_checklist(&pull.body), description.map(|new| new.body.as_str()));
            let title = description.map_or(pull.title.clone(), |new| text::line(&new.title, TITLE_LIMIT));
            self.shift.hub.edit_pull(
                pull,
                title,
                body::compose(&old, new, self.issue.number, &self.render_receipt()),
            )?;
        }
        Ok(pull)
    }

    fn with_checklist(&self, body: &str) -> String {
        self.checklist.as_ref().map_or(body.into(), |list| body::with_section(body, body::CHECKLIST, list))
    }
}

fn refused(why: &str) -> Failure {
    Failure::failed(format!("the push was refused: {}", text::line(why, 800)))
        .hint("`thirdshift doctor` checks push rights, the workflow scope and signing")
}

//! Which of an issue's text may reach an agent.

use chrono::{DateTime, Utc};

use crate::failure::{Failure, Result};
use crate::github::issues::{Event, Issue};
use crate::github::labels::{FAILED, FOR_PEOPLE, IN_PROGRESS, READY};
use crate::github::pulls::Pull;
use crate::github::{Actor, GitHub, MARKER, State};
use crate::session::{Remark, Subject};

fn adds(event: &Event, label: &str) -> bool {
    event.label.as_ref().is_some_and(|added| added.is(label))
}

/// When the issue was last labelled ready, by whomever.
pub fn labelled_ready(issue: &Issue) -> Option<DateTime<Utc>> {
    issue.events.iter().rfind(|event| adds(event, READY)).map(|event| event.created_at)
}

/// When a trusted person last labelled the issue ready.
///
/// A Run that is cut short puts the label back without having read anything, so a ready label
/// straight after the same account's Claim only carries on the one before it.
fn vouched(hub: &GitHub, issue: &Issue) -> Result<Option<DateTime<Utc>>> {
    let (mut vouched, mut claimant) = (None, None);
    for event in &issue.events {
        if adds(event, READY) {
            let (trusted, put_back) = (hub.trusts(event.actor.as_ref())?, claimant == Some(&event.actor));
            vouched = vouched.filter(|_| put_back).or(Some(event.created_at)).filter(|_| trusted);
        }
        if [READY, IN_PROGRESS, FAILED].iter().chain(&FOR_PEOPLE).any(|label| adds(event, label)) {
            claimant = adds(event, IN_PROGRESS).then_some(&event.actor);
        }
    }
    Ok(vouched)
}

/// Whether someone untrusted changed the title or body at or after `since`.
fn tampered(hub: &GitHub, issue: &Issue, since: DateTime<Utc>) -> Result<bool> {
    let edits = issue.edits.iter().map(|edit| (edit.edited_at, &edit.editor));
    let renames =
        issue.events.iter().filter(|event| event.label.is_none()).map(|event| (event.created_at, &event.actor));
    for (_, who) in edits.chain(renames).filter(|(at, _)| *at >= since) {
        if !hub.trusts(who.as_ref())? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a trusted person labelled the issue ready, and its text is still what they saw.
pub fn is_vouched_for(hub: &GitHub, issue: &Issue) -> Result<bool> {
    vouched(hub, issue)?.map_or(Ok(false), |since| Ok(!tampered(hub, issue, since)?))
}

/// Whether the issue's text may go to an agent that nobody pointed at it.
pub fn is_trusted(hub: &GitHub, issue: &Issue) -> Result<bool> {
    Ok(hub.trusts(issue.author.as_ref())? || is_vouched_for(hub, issue)?)
}

/// Whether the issue's text is still what it was when it was last claimed or vouched for.
pub fn is_unchanged_since_claim(hub: &GitHub, issue: &Issue) -> Result<bool> {
    let claimed = issue.events.iter().rfind(|event| adds(event, IN_PROGRESS)).map(|event| event.created_at);
    Ok(!tampered(hub, issue, claimed.max(vouched(hub, issue)?).unwrap_or_default())?)
}

/// Anyone can open a pull request from an Issue branch, and would then choose its base and write its Receipt.
pub fn check_author(hub: &GitHub, pull: &Pull) -> Result<()> {
    if pull.state == State::Open && !may_open_pulls(hub, pull.author.as_ref())? {
        return Err(Failure::refused(format!("{} was opened by someone without write access", pull.url))
            .hint(format!("close it, and open one of your own from {}", pull.branch)));
    }
    Ok(())
}

/// An app can do so only where the owner has installed it.
pub fn may_open_pulls(hub: &GitHub, author: Option<&Actor>) -> Result<bool> {
    Ok(author.is_some_and(Actor::is_app) || hub.trusts(author)?)
}

/// The issue as an agent is told it.
pub fn subject(hub: &GitHub, issue: &Issue) -> Result<Subject> {
    hub.look_up(issue.comments.iter().flat_map(|comment| &comment.author))?;
    let (mut comments, mut left_out) = (Vec::new(), 0);
    for comment in &issue.comments {
        let written = comment.last_edited_at.unwrap_or(comment.created_at);
        let by_author = comment.author.is_some() && comment.author == issue.author;
        if hub.trusts(comment.author.as_ref())? || by_author && vouched(hub, issue)?.is_some_and(|at| written < at) {
            let author = comment.author.iter().map(|author| author.login()).collect();
            let author = if comment.body.contains(MARKER) { "thirdshift".into() } else { author };
            comments.push(Remark { author, body: comment.body.clone() });
        } else {
            left_out += 1;
        }
    }
    let url = issue.repository.issue_url(issue.number);
    Ok(Subject { url, title: issue.title.clone(), body: issue.body.clone(), comments, left_out })
}

//! Review feedback: finding what is unanswered, and posting the agent's replies.

use serde::{Deserialize, Serialize};

use super::Run;
use super::receipt::Receipt;
use crate::failure::{Failure, Result};
use crate::github::board::Glance;
use crate::github::{self, GitHub, MARKER, discussion};
use crate::names::Number;
use crate::session::{Feedback, Handback, Remark};

const SUMMONS: &str = "/thirdshift";

pub struct Item {
    /// Changes whenever a trusted person adds to it.
    pub key: String,
    pub feedback: Feedback,
    /// For a review thread, how many comments it has.
    thread_length: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    key: String,
    /// The thread's id, and its key once this reply is in it.
    thread: Option<(String, String)>,
    pub text: String,
    pub addressed: bool,
}

fn thread_key(id: &str, length: usize) -> String {
    format!("{id}@{length}")
}

fn is_summons(body: &str) -> bool {
    let first = body.split_whitespace().next().unwrap_or_default().trim_end_matches([':', ',']);
    first.eq_ignore_ascii_case(SUMMONS) && !body.contains(MARKER)
}

/// Whether a pull request may have feedback that has had no attempt. [`open`] tells for sure.
pub fn may_be_new(pull: &Glance, receipt: &Receipt) -> bool {
    let reviews = pull.reviews.iter().filter(|review| review.state == "CHANGES_REQUESTED" || is_summons(&review.body));
    let said =
        reviews.chain(pull.comments.iter().filter(|comment| is_summons(&comment.body))).map(|said| said.id.clone());
    let threads =
        pull.threads.iter().filter(|thread| !thread.is_resolved).map(|thread| thread_key(&thread.id, thread.comments));
    said.chain(threads).any(|key| !receipt.attempted.contains(&key) && !receipt.answered.contains(&key))
}

/// Trusted people's change requests, unresolved threads and summons that are not yet `answered`.
pub fn open(hub: &GitHub, pull: Number, answered: &[String]) -> Result<Vec<Item>> {
    let discussion = hub.discussion(pull)?;
    let is = |review: &github::Remark, state: &str| review.state.as_deref() == Some(state);
    let stands = |(index, review): &(usize, &github::Remark)| {
        let mut later = discussion.reviews[*index..].iter().filter(|later| later.author == review.author);
        let withdrawn = later.any(|later| is(later, "APPROVED") || is(later, "DISMISSED"));
        is(review, "CHANGES_REQUESTED") && !withdrawn || is_summons(&review.body)
    };
    let requests = discussion.reviews.iter().enumerate().filter(stands).map(|(_, review)| review);
    let mut items = Vec::new();
    for remark in requests.chain(discussion.comments.iter().filter(|comment| is_summons(&comment.body))) {
        if hub.trusts(remark.author.as_ref())? {
            let feedback = Feedback { id: remark.id.clone(), place: None, remarks: vec![quote(remark)] };
            items.push(Item { key: remark.id.clone(), feedback, thread_length: None });
        }
    }
    for thread in discussion.threads.iter().filter(|thread| !thread.is_resolved) {
        let (mut remarks, mut awaiting_reply) = (Vec::new(), None);
        for (position, comment) in (1..).zip(&thread.comments) {
            if comment.state.as_deref() != Some("PENDING") && hub.trusts(comment.author.as_ref())? {
                remarks.push(quote(comment));
                let answers = |asked: &usize| discussion::answers(comment, &thread_key(&thread.id, *asked));
                let ours = comment.body.contains(MARKER);
                awaiting_reply = if ours { awaiting_reply.filter(|asked| !answers(asked)) } else { Some(position) };
            }
        }
        if let Some(position) = awaiting_reply {
            let place = Some(thread.line.map_or(thread.path.clone(), |line| format!("{}:{line}", thread.path)));
            let feedback = Feedback { id: thread.id.clone(), place, remarks };
            items.push(Item {
                key: thread_key(&thread.id, position),
                feedback,
                thread_length: Some(thread.comments.len()),
            });
        }
    }
    items.retain(|item| !answered.contains(&item.key));
    Ok(items)
}

fn author(remark: &github::Remark) -> String {
    remark.author.iter().map(github::Actor::login).collect()
}

fn quote(remark: &github::Remark) -> Remark {
    let author = if remark.body.contains(MARKER) { "thirdshift".into() } else { author(remark) };
    Remark { author, body: remark.body.clone() }
}

/// What `replies.json` says to each item. Threads need it; an item that it leaves out gets no text.
pub(super) fn replies(handback: &Handback, items: &[Item]) -> Result<Vec<Reply>> {
    #[derive(Deserialize)]
    struct Written {
        thread: String,
        reply: String,
        addressed: bool,
    }
    if items.is_empty() {
        return Ok(Vec::new());
    }
    let written = match handback.json::<Vec<Written>>("replies.json")? {
        None if items.iter().any(|item| item.thread_length.is_some()) => {
            return Err(Failure::failed("replies.json is missing, though review threads await a reply"));
        }
        written => written.unwrap_or_default(),
    };
    if let Some(stray) = written.iter().find(|reply| !items.iter().any(|item| item.feedback.id == reply.thread.trim()))
    {
        return Err(Failure::failed(format!(
            "replies.json answers `{}`, which is no id from the prompt",
            stray.thread
        )));
    }
    let reply = |item: &Item| {
        let id = &item.feedback.id;
        let written = written.iter().find(|reply| reply.thread.trim() == id);
        Reply {
            key: item.key.clone(),
            thread: item.thread_length.map(|length| (id.clone(), thread_key(id, length + 1))),
            text: written.map(|written| written.reply.trim().into()).unwrap_or_default(),
            addressed: written.is_some_and(|written| written.addressed),
        }
    };
    Ok(items.iter().map(reply).collect())
}

impl Run<'_> {
    /// Records on the pull request, before anything is paid, what this Run is the one attempt at.
    pub(super) fn note_attempts(&mut self, mut keys: Vec<String>) -> Result<()> {
        keys.retain(|key| !self.receipt.attempted.contains(key));
        let was_cut_short = self.pull.as_ref().and_then(|pull| Receipt::read(&pull.body)?.resume).is_some();
        if keys.is_empty() && !was_cut_short {
            return Ok(());
        }
        self.receipt.attempted.extend(keys);
        self.current_pull()?.map_or(Ok(()), |pull| self.observe(pull))?;
        self.rewrite_pull(None)
    }

    /// The open feedback, but for what an earlier session's reply is waiting to answer.
    pub(super) fn unanswered_feedback(&self) -> Result<Vec<Item>> {
        let Some(pull) = &self.pull else { return Ok(Vec::new()) };
        let mut items = open(&self.shift.hub, pull.number, &self.receipt.answered)?;
        items.retain(|item| !self.record.replies.iter().any(|reply| reply.key == item.key));
        Ok(items)
    }

    /// Posts the replies, now that the commits they speak of are on origin.
    pub(super) fn post_replies(&mut self) -> Result<()> {
        let (hub, replies) = (&self.shift.hub, self.record.replies.clone());
        let Some(pull) = self.pull.as_ref().filter(|_| !replies.is_empty()) else { return Ok(()) };
        let now = open(hub, pull.number, &[])?;
        for Reply { key, thread, text, addressed } in replies {
            let (id, key_after) = thread.unzip();
            // What was added to a thread during the session is new feedback, and keeps it open.
            let grew = now.iter().any(|item| Some(&item.feedback.id) == id.as_ref() && item.key != key);
            if !text.is_empty() {
                hub.reply(pull, id.as_deref(), &key, &text)?;
                self.receipt.answered.extend(key_after.filter(|_| !grew));
            }
            if let Some(id) = id.filter(|_| addressed && !grew) {
                hub.resolve(&id)?;
            }
            self.receipt.answered.push(key);
        }
        self.record.replies.clear();
        self.rewrite_pull(None)
    }
}

//! What people say on a pull request, and replies to it.

use serde::Deserialize;
use serde_json::json;

use super::issues::signed;
use super::pulls::Pull;
use super::shapes::nodes;
use super::{GitHub, Remark};
use crate::failure::Result;
use crate::names::Number;

#[derive(Debug, Deserialize)]
pub struct Discussion {
    /// The submitted reviews, oldest first.
    #[serde(deserialize_with = "nodes")]
    pub reviews: Vec<Remark>,
    #[serde(deserialize_with = "nodes")]
    pub comments: Vec<Remark>,
    #[serde(rename = "reviewThreads", deserialize_with = "nodes")]
    pub threads: Vec<Thread>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Thread {
    pub id: String,
    pub is_resolved: bool,
    pub path: String,
    pub line: Option<u32>,
    #[serde(deserialize_with = "nodes")]
    pub comments: Vec<Remark>,
}

fn note(to: &str) -> String {
    format!("reply to {to}.")
}

/// Whether the comment is thirdshift's reply to the feedback with this key.
pub fn answers(comment: &Remark, to: &str) -> bool {
    comment.body.contains(&note(to))
}

impl GitHub {
    pub fn discussion(&self, pull: Number) -> Result<Discussion> {
        self.read(
            query!("discussion", "remark"),
            json!({"number": pull}),
            "/repository/pullRequest",
            Some("/reviewThreads"),
        )
    }

    /// Replies in a review thread, or without one under the pull request, unless `to` has its reply already.
    pub fn reply(&self, pull: &Pull, thread: Option<&str>, to: &str, text: &str) -> Result<()> {
        let body = signed(text, &note(to));
        let look = || {
            let Discussion { comments, threads, .. } = self.discussion(pull.number)?;
            let mut all = comments.iter().chain(threads.iter().flat_map(|thread| &thread.comments));
            Ok(all.any(|comment| answers(comment, to)).then_some(()))
        };
        if look()?.is_some() {
            return Ok(());
        }
        let Some(thread) = thread else { return self.post(&pull.id, &body, look) };
        let request = self.mutation("Reply", json!({"pullRequestReviewThreadId": thread, "body": body}));
        Ok(self.write_once(&request, |_| Ok(()), look)??)
    }

    pub fn resolve(&self, thread: &str) -> Result<()> {
        self.write(&self.mutation("Resolve", json!({"threadId": thread})))??;
        Ok(())
    }
}

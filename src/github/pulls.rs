//! Opening, reading, changing and merging pull requests.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::api::{Answer, part};
use super::repository::Facts;
use super::shapes::{self, Nodes, nodes};
use super::{Actor, GitHub, State};
use crate::failure::Result;
use crate::names::{Branch, Commit, Number};
use crate::settings::MergeMethod;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pull {
    pub id: String,
    pub number: Number,
    pub url: String,
    pub title: String,
    pub body: String,
    pub author: Option<Actor>,
    pub state: State,
    pub is_draft: bool,
    pub is_cross_repository: bool,
    #[serde(rename = "headRefName")]
    pub branch: Branch,
    /// The head that `mergeable` and `merge_state` speak of. It can lag behind pushes.
    #[serde(rename = "headRefOid")]
    pub reported_head: Commit,
    #[serde(rename = "headRef", deserialize_with = "shapes::tip")]
    pub branch_tip: Option<Commit>,
    #[serde(rename = "baseRefName")]
    pub base: Branch,
    #[serde(rename = "baseRef", deserialize_with = "shapes::tip")]
    pub base_tip: Option<Commit>,
    pub mergeable: Mergeability,
    #[serde(rename = "mergeStateStatus")]
    pub merge_state: MergeState,
    pub is_merge_queue_enabled: bool,
    review_decision: Option<String>,
    #[serde(rename = "latestOpinionatedReviews", deserialize_with = "nodes")]
    reviews: Vec<Opinion>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Mergeability {
    #[serde(rename = "MERGEABLE")]
    Clean,
    Conflicting,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum MergeState {
    /// No rule stands in the way. Whether CI is green is for the verdict to say.
    #[serde(rename = "CLEAN", alias = "HAS_HOOKS", alias = "UNSTABLE")]
    Permitted,
    Behind,
    Blocked,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Deserialize)]
struct Opinion {
    state: String,
    author: Option<Actor>,
}

impl Pull {
    pub fn changes_requested(&self) -> bool {
        let opinions = self.reviews.iter().filter(|review| review.state != "COMMENTED");
        let latest: BTreeMap<_, _> =
            opinions.map(|review| (review.author.as_ref().map(Actor::login), &review.state)).collect();
        latest.into_values().chain(&self.review_decision).any(|state| state == "CHANGES_REQUESTED")
    }

    pub fn review_required(&self) -> bool {
        self.review_decision.as_deref() == Some("REVIEW_REQUIRED")
    }
}

pub struct NewPull<'a> {
    pub branch: &'a Branch,
    pub base: &'a Branch,
    pub title: &'a str,
    pub body: &'a str,
    pub draft: bool,
}

impl GitHub {
    pub fn pull(&self, number: Number) -> Result<Pull> {
        self.read(query!("pull_request", "pull"), json!({"number": number}), "/repository/pullRequest", None)
    }

    /// Every pull request that this repository's own branch ever had, oldest first.
    pub fn pulls_from(&self, branch: &Branch) -> Result<Vec<Pull>> {
        let variables = json!({"branch": branch});
        let Nodes::<Pull>(all) =
            self.read(query!("pulls_from", "pull"), variables, "/repository/pullRequests", Some(""))?;
        Ok(all.into_iter().filter(|pull| !pull.is_cross_repository).collect())
    }

    pub fn is_base_of_open_pull(&self, branch: &Branch) -> Result<bool> {
        let pointer = "/repository/pullRequests/totalCount";
        self.read(query!("pulls_into"), json!({"branch": branch}), pointer, None).map(|open: usize| open > 0)
    }

    pub fn open_pull(&self, facts: &Facts, new: &NewPull<'_>) -> Result<Answer<Pull>> {
        let input = json!({
            "repositoryId": facts.id,
            "headRefName": new.branch,
            "baseRefName": new.base,
            "title": new.title,
            "body": new.body,
            "draft": new.draft,
        });
        let look = || Ok(self.pulls_from(new.branch)?.into_iter().find(|pull| pull.state == State::Open));
        let take = |data: Value| part(&data, "/createPullRequest/pullRequest");
        match self.write_once(&self.mutation("CreatePull", input), take, look)? {
            Err(refusal) => Ok(look()?.ok_or(refusal)),
            opened => Ok(opened),
        }
    }

    /// Rewrites the title and body, unless they are so already.
    pub fn edit_pull(&self, pull: &mut Pull, title: String, body: String) -> Result<()> {
        let mut input = json!({"pullRequestId": pull.id, "body": body});
        if title != pull.title {
            input["title"] = json!(title);
        } else if body == pull.body {
            return Ok(());
        }
        self.write(&self.mutation("UpdatePull", input))??;
        (pull.title, pull.body) = (title, body);
        Ok(())
    }

    pub fn set_draft(&self, pull: &mut Pull, draft: bool) -> Result<()> {
        let request = self.mutation(if draft { "MarkDraft" } else { "MarkReady" }, json!({"pullRequestId": pull.id}));
        self.write_once(&request, |_| Ok(()), || Ok((self.pull(pull.number)?.is_draft == draft).then_some(())))??;
        pull.is_draft = draft;
        Ok(())
    }

    /// Asks for a merge of exactly `head`, and says whether GitHub reports it merged.
    ///
    /// After an outage or a rate limit, what was known may no longer hold. So the request is not
    /// repeated unless `still_cleared` agrees on a fresh look.
    pub fn merge(
        &self,
        pull: &Pull,
        head: &Commit,
        method: MergeMethod,
        message: Option<&str>,
        still_cleared: impl Fn(&Pull) -> Result<bool>,
    ) -> Result<Answer<bool>> {
        let method = match method {
            MergeMethod::Merge => "MERGE",
            MergeMethod::Squash => "SQUASH",
        };
        let input =
            json!({"pullRequestId": pull.id, "expectedHeadOid": head, "mergeMethod": method, "commitBody": message});
        let take = |data: Value| Ok(data["mergePullRequest"]["pullRequest"]["state"] == "MERGED");
        self.write_once(&self.mutation("Merge", input), take, || {
            let now = self.pull(pull.number)?;
            Ok((now.state == State::Merged || !still_cleared(&now)?).then_some(now.state == State::Merged))
        })
    }
}

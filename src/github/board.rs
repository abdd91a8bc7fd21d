//! The state of the whole factory in one repository, for Passes.

use serde::Deserialize;
use serde_json::{Value, json};

use super::api::part;
use super::issues::Issue;
use super::labels::Labels;
use super::pulls::Mergeability;
use super::repository::Facts;
use super::shapes::{self, nodes};
use super::{Actor, GitHub, State};
use crate::failure::Result;
use crate::names::{Branch, Commit, Number};

#[derive(Debug, Deserialize)]
pub struct Board {
    #[serde(flatten)]
    pub facts: Facts,
    /// Open issues labelled ready.
    #[serde(deserialize_with = "nodes")]
    pub ready: Vec<Issue>,
    /// Open issues with a Claim.
    #[serde(deserialize_with = "nodes")]
    pub claimed: Vec<Claimed>,
    /// Closed issues with a Claim.
    #[serde(deserialize_with = "nodes")]
    pub finished: Vec<Claimed>,
    /// How many open issues an agent failed on.
    #[serde(deserialize_with = "shapes::total_count")]
    pub failed: usize,
    #[serde(deserialize_with = "nodes")]
    pub leases: Vec<LeaseRef>,
    /// Branches that may be Issue branches.
    #[serde(deserialize_with = "nodes")]
    pub branches: Vec<BranchRef>,
}

#[derive(Debug, Deserialize)]
pub struct Claimed {
    pub number: Number,
    #[serde(default)]
    pub labels: Labels,
    /// Pull requests that say they close it, even those whose branch is gone.
    #[serde(rename = "closedByPullRequestsReferences", default, deserialize_with = "nodes")]
    pub closers: Vec<Closer>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Closer {
    pub state: State,
    pub head_ref_name: Branch,
    pub is_cross_repository: bool,
}

#[derive(Debug, Deserialize)]
pub struct LeaseRef {
    pub name: String,
    target: Value,
}

impl LeaseRef {
    pub fn message(&self) -> &str {
        self.target["message"].as_str().unwrap_or_default()
    }
}

#[derive(Debug, Deserialize)]
pub struct BranchRef {
    pub name: Branch,
    /// Its newest pull request, if any.
    #[serde(rename = "associatedPullRequests", deserialize_with = "nodes")]
    pub pulls: Vec<Glance>,
}

/// Enough of a pull request to tell whether it needs a closer look.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Glance {
    pub number: Number,
    pub state: State,
    pub is_draft: bool,
    pub body: String,
    pub author: Option<Actor>,
    pub mergeable: Mergeability,
    #[serde(rename = "headRefOid")]
    pub head: Commit,
    #[serde(rename = "baseRefName")]
    pub base: Branch,
    #[serde(deserialize_with = "nodes")]
    pub reviews: Vec<Said>,
    #[serde(deserialize_with = "nodes")]
    pub comments: Vec<Said>,
    #[serde(rename = "reviewThreads", deserialize_with = "nodes")]
    pub threads: Vec<ThreadSize>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Said {
    pub id: String,
    pub state: String,
    pub body: String,
    pub author: Option<Actor>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadSize {
    pub id: String,
    pub is_resolved: bool,
    #[serde(deserialize_with = "shapes::total_count")]
    pub comments: usize,
}

impl Board {
    /// Whether the issue has a Lease, live or dead.
    pub fn is_leased(&self, issue: Number) -> bool {
        self.leases.iter().any(|lease| Number::parse(&lease.name) == Some(issue))
    }
}

impl GitHub {
    /// One request, unless a list runs past its page.
    pub fn board(&self) -> Result<Board> {
        const QUERY: &str = query!("board", "repository", "standing");
        let mut data = self.ask(&self.query(QUERY, json!({})))?.map_err(|refusal| self.out_of_reach(refusal))?;
        for list in ["ready", "claimed", "branches"] {
            self.turn_pages(&mut data, QUERY, json!({}), &format!("/repository/{list}"), list)?;
        }
        part(&data, "/repository")
    }
}

//! Reading, filing, commenting on and closing issues.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::part;
use super::labels::{IN_PROGRESS, Label, Labels};
use super::pulls::Pull;
use super::repository::Facts;
use super::shapes::{self, Nodes, nodes};
use super::{Actor, BODY_LIMIT, GitHub, MARKER, Remark, State, unmarked};
use crate::failure::{Failure, Result};
use crate::names::{Branch, Number, Repo};
use crate::{os, text};

const LISTING: &str = query!("listing", "standing");
/// How many of an issue's branch names [`GitHub::dossier`] covers.
pub const BRANCHES_COVERED: u32 = 3;
/// The most characters that GitHub takes in a title.
pub const TITLE_LIMIT: usize = 256;

/// An issue. `body`, `comments` and `blocked_by` are filled only by the calls that say so.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Issue {
    pub id: String,
    pub number: Number,
    pub title: String,
    pub state: State,
    state_reason: Option<String>,
    #[serde(deserialize_with = "shapes::repo")]
    pub repository: Repo,
    pub author: Option<Actor>,
    pub parent: Option<Parent>,
    #[serde(rename = "subIssuesSummary")]
    pub sub_issues: SubIssues,
    #[serde(rename = "issueDependenciesSummary", deserialize_with = "shapes::blocked_by")]
    pub open_blockers: usize,
    pub labels: Labels,
    #[serde(rename = "userContentEdits", deserialize_with = "nodes")]
    pub edits: Vec<Edit>,
    #[serde(rename = "timelineItems", deserialize_with = "nodes")]
    pub events: Vec<Event>,
    #[serde(default)]
    pub body: String,
    #[serde(default, deserialize_with = "nodes")]
    pub comments: Vec<Remark>,
    #[serde(default, deserialize_with = "nodes")]
    pub blocked_by: Vec<Blocker>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Parent {
    pub number: Number,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct SubIssues {
    pub total: usize,
    completed: usize,
}

impl SubIssues {
    pub fn open(self) -> usize {
        self.total.saturating_sub(self.completed)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    pub edited_at: DateTime<Utc>,
    pub editor: Option<Actor>,
}

/// A label being added or, without one, the title being changed.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub created_at: DateTime<Utc>,
    pub actor: Option<Actor>,
    pub label: Option<Label>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Blocker {
    pub number: Number,
    pub state: State,
    #[serde(deserialize_with = "shapes::repo")]
    pub repository: Repo,
}

/// An issue with its body and comments, its repository, and the pull requests from its first branches.
pub struct Dossier {
    pub facts: Facts,
    pub issue: Issue,
    pub pulls: Vec<Pull>,
}

/// An issue for thirdshift to file.
pub struct Draft<'a> {
    /// Hidden in the body, to know the issue again after a lost answer or a crash.
    pub key: &'a str,
    pub title: &'a str,
    pub body: &'a str,
    pub labels: &'a [&'static str],
    pub parent: Option<&'a Filed>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Filed {
    pub id: String,
    pub number: Number,
}

impl Issue {
    /// The key that thirdshift filed this issue under. It needs the body.
    pub fn key(&self) -> Option<&str> {
        let (_, rest) = self.body.rsplit_once(&format!("{MARKER}filed "))?;
        rest.split_once(" -->").map(|(key, _)| key)
    }

    pub fn was_reopened(&self) -> bool {
        self.state_reason.as_deref() == Some("REOPENED")
    }

    pub fn as_filed(&self) -> Filed {
        Filed { id: self.id.clone(), number: self.number }
    }
}

impl GitHub {
    pub fn dossier(&self, number: Number) -> Result<Dossier> {
        const QUERY: &str = query!("issue", "repository", "standing", "remark", "pull");
        const ALIASES: [&str; BRANCHES_COVERED as usize] = ["first", "second", "third"];
        let branches = || ALIASES.into_iter().zip((1..).map(|k| Branch::of_issue(number, k)));
        let mut variables = json!({"number": number});
        branches().for_each(|(alias, branch)| variables[alias] = json!(branch));
        let mut data = self.ask(&self.query(QUERY, variables.clone()))?.map_err(|refusal| match refusal.status {
            404 => Failure::refused(format!("cannot find {}{number}: {}", self.repo, refusal.message))
                .hint("check the number, whether the issue was transferred, and that gh's account can see it"),
            _ => self.out_of_reach(refusal),
        })?;
        if data["repository"]["issueOrPullRequest"]["__typename"] == "PullRequest" {
            return Err(Failure::refused(format!("{number} is a pull request, not an issue"))
                .hint("give the issue that it is for"));
        }
        self.turn_pages(&mut data, QUERY, variables, "/repository/issueOrPullRequest/comments", "after")?;
        self.note_label(IN_PROGRESS, part(&data, "/repository/claim/id")?);
        let mut pulls = Vec::new();
        for (alias, branch) in branches() {
            let Nodes::<Pull>(newest) = part(&data["repository"][alias], "")?;
            let complete = data["repository"][alias]["totalCount"] == newest.len();
            pulls.extend(if complete { newest } else { self.pulls_from(&branch)? });
        }
        pulls.retain(|pull| !pull.is_cross_repository);
        Ok(Dossier { facts: part(&data, "/repository")?, issue: part(&data, "/repository/issueOrPullRequest")?, pulls })
    }

    /// A Spec's sub-issues, with their blockers.
    pub fn tickets(&self, spec: Number) -> Result<Vec<Issue>> {
        let read =
            self.read(query!("tickets", "standing"), json!({"number": spec}), "/repository/issue/subIssues", None);
        read.map(|Nodes(tickets)| tickets)
    }

    /// Every issue that has one of the labels, with its body, newest first.
    pub fn labelled(&self, labels: &[&str], states: &[&str]) -> Result<Vec<Issue>> {
        let filter = json!({"labels": labels, "states": states});
        self.read(LISTING, filter, "/repository/issues", Some("")).map(|Nodes(issues)| issues)
    }

    /// The newest open issues with their bodies, a hundred to the page.
    pub fn newest(&self, pages: usize) -> Result<Vec<Issue>> {
        let (mut issues, mut filter) = (Vec::new(), json!({"states": ["OPEN"]}));
        for _ in 0..pages {
            let page: Value = self.read(LISTING, filter.clone(), "/repository/issues", None)?;
            issues.extend(part::<Nodes<Issue>>(&page, "")?.0);
            filter["after"] = page["pageInfo"]["endCursor"].clone();
            if page["pageInfo"]["hasNextPage"] != true {
                break;
            }
        }
        Ok(issues)
    }

    /// Which of these issues and pull requests are closed or merged. One that cannot be seen is not.
    pub fn closed(&self, numbers: &[Number]) -> Result<Vec<Number>> {
        const HEAD: &str = "query Closed($owner: String!, $name: String!) { repository(owner: $owner, name: $name)";
        const STATE: &str = "{ ... on Issue { issue: state } ... on PullRequest { pull: state } }";
        let field = |Number(n): &Number| format!("n{n}: issueOrPullRequest(number: {n}) {STATE} ");
        let query = format!("{HEAD} {{ {}}} }}", numbers.iter().map(field).collect::<String>());
        let ask = || self.ask(&self.query(&query, json!({})));
        match (1..=100).contains(&numbers.len()).then(ask).transpose()? {
            Some(Ok(data)) => {
                let states =
                    |Number(n): &Number| ["issue", "pull"].map(|kind| &data["repository"][format!("n{n}")][kind]);
                let is_closed =
                    |number: &&Number| states(number).iter().any(|state| state.is_string() && *state != "OPEN");
                Ok(numbers.iter().filter(is_closed).copied().collect())
            }
            _ if numbers.len() <= 1 => Ok(Vec::new()),
            // They are too many, or one was deleted, which fails the whole query.
            _ => {
                let (first, second) = numbers.split_at(numbers.len() / 2);
                Ok([self.closed(first)?, self.closed(second)?].concat())
            }
        }
    }

    pub fn file(&self, facts: &Facts, draft: &Draft<'_>) -> Result<Filed> {
        let labels = os::each(draft.labels, |name| self.ensure_label(name)).into_iter().collect::<Result<Vec<_>>>()?;
        let mut input = json!({
            "repositoryId": facts.id,
            "title": text::line(draft.title, TITLE_LIMIT),
            "body": signed(draft.body, &format!("filed {}", draft.key)),
            "labelIds": labels,
        });
        if let Some(parent) = draft.parent {
            input["parentIssueId"] = json!(parent.id);
        }
        let look = || Ok(self.newest(1)?.iter().find(|issue| issue.key() == Some(draft.key)).map(Issue::as_filed));
        Ok(self.write_once(&self.mutation("CreateIssue", input), |data| part(&data, "/createIssue/issue"), look)??)
    }

    /// Makes one Ticket of `spec` wait for another.
    pub fn block(&self, spec: Number, ticket: &Filed, by: &Filed) -> Result<()> {
        let request = self.mutation("AddBlocker", json!({"issueId": ticket.id, "blockingIssueId": by.id}));
        let linked = |found: &Issue| found.id == ticket.id && found.blocked_by.iter().any(|b| b.number == by.number);
        Ok(self.write_once(&request, |_| Ok(()), || Ok(self.tickets(spec)?.iter().any(linked).then_some(())))??)
    }

    /// Posts `text` on the issue as it is, once.
    pub fn comment(&self, issue: &Issue, text: &str) -> Result<()> {
        let count = |issue: &Issue| issue.comments.iter().filter(|comment| comment.body.trim() == text.trim()).count();
        let look = || Ok((count(&self.dossier(issue.number)?.issue) > count(issue)).then_some(()));
        self.post(&issue.id, text, look)
    }

    pub(super) fn post(&self, subject: &str, text: &str, look: impl Fn() -> Result<Option<()>>) -> Result<()> {
        let request = self.mutation("AddComment", json!({"subjectId": subject, "body": text}));
        Ok(self.write_once(&request, |_| Ok(()), look)??)
    }

    pub fn close(&self, issue: &Issue) -> Result<()> {
        self.write(&self.mutation("CloseIssue", json!({"issueId": issue.id})))??;
        Ok(())
    }
}

/// Someone else's text within GitHub's limit, followed by a hidden comment of thirdshift's.
pub fn signed(text: &str, note: &str) -> String {
    format!("{}\n\n{MARKER}{note} -->", text::clip(&unmarked(text.trim()), BODY_LIMIT - 1000))
}

//! Issues with their labels and comments, which pull requests have too.

use serde::{Deserialize, Serialize};

use super::super::stage::{DAY, Time, now};
use super::{Hub, OPERATOR, Refusal};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum State {
    Open,
    Closed,
    Merged,
}

/// Something that someone did to an issue.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Act {
    pub by: String,
    pub at: Time,
}

impl Act {
    pub fn now(by: &str) -> Self {
        Self { by: by.into(), at: now() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
    pub created: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub author: String,
    pub state: State,
    pub labels: Vec<String>,
    /// Every label that was ever added, oldest first.
    pub labellings: Vec<(String, Act)>,
    /// Edits of the body, oldest first.
    pub edits: Vec<Act>,
    /// Edits of the title, oldest first.
    pub renames: Vec<Act>,
    pub comments: Vec<Comment>,
    pub parent: Option<u64>,
    pub blockers: Vec<u64>,
    /// `owner/name`, for a sub-issue or blocker that lives in another repository.
    pub elsewhere: Option<String>,
    pub created: Time,
    pub updated: Time,
}

impl Issue {
    /// An open issue that the operator wrote two days ago.
    pub fn new(number: u64) -> Self {
        Self {
            number,
            title: "Count the widgets".into(),
            body: "The stock page should say how many widgets there are.".into(),
            author: OPERATOR.into(),
            state: State::Open,
            labels: Vec::new(),
            labellings: Vec::new(),
            edits: Vec::new(),
            renames: Vec::new(),
            comments: Vec::new(),
            parent: None,
            blockers: Vec::new(),
            elsewhere: None,
            created: now() - 2 * DAY,
            updated: now() - DAY,
        }
    }

    pub fn titled(self, title: &str) -> Self {
        Self { title: title.into(), ..self }
    }

    pub fn saying(self, body: &str) -> Self {
        Self { body: body.into(), ..self }
    }

    pub fn by(self, author: &str) -> Self {
        Self { author: author.into(), ..self }
    }

    pub fn closed(self) -> Self {
        Self { state: State::Closed, ..self }
    }

    pub fn part_of(self, spec: u64) -> Self {
        Self { parent: Some(spec), ..self }
    }

    pub fn blocked_by(self, blockers: &[u64]) -> Self {
        Self { blockers: blockers.into(), ..self }
    }

    pub fn in_repository(self, name: &str) -> Self {
        Self { elsewhere: Some(name.into()), ..self }
    }

    /// Labelled by the operator, yesterday.
    pub fn labelled(self, label: &str) -> Self {
        self.labelled_by(OPERATOR, label, now() - DAY)
    }

    pub fn labelled_by(mut self, by: &str, label: &str, at: Time) -> Self {
        self.labels.push(label.into());
        self.labellings.push((label.into(), Act { by: by.into(), at }));
        self
    }

    pub fn edited_by(mut self, by: &str, at: Time) -> Self {
        self.edits.push(Act { by: by.into(), at });
        self
    }

    pub fn commented(mut self, author: &str, body: &str, created: Time) -> Self {
        let id = self.number * 1000 + self.comments.len() as u64;
        self.comments.push(Comment { id, author: author.into(), body: body.into(), created });
        self
    }

    pub fn has_label(&self, name: &str) -> bool {
        self.labels.iter().any(|label| label.eq_ignore_ascii_case(name))
    }
}

/// A body as GitHub accepts it.
pub fn within_limit(body: &str) -> Result<String, Refusal> {
    if body.chars().count() > 65_536 {
        return Err(Refusal::new(422, "Body is too long (maximum is 65536 characters)"));
    }
    Ok(body.into())
}

impl Hub {
    /// The issue or pull request with this number.
    pub fn item(&self, number: u64) -> Result<&Issue, Refusal> {
        let pull = self.pulls.get(&number).map(|pull| &pull.item);
        pull.or(self.issues.get(&number)).ok_or_else(|| no_such_item(number))
    }

    pub fn item_mut(&mut self, number: u64) -> Result<&mut Issue, Refusal> {
        let pull = self.pulls.get_mut(&number).map(|pull| &mut pull.item);
        let item = pull.or(self.issues.get_mut(&number));
        let item = item.ok_or_else(|| no_such_item(number))?;
        item.updated = now();
        Ok(item)
    }

    pub fn sub_issues(&self, number: u64) -> impl Iterator<Item = &Issue> {
        self.issues.values().filter(move |issue| issue.parent == Some(number))
    }

    /// Adds an issue as it is, and any of its labels that the repository lacks.
    pub fn file(&mut self, issue: Issue) {
        for label in &issue.labels {
            self.ensure_label(label);
        }
        self.issues.insert(issue.number, issue);
    }

    /// What a new issue or pull request by the operator starts as.
    pub fn new_item(&self, title: &str, body: &str) -> Result<Issue, Refusal> {
        if title.trim().is_empty() || title.chars().count() > 256 {
            return Err(Refusal::new(422, "Title must have 1 to 256 characters"));
        }
        let item = Issue::new(self.next_number()).titled(title);
        Ok(Issue { body: within_limit(body)?, created: now(), updated: now(), ..item })
    }

    pub fn label_named(&self, name: &str) -> Option<&String> {
        self.labels.iter().find(|label| label.eq_ignore_ascii_case(name))
    }

    pub fn create_label(&mut self, name: &str) -> Result<(), Refusal> {
        if self.label_named(name).is_some() {
            return Err(Refusal::new(422, "Validation Failed"));
        }
        self.labels.push(name.into());
        Ok(())
    }

    fn ensure_label(&mut self, name: &str) -> String {
        self.label_named(name).cloned().unwrap_or_else(|| {
            self.labels.push(name.into());
            name.into()
        })
    }

    pub fn add_label(&mut self, number: u64, name: &str, by: &str) -> Result<(), Refusal> {
        let label = self.ensure_label(name);
        let item = self.item_mut(number)?;
        if !item.has_label(name) {
            item.labels.push(label.clone());
            item.labellings.push((label, Act::now(by)));
        }
        Ok(())
    }

    pub fn remove_label(&mut self, number: u64, name: &str) -> Result<(), Refusal> {
        if !self.item(number)?.has_label(name) {
            return Err(Refusal::new(404, "Label does not exist"));
        }
        let labels = &mut self.item_mut(number)?.labels;
        labels.retain(|label| !label.eq_ignore_ascii_case(name));
        Ok(())
    }

    pub fn new_comment(&mut self, author: &str, body: &str) -> Result<Comment, Refusal> {
        let (id, body) = (self.next_id(), within_limit(body)?);
        Ok(Comment { id, author: author.into(), body, created: now() })
    }

    pub fn comment(&mut self, number: u64, author: &str, body: &str) -> Result<Comment, Refusal> {
        let comment = self.new_comment(author, body)?;
        self.item_mut(number)?.comments.push(comment.clone());
        Ok(comment)
    }
}

fn no_such_item(number: u64) -> Refusal {
    Refusal::not_found(format!("an issue or pull request with the number of {number}"))
}

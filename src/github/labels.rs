//! Labels: matched in any case, created when missing, and never written as a whole set.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::json;

use super::GitHub;
use super::shapes::nodes;
use crate::failure::{Failure, Result};
use crate::names::Number;

pub const READY: &str = "ready-for-agent";
pub const IN_PROGRESS: &str = "in-progress";
pub const FAILED: &str = "agent-failed";
pub const NEEDS_INFO: &str = "needs-info";
pub const NEEDS_TRIAGE: &str = "needs-triage";
pub const BASE_FIX: &str = "base-fix";
pub const ARCHITECT_PLAN: &str = "architect-plan";
pub const ARCHITECT_IDEA: &str = "architect-idea";
pub const SECURITY_FINDING: &str = "security-finding";
pub const SECURITY_FIX: &str = "security-fix";
/// Each of these keeps agents off an issue.
pub const FOR_PEOPLE: [&str; 4] = ["ready-for-human", NEEDS_INFO, NEEDS_TRIAGE, "wontfix"];

#[derive(Clone, Debug, Deserialize)]
pub struct Label {
    name: String,
}

impl Label {
    pub fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct Labels(#[serde(deserialize_with = "nodes")] Vec<Label>);

impl Labels {
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|label| label.is(name))
    }

    /// The label that reserves the issue for a person, if there is one.
    pub fn for_people(&self) -> Option<&'static str> {
        FOR_PEOPLE.into_iter().find(|name| self.has(name))
    }
}

pub(super) fn in_path(segment: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    utf8_percent_encode(segment, RESERVED).to_string()
}

impl GitHub {
    /// The label's id if it exists. GitHub is asked once.
    fn find_label(&self, name: &'static str) -> Result<Option<String>> {
        if let Some(known) = self.label_ids.lock().unwrap().get(name) {
            return Ok(known.clone());
        }
        let id: Option<String> = self.read(query!("label"), json!({"label": name}), "/repository/label/id", None)?;
        self.note_label(name, id.clone());
        Ok(id)
    }

    pub(super) fn note_label(&self, name: &'static str, id: Option<String>) {
        self.label_ids.lock().unwrap().insert(name, id);
    }

    pub(super) fn ensure_label(&self, name: &'static str) -> Result<String> {
        if let Some(id) = self.find_label(name)? {
            return Ok(id);
        }
        let created = self.write(&self.rest("POST", "labels", Some(json!({"name": name, "color": "5319e7"}))))?;
        let mut known = self.label_ids.lock().unwrap();
        match created.as_ref().map(|label| label["node_id"].as_str()) {
            Ok(Some(id)) => known.insert(name, Some(id.into())),
            // Another command was quicker, or our own first try did arrive.
            _ => known.remove(name),
        };
        drop(known);
        match (self.find_label(name)?, created) {
            (Some(id), _) => Ok(id),
            (None, Err(refusal)) => Err(refusal.into()),
            (None, Ok(_)) => Err(Failure::failed(format!("GitHub did not create the label {name}"))),
        }
    }

    /// Adds some labels and then removes others, so that a crash in between leaves too many, not too few.
    pub fn relabel(&self, issue: Number, add: &[&'static str], remove: &[&str]) -> Result<()> {
        let path = format!("issues/{}/labels", issue.0);
        if !add.is_empty() {
            add.iter().try_for_each(|name| self.ensure_label(name).map(drop))?;
            self.write(&self.rest("POST", &path, Some(json!({"labels": add}))))??;
        }
        let remove_one =
            |name: &&str| match self.write(&self.rest("DELETE", &format!("{path}/{}", in_path(name)), None))? {
                Err(refusal) if refusal.status != 404 => Err(refusal.into()),
                _ => Ok(()),
            };
        crate::os::each(remove, remove_one).into_iter().collect()
    }
}

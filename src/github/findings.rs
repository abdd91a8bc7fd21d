//! Security findings, and their private records: draft advisories, or issues in a private repository.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::issues::Draft;
use super::labels::SECURITY_FINDING;
use super::repository::Facts;
use super::{GitHub, State};
use crate::failure::Result;
use crate::names::Commit;
use crate::os;

/// Starts the hidden comment from which any machine can read a record back.
const DATA: &str = "<!-- security-finding ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

/// What an agent says that it found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub title: String,
    pub severity: Severity,
    pub path: String,
    pub description: String,
    /// A shell script that exits 0 only if it shows the flaw. It may be empty.
    #[serde(default)]
    pub reproduction: String,
}

/// A finding, and what thirdshift saw when it ran the reproduction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tested {
    #[serde(flatten)]
    pub finding: Finding,
    pub commit: Commit,
    pub reproduced: bool,
}

pub struct Recorded {
    /// The advisory's or the issue's. It says nothing of the finding.
    pub id: String,
    pub url: String,
    /// Nobody has closed or published it.
    pub open: bool,
    pub tested: Tested,
}

impl Finding {
    /// Whether this is the other one again, in the same words.
    pub fn repeats(&self, other: &Self) -> bool {
        let letters = |title: &str| title.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        self.path == other.path && letters(&self.title) == letters(&other.title)
    }

    /// As Markdown.
    pub fn details(&self) -> String {
        let Self { title, severity, path, description, reproduction } = self;
        let script: String = reproduction.lines().map(|line| format!("\n    {line}")).collect();
        let script = if script.is_empty() { "\nNone." } else { &script };
        format!("## {title}\n\nSeverity: {severity:?}. In `{path}`.\n\n{description}\n\n### Reproduction\n{script}\n")
    }
}

impl Tested {
    /// Whether a finding is this one again: in the same words or, in a later audit, with the script that showed it.
    pub fn covers(&self, finding: &Finding, commit: &Commit) -> bool {
        let same_script = self.finding.path == finding.path && self.finding.reproduction == finding.reproduction;
        finding.repeats(&self.finding) || self.reproduced && same_script && self.commit != *commit
    }

    fn text(&self) -> String {
        let verdict = if self.reproduced { "**Reproduced**" } else { "**Not reproduced**" };
        let data = json!(self).to_string().replace("--", r"-\u002d");
        let (details, commit) = (self.finding.details(), &self.commit);
        format!("{verdict} by thirdshift on {commit}. A model wrote what follows.\n\n{details}\n{DATA}{data} -->")
    }

    fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text.rsplit_once(DATA)?.1.split_once(" -->")?.0).ok()
    }
}

impl GitHub {
    /// Every finding that thirdshift has recorded and this account can see, closed ones too.
    pub fn findings(&self) -> Result<Vec<Recorded>> {
        let (advisories, issues) =
            os::both(|| self.advisories(), || self.labelled(&[SECURITY_FINDING], &["OPEN", "CLOSED"]));
        let mut found = advisories?;
        for issue in issues? {
            if let Some(tested) = Tested::parse(&issue.body)
                && self.trusts(issue.author.as_ref())?
            {
                let (url, open) = (self.repo.issue_url(issue.number), issue.state == State::Open);
                found.push(Recorded { id: issue.number.0.to_string(), url, open, tested });
            }
        }
        Ok(found)
    }

    fn advisories(&self) -> Result<Vec<Recorded>> {
        match self.list("security-advisories", "per_page=100")? {
            Err(refusal) if matches!(refusal.status, 403 | 404) => Ok(Vec::new()),
            listed => Ok(listed?.iter().filter_map(advisory).collect()),
        }
    }

    /// Records a finding where only the maintainers see it. `facts` must be fresh, since they say where that is.
    pub fn record_finding(&self, facts: &Facts, tested: &Tested) -> Result<String> {
        let (Finding { title, severity, .. }, text) = (&tested.finding, tested.text());
        if facts.is_private() {
            let draft = Draft { key: &os::unique_id(), title, body: &text, labels: &[SECURITY_FINDING], parent: None };
            return Ok(self.repo.issue_url(self.file(facts, &draft)?.number));
        }
        let affected = json!([{"package": {"ecosystem": "other", "name": self.repo}}]);
        let draft = json!({"summary": title, "description": text, "severity": severity, "vulnerabilities": affected});
        let look = || Ok(self.advisories()?.into_iter().find(|found| found.tested == *tested).map(|found| found.url));
        let request = self.rest("POST", "security-advisories", Some(draft));
        Ok(self.write_once(&request, |created| super::api::part(&created, "/html_url"), look)??)
    }
}

/// Anyone can submit a report, and write in it what they like, so none of those counts as a record.
fn advisory(advisory: &Value) -> Option<Recorded> {
    let text = |field: &str| advisory[field].as_str();
    if !advisory["submission"].is_null() || text("state")? == "triage" {
        return None;
    }
    Some(Recorded {
        id: text("ghsa_id")?.into(),
        url: text("html_url")?.into(),
        open: text("state")? == "draft",
        tested: Tested::parse(text("description")?)?,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::github::issues::signed;

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn a_record_reads_back_whatever_the_finding_says(
            said in r#"(-{1,4}| -->|<!-- security-finding \{\} -->|<!-- thirdshift:|\\|"|\n|é){0,8}"#,
        ) {
            let (title, path, description, reproduction) = (said.clone(), said.clone(), said.clone(), said);
            let finding = Finding { title, severity: Severity::High, path, description, reproduction };
            let tested = Tested { finding, commit: Commit("abc".into()), reproduced: true };
            prop_assert_eq!(Tested::parse(&signed(&tested.text(), "filed key")), Some(tested));
        }
    }
}

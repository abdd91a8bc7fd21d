//! The Receipt: what was tested and what it took, for people, and what later Runs need, in a hidden line.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Asked, Entry, Order, Run, body};
use crate::github::MARKER;
use crate::github::pulls::Pull;
use crate::journal::Spend;
use crate::names::Commit;
use crate::text;

const VERSION: u32 = 1;
/// How many pieces of feedback are remembered. A thread's own replies speak for older ones.
const REMEMBERED: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    pub version: u32,
    pub tested: Option<Tested>,
    /// The totals of all Runs on this pull request.
    pub spend: Spend,
    pub repairs: usize,
    pub seconds: u64,
    /// What a person should look at before merging.
    pub notes: Vec<String>,
    #[serde(flatten)]
    pub asked: Asked,
    /// The merge is held.
    pub held: bool,
    /// The newest head that holds only what an agent wrote or reviewed.
    pub own_head: Option<Commit>,
    /// Who found an earlier head red.
    pub red_before: BTreeSet<String>,
    /// Feedback, conflicts and approvals that have had their one attempt, and feedback that has its reply.
    pub attempted: Vec<String>,
    pub answered: Vec<String>,
    /// Where to go on from, after an ending that was not the issue's fault.
    pub resume: Option<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tested {
    pub head: Commit,
    pub base: Commit,
    /// The checks' count and some of their names; empty without CI.
    pub checks: String,
    pub verified: bool,
}

impl Receipt {
    /// The Receipt in a body, which shows that thirdshift delivered the pull request.
    pub fn read(body: &str) -> Option<Self> {
        let (_, json) = body::section(body, body::RECEIPT)?.rsplit_once(&format!("{MARKER}state "))?;
        serde_json::from_str(json.strip_suffix("-->")?).ok()
    }

    pub(super) fn carried_over(pull: Option<&Pull>, order: &Order<'_>) -> Self {
        let earlier = pull.and_then(|pull| Self::read(&pull.body)).unwrap_or_default();
        Self { version: VERSION, asked: order.asked(), held: false, resume: None, ..earlier }
    }

    fn render(&self, agent: &str) -> String {
        let tested = match &self.tested {
            None => "nothing yet".into(),
            Some(Tested { head, base, checks, verified }) => {
                let by = match (checks.is_empty(), verified) {
                    (true, false) => "untested: there is no CI and no `verify` command".into(),
                    (true, true) => "the `verify` command passed; there is no CI".into(),
                    (false, false) => checks.clone(),
                    (false, true) => format!("{checks}, and so did the `verify` command"),
                };
                format!("head {head} on base {base}; {by}")
            }
        };
        let used =
            self.spend.cost.map_or_else(|| format!("{} tokens", self.spend.tokens), |cost| format!("${cost:.2}"));
        let (sessions, repairs) = (text::count(self.spend.sessions, "session"), text::count(self.repairs, "Repair"));
        let time = text::duration(Duration::from_secs(self.seconds));
        let mut lines = vec![
            "**Receipt** from thirdshift\n".into(),
            format!("- Tested: {tested}"),
            format!("- Took: {sessions}, {repairs}, {time}, {used}, with {agent}"),
        ];
        lines.extend(self.notes.iter().take(20).map(|note| format!("- Needs a look: {}", code(note))));
        let mut state = self.clone();
        state.notes.clear();
        for list in [&mut state.attempted, &mut state.answered] {
            list.drain(..list.len().saturating_sub(REMEMBERED));
        }
        // Neither a name with `-->` nor one with a marker in it can break out of the comment.
        let state = serde_json::json!(state).to_string().replace('>', "\\u003e").replace('<', "\\u003c");
        format!("{}\n\n{MARKER}state {state} -->", lines.join("\n"))
    }
}

/// Outside text as inline code, where it can neither mention anyone nor be markup.
pub fn code(text: &str) -> String {
    format!("`{}`", crate::github::unmarked(&text::line(text, 300)).replace('`', "'"))
}

impl Run<'_> {
    pub(super) fn render_receipt(&self) -> String {
        let harness = &self.shift.settings.harness;
        let model = self.shift.agent.model().unwrap_or_else(|| "its default model".into());
        let mut receipt = self.receipt.clone();
        receipt.seconds += self.started.elapsed().as_secs();
        receipt.red_before.extend(self.progress.expected.iter().flat_map(|expected| expected.red_before.clone()));
        receipt.render(&format!("{} ({})", harness.name.as_str(), text::line(&model, 80)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_1_receipt_opens_whole() {
        let state = r#"{"version":1,"tested":{"head":"a","base":"b","checks":"1 check","verified":true},"notes":[],
            "spend":{"sessions":2,"cost":0.5,"tokens":9},"repairs":1,"seconds":60,"merge":true,"held":true,"confined":true,"security_review":true,
            "own_head":"a","red_before":["x"],"attempted":["y"],"answered":["z"],"resume":"repair_loop"}"#;
        let body = format!(
            "<!-- thirdshift:receipt -->\r\n<!-- thirdshift:state {state} -->\r\n<!-- thirdshift:end of receipt -->"
        );
        let expected: serde_json::Value = serde_json::from_str(state).unwrap();
        assert_eq!(serde_json::json!(Receipt::read(&body)), expected);
    }
}

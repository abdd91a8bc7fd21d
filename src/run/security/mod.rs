//! Security findings in a Worktree: reading them, running their reproductions, and keeping their words private.

mod fix;
mod review;

pub(super) use fix::{finding_behind, fix_description};
pub use fix::{fix_draft, fix_key};
use regex::regex;
use serde::Deserialize;
use serde_json::Value;

use super::Run;
use super::worktree::{OUTPUT_BUDGET, Worktree};
use crate::ci::excerpt::Excerpt;
use crate::failure::{Failure, Result};
use crate::github::findings::Finding;
use crate::os::process::{Seen, Then};
use crate::os::sandbox::Sealed;
use crate::secrets::Secrets;
use crate::session::Handback;
use crate::text;

const MOST_FINDINGS: usize = 50;
/// A record holds the description and the script twice, within GitHub's limit.
const LONGEST_PART: usize = 10_000;
/// Shorter phrases turn up by chance.
const WORDS_IN_A_QUOTE: usize = 6;
/// Runs the script on stdin with its stderr on stdout, after a line which shows that the sandbox started.
const RUNNER: &str = r#"cat > /tmp/reproduce && echo started && exec bash /tmp/reproduce 2>&1 < /dev/null"#;

/// `findings.json`, severest first. No failure quotes it, since a failure's cause is sent out.
pub fn handed_back(handback: &Handback) -> Result<Vec<Finding>> {
    let fault = |what: &str| Failure::failed(format!("findings.json {what}"));
    let json =
        handback.json::<Value>("findings.json")?.ok_or_else(|| fault("is missing; with no findings it is `[]`"))?;
    let entries = json.as_array().ok_or_else(|| fault("is not a list"))?;
    if entries.len() > MOST_FINDINGS {
        return Err(fault(&format!("has more than {MOST_FINDINGS} entries; keep the severest")));
    }
    let read = |(place, entry): (usize, &Value)| {
        let mut finding = Finding::deserialize(entry).map_err(|_| {
            fault(&format!("needs a title, a known severity, a path and a description in entry {}", place + 1))
        })?;
        finding.title = text::line(&finding.title, 200);
        finding.path = text::line(finding.path.trim_start_matches("./"), 300);
        finding.description = text::clip(finding.description.trim(), LONGEST_PART);
        finding.reproduction = finding.reproduction.trim().into();
        if finding.title.is_empty() || finding.reproduction.len() > LONGEST_PART {
            return Err(fault(&format!("has no title, or a script over {LONGEST_PART} bytes, in entry {}", place + 1)));
        }
        Ok(finding)
    };
    let mut findings = entries.iter().enumerate().map(read).collect::<Result<Vec<_>>>()?;
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    Ok(findings)
}

/// What a reproduction showed.
#[derive(PartialEq)]
pub enum Shown {
    /// The flaw, with this output.
    Flaw(String),
    NoFlaw,
    /// It ran out of time, which proves neither.
    Nothing,
}

impl Worktree<'_> {
    /// Runs the finding's reproduction sealed, on a copy of this checkout.
    pub fn reproduce(&self, finding: &Finding) -> Result<Shown> {
        if finding.reproduction.is_empty() {
            return Ok(Shown::NoFlaw);
        }
        let (settings, copy) = (&self.shift.settings.sandbox, self.scratch().join("sealed"));
        let sealed = Sealed::new(settings, self.path(), &self.git.ignored()?, self.path(), copy)?;
        let (mut excerpt, mut started) = (Excerpt::default(), false);
        let script = sealed.command("bash")?.args(["-c", RUNNER]).input(finding.reproduction.clone() + "\n");
        let output = script.named("the sandbox").watch(|seen| {
            if let Seen::Stdout(bytes) = seen {
                excerpt.feed(bytes);
                started = true;
            }
            Ok(Then::GoOn)
        })?;
        match output {
            _ if !started => Err(Failure::circumstance(output.failure().cause)),
            _ if output.timed_out => Ok(Shown::Nothing),
            _ if output.ok() => Ok(Shown::Flaw(excerpt.finish(OUTPUT_BUDGET))),
            _ => Ok(Shown::NoFlaw),
        }
    }
}

impl Run<'_> {
    /// The words of this Run's findings that nothing public may quote. What the Base branch says already is no secret.
    pub(super) fn private_words(&self) -> Result<Secrets> {
        let mut private = Vec::new();
        for quote in self.order.confidential.iter().chain(&self.record.open_findings).flat_map(quotes) {
            if quote.contains('\n') || !self.worktree.git.mentions(&self.base.origin_ref(), &quote)? {
                private.push(quote);
            }
        }
        Ok(Secrets::new(private))
    }
}

/// Its title, its whole script, and each sentence of its description outside code.
fn quotes(finding: &Finding) -> Vec<String> {
    let prose = regex!(r"(?s)```.*?```").replace_all(&finding.description, "\n");
    let sentences = regex!(r"[.!?:](\s|$)|\n").split(&prose).map(str::trim);
    let sentences = sentences.filter(|sentence| sentence.split_whitespace().count() >= WORDS_IN_A_QUOTE);
    let whole = [finding.title.as_str(), &finding.reproduction].into_iter().filter(|text| !text.is_empty());
    sentences.chain(whole).map(String::from).collect()
}

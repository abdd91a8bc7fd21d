//! Security findings in a Worktree: reading them, running their reproductions, and keeping their words private.

mod fix;
mod review;

use std::cmp::Reverse;

pub(super) use fix::{finding_behind, fix_description, fix_reply};
pub use fix::{fix_draft, fix_key};
use regex::regex;
use serde::Deserialize;
use serde_json::Value;

use super::Run;
use super::worktree::{OUTPUT_BUDGET, Worktree};
use crate::ci::excerpt::Excerpt;
use crate::failure::{Failure, Result};
use crate::github::findings::{Finding, Severity};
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
const SHORTEST_WHOLE: usize = 10;
/// Runs the script on stdin with its stderr on stdout, after a line which shows that the sandbox started.
const RUNNER: &str = r#"cat > /tmp/reproduce && echo started && exec bash /tmp/reproduce 2>&1 < /dev/null"#;

/// `findings.json`, severest first. No failure quotes it, since a failure's cause is sent out.
pub fn handed_back(handback: &Handback) -> Result<Vec<Finding>> {
    let mut findings = entries(handback)?.into_iter().collect::<Result<Vec<_>>>()?;
    if findings.len() > MOST_FINDINGS {
        return Err(fault(&format!("has more than {MOST_FINDINGS} entries; keep the severest")));
    }
    findings.sort_by_key(|finding| Reverse(finding.severity));
    Ok(findings)
}

/// What can still be read after a session that failed.
pub fn salvaged(handback: &Handback) -> Vec<Finding> {
    let mut findings: Vec<_> = entries(handback).into_iter().flatten().flatten().collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    findings.truncate(MOST_FINDINGS);
    findings
}

fn fault(what: &str) -> Failure {
    Failure::failed(format!("findings.json {what}"))
}

fn entries(handback: &Handback) -> Result<Vec<Result<Finding>>> {
    let json =
        handback.json::<Value>("findings.json")?.ok_or_else(|| fault("is missing; with no findings it is `[]`"))?;
    let entries = json.as_array().ok_or_else(|| fault("is not a list"))?;
    let read = |(place, entry)| finding(entry).map_err(|lack| fault(&format!("needs {lack} in entry {place}")));
    Ok((1..).zip(entries).map(read).collect())
}

/// The finding, or what it lacks.
fn finding(entry: &Value) -> Result<Finding, String> {
    let field = |name: &str| entry[name].as_str().map(str::trim).ok_or_else(|| format!("text as the `{name}`"));
    let severity = Severity::deserialize(Value::from(field("severity")?.to_lowercase()));
    let reproduction = if entry["reproduction"].is_null() { "" } else { field("reproduction")? };
    if reproduction.len() > LONGEST_PART {
        return Err(format!("a script of at most {LONGEST_PART} bytes"));
    }
    Ok(Finding {
        title: Some(text::line(field("title")?, 200)).filter(|title| !title.is_empty()).ok_or("a title")?,
        severity: severity.map_err(|_| "critical, high, medium or low as the `severity`")?,
        path: text::line(field("path")?.trim_start_matches("./"), 300),
        description: text::clip(field("description")?, LONGEST_PART),
        reproduction: reproduction.replace("\r\n", "\n"),
    })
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
        Ok(Secrets::phrases(&private))
    }
}

/// Its title, description and script, and each sentence of its description outside code.
fn quotes(finding: &Finding) -> Vec<String> {
    let prose = regex!(r"(?s)```.*?```").replace_all(&finding.description, "\n");
    let sentences = regex!(r"[.!?:](\s|$)|\n").split(&prose).map(str::trim);
    let sentences = sentences.filter(|sentence| sentence.split_whitespace().count() >= WORDS_IN_A_QUOTE);
    let whole = [finding.title.as_str(), finding.description.trim_end_matches('.'), &finding.reproduction];
    let whole = whole.into_iter().filter(|text| text.len() >= SHORTEST_WHOLE);
    sentences.chain(whole).map(String::from).collect()
}

//! What a session is told. The words are in `prompts/`; this file supplies the facts, within bounds.

use std::path::Path;

use askama::Template;

use super::quote;
use super::skills::{self, Skill};
use crate::names::{Branch, Commit, Number};
use crate::settings::HarnessName;
use crate::text;

/// The characters that one kind of fact may take, such as an issue's comments or all failed checks.
const ROOM: usize = 36_000;
/// The entries that one list may have.
const LISTED: usize = 100;

/// An issue, with only the comments that can be trusted.
#[derive(Clone)]
pub struct Subject {
    pub url: String,
    pub title: String,
    pub body: String,
    pub comments: Vec<Remark>,
    /// How many comments were not trusted.
    pub left_out: usize,
}

#[derive(Clone)]
pub struct Remark {
    pub author: String,
    pub body: String,
}

/// A review, thread or comment that wants an answer.
#[derive(Clone)]
pub struct Feedback {
    /// The `thread` of its entry in `replies.json`.
    pub id: String,
    /// `path:line`.
    pub place: Option<String>,
    pub remarks: Vec<Remark>,
}

pub struct FailedCheck {
    pub name: String,
    pub url: Option<String>,
    pub excerpt: String,
}

pub struct Prompt {
    pub issue: Option<Subject>,
    /// A Ticket's Spec.
    pub spec: Option<Subject>,
    pub branch: Option<Branch>,
    pub base: Branch,
    pub pull_request: Option<String>,
    /// The branch's commits so far, a line each.
    pub commits: Vec<String>,
    /// The command that a head must pass.
    pub verify: Option<String>,
    /// A Security finding, which must reach nothing public.
    pub confidential: Option<String>,
    pub task: Task,
}

pub enum Task {
    Implement {
        feedback: Vec<Feedback>,
    },
    SpecReview {
        tickets: Vec<Subject>,
        feedback: Vec<Feedback>,
    },
    Conflict {
        merging: String,
        files: Vec<String>,
    },
    RedCi {
        failed: Vec<FailedCheck>,
        inherited: Vec<String>,
    },
    /// `by` names a local check, such as "the pre-push hook".
    Rejected {
        by: String,
        output: String,
    },
    /// Foreign commits.
    Review {
        fixed_point: Commit,
        commits: Vec<String>,
    },
    Architect {
        focus: Option<String>,
        open_issues: Vec<(Number, String)>,
    },
    /// `known` names each finding that is recorded already.
    SecurityAudit {
        known: Vec<String>,
    },
    SecurityReview,
}

impl Task {
    /// The skill whose text is in the prompt.
    pub(super) fn skill(&self) -> &'static str {
        match self {
            Self::Implement { .. } => "implement",
            Self::SpecReview { .. } | Self::Review { .. } => "code-review",
            Self::Conflict { .. } => "resolving-merge-conflicts",
            Self::RedCi { .. } | Self::Rejected { .. } => "fix-ci",
            Self::Architect { .. } => "architecture-review",
            Self::SecurityAudit { .. } => "security-audit",
            Self::SecurityReview => "security-review",
        }
    }

    /// The skills that it may load as it goes.
    fn further_skills(&self) -> &'static [&'static str] {
        match self {
            Self::Implement { .. } => &["tdd", "code-review", "pr"],
            Self::SpecReview { .. } | Self::Review { .. } => &["tdd", "pr"],
            Self::RedCi { .. } | Self::Rejected { .. } | Self::SecurityReview => &["tdd"],
            Self::Conflict { .. } | Self::Architect { .. } | Self::SecurityAudit { .. } => &[],
        }
    }

    fn feedback(&self) -> &[Feedback] {
        match self {
            Self::Implement { feedback } | Self::SpecReview { feedback, .. } => feedback,
            _ => &[],
        }
    }

    fn changes_code(&self) -> bool {
        !matches!(self, Self::Architect { .. } | Self::SecurityAudit { .. })
    }
}

impl Prompt {
    /// For a task on the Base branch itself, with no issue.
    pub fn bare(base: Branch, task: Task) -> Self {
        let (issue, spec, branch, pull_request, commits, verify, confidential) = Default::default();
        Self { issue, spec, branch, base, pull_request, commits, verify, confidential, task }
    }

    pub(super) fn text(&self, harness: HarnessName, plugin: &Path, handback: &Path) -> String {
        self.page(harness, plugin, handback).text()
    }

    pub(super) fn page<'a>(&'a self, harness: HarnessName, plugin: &Path, handback: &Path) -> Page<'a> {
        Page {
            prompt: self,
            skill: self.task.skill(),
            method: skills::named(self.task.skill()).map_or("", |skill| skill.body),
            further: self.task.further_skills().iter().filter_map(|name| skills::named(name)).collect(),
            has_plugin: harness == HarnessName::Claude,
            skills: plugin.join("skills").display().to_string(),
            handback: handback.display().to_string(),
        }
    }

    pub fn is_confidential(&self) -> bool {
        self.confidential.is_some() || matches!(self.task, Task::SecurityAudit { .. } | Task::SecurityReview)
    }
}

#[derive(Template)]
#[template(path = "session.md", config = "src/session/prompts/askama.toml")]
pub struct Page<'a> {
    prompt: &'a Prompt,
    skill: &'static str,
    /// The text of that skill.
    pub method: &'a str,
    further: Vec<Skill>,
    has_plugin: bool,
    skills: String,
    handback: String,
}

impl Page<'_> {
    pub fn text(&self) -> String {
        format!("{self}\n")
    }
}

/// Why a session is resumed.
#[derive(Template)]
#[template(path = "resume.md", config = "src/session/prompts/askama.toml")]
pub enum Resume {
    Background { tasks: Vec<String> },
    Handback { problem: String },
    Stall { silence: String },
    Outage,
}

impl Resume {
    pub fn text(&self) -> String {
        format!("{self}\n")
    }

    /// For the progress line.
    pub fn summary(&self) -> &'static str {
        match self {
            Self::Background { .. } => "its background work was killed",
            Self::Handback { .. } => "its Hand-back is missing or malformed",
            Self::Stall { .. } => "it stalled",
            Self::Outage => "the wait is over",
        }
    }
}

/// A bulleted list of one-line entries, with a long tail counted.
fn bullets(entries: &[String]) -> String {
    let listed = entries.iter().take(LISTED).map(|entry| format!("- {}", text::line(entry, 300)));
    let more = (entries.len() > LISTED).then(|| format!("- and {} more", entries.len() - LISTED));
    listed.chain(more).collect::<Vec<_>>().join("\n")
}

/// The room for each of several facts of one kind.
fn share(among: usize) -> usize {
    (ROOM / among.clamp(1, LISTED)).max(600)
}

//! Every prompt and skill that an agent can be given, as one Markdown page.

use std::path::Path;

use askama::Template;

use super::prompt::Resume;
use super::skills::{self, Skill};
use super::{FailedCheck, Feedback, Prompt, Remark, Subject, Task};
use crate::names::{Branch, Commit, Number};
use crate::settings::HarnessName;

#[derive(Template)]
#[template(path = "catalogue.md", config = "src/session/prompts/askama.toml")]
struct Catalogue {
    prompts: Vec<(&'static str, String)>,
    skills: Vec<Skill>,
}

pub fn catalogue() -> String {
    let sessions = sessions().map(|(title, prompt)| {
        let mut page = prompt.page(HarnessName::Claude, Path::new("{plugin}"), Path::new("{hand-back}"));
        page.method = "{the text of that skill}";
        (title, page.text())
    });
    let resumes = [
        ("Resume after background work was killed", Resume::Background { tasks: one("task") }),
        ("Resume for the Hand-back", Resume::Handback { problem: hole("problem") }),
        ("Resume after a stall", Resume::Stall { silence: hole("limits.stall") }),
        ("Resume after a usage limit or an API error", Resume::Outage),
    ];
    let prompts = sessions.into_iter().chain(resumes.map(|(title, resume)| (title, resume.text()))).collect();
    format!("{}\n", Catalogue { prompts, skills: skills::all().collect() }.to_string().trim_end())
}

fn sessions() -> [(&'static str, Prompt); 12] {
    let pass = |task| Prompt::bare(Branch(hole("base")), task);
    let fresh = |task| Prompt { issue: Some(subject("issue")), branch: Some(Branch(hole("branch"))), ..pass(task) };
    let open = |task| Prompt { pull_request: Some(hole("pull request URL")), commits: one("commit"), ..fresh(task) };
    let implement = || Task::Implement { feedback: Vec::new() };
    let feedback = vec![Feedback { id: hole("id"), place: Some(hole("path:line")), remarks: remarks() }];
    let failed = vec![FailedCheck { name: hole("check"), url: Some(hole("link")), excerpt: hole("log excerpt") }];
    let open_issues = vec![(Number(1), hole("title"))];
    [
        ("Implement", Prompt { verify: Some(hole("worktree.verify")), ..fresh(implement()) }),
        ("Continuation with review feedback", open(Task::Implement { feedback })),
        ("Ticket", Prompt { spec: Some(subject("Spec")), ..fresh(implement()) }),
        ("Security fix", Prompt { confidential: Some(hole("finding")), ..fresh(implement()) }),
        ("Spec review", open(Task::SpecReview { tickets: vec![subject("Ticket")], feedback: Vec::new() })),
        ("Conflict Repair", open(Task::Conflict { merging: hole("merged branch"), files: one("file") })),
        ("CI-fix Repair", open(Task::RedCi { failed, inherited: one("inherited check") })),
        ("Repair after a local check", open(Task::Rejected { by: hole("command or hook"), output: hole("output") })),
        ("Review Repair", open(Task::Review { fixed_point: Commit(hole("own head")), commits: one("Foreign commit") })),
        ("Architect", pass(Task::Architect { focus: Some(hole("focus")), open_issues })),
        ("Security audit", pass(Task::SecurityAudit { known: one("finding") })),
        ("Security review", Prompt { commits: one("commit"), ..fresh(Task::SecurityReview) }),
    ]
}

fn subject(kind: &str) -> Subject {
    let [url, title, body] = ["URL", "title", "body"].map(|part| hole(&format!("{kind} {part}")));
    Subject { url, title, body, comments: remarks(), left_out: 0 }
}

fn remarks() -> Vec<Remark> {
    vec![Remark { author: hole("author"), body: hole("trusted comment") }]
}

fn one(name: &str) -> Vec<String> {
    vec![hole(name)]
}

fn hole(name: &str) -> String {
    format!("{{{name}}}")
}

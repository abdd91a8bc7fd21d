//! The Architect run: one session looks for the change most worth making; thirdshift files and builds it.

use serde::{Deserialize, Serialize};

use super::Pass;
use super::memo::Memo;
use super::plan::{Proposal, is_half_filed};
use crate::failure::{Failure, Kind, Result};
use crate::github::issues::Issue;
use crate::github::labels::{ARCHITECT_IDEA, ARCHITECT_PLAN, NEEDS_TRIAGE};
use crate::names::{Commit, Number};
use crate::outcome::{Ending, Outcome};
use crate::run::lease::Lease;
use crate::run::worktree::Worktree;
use crate::run::{Order, Role, trust};
use crate::session::{Prompt, Task};
use crate::{os, spec, text};

const NAME: &str = "architect";
/// The session is told of this many hundred open issues.
const PAGES_OF_ISSUES: usize = 3;
/// After this many deaths in a row, a review is not begun again.
const CRASHES: u32 = 3;

/// What one Architect run leaves for the next, so that no review is paid for twice.
#[derive(Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
enum Note {
    /// This is paid for, and may not be wholly filed.
    Filing { key: String, proposal: Proposal, plan_only: bool },
    /// The review of this commit gave nothing to file.
    Fruitless { commit: Commit, focus: Option<String> },
}

pub fn architect(pass: &Pass<'_>, focus: Option<String>, plan_only: bool) -> Result<Outcome> {
    let shift = pass.shift;
    let waiting_for = |issue: &Issue| Outcome::skipped(format!("the architect's {} is still open", issue.number));
    if let Some(reason) = pass.reason_to_wait()? {
        return Ok(Outcome::skipped(reason));
    }
    if let Some(issue) = outstanding(pass)?.iter().find(|issue| !is_half_filed(issue)) {
        return Ok(waiting_for(issue));
    }
    shift.check_ready(&pass.board.facts)?;
    if shift.settings.sandbox.always {
        os::sandbox::available()?;
    }
    let commit = pass.base_commit()?;
    if pass.dry_run {
        let then = if plan_only { "file its plan for triage" } else { "file and build its plan" };
        return Ok(Ending::Planned(vec![
            format!("review the architecture of {} at {}", pass.base, commit.short()),
            then.into(),
        ])
        .into());
    }

    pass.alone(NAME, |lease| {
        let (mut memo, note) = Memo::read(shift, NAME)?;
        let (key, proposal, plan_only) = match (note, outstanding(pass)?.first()) {
            (Some(Note::Filing { key, proposal, plan_only: as_asked }), _) => (key, proposal, plan_only || as_asked),
            (_, Some(issue)) => return Ok(waiting_for(issue)),
            (Some(Note::Fruitless { commit: seen, focus: on }), _) if seen == commit && on == focus => {
                let base = &pass.base;
                return Ok(Outcome::skipped(format!(
                    "the review of {base} at {} failed or gave nothing; it waits for a new commit or focus",
                    commit.short()
                )));
            }
            _ => match review(pass, lease, &commit, focus.clone()) {
                Ok(Review::Proposes(proposal)) => (os::unique_id(), proposal, plan_only),
                Ok(Review::Nothing(reason)) => {
                    memo.write(&Note::Fruitless { commit, focus })?;
                    return Ok(
                        Ending::Done(format!("the review proposes nothing: {}", text::line(&reason, 400))).into()
                    );
                }
                Err(failure)
                    if failure.kind == Kind::Failed
                        && (shift.agent.spent().sessions > 0 || lease.crashes() >= CRASHES) =>
                {
                    let failure = failure.hint("the next commit, or another focus, is reviewed afresh");
                    return memo.write(&Note::Fruitless { commit, focus }).and(Err(failure));
                }
                Err(failure) => return Err(failure),
            },
        };
        lease.confirm_with_origin()?;
        memo.write(&Note::Filing { key: key.clone(), proposal: proposal.clone(), plan_only })?;
        let (issue, build) = proposal.file(pass, &key, plan_only)?;
        memo.erase()?;
        let url = shift.hub.repo.issue_url(issue);
        if !build {
            return Ok(Outcome { issue: Some(issue), ..Ending::Filed(url).into() });
        }
        shift.journal.say(format!("filed {url}"));
        spec::work_on(shift, Order::new(&shift.settings, issue, Some(pass.base.clone()), Role::Picked), false)
    })
}

/// Open plans, and ideas that nobody has triaged.
fn outstanding(pass: &Pass<'_>) -> Result<Vec<Issue>> {
    let mut issues = pass.shift.hub.labelled(&[ARCHITECT_PLAN, ARCHITECT_IDEA], &["OPEN"])?;
    issues.retain(|issue| issue.labels.has(ARCHITECT_PLAN) || issue.labels.has(NEEDS_TRIAGE));
    Ok(issues)
}

enum Review {
    Proposes(Proposal),
    /// The agent's reason why there is nothing to propose.
    Nothing(String),
}

fn review(pass: &Pass<'_>, lease: &Lease, commit: &Commit, focus: Option<String>) -> Result<Review> {
    let shift = pass.shift;
    if lease.crashes() >= CRASHES {
        return Err(Failure::failed(format!("the last {CRASHES} Architect runs died")).hint("see what ends them"));
    }
    let open = trusted_issues(pass)?;
    let prompt = Prompt::bare(pass.base.clone(), Task::Architect { focus, open_issues: open.clone() });
    Worktree::throwaway(shift, NAME, commit, shift.settings.sandbox.always, |worktree| {
        let read = |handback: &_| {
            let proposal = Proposal::read(handback, &open)?;
            shift.hub.secrets().check(&serde_json::json!(proposal).to_string(), "plan.json").map(|()| proposal)
        };
        worktree.session(NAME, &prompt, &|| lease.check(), &|handback| read(handback).map(drop)).1?;
        match worktree.handback.blocked() {
            Some(reason) => Ok(Review::Nothing(shift.hub.secrets().redact(&reason))),
            None => read(&worktree.handback).map(Review::Proposes),
        }
    })
}

fn trusted_issues(pass: &Pass<'_>) -> Result<Vec<(Number, String)>> {
    let hub = &pass.shift.hub;
    let open = hub.newest(PAGES_OF_ISSUES)?;
    hub.look_up(open.iter().flat_map(|issue| &issue.author))?;
    let mut trusted = Vec::new();
    for issue in open {
        if trust::is_trusted(hub, &issue)? {
            trusted.push((issue.number, issue.title));
        }
    }
    Ok(trusted)
}

//! Hands a working command to the module that does it.

use crate::failure::Failure;
use crate::journal::Journal;
use crate::names::{Branch, IssueRef, Repo};
use crate::outcome::Outcome;
use crate::run::{self, Role, Shift};
use crate::settings::Settings;
use crate::{pass, spec};

/// `merge` is `settings.merge.always`, and `--fix` is `settings.security.fix`.
pub enum Work {
    Issue(IssueRef),
    Pickup,
    Architect { focus: Option<String>, plan_only: bool },
    Secure,
}

pub struct Order {
    pub work: Work,
    pub base: Option<Branch>,
    pub dry_run: bool,
}

pub fn carry_out(order: Order, settings: &Settings, journal: &Journal, repo: &Repo) -> Outcome {
    let Order { work, base, dry_run } = order;
    let outcome = Shift::new(settings, journal, repo).and_then(|shift| match work {
        Work::Issue(IssueRef { repo: Some(named), .. }) if named != *repo => Err(mismatch(&shift, &named)),
        Work::Issue(issue) => {
            spec::work_on(&shift, run::Order::new(settings, issue.number, base, Role::Named), dry_run)
        }
        Work::Pickup => pass::conduct(&shift, base, dry_run, pass::pickup),
        Work::Architect { focus, plan_only } => {
            pass::conduct(&shift, base, dry_run, |it| pass::architect(it, focus, plan_only))
        }
        Work::Secure => pass::conduct(&shift, base, dry_run, pass::secure),
    });
    outcome.unwrap_or_else(Outcome::from)
}

/// The Origin match has failed. The likeliest innocent cause is a rename, which has its own advice.
fn mismatch(shift: &Shift, named: &Repo) -> Failure {
    let renamed = shift.hub.facts().ok().filter(|facts| facts.name_with_owner == *named);
    renamed.and_then(|facts| shift.check_name(&facts).err()).unwrap_or_else(|| {
        Failure::refused(format!(
            "origin mismatch: the issue is in {named}, but this clone's origin is {}",
            shift.hub.repo
        ))
        .hint(format!("run thirdshift in a clone of {named}"))
    })
}

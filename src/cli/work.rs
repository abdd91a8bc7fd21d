//! Hands a working command to the module that does it.

use crate::failure::Failure;
use crate::journal::Journal;
use crate::names::{Branch, IssueRef, Repo};
use crate::outcome::Outcome;
use crate::settings::Settings;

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
    let _ = (order, settings, journal, repo);
    Failure::refused("this command is not built yet").into()
}

//! The Base fix: an issue for red CI on the Base branch, taken through a Merge run.

use std::time::{Duration, Instant};

use super::lease::Lease;
use super::receipt::code;
use super::{Order, Role, Run, ending};
use crate::ci::{Check, names};
use crate::failure::{Failure, Kind, Result};
use crate::github::issues::Draft;
use crate::github::labels::{BASE_FIX, FAILED, READY};
use crate::journal::Phase;
use crate::names::{Branch, Commit, Number};
use crate::os::interrupt;
use crate::{os, text};

const PAUSE: Duration = Duration::from_secs(15);

/// The Base branch that an issue filed under `key` is to mend, if it is a Base fix.
pub fn branch_to_mend(key: &str) -> Option<Branch> {
    key.strip_prefix("base-fix ").map(|branch| Branch(branch.into()))
}

impl Run<'_> {
    /// Returns once `base` has moved on from the `red` commit, through our Base fix or another's.
    pub(super) fn fix_base(&self, base: &Branch, red: &Commit, checks: &[Check]) -> Result<()> {
        self.journal.step(Phase::Waiting, format!("waiting for a Base fix of {base}"));
        let mut done = self.shift.base_fix.lock().unwrap();
        let (started, settings) = (Instant::now(), &self.shift.settings);
        loop {
            self.shift.origin.fetch(&[base], &[])?;
            if self.shift.git().on_origin(base)?.as_ref() != Some(red) {
                return Ok(());
            }
            if let Some(earlier) = done.clone() {
                return earlier.and(Err(Failure::failed("this command has had its one Base fix")));
            }
            match self.try_base_fix(base, red, checks) {
                Err(failure)
                    if failure.kind == Kind::Taken
                        && started.elapsed() < settings.limits.session + settings.limits.ci =>
                {
                    interrupt::sleep_unless(settings.pace.poll.unwrap_or(PAUSE), || self.halt())?;
                }
                // Held, refused or taken are the Base fix's endings, not this Run's.
                Err(failure) if !matches!(failure.kind, Kind::Stopped | Kind::Circumstance) => {
                    *done = Some(Err(Failure { kind: Kind::Failed, ..failure }));
                }
                ended => return done.insert(ended).clone(),
            }
        }
    }

    /// A Lease of its own makes commands that meet the same failure wait for one Base fix.
    fn try_base_fix(&self, base: &Branch, red: &Commit, checks: &[Check]) -> Result<()> {
        let lease = Lease::named(self.shift, BASE_FIX)?;
        let mend = || {
            let (fetched, open) = os::both(|| self.shift.origin.fetch(&[base], &[]), || self.open_base_fix(base));
            fetched?;
            if self.shift.git().on_origin(base)?.as_ref() != Some(red) {
                return Ok(());
            }
            let issue = open?.map_or_else(|| self.file_base_fix(base, red, checks), Ok)?;
            let order = Order::new(&self.shift.settings, issue, Some(base.clone()), Role::BaseFix);
            match super::run(self.shift, Order { confined: self.order.confined, ..order }).failure() {
                Some(failure) => {
                    Err(Failure { cause: format!("the Base fix {issue} failed: {failure}"), ..failure.clone() })
                }
                None => Ok(()),
            }
        };
        let mended = mend();
        ending::release(lease, &self.journal);
        mended
    }

    /// The issue that is already open for this branch. One that has had its try is not paid for again.
    fn open_base_fix(&self, base: &Branch) -> Result<Option<Number>> {
        let hub = &self.shift.hub;
        let open = hub.labelled(&[BASE_FIX], &["OPEN"])?;
        let Some(issue) = open.iter().find(|issue| issue.key().and_then(branch_to_mend).as_ref() == Some(base)) else {
            return Ok(None);
        };
        let held = || {
            let pulls = hub.dossier(issue.number)?.pulls;
            Ok::<_, Failure>(pulls.iter().any(|pull| super::receipt::Receipt::read(&pull.body).is_some_and(|r| r.held)))
        };
        if !issue.labels.has(READY) && (issue.labels.has(FAILED) || held()?) || !hub.trusts(issue.author.as_ref())? {
            return Err(Failure::failed(format!("the Base fix {} is waiting for a person", issue.number))
                .hint(format!("see {}", hub.repo.issue_url(issue.number))));
        }
        Ok(Some(issue.number))
    }

    fn file_base_fix(&self, base: &Branch, red: &Commit, checks: &[Check]) -> Result<Number> {
        let line = |check: &Check| {
            format!("- {} {}\n", code(&check.label), text::line(check.url.as_deref().unwrap_or(""), 300))
        };
        let body = format!(
            "These checks fail on `{base}` at {red}. The links lead to the same failures on the branch for {}, \
             which inherited them.\n\n{}\nFind the root cause and mend it, without weakening any test.",
            self.issue.number,
            checks.iter().take(50).map(line).collect::<String>(),
        );
        let jobs: Vec<_> = checks
            .iter()
            .map(|c| Check { label: c.key.name.clone().unwrap_or(c.label.clone()), ..c.clone() })
            .collect();
        let (key, title) = (format!("base-fix {base}"), format!("CI red on {base}: {}", names(&jobs)));
        let draft = Draft { key: &key, title: &title, body: &body, labels: &[BASE_FIX, READY], parent: None };
        let filed = self.shift.hub.file(&self.facts, &draft)?.number;
        self.journal.say(format!("filed {}", self.shift.hub.repo.issue_url(filed)));
        Ok(filed)
    }
}

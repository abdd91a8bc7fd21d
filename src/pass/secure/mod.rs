//! The Security run: audit each Base commit once, record what is found in private, and fix what was reproduced.

mod audit;
mod backlog;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use backlog::Backlog;

use super::Pass;
use super::memo::Memo;
use crate::failure::Result;
use crate::github::State;
use crate::github::findings::Recorded;
use crate::github::labels::SECURITY_FIX;
use crate::names::{Branch, Commit, Number};
use crate::os::{self, files};
use crate::outcome::{Ending, Outcome};
use crate::run::lease::Lease;
use crate::run::security::{Shown, fix_draft, fix_key};
use crate::run::worktree::Worktree;
use crate::run::{Order, Role};
use crate::{spec, text};

const NAME: &str = "secure";

/// The newest audited commit of each Base branch. Being public, it does not say what came of that.
type Audited = BTreeMap<Branch, Commit>;

pub fn secure(pass: &Pass<'_>) -> Result<Outcome> {
    if let Some(reason) = pass.reason_to_wait()? {
        return Ok(Outcome::skipped(reason));
    }
    os::sandbox::available()?;
    let commit = pass.base_commit()?;
    let standing = Standing::read(pass, &commit)?;
    if let Some(reason) = standing.reason_to_skip() {
        return Ok(Outcome::skipped(reason));
    }
    pass.shift.check_ready(&pass.board.facts)?;
    if pass.dry_run {
        return Ok(Ending::Planned(standing.plan()).into());
    }
    pass.alone(NAME, |lease| {
        let standing = Standing::read(pass, &commit)?;
        standing.reason_to_skip().map_or_else(|| standing.act(lease), |reason| Ok(Outcome::skipped(reason)))
    })
}

/// What earlier Security runs have left, here and on GitHub.
struct Standing<'a> {
    pass: &'a Pass<'a>,
    commit: &'a Commit,
    memo: Memo<'a>,
    audited: Audited,
    backlog: Backlog,
    records: Vec<Recorded>,
    open_fix: Option<Number>,
    /// The keys of the fixes that were ever filed.
    fixes: Vec<String>,
    /// Records whose reproduction has stopped working, and the commit where this machine saw that.
    gone: BTreeMap<String, Commit>,
}

impl<'a> Standing<'a> {
    fn read(pass: &'a Pass<'a>, commit: &'a Commit) -> Result<Self> {
        let hub = &pass.shift.hub;
        let on_github = || os::both(|| hub.findings(), || hub.labelled(&[SECURITY_FIX], &["OPEN", "CLOSED"]));
        let ((records, fixes), memo) = os::both(on_github, || Memo::read(pass.shift, NAME));
        let (fixes, (memo, audited)) = (fixes?, memo?);
        Ok(Self {
            pass,
            commit,
            memo,
            audited: audited.unwrap_or_default(),
            backlog: Backlog::read(pass.shift)?,
            records: records?,
            open_fix: fixes.iter().find(|fix| fix.state == State::Open).map(|fix| fix.number),
            fixes: fixes.iter().filter_map(|fix| fix.key().map(String::from)).collect(),
            gone: files::read_json(&gone_file(pass))?.unwrap_or_default(),
        })
    }

    fn is_audited(&self) -> bool {
        self.audited.get(&self.pass.base) == Some(self.commit)
    }

    fn place(&self) -> String {
        format!("{} at {}", self.pass.base, self.commit.short())
    }

    /// The severest reproduced finding without a fix, if fixing is allowed.
    fn waiting(&self) -> Option<&Recorded> {
        let waits = |record: &&Recorded| {
            let dealt_with = self.fixes.contains(&fix_key(record)) || self.gone.get(&record.id) == Some(self.commit);
            self.pass.shift.settings.security.fix && record.open && record.tested.reproduced && !dealt_with
        };
        self.records.iter().filter(waits).min_by_key(|record| Reverse(record.tested.finding.severity))
    }

    fn reason_to_skip(&self) -> Option<String> {
        let idle = self.is_audited() && self.backlog.is_empty() && self.waiting().is_none();
        let unfinished = self.open_fix.map(|fix| format!("the security fix {fix} is still open"));
        unfinished.or_else(|| idle.then(|| format!("{} has had its audit", self.place())))
    }

    fn plan(&self) -> Vec<String> {
        let (audit, fix) = (self.waiting().is_none() && !self.is_audited(), self.pass.shift.settings.security.fix);
        let steps = [
            (!self.backlog.is_empty()).then(|| "record the findings that wait on this machine".into()),
            audit.then(|| format!("audit {}, and record what is new", self.place())),
            self.waiting().map(|record| format!("fix {}", record.url)),
            (audit && fix).then(|| "fix the severest finding that is reproduced".into()),
        ];
        steps.into_iter().flatten().collect()
    }

    fn act(mut self, lease: &Lease) -> Result<Outcome> {
        let mut new = self.record_backlog(lease)?;
        if !self.confirm_waiting()? && !self.is_audited() {
            let audited = self.audit(lease);
            new.extend(os::interrupt::check().and_then(|()| self.record_backlog(lease))?);
            audited?;
        }
        if let Some(record) = self.waiting() {
            return self.fix(lease, record);
        }
        let reproduced = self.records.iter().filter(|record| new.contains(&record.url) && record.tested.reproduced);
        let found = format!("{}, {} reproduced", text::count(new.len(), "new finding"), reproduced.count());
        let summary = format!("{} has had its audit: {found}", self.place());
        let repo = self.pass.shift.hub.repo.url();
        Ok(match new.iter().find(|url| url.starts_with(&format!("{repo}/issues/"))) {
            Some(issue) => {
                self.pass.shift.journal.say(summary);
                Ending::Filed(issue.clone()).into()
            }
            None if new.is_empty() => Ending::Done(summary).into(),
            None => Ending::Recorded { what: summary, url: format!("{repo}/security/advisories") }.into(),
        })
    }

    /// The URLs of the new records.
    fn record_backlog(&mut self, lease: &Lease) -> Result<Vec<String>> {
        if self.backlog.is_empty() {
            return Ok(Vec::new());
        }
        let new = self.backlog.record(self.pass.shift, lease, &self.records)?;
        self.records = self.pass.shift.hub.findings()?;
        Ok(new)
    }

    /// Whether a finding waits that still reproduces. No session is paid for a flaw that a person has fixed since.
    fn confirm_waiting(&mut self) -> Result<bool> {
        let shift = self.pass.shift;
        while let Some(Recorded { id, url, tested, .. }) = self.waiting() {
            let again = |worktree: &Worktree| Ok(matches!(worktree.reproduce(&tested.finding)?, Shown::Flaw(_)));
            if tested.commit == *self.commit || Worktree::throwaway(shift, NAME, self.commit, true, again)? {
                return Ok(true);
            }
            shift.journal.say(format!("{url} no longer reproduces on {}", self.place()));
            self.gone.insert(id.clone(), self.commit.clone());
            files::write_json(&gone_file(self.pass), &self.gone)?;
        }
        Ok(false)
    }

    fn fix(&self, lease: &Lease, record: &Recorded) -> Result<Outcome> {
        let Pass { shift, board, base, .. } = self.pass;
        lease.confirm_with_origin()?;
        let issue = shift.hub.file(&board.facts, &fix_draft(&fix_key(record)))?.number;
        shift.journal.say(format!("filed {} to fix {}", shift.hub.repo.issue_url(issue), record.url));
        spec::work_on(shift, Order::new(&shift.settings, issue, Some(base.clone()), Role::Picked), false)
    }
}

fn gone_file(pass: &Pass<'_>) -> PathBuf {
    pass.shift.origin.launch.common.join("thirdshift/findings-gone.json")
}

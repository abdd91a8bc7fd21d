//! What all the Runs of one command share.

use std::env;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use crate::failure::{Context, Failure, Result};
use crate::git::{Git, Launch, Origin};
use crate::github::GitHub;
use crate::github::repository::Facts;
use crate::journal::Journal;
use crate::names::{Branch, Repo};
use crate::patience::Patience;
use crate::session::Agent;
use crate::settings::{MergeMethod, Settings};
use crate::text;

pub struct Shift {
    pub settings: Settings,
    pub journal: Journal,
    pub hub: GitHub,
    pub origin: Origin,
    pub agent: Agent,
    machine: OnceLock<Result<()>>,
    /// How the command's one Base fix ended, once it has.
    pub(super) base_fix: Mutex<Option<Result<()>>>,
}

impl Shift {
    /// For the clone around the working directory, whose origin is `repo`.
    pub fn new(settings: &Settings, journal: &Journal, repo: &Repo) -> Result<Self> {
        let launch = Launch::find(&env::current_dir().context("find the working directory")?)?;
        let patience = Arc::new(Patience::new(settings, journal));
        let agent = Agent::new(settings);
        let secrets = agent.secrets().into_iter().chain(launch.login_in_url()).collect();
        Ok(Self {
            settings: settings.clone(),
            journal: journal.clone(),
            hub: GitHub::new(repo.clone(), patience.clone(), secrets),
            origin: Origin::new(launch, patience),
            agent,
            machine: OnceLock::new(),
            base_fix: Mutex::new(None),
        })
    }

    /// git in the Launch directory.
    pub fn git(&self) -> &Git {
        &self.origin.launch.git
    }

    /// Where the Worktree called `name` goes.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.origin.launch.beside(&self.hub.repo.name, name)
    }

    /// Whether the Harness is on PATH and logged in. It is asked once.
    pub(super) fn check_harness(&self) -> Result<()> {
        self.machine.get_or_init(|| self.agent.check_ready().map(drop)).clone()
    }

    /// The part of pre-flight that is the same for every issue.
    pub fn check_ready(&self, facts: &Facts) -> Result<()> {
        self.check_name(facts)?;
        self.check_identity()?;
        self.check_access(facts)?;
        self.check_harness()
    }

    pub fn check_identity(&self) -> Result<()> {
        if !self.origin.launch.has_identity()? {
            return Err(Failure::refused("git has no identity to commit with")
                .hint("set one with `git config --global user.name …` and `git config --global user.email …`"));
        }
        Ok(())
    }

    pub fn check_access(&self, facts: &Facts) -> Result<()> {
        if !facts.may_push() {
            let why = if facts.is_archived { "it is archived" } else { "it has no write access" };
            return Err(Failure::refused(format!("gh's account cannot push to {}: {why}", self.hub.repo))
                .hint("get write access, or change the account with `gh auth login`"));
        }
        Ok(())
    }

    /// By what was last fetched.
    pub fn check_on_origin(&self, base: &Branch) -> Result<()> {
        if self.git().on_origin(base)?.is_some() {
            return Ok(());
        }
        let hint = match base.0.strip_prefix("origin/") {
            Some(name) => format!("name it as origin does: `--base {name}`"),
            None => format!("publish it with `git push origin {base}`, or name another with `--base`"),
        };
        Err(Failure::refused(format!("the Base branch {base} is not on origin")).hint(hint))
    }

    pub fn check_not_ahead(&self, base: &Branch) -> Result<()> {
        let ahead = self.git().commits(&["--ignore-missing", &base.head_ref(), "--not", &base.origin_ref()])?.len();
        if ahead > 0 {
            let cause = format!("{base} is ahead of origin by {}", text::count(ahead, "unpushed commit"));
            return Err(Failure::refused(cause).hint(format!("publish them with `git push origin {base}`")));
        }
        Ok(())
    }

    /// What the rules of `base` already show to be against a Self-merge. Each completes "main …".
    pub fn merge_obstacles(&self, facts: &Facts, base: &Branch) -> Result<Vec<String>> {
        let rules = self.hub.rules(base)?;
        let (allowed, method) = match self.settings.merge.method {
            MergeMethod::Merge => (facts.merge_commit_allowed && !rules.linear_history, "merge commits"),
            MergeMethod::Squash => (facts.squash_merge_allowed, "squash merges"),
        };
        let obstacles = [
            (rules.review_required, "requires a review".to_owned()),
            (rules.merge_queue, "has a merge queue".to_owned()),
            (!allowed, format!("does not allow {method} (see `merge.method`)")),
        ];
        Ok(obstacles.into_iter().filter_map(|(present, obstacle)| present.then_some(obstacle)).collect())
    }

    pub fn check_name(&self, facts: &Facts) -> Result<()> {
        let (old, new) = (&self.hub.repo, &facts.name_with_owner);
        if old == new {
            return Ok(());
        }
        let over_https = self.git().config("remote.origin.url")?.is_some_and(|url| url.starts_with("http"));
        let url = if over_https { format!("{}.git", new.url()) } else { format!("git@github.com:{new}.git") };
        Err(Failure::refused(format!("{old} has been renamed to {new}"))
            .hint(format!("run `git remote set-url origin {url}`")))
    }
}

//! The state of one repository on GitHub, `acme/widgets`, and the rules by which it changes.

mod ci;
mod issues;
mod origin;
mod pulls;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::{ci::*, issues::*, origin::*, pulls::*};
use super::stage::{Stage, Time};

pub const REPOSITORY: &str = "acme/widgets";
pub const URL: &str = "https://github.com/acme/widgets";
/// The account that gh is logged in as.
pub const OPERATOR: &str = "operator";
/// Someone else with write access.
pub const TEAMMATE: &str = "teammate";
/// Someone without write access.
pub const STRANGER: &str = "stranger";
/// gh's token. It is in two parts so that no scanner takes this file for a leak.
pub const TOKEN: &str = concat!("gho_", "Fak3Fak3Fak3Fak3Fak3Fak3Fak3Fak3Fak3");

/// GitHub's "no".
#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    pub message: String,
}

impl Refusal {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn not_found(what: impl std::fmt::Display) -> Self {
        Self::new(404, format!("Could not resolve to {what}."))
    }
}

/// What a test can choose about the repository and the account.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    /// `owner/name` after a rename. The old name keeps working.
    pub name: String,
    pub default_branch: String,
    pub private: bool,
    pub archived: bool,
    pub drafts_supported: bool,
    /// Of `MERGE`, `SQUASH` and `REBASE`.
    pub merge_methods: Vec<String>,
    pub delete_branch_on_merge: bool,
    /// `admin`, `write` or `read`, by login. Anyone else can read.
    pub permissions: BTreeMap<String, String>,
    pub logged_in: bool,
    pub token_scopes: String,
    /// The minor part of gh's version: 23 for 2.23.
    pub gh_minor_version: u32,
    /// An installed app whose check suite stays queued and empty for ever.
    pub idle_app: bool,
    /// Whether the token may read checks, which a fine-grained one may not.
    pub checks_readable: bool,
    /// For how many milliseconds after a push a pull request still names its old head.
    pub head_lag: Time,
    /// How many more times GitHub answers that it does not know yet whether one is mergeable.
    pub unknown_mergeability: u32,
}

impl Default for Settings {
    fn default() -> Self {
        let permissions = [(OPERATOR, "admin"), (TEAMMATE, "write")];
        Self {
            name: REPOSITORY.into(),
            default_branch: "main".into(),
            private: false,
            archived: false,
            drafts_supported: true,
            merge_methods: ["MERGE", "SQUASH", "REBASE"].map(String::from).into(),
            delete_branch_on_merge: false,
            permissions: permissions.map(|(who, may)| (who.into(), may.into())).into(),
            logged_in: true,
            token_scopes: "gist, read:org, repo, workflow".into(),
            gh_minor_version: 102,
            idle_app: false,
            checks_readable: true,
            head_lag: 0,
            unknown_mergeability: 0,
        }
    }
}

/// The protection of the default branch.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rules {
    pub required_checks: Vec<String>,
    pub review_required: bool,
    pub merge_queue: bool,
    /// Whether these rules come from a ruleset instead of classic branch protection.
    pub as_ruleset: bool,
    /// A rule that the API does not list blocks every merge.
    pub blocked: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Hub {
    pub settings: Settings,
    pub rules: Rules,
    pub labels: Vec<String>,
    pub issues: BTreeMap<u64, Issue>,
    pub pulls: BTreeMap<u64, Pull>,
    /// The jobs that a new commit starts.
    pub jobs: Vec<Job>,
    pub runs: Vec<Run>,
    pub advisories: Vec<serde_json::Value>,
    /// Origin's refs as GitHub last saw them.
    pub refs: BTreeMap<String, String>,
    /// The result of merging two commits, kept because asking git takes a process.
    merges: BTreeMap<String, Option<String>>,
    last_id: u64,
    #[serde(skip)]
    pub origin: Origin,
    #[serde(skip)]
    violations: Vec<String>,
}

impl Hub {
    /// Catches up with origin and the marks, then reads or changes the state.
    pub fn edit<R>(stage: &Stage, change: impl FnOnce(&mut Self) -> R) -> R {
        stage.edit("hub", |hub: &mut Self| {
            hub.origin = Origin::on(stage);
            hub.notice_pushes();
            hub.release_jobs(stage);
            let result = change(hub);
            hub.violations.drain(..).for_each(|what| stage.violation(what));
            result
        })
    }

    pub fn branch(&self, name: &str) -> Option<&String> {
        self.refs.get(&format!("refs/heads/{name}"))
    }

    pub fn permission(&self, login: &str) -> &str {
        self.settings.permissions.get(login).map_or("read", String::as_str)
    }

    pub fn can_push(&self, login: &str) -> bool {
        self.permission(login) != "read"
    }

    pub fn rules_of(&self, branch: &str) -> Rules {
        let protected = branch == self.settings.default_branch;
        if protected { self.rules.clone() } else { Rules::default() }
    }

    /// Moves the pull requests and starts the CI that origin's changed branches call for.
    pub fn notice_pushes(&mut self) {
        let before = std::mem::replace(&mut self.refs, self.origin.refs());
        for name in before.keys().chain(self.refs.clone().keys().filter(|r| !before.contains_key(*r))) {
            let Some(branch) = name.strip_prefix("refs/heads/") else {
                continue;
            };
            match self.refs.get(name).cloned() {
                None => self.close_pulls_from(branch),
                Some(sha) if before.get(name) != Some(&sha) => {
                    self.start_ci(Trigger::Push, branch, &sha);
                    self.move_pulls_from(branch, &sha);
                }
                Some(_) => {}
            }
        }
    }

    pub fn delete_ref(&mut self, name: &str) {
        self.origin.git(&["update-ref", "-d", name]);
        self.notice_pushes();
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        // Real ids no longer fit in 32 bits.
        30_000_000_000 + self.last_id
    }

    /// Issues and pull requests count together. Those that a test files itself stay below 100.
    fn next_number(&self) -> u64 {
        let taken = self.issues.keys().chain(self.pulls.keys());
        taken.fold(99, |highest, number| highest.max(*number)) + 1
    }
}

//! How a command ended, and an assertion for each ending that thirdshift knows.

use std::time::Duration;

use super::{Call, Machine, OPERATOR, Pull, Session, State, TOKEN, URL, World, assert_has, assert_lacks};

/// Commands and options whose stdout is something other than a URL.
const TALKATIVE: &str = "status logs stop report doctor setup schedule prompts sandbox completions \
    help version --help -h --version -V --json --dry-run";

pub struct Outcome<'w> {
    pub(super) world: &'w World,
    pub(super) machine: Machine,
    /// `None` if a signal killed it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// For the benchmark. No test asserts on it.
    pub took: Duration,
    /// The calls to GitHub and the sessions that began while it ran.
    pub calls: Vec<Call>,
    pub sessions: Vec<Session>,
}

impl Outcome<'_> {
    /// Exit 0, with a pull request that is ready for review, and nothing left behind.
    #[track_caller]
    pub fn ready(self) -> Self {
        let outcome = self.exits(0).tidy();
        let pull = outcome.pr();
        assert!(pull.is_ready(), "the pull request is not open and ready");
        outcome.ends_with(&format!("PR {} is ready for review", pull.url()))
    }

    /// Exit 0, with a pull request that is merged, and nothing left behind.
    #[track_caller]
    pub fn merged(self) -> Self {
        let outcome = self.exits(0).tidy();
        let pull = outcome.pr();
        assert_eq!(pull.state, State::Merged);
        outcome.ends_with(&format!("PR {} is merged", pull.url()))
    }

    /// Exit 1, with the URL of a pull request that is left ready, and nothing left behind.
    #[track_caller]
    pub fn held(self) -> Self {
        let outcome = self.exits(1).tidy();
        assert!(outcome.pr().is_ready(), "a held pull request stays open and ready");
        outcome
    }

    /// Exit 1 for this cause, with nothing left behind.
    #[track_caller]
    pub fn failed(self, cause: &str) -> Self {
        self.exits(1).says(cause).tidy()
    }

    /// Exit 1 naming this, before any session or write.
    #[track_caller]
    pub fn refused(self, naming: &str) -> Self {
        self.exits(1).says(naming).did_nothing()
    }

    /// Exit 0 for this reason, before any session or write.
    #[track_caller]
    pub fn skipped(self, reason: &str) -> Self {
        self.exits(0).says(reason).did_nothing()
    }

    #[track_caller]
    pub fn did_nothing(self) -> Self {
        let writes: Vec<_> = self.calls.iter().filter(|call| call.writes()).collect();
        assert!(writes.is_empty(), "it wrote to GitHub: {writes:#?}");
        assert!(self.sessions.is_empty(), "it started a session");
        assert_eq!(self.stdout, "");
        self
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "the exit code");
        self
    }

    /// stderr has this text, in any letter case.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = self.stderr.to_lowercase().contains(&text.to_lowercase());
        assert!(said, "stderr does not say {text:?}");
        self
    }

    #[track_caller]
    pub fn ends_with(self, text: &str) -> Self {
        assert_has(self.stderr.lines().last().unwrap_or_default(), text);
        self
    }

    /// No Worktree, local Issue branch, Lease, temporary folder or process is left.
    #[track_caller]
    pub fn tidy(self) -> Self {
        self.world.assert_tidy(&self.machine);
        self
    }

    /// Everything that it printed, on either stream.
    pub fn printed(&self) -> String {
        format!("{}{}", self.stderr, self.stdout)
    }

    /// The pull request whose URL is on stdout.
    #[track_caller]
    pub fn pr(&self) -> Pull {
        let number = self.pr_number().expect("a pull request's URL is on stdout");
        self.world.github(|hub| hub.pulls[&number].clone())
    }

    fn pr_number(&self) -> Option<u64> {
        self.stdout.strip_prefix(URL)?.strip_prefix("/pull/")?.trim_end().parse().ok()
    }

    /// What holds after every command in every test.
    #[track_caller]
    pub(super) fn assert_promises_kept(&self, args: &[String]) {
        assert_lacks(&self.stderr, "panicked at");
        assert_lacks(&self.printed(), TOKEN);
        assert_eq!(self.world.stage.violations(), [""; 0]);

        if !args.iter().any(|arg| TALKATIVE.split(' ').any(|word| word == arg)) {
            let is_url = self.stdout.starts_with(URL) && self.stdout.split_whitespace().count() == 1;
            assert!(is_url || self.stdout.is_empty(), "stdout is more than a URL");
        }
        if let (Some(0), Some(number)) = (self.code, self.pr_number()) {
            let pull = self.pr();
            if pull.merge.as_ref().is_none_or(|(_, merger)| merger.by == OPERATOR) {
                let green = self.world.github(|hub| hub.is_green(&pull.sha));
                assert!(green, "exit 0 while CI on #{number} is red or unfinished");
            }
            if pull.state != State::Merged {
                assert!(pull.is_ready(), "exit 0 on a draft or a closed pull request");
                let conflicts = self.world.github(|hub| hub.mergeable(number) == "CONFLICTING");
                assert!(!conflicts, "exit 0 on a pull request that conflicts");
            }
        }
    }
}

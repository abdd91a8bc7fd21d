//! Setting the scene, and changing it while a command runs.

use std::fs;

use super::{Calls, Fault, Issue, World, write_script};
use crate::fakes::agent::Plan;
use crate::fakes::hub::{Hub, NewCommit};
use crate::fakes::network::{Effect, Network};
use crate::fakes::stage::Time;

impl World {
    /// Reads or changes anything on GitHub: `world.github(|hub| hub.rules.merge_queue = true)`.
    pub fn github<R>(&self, change: impl FnOnce(&mut Hub) -> R) -> R {
        Hub::edit(&self.stage, change)
    }

    /// Adds an issue, or replaces the one with its number.
    pub fn file(&self, issue: Issue) {
        self.github(|hub| hub.file(issue));
    }

    /// A teammate commits files to a branch on origin, which starts from `main` if it is new.
    /// Returns the commit.
    pub fn push(&self, branch: &str, files: &[(&str, &str)]) -> String {
        let files: Vec<_> = files.iter().map(|(path, text)| (*path, Some(*text))).collect();
        self.push_changes(branch, &format!("Teammate's work on {branch}"), &files)
    }

    /// The same with a message, and with `None` to remove a file.
    pub fn push_changes(&self, branch: &str, message: &str, files: &[(&str, Option<&str>)]) -> String {
        self.github(|hub| {
            let parent = hub.branch(branch).or(hub.branch("main")).unwrap();
            let reference = &format!("refs/heads/{branch}");
            let sha = hub.origin.commit(&NewCommit { reference, parents: &[parent], message, files });
            hub.notice_pushes();
            sha
        })
    }

    /// Opens a pull request from a branch on origin, and returns its number.
    pub fn open_pr(&self, head: &str, base: &str) -> u64 {
        self.github(|hub| hub.open_pull(hub.new_item("Earlier work", "Half of it.")?, head, base, false)).unwrap()
    }

    /// Installs a git hook in the Launch directory's clone.
    pub fn git_hook(&self, name: &str, script: &str) {
        write_script(&self.machine.clone.join(".git/hooks").join(name), script);
    }

    /// Gives origin a `pre-receive` hook that refuses the updates for which a shell condition on
    /// `$ref` and `$new` holds, until [`World::accept_pushes`].
    pub fn refuse_pushes(&self, condition: &str) {
        let script =
            format!("while read -r old new ref; do if {condition}; then echo refused by a rule; exit 1; fi; done");
        write_script(&self.origin.dir.join("hooks/pre-receive"), &script);
    }

    pub fn accept_pushes(&self) {
        fs::remove_file(self.origin.dir.join("hooks/pre-receive")).unwrap();
    }

    /// The scripts of the sessions on `issue-7`, in the verbs of `tests/fakes/agent/verbs.sh`.
    /// A session without one does what its Worktree calls for.
    pub fn agent(&self, scripts: &[&str]) {
        self.agent_on("issue-7", scripts);
    }

    /// The same for another branch, or for `detached`.
    pub fn agent_on(&self, branch: &str, scripts: &[&str]) {
        let scripts = scripts.iter().map(|&script| script.into()).collect();
        Plan::edit(&self.stage, |plan| plan.scripts.insert(branch.into(), scripts));
    }

    pub fn log_out_of_harness(&self) {
        Plan::edit(&self.stage, |plan| plan.logged_out = true);
    }

    /// A usage limit that a session hits lasts this long. Without it, about a second.
    pub fn limit_resets_in(&self, seconds: i64) {
        Plan::edit(&self.stage, |plan| plan.reset_in = seconds);
    }

    /// Writes `~/.thirdshift/config.toml`.
    pub fn config(&self, toml: &str) {
        let dir = self.machine.home.join(".thirdshift");
        fs::create_dir_all(&dir).unwrap();
        fs::write(dir.join("config.toml"), toml).unwrap();
    }

    /// The grace period for CI, in milliseconds.
    pub fn grace(&self, ms: Time) {
        self.set_env("THIRDSHIFT_CI_GRACE_MS", ms);
    }

    /// How long outages are ridden out, in milliseconds.
    pub fn patience(&self, ms: Time) {
        self.set_env("THIRDSHIFT_OUTAGE_MS", ms);
    }

    /// Milliseconds for each API request and for each git connection.
    pub fn latency(&self, api: Time, git: Time) {
        Network::edit(&self.stage, |network| (network.api_latency, network.git_latency) = (api, git));
    }

    /// `world.fault("mergePullRequest", Fault::LoseAnswer)`. Calls count from now on.
    pub fn fault(&self, calls: impl Into<Calls>, fault: Fault) {
        self.add_rule(calls.into(), Effect::Fault(fault));
    }

    /// Ends every fault, and drops the hooks on calls.
    pub fn heal(&self) {
        Network::edit(&self.stage, |network| (network.rules, network.spell) = (Vec::new(), None));
    }

    /// Holds a call back on its way to GitHub while `hook` runs.
    pub fn before<R>(&self, calls: impl Into<Calls>, hook: impl FnMut(&World) -> R + Send + 'static) {
        self.add_rule(calls.into(), Effect::HookBefore(self.add_hook(hook)));
    }

    /// Holds the answer to a call back while `hook` runs.
    pub fn after<R>(&self, calls: impl Into<Calls>, hook: impl FnMut(&World) -> R + Send + 'static) {
        self.add_rule(calls.into(), Effect::HookAfter(self.add_hook(hook)));
    }

    /// Runs `hook` whenever a session's script says `pause <name>`.
    pub fn at<R>(&self, name: &str, mut hook: impl FnMut(&World) -> R + Send + 'static) {
        self.hooks.lock().unwrap().insert(name.into(), Box::new(move |world| drop(hook(world))));
    }

    /// Sets a mark, which a script can `await` and a job can run until.
    pub fn mark(&self, name: &str) {
        self.stage.mark(name);
    }

    fn add_hook<R>(&self, hook: impl FnMut(&World) -> R + Send + 'static) -> String {
        let name = uuid::Uuid::new_v4().to_string();
        self.at(&name, hook);
        name
    }

    fn add_rule(&self, calls: Calls, effect: Effect) {
        Network::edit(&self.stage, |network| network.rules.push((calls, effect)));
    }
}

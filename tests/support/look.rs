//! Looking at what a command did.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Call, Issue, Machine, Pull, Session, World};

impl World {
    pub fn issue(&self, number: u64) -> Issue {
        self.github(|hub| hub.issues[&number].clone())
    }

    /// An issue's labels, in lower case and in alphabetical order.
    pub fn labels(&self, number: u64) -> Vec<String> {
        let mut labels: Vec<_> = self.issue(number).labels.iter().map(|label| label.to_lowercase()).collect();
        labels.sort();
        labels
    }

    /// Every pull request that this repository's branch ever had.
    pub fn prs_from(&self, branch: &str) -> Vec<Pull> {
        let wanted = |pull: &&Pull| pull.head == branch && !pull.from_fork;
        self.github(|hub| hub.pulls.values().filter(wanted).cloned().collect())
    }

    /// The one pull request from a branch.
    #[track_caller]
    pub fn pr_from(&self, branch: &str) -> Pull {
        let mut pulls = self.prs_from(branch);
        assert_eq!(pulls.len(), 1, "the number of pull requests from {branch}");
        pulls.remove(0)
    }

    /// The one pull request from `issue-7`.
    #[track_caller]
    pub fn pr(&self) -> Pull {
        self.pr_from("issue-7")
    }

    /// The commit of a branch on origin.
    pub fn tip(&self, branch: &str) -> Option<String> {
        self.origin.refs().remove(&format!("refs/heads/{branch}"))
    }

    /// The content of a file on origin, without its last newline.
    pub fn file_on(&self, revision: &str, path: &str) -> Option<String> {
        self.origin.git(&["show", &format!("{revision}:{path}")])
    }

    pub fn has_file(&self, revision: &str, path: &str) -> bool {
        self.file_on(revision, path).is_some()
    }

    /// The subjects of a branch's commits on origin, newest first.
    pub fn subjects(&self, revision: &str) -> Vec<String> {
        self.origin.lines(&["log", "--topo-order", "--format=%s", revision])
    }

    /// Whether a commit is in the history of a branch on origin.
    pub fn contains(&self, revision: &str, commit: &str) -> bool {
        self.origin.git(&["merge-base", "--is-ancestor", commit, revision]).is_some()
    }

    /// The names of the Lease refs on origin.
    pub fn leases(&self) -> Vec<String> {
        let refs = self.origin.refs().into_keys();
        refs.filter(|name| name.starts_with("refs/thirdshift/leases/")).collect()
    }

    /// Every session so far, in the order they began.
    pub fn sessions(&self) -> Vec<Session> {
        self.stage.records("sessions")
    }

    /// The `n`-th session, from 1.
    #[track_caller]
    pub fn session(&self, n: usize) -> Session {
        self.sessions().into_iter().nth(n - 1).expect("there were that many sessions")
    }

    pub fn sessions_on(&self, branch: &str) -> Vec<Session> {
        self.sessions().into_iter().filter(|session| session.branch == branch).collect()
    }

    /// Every API request and git connection that thirdshift made.
    pub fn calls(&self) -> Vec<Call> {
        self.stage.records("calls")
    }

    pub fn calls_to(&self, text: &str) -> Vec<Call> {
        self.calls().into_iter().filter(|call| call.mentions(text)).collect()
    }

    pub fn marked(&self, name: &str) -> bool {
        self.stage.marked(name)
    }

    /// Where the Worktree of a branch belongs.
    pub fn worktree(&self, branch: &str) -> PathBuf {
        self.machine.clone.with_file_name(format!("widgets-{branch}"))
    }

    /// Every file under the repository's log directory.
    pub fn logs(&self) -> Vec<PathBuf> {
        let dir = self.machine.home.join(".thirdshift/logs/acme/widgets");
        let entries = walkdir::WalkDir::new(dir).sort_by_file_name().into_iter().flatten();
        entries.map(walkdir::DirEntry::into_path).filter(|path| path.is_file()).collect()
    }

    /// The Session log whose name ends like this.
    #[track_caller]
    pub fn session_log(&self, ending: &str) -> String {
        let log = self.logs().into_iter().find(|path| path.to_string_lossy().ends_with(ending));
        fs::read_to_string(log.expect("there is such a Session log")).unwrap()
    }

    #[track_caller]
    pub fn assert_tidy(&self, machine: &Machine) {
        let beside_clone = names_in(machine.clone.parent().unwrap());
        assert_eq!(beside_clone, ["widgets"], "a Worktree is left");
        let branches = self.git_in(&machine.clone, &["branch", "--list", "issue-*"]);
        assert_eq!(branches, "", "a local Issue branch is left");
        assert_eq!(self.leases(), [""; 0], "a Lease is left");
        assert_eq!(names_in(&machine.tmp()), [""; 0], "something temporary is left");
        let all_ended = self.within(Duration::from_secs(10), || self.processes().is_empty());
        assert!(all_ended, "processes outlived the command: {:?}", self.processes());
    }
}

fn names_in(dir: &Path) -> Vec<String> {
    let entries = fs::read_dir(dir).unwrap().flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into()).collect()
}

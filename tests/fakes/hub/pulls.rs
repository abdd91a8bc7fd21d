//! Pull requests: opening, reviews, mergeability and the merge.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use super::super::stage::{Time, now};
use super::{Act, Comment, Hub, Issue, OPERATOR, Refusal, State, Trigger, URL};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review {
    /// `APPROVED`, `CHANGES_REQUESTED` or `COMMENTED`.
    pub state: String,
    pub comment: Comment,
    pub sha: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Thread {
    pub id: u64,
    pub path: String,
    pub comments: Vec<Comment>,
    pub resolved: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pull {
    pub item: Issue,
    pub head: String,
    pub base: String,
    pub sha: String,
    pub draft: bool,
    /// Whether the head is a fork's branch.
    pub from_fork: bool,
    pub reviews: Vec<Review>,
    pub threads: Vec<Thread>,
    /// The commit that merged it, and who did.
    pub merge: Option<(String, Act)>,
    /// The head that the API still names, and until when.
    stale_head: Option<(String, Time)>,
}

impl Deref for Pull {
    type Target = Issue;

    fn deref(&self) -> &Issue {
        &self.item
    }
}

impl DerefMut for Pull {
    fn deref_mut(&mut self) -> &mut Issue {
        &mut self.item
    }
}

impl Pull {
    pub fn new(item: Issue, head: &str, base: &str, sha: &str) -> Self {
        Self {
            item,
            head: head.into(),
            base: base.into(),
            sha: sha.into(),
            draft: false,
            from_fork: false,
            reviews: Vec::new(),
            threads: Vec::new(),
            merge: None,
            stale_head: None,
        }
    }

    pub fn url(&self) -> String {
        format!("{URL}/pull/{}", self.number)
    }

    pub fn is_ready(&self) -> bool {
        self.state == State::Open && !self.draft
    }

    pub fn reported_head(&self) -> &str {
        match &self.stale_head {
            Some((sha, until)) if now() < *until => sha,
            _ => &self.sha,
        }
    }

    /// Each reviewer's newest approval or change request.
    pub fn opinions(&self) -> Vec<&Review> {
        let mut opinions: Vec<&Review> = Vec::new();
        for review in self.reviews.iter().filter(|review| review.state != "COMMENTED") {
            opinions.retain(|older| older.comment.author != review.comment.author);
            opinions.push(review);
        }
        opinions
    }

    /// The issues that the body's closing keywords name.
    pub fn closes(&self) -> Vec<u64> {
        let keywords = "close closes closed fix fixes fixed resolve resolves resolved";
        let body = self.body.to_lowercase();
        let words: Vec<&str> = body.split_whitespace().collect();
        let named = |pair: &[&str]| {
            let number = pair[1].strip_prefix('#')?.trim_end_matches(['.', ',']);
            keywords.split(' ').find(|keyword| *keyword == pair[0])?;
            number.parse().ok()
        };
        words.windows(2).filter_map(named).collect()
    }

    fn follows(&self, branch: &str) -> bool {
        self.state == State::Open && self.head == branch && !self.from_fork
    }
}

impl Hub {
    pub fn pull(&self, number: u64) -> Result<&Pull, Refusal> {
        let missing = || Refusal::not_found(format!("a PullRequest with the number of {number}"));
        self.pulls.get(&number).ok_or_else(missing)
    }

    pub fn pull_mut(&mut self, number: u64) -> &mut Pull {
        self.pulls.get_mut(&number).expect("the pull request exists")
    }

    pub fn open_pull(&mut self, item: Issue, head: &str, base: &str, draft: bool) -> Result<u64, Refusal> {
        let refuse = |why: String| Err(Refusal::new(422, why));
        let (Some(sha), Some(base_sha)) = (self.branch(head), self.branch(base)) else {
            return refuse("Head sha can't be blank, Base sha can't be blank".into());
        };
        if self.origin.git(&["merge-base", "--is-ancestor", sha, base_sha]).is_some() {
            return refuse(format!("No commits between {base} and {head}"));
        }
        if self.pulls.values().any(|pull| pull.follows(head) && pull.base == base) {
            return refuse(format!("A pull request already exists for acme:{head}."));
        }
        self.allow_draft(draft)?;
        let number = item.number;
        self.pulls.insert(number, Pull { draft, ..Pull::new(item, head, base, sha) });
        self.test_pull(number, Trigger::Pull { draft });
        Ok(number)
    }

    pub fn set_draft(&mut self, number: u64, draft: bool) -> Result<(), Refusal> {
        self.allow_draft(draft)?;
        if self.pull(number)?.state != State::Open {
            return Err(Refusal::new(422, "Pull request is closed"));
        }
        let was_draft = std::mem::replace(&mut self.pull_mut(number).draft, draft);
        if was_draft && !draft {
            self.test_pull(number, Trigger::Readied);
        }
        Ok(())
    }

    fn allow_draft(&self, draft: bool) -> Result<(), Refusal> {
        if draft && !self.settings.drafts_supported {
            let why = "Draft pull requests are not supported in this repository.";
            return Err(Refusal::new(422, why));
        }
        Ok(())
    }

    pub fn review(&mut self, number: u64, author: &str, state: &str, body: &str) {
        let comment = self.new_comment(author, body).unwrap();
        let pull = self.pull_mut(number);
        pull.updated = now();
        pull.reviews.push(Review { state: state.into(), comment, sha: pull.sha.clone() });
    }

    /// Starts a review thread, and returns the id that the API gives it.
    pub fn start_thread(&mut self, number: u64, author: &str, path: &str, body: &str) -> String {
        let comment = self.new_comment(author, body).unwrap();
        let (id, pull) = (comment.id, self.pull_mut(number));
        pull.updated = now();
        pull.threads.push(Thread { id, path: path.into(), comments: vec![comment], resolved: false });
        format!("PRRT_{id}")
    }

    pub(super) fn close_pulls_from(&mut self, branch: &str) {
        for pull in self.pulls.values_mut().filter(|pull| pull.follows(branch)) {
            pull.state = State::Closed;
        }
    }

    pub(super) fn move_pulls_from(&mut self, branch: &str, sha: &str) {
        let following = self.pulls.values().filter(|pull| pull.follows(branch));
        for number in following.map(|pull| pull.number).collect::<Vec<_>>() {
            let until = now() + self.settings.head_lag;
            let pull = self.pull_mut(number);
            pull.stale_head = Some((std::mem::replace(&mut pull.sha, sha.into()), until));
            pull.updated = now();
            let draft = pull.draft;
            self.test_pull(number, Trigger::Pull { draft });
        }
    }

    /// GitHub starts no CI for a pull request that conflicts.
    fn test_pull(&mut self, number: u64, trigger: Trigger) {
        if !self.jobs.is_empty() && self.merged_tree(number).is_some() {
            let Pull { head, sha, .. } = self.pulls[&number].clone();
            self.start_ci(trigger, &head, &sha);
        }
    }

    fn merged_tree(&mut self, number: u64) -> Option<String> {
        let pull = &self.pulls[&number];
        let base = self.branch(&pull.base)?.clone();
        let merge = || self.origin.git(&["merge-tree", "--write-tree", &base, &pull.sha]);
        let key = format!("{base} {}", pull.sha);
        self.merges.entry(key).or_insert_with(merge).clone()
    }

    pub fn mergeable(&mut self, number: u64) -> &'static str {
        let pull = &self.pulls[&number];
        let computing = self.settings.unknown_mergeability > 0 || pull.reported_head() != pull.sha;
        if computing || pull.state != State::Open || pull.from_fork {
            "UNKNOWN"
        } else if self.merged_tree(number).is_some() {
            "MERGEABLE"
        } else {
            "CONFLICTING"
        }
    }

    /// Without a rule that asks for reviews, GitHub gives no decision, whatever reviewers said.
    pub fn review_decision(&self, pull: &Pull) -> Option<&'static str> {
        self.rules_of(&pull.base).review_required.then(|| {
            let decisions = ["CHANGES_REQUESTED", "APPROVED"].into_iter();
            let mut given = decisions.filter(|state| self.a_writer_says(pull, state));
            given.next().unwrap_or("REVIEW_REQUIRED")
        })
    }

    fn a_writer_says(&self, pull: &Pull, state: &str) -> bool {
        let says = |review: &&Review| review.state == state && self.can_push(&review.comment.author);
        pull.opinions().iter().any(says)
    }

    fn is_blocked(&self, pull: &Pull) -> bool {
        let (rules, shown) = (self.rules_of(&pull.base), self.shown_checks(&pull.sha));
        let passed = |name: &String| shown.iter().any(|(_, c)| c.job.name == *name && c.passed());
        rules.blocked
            || !rules.required_checks.iter().all(passed)
            || !matches!(self.review_decision(pull), None | Some("APPROVED"))
    }

    pub fn merge_state(&mut self, number: u64) -> &'static str {
        let mergeable = self.mergeable(number);
        let pull = &self.pulls[&number];
        match mergeable {
            "UNKNOWN" => "UNKNOWN",
            "CONFLICTING" => "DIRTY",
            _ if self.is_blocked(pull) => "BLOCKED",
            _ if self.shown_checks(&pull.sha).iter().all(|(_, check)| check.passed()) => "CLEAN",
            _ => "UNSTABLE",
        }
    }

    /// Merges for the operator. GitHub lets an admin past the rules, so only the test objects.
    pub fn merge_by_api(&mut self, number: u64, method: &str, expected: Option<&str>) -> Result<(), Refusal> {
        let pull = self.pull(number)?.clone();
        if expected.is_some_and(|sha| sha != pull.sha) {
            let why = "Head branch was modified. Review and try the merge again.";
            return Err(Refusal::new(409, why));
        }
        let offences = [
            (expected.is_none(), "without naming the expected head"),
            (!self.is_green(&pull.sha), "while its CI was red or unfinished"),
            (self.is_blocked(&pull), "past the branch's rules"),
            (self.rules_of(&pull.base).merge_queue, "past the merge queue"),
            (self.a_writer_says(&pull, "CHANGES_REQUESTED"), "against a reviewer"),
        ];
        self.merge(number, method, OPERATOR)?;
        for (_, how) in offences.iter().filter(|(committed, _)| *committed) {
            self.violations.push(format!("#{number} was merged {how}"));
        }
        Ok(())
    }

    pub fn merge(&mut self, number: u64, method: &str, by: &str) -> Result<(), Refusal> {
        let pull = self.pull(number)?.clone();
        let Some(tree) = self.merged_tree(number).filter(|_| pull.is_ready()) else {
            return Err(Refusal::new(405, "Pull Request is not mergeable"));
        };
        if !self.settings.merge_methods.iter().any(|allowed| allowed == method) {
            return Err(Refusal::new(405, "This merge method is not allowed on this repository."));
        }
        let base = format!("refs/heads/{}", pull.base);
        let message = format!("Merge pull request #{number} from acme/{}", pull.head);
        let mut args = vec!["commit-tree", &tree, "-m", &message, "-p", &self.refs[&base]];
        if method == "MERGE" {
            args.extend(["-p", &pull.sha]);
        }
        let commit = self.origin.git(&args).expect("the merge commit is written");
        if self.origin.git(&["update-ref", &base, &commit, &self.refs[&base]]).is_none() {
            let why = "Base branch was modified. Review and try the merge again.";
            return Err(Refusal::new(405, why));
        }
        self.item_mut(number)?.state = State::Merged;
        self.pull_mut(number).merge = Some((commit, Act::now(by)));
        self.notice_pushes();
        if pull.base == self.settings.default_branch {
            for number in pull.closes() {
                self.issues.entry(number).and_modify(|issue| issue.state = State::Closed);
            }
        }
        if self.settings.delete_branch_on_merge {
            self.delete_ref(&format!("refs/heads/{}", pull.head));
        }
        Ok(())
    }
}

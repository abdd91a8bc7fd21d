//! Journals of commands that ran earlier, written as `docs/status.md` describes the format.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::support::World;

/// One command's Journal. Each event is written at once, and time passes by the minutes that steps take.
pub struct Past {
    pub folder: PathBuf,
    file: File,
    repo: String,
    clock: DateTime<Utc>,
    issue: Option<u64>,
}

impl World {
    /// A command in `acme/<repo>`, such as `merge 7` or `pickup`, that started this many minutes ago.
    pub fn past(&self, repo: &str, command: &str, minutes_ago: i64) -> Past {
        let clock = Utc::now() - TimeDelta::minutes(minutes_ago);
        let name = format!("{}-{}", clock.format("%Y%m%dT%H%M%S%.3f"), command.replace(' ', "-"));
        let folder = self.machine.home.join(".thirdshift/logs/acme").join(repo).join(name);
        fs::create_dir_all(&folder).unwrap();
        let file = File::create(folder.join("journal.jsonl")).unwrap();
        let mut past = Past { folder, file, repo: format!("acme/{repo}"), clock, issue: None };
        let words: Vec<_> = command.split(' ').collect();
        let issue = words.last().unwrap().parse::<u64>().ok();
        past.event(json!({
            "event": "command_started", "version": 1, "repository": past.repo, "host": "laptop", "pid": 1 << 30,
            "directory": self.machine.home.join("code").join(repo),
            "words": words, "issue": issue, "pass": issue.is_none().then_some(words[0]),
        }));
        past
    }
}

impl Past {
    pub fn event(&mut self, mut event: Value) -> &mut Self {
        (event["at"], event["about"]) = (json!(self.clock), json!(self.issue));
        self.raw(&format!("{event}\n"))
    }

    pub fn raw(&mut self, text: &str) -> &mut Self {
        self.file.write_all(text.as_bytes()).unwrap();
        self.file.set_modified(self.clock.into()).unwrap();
        self
    }

    /// Goes on with another issue of the same command, this many minutes later or earlier.
    pub fn turn_to(&mut self, issue: u64, minutes: i64) -> &mut Self {
        (self.issue, self.clock) = (Some(issue), self.clock + TimeDelta::minutes(minutes));
        self
    }

    pub fn run(&mut self, issue: u64, title: &str) -> &mut Self {
        self.turn_to(issue, 0).start(title, None)
    }

    pub fn start(&mut self, title: &str, spec: Option<u64>) -> &mut Self {
        let branch = format!("issue-{}", self.issue.unwrap());
        self.event(json!({
            "event": "run_started", "title": title, "branch": branch, "base": "main", "merge": true, "spec": spec,
        }))
    }

    pub fn step(&mut self, phase: &str, text: &str, minutes: i64) -> &mut Self {
        self.event(json!({ "event": "step", "phase": phase, "text": text }));
        self.clock += TimeDelta::minutes(minutes);
        self
    }

    /// A session costs 13 cents a minute.
    pub fn session(&mut self, minutes: i64) -> &mut Self {
        self.event(json!({ "event": "session_started", "label": "implement", "harness": "claude", "log": "a.jsonl" }));
        self.clock += TimeDelta::minutes(minutes);
        let spend = json!({ "sessions": 1, "cost": 0.13 * minutes as f64 });
        self.event(json!({ "event": "session_ended", "spend": spend }))
    }

    pub fn repair(&mut self, cause: &str, minutes: i64) -> &mut Self {
        self.event(json!({ "event": "repair", "cause": cause })).session(minutes)
    }

    /// The pull request's number is the issue's plus 100.
    pub fn ci(&mut self, minutes: i64) -> &mut Self {
        let url = format!("https://github.com/{}/pull/{}", self.repo, self.issue.unwrap() + 100);
        self.event(json!({ "event": "pull_request", "url": url })).step("ci", "waiting for CI", minutes)
    }

    /// Ends the Run as `ready` or `merged`.
    pub fn reach(&mut self, result: &str) -> &mut Self {
        self.event(json!({ "event": "run_ended", "result": result }))
    }

    pub fn fail(&mut self, kind: &str, cause: &str, hint: Option<&str>) -> &mut Self {
        self.event(json!({ "event": "run_ended", "result": "failed", "kind": kind, "cause": cause, "hint": hint }))
    }

    pub fn end(&mut self, result: &str) -> &mut Self {
        self.issue = None;
        self.event(json!({ "event": "command_ended", "result": result }))
    }
}

/// A night in two repositories, with every kind of ending and a Spec.
pub fn a_night(world: &World) {
    let pickup = |repo, ago, issue, title| {
        let mut past = world.past(repo, "pickup", ago);
        past.run(issue, title).step("own", "setting up the Worktree", 1);
        past
    };
    pickup("widgets", 570, 212, "Round prices per line, not per order")
        .session(24)
        .ci(11)
        .reach("merged")
        .end("merged");
    pickup("shipping", 550, 48, "Retry label printing on a carrier timeout")
        .session(41)
        .ci(17)
        .repair("ci", 12)
        .ci(16)
        .reach("ready")
        .end("ready");

    let mut spec = world.past("widgets", "220", 520);
    spec.run(220, "Let customers save a basket for later").step("waiting", "running 4 Tickets", 0);
    spec.turn_to(221, 0).start("Store saved baskets", Some(220)).session(33).ci(12).reach("merged");
    spec.turn_to(222, 0).start("Add the saved baskets API", Some(220)).session(38).ci(11).reach("merged");
    spec.turn_to(223, -49).start("Expire baskets after 30 days", Some(220)).session(46).ci(12);
    spec.repair("conflict", 7).ci(11).reach("merged");
    spec.turn_to(224, -27).start("Show saved baskets on the account page", Some(220)).session(52).ci(13);
    spec.reach("merged").turn_to(220, 0).session(19).ci(12).reach("ready").end("ready");

    let mut failed = pickup("shipping", 410, 51, "Split parcels that are over the carrier's weight limit");
    failed.session(36).ci(16).repair("ci", 14).ci(15).repair("ci", 11).ci(17).repair("ci", 9).ci(16);
    failed.fail("failed", "repairs exhausted: CI red", Some("`thirdshift logs 51` shows what was tried")).end("failed");

    let mut limited = pickup("widgets", 310, 231, "Export the stock list as CSV");
    limited.session(18).step("waiting", "waiting for the usage limit to reset", 96).session(21).ci(11);
    limited.reach("merged").end("merged");

    let mut held = pickup("widgets", 150, 234, "Index orders by customer");
    held.session(22).ci(12).repair("verify", 6).ci(11);
    held.fail(
        "held",
        "the merge is held: it changes migrations/0042_orders.sql, under `merge.protect`",
        Some("review and merge https://github.com/acme/widgets/pull/334 yourself"),
    );
    held.end("held");
    pickup("shipping", 100, 53, "Show the tracking link in the dispatch email")
        .session(27)
        .ci(16)
        .reach("merged")
        .end("merged");
}

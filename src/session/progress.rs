//! The progress lines of a session: skills, tool calls and commits.

use std::time::{Duration, Instant};

use regex::regex;

use super::Desk;
use super::commits::Commits;
use super::credentials::Censor;
use super::harness::Event;
use crate::text;

const WIDTH: usize = 120;
/// No agent calls tools faster. Whatever does is left to the Session log.
const LINES_A_SECOND: usize = 50;

pub struct Progress<'a> {
    desk: &'a Desk<'a>,
    censor: Censor,
    /// The session handles a Security finding, so nothing that it writes is shown.
    pub discreet: bool,
    commits: Commits,
    last_call: Option<String>,
    /// When the current second began, and the lines in it.
    burst: (Instant, usize),
}

impl<'a> Progress<'a> {
    pub fn new(desk: &'a Desk, discreet: bool) -> Self {
        let commits = Commits::from_now(desk.worktree);
        Self { desk, censor: Censor::new(), discreet, commits, last_call: None, burst: (Instant::now(), 0) }
    }

    pub fn show(&mut self, event: &Event) {
        match event {
            Event::Skill(name) => self.skill(name),
            Event::Tool { id, .. } if id.is_some() && *id == self.last_call => {}
            Event::Tool { id, name, detail } => {
                self.last_call.clone_from(id);
                match regex!(r"/skills/([a-z-]+)/SKILL\.md").captures(detail) {
                    Some(read) => self.skill(&read[1]),
                    None if self.discreet => self.say(name, ""),
                    None => self.say(name, detail),
                }
            }
            _ => {}
        }
    }

    pub fn skill(&mut self, name: &str) {
        self.say("skill", name.trim_start_matches("thirdshift:"));
    }

    pub fn show_commits(&mut self) {
        for commit in self.commits.fresh() {
            self.say("commit", if self.discreet { "" } else { &commit });
        }
    }

    /// The session's text as one line of at most `width` characters, without secrets.
    pub fn safe(&self, text: &str, width: usize) -> String {
        text::line(&self.censor.clean(text), width)
    }

    fn say(&mut self, what: &str, detail: &str) {
        if self.burst.0.elapsed() > Duration::from_secs(1) {
            self.burst = (Instant::now(), 0);
        }
        self.burst.1 += 1;
        if self.burst.1 <= LINES_A_SECOND {
            let detail = detail.replace(&format!("{}/", self.desk.worktree.display()), "");
            self.desk.journal.say(self.safe(&format!("{what} {detail}"), WIDTH));
        }
    }
}

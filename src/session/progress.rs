//! The progress lines of a session: skills, tool calls and commits.

use std::env;
use std::time::{Duration, Instant};

use regex::regex;

use super::commits::Commits;
use super::harness::Event;
use super::{Desk, credentials};
use crate::secrets::Secrets;
use crate::text;

const WIDTH: usize = 120;
/// No agent calls tools faster. Whatever does is left to the Session log.
const LINES_A_SECOND: usize = 50;

pub struct Progress<'a> {
    desk: &'a Desk<'a>,
    secrets: Secrets,
    /// The session handles a Security finding, so nothing that it writes is shown.
    pub discreet: bool,
    commits: Commits,
    last_call: Option<String>,
    /// When the current second began, and the lines in it.
    burst: (Instant, usize),
}

impl<'a> Progress<'a> {
    pub fn new(desk: &'a Desk, discreet: bool) -> Self {
        let tokens = ["GH_TOKEN", "GITHUB_TOKEN"].into_iter().filter_map(|name| env::var(name).ok());
        let secrets = Secrets::new(credentials::live().into_iter().chain(tokens));
        let commits = Commits::from_now(desk.worktree);
        Self { desk, secrets, discreet, commits, last_call: None, burst: (Instant::now(), 0) }
    }

    pub fn show(&mut self, event: &Event) {
        match event {
            Event::Skill(name) => self.skill(name),
            Event::Tool { id, .. } if id.is_some() && *id == self.last_call => {}
            Event::Tool { id, name, detail } => {
                self.last_call.clone_from(id);
                match regex!(r"/skills/([\w-]+)/SKILL\.md").captures(detail) {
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
        // gh may keep its token where only gh can read it, so that one is known by its shape.
        let text = self.secrets.redact(&text::plain(text));
        text::line(&regex!(r"(gh[pousr]|github_pat)_\w{16,}").replace_all(&text, "[secret]"), width)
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

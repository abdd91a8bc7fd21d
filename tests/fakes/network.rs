//! What lies between thirdshift and GitHub: a record of every call, latency and faults.

use std::env;

use serde::{Deserialize, Serialize};

use super::stage::{Stage, Time, now, sleep};

/// One API request or git connection that thirdshift made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    /// For example `query Preflight`, `mutation mergePullRequest`, `POST issues/7/labels`,
    /// `git fetch`, `git push refs/heads/issue-7` or `git push :refs/heads/issue-7`.
    pub summary: String,
    /// The JSON that was sent.
    pub body: String,
    /// What it takes from the API's quota.
    pub points: u64,
    pub at: Time,
}

impl Call {
    pub fn new(summary: String, body: String, points: u64) -> Self {
        Self { summary, body, points, at: now() }
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.summary.contains(text) || self.body.contains(text)
    }

    pub fn is_git(&self) -> bool {
        self.summary.starts_with("git ")
    }

    pub fn writes(&self) -> bool {
        let reads = ["query", "GET ", "git fetch"];
        !reads.iter().any(|verb| self.summary.starts_with(verb))
    }
}

/// Which calls a fault or a hook is for. A bare string is the first call that mentions it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Calls {
    mentioning: String,
    skip: u32,
    times: u32,
}

impl Calls {
    /// The first call that mentions `text` in its summary or its body.
    pub fn to(text: &str) -> Self {
        Self { mentioning: text.into(), skip: 0, times: 1 }
    }

    pub fn any() -> Self {
        Self::to("")
    }

    /// Starts at the `n`-th such call, counted from 1.
    pub fn nth(self, n: u32) -> Self {
        Self { skip: n - 1, ..self }
    }

    pub fn times(self, times: u32) -> Self {
        Self { times, ..self }
    }

    pub fn always(self) -> Self {
        self.times(u32::MAX)
    }

    fn take(&mut self, call: &Call) -> bool {
        if self.times == 0 || !call.mentions(&self.mentioning) {
            return false;
        }
        let due = self.skip == 0;
        *(if due { &mut self.times } else { &mut self.skip }) -= 1;
        due
    }
}

impl From<&str> for Calls {
    fn from(text: &str) -> Self {
        Self::to(text)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fault {
    /// The call does not arrive: a 502, or a git connection that drops.
    Fail,
    /// The call is carried out, and the connection drops before the answer.
    LoseAnswer,
    /// The API answers with this status and message.
    Status(u16, String),
    /// GitHub considers the request and says no, with this message.
    Refuse(String),
    /// Nothing connects, from this call on, for so many milliseconds.
    Outage(Time),
    /// The hourly quota is spent, from this call on, for so many seconds.
    QuotaSpent(i64),
    /// A secondary rate limit, from this call on, for so many seconds.
    SlowDown(i64),
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Effect {
    Fault(Fault),
    HookBefore(String),
    HookAfter(String),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Network {
    /// Milliseconds for each API request.
    pub api_latency: Time,
    /// Milliseconds for each git connection.
    pub git_latency: Time,
    pub rules: Vec<(Calls, Effect)>,
    /// A fault that lasts, and its end.
    pub spell: Option<(Fault, Time)>,
}

/// What becomes of one call.
#[derive(Default)]
pub struct Passage {
    pub fault: Option<Fault>,
    /// When a fault that lasts will end.
    pub until: Time,
    latency: Time,
    before: Vec<String>,
    after: Vec<String>,
}

impl Network {
    pub fn edit<R>(stage: &Stage, change: impl FnOnce(&mut Self) -> R) -> R {
        stage.edit("network", change)
    }

    fn admit(&mut self, call: &Call) -> Passage {
        let latency = if call.is_git() { self.git_latency } else { self.api_latency };
        let mut passage = Passage { latency, ..Passage::default() };
        for (calls, effect) in &mut self.rules {
            if !calls.take(call) {
                continue;
            }
            match effect.clone() {
                Effect::HookBefore(name) => passage.before.push(name),
                Effect::HookAfter(name) => passage.after.push(name),
                Effect::Fault(fault @ Fault::Outage(ms)) => self.spell = Some((fault, now() + ms)),
                Effect::Fault(fault @ (Fault::QuotaSpent(s) | Fault::SlowDown(s))) => {
                    self.spell = Some((fault, now() + s * 1000));
                }
                Effect::Fault(fault) => passage.fault = Some(fault),
            }
        }
        if let Some((fault, until)) = &self.spell
            && now() < *until
            && (!call.is_git() || matches!(fault, Fault::Outage(_)))
        {
            (passage.fault, passage.until) = (Some(fault.clone()), *until);
        }
        passage
    }
}

impl Passage {
    /// Takes a call to GitHub. The scripted agent's own calls pass unseen.
    pub fn begin(stage: &Stage, call: &Call) -> Self {
        if env::var_os("FAKE_AGENT").is_some() {
            return Self::default();
        }
        stage.record("calls", call);
        let passage = Network::edit(stage, |network| network.admit(call));
        sleep(passage.latency / 2);
        passage.before.iter().for_each(|hook| stage.pause(hook));
        passage
    }

    /// Whether GitHub gets to act on the call.
    pub fn arrives(&self) -> bool {
        matches!(self.fault, None | Some(Fault::LoseAnswer))
    }

    /// Takes the answer back.
    pub fn end(&self, stage: &Stage) {
        self.after.iter().for_each(|hook| stage.pause(hook));
        sleep(self.latency / 2);
    }
}

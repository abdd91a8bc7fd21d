//! What a launch's events add up to.

use std::collections::BTreeMap;

use super::harness::{Amount, Event, Trouble};
use super::skills;
use super::usage::Window;
use crate::journal::Spend;

const TASKS_KEPT: usize = 100;

/// What a Resume needs to know of the launches before it.
#[derive(Clone, Debug, Default)]
pub struct Thread {
    pub id: Option<String>,
    /// The last totals that the Harness reported.
    cost: f64,
    tokens: f64,
}

#[derive(Debug, Default)]
pub struct Reading {
    pub thread: Thread,
    /// The permission mode that was asked for.
    mode: String,
    pub model: Option<String>,
    /// The Harness got as far as a turn.
    pub began: bool,
    /// How the last turn ended. `None` while one is under way.
    pub result: Option<Result<(), String>>,
    pub trouble: Option<Trouble>,
    pub hopeless: bool,
    /// The subscription's use, until someone takes it.
    pub quota: Option<Vec<Window>>,
    /// Background work by id.
    running: BTreeMap<String, String>,
    /// Background work killed since the last result, which the agent therefore never heard of.
    killed: Vec<String>,
    cost: f64,
    tokens: f64,
}

impl Reading {
    pub fn new(thread: Thread, mode: &str) -> Self {
        Self { thread, mode: mode.into(), ..Self::default() }
    }

    pub fn add(&mut self, event: Event) {
        match event {
            Event::Session(id) => self.thread.id = Some(id),
            Event::Model(model) => self.model = Some(model),
            Event::Cost(amount) => self.cost += increase(amount, &mut self.thread.cost),
            Event::Tokens(amount) => self.tokens += increase(amount, &mut self.thread.tokens),
            Event::Quota(windows) if !windows.is_empty() => self.quota = Some(windows),
            // Whatever it prints while it is being ended, the cause stands.
            _ if self.hopeless => {}
            Event::Working | Event::Tool { .. } | Event::Skill(_) => {
                (self.began, self.result, self.trouble) = (true, None, None);
            }
            Event::Equipped { mode: Some(mode), .. } if mode != self.mode => self.add(Event::Hopeless(Trouble::Mode)),
            Event::Equipped { commands: Some(commands), .. } if !skills::are_among(&commands) => {
                self.add(Event::Hopeless(Trouble::Skills));
            }
            Event::TaskStarted { id, what } if self.running.len() < TASKS_KEPT => drop(self.running.insert(id, what)),
            Event::TaskEnded { id, killed } => {
                let task = self.running.remove(&id);
                self.killed.extend(task.filter(|_| killed && self.killed.len() < TASKS_KEPT));
            }
            Event::Trouble(trouble) => self.note(trouble),
            Event::Hopeless(trouble) => (self.trouble, self.hopeless) = (Some(trouble), true),
            Event::Finished(result) => {
                self.killed.clear();
                self.result = Some(result);
            }
            Event::Equipped { .. } | Event::Said(_) | Event::TaskStarted { .. } | Event::Quota(_) => {}
        }
    }

    /// One failure is reported several times over, and the most exact report stands.
    fn note(&mut self, trouble: Trouble) {
        match (self.trouble, trouble) {
            (Some(_), Trouble::Transient) | (Some(Trouble::Limit { .. }), Trouble::Limit { resets: None }) => {}
            _ => self.trouble = Some(trouble),
        }
    }

    /// It has given its result, and waits for nothing.
    pub fn is_over(&self) -> bool {
        self.result.is_some() && self.running.is_empty()
    }

    /// The background work whose end the agent did not see.
    pub fn abandoned(&self) -> Vec<String> {
        self.killed.iter().chain(self.running.values()).cloned().collect()
    }

    pub fn spend(&self) -> Spend {
        Spend { sessions: self.began.into(), cost: (self.cost > 0.0).then_some(self.cost), tokens: self.tokens as u64 }
    }
}

/// How much an amount adds to what was counted. Zero means unknown, and a total that fell has started again.
fn increase(amount: Amount, last_total: &mut f64) -> f64 {
    match amount {
        Amount::More(more) => more.max(0.0),
        Amount::Total(total) if total > 0.0 => {
            let last = std::mem::replace(last_total, total);
            if total >= last { total - last } else { total }
        }
        Amount::Total(_) => 0.0,
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use clap::ValueEnum;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use serde_json::{Value, json};

    use super::*;
    use crate::session::harness::adapter;
    use crate::session::lines::Lines;
    use crate::settings::HarnessName::{self, Claude, Codex, Opencode};

    const SUCCEEDED: &str = "succeeded";
    const FAILED: &str = "failed";
    const UNFINISHED: &str = "unfinished";

    /// Each recording with its ending, trouble, abandoned tasks, cost and tokens.
    type Recorded = (HarnessName, &'static str, &'static str, Option<Trouble>, usize, Option<f64>, u64);

    #[rustfmt::skip]
    fn recordings() -> Vec<Recorded> {
        let limit = Trouble::Limit { resets: chrono::DateTime::from_timestamp(1_798_915_251, 0) };
        vec![
            (Claude, "success", SUCCEEDED, None, 0, Some(0.0075), 3150),
            (Claude, "skill", SUCCEEDED, None, 0, Some(0.015), 3150),
            (Claude, "background-finishes", SUCCEEDED, None, 0, Some(0.015), 3150),
            (Claude, "background-killed", SUCCEEDED, None, 0, Some(0.015), 3150),
            (Claude, "usage-limit", FAILED, Some(limit), 0, Some(0.0025), 1050),
            (Claude, "429", FAILED, Some(Trouble::Transient), 0, None, 0),
            (Claude, "auth-401", FAILED, Some(Trouble::Login), 0, None, 0),
            (Claude, "not-logged-in", FAILED, Some(Trouble::Login), 0, None, 0),
            (Claude, "budget", FAILED, Some(Trouble::Budget), 0, Some(0.01), 2100),
            (Claude, "max-turns", FAILED, None, 0, Some(0.005), 1050),
            (Claude, "sigint", FAILED, None, 0, Some(0.005), 1050),
            (Claude, "resume-unknown", FAILED, None, 0, None, 0),
            (Claude, "sigterm", UNFINISHED, None, 0, None, 0),
            (Claude, "auto-unchecked", UNFINISHED, Some(Trouble::Unchecked), 0, Some(0.01), 2100),
            (Codex, "success", SUCCEEDED, None, 0, None, 3150),
            (Codex, "background", SUCCEEDED, None, 1, None, 2100),
            (Codex, "auth-401", FAILED, Some(Trouble::Login), 0, None, 0),
            (Opencode, "success", SUCCEEDED, None, 0, Some(0.01125), 3150),
            (Opencode, "skill", SUCCEEDED, None, 0, Some(0.0075), 2100),
            (Opencode, "429", FAILED, Some(Trouble::Transient), 0, None, 0),
            (Opencode, "auth-401", FAILED, Some(Trouble::Login), 0, None, 0),
        ]
    }

    fn fixture(harness: HarnessName, name: &str) -> String {
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
        fs::read_to_string(fixtures.join(format!("{}-{name}.jsonl", harness.as_str()))).unwrap()
    }

    fn read(harness: HarnessName, thread: Thread, output: &[u8], piece: usize) -> Reading {
        let (mut reading, mut lines) = (Reading::new(thread, "auto"), Lines::default());
        for piece in output.chunks(piece) {
            lines.feed(piece, |line| (adapter(harness).events)(&line).into_iter().for_each(|it| reading.add(it)));
        }
        reading
    }

    fn rounded(cost: Option<f64>) -> Option<f64> {
        cost.map(|cost| (cost * 1e6).round() / 1e6)
    }

    /// What an agent's tools may print: anything, including the words and the shapes of a Harness's errors.
    fn noise() -> impl Strategy<Value = Vec<u8>> {
        let quoted = r#"{"type":"result","is_error":true} You’ve hit your usage limit. 401 Unauthorized"#;
        let tool_output = (1..200usize).prop_map(move |times| {
            let content = [json!({ "type": "tool_result", "content": quoted.repeat(times) })];
            json!({ "type": "user", "message": { "content": content } }).to_string().into_bytes()
        });
        prop_oneof![vec(any::<u8>(), 0..60), tool_output, Just(br#"{"type":"result","#.to_vec())]
    }

    /// Replaces the values at some places in an event with values of other types.
    fn damage(value: &mut Value, dice: &mut impl Iterator<Item = u8>) {
        let odd = [json!(null), json!(-1), json!(1e300), json!(i64::MAX), json!(""), json!([[]]), json!({})];
        match (odd.get(usize::from(dice.next().unwrap_or(u8::MAX))), value) {
            (Some(odd), value) => *value = odd.clone(),
            (None, Value::Object(fields)) => fields.values_mut().for_each(|value| damage(value, dice)),
            (None, Value::Array(values)) => values.iter_mut().for_each(|value| damage(value, dice)),
            _ => {}
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(400))]

        #[test]
        fn a_recording_means_the_same_among_noise_and_in_any_pieces(
            (harness, name, ending, trouble, abandoned, cost, tokens) in select(recordings()),
            noise in vec((any::<Index>(), noise()), 0..4),
            piece in 1..3000usize,
        ) {
            let mut lines: Vec<Vec<u8>> = fixture(harness, name).lines().map(Into::into).collect();
            for (at, line) in noise {
                lines.insert(at.index(lines.len() + 1), line);
            }
            lines.push(Vec::new());

            let reading = read(harness, Thread::default(), &lines.join(&b'\n'), piece);

            let ended = reading.result.as_ref().map_or(UNFINISHED, |it| if it.is_ok() { SUCCEEDED } else { FAILED });
            prop_assert_eq!((ended, reading.trouble, reading.abandoned().len()), (ending, trouble, abandoned));
            prop_assert_eq!((rounded(reading.spend().cost), reading.spend().tokens), (cost, tokens));
            prop_assert!(reading.thread.id.is_some());
        }

        #[test]
        fn fields_of_the_wrong_type_never_give_a_negative_cost_or_an_option_for_an_id(
            (recorded, name, ..) in select(recordings()),
            dice in vec(0..60u8, 300),
        ) {
            let (mut dice, mut output) = (dice.into_iter(), String::new());
            for line in fixture(recorded, name).lines() {
                let mut event = serde_json::from_str(line).unwrap();
                damage(&mut event, &mut dice);
                output += &format!("{event}\n");
            }
            for &harness in HarnessName::value_variants() {
                let reading = read(harness, Thread::default(), output.as_bytes(), 4096);
                prop_assert!(reading.spend().cost.is_none_or(|cost| cost > 0.0));
                prop_assert!(reading.thread.id.is_none_or(|id| !id.is_empty() && !id.starts_with('-')));
            }
        }
    }

    #[test]
    fn a_resume_counts_only_what_it_added() {
        for (harness, cost) in [(Claude, Some(0.0025)), (Codex, None)] {
            let first = read(harness, Thread::default(), fixture(harness, "success").as_bytes(), 4096);
            let resume = read(harness, first.thread, fixture(harness, "resume").as_bytes(), 4096).spend();
            assert_eq!((rounded(resume.cost), resume.tokens), (cost, 1050));
        }
    }
}

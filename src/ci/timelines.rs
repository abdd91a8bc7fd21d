//! Plays generated CI timelines, second by second, to the verdict and the blame.

use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::blame::{Blame, blame};
use super::snapshot::Snapshot;
use super::verdict::{Clock, Expectations, Verdict, verdict};
use crate::github::checks::{History, Reports};

const GRACE: u64 = 60;
const END: u64 = 1000;

#[derive(Clone, Debug)]
struct Job {
    /// Seconds after its run's creation, as for a job that `needs` another.
    appears: u64,
    takes: u64,
    conclusion: &'static str,
}

#[derive(Clone, Debug)]
struct Workflow {
    created: u64,
    jobs: Vec<Job>,
    /// Passing jobs before the others, to fill more than a page.
    padding: usize,
    /// An earlier run of the same workflow was cancelled in favour of this one.
    supersedes: bool,
    /// A second attempt at the first job replaces its result from this second on.
    rerun: Option<(u64, Job)>,
}

fn job() -> impl Strategy<Value = Job> {
    let conclusion =
        prop_oneof![12 => Just("SUCCESS"), 1 => Just("SKIPPED"), 1 => Just("FAILURE"), 1 => Just("CANCELLED")];
    (0..90u64, 0..40u64, conclusion).prop_map(|(appears, takes, conclusion)| Job { appears, takes, conclusion })
}

fn workflows() -> impl Strategy<Value = Vec<Workflow>> {
    let padding = prop_oneof![15 => Just(0), 1 => Just(120usize)];
    let workflow =
        (0..GRACE, vec(job(), 1..4), padding, any::<bool>(), proptest::option::weighted(0.2, (0..20u64, job())));
    let build = |(created, jobs, padding, supersedes, rerun)| Workflow { created, jobs, padding, supersedes, rerun };
    vec(workflow.prop_map(build), 1..4)
}

impl Workflow {
    /// Each job's newest attempt at `now`, shown or not, with the second at which it shows.
    fn attempts(&self, now: u64) -> Vec<(u64, Job)> {
        let quick = Job { appears: 0, takes: 0, conclusion: "SUCCESS" };
        let mut jobs: Vec<_> = self.jobs.iter().map(|job| (self.created + job.appears, job.clone())).collect();
        if let Some((at, again)) = self.rerun.clone().filter(|(at, _)| self.created + at <= now) {
            jobs[0] = (self.created + at + again.appears, again);
        }
        std::iter::repeat_n((self.created, quick), self.padding).chain(jobs).collect()
    }

    fn is_over(&self, now: u64) -> bool {
        self.attempts(now).iter().all(|(start, job)| start + job.takes <= now)
    }

    fn is_green(&self, now: u64) -> bool {
        self.is_over(now) && self.attempts(now).iter().all(|(_, job)| matches!(job.conclusion, "SUCCESS" | "SKIPPED"))
    }

    /// All workflows and their jobs are namesakes: only ids tell them apart.
    fn suites(&self, id: u64, now: u64) -> Vec<Value> {
        let suite = |run: u64, over: bool, conclusion: &str, jobs: Vec<Value>| {
            let workflow = json!({"databaseId": id, "name": "CI"});
            json!({
                "id": run.to_string(), "createdAt": "2027-01-01T00:00:00Z", "checkRuns": {"nodes": jobs},
                "status": if over { "COMPLETED" } else { "IN_PROGRESS" }, "conclusion": over.then_some(conclusion),
                "workflowRun": {"databaseId": run, "runAttempt": 1, "event": "push", "url": "", "workflow": workflow},
            })
        };
        let shown = self.attempts(now).into_iter().enumerate().filter(|(_, (start, _))| *start <= now);
        let jobs = shown.map(|(index, (start, job))| {
            let over = start + job.takes <= now;
            let status = if over { "COMPLETED" } else { "IN_PROGRESS" };
            json!({"databaseId": index, "name": format!("job {index}"), "status": status, "conclusion": over.then_some(job.conclusion)})
        });
        let current =
            suite(100 + id, self.is_over(now), if self.is_green(now) { "SUCCESS" } else { "FAILURE" }, jobs.collect());
        let cancelled = self.supersedes.then(|| suite(id, true, "CANCELLED", Vec::new()));
        if now < self.created { Vec::new() } else { [current].into_iter().chain(cancelled).collect() }
    }
}

fn reports(workflows: &[Workflow], now: u64) -> Reports {
    let idle =
        json!({"id": "idle", "status": "QUEUED", "createdAt": "2027-01-01T00:00:00Z", "checkRuns": {"nodes": []}});
    let suites: Vec<_> =
        (0..).zip(workflows).flat_map(|(id, workflow)| workflow.suites(id, now)).chain([idle]).collect();
    serde_json::from_value(json!({"checkSuites": {"nodes": suites}})).unwrap()
}

/// The first verdict other than pending, and when it came.
fn play(workflows: &[Workflow], with_history: bool) -> Option<(u64, Verdict)> {
    let merged = with_history.then(|| Some(reports(workflows, END))).into_iter().collect();
    let expected = Expectations::new(&History { merged, base_had_checks: true, required: Vec::new() });
    (0..END).step_by(3).find_map(|now| {
        let (grace, elapsed) = (Duration::from_secs(GRACE), Duration::from_secs(now));
        let snapshot = Snapshot::of(&reports(workflows, now), &[]);
        let found = verdict(&snapshot, &expected, Clock { grace, elapsed, quiet: Duration::ZERO }, |_| false);
        (found != Verdict::Pending).then_some((now, found))
    })
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn the_verdict_always_comes_and_is_always_the_truth(workflows in workflows(), with_history: bool) {
        let (now, found) = play(&workflows, with_history).expect("no verdict");
        prop_assert!(workflows.iter().all(|workflow| workflow.is_over(now)), "decided at {now} with CI unfinished");
        prop_assert_eq!(matches!(found, Verdict::Green(_)), workflows.iter().all(|workflow| workflow.is_green(now)));
        prop_assert!(with_history || now >= GRACE, "decided early without history");
    }

    #[test]
    fn a_failure_that_the_base_shares_is_never_the_branchs_own(workflows in workflows()) {
        if let Some((now, Verdict::Red(red))) = play(&workflows, true) {
            let lineage = [Snapshot::default(), Snapshot::of(&reports(&workflows, now), &[])];
            prop_assert!(matches!(blame(&red, &[], &lineage), Blame::Inherited(_) | Blame::Interrupted(_)));
            let alone = blame(&red, &[], &[]);
            prop_assert!(matches!(alone, Blame::Own { .. } | Blame::Interrupted(_)), "{alone:?}");
        }
    }
}

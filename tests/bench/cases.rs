//! What is measured.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use regex::{Captures, Regex};

use crate::Figure;
use crate::support::*;

pub struct Case {
    pub name: &'static str,
    pub measure: fn() -> Vec<Figure>,
    /// Cases that spend their time waiting for CI run side by side; the others run alone.
    pub mostly_waits: bool,
}

const fn busy(name: &'static str, measure: fn() -> Vec<Figure>) -> Case {
    Case { name, measure, mostly_waits: false }
}

const fn waiting(name: &'static str, measure: fn() -> Vec<Figure>) -> Case {
    Case { name, measure, mostly_waits: true }
}

pub const CASES: &[Case] = &[
    busy("help", help),
    busy("history", history),
    busy("doctor", doctor),
    busy("idle-pickup", idle_pickup),
    busy("ready-issues", ready_issues),
    busy("memory", memory),
    busy("no-ci", no_ci),
    busy("architect", architect),
    busy("large-repository", large_repository),
    busy("many-checks", many_checks),
    busy("large-spec", large_spec),
    waiting("run", || beyond_varying_ci("7", 6.0)),
    waiting("merge-run", || beyond_varying_ci("merge 7", 8.0)),
    waiting("continuation", continuation),
    waiting("three-repairs", three_repairs),
    waiting("spec", spec),
    waiting("long-ci", long_ci),
];

/// How long GitHub takes to show a job, in seconds.
const QUEUE: i64 = 2;

fn job(seconds: i64) -> Job {
    Job::new("test").appears_after(QUEUE * 1000).takes(seconds * 1000)
}

fn like_github(world: World) -> World {
    for timing in ["THIRDSHIFT_CI_GRACE_MS", "THIRDSHIFT_POLL_MS", "THIRDSHIFT_OUTAGE_MS"] {
        world.unset_env(timing);
    }
    world.latency(250, 500);
    world
}

/// What one successful command took.
struct Cost {
    seconds: f64,
    calls: Vec<Call>,
}

impl Cost {
    fn of(world: &World, arguments: &str) -> Self {
        let outcome = world.start(arguments).wait_for(Duration::from_secs(900));
        assert_eq!(outcome.code, Some(0), "thirdshift {arguments}:\n{}", outcome.printed());
        Self { seconds: outcome.took.as_secs_f64(), calls: outcome.calls }
    }

    fn whole(&self) -> Figure {
        Figure::new("whole command", self.seconds, "s")
    }

    fn beyond(&self, ci_seconds: i64) -> Figure {
        Figure::new("beyond CI", self.seconds - ci_seconds as f64, "s")
    }

    fn requests(&self) -> Figure {
        Figure::new("API requests", self.calls.iter().filter(|call| !call.is_git()).count() as f64, "")
    }

    fn points(&self) -> Figure {
        Figure::new("quota", self.calls.iter().map(|call| call.points as f64).sum(), "points")
    }

    fn connections(&self) -> Figure {
        Figure::new("git connections", self.calls.iter().filter(|call| call.is_git()).count() as f64, "")
    }
}

/// The median of several runs of a command that needs neither GitHub nor a hook, in milliseconds.
fn median_ms(world: &World, args: &[&str]) -> f64 {
    let once = |_| {
        let mut command = world.program(&world.machine, world.stage.bin().join("thirdshift"));
        let started = Instant::now();
        let output = command.args(args).current_dir(&world.machine.home).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        started.elapsed()
    };
    let mut times: Vec<_> = (0..9).map(once).collect();
    times.sort();
    times[4].as_secs_f64() * 1000.0
}

fn help() -> Vec<Figure> {
    vec![Figure::new("help", median_ms(&World::new(), &["help"]), "ms").at_most(10.0)]
}

/// One real command's Journal, repeated every twelve minutes over the last 83 days.
fn history() -> Vec<Figure> {
    let world = World::new();
    world.agent(&["implement; break_ci", "mend"]);
    world.run("7").ready();
    let journal = world.logs().into_iter().find(|path| path.ends_with("journal.jsonl")).unwrap();
    (1..10_000).for_each(|copy| copy_back_in_time(&journal, copy));
    vec![
        Figure::new("status, 10,000 commands", median_ms(&world, &["status"]), "ms").at_most(100.0),
        Figure::new("report of a week", median_ms(&world, &["report", "--since", "7d"]), "ms").at_most(1000.0),
    ]
}

fn copy_back_in_time(journal: &Path, copy: i64) {
    thread_local! {
        static TIME: Regex = Regex::new(r"\d{4}-\d\d-\d\dT[\d:.]+Z").unwrap();
    }
    let (shift, issue) = (TimeDelta::minutes(12 * copy), 1000 + copy);
    let earlier = |time: &Captures| {
        let time: DateTime<Utc> = time[0].parse().unwrap();
        (time - shift).to_rfc3339_opts(SecondsFormat::Millis, true)
    };
    let text = fs::read_to_string(journal).unwrap().replace(r#""issue":7"#, &format!(r#""issue":{issue}"#));
    let text = text.replace(r#""about":7"#, &format!(r#""about":{issue}"#));
    let then = Utc::now() - shift;
    let name = format!("{}-issue-{issue}-abcdef", then.format("%Y%m%dT%H%M%S%.3f"));
    let folder = journal.parent().unwrap().with_file_name(name);
    fs::create_dir(&folder).unwrap();
    let mut file = File::create(folder.join("journal.jsonl")).unwrap();
    TIME.with(|time| file.write_all(time.replace_all(&text, earlier).as_bytes())).unwrap();
    file.set_modified(then.into()).unwrap();
}

fn doctor() -> Vec<Figure> {
    let cost = Cost::of(&like_github(World::new()), "doctor");
    vec![cost.whole(), cost.requests(), cost.connections()]
}

fn idle_pickup() -> Vec<Figure> {
    let world = like_github(World::new());
    let issues = (200..5200).map(|number| Issue::new(number).labelled("bug"));
    world.github(|hub| issues.for_each(|it| hub.file(if it.number % 2 == 0 { it.closed() } else { it })));
    let passes = (0..3).map(|_| Cost::of(&world, "pickup"));
    let cost = passes.min_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap();
    vec![
        cost.whole().at_most(0.6),
        cost.requests().at_most(1.0),
        cost.points().at_most(5.0),
        cost.connections().at_most(0.0),
    ]
}

/// A Pickup run that chooses among 200 Ready issues, and its Run without CI.
fn ready_issues() -> Vec<Figure> {
    let world = like_github(World::without_ci());
    world.github(|hub| (200..400).for_each(|number| hub.file(Issue::new(number).labelled("ready-for-agent"))));
    let cost = Cost::of(&world, "pickup");
    vec![cost.whole(), cost.requests(), cost.points()]
}

/// The peak of thirdshift's own process while a session prints 500 MB. Only Linux tells it.
fn memory() -> Vec<Figure> {
    let world = World::new();
    let content = "x".repeat(10_000);
    let event =
        format!(r#"{{"type":"user","message":{{"content":[{{"type":"tool_result","content":"{content}"}}]}}}}"#);
    world.agent(&[&format!("yes '{event}' | head -n 50000 >&3; implement")]);
    let mut run = world.start("7");
    let mut peak_kib: f64 = 0.0;
    world.until(|_| {
        let status = fs::read_to_string(format!("/proc/{}/status", run.pid())).unwrap_or_default();
        let kib = status.split("VmHWM:").nth(1).and_then(|rest| rest.split_whitespace().next()?.parse().ok());
        peak_kib = kib.unwrap_or(peak_kib);
        !run.is_running()
    });
    let seconds = run.wait().ready().took.as_secs_f64();
    vec![
        Figure::new("peak for a 500 MB session", peak_kib / 1024.0, "MiB").at_most(20.0),
        Figure::new("whole command", seconds, "s"),
    ]
}

fn no_ci() -> Vec<Figure> {
    let cost = Cost::of(&like_github(World::without_ci()), "7");
    vec![cost.whole().at_most(10.0), cost.requests(), cost.connections()]
}

/// A plan of six chained Tickets, filed and left for triage.
fn architect() -> Vec<Figure> {
    let world = like_github(World::new());
    let ticket = |n: u32| {
        let blockers: Vec<_> = (1..n).last().iter().map(u32::to_string).collect();
        serde_json::json!({ "key": n.to_string(), "title": format!("Step {n}"), "body": "Do it.", "blocked_by": blockers })
    };
    let tickets: Vec<_> = (1..=6).map(ticket).collect();
    let plan = serde_json::json!({ "kind": "plan", "title": "One stock module", "body": "Why.", "tickets": tickets });
    world.agent_on("detached", &[&format!("echo '{plan}' | hand_back plan.json")]);
    let cost = Cost::of(&world, "architect --plan-only");
    vec![cost.whole(), cost.requests(), cost.connections()]
}

/// A Run without CI among 100,000 files, beside what git alone needs for a Worktree of them.
fn large_repository() -> Vec<Figure> {
    let world = like_github(World::without_ci());
    let paths: Vec<_> = (0..100_000).map(|n| format!("parts/{}/{n}.txt", n / 100)).collect();
    world.push("main", &paths.iter().map(|path| (path.as_str(), path.as_str())).collect::<Vec<_>>());
    world.sh("git pull -q");
    let started = Instant::now();
    world.sh("git worktree add -q --detach ~/probe; git worktree remove ~/probe");
    let git_alone = Figure::new("git worktree add + remove", started.elapsed().as_secs_f64(), "s");
    vec![Cost::of(&world, "7").whole(), git_alone]
}

/// 500 checks in five workflows.
fn many_checks() -> Vec<Figure> {
    let shard = |n: u32| Job::new(&format!("shard {n}")).in_workflow(&format!("Suite{}", n % 5));
    let jobs = (0..500).map(|n| shard(n).appears_after(QUEUE * 1000).takes(20_000));
    let cost = Cost::of(&like_github(World::with_ci(jobs)), "7");
    vec![cost.beyond(QUEUE + 20), cost.requests(), cost.points()]
}

/// The mean of five commands, whose CI varies by a sixth around the 25 s that it took before.
fn beyond_varying_ci(arguments: &str, limit: f64) -> Vec<Figure> {
    let once = |seconds| {
        let world = like_github(World::with_ci([job(25)]));
        world.github(|hub| hub.jobs = vec![job(seconds)]);
        let cost = Cost::of(&world, arguments);
        (cost.beyond(QUEUE + seconds).value, cost)
    };
    let samples = thread::scope(|scope| {
        [21, 23, 25, 27, 29].map(|seconds| scope.spawn(move || once(seconds))).map(|it| it.join().unwrap())
    });
    let mean = samples.iter().map(|(beyond, _)| beyond).sum::<f64>() / 5.0;
    let (_, usual) = &samples[2];
    vec![Figure::new("beyond CI, mean of five", mean, "s").at_most(limit), usual.requests(), usual.connections()]
}

fn continuation() -> Vec<Figure> {
    let world = like_github(World::with_ci([job(25)]));
    world.push("issue-7", &[("half.txt", "half")]);
    world.open_pr("issue-7", "main");
    let cost = Cost::of(&world, "7");
    vec![cost.beyond(QUEUE + 25), cost.requests(), cost.connections()]
}

fn three_repairs() -> Vec<Figure> {
    let world = like_github(World::with_ci([job(25)]));
    world.agent(&["implement; break_ci", "change attempt.txt", "change attempt.txt", "mend"]);
    let cost = Cost::of(&world, "7");
    vec![cost.beyond(4 * (QUEUE + 25)), cost.requests(), cost.connections()]
}

/// Six independent Tickets. Two rounds of CI are 44 s.
fn spec() -> Vec<Figure> {
    let world = like_github(World::with_ci([job(20)]));
    (11..17).for_each(|number| world.file(Issue::new(number).part_of(7)));
    world.agent(&["describe"]);
    let cost = Cost::of(&world, "--parallel 6 7");
    vec![cost.whole().at_most(75.0), cost.requests(), cost.connections()]
}

/// Specs of 25 and 100 Tickets in chains of five. Nothing here waits, so this shows how the work grows.
fn large_spec() -> Vec<Figure> {
    let measure = |(tickets, what): (u64, &'static str)| {
        let world = World::new();
        for number in 1000..1000 + tickets {
            let ticket = Issue::new(number).part_of(7);
            world.file(if number % 5 == 0 { ticket } else { ticket.blocked_by(&[number - 1]) });
        }
        world.agent(&["describe"]);
        let cost = Cost::of(&world, "7");
        [cost.whole(), Figure { unit: "requests", ..cost.requests() }, cost.points()].map(|it| Figure { what, ..it })
    };
    [(25, "25 Tickets"), (100, "100 Tickets")].into_iter().flat_map(measure).collect()
}

fn long_ci() -> Vec<Figure> {
    let cost = Cost::of(&like_github(World::with_ci([job(300)])), "7");
    vec![cost.points().at_most(60.0), cost.beyond(QUEUE + 300)]
}

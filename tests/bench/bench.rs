//! `cargo run --release --example bench [case…]`: what thirdshift itself adds, measured on the fakes.
//!
//! The agent takes no time, an API request takes 0.25 s and a git connection 0.5 s, and thirdshift
//! keeps its own default timing. It exits 1 if a figure is over its limit. This executable is also
//! the thirdshift that is measured.

use std::process::ExitCode;
use std::{env, thread};

mod cases;
#[path = "../fakes/mod.rs"]
mod fakes;
#[path = "../support/mod.rs"]
mod support;

use cases::{CASES, Case};

/// One measurement.
pub struct Figure {
    what: &'static str,
    value: f64,
    unit: &'static str,
    limit: Option<f64>,
}

impl Figure {
    fn new(what: &'static str, value: f64, unit: &'static str) -> Self {
        Self { what, value, unit, limit: None }
    }

    fn at_most(self, limit: f64) -> Self {
        Self { limit: Some(limit), ..self }
    }

    fn is_over(&self) -> bool {
        self.limit.is_some_and(|limit| self.value > limit)
    }
}

fn main() -> ExitCode {
    support::play_a_part().unwrap_or_else(bench)
}

fn bench() -> ExitCode {
    let names: Vec<String> = env::args().skip(1).collect();
    if let Some(unknown) = names.iter().find(|name| !CASES.iter().any(|case| case.name == *name)) {
        let known: Vec<_> = CASES.iter().map(|case| case.name).collect();
        eprintln!("There is no case {unknown}. The cases are: {}", known.join(", "));
        return ExitCode::from(2);
    }
    if cfg!(debug_assertions) {
        eprintln!("This is a debug build; the limits are for --release.");
    }
    let chosen = CASES.iter().filter(|case| names.is_empty() || names.iter().any(|name| name == case.name));
    let (waiting, busy): (Vec<&Case>, Vec<&Case>) = chosen.partition(|case| case.mostly_waits);

    let mut within_limits = true;
    for case in busy {
        within_limits &= report(case, &(case.measure)());
    }
    thread::scope(|scope| {
        let running: Vec<_> = waiting.iter().map(|case| (case, scope.spawn(case.measure))).collect();
        for (case, figures) in running {
            within_limits &= report(case, &figures.join().expect("the case runs to its end"));
        }
    });
    if within_limits { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Prints a case's figures, and says whether all are within their limits.
fn report(case: &Case, figures: &[Figure]) -> bool {
    for figure @ Figure { what, value, unit, limit } in figures {
        let value = if value.fract() == 0.0 { format!("{value}") } else { format!("{value:.2}") };
        let verdict = if figure.is_over() { "OVER" } else { "within" };
        let verdict = limit.map(|limit| format!("{verdict} {limit}")).unwrap_or_default();
        println!("{}", format!("{:<17} {what:<26} {value:>7} {unit:<6} {verdict}", case.name).trim_end());
    }
    !figures.iter().any(Figure::is_over)
}

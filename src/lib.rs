//! thirdshift takes a GitHub issue to a green, ready or merged pull request.
//! `docs/architecture.md` is the map of these modules.

mod ci;
mod cli;
mod failure;
mod git;
mod github;
mod journal;
mod names;
mod os;
mod outcome;
mod pass;
mod patience;
mod run;
mod secrets;
mod session;
mod settings;
mod spec;
mod text;

pub use cli::main;

/// Property tests play the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() }
}

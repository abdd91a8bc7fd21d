//! The scenario harness. A test sets the scene in a [`World`], runs the real binary there, and
//! asserts what an operator could see:
//!
//! ```ignore
//! let world = World::new();
//! world.agent(&["implement; break_ci", "mend"]);
//! world.run("7").ready();
//! assert!(world.session(2).prompt.contains("assertion failed: 2 != 3"));
//! ```
//!
//! Tests wait for marks and calls ([`World::before`], [`World::at`], [`World::until`]), never for
//! time to pass. `KEEP_WORLD=1` leaves a test's files in place and prints where they are.

#![allow(dead_code, unused_imports, reason = "the tests, the demo and the benchmark each use a part")]
#![allow(clippy::disallowed_methods, reason = "tests start their own processes")]

mod launch;
mod look;
mod outcome;
mod programs;
mod sandbox;
mod scene;
mod world;

pub use rustix::process::Signal;

pub use self::launch::{Invocation, Launch, terminal};
pub use self::outcome::Outcome;
pub use self::programs::{Programs, play_a_part};
pub use self::sandbox::can_run;
pub use self::world::{Machine, World, write_script};
pub use crate::fakes::agent::Session;
pub use crate::fakes::hub::{Failure, Issue, Job, OPERATOR, Pull, STRANGER, State, TEAMMATE, TOKEN, Trigger, URL};
pub use crate::fakes::network::{Call, Calls, Fault};
pub use crate::fakes::stage::{DAY, now};

/// The issue that every world starts with.
pub const ISSUE: &str = "https://github.com/acme/widgets/issues/7";

/// Mentioned by each request that reads a commit's checks, for hooks and faults.
pub const CI_READ: &str = "query Checks";

/// Mentioned by the request that merges.
pub const MERGE: &str = "mutation mergePullRequest";

/// Asserts that `text` has `part` in it, and shows all of it if not.
#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is missing from:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} should not be in:\n{text}");
}

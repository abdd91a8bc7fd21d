//! The verdict on CI and the blame for red checks. Only `watch` and `inquest` talk to GitHub.

mod blame;
pub mod excerpt;
mod inquest;
mod pace;
mod snapshot;
#[cfg(test)]
mod timelines;
mod verdict;
mod watch;

pub use blame::Blame;
pub use inquest::Inquest;
pub use snapshot::{Check, Snapshot, names};
pub use verdict::{Expectations, Green, Verdict};
pub use watch::{Drafted, Lookout, Watch};

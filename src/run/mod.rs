//! The Run: one issue in, one ready or merged pull request out.
//!
//! A Ticket's Run, a Base fix and a Pass's Run are this same story with another [`Order`].

mod base_fix;
mod body;
mod branch;
mod claim;
mod clearance;
mod confine;
mod conflict;
mod delivery;
mod ending;
pub mod feedback;
mod guard;
mod holds;
pub mod lease;
mod merge;
mod order;
mod preflight;
pub mod receipt;
mod record;
mod red;
mod repair;
mod round;
mod salvage;
pub mod security;
mod sessions;
mod shift;
mod state;
pub mod trust;
mod upstream;
pub mod worktree;

pub use base_fix::branch_to_mend;
pub use ending::{abandon, release};
pub use order::{Asked, Entry, Order, Role, Siblings};
pub use preflight::{Plan, preflight};
pub use shift::Shift;
pub use state::Run;

use crate::failure::Result;
use crate::journal::Phase;
use crate::os;
use crate::outcome::{Ending, Outcome};
use round::Next;

/// A whole Run, from pre-flight to cleanup.
pub fn run(shift: &Shift, order: Order<'_>) -> Outcome {
    match preflight(shift, order) {
        Ok(plan) => carry_out(plan, Run::implement),
        Err(refusal) => refusal.into(),
    }
}

/// Everything after pre-flight. `build` puts the work on the Issue branch.
pub fn carry_out<'a>(plan: Plan<'a>, build: impl FnOnce(&mut Run<'a>) -> Result<()>) -> Outcome {
    let mut run = match Run::begin(plan) {
        Ok(run) => run,
        Err(no_lease) => return no_lease.into(),
    };
    let result = run.work(build);
    run.end(result)
}

impl Run<'_> {
    fn work(&mut self, build: impl FnOnce(&mut Self) -> Result<()>) -> Result<Ending> {
        if self.is_merged() {
            // A crash came between the merge and the steps after it.
            return Ok(Ending::Merged);
        }
        self.note_attempts(self.order.attempts.clone())?;
        self.journal.step(Phase::Own, format!("preparing {}", self.worktree.path().display()));
        let (claimed, prepared) = os::both(self.claiming(), || self.prepare_worktree());
        claimed.and(prepared)?;
        if self.needs_building()? {
            self.book_security_review()?;
            build(self)?;
        }
        self.review_security()?;
        loop {
            if let Next::Done(ending) = self.round()? {
                return Ok(ending);
            }
        }
    }

    /// One round of the Repair loop. Whatever changes the branch sends it round again.
    fn round(&mut self) -> Result<Next> {
        self.look_around()?;
        for step in [Self::catch_up, Self::verify, Self::prove_fix, Self::push] {
            self.halt()?;
            if step(self)? == Next::Again {
                return Ok(Next::Again);
            }
        }
        self.present()?;
        match self.watch()? {
            round::Seen::Changed => Ok(Next::Again),
            round::Seen::Red(checks) => self.answer_red(checks),
            round::Seen::Green(proof) => self.finish(proof),
        }
    }
}

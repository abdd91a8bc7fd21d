//! Passes: commands that take no issue. Each chooses or files one, then hands it to a Run or Spec run.

mod architect;
mod follow_up;
mod memo;
mod pickup;
mod plan;
mod ready;
mod secure;
mod sweep;

pub use architect::architect;
pub use pickup::pickup;
pub use secure::secure;

use crate::failure::{Failure, Kind, Result};
use crate::github::board::Board;
use crate::names::{Branch, Commit};
use crate::outcome::Outcome;
use crate::run::lease::{Lease, Seat};
use crate::run::{self, Shift};

/// What every Pass starts from.
pub struct Pass<'a> {
    shift: &'a Shift,
    board: Board,
    /// Origin's default branch, unless `--base` names another.
    base: Branch,
    dry_run: bool,
}

/// Runs a Pass, if no other is running for this repository on this machine.
pub fn conduct(
    shift: &Shift,
    base: Option<Branch>,
    dry_run: bool,
    pass: impl FnOnce(&Pass<'_>) -> Result<Outcome>,
) -> Result<Outcome> {
    let conduct = || {
        let _seat = Seat::take(shift, "pass").map_err(|failure| match failure.kind {
            Kind::Taken => Failure::new(Kind::Taken, "another Pass is running for this repository on this machine"),
            _ => failure,
        })?;
        let board = shift.hub.board()?;
        shift.check_name(&board.facts)?;
        let base = base.map_or_else(|| board.facts.default_branch(), Ok)?;
        pass(&Pass { shift, board, base, dry_run })
    };
    conduct()
        .or_else(|failure| if failure.kind == Kind::Taken { Ok(Outcome::skipped(failure.cause)) } else { Err(failure) })
}

impl Pass<'_> {
    /// Why a Pass that finds its own work should not, if there is a reason: people's issues go first.
    fn reason_to_wait(&self) -> Result<Option<String>> {
        for issue in &self.board.ready {
            if ready::is_ready(self.shift, issue)? {
                return Ok(Some(format!("{} is a Ready issue, and goes first", issue.number)));
            }
        }
        Ok(self.shift.agent.usage_hold())
    }

    /// The Base branch's newest commit.
    fn base_commit(&self) -> Result<Commit> {
        self.shift.origin.fetch(&[&self.base], &[])?;
        let missing =
            || Failure::refused(format!("the Base branch {} is not on origin", self.base)).hint("check `--base`");
        self.shift.git().on_origin(&self.base)?.ok_or_else(missing)
    }

    /// Does `work` under the Lease called `name`, so that one such Pass runs anywhere.
    fn alone<T>(&self, name: &str, work: impl FnOnce(&Lease) -> Result<T>) -> Result<T> {
        let lease = Lease::named(self.shift, name)?;
        let done = work(&lease);
        run::release(lease, &self.shift.journal);
        done
    }
}

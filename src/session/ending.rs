//! How one launch of a Harness ended.

use super::Agent;
use super::harness::{Trouble, prose};
use super::launch::{Cut, Exit};
use super::progress::Progress;
use super::reading::Reading;
use crate::failure::{Failure, Result};
use crate::text;

/// The endings that a Resume may follow. Any other is a failure.
pub enum Ending {
    /// With the background work whose end the agent did not see.
    Good {
        abandoned: Vec<String>,
    },
    Stalled,
    Troubled(Trouble, Failure),
    /// It failed before its first turn.
    NeverBegan(Failure),
}

impl Ending {
    pub fn of(agent: &Agent, reading: &Reading, Exit { output, cut }: &Exit, progress: &Progress) -> Result<Self> {
        let name = agent.name();
        // Exit 0 is not enough: claude gives it after SIGINT, and opencode after a refused permission.
        let lingered = *cut == Some(Cut::Lingered) || (output.timed_out && reading.is_over());
        if reading.result == Some(Ok(())) && !reading.hopeless && (lingered || output.ok()) {
            let abandoned = reading.abandoned().iter().map(|task| progress.safe(task, 200)).collect();
            return Ok(Self::Good { abandoned });
        }
        if output.timed_out && !lingered {
            let limit = text::duration(agent.limits.session);
            return Err(Failure::failed(format!("{name} passed the session limit of {limit}"))
                .hint("split the issue, or raise limits.session"));
        }

        let reason = match &reading.result {
            Some(Err(reason)) if !reason.is_empty() => reason,
            None if output.stderr.is_empty() => "it gave no result",
            _ if reading.began => output.stderr.lines().last().unwrap_or_default(),
            _ => &output.stderr,
        };
        let cause = match progress.safe(reason, 400) {
            reason if reason.is_empty() || (progress.discreet && reading.began) => {
                format!("{name} exited {}", output.code)
            }
            reason => format!("{name} exited {}: {reason}", output.code),
        };
        // Before the first turn, any words are the Harness's own.
        match reading.trouble.or_else(|| prose::trouble(reason).filter(|_| !reading.began)) {
            Some(trouble) => Ok(Self::Troubled(trouble, Failure::circumstance(cause))),
            None if *cut == Some(Cut::Stalled) => Ok(Self::Stalled),
            None => match Failure::of_full_disk(&cause, &output.stderr) {
                Some(full) => Err(full),
                None if reading.began => Err(Failure::failed(cause)),
                None if output.never_started() => Err(Failure::circumstance(cause).hint(format!("reinstall {name}"))),
                None => Ok(Self::NeverBegan(Failure::failed(cause))),
            },
        }
    }
}

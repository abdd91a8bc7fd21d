//! The executable behind the fake `gh`, `ssh` and Harnesses.
//!
//! It is an example rather than a binary so that `cargo install` leaves it out.

use std::process::ExitCode;

#[path = "mod.rs"]
mod fakes;

fn main() -> ExitCode {
    fakes::play().unwrap_or_else(|| {
        eprintln!("call this program as one of: {}", fakes::ROLES.join(", "));
        ExitCode::from(2)
    })
}

//! The command line: arguments and config in, text and an exit code out.

use std::process::ExitCode;

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    crate::os::keeper::serve_if_asked().unwrap_or(ExitCode::from(2))
}

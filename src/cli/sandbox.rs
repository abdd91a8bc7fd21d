//! `thirdshift sandbox`: runs one command sealed.

use std::ffi::OsString;
use std::process::ExitCode;

use crate::failure::{Failure, Result};
use crate::settings::Settings;

/// `command` is the program and its arguments, and is never empty.
pub fn run(command: &[OsString], settings: &Settings) -> Result<ExitCode> {
    let _ = (command, settings);
    Err(Failure::refused("this command is not built yet"))
}

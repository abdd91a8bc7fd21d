//! `thirdshift sandbox`: runs one command sealed.

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use crate::failure::{Context, Failure, Result};
use crate::git::Launch;
use crate::os::interrupt;
use crate::os::sandbox::{self, Sealed};
use crate::settings::Settings;
use crate::text;

/// `command` is the program and its arguments, and is never empty.
pub fn run(command: &[OsString], settings: &Settings) -> Result<ExitCode> {
    sandbox::available()?;
    let here = env::current_dir().context("find the current directory")?;
    let launch =
        Launch::find(&here).map_err(|failure| failure.hint("run it inside the checkout that it should copy"))?;
    interrupt::listen()?;
    let scratch = tempfile::Builder::new().prefix("thirdshift-").tempdir().context("make a temporary folder")?;
    let (checkout, ignored) = (launch.git.dir(), launch.git.ignored()?);
    let sealed = Sealed::new(&settings.sandbox, checkout, &ignored, &here, scratch.path().join("checkout"))?;
    interrupt::check()?;
    let output = sealed.command(&command[0])?.args(&command[1..]).attached().output()?;
    if output.timed_out {
        let limit = text::duration(settings.sandbox.timeout);
        return Err(Failure::failed(format!("the command was ended after {limit}"))
            .hint("raise `sandbox.timeout` in ~/.thirdshift/config.toml"));
    }
    Ok(ExitCode::from(u8::try_from(output.code).unwrap_or(u8::MAX)))
}

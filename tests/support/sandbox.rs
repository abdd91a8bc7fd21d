//! Tests that need bubblewrap, or another program that a computer may lack.

use std::io::Write;
use std::process::Command;
use std::{env, io, thread};

use super::World;

/// Whether a test that needs this program can run. If not it says so, and under CI it fails.
pub fn can_run(program: &str, args: &[&str]) -> bool {
    if Command::new(program).args(args).output().is_ok_and(|output| output.status.success()) {
        return true;
    }
    let why = format!("`{program} {}` does not work here", args.join(" "));
    assert!(env::var_os("CI").is_none() || !cfg!(target_os = "linux"), "{why}");
    // Unlike `eprintln!`, this gets past the test runner.
    let _ = writeln!(io::stderr(), "skipped {}: {why}", thread::current().name().unwrap_or_default());
    false
}

impl World {
    /// A world whose fake Harness works in a sandbox, or `None` if this computer cannot make one.
    pub fn sandboxed() -> Option<Self> {
        can_run("bwrap", &["--unshare-all", "--ro-bind", "/", "/", "true"]).then(|| {
            let world = Self::new();
            world.sandbox_config("");
            world
        })
    }

    /// Writes the config with dotted keys, and with the stage open to the fake Harness.
    pub fn sandbox_config(&self, toml: &str) {
        self.config(&format!("sandbox.writable = [{:?}]\n{toml}", self.stage.dir));
    }
}

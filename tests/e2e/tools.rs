//! Outside programs that some tests check thirdshift's output with.

use std::env;
use std::path::PathBuf;

/// The first of these programs that passes `works`. Without one the test is skipped, which under CI is a failure.
pub fn tool(what: &str, candidates: &[&str], works: impl Fn(&PathBuf) -> bool) -> Option<PathBuf> {
    let found = candidates.iter().filter_map(|name| which::which(name).ok()).find(works);
    if found.is_none() {
        assert!(env::var("CI").as_deref() != Ok("true"), "CI needs {what}");
        // The test runner would swallow `eprintln!`.
        std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: {what} is not installed\n").as_bytes())
            .ok();
    }
    found
}

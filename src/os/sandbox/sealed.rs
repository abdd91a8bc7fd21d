//! The sealed profile: target code on a scratch copy of its checkout, with no way out.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Mount, Sandbox, package_caches};
use crate::failure::{Context, Result};
use crate::os::process::Process;
use crate::os::tree;
use crate::settings;

/// Ignored folders that code cannot run without. Other ignored files are build output, or secrets.
const DEPENDENCIES: &[&str] = &["node_modules", ".venv", "venv", "vendor"];

/// The copy lasts until this is dropped.
pub struct Sealed {
    sandbox: Sandbox,
    copy: PathBuf,
    timeout: Duration,
}

impl Sealed {
    /// Copies `checkout` to the new folder `copy`, without `.git` and the `ignored` paths. Inside, it is where
    /// the checkout is. Commands start in `dir`.
    pub fn new(
        settings: &settings::Sandbox,
        checkout: &Path,
        ignored: &[PathBuf],
        dir: &Path,
        copy: PathBuf,
    ) -> Result<Self> {
        let mut sandbox = Sandbox::new(settings, dir);
        package_caches(sandbox.home()).iter().for_each(|cache| sandbox.read(cache));
        sandbox.mount(checkout, Mount::Write(copy.clone()));
        for folder in ignored.iter().filter(|path| DEPENDENCIES.iter().any(|name| path.ends_with(name))) {
            let folder: PathBuf = checkout.join(folder).components().collect();
            if folder.canonicalize().is_ok_and(|real| real == folder) {
                sandbox.mount(&folder, Mount::Read(folder.clone()));
            }
        }
        let sealed = Self { sandbox, copy, timeout: settings.timeout };
        let ignored: HashSet<_> = ignored.iter().map(|path| checkout.join(path)).collect();
        let wanted = |path: &Path| !path.ends_with(".git") && !ignored.contains(path) && path != sealed.copy;
        tree::copy(checkout, &sealed.copy, wanted).context(format_args!("copy {}", checkout.display()))?;
        Ok(sealed)
    }

    /// Use the copy for one command only, since that may leave anything in it.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Process> {
        Ok(self.sandbox.command(program)?.deadline(self.timeout).interruptible())
    }
}

impl Drop for Sealed {
    fn drop(&mut self) {
        let _ = tree::remove(&self.copy);
    }
}

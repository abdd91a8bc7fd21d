//! bubblewrap. A sandbox starts with nothing: it gets the system, the toolchains and what it is given.

mod environment;
mod sealed;
mod toolchains;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

pub use sealed::Sealed;
pub use toolchains::package_caches;

use super::process::Process;
use crate::failure::{Failure, Result};
use crate::{settings, text};

const WALLS: &[&str] = &["--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--dev", "/dev", "--proc", "/proc"];
const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/etc/resolv.conf",
    "/nix/store",
    "/sys/devices/system/cpu",
];
/// Logins among the system's folders. Most are readable only when thirdshift runs as root.
const SYSTEM_LOGINS: &[&str] = &[
    "/etc/gitconfig",
    "/usr/local/etc/gitconfig",
    "/etc/environment",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssh",
    "/etc/ssl/private",
];

/// Succeeds if a sandbox can really be made here, and otherwise says how to get one.
pub fn available() -> Result<()> {
    let unavailable = |why: &str| Failure::refused(format!("the sandbox is not available: {why}"));
    if !cfg!(target_os = "linux") {
        return Err(unavailable("it needs bubblewrap, on Linux").hint("run thirdshift in a Linux virtual machine"));
    }
    if which::which("bwrap").is_err() {
        return Err(unavailable("bubblewrap (bwrap) is not on PATH")
            .hint("install it with `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`"));
    }
    let trial = Process::new("bwrap").args(["--ro-bind", "/", "/"]).args(WALLS).arg("true").output()?;
    if !trial.ok() {
        return Err(unavailable(&format!("bubblewrap cannot make one ({})", text::line(&trial.stderr, 300))).hint(
            "allow it user namespaces: Ubuntu 24.04 needs an AppArmor profile for bwrap, which is in docs/security.md",
        ));
    }
    Ok(())
}

/// What a place in the sandbox shows.
#[derive(Clone, Debug, PartialEq)]
pub enum Mount {
    Read(PathBuf),
    Write(PathBuf),
    /// A writable folder that ends with the sandbox.
    Scratch,
    Link(PathBuf),
}

#[derive(Clone, Debug)]
pub struct Sandbox {
    network: bool,
    dir: PathBuf,
    home: PathBuf,
    /// In this order a folder comes before what is mounted inside it.
    mounts: BTreeMap<PathBuf, Mount>,
    /// Names of inherited variables, where `*` stands for any ending.
    passed: Vec<String>,
    variables: BTreeMap<String, OsString>,
}

impl Sandbox {
    /// No network, an empty home and temp folder, and the toolchains to read. Commands start in `dir`.
    pub fn new(settings: &settings::Sandbox, dir: &Path) -> Self {
        let mut sandbox = Self {
            network: false,
            dir: dir.into(),
            home: "/home/sandbox".into(),
            mounts: BTreeMap::from([("/tmp".into(), Mount::Scratch), ("/var/tmp".into(), Mount::Scratch)]),
            passed: Vec::new(),
            variables: BTreeMap::new(),
        };
        if let Some(home) =
            dirs::home_dir().and_then(|home| sandbox.follow(&home)).filter(|home| home.parent().is_some())
        {
            sandbox.home = home;
        }
        for path in SYSTEM.iter().map(PathBuf::from).chain(toolchains::installed(&sandbox.home)) {
            sandbox.read(&path);
        }
        for login in SYSTEM_LOGINS.iter().filter_map(|login| fs::canonicalize(login).ok()) {
            let blank = if login.is_dir() { Mount::Scratch } else { Mount::Read("/dev/null".into()) };
            sandbox.mount(login, blank);
        }
        sandbox.mount(sandbox.home.clone(), Mount::Scratch);
        settings.readable.iter().for_each(|path| sandbox.read(path));
        sandbox.pass(environment::HARMLESS.split_whitespace());
        sandbox.set("HOME", sandbox.home.clone());
        sandbox.set("TMPDIR", "/tmp");
        sandbox.set("GIT_CONFIG_NOSYSTEM", "1");
        sandbox
    }

    /// The same with the network, and with the places and variables that the operator opened.
    pub fn confined(settings: &settings::Sandbox, dir: &Path) -> Self {
        let mut sandbox = Self { network: true, ..Self::new(settings, dir) };
        environment::certificates().for_each(|path| sandbox.read(&path));
        settings.writable.iter().for_each(|path| sandbox.write(path));
        let leading_there =
            environment::naming(&settings.writable.iter().chain(&settings.readable).collect::<Vec<_>>());
        sandbox.pass(environment::NETWORK.split_whitespace());
        sandbox.pass(settings.env.iter().chain(&leading_there).map(String::as_str));
        sandbox
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Shows a file or folder where it is outside, if it exists.
    pub fn read(&mut self, path: &Path) {
        if let Some(real) = self.follow(path) {
            self.mount(real.clone(), Mount::Read(real));
        }
    }

    pub fn write(&mut self, path: &Path) {
        if let Some(real) = self.follow(path) {
            self.mount(real.clone(), Mount::Write(real));
        }
    }

    /// No link may lie on the way to `place`, nor a folder that sandboxed code could have made into one.
    pub fn mount(&mut self, place: impl Into<PathBuf>, mount: Mount) {
        self.mounts.insert(place.into(), mount);
    }

    /// Whether nothing is mounted at or in `place`, and nothing from outside lies around it.
    pub fn is_free(&self, place: &Path) -> bool {
        !self.mounts.keys().any(|mounted| mounted.starts_with(place))
            && matches!(self.around(place), None | Some((_, Mount::Scratch)))
    }

    pub fn pass<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        self.passed.extend(names.into_iter().map(String::from));
    }

    /// The value is on a command line, so it must be no secret.
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    /// The words to put before a program and its arguments.
    pub fn words(&self) -> Vec<OsString> {
        // Variables go before bwrap starts, because its own environment can be read from inside.
        let mut words = vec![OsString::from("env")];
        let mut add = |more: &[&dyn AsRef<OsStr>]| words.extend(more.iter().map(|word| word.as_ref().into()));
        for (name, _) in env::vars_os().filter(|(name, _)| !environment::is_among(name, &self.passed)) {
            add(&[&"-u", &name]);
        }
        add(&[&"bwrap"]);
        WALLS.iter().chain(self.network.then_some(&"--share-net")).for_each(|word| add(&[word]));
        for (place, mount) in self.mounts.iter().filter(|(place, mount)| !self.shows_already(place, mount)) {
            match mount {
                Mount::Read(source) => add(&[&"--ro-bind", source, place]),
                Mount::Write(source) => add(&[&"--bind", source, place]),
                Mount::Scratch => add(&[&"--tmpfs", place]),
                Mount::Link(target) => add(&[&"--symlink", target, place]),
            }
        }
        self.variables.iter().for_each(|(name, value)| add(&[&"--setenv", name, value]));
        add(&[&"--remount-ro", &"/", &"--chdir", &self.dir, &"--"]);
        words
    }

    /// A program to run inside. bwrap returns a moment before the last process there has died; a keeper waits.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Process> {
        let (words, name) = (self.words(), program.as_ref().to_string_lossy());
        Ok(Process::kept(&words[0], &super::unique_id())?.args(&words[1..]).arg(&program).named(name))
    }

    /// The real path, with each link on the way there made again inside.
    fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok()?;
        for step in path.ancestors() {
            if let Ok(target) = fs::read_link(step) {
                let folder = step.parent()?.canonicalize().ok()?;
                self.follow(&folder.join(&target));
                self.mount(folder.join(step.file_name()?), Mount::Link(target));
            }
        }
        Some(real)
    }

    /// The nearest mount that `place` lies in.
    fn around(&self, place: &Path) -> Option<(&PathBuf, &Mount)> {
        place.ancestors().skip(1).find_map(|folder| self.mounts.get_key_value(folder))
    }

    /// A folder from outside brings its own links and files with it.
    fn shows_already(&self, place: &Path, mount: &Mount) -> bool {
        match (self.around(place), mount) {
            (Some((_, Mount::Read(_) | Mount::Write(_))), Mount::Link(_)) => true,
            (Some((folder, Mount::Read(same) | Mount::Write(same))), Mount::Read(source)) => {
                folder == same && source == place
            }
            _ => false,
        }
    }
}

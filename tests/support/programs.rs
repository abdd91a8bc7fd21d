//! Where the executables of a world come from.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::OnceLock;

#[derive(Clone)]
pub struct Programs {
    pub thirdshift: PathBuf,
    pub fakes: PathBuf,
}

impl Programs {
    /// In a test, what cargo built. An example is every program itself, by the name it is given.
    pub fn get() -> &'static Self {
        static PROGRAMS: OnceLock<Programs> = OnceLock::new();
        PROGRAMS.get_or_init(|| {
            let this = env::current_exe().unwrap();
            match option_env!("CARGO_BIN_EXE_thirdshift").map(Path::new) {
                Some(binary) => Self { thirdshift: binary.into(), fakes: fakes_beside(binary) },
                None => Self { thirdshift: this.clone(), fakes: this },
            }
        })
    }
}

/// Lets an example be thirdshift or one of the fakes, if that is the name it was called under.
pub fn play_a_part() -> Option<ExitCode> {
    if crate::fakes::called_as() == "thirdshift" { Some(thirdshift::main()) } else { crate::fakes::play() }
}

/// A plain `cargo test` has built the fakes already, but `cargo test --test e2e` builds no example.
fn fakes_beside(binary: &Path) -> PathBuf {
    let profile = binary.parent().unwrap();
    let fakes = profile.join("examples/fakes");
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let sources = walkdir::WalkDir::new(package.join("tests/fakes")).into_iter().flatten();
    let mut sources = sources.filter(|source| source.file_type().is_file());
    if sources.any(|source| modified(source.path()) > modified(&fakes)) {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(package).args(["build", "--quiet", "--example", "fakes"]);
        cargo.arg("--target-dir").arg(profile.parent().unwrap());
        cargo.args(profile.ends_with("release").then_some("--release"));
        // What cargo tells a test about its package would make build scripts run again.
        for (name, _) in
            env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        {
            cargo.env_remove(name);
        }
        assert!(cargo.status().unwrap().success(), "the fakes do not build");
    }
    fakes
}

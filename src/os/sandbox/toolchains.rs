//! Where the programs on PATH keep their files, leaving out the logins that often lie beside them.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// What a toolchain keeps beside its `bin`.
const BESIDE_BIN: &[&str] = &["lib", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg"];
/// Toolchains whose programs on PATH only choose a version, by the variable that moves them and their usual place.
const MANAGED: &[(&str, &str)] = &[
    ("RUSTUP_HOME", ".rustup"),
    ("NVM_DIR", ".nvm"),
    ("VOLTA_HOME", ".volta"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ("JAVA_HOME", ".sdkman/candidates"),
    ("GOROOT", ".local/go"),
    ("GEM_HOME", ".local/share/gem/ruby"),
    ("HOMEBREW_PREFIX", ".linuxbrew"),
];

/// Paths to show read-only. Some do not exist.
pub fn installed(home: &Path) -> Vec<PathBuf> {
    let on_path = env::var_os("PATH").unwrap_or_default();
    let folders: Vec<_> = env::split_paths(&on_path).filter(|folder| folder.is_absolute()).collect();
    let mut paths: Vec<_> = MANAGED.iter().map(|(variable, usual)| moved(variable, home, usual)).collect();
    for folder in &folders {
        paths.extend(installation(folder, home));
        // The system's own links stay within the system.
        if !["/usr/bin", "/usr/sbin", "/bin", "/sbin"].iter().any(|system| folder == Path::new(system)) {
            for (link, program) in linked_programs(folder) {
                paths.extend(package(&program, home));
                paths.push(link);
            }
        }
    }
    paths.retain(|path| path.canonicalize().is_ok_and(|real| !home.starts_with(&real) && real != Path::new("/tmp")));
    paths.sort();
    paths.dedup();
    paths
}

/// Where package managers keep their downloads.
pub fn package_caches(home: &Path) -> Vec<PathBuf> {
    let (cargo, go) = (moved("CARGO_HOME", home, ".cargo"), moved("GOPATH", home, "go"));
    let others = [".m2/repository", ".gradle/caches", ".gradle/wrapper", ".nuget/packages"].map(|path| home.join(path));
    [cargo.join("registry"), cargo.join("git"), go.join("pkg/mod")].into_iter().chain(others).collect()
}

fn moved(variable: &str, home: &Path, usual: &str) -> PathBuf {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute()).unwrap_or_else(|| home.join(usual))
}

/// A folder of programs and what they need around it.
fn installation(folder: &Path, home: &Path) -> Vec<PathBuf> {
    let mut paths = vec![folder.to_owned()];
    match folder.parent() {
        Some(root) if folder.ends_with("shims") || root.starts_with("/opt") && root != "/opt" => {
            paths.push(root.into())
        }
        // `~/.local/share` holds keyrings.
        Some(root) if root == home || root.ends_with(".local") => paths.push(root.join("lib")),
        Some(root) if folder.ends_with("bin") => paths.extend(BESIDE_BIN.iter().map(|part| root.join(part))),
        _ => {}
    }
    paths
}

/// What a program that a link leads to needs besides its own file.
fn package(program: &Path, home: &Path) -> Vec<PathBuf> {
    let modules = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
    match (modules, program.parent()) {
        (Some(modules), _) => vec![modules.into()],
        (None, Some(folder)) if folder.ends_with("bin") => installation(folder, home),
        _ => Vec::new(),
    }
}

/// Each link in the folder that leads to a program, and that program.
fn linked_programs(folder: &Path) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())).map(|entry| entry.path());
    let is_program =
        |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    links.filter(is_program).filter_map(|link| link.canonicalize().ok().map(|program| (link, program)))
}

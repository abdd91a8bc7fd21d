//! Files and folders that untrusted code has written. A link in them is only ever a link, never a way elsewhere.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

fn walk(root: &Path) -> WalkDir {
    WalkDir::new(root).follow_root_links(false).sort_by_file_name()
}

/// Whether anything is there, even a link that leads nowhere.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Copies the `wanted` files, folders and links to `to`, which does not exist yet. Pipes and sockets are left.
pub fn copy(from: &Path, to: &Path, wanted: impl Fn(&Path) -> bool) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    for entry in walk(from).into_iter().filter_entry(|entry| wanted(entry.path())) {
        let entry = entry?;
        let target: PathBuf = to.iter().chain(entry.path().iter().skip(from.iter().count())).collect();
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir(target)?,
            kind if kind.is_symlink() => symlink(fs::read_link(entry.path())?, target)?,
            kind if kind.is_file() => drop(fs::copy(entry.path(), target)?),
            _ => {}
        }
    }
    Ok(())
}

/// Whether both hold the same names, contents, links and programs, or are both absent.
pub fn same(a: &Path, b: &Path) -> bool {
    let facts = |entry: Result<DirEntry, walkdir::Error>| {
        let entry = entry.ok()?;
        let is_file = entry.file_type().is_file();
        let is_program = is_file && entry.path().metadata().ok()?.permissions().mode() & 0o100 != 0;
        let content = is_file.then(|| fs::read(entry.path()).ok());
        let name = (entry.depth() > 0).then(|| entry.file_name().to_owned());
        Some((entry.depth(), name, is_program, content, fs::read_link(entry.path()).ok()))
    };
    walk(a).into_iter().map(facts).eq(walk(b).into_iter().map(facts))
}

/// Every `wanted` path in a folder, without looking inside those. It unlocks the folders that it enters,
/// so that nothing can hide in one.
pub fn find(root: &Path, wanted: impl Fn(&Path) -> bool) -> io::Result<Vec<PathBuf>> {
    let (mut found, mut folders) = (Vec::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        let mode = folder.metadata()?.permissions().mode();
        if mode & 0o700 != 0o700 {
            fs::set_permissions(&folder, Permissions::from_mode(mode | 0o700))?;
        }
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            if wanted(&entry.path()) {
                found.push(entry.path());
            } else if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            }
        }
    }
    Ok(found)
}

/// Removes whatever is there, if anything.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        // Some build tools make their folders read-only.
        Ok(it) if it.is_dir() => {
            fs::remove_dir_all(path).or_else(|_| find(path, |_| false).and_then(|_| fs::remove_dir_all(path)))
        }
        Ok(_) => fs::remove_file(path),
    }
}

/// Moves whatever is there, also to another file system.
pub fn relocate(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::rename(from, to).or_else(|_| copy(from, to, |_| true).and_then(|()| remove(from)))
}

/// Whether `relative` is reached from `root` through real folders alone.
pub fn is_direct(root: &Path, relative: &Path) -> bool {
    relative.ancestors().skip(1).all(|folder| root.join(folder).symlink_metadata().is_ok_and(|it| it.is_dir()))
}

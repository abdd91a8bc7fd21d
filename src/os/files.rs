//! Files that only their owner can read, and that a crash leaves whole.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::failure::{Context, Failure, Result};

pub fn private_dir(path: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.context(format_args!("create {}", path.display()))
}

/// Replaces the file in one step, making its folder if need be.
pub fn write(path: &Path, content: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    private_dir(folder)?;
    let replace = || -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(content)?;
        draft.as_file().sync_data()?;
        draft.persist(path)?;
        Ok(())
    };
    replace().context(format_args!("write {}", path.display()))
}

/// Opens a file that a session could have swapped for a link to a secret, or for a pipe that never ends.
pub fn open_plain(path: &Path) -> io::Result<File> {
    let not_plain = || io::Error::other("it is not a plain file");
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = match rustix::fs::open(path, flags, Mode::empty()) {
        Err(Errno::LOOP) => return Err(not_plain()),
        opened => File::from(opened?),
    };
    if file.metadata()?.is_file() { Ok(file) } else { Err(not_plain()) }
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_vec(value).map_err(io::Error::from);
    write(path, &json.context(format_args!("write {}", path.display()))?)
}

/// The file's value, or `None` if there is no such file.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => serde_json::from_slice(&read.context(format_args!("read {}", path.display()))?)
            .map_err(|error| Failure::failed(format!("{} is damaged: {error}", path.display())).hint("move it away")),
    }
}

/// Reads a file of any size in constant memory.
pub fn read_in_pieces(path: &Path, mut take: impl FnMut(&[u8])) -> Result<()> {
    let mut read = || -> io::Result<()> {
        let mut reader = io::BufReader::new(fs::File::open(path)?);
        while let piece @ [_, ..] = reader.fill_buf()? {
            let length = piece.len();
            take(piece);
            reader.consume(length);
        }
        Ok(())
    };
    read().context(format_args!("read {}", path.display()))
}

pub fn free_megabytes(folder: &Path) -> Result<u64> {
    let disk =
        rustix::fs::statvfs(folder).map_err(io::Error::from).context(format_args!("measure {}", folder.display()))?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize) / 1_000_000)
}

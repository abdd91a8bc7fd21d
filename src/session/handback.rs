//! The files in which an agent says what it has to say.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use regex::regex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::failure::{Context, Failure, Result};
use crate::os::files;
use crate::text;

const LARGEST: usize = 1024 * 1024;
/// GitHub's limit.
const LONGEST_TITLE: usize = 256;

/// A pull request's title and body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub title: String,
    pub body: String,
}

pub struct Handback {
    dir: PathBuf,
}

impl Handback {
    /// Creates the folder, and keeps what an earlier Run left in it.
    pub fn new(dir: PathBuf) -> Result<Self> {
        files::private_dir(&dir)?;
        Ok(Self { dir })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn clear(&self) -> Result<()> {
        self.entries()?.iter().try_for_each(|path| remove(path))
    }

    /// Writes `pr.md` for the agent to start from.
    pub fn offer(&self, Description { title, body }: &Description) -> Result<()> {
        self.namesakes("pr.md")?.iter().try_for_each(|path| remove(path))?;
        files::write(&self.dir.join("pr.md"), format!("# {title}\n\n{body}\n").as_bytes())
    }

    pub fn description(&self) -> Result<Option<Description>> {
        self.read("pr.md")?.map(|text| Description::parse(&text)).transpose()
    }

    /// Why a person is needed. A file that cannot be read still means that one is.
    pub fn blocked(&self) -> Option<String> {
        match self.read("blocked.md") {
            Ok(reason) => reason.filter(|reason| !reason.is_empty()),
            Err(failure) => Some(format!("The agent asked for a person, but {failure}.")),
        }
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let Some(text) = self.read(name)? else { return Ok(None) };
        let fenced = regex!(r"(?s)(?:^|\n)(?:```|~~~)[^\n]*\n(.*)\n(?:```|~~~)").captures(&text);
        serde_json::from_str(fenced.as_ref().map_or(&text, |fenced| &fenced[1]))
            .map(Some)
            .map_err(|error| Failure::failed(format!("{name} is malformed: {}", text::line(&error.to_string(), 300))))
    }

    /// The file's trimmed text, with Unix line ends.
    fn read(&self, name: &str) -> Result<Option<String>> {
        let written = |path: &PathBuf| path.symlink_metadata().and_then(|file| file.modified()).ok();
        let Some(path) = self.namesakes(name)?.into_iter().max_by_key(written) else { return Ok(None) };
        let mut bytes = Vec::new();
        let read = files::open_plain(&path).and_then(|file| file.take(LARGEST as u64 + 1).read_to_end(&mut bytes));
        if read.map_err(|error| Failure::failed(format!("{name} cannot be read: {error}")))? > LARGEST {
            return Err(Failure::failed(format!("{name} is larger than the limit of 1 MiB")));
        }
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or_else(|| Failure::failed(format!("{name} is not UTF-8 text")))?;
        Ok(Some(text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n").replace('\r', "\n")))
    }

    /// The entries with this name in any letter case.
    fn namesakes(&self, name: &str) -> Result<Vec<PathBuf>> {
        let mut entries = self.entries()?;
        entries.retain(|path| path.file_name().is_some_and(|found| found.eq_ignore_ascii_case(name)));
        Ok(entries)
    }

    fn entries(&self) -> Result<Vec<PathBuf>> {
        // An agent may have tidied the folder away.
        files::private_dir(&self.dir)?;
        let entries = fs::read_dir(&self.dir).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        entries.context(format_args!("read {}", self.dir.display()))
    }
}

impl Description {
    fn parse(text: &str) -> Result<Self> {
        let fenced = regex!(r"(?s)^(?:```|~~~)[^\n]*\n(.*)\n(?:`{3,}|~{3,})$").captures(text);
        let text = fenced.as_ref().map_or(text, |fenced| fenced[1].trim());
        let heading = regex!(r"^(?:#[^\S\n]*(\S.*?)(?: +#+)?|(.+)\n=+)[^\S\n]*(?:\n|$)").captures(text);
        let Some(heading) = heading.filter(|_| !text.starts_with("##")) else {
            let found = if text.is_empty() { "is empty" } else { "has no title" };
            return Err(Failure::failed(format!("pr.md {found}: its first line must be `# ` and the title")));
        };
        let title = heading.get(1).or(heading.get(2)).map_or("", |title| title.as_str());
        let body = text[heading[0].len()..].trim_start_matches('\n').trim_end();
        Ok(Self { title: text::line(title, LONGEST_TITLE), body: body.into() })
    }
}

fn remove(path: &Path) -> Result<()> {
    let remove = || -> io::Result<()> {
        if path.symlink_metadata()?.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
    };
    remove().context(format_args!("remove {}", path.display()))
}

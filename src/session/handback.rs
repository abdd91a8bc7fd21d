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

#[cfg(test)]
mod tests {
    use super::*;

    fn holding(name: &str, content: &[u8]) -> (tempfile::TempDir, Handback) {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join(name), content).unwrap();
        let handback = Handback::new(dir.path().into()).unwrap();
        (dir, handback)
    }

    #[test]
    fn titles_and_bodies_are_told_apart() {
        for (text, title, body) in [
            ("# Count them\n\n    indented\n", "Count them", "    indented"),
            ("# Count them #", "Count them", ""),
            ("# #7: count them\nBody", "#7: count them", "Body"),
            ("Count them\n=====\n\nBody", "Count them", "Body"),
            ("````md\n# Count them\n\n```\ncode\n```\n````", "Count them", "```\ncode\n```"),
            ("# Count them\n\n```\ncode\n```", "Count them", "```\ncode\n```"),
        ] {
            assert_eq!(Description::parse(text), Ok(Description { title: title.into(), body: body.into() }));
        }
        for text in ["", "#", "#\nBody", "## Summary\nBody", "Count them\n\nBody"] {
            assert!(Description::parse(text).is_err(), "{text:?}");
        }
    }

    #[test]
    fn json_is_read_whatever_its_wrapping() {
        for text in
            ["\u{feff}\r\n[\"```\"]\r\n", "```json\n[\"```\"]\n```", "Here it is:\n\n```\n[\"```\"]\n```\nDone."]
        {
            let (_dir, handback) = holding("Plan.JSON", text.as_bytes());
            assert_eq!(handback.json("plan.json"), Ok(Some(["```".to_owned()])), "{text:?}");
        }
    }

    #[test]
    fn malformed_json_is_named_with_its_place() {
        for (content, problem) in [
            (&b"[\n1,\n]"[..], "plan.json is malformed: trailing comma at line 3 column 1"),
            (b"[\"caf\xe9\"]", "plan.json is not UTF-8 text"),
        ] {
            let (_dir, handback) = holding("plan.json", content);
            assert_eq!(handback.json::<Vec<u8>>("plan.json").unwrap_err().cause, problem);
        }
    }
}

//! `~/.thirdshift/config.toml`, checked as a whole and then resolved for one repository.

pub mod explain;
pub mod keys;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use clap::ValueEnum;
use keys::{ANY_HARNESS, KEYS, Key};
use toml_edit::{Document, Item, TableLike, Value};

use super::values::{self, Checked};
use crate::failure::{Failure, Result};
use crate::names::Repo;
use crate::os;
use crate::settings::{HarnessName, Settings};

pub struct Config {
    home: PathBuf,
    /// Those for every repository first, so that one repository's win.
    entries: Vec<Entry>,
}

struct Entry {
    repo: Option<Repo>,
    /// Set for a key under `[harness.<name>]`.
    harness: Option<HarnessName>,
    key: &'static Key,
    value: Value,
}

/// `~/.thirdshift`.
pub fn home() -> Result<PathBuf> {
    let home = dirs::home_dir().filter(|home| home.is_absolute());
    let unknown = || Failure::refused("the home directory is unknown").hint("set HOME to an absolute path");
    Ok(home.ok_or_else(unknown)?.join(".thirdshift"))
}

pub fn path() -> Result<PathBuf> {
    Ok(home()?.join("config.toml"))
}

/// The file's text, which is empty if there is no file.
pub fn read(path: &Path) -> Result<String> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}').into()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(Failure::refused(format!("could not read {}: {error}", path.display()))
            .hint("it must be a readable file, saved as UTF-8")),
    }
}

impl Config {
    pub fn load() -> Result<Self> {
        let path = path()?;
        Self::parse(&read(&path)?, &path)
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let mut reader = Reader { text, path, entries: Vec::new() };
        let document = Document::parse(text).map_err(|error| {
            let hint = "the file is TOML: text goes in straight quotes, and each key and table appears once";
            reader.error(error.span(), error.message()).hint(hint)
        })?;
        reader.table(document.as_table(), None, "")?;
        reader.entries.sort_by_key(|entry| entry.repo.is_some());
        Ok(Self { home: home()?, entries: reader.entries })
    }

    /// The settings for a repository, or for none, with `harness` chosen over `harness.default`.
    pub fn settings(&self, repo: Option<&Repo>, harness: Option<HarnessName>) -> Result<Settings> {
        os::files::private_dir(&self.home)?;
        self.resolve(repo, harness)
    }

    /// The same, without making `~/.thirdshift`.
    pub fn resolve(&self, repo: Option<&Repo>, harness: Option<HarnessName>) -> Result<Settings> {
        let mut settings = Settings { home: self.home.clone(), ..Settings::default() };
        settings.logs.dir = self.home.join("logs");
        let apply = |settings: &mut Settings, harness| {
            let here = |entry: &&Entry| entry.repo.is_none() || entry.repo.as_ref() == repo;
            let mut entries = self.entries.iter().filter(here).filter(|entry| entry.harness == harness);
            entries.try_for_each(|entry| (entry.key.set)(settings, &entry.value)).map_err(Failure::refused)
        };
        apply(&mut settings, None)?;
        let chosen = harness.unwrap_or(settings.harness.name);
        settings.harness.name = chosen;
        apply(&mut settings, Some(chosen))?;
        settings.pace.grace = milliseconds("THIRDSHIFT_CI_GRACE_MS")?.unwrap_or(settings.pace.grace);
        settings.pace.poll = milliseconds("THIRDSHIFT_POLL_MS")?;
        if let Some(outage) = milliseconds("THIRDSHIFT_OUTAGE_MS")? {
            (settings.limits.outage, settings.pace.glance) = (outage, outage);
        }
        Ok(settings)
    }

    /// Every `logs.dir` in use.
    pub fn log_dirs(&self) -> Result<Vec<PathBuf>> {
        let own = self.entries.iter().filter(|entry| entry.key.path == "logs.dir").map(|entry| entry.repo.as_ref());
        let dirs = own.chain([None]).map(|repo| Ok(self.resolve(repo, None)?.logs.dir));
        let mut dirs = dirs.collect::<Result<Vec<_>>>()?;
        dirs.sort();
        dirs.dedup();
        Ok(dirs)
    }
}

/// Whether the key at this full path would accept the value.
pub fn check(path: &str, value: &Value) -> Checked<()> {
    let (.., key) = all_keys().find(|(known, ..)| known == path).ok_or("there is no such key")?;
    (key.set)(&mut Settings::default(), value)
}

fn milliseconds(name: &str) -> Result<Option<Duration>> {
    let Some(text) = env::var(name).ok().filter(|text| !text.is_empty()) else { return Ok(None) };
    let wrong = |_| Failure::refused(format!("{name} is not a number of milliseconds")).hint("unset it");
    Ok(Some(Duration::from_millis(text.trim().parse::<u32>().map_err(wrong)?.into())))
}

/// Every key's full path, with each Harness's name filled in.
fn all_keys() -> impl Iterator<Item = (String, Option<HarnessName>, &'static Key)> {
    let harnesses = HarnessName::value_variants();
    let paths = KEYS.iter().flat_map(move |key| {
        let names = if key.path.contains(ANY_HARNESS) { harnesses } else { &harnesses[..1] };
        names.iter().map(move |name| (key.path.replace(ANY_HARNESS, name.as_str()), key))
    });
    paths.map(|(path, key)| {
        let harness = harnesses.iter().find(|name| path.starts_with(&format!("harness.{}.", name.as_str())));
        (path, harness.copied(), key)
    })
}

struct Reader<'a> {
    text: &'a str,
    path: &'a Path,
    entries: Vec<Entry>,
}

impl Reader<'_> {
    fn table(&mut self, table: &dyn TableLike, repo: Option<&Repo>, prefix: &str) -> Result<()> {
        for (name, item) in table.iter() {
            let (path, at) = (format!("{prefix}{name}"), table.key(name).and_then(toml_edit::Key::span));
            let inside = format!("{path}.");
            if let Some((_, harness, key)) = all_keys().find(|(known, ..)| *known == path) {
                let wrong = |why: String| self.error(at.clone(), &format!("bad value for `{path}`: {why}"));
                let value = item.as_value().ok_or_else(|| wrong("expected a value, not a table".into()))?;
                (key.set)(&mut Settings::default(), value).map_err(wrong)?;
                self.entries.push(Entry { repo: repo.cloned(), harness, key, value: value.clone() });
            } else if path == "repo" && repo.is_none() {
                self.repositories(item, at)?;
            } else if let Some((first, ..)) = all_keys().find(|(known, ..)| known.starts_with(&inside)) {
                let hint = format!("write `[{path}]` and its keys below it, such as `{}`", &first[inside.len()..]);
                let wrong = || self.error(at, &format!("`{path}` must be a table")).hint(hint);
                self.table(item.as_table_like().ok_or_else(wrong)?, repo, &inside)?;
            } else {
                let what = if item.is_value() { "key" } else { "table" };
                return Err(self.error(at, &format!("unknown {what} `{path}`")).hint(suggestion(&path, name, item)));
            }
        }
        Ok(())
    }

    fn repositories(&mut self, item: &Item, at: Option<Range<usize>>) -> Result<()> {
        const FORM: &str = "write one repository's tables as `[repo.\"owner/name\".merge]`";
        let table = item.as_table_like().ok_or_else(|| self.error(at, "`repo` must be a table").hint(FORM))?;
        for (name, item) in table.iter() {
            let wrong = |why: &str| self.error(table.key(name).and_then(toml_edit::Key::span), why).hint(FORM);
            let repo: Repo = name.parse().map_err(|why: String| wrong(&why))?;
            let tables = item.as_table_like().ok_or_else(|| wrong(&format!("`{name}` must be a table")))?;
            self.table(tables, Some(&repo), "")?;
        }
        Ok(())
    }

    fn error(&self, at: Option<Range<usize>>, problem: &str) -> Failure {
        let before = self.text.as_bytes().iter().take(at.map_or(0, |span| span.start));
        let line = 1 + before.filter(|byte| **byte == b'\n').count();
        Failure::refused(format!("{}, line {line}: {problem}", self.path.display()))
    }
}

/// Names the nearest valid table or key. A key that is right but in the wrong table comes first.
fn suggestion(path: &str, name: &str, item: &Item) -> String {
    let keys: Vec<_> = all_keys().map(|(path, ..)| path).collect();
    let parts = keys.iter().filter_map(|key| key.rsplit_once('.'));
    if !item.is_value() {
        let nearest = values::nearest(path, parts.map(|(table, _)| table).chain(["repo"]));
        return format!("the nearest valid table is `[{}]`", nearest.unwrap_or_default().0);
    }
    let namesakes = keys.iter().filter(|key| key.ends_with(&format!(".{name}")));
    let tables_to_try = if path == name { 1 } else { keys.len() };
    let nearest = values::nearest(path, namesakes.take(tables_to_try).map(String::as_str))
        .or_else(|| values::nearest(path, keys.iter().map(String::as_str)));
    format!("the nearest valid key is `{}`", nearest.unwrap_or_default().0)
}

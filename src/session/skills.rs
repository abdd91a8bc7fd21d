//! The Factory skills, embedded in the binary and unpacked outside the Worktree for each session.

use std::path::Path;

use include_dir::{Dir, include_dir};
use serde_json::json;
use tempfile::TempDir;

use crate::failure::{Context, Result};
use crate::os::files;

static SKILLS: Dir = include_dir!("$CARGO_MANIFEST_DIR/skills");
const PLUGIN: &str = "thirdshift";

pub struct Skill {
    pub name: &'static str,
    pub description: &'static str,
    /// The instructions, without the front matter.
    pub body: &'static str,
    /// The other files in its folder, by name.
    pub extras: Vec<(&'static str, &'static str)>,
}

pub fn all() -> impl Iterator<Item = Skill> {
    SKILLS.dirs().filter_map(|folder| named(folder.path().to_str()?))
}

pub fn named(name: &'static str) -> Option<Skill> {
    let files = SKILLS.get_dir(name)?.files();
    let mut extras: Vec<_> =
        files.filter_map(|file| Some((file.path().file_name()?.to_str()?, file.contents_utf8()?))).collect();
    let (_, text) = extras.remove(extras.iter().position(|(file, _)| *file == "SKILL.md")?);
    let (front, body) = text.strip_prefix("---\n")?.split_once("\n---\n")?;
    let description = front.lines().find_map(|line| line.strip_prefix("description: "))?;
    Some(Skill { name, description, body: body.trim(), extras })
}

/// Whether a Harness's slash commands show that it loaded the plugin.
pub fn are_among(commands: &[String]) -> bool {
    commands.contains(&format!("{PLUGIN}:implement"))
}

/// A fresh folder in `scratch` that is a claude plugin, and plain files to any other Harness.
pub fn unpack(scratch: &Path) -> Result<TempDir> {
    let doing = "unpack the Factory skills";
    let plugin = TempDir::with_prefix_in("plugin-", scratch).context(doing)?;
    let manifest = json!({ "name": PLUGIN, "version": env!("CARGO_PKG_VERSION"), "description": "Factory skills" });
    files::write_json(&plugin.path().join(".claude-plugin/plugin.json"), &manifest)?;
    let folder = plugin.path().join("skills");
    files::private_dir(&folder)?;
    SKILLS.extract(folder).context(doing)?;
    Ok(plugin)
}

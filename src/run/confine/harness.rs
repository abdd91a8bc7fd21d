//! What a confined Harness gets of its own: its login, its settings to read, and a state folder for this Run.
//!
//! The operator's real state folder stays out of sight. It holds other projects' transcripts, and
//! memories, plugins and servers that every later session would load.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Map, Value};

use crate::failure::{Context, Result};
use crate::os::sandbox::{Mount, Sandbox};
use crate::os::{files, tree};
use crate::settings::HarnessName;

#[derive(Default)]
struct Needs {
    /// Names of variables, where `*` stands for any ending.
    variables: &'static str,
    /// Its state folder, and the variable that moves it.
    folder: &'static str,
    moved_by: Option<&'static str>,
    /// Files in that folder which it rewrites when it renews its login.
    renews: &'static [&'static str],
    reads: &'static [&'static str],
    /// More to read, from the home directory.
    elsewhere: &'static [&'static str],
}

fn needs(harness: HarnessName) -> Needs {
    let nothing = Needs::default();
    match harness {
        HarnessName::Claude => Needs {
            variables: "ANTHROPIC_* CLAUDE_CODE_* DISABLE_* BASH_DEFAULT_TIMEOUT_MS BASH_MAX_TIMEOUT_MS",
            folder: ".claude",
            moved_by: Some("CLAUDE_CONFIG_DIR"),
            renews: &[".credentials.json"],
            reads: &["settings.json", "CLAUDE.md"],
            ..nothing
        },
        HarnessName::Codex => Needs {
            variables: "OPENAI_* CODEX_*",
            folder: ".codex",
            moved_by: Some("CODEX_HOME"),
            renews: &["auth.json"],
            reads: &["config.toml", "AGENTS.md"],
            ..nothing
        },
        // Its login file can name a server to load settings from, so it may not be rewritten.
        HarnessName::Opencode => Needs {
            variables: "OPENCODE_* ANTHROPIC_* OPENAI_* OPENROUTER_* GEMINI_* GOOGLE_GENERATIVE_AI_API_KEY XAI_*",
            folder: ".local/share/opencode",
            reads: &["auth.json"],
            elsewhere: &[".config/opencode"],
            ..nothing
        },
        HarnessName::Agy => Needs {
            variables: "AGY_* GEMINI_* GOOGLE_API_KEY",
            folder: ".gemini",
            renews: &["oauth_creds.json"],
            ..nothing
        },
        HarnessName::Grok => Needs {
            variables: "GROK_* XAI_*",
            folder: ".grok",
            moved_by: Some("GROK_HOME"),
            renews: &["auth.json"],
            reads: &["config.toml"],
            ..nothing
        },
        HarnessName::Muse => Needs {
            variables: "MUSE_* META_API_KEY",
            folder: ".local/share/muse",
            elsewhere: &[".config/muse"],
            ..nothing
        },
    }
}

/// `state` takes the place of the Harness's own folder, so that a session can be resumed.
pub(super) fn admit(harness: HarnessName, sandbox: &mut Sandbox, state: &Path) -> Result<()> {
    let (needs, home) = (needs(harness), sandbox.home().to_owned());
    let moved = needs.moved_by.and_then(env::var_os).map(PathBuf::from);
    let (real, inside) = (moved.clone().unwrap_or(home.join(needs.folder)), home.join(needs.folder));
    sandbox.pass(needs.variables.split_whitespace());
    needs.elsewhere.iter().for_each(|path| sandbox.read(&home.join(path)));
    installation(harness, &home, &real).into_iter().for_each(|folder| sandbox.read(&folder));
    files::private_dir(state)?;
    // A Harness that is installed in its own folder gets the state folder somewhere else, or none.
    let inside = match needs.moved_by {
        _ if sandbox.is_free(&inside) => inside,
        Some(_) => "/run/thirdshift/harness".into(),
        None => return Ok(()),
    };
    sandbox.mount(&inside, Mount::Write(state.into()));
    needs.moved_by.into_iter().for_each(|variable| sandbox.set(variable, &inside));
    for name in needs.renews.iter().chain(needs.reads).filter(|name| real.join(name).exists()) {
        tree::remove(&state.join(name)).context(format_args!("clear {}", state.display()))?;
        let mount = if needs.renews.contains(name) { Mount::Write } else { Mount::Read };
        sandbox.mount(inside.join(name), mount(real.join(name)));
    }
    if harness == HarnessName::Claude {
        copy_account(&moved.unwrap_or(home).join(".claude.json"), &state.join(".claude.json"))?;
    }
    Ok(())
}

/// The folder of the Harness's program, which may need what lies beside it, unless that holds the operator's files.
fn installation(harness: HarnessName, home: &Path, state: &Path) -> Option<PathBuf> {
    let folder = which::which(harness.as_str()).ok()?.canonicalize().ok()?.parent()?.to_owned();
    let personal = folder.starts_with(home) && !folder.parent()?.starts_with(state);
    (!personal && !home.starts_with(&folder) && folder.components().count() > 2).then_some(folder)
}

/// claude keeps its account in one file with MCP servers and their tokens.
fn copy_account(from: &Path, to: &Path) -> Result<()> {
    let read = fs::read(from).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let mut account: Map<String, Value> = read.unwrap_or_default();
    account.retain(|key, _| ["oauthAccount", "primaryApiKey", "userID", "hasCompletedOnboarding"].contains(&&**key));
    tree::remove(to).context(format_args!("replace {}", to.display()))?;
    files::write_json(to, &account)
}

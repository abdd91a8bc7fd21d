//! Where the Harnesses keep their keys.

use std::env;
use std::fs::{self, File};
use std::io::BufReader;
use std::path::PathBuf;

use regex::regex;
use serde::Deserialize;
use serde_json::Value;

use crate::secrets::Secrets;
use crate::text;

const VARIABLES: &[&str] = &[
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "CODEX_API_KEY",
    "OPENAI_API_KEY",
    "AZURE_OPENAI_API_KEY",
    "OPENCODE_API_KEY",
    "OPENROUTER_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "XAI_API_KEY",
    "GROK_API_KEY",
    "META_API_KEY",
];

/// Makes a session's text fit to show.
pub struct Censor(Secrets);

impl Censor {
    pub fn new() -> Self {
        let tokens = ["GH_TOKEN", "GITHUB_TOKEN"].into_iter().filter_map(|name| env::var(name).ok());
        Self(Secrets::new(live().into_iter().chain(tokens)))
    }

    pub fn clean(&self, text: &str) -> String {
        // gh may keep its token where only gh can read it, so that one is known by its shape.
        let text = self.0.redact(&text::plain(text));
        regex!(r"(?-u)(gh[pousr]|github_pat)_\w{16,}").replace_all(&text, "[secret]").into()
    }
}

/// The keys as they are now. A subscription's token changes during a long Run.
pub fn live() -> Vec<String> {
    let variables = VARIABLES.iter().map(|&name| name.into()).chain(codex_provider_variables());
    let mut keys: Vec<_> = variables.filter_map(|name| env::var(name).ok()).collect();
    keys.extend(claude_console_key());
    for file in [
        folder("CLAUDE_CONFIG_DIR", ".claude").join(".credentials.json"),
        codex_home().join("auth.json"),
        folder("XDG_DATA_HOME", ".local/share").join("opencode/auth.json"),
        folder("XDG_CONFIG_HOME", ".config").join("opencode/opencode.json"),
        folder("HOME", "").join(".gemini/oauth_creds.json"),
        folder("GROK_HOME", ".grok").join("auth.json"),
        folder("XDG_CONFIG_HOME", ".config").join("muse/auth.json"),
    ] {
        if let Some(json) = fs::read(file).ok().and_then(|json| serde_json::from_slice(&json).ok()) {
            collect("", &json, &mut keys);
        }
    }
    keys
}

pub fn codex_home() -> PathBuf {
    folder("CODEX_HOME", ".codex")
}

fn folder(variable: &str, in_home: &str) -> PathBuf {
    env::var_os(variable).map_or_else(|| dirs::home_dir().unwrap_or_default().join(in_home), PathBuf::from)
}

/// It is kept among claude's history and caches, which can run to many megabytes.
fn claude_console_key() -> Option<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct State {
        primary_api_key: Option<String>,
    }
    let file = File::open(folder("CLAUDE_CONFIG_DIR", "").join(".claude.json")).ok()?;
    serde_json::from_reader::<_, State>(BufReader::new(file)).ok()?.primary_api_key
}

/// A custom provider names the variable that holds its key.
fn codex_provider_variables() -> Vec<String> {
    let config = fs::read_to_string(codex_home().join("config.toml")).unwrap_or_default();
    regex!(r#"(?-u)\benv_key\s*=\s*["'](\w+)"#).captures_iter(&config).map(|found| found[1].into()).collect()
}

fn collect(name: &str, value: &Value, keys: &mut Vec<String>) {
    let names_a_key = || regex!(r"(?i)(token|secret|api_?key|^key|^access|^refresh)$").is_match(name);
    match value {
        Value::Object(fields) => fields.iter().for_each(|(name, value)| collect(name, value, keys)),
        Value::Array(values) => values.iter().for_each(|value| collect(name, value, keys)),
        // `${NAME}` and `{env:NAME}` only point to a key.
        Value::String(key) if names_a_key() && !key.starts_with(['$', '{']) => keys.push(key.clone()),
        _ => {}
    }
}

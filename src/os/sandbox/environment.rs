//! The variables that get into a sandbox.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// Locale, terminal and toolchains, and what thirdshift itself tells its children.
pub const HARMLESS: &str = "PATH USER LOGNAME SHELL TERM TZ LANG LANGUAGE LC_* NO_COLOR \
    CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN PYENV_ROOT PYENV_VERSION VIRTUAL_ENV CONDA_PREFIX RBENV_ROOT \
    RBENV_VERSION GEM_HOME NVM_DIR VOLTA_HOME ASDF_DATA_DIR GOROOT GOPATH JAVA_HOME DOTNET_ROOT \
    GIT_TERMINAL_PROMPT GIT_EDITOR GIT_PAGER THIRDSHIFT_TAG THIRDSHIFT_SLOT THIRDSHIFT_HANDBACK";

/// How this machine reaches the network.
pub const NETWORK: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT";

/// The certificate files that the variables in [`NETWORK`] name.
pub fn certificates() -> impl Iterator<Item = PathBuf> {
    let names = NETWORK.split_whitespace().filter(|name| !name.to_lowercase().ends_with("proxy"));
    names.filter_map(env::var_os).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// The variables that name a folder at, in or above one of these, such as a cache that is opened for its tool.
pub fn naming(places: &[&PathBuf]) -> Vec<String> {
    let leads_there = |folder: &Path| places.iter().any(|place| place.starts_with(folder) || folder.starts_with(place));
    let is_for_logins =
        |name: &str| ["GH_", "GIT_", "SSH_", "XDG_RUNTIME_"].iter().any(|start| name.starts_with(start));
    let folders = env::vars_os().filter(|(_, value)| Path::new(value).is_dir() && leads_there(value.as_ref()));
    folders.filter_map(|(name, _)| name.into_string().ok()).filter(|name| !is_for_logins(name)).collect()
}

pub fn is_among(name: &OsStr, patterns: &[String]) -> bool {
    patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(start) => name.as_encoded_bytes().starts_with(start.as_bytes()),
        None => name == pattern.as_str(),
    })
}

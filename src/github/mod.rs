//! Typed calls over `gh api`. Nothing here decides anything.

/// A query from `queries/`, followed by the fragments that it uses.
macro_rules! query {
    ($($file:literal),+) => { concat!($(include_str!(concat!("queries/", $file, ".graphql"))),+) };
}

mod api;
pub mod board;
pub mod checks;
pub mod discussion;
pub mod findings;
pub mod issues;
pub mod labels;
pub mod pulls;
pub mod repository;
mod shapes;

use std::collections::HashMap;
use std::env;
use std::sync::{Arc, Mutex, OnceLock};

pub use api::Refusal;
pub use shapes::{Actor, Remark, State};

use crate::names::Repo;
use crate::os::process::Process;
use crate::patience::Patience;
use crate::secrets::Secrets;

/// The most characters that GitHub takes in a body or a comment.
pub const BODY_LIMIT: usize = 65_536;
/// How every hidden comment of thirdshift's own starts.
pub const MARKER: &str = "<!-- thirdshift:";

pub struct GitHub {
    pub repo: Repo,
    patience: Arc<Patience>,
    other_secrets: Vec<String>,
    secrets: OnceLock<Secrets>,
    /// The account that gh acts as, once a reply has named it.
    viewer: OnceLock<String>,
    writers: Mutex<HashMap<String, bool>>,
    label_ids: Mutex<HashMap<&'static str, Option<String>>>,
}

impl GitHub {
    /// Nothing that holds gh's token or one of `other_secrets` is ever sent.
    pub fn new(repo: Repo, patience: Arc<Patience>, other_secrets: Vec<String>) -> Self {
        let (secrets, viewer, writers, label_ids) = Default::default();
        Self { repo, patience, other_secrets, secrets, viewer, writers, label_ids }
    }

    pub fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| {
            const VARIABLES: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
            // A token in the environment hides the stored one from gh, but not from an agent.
            let stored = Process::new("gh").args(["auth", "token", "--hostname", "github.com"]);
            let stored = VARIABLES.iter().fold(stored, Process::without_env).text();
            let given = VARIABLES.iter().chain(&["THIRDSHIFT_SMTP_PASSWORD"]).filter_map(|name| env::var(name).ok());
            Secrets::new(given.chain(stored).chain(self.other_secrets.clone()))
        })
    }
}

/// Text from an agent, made unable to pass for one of thirdshift's hidden comments.
pub fn unmarked(text: &str) -> String {
    text.replace(MARKER, "<!-- quoted thirdshift:")
}

//! The live secrets, and the private words, that must never be pushed or posted.

use std::sync::RwLock;

use memchr::memmem;

use crate::failure::{Failure, Result};

/// Anything shorter is a placeholder, and would be found by chance.
const SHORTEST: usize = 16;

#[derive(Default)]
pub struct Secrets {
    known: RwLock<Vec<String>>,
    any_case: bool,
}

impl Secrets {
    pub fn new(candidates: impl IntoIterator<Item = String>) -> Self {
        let secrets = Self::default();
        secrets.learn(candidates);
        secrets
    }

    /// Words to be found in any letter case, however short.
    pub fn phrases(phrases: &[String]) -> Self {
        Self { known: RwLock::new(phrases.iter().map(|phrase| phrase.to_ascii_lowercase()).collect()), any_case: true }
    }

    pub fn learn(&self, candidates: impl IntoIterator<Item = String>) {
        let mut known = self.known.write().unwrap();
        known.extend(candidates.into_iter().map(|it| it.trim().to_owned()).filter(|it| it.len() >= SHORTEST));
        known.sort();
        known.dedup();
    }

    pub fn found_in(&self, bytes: &[u8]) -> bool {
        let lowered = self.any_case.then(|| bytes.to_ascii_lowercase());
        let bytes = lowered.as_deref().unwrap_or(bytes);
        self.known.read().unwrap().iter().any(|secret| memmem::find(bytes, secret.as_bytes()).is_some())
    }

    /// How much of one piece of a stream must be searched again with the next.
    pub fn longest(&self) -> usize {
        self.known.read().unwrap().iter().map(String::len).max().unwrap_or(0)
    }

    /// Fails if `text`, which comes from `place`, holds a secret.
    pub fn check(&self, text: &str, place: &str) -> Result<()> {
        if self.found_in(text.as_bytes()) {
            return Err(Failure::failed(format!("{place} contains a live secret, so it was not posted")));
        }
        Ok(())
    }

    pub fn redact(&self, text: &str) -> String {
        self.known.read().unwrap().iter().fold(text.into(), |text, secret| text.replace(secret, "[secret]"))
    }
}

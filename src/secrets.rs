//! The live secrets that must never be pushed or posted.

use memchr::memmem;

use crate::failure::{Failure, Result};

/// Anything shorter is a placeholder, and would be found by chance.
const SHORTEST: usize = 16;

pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn new(candidates: impl IntoIterator<Item = String>) -> Self {
        let trimmed = candidates.into_iter().map(|secret| secret.trim().to_owned());
        Self(trimmed.filter(|secret| secret.len() >= SHORTEST).collect())
    }

    pub fn found_in(&self, bytes: &[u8]) -> bool {
        self.0.iter().any(|secret| memmem::find(bytes, secret.as_bytes()).is_some())
    }

    /// How much of one piece of a stream must be searched again with the next.
    pub fn longest(&self) -> usize {
        self.0.iter().map(String::len).max().unwrap_or(0)
    }

    /// Fails if `text`, which comes from `place`, holds a secret.
    pub fn check(&self, text: &str, place: &str) -> Result<()> {
        if self.found_in(text.as_bytes()) {
            return Err(Failure::failed(format!("{place} contains a live secret, so it was not posted")));
        }
        Ok(())
    }

    pub fn redact(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, secret| text.replace(secret, "[secret]"))
    }
}

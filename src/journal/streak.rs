//! What a scheduled Pass remembers of the last one, so that saying the same thing again troubles nobody.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Pass;
use crate::failure::Kind;
use crate::os::files;
use crate::outcome::Ending;

/// What is new in a command's ending.
#[derive(Debug, PartialEq)]
pub struct News {
    /// Its Journal is worth keeping.
    pub keep: bool,
    pub notify: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Streak {
    skipped: Option<String>,
    holding_back: bool,
    /// The cause, without its digits or what it quotes, which differ from try to try.
    failing: Option<String>,
}

impl Streak {
    fn after(&self, ending: &Ending, began_work: bool) -> (Self, News) {
        let is_new = |streak: Self, notify| (streak, News { keep: true, notify });
        match ending {
            Ending::Skipped { reason, holds_back } => {
                let streak = Self { skipped: Some(reason.clone()), holding_back: *holds_back, failing: None };
                let news = News { keep: streak.skipped != self.skipped, notify: *holds_back && !self.holding_back };
                (streak, news)
            }
            Ending::Failed(failure) if !began_work && matches!(failure.kind, Kind::Stopped | Kind::Taken) => {
                is_new(Self { skipped: None, ..self.clone() }, false)
            }
            Ending::Failed(failure) if !began_work || failure.kind == Kind::Circumstance => {
                let own_words = failure.cause.split([':', '(']).next().unwrap_or_default();
                let failing = Some(own_words.replace(|c: char| c.is_ascii_digit(), ""));
                let notify = failing != self.failing;
                is_new(Self { skipped: None, holding_back: self.holding_back, failing }, notify)
            }
            _ => is_new(Self::default(), true),
        }
    }
}

/// Weighs an ending against the same Pass's last one in this repository's folder, and remembers it.
pub fn weigh(repository: &Path, pass: Option<Pass>, ending: &Ending, began_work: bool) -> News {
    let Some(pass) = pass else {
        return News { keep: true, notify: began_work || matches!(ending, Ending::Ready | Ending::Merged) };
    };
    let path = repository.join(format!("last-{}.json", pass.as_str()));
    let last: Streak = files::read_json(&path).ok().flatten().unwrap_or_default();
    let (streak, news) = last.after(ending, began_work);
    if streak != last {
        // Without it the next Pass only says the same thing once more.
        let _ = files::write_json(&path, &streak);
    }
    news
}

//! The one place that turns how a command ended into its last lines, its stdout and its exit code.

use std::process::ExitCode;

use crate::failure::Failure;
use crate::journal::print::{self, BAD, DIM, GOOD, NOTE, WARY, paint};
use crate::journal::{Journal, State, Summary};
use crate::outcome::Outcome;
use crate::text;

/// stdout comes first, so that on a terminal the last words are the sentence and not a bare URL.
pub fn show(summary: &Summary, json: bool, journal: Option<&Journal>) -> ExitCode {
    if json {
        print::out(serde_json::json!(summary));
    } else if let Some(url) = &summary.url {
        print::out(clean(url));
    }
    let lines = last_lines(summary);
    match journal {
        Some(journal) => journal.tell(&lines),
        None => print::err(lines),
    }
    ExitCode::from(u8::from(!summary.result.is_success()))
}

/// For a command that failed with no Journal open.
pub fn fail(failure: Failure, json: bool) -> ExitCode {
    show(&Summary::of(&Outcome::from(failure), None), json, None)
}

pub fn last_lines(summary: &Summary) -> String {
    let url = clean(summary.url.as_deref().unwrap_or_default());
    let reason = clean(summary.reason.as_deref().unwrap_or_default());
    let last = match summary.result {
        State::Ready => paint(GOOD, format!("PR {url} is ready for review")),
        State::Merged => paint(GOOD, format!("PR {url} is merged")),
        State::Filed => paint(GOOD, format!("Issue {url} awaits triage")),
        State::Done => paint(GOOD, reason),
        State::Skipped => format!("{} {reason}", paint(NOTE, "skipped:")),
        State::Planned => {
            let steps = summary.plan.iter().map(|step| format!("\n  {}", clean(step)));
            paint(NOTE, "Dry run; nothing was changed. The plan:") + &steps.collect::<String>()
        }
        State::Held => paint(WARY, reason),
        State::Stopped => format!("{} {reason}", paint(WARY, "stopped:")),
        _ => format!("{} {reason}", paint(BAD, "error:")),
    };
    let took = (summary.spend.sessions > 0).then(|| paint(DIM, format!("Took {}", summary.effort())));
    let details = summary
        .details()
        .into_iter()
        .map(|(label, text)| format!("{} {}", paint(NOTE, format!("{label:>5}:")), clean(&text)));
    took.into_iter().chain([last]).chain(details).collect::<Vec<_>>().join("\n")
}

/// Outside text, with any further lines indented so that none can pass for a line of thirdshift's own.
fn clean(outside: &str) -> String {
    text::clip(text::plain(outside).trim(), 8000).replace('\n', "\n       ")
}

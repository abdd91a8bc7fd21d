//! A pull request's body: thirdshift's sections between markers, and people's text around them.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};
use regex::{Regex, regex};

use crate::github::pulls::Pull;
use crate::github::{BODY_LIMIT, MARKER, unmarked};
use crate::names::Number;
use crate::session::Description;
use crate::text;

const DESCRIPTION: &str = "description";
pub const CHECKLIST: &str = "tickets";
pub const RECEIPT: &str = "receipt";
const LONGEST_FENCE: usize = 16;

fn markers(name: &str) -> (String, String) {
    (format!("{MARKER}{name} -->"), format!("{MARKER}end of {name} -->"))
}

/// Where a section is, with its markers and without.
fn find(body: &str, name: &str) -> Option<(Range<usize>, Range<usize>)> {
    let (open, close) = markers(name);
    let end = body.rfind(&close)?;
    let start = body[..end].rfind(&open)?;
    Some((start..end + close.len(), start + open.len()..end))
}

pub fn section<'a>(body: &'a str, name: &str) -> Option<&'a str> {
    find(body, name).map(|(_, inner)| body[inner].trim())
}

fn wrap(name: &str, content: &str) -> String {
    let (open, close) = markers(name);
    format!("{open}\n\n{content}\n\n{close}")
}

fn join(parts: &[&str]) -> String {
    parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// The body with a section replaced, or added at the end.
pub fn with_section(body: &str, name: &str, content: &str) -> String {
    let outer = find(body, name).map_or(body.len()..body.len(), |(outer, _)| outer);
    join(&[&body[..outer.start], &wrap(name, content), &body[outer.end..]])
}

fn without(body: &str, name: &str) -> String {
    find(body, name).map_or(body.into(), |(outer, _)| join(&[&body[..outer.start], &body[outer.end..]]))
}

/// The part that an agent may rewrite. In a body that thirdshift did not write, that is all of it.
pub fn description(pull: &Pull) -> Description {
    let whole = || without(&without(&pull.body, RECEIPT), CHECKLIST);
    Description { title: pull.title.clone(), body: section(&pull.body, DESCRIPTION).map_or_else(whole, String::from) }
}

/// `body` with a new description if there is one, `Closes #n`, and the Receipt last, within GitHub's limit.
pub fn compose(body: &str, description: Option<&str>, issue: Number, receipt: &str) -> String {
    let mut body = without(body, RECEIPT);
    let current = section(&body, DESCRIPTION).map_or_else(|| unmarked(&without(&body, CHECKLIST)), String::from);
    if section(&body, DESCRIPTION).is_none() {
        let checklist = section(&body, CHECKLIST).map(|list| wrap(CHECKLIST, list)).unwrap_or_default();
        body = join(&[&wrap(DESCRIPTION, ""), &checklist]);
    }
    let closes = Regex::new(&format!(r"(?m)^Closes {issue}\.?\s*$")).unwrap();
    let finish = |description: &str| {
        let body = with_section(&body, DESCRIPTION, description);
        let closing = if closes.is_match(&body) { String::new() } else { format!("Closes {issue}") };
        join(&[&body, &closing, &wrap(RECEIPT, receipt)])
    };
    let room = BODY_LIMIT.saturating_sub(finish(".").chars().count() + LONGEST_FENCE);
    finish(&with_fence_closed(text::clip(description.map_or(current, unmarked).trim(), room)))
}

/// A code block left open would swallow `Closes #n`, where GitHub would not see it.
fn with_fence_closed(text: String) -> String {
    let probe = format!("{text}\n\nprobe");
    let mut events = Parser::new(&probe).into_offset_iter();
    let open = events.find(|(event, span)| matches!(event, Event::Start(Tag::CodeBlock(_))) && span.end == probe.len());
    let fence = open.and_then(|(_, span)| regex!("^(`{3,16}|~{3,16})").find(&probe[span]));
    fence.map_or(text.clone(), |fence| format!("{text}\n{}", fence.as_str()))
}

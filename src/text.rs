//! Making outside text safe and short enough to show.

use std::fmt::Display;
use std::time::Duration;

/// The text without colour codes, control characters or direction overrides. Lines and tabs stay.
pub fn plain(text: &str) -> String {
    let unwanted = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let pieces = text.split('\t').map(strip_ansi_escapes::strip_str);
    let mut text = pieces.collect::<Vec<_>>().join("\t");
    text.retain(|c| c == '\n' || c == '\t' || !unwanted(c));
    text
}

/// The text as one plain line of at most `limit` characters.
pub fn line(text: &str, limit: usize) -> String {
    clip(&plain(text).split_whitespace().collect::<Vec<_>>().join(" "), limit)
}

/// At most `limit` characters, the last being `…` if any were cut.
pub fn clip(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.into();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// `1 check`, `2 checks`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// `a, b, c`, with a long list's tail counted instead of named.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    const NAMED: usize = 8;
    let mut items = items.into_iter();
    let named: Vec<_> = items.by_ref().take(NAMED).map(|item| item.to_string()).collect();
    match items.count() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// `1h 4m 10s`.
pub fn duration(time: Duration) -> String {
    humantime::format_duration(Duration::from_secs(time.as_secs())).to_string()
}
